"""Writing files whole or not at all, and finding out beforehand whether that will work."""

import os
import tempfile
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from wsnsim.base.errors import InputError, WsnsimError
from wsnsim.base.interrupts import uninterrupted
from wsnsim.base.wording import listed


@contextmanager
def writing(path: Path) -> Iterator[Path]:
    """Yield a hidden path to write to, which takes the place of `path` if the block succeeds."""
    draft = path.with_name(f".{uuid.uuid4().hex[:12]}.part")
    try:
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise unwritable(path, error) from error
    finally:
        with suppress(OSError):
            draft.unlink(missing_ok=True)


def unwritable(path: Path, error: OSError) -> WsnsimError:
    """Return our error for a write that the system refused."""
    reason = os.strerror(error.errno) if error.errno else error
    return WsnsimError(
        f"{path} could not be written ({reason}); make room, or write somewhere else"
    )


def require_writable(folder: Path) -> None:
    """Make `folder` if need be, and refuse it if no file can be created there."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except (OSError, ValueError) as error:
        reason = (
            "it is a file"
            if isinstance(error, FileExistsError)
            else getattr(error, "strerror", error)
        )
        raise InputError(
            f"{folder} is not a folder that can be written to ({reason}); choose another"
        ) from None


def claim(folder: Path, *, force: bool) -> None:
    """Make sure that `folder` can be written to, and that nothing would be overwritten unasked."""
    require_writable(folder)
    held = sorted(path.name for path in folder.iterdir() if not path.name.startswith("."))
    if held and not force:
        raise InputError(
            f"{folder} holds other work ({listed(held, 3)}); choose another folder, or overwrite "
            "with --force (force=True in Python)"
        )


def write_all(folder: Path, files: Mapping[str, bytes | Callable[[Path], object]]) -> None:
    """Write files, each from bytes or by a function. None replaces another until all are done."""
    with uninterrupted(), ExitStack() as drafts:
        for name, content in files.items():
            draft = drafts.enter_context(writing(folder / name))
            draft.write_bytes(content) if isinstance(content, bytes) else content(draft)
