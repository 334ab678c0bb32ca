"""Writing files whole or not at all, and finding out beforehand whether that will work.

A file is written in a hidden staging folder beside its place, and is then renamed.
"""

import os
import platform
import shutil
import tempfile
import time
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil

from wsnsim._core.errors import InputError, WsnsimError
from wsnsim._core.monitor import uninterrupted
from wsnsim._core.time_text import DAY
from wsnsim.results.storage.ownership import LEDGER, append_ledger

Content = bytes | Callable[[Path], object]
"""A file's bytes, or a function that writes them to a path."""


@contextmanager
def writing(path: Path) -> Iterator[Path]:
    """As `replacing`, and list the file as wsnsim's own."""
    with replacing(path) as staged:
        yield staged
        append_ledger(path.parent, {path.name: staged})


@contextmanager
def replacing(path: Path, folder: Path | None = None) -> Iterator[Path]:
    """Yield a path to write to, which takes the place of `path` if the block succeeds.

    It is staged in `folder`, by default the file's own.
    """
    folder, prefix = folder or path.parent, f".wsnsim-{_host()}-{os.getpid()}-"
    clear_abandoned(folder)
    # A temporary folder, since a temporary file would be readable by its owner alone.
    with write_errors(path), tempfile.TemporaryDirectory(".part", prefix, folder) as staging:
        yield (staged := Path(staging, "file"))
        _flush(staged)
        staged.replace(path)


def write_all(folder: Path, files: Mapping[str, Content]) -> None:
    """Write files, and list them as wsnsim's own. None replaces another until all are done."""
    with uninterrupted(), ExitStack() as stack:
        staged = {}
        for name, content in files.items():
            staged[name] = file = stack.enter_context(replacing(folder / name, folder))
            file.write_bytes(content) if isinstance(content, bytes) else content(file)
            _flush(file)  # a network disk may say only now that it is full
        list_as_own(folder, staged)


def list_as_own(folder: Path, files: Mapping[str, Path]) -> None:
    """Note that wsnsim writes these names in `folder`, with the content of these files."""
    with write_errors(folder / LEDGER):
        append_ledger(folder, files)


@contextmanager
def write_errors(path: Path) -> Iterator[None]:
    """Turn the system's refusal to write `path` into an error with a remedy."""
    try:
        yield
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno else error
        raise WsnsimError(
            f"{path} could not be written ({reason}); make room, or write somewhere else"
        ) from error


def require_writable(folder: Path) -> None:
    """Make `folder` if need be, and refuse it if no file can be created there."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        clear_abandoned(folder)  # which may be what fills the disk
        tempfile.TemporaryFile(dir=folder).close()
    except (OSError, ValueError) as error:
        is_file = isinstance(error, FileExistsError)
        reason = "it is a file" if is_file else getattr(error, "strerror", error)
        raise InputError(
            f"{folder} is not a folder that can be written to ({reason}); choose another"
        ) from None


def clear_abandoned(folder: Path) -> None:
    """Remove the staging folders of killed processes. Another machine's are kept for a day."""
    for staging in folder.glob(".wsnsim-*-*-*.part"):
        _, host, process, *_ = staging.name.split("-")
        with suppress(OSError, ValueError):
            is_old = time.time() - staging.stat().st_mtime > DAY
            if not psutil.pid_exists(int(process)) if host == _host() else is_old:
                shutil.rmtree(staging)


def _host() -> str:
    return f"{zlib.crc32(platform.node().encode()):08x}"


def _flush(path: Path) -> None:
    with path.open("rb+") as file:
        os.fsync(file.fileno())
