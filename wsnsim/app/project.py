"""A project's scenario as it is edited: validation, consent to its code, and starting over."""

import copy
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from wsnsim._core.errors import InputError
from wsnsim.api.editing import (
    Scenario,
    edit_draft,
    inputs_of,
    load_draft,
    names_code,
    read_draft,
    write_file,
)
from wsnsim.api.sketching import EDITED
from wsnsim.app.undo import Contents, UndoableFolder


class Project(UndoableFolder):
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
    listeners : list of callable
        Each is called after every change.
    """

    def __init__(self, path: Path) -> None:
        super().__init__(path.parent)
        self.path, self.revision = path, 0
        self.scenario: Scenario | None = None
        self.problem: InputError | None = None
        self.keys: dict[str, Any] | None = None
        self.listeners: list[Callable[[], object]] = []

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
            load_draft(self.path, contents, self.scenario)
        except InputError as error:
            if not self._is_tolerable(error, changes):
                raise
        self._record(dict(contents))
        return notes

    def trial(
        self, changes: Mapping[str, Any], files: Mapping[str, str | bytes] | None = None
    ) -> Scenario:
        """Return the scenario that `change` would make, without writing anything."""
        return load_draft(self.path, self._draft(changes, files or {})[0], self.scenario)

    def start_over(self) -> Path:
        """Move the scenario and what was drawn for it into a new folder, as one step to undo.

        That folder, which is returned, also gets copies of its inputs, and so is a whole project.
        """
        self._require_unchanged()
        drawn = (path for path in (self.folder / EDITED).glob("[!.]*") if path.is_file())
        moved = [self.path, *drawn]
        named = inputs_of(self.scenario) if self.scenario else {}
        copies = named | {path: self.read(path) or b"" for path in moved}
        earlier = self.new_output("earlier")
        for path, content in copies.items():
            write_file(self.inside(earlier / os.path.relpath(path, self.folder)), content)
        self.confinement.protocols.clear()
        self._record(dict.fromkeys(moved))
        return earlier

    @property
    def exists(self) -> bool:
        """Whether there is a scenario file."""
        return self.keys is not None or self.problem is not None

    @property
    def code_to_allow(self) -> str | None:
        """The protocol whose Python code cannot run until the user allows it."""
        kind = self.get("protocol.kind")
        return kind if names_code(kind) and kind not in self.confinement.protocols else None

    def allow_code(self, kind: str) -> None:
        """Let a protocol's code run until the app stops. No file keeps this, or can grant it."""
        self.confinement.protocols.add(kind)
        self.reload()

    def acknowledge(self) -> None:
        """Note that the user has seen what changed on disk."""
        self.changed_on_disk = []
        self._announce()

    def reload(self, changed: Contents | None = None) -> None:
        """Load the scenario again, and tell the listeners. By default, read all its files."""
        inputs = inputs_of(self.scenario) if self.scenario else {}
        earlier = self.scenario if changed and inputs.keys().isdisjoint(changed) else None
        self.keys = self.scenario = self.problem = None
        try:
            if (content := self.follow(self.path)) is not None:
                self.keys = read_draft(self.path, content)
                self.scenario = load_draft(self.path, {self.path: content}, earlier)
                self._follow_all(inputs_of(self.scenario))
        except InputError as error:
            self.problem = error
        self._announce()

    def _announce(self) -> None:
        self.revision += 1
        for listener in list(self.listeners):
            listener()

    def _draft(
        self, changes: Mapping[str, Any], files: Mapping[str, str | bytes]
    ) -> tuple[dict[Path, bytes], tuple[str, ...]]:
        content, notes = self.follow(self.path) or b"", tuple[str, ...]()
        # Editing takes a while, and most moves of a node change only the file of nodes.
        if any(repr(self.get(key)) != repr(value) for key, value in changes.items()):
            content, notes = edit_draft(self.path, content, changes)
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
