"""The forms in which the public functions take their arguments."""

import os
from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from wsnsim._core.format import user_path

if TYPE_CHECKING:
    import pandas

Tabular: TypeAlias = "str | Path | pandas.DataFrame"
Logs: TypeAlias = "Tabular | Sequence[Tabular]"
Overrides = Mapping[str, Any] | None
Moment = float | str | datetime | None


def folder_of(out: str | Path | None) -> Path | None:
    """Return the folder to write to, if one is given."""
    return None if out is None else user_path(out)


def paths_in(*given: object) -> list[Path]:
    """Return the paths among arguments that may also be objects in memory."""
    return [user_path(each) for each in given if isinstance(each, str | os.PathLike)]


def names_in(given: Sequence[int | str]) -> list[str]:
    """Return a list of names, given one or a string of them with commas between."""
    names = given.split(",") if isinstance(given, str) else map(str, given)
    return [name.strip() for name in names if name.strip()]
