"""Writing files whole or not at all, and finding out beforehand whether that will work."""

import os
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from wsnsim._core.errors import InputError, WsnsimError
from wsnsim._core.interrupts import uninterrupted
from wsnsim.results.storage.drafts import clear_abandoned, new_draft
from wsnsim.results.storage.ledger import LEDGER, record

Content = bytes | Callable[[Path], object]
"""A file's bytes, or a function that writes them to a path."""


@contextmanager
def writing(path: Path) -> Iterator[Path]:
    """As `replacing`, and list the file as wsnsim's own."""
    with replacing(path) as draft:
        yield draft
        record(path.parent, {path.name: draft})


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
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


def write_all(folder: Path, files: Mapping[str, Content]) -> None:
    """Write files, and list them as wsnsim's own. None replaces another until all are done."""
    clear_abandoned(folder)
    drafts = {name: new_draft(folder) for name in files}
    with uninterrupted(), ExitStack() as stack:
        for name, content in files.items():
            draft = stack.enter_context(_replacing(folder / name, drafts[name]))
            draft.write_bytes(content) if isinstance(content, bytes) else content(draft)
            _flush(draft)  # a network disk may say only now that it is full
        list_as_own(folder, drafts)


def list_as_own(folder: Path, files: Mapping[str, Path]) -> None:
    """Note that wsnsim writes these names in `folder`, with the content of these files."""
    try:
        record(folder, files)
    except OSError as error:
        raise unwritable(folder / LEDGER, error) from error
