"""The steps by which a project's files have changed, in the app or on disk, to undo and redo."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from wsnsim._core.errors import InputError
from wsnsim._core.format import listed
from wsnsim.api.editing import write_file
from wsnsim.app.folder import Folder

Contents = dict[Path, bytes | None]
"""What some files hold. None stands for a file that does not exist."""

UNDO_STEPS = 200


class UndoableFolder(Folder, ABC):
    """A folder whose files change in steps. Another program's change is a step too.

    Attributes
    ----------
    changed_on_disk : list of str
        The files that another program changed, until the user has seen that.
    """

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.changed_on_disk: list[str] = []
        self._undo: list[Contents] = []
        self._redo: list[Contents] = []
        self._seen: Contents = {}
        self._stamps: dict[Path, object] = {}

    @abstractmethod
    def reload(self, changed: Contents | None = None) -> None:
        """React to a step."""

    def follow(self, name: str | Path) -> bytes | None:
        """Return what a file holds, if it exists, and notice from now on when that changes."""
        path = self.folder / name
        if path not in self._seen:
            self._stamps[path] = _stamp(path)
            self._seen[path] = self.read(path)
        return self._seen[path]

    def write(self, files: Mapping[str, str | bytes | None]) -> None:
        """Write files, or delete those given as None, as one step. Nothing is validated."""
        self._require_unchanged()
        self._record(
            {
                self.inside(name): each.encode() if isinstance(each, str) else each
                for name, each in files.items()
            }
        )

    @property
    def can_undo(self) -> bool:
        """Whether there is a step to undo."""
        return bool(self._undo)

    @property
    def can_redo(self) -> bool:
        """Whether there is a step to redo."""
        return bool(self._redo)

    def undo(self) -> None:
        """Take back the last step, if there is one."""
        self._require_unchanged()
        self._restore(self._undo, self._redo)

    def redo(self) -> None:
        """Take the last step that was undone again, if there is one."""
        self._require_unchanged()
        self._restore(self._redo, self._undo)

    def check_disk(self) -> bool:
        """Take in what other programs have changed, and return whether there was anything."""
        touched = [path for path, stamp in self._stamps.items() if _stamp(path) != stamp]
        before = {path: self._seen.pop(path, None) for path in touched}
        for path in touched:
            with suppress(InputError):  # which whoever follows the file next will get
                self.follow(path)
        changed = {path: old for path, old in before.items() if self._seen.get(path, ...) != old}
        if changed:
            self._push(changed)
            self.changed_on_disk = [self.relative(path) for path in changed]
            self.reload()
        return bool(changed)

    def _follow_all(self, contents: Mapping[Path, bytes]) -> None:
        """Follow files that have been read already. Their first check compares the content."""
        for path in contents.keys() - self._seen.keys():
            self._seen[path], self._stamps[path] = contents[path], "unknown"

    def _require_unchanged(self) -> None:
        if self.check_disk():
            raise InputError(
                f"{listed(self.changed_on_disk)} changed on disk just now; the page now shows "
                "that version, so look it over and try again"
            )

    def _record(self, wanted: Contents) -> None:
        if before := self._put(wanted):
            self._push(before)
            self.reload(before)

    def _push(self, before: Contents) -> None:
        self._undo.append(before)
        del self._undo[:-UNDO_STEPS], self._redo[:]

    def _restore(self, source: list[Contents], target: list[Contents]) -> None:
        if source:
            target.append(self._put(source[-1]))
            self.reload(source.pop())

    def _put(self, wanted: Contents) -> Contents:
        """Give files these contents, and return what those that changed held before."""
        before = {path: self.follow(path) for path in wanted if self.follow(path) != wanted[path]}
        for path in before:
            if (content := wanted[path]) is None:
                path.unlink(missing_ok=True)
            else:
                write_file(self.inside(path).resolve(), content)
        # Only now, so that a write that failed halfway shows as a change on disk.
        self._seen |= wanted
        self._stamps |= dict.fromkeys(before, "unknown")
        self.changed_on_disk = []
        return before


def _stamp(path: Path) -> object:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino
