"""The one policy for what a command may replace or remove.

A file is wsnsim's own if wsnsim wrote it there and nobody has changed it since. No other file is
ever replaced or removed, and neither is an input. A command calls `prepare_output` before it
computes, and `replace_work` afterwards.
"""

import os
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from pathlib import Path

from wsnsim._core.errors import InputError
from wsnsim._core.format import listed
from wsnsim._core.monitor import uninterrupted
from wsnsim.results.storage import ownership
from wsnsim.results.storage.atomic import Content, replacing, require_writable, write_all
from wsnsim.results.storage.ownership import VARIOGRAM, own_files, work_files

Targets = Collection[str] | Mapping[str, Content | None]
"""The names to be written in a folder. A mapping has the bytes of those that are known already."""


def prepare_output(
    folder: Path, targets: Targets, inputs: Collection[Path], *, force: bool
) -> None:
    """Refuse as `protect` does, and also a folder that is unwritable, or without `force` in use.

    A caller that finds the very same work in the folder passes `force` too.
    """
    protect(folder, targets, inputs)
    require_writable(folder)
    held = sorted(path.name for path in folder.iterdir() if _is_occupied(path))
    if held and not force:
        raise InputError(
            f"{folder} holds other work ({listed(held, 3)}); choose another folder, or replace "
            "what wsnsim wrote there with `force`"
        )


def protect(
    folder: Path, targets: Targets, inputs: Collection[Path] = (), *, clearing: bool = True
) -> None:
    """Refuse to write `targets` if that would cost one of the `inputs`, or a file that is not ours.

    `clearing` says that the folder's earlier work will be removed too. Nothing is changed here.
    """
    unchanged = _unchanged_files(folder, targets)
    in_the_way = {name for name in targets if os.path.lexists(folder / name)} - unchanged
    protect_inputs([folder / name for name in sorted(in_the_way)], inputs)
    if clearing and any(_is_within(path, folder) for path in inputs):
        earlier = sorted(work_files(folder) - unchanged)
        protect_inputs([folder / name for name in earlier], inputs, "removed")
    parents = {parent for name in targets for parent in Path(name).parents[:-1]}
    in_the_way |= {
        parent.as_posix()
        for parent in parents
        if os.path.lexists(folder / parent) and not (folder / parent).is_dir()
    }
    if foreign := sorted(in_the_way - own_files(folder, in_the_way)):
        raise _refusal(folder, foreign)


def protect_inputs(files: list[Path], inputs: Collection[Path], fate: str = "overwritten") -> None:
    """Refuse if one of the `files` is one of the `inputs`, under any name."""
    sources = {_inode(path) for path in inputs} - {None}
    for file in files:
        if _inode(file) in sources:
            raise InputError(f"{file} is an input, and would be {fate}; write elsewhere")


def _refusal(folder: Path, foreign: list[str]) -> InputError:
    first, *others = foreign
    if (folder / first).is_dir():
        cause = "is a folder"
    elif first in ownership.read_ledger(folder):
        cause = "has been changed since wsnsim wrote it"
    else:
        cause = "is not a file that wsnsim is known to have written"
    also = f" (nor will {listed(others, 3)})" if others else ""
    return InputError(
        f"{folder / first} {cause}, so it will not be replaced{also}; move or delete "
        f"{'them' if others else 'it'}, or write elsewhere"
    )


def _is_occupied(path: Path) -> bool:
    """Say whether `path` is or holds a file that is not hidden. A failed write leaves none."""
    if path.name.startswith("."):
        return False
    try:
        return path.is_symlink() or any(map(_is_occupied, path.iterdir()))
    except OSError:  # it is a file, or not ours to look into
        return True


def replace_work(
    folder: Path, files: Mapping[str, Content], keep: Callable[[str], bool] = lambda _: False
) -> None:
    """Write `files`, and then remove the rest of the earlier work but for what `keep` accepts.

    A file that already has the right bytes is not touched, so one of the user's stays the user's.
    """
    protect(folder, files)
    unchanged, own = _unchanged_files(folder, files), own_files(folder)
    stale = {name for name in work_files(folder, own) - files.keys() if not keep(name)}
    if ownership.MODEL in unchanged:  # a variogram goes with its model
        stale.discard(VARIOGRAM)
    elif ownership.MODEL in files:
        stale |= own_files(folder, [VARIOGRAM])
    new = {name: content for name, content in files.items() if name not in unchanged}
    for parent in {(folder / name).parent for name in new}:
        require_writable(parent)
    with uninterrupted():
        write_all(folder, new)
        for name in sorted(stale, reverse=True):  # a folder after its contents
            _remove(folder, name)
        # The ledger loses what is gone, and gains what was only recognised.
        with replacing(folder / ownership.LEDGER) as staged:
            names = sorted((own - stale) | new.keys())
            staged.write_bytes(ownership.ledger_lines({name: folder / name for name in names}))


def _remove(folder: Path, name: str) -> None:
    path = Path(name)
    if not name.endswith("/"):
        (folder / path).unlink(missing_ok=True)
    with suppress(OSError):  # at the first folder that is not empty
        for part in [path] * name.endswith("/") + list(path.parents[:-1]):
            (folder / part).rmdir()


def _unchanged_files(folder: Path, targets: Targets) -> set[str]:
    contents = targets.items() if isinstance(targets, Mapping) else ()
    return {name for name, new in contents if _has_content(folder / name, new)}


def _has_content(file: Path, content: Content | None) -> bool:
    with suppress(OSError, ValueError):
        if isinstance(content, bytes) and file.is_file():
            return file.stat().st_size == len(content) and file.read_bytes() == content
    return False


def _inode(path: Path) -> tuple[int, int] | None:
    """Return the device and inode, which all the names and links of one file share."""
    with suppress(OSError, ValueError):
        status = path.stat()
        return status.st_dev, status.st_ino
    return None


def _is_within(path: Path, folder: Path) -> bool:
    return _inode(folder) in {_inode(parent) for parent in path.resolve().parents} - {None}
