"""Numbers as text, with a decimal point or a decimal comma, and perhaps grouped thousands."""

import math
import re
from collections.abc import Sequence
from functools import lru_cache

from wsnsim._core.errors import InputError
from wsnsim._core.format import as_typed
from wsnsim.io.units import DEGREE

MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "-", "?", "."})
"""How tables say that there is no value, in lower case."""
SPREADSHEET_ERROR = re.compile(r"#N/A|#[A-Z/0]+[!?]")


def _pattern(decimal: str, group: str) -> re.Pattern[str]:
    whole = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{group} '’\xa0\u202f][0-9]{{3}})+)"
    fraction = rf"[{decimal}][0-9]+"
    return re.compile(rf"[-+−]?(?:{whole}(?:{fraction})?|{fraction})(?:[eE][-+]?[0-9]+)?")


_PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}
_UNIT = re.compile(rf" ?(?:[°º˚]|(?:{DEGREE} ?|deg ?)?[CFK]|℃|℉)$")
_PLAIN = {
    decimal: str.maketrans({**dict.fromkeys(group + " '’\xa0\u202f"), decimal: ".", "−": "-"})
    for decimal, group in (".,", ",.")
}


def is_number(text: str) -> bool:
    """Say whether `text` is a number with either decimal mark."""
    return any(pattern.fullmatch(text) for pattern in _PATTERNS.values())


@lru_cache(maxsize=4_096)
def is_reading(text: str) -> bool:
    """Say whether `text` is a number, perhaps with a unit of temperature."""
    return is_number(_UNIT.sub("", text))


def as_number(text: str, mark: str) -> float:
    """Convert a number with any unit, by the decimal `mark` if that fits. Text gives NaN."""
    text = _UNIT.sub("", text)
    for decimal in (mark, *_PATTERNS):
        if _PATTERNS[decimal].fullmatch(text):
            return float(text.translate(_PLAIN[decimal]))
    return math.nan


def read_numbers(
    cells: Sequence[tuple[int, str]], separator: str, remedy: str = "correct it"
) -> list[float]:
    """Convert cells, each a line number and its text, with one decimal mark for all.

    "1,234" could be either. Other cells settle that, or a semicolon as the file's `separator`,
    which goes with decimal commas. Otherwise it is refused.
    """
    for cell in cells:
        if not is_number(cell[1]):
            raise InputError(f"{_cite(cell)} is not a finite number; {remedy}")
    # A cell that does not fit one mark shows that the other is in use.
    comma = next((cell for cell in cells if not _PATTERNS["."].fullmatch(cell[1])), None)
    point = next((cell for cell in cells if not _PATTERNS[","].fullmatch(cell[1])), None)
    if comma and point:
        fault = f"{_cite(comma)} has a decimal comma, but {_cite(point)} has a decimal point"
        raise InputError(f"{fault}; use one of them throughout")
    either = None if comma or point else next((cell for cell in cells if "," in cell[1]), None)
    if either and separator != ";":
        fault = f"{_cite(either)} could have a decimal comma or grouped thousands"
        raise InputError(f"{fault}; write numbers with a decimal point and no grouping")
    mark = "," if comma or either else "."
    numbers = [float(text.translate(_PLAIN[mark])) for _, text in cells]
    for cell, number in zip(cells, numbers, strict=True):
        if not math.isfinite(number):
            raise InputError(f"{_cite(cell)} is too large to be a number; correct it")
    return numbers


def _cite(cell: tuple[int, str]) -> str:
    return f"{as_typed(cell[1])} on line {cell[0]}"
