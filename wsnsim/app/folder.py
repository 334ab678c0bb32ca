"""A project's folder: its scenario file, the user's inputs, and numbered outputs."""

import ntpath
import os
import re
from collections.abc import Iterator
from itertools import count
from pathlib import Path

from wsnsim._core.confinement import Confinement
from wsnsim._core.errors import InputError, error_context
from wsnsim._core.format import listed
from wsnsim.api.editing import require_writable, write_file

SCENARIO = "scenario.toml"
OUTPUTS = ("plans", "runs", "studies")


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
        try:
            return self.inside(name).read_bytes()
        except FileNotFoundError:
            return None
        except OSError as error:
            raise InputError(f"{name} cannot be read ({error.strerror}); check the file") from None

    def free_name(self, name: str) -> str:
        """Return `name`, or if that is taken one such as nodes-2.csv."""
        return next(each for each in _numbered(name) if not os.path.lexists(self.folder / each))

    def store(self, name: str, content: bytes, within: str = "inputs") -> str:
        """Keep an uploaded file without replacing another, and return its name in the folder."""
        # In a scenario, # picks a layer and the brackets, * and ? make a pattern.
        plain = re.sub(r'[\x00-\x1f<>:"|?*#\[\]]', "_", ntpath.basename(name)).strip(". ")
        for each in _numbered(f"{within}/{plain[-80:] or 'file'}"):
            if (present := self.read(each)) is None:
                write_file(self.inside(each), content)
            if present in (None, content):
                break
        return each

    def outputs(self, kind: str) -> list[Path]:
        """Return the folders of "plans", "runs" or "studies" that hold anything, oldest first."""
        return [path for path in self._numbered_folders(kind) if any(path.glob("[!.]*"))]

    def new_output(self, kind: str) -> Path:
        """Make and return the folder for the next of the "plans", "runs" or "studies"."""
        last = max((int(path.name) for path in self.outputs(kind)), default=0)
        require_writable(path := self.inside(f"{kind}/{last + 1}"))
        return path

    def _numbered_folders(self, kind: str) -> list[Path]:
        found = (path for path in (self.folder / kind).glob("[0-9]*/") if path.name.isdecimal())
        own = (path for path in found if path.resolve() == path)
        return sorted(own, key=lambda path: int(path.name))


def _numbered(name: str) -> Iterator[str]:
    yield name
    path = Path(name)
    stem, dot, suffixes = path.name.rpartition(".") if path.suffix else (path.name, "", "")
    for number in count(2):
        yield path.with_name(f"{stem}-{number}{dot}{suffixes}").as_posix()
