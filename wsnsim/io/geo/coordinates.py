"""Coordinates as people write them: the headings of axes, angles, and mistyped positions."""

import re
from collections.abc import Sequence

import numpy as np

from wsnsim._core.arrays import Bools, Floats
from wsnsim._core.errors import InputError
from wsnsim._core.format import as_typed
from wsnsim.io.tables.numbers import is_number, read_numbers
from wsnsim.io.units import split_length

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
HEMISPHERE = {"hemisphere", "hem", "hemi", "ref", "dir", "direction", "indicator", "ns", "ew"}
OTHER_UNITS = {"px", "pixel", "pixels", "rad", "radians", "gon", "chain", "chains", "links"}
AXIS_ROLES = (
    lambda heading: axis_of(heading) in ("x", "east", "lon"),
    lambda heading: axis_of(heading) in ("y", "north", "lat"),
)

_AXES = {
    "x": {"x"},
    "y": {"y"},
    "east": {"east", "easting", "westing", "ost", "rechtswert"},
    "north": {"north", "northing", "southing", "nord", "hochwert"},
    "lon": {"lon", "lng", "long", "longitude", "longitud", "längengrad"},
    "lat": {"lat", "latitude", "latitud", "breitengrad"},
}
_SIGNS = {"positive", "pos", "negative", "neg", "minus", "is", "o"}
_FILLERS = {"pos", "position", "loc", "location", "coord", "coordinate", "node", "sensor", "in"}
_FILLERS |= {"deg", "degree", "degrees", *OTHER_UNITS}
_NUMBER = r"\d{1,3}(?:[.,]\d+)?"
_ANGLE = re.compile(
    rf"(?P<before>[NSEW])? ?(?P<minus>[-−])?(?P<degrees>{_NUMBER})"
    rf"(?:(?: ?[°º˚] ?|[ :])(?P<minutes>{_NUMBER})"
    rf"(?:(?: ?['′’] ?|[ :])(?P<seconds>{_NUMBER}) ?(?:[\"″”]|'')?| ?['′’])?| ?[°º˚])?"
    r" ?(?P<after>[NSEW])?",
    re.I,
)
_EARTH_RADIUS = 6_371_000.0
_MARKS = (-99, -999, -9999, -99999, 9999, 99999, 999999)
_FAR = 50_000.0
"""Metres. Nearer than this, a lone node may be a gateway or a reference station."""


def axis_of(heading: str) -> str | None:
    """Return the axis of a heading such as "X (m)", "pos_y", "GPS latitude" or "UTM_east"."""
    said = frozenset() if is_number(heading) else split_length(heading)[0] - _FILLERS
    if said & (_AXES["lon"] | _AXES["lat"]):
        said -= {*SIDES[0], *SIDES[1], *_SIGNS}
    axes = [axis for axis, names in _AXES.items() if said & names]
    return axes[0] if len(axes) == 1 and len(said) <= (1 if axes[0] in "xy" else 3) else None


def is_angle(cell: str) -> bool:
    """Say whether a cell is a number, or an angle such as "105.2 W" or "40°30'15\"N"."""
    return is_number(cell) or bool(_ANGLE.fullmatch(cell))


def side_of(heading: str, axis: int) -> int:
    """Return -1 if a heading counts westward (`axis` 0) or southward (1), and otherwise 1."""
    said = split_length(heading)[0]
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


def find_outliers(points: Floats, *, in_degrees: bool) -> tuple[Bools, Floats]:
    """Return which points are outliers, and each one's distance from the middle in metres.

    An outlier is (0, 0) or another mark that lies far from the real positions. Or it is one of
    at most a quarter of the points that are a hundred times as far out as all the others.
    """
    places = _on_the_globe(points) if in_degrees else points
    at_zero = (points == 0).all(axis=1)
    at_mark = np.isin(points, _MARKS).all(axis=1) & (points[:, 0] == points[:, 1])
    real = ~(at_zero | at_mark)
    if not real.any():
        return at_zero & in_degrees, np.zeros(len(points))
    distances = np.linalg.norm(places - np.median(places[real], axis=0), axis=1)
    if in_degrees:  # along the surface
        distances = 2 * _EARTH_RADIUS * np.arcsin(np.minimum(distances / _EARTH_RADIUS / 2, 1))
    radii = np.sort(distances[real])
    if in_degrees:  # (0, 0) is in the open sea
        outliers = at_zero & (distances > max(_FAR, 2 * radii[-1]))
    else:
        outliers = at_zero & (distances > _FAR) | at_mark
        outliers &= (distances > 10 * radii[-1]) & (radii[-1] > 0)
    first = max(3, len(radii) - max(1, len(radii) // 4))
    gaps = radii[first:] > np.maximum(2 * _FAR, 100 * radii[first - 1 : -1])
    if gaps.any():
        outliers |= distances >= radii[first + gaps.argmax()]
    return outliers, distances


def _on_the_globe(degrees: Floats) -> Floats:
    lon, lat = np.radians(degrees).T
    axes = np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)
    return _EARTH_RADIUS * np.column_stack(axes)
