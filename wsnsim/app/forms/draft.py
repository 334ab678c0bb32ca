"""What a user has typed into forms: saved at once if it is valid, and otherwise kept."""

import re
from collections.abc import Callable
from typing import Any

from wsnsim._core.errors import InputError, WsnsimError
from wsnsim.api.keys import Key, Section, describe_sections, with_new_defaults
from wsnsim.app.project import Project


class Draft:
    """The changes that a project has refused so far, and why.

    They are tried again with each new change, since some keys are valid only together.

    Attributes
    ----------
    sections : list of Section
        The keys that apply, with the values that are saved or pending.
    pending : dict
        The values that are not saved, by key.
    listeners : list of callable
        Each is called when any of this changes.
    """

    def __init__(self, project: Project) -> None:
        self.project = project
        self.pending: dict[str, Any] = {}
        self.listeners: list[Callable[[], object]] = []
        self._refusals: dict[str, WsnsimError] = {}
        self._build_error: WsnsimError | None = None
        self._revision, self._is_saving = project.revision, False
        self._describe()

    @property
    def keys(self) -> dict[str, Key]:
        """The keys of all sections, by name."""
        return {key.name: key for section in self.sections for key in section.keys}

    @property
    def errors(self) -> dict[str, WsnsimError]:
        """By key: the faults of the saved scenario, and those of what is pending."""
        saved = self.project.problem or self._build_error
        return ({key_at_fault(saved): saved} if saved else {}) | self._refusals

    def set(self, name: str, value: Any) -> tuple[str, ...]:
        """Change a key, or remove it with None. Return notes on the keys that this displaced."""
        self.pending = {key: it for key, it in self.pending.items() if key != name} | {name: value}
        return self._save()

    def discard(self, name: str) -> tuple[str, ...]:
        """Go back to the saved value of a key."""
        del self.pending[name]
        return self._save()

    def set_build_error(self, error: WsnsimError | None) -> None:
        """Take in what building the saved scenario has found."""
        self._build_error = error
        self._announce()

    def follow(self) -> None:
        """Start afresh if something else has changed the project, such as an undo."""
        if self._revision != self.project.revision and not self._is_saving:
            self.pending, self._refusals = {}, {}
            self._announce()

    def _save(self) -> tuple[str, ...]:
        self._describe()
        # Keys of a kind that is no longer chosen go, but an unknown key may be removed.
        self.pending = {k: it for k, it in self.pending.items() if k in self.keys or it is None}
        self._refusals, self._is_saving = {}, True
        try:
            return self._save_what_is_valid()
        finally:
            self._is_saving = False
            self._announce()

    def _save_what_is_valid(self) -> tuple[str, ...]:
        changes, revision = dict(self.pending), self.project.revision
        while changes:
            try:
                notes = self.project.change(with_new_defaults(self.project.keys or {}, changes))
            except InputError as error:
                if self.project.revision != revision:  # the file has changed on disk
                    self.pending, self._refusals = {}, {}
                    raise
                at_fault = key_at_fault(error)
                cause = _likely_cause(at_fault, list(changes))
                self._refusals = dict.fromkeys([at_fault, cause], error) | self._refusals
                del changes[cause]
            else:
                self.pending = {k: it for k, it in self.pending.items() if k not in changes}
                return notes
        return ()

    def _describe(self) -> None:
        project = self.project
        self.sections: list[Section] = describe_sections(
            project.keys or {}, self.pending, project.scenario
        )

    def _announce(self) -> None:
        if self._revision != self.project.revision:
            self._revision, self._build_error = self.project.revision, None
        self._describe()
        for listener in self.listeners:
            listener()


def key_at_fault(error: WsnsimError) -> str:
    """Return the key whose field shows an error: field.sources for field.sources[2].x."""
    return ".".join(re.split(r"[.\[]", error.key or "")[:2])


def _likely_cause(at_fault: str, changed: list[str]) -> str:
    """Return the changed key that is at fault, or else the oldest, of its section if any is."""
    section = at_fault.partition(".")[0]
    return min(changed, key=lambda key: (key != at_fault, key.partition(".")[0] != section))
