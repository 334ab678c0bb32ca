"""An ESRI ASCII grid: a header of keys and numbers, then the rows from north to south."""

import re

import numpy as np

from wsnsim._core.arrays import Floats
from wsnsim._core.errors import InputError
from wsnsim._core.format import as_typed, suggestion
from wsnsim.io.rasters.raster import Raster, require_size

_KEYS = (
    *("ncols", "nrows", "xllcorner", "yllcorner", "xllcenter", "yllcenter"),
    *("cellsize", "dx", "dy", "nodata_value"),
)
_REMEDY = "check the header, and that each cell has a number or the NODATA_value"
_SPELLINGS = {"xllcentre": "xllcenter", "yllcentre": "yllcenter", "nodata": "nodata_value"}
# The format has no grouped thousands, so a comma is the decimal mark of the writer's locale.
_PLAIN = str.maketrans(",−", ".-")
_ENTRY = re.compile(r"\s*(?!(?:nan?|inf|null)\b)([a-z_]+)[\s=:;,]+(\S+?)[\s;,]*", re.I)


def has_header(text: str) -> bool:
    """Say whether `text` begins as an ESRI grid does, perhaps below a title."""
    return bool(re.search(r"^\s*n(cols|rows)[\s=:;,]+\d", text[:2000], re.I | re.M))


def read(text: str) -> Raster:
    """Read the grid. Its rows may be wrapped over several lines."""
    header: dict[str, float] = {}
    lines: dict[int, str] = {}
    notes = ["ESRI ASCII grid"]
    for number, line in enumerate(text.split("\n"), 1):
        if not line.strip() or line.lstrip().startswith("#"):
            continue
        entry = None if lines else _ENTRY.fullmatch(line[:1000])
        key = _SPELLINGS.get(entry[1].lower(), entry[1].lower()) if entry else ""
        if entry and key in _KEYS:
            header[key] = _number(number, entry[2])
        elif not header:
            notes.append(f"line {number} was skipped as a title")
        elif entry:
            raise InputError(f"line {number}: {key} is not a known key; {suggestion(key, _KEYS)}")
        else:
            lines[number] = line
    rows, columns = int(_entry(header, "nrows")), int(_entry(header, "ncols"))
    require_size(1, rows, columns)
    x, y = _centres(header, "x", columns), _centres(header, "y", rows)
    values = _values(lines, rows, columns)
    # GDAL writes nodata_value with more digits than the cells, which it holds in single precision.
    values[np.isclose(values, header.get("nodata_value", np.nan), rtol=1e-6, atol=0)] = np.nan
    return Raster(values[None], x, y[::-1], inferred=notes)


def _entry(header: dict[str, float], *keys: str) -> float:
    """Return the number of whichever of `keys` the header has."""
    given = [header[key] for key in keys if key in header]
    if not (given and abs(given[0]) < 1e15):
        raise InputError(f"its header has no {keys[0]}; add a line with that word and one number")
    return given[0]


def _centres(header: dict[str, float], axis: str, count: int) -> Floats:
    if (cell := _entry(header, "cellsize", f"d{axis}")) <= 0:
        raise InputError(f"its cell size is {cell:g}; give one above 0")
    origin = _entry(header, f"{axis}llcorner", f"{axis}llcenter")
    return origin + cell * (np.arange(count) + 0.5 * (f"{axis}llcorner" in header))


def _values(lines: dict[int, str], rows: int, columns: int) -> Floats:
    parts = [_numbers(number, line) for number, line in lines.items()]
    counts = [len(part) for part in parts]
    is_wrapped = len(parts) != rows and 2 * counts.count(columns) <= len(parts)
    for number, count in zip(lines, counts, strict=True):
        if count != columns and not is_wrapped:
            raise InputError(f"line {number} has {count} values, but ncols is {columns}; {_REMEDY}")
    if (count := sum(counts)) != rows * columns:
        raise InputError(f"it has {count} values, but ncols × nrows is {rows * columns}; {_REMEDY}")
    if len(parts) == columns != rows and set(counts) == {rows}:
        raise InputError(f"it has {columns} lines, so ncols and nrows look swapped; correct them")
    return np.concatenate(parts).reshape(rows, columns)


def _numbers(number: int, line: str) -> Floats:
    try:
        return np.array(line.translate(_PLAIN).split(), np.float64)
    except ValueError:
        return np.array([_number(number, word) for word in line.split()])


def _number(number: int, word: str) -> float:
    try:
        return np.nan if word.lower() in ("na", "null", "*") else float(word.translate(_PLAIN))
    except ValueError:
        raise InputError(f"{as_typed(word)} on line {number} is not a number; {_REMEDY}") from None
