"""The format of what wsnsim stores, and how a file of an earlier format is brought up to it."""

from collections.abc import Callable, Mapping
from typing import Any

from wsnsim._core.errors import InputError
from wsnsim._core.format import shortened

FORMAT = 2
"""Of the scenarios, results, plans, models and sweeps that this version writes."""

Content = dict[str, Any]
Migrations = Mapping[int, Callable[[Content], Content]]
"""By the format that each starts from. A format without one reads as the next does."""


def require_format(name: object, stored: object) -> None:
    """Refuse a file unless its format is the current or an earlier one."""
    if stored not in range(1, FORMAT + 1):
        raise InputError(
            f"{name} has format {shortened(str(stored))}, and this version reads formats up to "
            f"{FORMAT}; upgrade wsnsim"
        )


def migrate(name: object, content: Content, migrations: Migrations) -> Content:
    """Return the `content` of a stored file in the current format, or refuse a later format."""
    require_format(name, content["format"])
    for start in range(int(content["format"]), FORMAT):
        if start in migrations:
            content = migrations[start](content)
    return content | {"format": FORMAT}
