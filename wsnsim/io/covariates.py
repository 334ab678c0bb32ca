"""Reads covariates. Each is named as a column of the positions, or as raster files."""

import glob
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from pathlib import Path

from wsnsim._core import limits
from wsnsim._core.confinement import require_readable
from wsnsim._core.errors import InputError, error_context
from wsnsim._core.format import counted, listed, user_path
from wsnsim.geometry.nodes import Nodes
from wsnsim.io.rasters.raster import Raster, prj_beside
from wsnsim.io.rasters.reading import read_plain_raster
from wsnsim.io.text import InputFile

_GRIDS = {".tif", ".tiff", ".asc", ".nc", ".nc4"}
"""The files that are taken from a folder."""
_FILES = {*_GRIDS, ".csv", ".tsv", ".txt", ".xyz", ".xlsx", ".grd", ".gz", ".prj"}


def names_files(name: str) -> bool:
    """Say whether a covariate is a raster, a folder or a pattern, and not a column's heading."""
    is_path = name.endswith(("/", os.sep)) or name.startswith(("/", "./", "../", "~"))
    return is_path or "*" in name or Path(name).suffix.lower() in _FILES or Path(name).is_absolute()


def column_names(names: Sequence[str]) -> list[str]:
    """Return those of the covariates that are columns."""
    return list(dict.fromkeys(name for name in names if not names_files(name)))


def raster_paths(names: Sequence[str]) -> list[Path]:
    """Return the files among the covariates. A raster that has a .prj file is followed by it."""
    rasters: list[Path] = []
    for path in map(user_path, filter(names_files, names)):
        require_readable(path)
        found = [path]
        if os.path.isdir(path):  # noqa: PTH112
            found = [each for each in path.glob("[!.]*") if each.suffix.lower() in _GRIDS]
        elif "*" in str(path) and not os.path.exists(path):  # noqa: PTH110
            found = list(map(Path, glob.glob(str(path))))  # noqa: PTH207
            found = [each for each in found if each.suffix.lower() in _FILES - {".prj"}]
        if not found:
            raise InputError(f"{path}: no raster is there; check the path, or name the files")
        rasters += sorted(found)
    paths = (each for raster in rasters for each in (raster, prj_beside(raster)))
    return list(dict.fromkeys(filter(None, paths)))


@dataclass(frozen=True)
class CovariateSources:
    """What the files say of covariates."""

    columns: Sequence[str] = ()
    rasters: Mapping[str, Raster] = field(default_factory=dict)
    """By their files' names, without the ending."""
    tables: Sequence[Nodes] = ()
    """The positions files, in which columns are looked for."""

    @property
    def inferred(self) -> list[str]:
        """The names of the rasters, which a folder or a pattern does not show."""
        names = listed(list(self.rasters), 20)
        return [f"{counted(len(self.rasters), 'raster')}: {names}"] if self.rasters else []

    @property
    def warnings(self) -> list[str]:
        """Those of the rasters, with each once."""
        names: dict[str, list[str]] = {}
        for name, raster in self.rasters.items():
            for line in raster.warnings:
                names.setdefault(line, []).append(name)
        return [f"{listed(some)}: {line}" for line, some in names.items()]


def read_covariates(
    names: Sequence[str], files: Sequence[InputFile], tables: Sequence[Nodes]
) -> CovariateSources:
    """Read the `files` that `raster_paths` gave for `names`."""
    columns, rasters = column_names(names), dict[str, Raster]()
    count = len(columns) + sum(not _is_prj(file) for file in files)
    limits.require_at_most(limits.COVARIATES, count, "the list", "covariates", "name fewer")
    for file, following in zip_longest(files, files[1:]):
        if _is_prj(file):
            continue
        with error_context(str(file.path)):
            name = Path(file.path.name.removesuffix(".gz")).stem
            if name in rasters or name in columns:
                raise InputError(f"another covariate is named {name} too; rename either")
            prj = following if following and _is_prj(following) else None
            rasters[name] = read_plain_raster(file, prj)
    return CovariateSources(columns, rasters, tables)


def _is_prj(file: InputFile) -> bool:
    return file.path.suffix.lower() == ".prj"
