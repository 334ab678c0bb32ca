"""Which scenario a name means: a file, the folder of a run or a plan, or a bundled one."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from wsnsim._core.errors import InputError
from wsnsim._core.format import suggestion, user_path
from wsnsim.results.runs.folder import SCENARIO
from wsnsim.scenario.bundled import bundled_files

BUNDLED = "bundled:"
"""Before a name, it means the bundled scenario whatever files there are."""

_is_file = os.path.isfile  # Path's raises on a name that is too long


def find_scenario(name: str, bundled: Mapping[str, Path]) -> tuple[str, Path]:
    """Return what messages call the scenario `name`, and its file. Refuse an ambiguous name."""
    found = _meanings(name, bundled, Path())
    if not found:
        if os.path.exists(path := user_path(name)):  # noqa: PTH110
            return name, path  # a pipe, or something of which reading will say what is wrong
        remedy = suggestion(user_path(name.removeprefix(BUNDLED)).stem, bundled)
        raise InputError(f"{name}: there is no such file or bundled scenario; {remedy}")
    spelling = _require_unambiguous(name, found)
    return (spelling if spelling == f"{name}.toml" else name.removeprefix(BUNDLED)), found[spelling]


def resolve_name(folder: Path, name: str) -> str | Path:
    """Return a name that means everywhere what `name` means in `folder`."""
    if not (found := _meanings(name, bundled_files(), folder)):
        return name if name.startswith(BUNDLED) else folder / user_path(name)
    spelling = _require_unambiguous(name, found)
    return spelling if spelling.startswith(BUNDLED) else found[spelling]


def disambiguate(output: Path, source: Any) -> Any:
    """Return `source`, if it is a name spelled so that it does not mean the file `output`.

    Otherwise running greenhouse into a folder of that name would be ambiguous the second time.
    """
    if not (isinstance(source, str | os.PathLike) and _is_file(output)):
        return source
    found = _meanings(os.fspath(source), bundled_files(), Path())
    others = [spelling for spelling, file in found.items() if not file.samefile(output)]
    return others[0] if len(others) == 1 < len(found) else source


def _meanings(name: str, bundled: Mapping[str, Path], start: Path) -> dict[str, Path]:
    """Return the files that `name` could mean, each by a spelling that means only it."""
    path, found = start / user_path(name), {}
    if _is_file(path):
        found[f"./{name}" if name in bundled else name] = path
    else:
        if not name.endswith(("/", os.sep)) and _is_file(file := start / user_path(f"{name}.toml")):
            found[f"{name}.toml"] = file
        if _is_file(path / SCENARIO):
            found[(Path(name) / SCENARIO).as_posix()] = path / SCENARIO
    if (short := name.removeprefix(BUNDLED)) in bundled:
        found[f"{BUNDLED}{short}"] = bundled[short]
    return found


def _require_unambiguous(name: str, found: Mapping[str, Path]) -> str:
    first, *others = found
    if any(not found[other].samefile(found[first]) for other in others):
        choices = " or ".join(f"{each} for the {_describe(name, each)}" for each in found)
        raise InputError(f"{name} is ambiguous; write {choices}")
    return first


def _describe(name: str, spelling: str) -> str:
    if spelling.startswith(BUNDLED):
        return "one that comes with wsnsim"
    return "file" if spelling in {f"./{name}", f"{name}.toml"} else "folder's scenario"
