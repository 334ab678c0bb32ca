"""The check that every stored file gets before it is read."""

from wsnsim.base.errors import InputError
from wsnsim.base.wording import shortened


def require_format(name: object, stored: object, known: int) -> None:
    """Refuse a file of another format. This is where an older one would be migrated."""
    if stored != known:
        raise InputError(
            f"{name} has format {shortened(str(stored))}, and this version reads format {known}; "
            "upgrade wsnsim"
        )
