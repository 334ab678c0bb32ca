"""A project's scenario as it is edited: validation, undo, and changes made on disk."""

import copy
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from wsnsim._core.errors import InputError
from wsnsim._core.format import listed
from wsnsim.api.editing import (
    Scenario,
    edit_draft,
    load_draft,
    names_code,
    read_draft,
    write_file,
)
from wsnsim.app.folder import Folder

Contents = dict[Path, bytes | None]
"""What some files hold. None stands for a file that does not exist."""

UNDO_STEPS = 200


class Project(Folder):
    """A scenario file in its folder. All pages share one, and use it from the event loop.

    Attributes
    ----------
    folder, path : Path
        The folder, and the scenario file in it.
    scenario : Scenario or None
        What to give to `api/` and to jobs. It is None if the file is missing or has a `problem`.
    problem : InputError or None
        Why the file is not a valid scenario.
    keys : dict or None
        The keys as they are written. It is None if the file is missing or is not TOML.
    revision : int
        It rises with every change.
    changed_on_disk : list of str
        The files that another program changed, until the user has acknowledged that.
    listeners : list of callable
        Each is called after every change.
    """

    def __init__(self, path: Path) -> None:
        super().__init__(path.parent)
        self.path, self.revision = path, 0
        self.scenario: Scenario | None = None
        self.problem: InputError | None = None
        self.keys: dict[str, Any] | None = None
        self.changed_on_disk: list[str] = []
        self.listeners: list[Callable[[], object]] = []
        self._undo: list[tuple[Contents, Contents]] = []
        self._redo: list[tuple[Contents, Contents]] = []
        self._seen: Contents = {}
        self._stamps: dict[Path, object] = {}

    def get(self, key: str, default: Any = None) -> Any:
        """Return a copy of what the file says for a dotted key, or else `default`."""
        value: Any = self.keys
        for name in key.split("."):
            value = value.get(name) if isinstance(value, dict) else None
        return default if value is None else copy.deepcopy(value)

    def change(
        self, changes: Mapping[str, Any], files: Mapping[str, str | bytes] | None = None
    ) -> tuple[str, ...]:
        """Set dotted keys and write files, as one step to undo. None removes a key.

        Paths are relative to the folder. A key that the changes make meaningless is dropped, and
        the notes that are returned say so. If the scenario would not be valid, nothing is written
        and an `InputError` is raised, whose `key` is the key at fault.
        """
        self._require_unchanged()
        contents, notes = self._draft(changes, files or {})
        try:
            scenario = load_draft(self.path, contents)
        except InputError as error:
            if not self._is_tolerable(error, changes):
                raise
            scenario = None
        self._record(dict(contents), scenario)
        return notes

    def trial(
        self, changes: Mapping[str, Any], files: Mapping[str, str | bytes] | None = None
    ) -> Scenario:
        """Return the scenario that `change` would make, without writing anything."""
        return load_draft(self.path, self._draft(changes, files or {})[0])

    def replace(self, content: bytes | None) -> None:
        """Put a whole other scenario in the file's place, valid or not, as one step to undo."""
        self._require_unchanged()
        self._record({self.path: content})

    @property
    def exists(self) -> bool:
        """Whether there is a scenario file."""
        return self.keys is not None or self.problem is not None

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
        self._step_back(self._undo, self._redo)

    def redo(self) -> None:
        """Take the last step that was undone again, if there is one."""
        self._step_back(self._redo, self._undo)

    @property
    def code_to_allow(self) -> str | None:
        """The protocol whose Python code cannot run until the user allows it."""
        kind = self.get("protocol.kind")
        return kind if names_code(kind) and kind not in self.confinement.protocols else None

    def allow_code(self, kind: str) -> None:
        """Let a protocol's code run until the app stops. No file keeps this, or can grant it."""
        self.confinement.protocols.add(kind)
        self.reload()

    def check_disk(self) -> bool:
        """Take in what other programs have changed, and return whether there was anything."""
        touched = [path for path, stamp in self._stamps.items() if _stamp(path) != stamp]
        self._stamps |= {path: _stamp(path) for path in touched}
        now = {path: self._read_or_none(path) for path in touched}
        changed = {path: content for path, content in now.items() if content != self._seen[path]}
        if changed:
            self._push({path: self._seen[path] for path in changed}, changed)
            self.changed_on_disk = [self.relative(path) for path in changed]
            self.reload()
        return bool(changed)

    def acknowledge(self) -> None:
        """Note that the user has seen what changed on disk."""
        self.changed_on_disk = []
        self._announce()

    def reload(self, scenario: Scenario | None = None) -> None:
        """Read the file again, unless its `scenario` is given, and tell the listeners."""
        self.keys = self.scenario = self.problem = None
        stamps, seen = {self.path: _stamp(self.path)}, {self.path: self._read_or_none(self.path)}
        try:
            if (content := self.read(self.path)) is not None:
                self.keys = read_draft(self.path, content)
                self.scenario = scenario or load_draft(self.path, {self.path: content})
        except InputError as error:
            self.problem = error
        if self.scenario:
            named = (part for files in self.scenario.files.values() for part in files)
            inputs = {part.path: part.content for file in named for part in file.on_disk}
            self._seen = inputs | seen
            self._stamps = dict.fromkeys(inputs, "unknown") | stamps
        else:  # mending one of its inputs may mend the scenario
            self._seen, self._stamps = self._seen | seen, self._stamps | stamps
        self._announce()

    def _announce(self) -> None:
        self.revision += 1
        for listener in list(self.listeners):
            listener()

    def _draft(
        self, changes: Mapping[str, Any], files: Mapping[str, str | bytes]
    ) -> tuple[dict[Path, bytes], tuple[str, ...]]:
        content, notes = edit_draft(self.path, self._seen.get(self.path) or b"", changes)
        contents = {
            self.inside(name): each.encode() if isinstance(each, str) else each
            for name, each in files.items()
        }
        return contents | {self.path: content}, notes

    def _is_tolerable(self, error: InputError, changes: Mapping[str, Any]) -> bool:
        """Let a file with several faults be mended one at a time, and code await its consent."""
        key = error.key or ""
        if key == "protocol.kind" and names_code(kind := changes.get(key)):
            return kind not in self.confinement.protocols
        return bool(self.problem) and not any(key.startswith(each) for each in changes)

    def _require_unchanged(self) -> None:
        if self.check_disk():
            raise InputError(
                f"{listed(self.changed_on_disk)} changed on disk just now; the page now shows "
                "that version, so look it over and try again"
            )

    def _record(self, after: Contents, scenario: Scenario | None = None) -> None:
        before = {path: self.read(path) for path in after}
        if before != after:
            self._write(before, after)
            self._push(before, after)
            self.reload(scenario)

    def _push(self, before: Contents, after: Contents) -> None:
        self._undo = [*self._undo, (before, after)][-UNDO_STEPS:]
        self._redo = []

    def _step_back(
        self, source: list[tuple[Contents, Contents]], target: list[tuple[Contents, Contents]]
    ) -> None:
        self._require_unchanged()
        if source:
            wanted = source[-1][0]
            # What is there now goes on the other stack, even if another program put it there.
            present = {path: self.read(path) for path in wanted}
            self._write(present, wanted)
            source.pop()
            target.append((present, wanted))
            self.reload()

    def _write(self, before: Contents, after: Contents) -> None:
        self.changed_on_disk = []
        for path, content in after.items():
            if content is None:
                self.inside(path).unlink(missing_ok=True)
            elif content != before[path]:
                write_file(self.inside(path).resolve(), content)

    def _read_or_none(self, path: Path) -> bytes | None:
        try:
            return self.read(path)
        except InputError:  # which loading reports
            return None


def _stamp(path: Path) -> object:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino
