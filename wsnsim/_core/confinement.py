"""Keeping a process to one folder, and from running the code that a scenario names.

The app opens folders that other people made. Its limits belong to the whole process and are not
passed down, so that no thread and no reader of files can be left out by mistake.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from wsnsim._core.errors import InputError


@dataclass(frozen=True)
class Confinement:
    """What a process may read and run."""

    folder: Path
    """An absolute path without symbolic links."""
    protocols: set[str] = field(default_factory=set)
    """The values of `protocol.kind` whose code the user has agreed to run."""

    def require_inside(self, path: Path) -> None:
        """Refuse a path that leads out of the folder, or to a pipe or a device."""
        if "\0" in str(path) or not Path(os.path.realpath(path)).is_relative_to(self.folder):
            raise InputError("it is outside the project's folder; copy it into that folder")
        if os.path.exists(path) and not (path.is_file() or path.is_dir()):  # noqa: PTH110
            raise InputError("it is not an ordinary file; name one that is")


_in_force: list[Confinement] = []


@contextmanager
def confined(confinement: Confinement) -> Iterator[None]:
    """Hold every thread of this process to `confinement` within the block."""
    _in_force.append(confinement)
    try:
        yield
    finally:
        _in_force.pop()


def require_readable(path: Path) -> None:
    """Refuse a path that this process may not read."""
    for confinement in _in_force:
        confinement.require_inside(path)


def may_import(kind: str) -> bool:
    """Return whether this process may run the code of the protocol `kind`."""
    return all(kind in confinement.protocols for confinement in _in_force)
