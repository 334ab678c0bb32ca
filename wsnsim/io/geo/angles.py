"""Longitudes and latitudes as people write them: with a hemisphere, or in minutes and seconds."""

import re
from collections.abc import Sequence

import numpy as np

from wsnsim._core.arrays import Floats
from wsnsim._core.errors import InputError
from wsnsim._core.format import as_typed
from wsnsim.io.lengths import split_length
from wsnsim.io.tables.numbers import is_number, read_numbers

SIDES = (
    {
        **dict.fromkeys(("e", "east", "easting", "eastward", "ost", "östliche", "est", "este"), 1),
        **dict.fromkeys(("w", "west", "westing", "westward", "westliche", "ouest", "oeste"), -1),
    },
    {
        **dict.fromkeys(("n", "north", "northing", "northward", "nord", "norte", "nördliche"), 1),
        **dict.fromkeys(("s", "south", "southing", "southward", "süd", "sud", "sur", "sul"), -1),
        "südliche": -1,
    },
)
"""For x and for y, the sign that each word gives."""

_NUMBER = r"\d{1,3}(?:[.,]\d+)?"
_ANGLE = re.compile(
    rf"(?P<before>[NSEW])? ?(?P<minus>[-−])?(?P<degrees>{_NUMBER})"
    rf"(?:(?: ?[°º˚] ?|[ :])(?P<minutes>{_NUMBER})"
    rf"(?:(?: ?['′’] ?|[ :])(?P<seconds>{_NUMBER}) ?(?:[\"″”]|'')?| ?['′’])?| ?[°º˚])?"
    r" ?(?P<after>[NSEW])?",
    re.I,
)


def is_angle(cell: str) -> bool:
    """Say whether a cell is a number, or an angle such as "105.2 W" or "40°30'15\"N"."""
    return is_number(cell) or bool(_ANGLE.fullmatch(cell))


def side_of(heading: str, axis: int) -> int:
    """Return -1 if a heading counts westward (`axis` 0) or southward (1), and otherwise 1."""
    said = set(split_length(heading)[0])
    if "o" in said and said & {"lon", "long", "longitude"}:
        raise InputError(
            f"the O of the column {as_typed(heading.strip())} could be Ost, or ouest or oeste; "
            "write E for east or W for west"
        )
    said |= {"w"} if {"o", "longitud"} <= said else set()
    signs = {SIDES[axis][word] for word in said if word in SIDES[axis]}
    # "E/W" and "west is negative" both describe the usual signs.
    is_signed = {"negative", "neg", "minus"} & said or re.search(r"[(\[][-−] ?[WS]", heading)
    return -1 if signs == {-1} and not is_signed else 1


def read_angles(cells: Sequence[tuple[int, str]], axis: int, side: int) -> Floats:
    """Return degrees east (`axis` 0) or north (1) from cells, each a line and text that `is_angle`.

    A cell's own hemisphere wins over the `side` of its heading.
    """
    if all(is_number(text) for _, text in cells):
        # No angle has thousands, so a comma in one is a decimal mark.
        degrees, sides = np.array(read_numbers(cells, ";")), np.zeros(len(cells))
    else:
        degrees, sides = np.array([_angle(line, text, axis) for line, text in cells]).T
    # People head a column "W" and write its minus signs too.
    if (degrees[sides == 0] <= 0).all():
        side = 1
    return np.where(sides == 0, side * degrees, sides * np.abs(degrees)) + 0.0


def _angle(line: int, text: str, axis: int) -> tuple[float, int]:
    """Return the signed degrees in a cell, and the sign of its hemisphere or 0."""
    found = _ANGLE.fullmatch(text)
    if found is None:
        return read_numbers([(line, text)], ";")[0], 0
    parts = [(found[key] or "0").replace(",", ".") for key in ("degrees", "minutes", "seconds")]
    degrees, minutes, seconds = map(float, parts)
    letter = f"{found['before'] or ''}{found['after'] or ''}".lower()
    side = SIDES[axis].get(letter, 0)
    if (letter and not side) or (found["minus"] and side > 0) or max(minutes, seconds) > 60:
        name, example = ("latitude", "40.5 S") if axis else ("longitude", "105.25 W")
        raise InputError(f"line {line}: {as_typed(text)} is not a {name}; write it like {example}")
    return (degrees + minutes / 60 + seconds / 3600) * (-1 if found["minus"] else 1), side
