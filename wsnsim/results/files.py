"""Writing files whole or not at all, and finding out beforehand whether that will work."""

import os
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from wsnsim.base.errors import InputError, WsnsimError
from wsnsim.base.interrupts import uninterrupted
from wsnsim.base.wording import listed
from wsnsim.results.drafts import clear_abandoned, new_draft


@contextmanager
def writing(path: Path) -> Iterator[Path]:
    """Yield a hidden path to write to, which takes the place of `path` if the block succeeds."""
    clear_abandoned(path.parent)
    with _replacing(path, new_draft(path.parent)) as draft:
        yield draft


@contextmanager
def _replacing(path: Path, draft: Path) -> Iterator[Path]:
    try:
        yield draft
        _flush(draft)
        draft.replace(path)
    except OSError as error:
        raise unwritable(path, error) from error
    finally:
        with suppress(OSError):
            draft.unlink(missing_ok=True)


def _flush(draft: Path) -> None:
    with draft.open("rb+") as file:
        os.fsync(file.fileno())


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
        clear_abandoned(folder)  # which may be what fills the disk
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
    held = sorted(path.name for path in folder.iterdir() if _is_work(path))
    if held and not force:
        raise InputError(
            f"{folder} holds other work ({listed(held, 3)}); choose another folder, or overwrite "
            "with --force (force=True in Python)"
        )


def _is_work(path: Path) -> bool:
    """A write that failed or was killed leaves at most hidden files, and folders made for it."""
    if path.name.startswith("."):
        return False
    try:
        return path.is_symlink() or any(map(_is_work, path.iterdir()))
    except OSError:  # it is a file, or not ours to look into
        return True


def write_all(folder: Path, files: Mapping[str, bytes | Callable[[Path], object]]) -> None:
    """Write files, each from bytes or by a function. None replaces another until all are done."""
    clear_abandoned(folder)
    with uninterrupted(), ExitStack() as drafts:
        for name, content in files.items():
            draft = drafts.enter_context(_replacing(folder / name, new_draft(folder)))
            draft.write_bytes(content) if isinstance(content, bytes) else content(draft)
            _flush(draft)  # a network disk may say only now that it is full
