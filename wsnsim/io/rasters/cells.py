"""The cells of a table that holds a raster: its numbers, and the names of its axes."""

import re

import numpy as np

from wsnsim._core.arrays import Floats
from wsnsim._core.errors import InputError
from wsnsim._core.format import as_typed
from wsnsim.geometry.projection import DEGREES
from wsnsim.io.lengths import split_length
from wsnsim.io.rasters.raw import require_size
from wsnsim.io.tables.headings import words
from wsnsim.io.tables.numbers import MISSING, is_number, read_numbers
from wsnsim.io.tables.text_table import Row

_ANGLES = {"x": "lon|lng|long|longitude", "y": "lat|latitude"}
_AXES = {"x": "x|east|easting|" + _ANGLES["x"], "y": "y|north|northing|" + _ANGLES["y"]}
_FILLERS = {"pos", "position", "coord", "coordinate", "in", "deg", "degrees", "e", "n"}
_NO_DATA = MISSING | {"-nan", "--", "none", "nodata"}


def is_text(cell: str) -> bool:
    """Say whether a cell is neither a number nor a way of saying that there is none."""
    return cell.lower() not in _NO_DATA and not is_number(cell)


def is_data(row: Row) -> bool:
    """Tell a row of values, perhaps with a label or a mistake, from a title or a comment."""
    sample = [cell for cell in row.cells if cell][:20]
    return not row.comment and 2 * sum(map(is_text, sample)) < len(sample)


def numbers_of(rows: list[Row], separator: str) -> Floats:
    """Return the rows as numbers, with NaN for no data and at the end of a short row."""
    width = max(len(row.cells) for row in rows)
    require_size(1, max(2, len(rows)), max(2, width))
    # A raster repeats its values, so each spelling is converted once.
    lines: dict[str, int] = {}
    for row in rows:
        for cell in row.cells:
            lines.setdefault(cell, row.line)
    cells = [(line, cell) for cell, line in lines.items() if cell.lower() not in _NO_DATA]
    for line, cell in cells:
        if not is_number(cell):
            raise InputError(
                f"{as_typed(cell)} on line {line} is not a finite number; correct it, or write nan "
                "for no data"
            )
    values = dict.fromkeys(lines, np.nan)
    values.update(zip((cell for _, cell in cells), read_numbers(cells, separator), strict=True))
    table = np.full((len(rows), width), np.nan)
    for numbers, row in zip(table, rows, strict=True):
        numbers[: len(row.cells)] = [values[cell] for cell in row.cells]
    return table


def axis_of(heading: str) -> str | None:
    """Return "x" or "y" for a heading such as "X (km)" or "latitude"."""
    name = " ".join(word for word in split_length(heading)[0] if word not in _FILLERS)
    return next((axis for axis, names in _AXES.items() if re.fullmatch(names, name)), None)


def system_of(heading: str) -> tuple[str | None, float | None]:
    """Return the coordinate system and the metres in a unit, as far as a heading gives them."""
    if any(re.fullmatch("|".join(_ANGLES.values()), word) for word in words(heading)):
        return DEGREES, None
    return None, split_length(heading)[1]
