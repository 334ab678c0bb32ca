"""A project's folder: its scenario file, the user's inputs, and numbered outputs."""

import ntpath
import os
import re
from collections.abc import Mapping
from itertools import chain, count
from pathlib import Path

from wsnsim._core.confinement import Confinement
from wsnsim._core.errors import InputError, error_context
from wsnsim._core.format import listed
from wsnsim.api.editing import read_file, require_writable, write_file
from wsnsim.results.runs.folder import SCENARIO

OUTPUTS = ("plans", "runs", "studies")
_LIBRARY_SETTINGS = {".numba_config.yaml": "Numba", "matplotlibrc": "Matplotlib"}
_LONGEST_NAME = 200
"""In bytes."""


def find_scenario(given: Path) -> Path:
    """Return the scenario file of a folder, which need not exist yet. A file stands for itself."""
    if given.suffix == ".toml" and not given.is_dir():
        require_writable(given.parent)
        return given.parent.resolve() / given.name
    require_writable(given)
    names = sorted({path.name for path in given.glob("*.toml")} - {"pyproject.toml"})
    if len(names) > 1 and SCENARIO not in names:
        raise InputError(
            f"{given} has several scenarios ({listed(names)}); name one, as in {given / names[0]}"
        )
    return given.resolve() / (names[0] if len(names) == 1 else SCENARIO)


def refuse_library_settings(folder: Path) -> None:
    """Refuse the files that a library obeys in the current folder, as they could run code."""
    for name, library in _LIBRARY_SETTINGS.items():
        if os.path.lexists(folder / name):
            raise InputError(
                f"{folder / name}: {library} would obey this file, which can make it run code; "
                "move it out of the project's folder"
            )


class Folder:
    """The files of a project. No path that it returns leads outside."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.confinement = Confinement(folder)

    def inside(self, name: str | Path) -> Path:
        """Return the absolute path of a name in the folder. Refuse one that leads out of it."""
        with error_context(str(name)):
            self.confinement.require_inside(self.folder / name)
        return self.folder / name

    def relative(self, path: Path) -> str:
        """Return the name by which a scenario or a command in the folder knows `path`."""
        return path.relative_to(self.folder).as_posix()

    def read(self, name: str | Path) -> bytes | None:
        """Return the content of a file, or None if there is none."""
        return read_file(path) if (path := self.inside(name)).exists() else None

    def free_name(self, name: str) -> str:
        """Return `name`, or if that is taken one such as nodes-2.csv."""
        path = Path(name)
        names = chain([path], (path.with_stem(f"{path.stem}-{number}") for number in count(2)))
        return next(each for each in names if not os.path.lexists(self.folder / each)).as_posix()

    def store(self, name: str, content: bytes, within: str = "inputs") -> str:
        """Keep an uploaded file without replacing another, and return its name in the folder."""
        return self.store_all({name: content}, within)[0]

    def store_all(self, files: Mapping[str, bytes], within: str = "inputs") -> list[str]:
        """Keep uploaded files side by side, and return their names in the folder.

        If one would replace another file, they go into a numbered subfolder. They are not renamed,
        since a name may be a logger's id, or tie a shapefile to its side files.
        """
        named = {plain_name(name): content for name, content in files.items()}
        for place in chain([within], (f"{within}/{number}" for number in count(2))):
            wanted = {f"{place}/{name}": content for name, content in named.items()}
            if all(self._can_hold(*each) for each in wanted.items()):
                break
        for name, content in wanted.items():
            write_file(self.inside(name), content)
        return list(wanted)

    def outputs(self, kind: str) -> list[Path]:
        """Return the folders of "plans", "runs" or "studies" that hold anything, oldest first.

        One with a symbolic link in it is left out, since that could lead anywhere.
        """
        return [
            path
            for path in self._numbered_folders(kind)
            if path.resolve() == path
            and any(path.glob("[!.]*"))
            and not any(each.is_symlink() for each in path.rglob("*"))
        ]

    def new_output(self, kind: str) -> Path:
        """Make and return an empty folder for the next of the "plans", "runs" or "studies"."""
        folders = self._numbered_folders(kind)
        taken = (path for path in folders if not path.is_dir() or any(path.iterdir()))
        last = max((int(path.name) for path in taken), default=0)
        require_writable(path := self.inside(f"{kind}/{last + 1}"))
        return path

    def _numbered_folders(self, kind: str) -> list[Path]:
        found = (path for path in (self.folder / kind).glob("*") if path.name.isdecimal())
        return sorted(found, key=lambda path: int(path.name))

    def _can_hold(self, name: str, content: bytes) -> bool:
        path = self.inside(name)
        return not path.exists() or (path.is_file() and self.read(name) == content)


def plain_name(name: str) -> str:
    """Return the name of an uploaded file without folders, and as every system can store it."""
    plain = re.sub(r'[\x00-\x1f<>:"|?*]', "_", ntpath.basename(name)).strip(". ")
    return plain.encode(errors="replace")[-_LONGEST_NAME:].decode(errors="ignore") or "file"
