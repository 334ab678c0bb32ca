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
    return re.compile(
        rf"[-+−]?(?:{whole}(?:[{decimal}][0-9]+)?|[{decimal}][0-9]+)(?:[eE][-+]?[0-9]+)?"
    )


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
def is_measure(text: str) -> bool:
    """Say whether `text` is a number, perhaps with a unit of temperature."""
    return is_number(_UNIT.sub("", text))


def as_number(text: str, mark: str) -> float:
    """Convert what `is_measure`, by the decimal `mark` if that fits. Anything else gives NaN."""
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
            raise InputError(f"{_cited(cell)} is not a finite number; {remedy}")
    misfits = {
        mark: next((cell for cell in cells if not pattern.fullmatch(cell[1])), None)
        for mark, pattern in _PATTERNS.items()
    }
    if misfits["."] and misfits[","]:
        raise InputError(
            f"{_cited(misfits['.'])} has a decimal comma, but {_cited(misfits[','])} has a decimal "
            "point; use one of them throughout"
        )
    mark = "," if misfits["."] else "."
    if not any(misfits.values()) and (comma := next((c for c in cells if "," in c[1]), None)):
        if separator != ";":
            raise InputError(
                f"{_cited(comma)} could have a decimal comma or grouped thousands; write numbers "
                "with a decimal point and no grouping"
            )
        mark = ","
    numbers = [float(text.translate(_PLAIN[mark])) for _, text in cells]
    for cell, number in zip(cells, numbers, strict=True):
        if not math.isfinite(number):
            raise InputError(f"{_cited(cell)} is too large to be a number; correct it")
    return numbers


def _cited(cell: tuple[int, str]) -> str:
    return f"{as_typed(cell[1])} on line {cell[0]}"
