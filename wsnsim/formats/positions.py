"""A positions file: an id, x and y in metres for each node."""

import re
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from wsnsim.base import limits
from wsnsim.base.arrays import Floats, NodeId
from wsnsim.base.errors import InputError
from wsnsim.base.settings import LARGEST
from wsnsim.base.wording import as_typed, counted, listed
from wsnsim.formats.degrees import looks_like_degrees
from wsnsim.formats.ids import as_ids, is_plain
from wsnsim.formats.numbers import is_number, read_numbers
from wsnsim.formats.rows import SPACES, Row, refuse_totals, split_rows

_AXES = {"x": "x", "east": "x", "easting": "x", "y": "y", "north": "y", "northing": "y"}
_METRES = {"m", "metre", "metres", "meter", "meters"}
_OTHER_UNITS = {"mm", "cm", "km", "ft", "feet", "inch", "inches", "px", "deg", "degrees"}
_ANGLES = {"lat", "latitude", "lon", "lng", "longitude"}
_FILLERS = {"pos", "position", "loc", "location", "coord", "coordinate", "node", "sensor", "in"}
_ID_NAMES = "id nodeid moteid sensorid stationid node mote sensor station name label mac".split()  # noqa: SIM905
_NAME_THEM = "name the columns id, x and y in a header row, with x and y in metres"


@dataclass(frozen=True)
class Positions:
    """Nodes in the order of their file."""

    ids: tuple[NodeId, ...]
    """Integers if every id is one, and otherwise text."""
    points: Floats
    notes: tuple[str, ...]
    """What was assumed, where the user should know of it."""


class _Columns(NamedTuple):
    id: int | None
    x: int
    y: int
    width: int


def parse_positions(text: str) -> Positions:
    """Read `id, x, y` rows, in any order and among other columns if there is a header."""
    rows, separator = split_rows(text)
    notes: list[str] = []
    columns, body = _by_header(rows, notes) or _by_order(rows, notes)
    body = [row for row in body if _is_node(row, columns, separator)]
    if not body:
        raise InputError("it lists no nodes; give a row of id, x and y for each")
    limits.require_at_most(limits.NODES, len(body), "it", "nodes", "list fewer")

    cells = [(row.line, row.cells[column]) for row in body for column in (columns.x, columns.y)]
    points = np.reshape(read_numbers(cells, separator), (-1, 2))
    if (far := np.abs(points).max(axis=1) > LARGEST).any():
        line = body[far.argmax()].line
        raise InputError(f"line {line} is over {LARGEST:g} m from the origin; correct it")
    if len(points) > 1 and looks_like_degrees(*points.min(axis=0), *points.max(axis=0)):
        notes.append("x and y look like longitude and latitude, but are taken as metres")
    ids = tuple(range(len(body))) if columns.id is None else _ids(body, columns.id)
    return Positions(ids, points, tuple(notes))


def _by_header(rows: list[Row], notes: list[str]) -> tuple[_Columns, list[Row]] | None:
    """Find the first row that names an x and a y column, and return the rows below it."""
    for start, header in enumerate(rows[:100]):
        axes = [_axis(cell) for cell in header.cells]
        if not {"x", "y"} <= set(axes) or (
            header.comment and not _heads(header, rows[start + 1 :])
        ):
            continue
        if axes.count("x") > 1 or axes.count("y") > 1:
            raise InputError(f"line {header.line} names x or y twice; keep one column for each")
        x, y = axes.index("x"), axes.index("y")
        for cell in header.cells[x], header.cells[y]:
            if _OTHER_UNITS & set(_words(cell)) or _words(cell)[-1] == "in":
                raise InputError(f"the column {as_typed(cell)} is not in metres; convert it")
        if above := [row for row in rows[:start] if _has_point(row, x, y) and not row.comment]:
            raise InputError(
                f"line {above[0].line} is above the header; move the header to the top"
            )
        id_column = _id_column(header.cells, x, y, notes)
        columns = _Columns(id_column, x, y, len(header.cells))
        body = [row for row in rows[start + 1 :] if row.cells != header.cells]
        if body and len(body[0].cells) > x and "".join(_words(body[0].cells[x])) in _METRES:
            del body[0]
        return columns, body
    return None


def _id_column(headings: list[str], x: int, y: int, notes: list[str]) -> int | None:
    """Find the ids by their heading, or else take the first column that could hold them."""
    words = {k: _words(heading) for k, heading in enumerate(headings) if k not in (x, y)}
    named = [k for name in _ID_NAMES for k in words if "".join(words[k]) == name]
    named += [k for k in words if "id" in words[k]]
    others = [k for k in words if not {"z", "height", "elevation"} & set(words[k])]
    if named or not others:
        return next(iter(named), None)
    column = next((k for k in others if words[k]), others[0])
    if column > min(x, y):
        notes.append("no column is named id, so the nodes are numbered from 0")
        return None
    if len(others) > 1:
        notes.append(f"no column is named id, so {as_typed(headings[column])} gives the ids")
    return column


def _heads(comment: Row, below: list[Row]) -> bool:
    """Say whether a comment is a header, as `numpy.savetxt` writes one."""
    following = next((row for row in below if not row.comment), comment)
    return len(following.cells) == len(comment.cells) and any(map(is_number, following.cells))


def _by_order(rows: list[Row], notes: list[str]) -> tuple[_Columns, list[Row]]:
    """With no header that names x and y, take three columns as id, x and y."""
    plain = [row for row in rows if not row.comment]
    first = next((row for row in plain if sum(map(is_number, row.cells)) >= 2), None)
    titles = []
    for row in rows[: rows.index(first)] if first else ():
        is_text = not row.comment and not any(map(is_number, row.cells))
        angles = _ANGLES & {word for cell in row.cells for word in _words(cell)}
        if angles or (first and is_text and len(row.cells) == len(first.cells)):
            raise InputError(f"line {row.line} has the columns {listed(row.cells)}; {_NAME_THEM}")
        if is_text:
            titles.append(row)
            notes.append(f"line {row.line} has no position, and was skipped as a title")
    if first and (len(first.cells) > 3 or all(len(row.cells) < 3 for row in plain)):
        raise InputError(
            f"line {first.line} has {len(first.cells)} values and there is no header; {_NAME_THEM}"
        )
    for row in plain:
        fraction = re.fullmatch(r"-?\d+[.,](\d+)", row.cells[0])
        if fraction and (int(fraction[1]) or row.cell(2).isdigit()):
            raise InputError(f"line {row.line} could be id, x, y or x, y, z; {_NAME_THEM}")
    return _Columns(0, 1, 2, 3), [row for row in rows if row not in titles]


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def _axis(name: str) -> str | None:
    """Return "x" or "y" for a name such as "X (m)", "pos_y" or "easting"."""
    words = [word for word in _words(name) if word not in _FILLERS | _METRES | _OTHER_UNITS]
    return _AXES.get(words[0]) if len(words) == 1 else None


def _has_point(row: Row, x: int, y: int) -> bool:
    return len(row.cells) > max(x, y) and is_number(row.cells[x]) and is_number(row.cells[y])


def _is_node(row: Row, columns: _Columns, separator: str) -> bool:
    """Return True for a sound row and False for a comment. Refuse anything else."""
    if row.comment:
        if row.comment == "#" and _has_point(row, columns.x, columns.y):
            raise InputError(
                f"line {row.line} could be a comment or a node; put a space after the # to leave "
                "it out, or the id in quotes to keep it"
            )
        return False
    count = len(row.cells)
    if count > columns.width or (separator == SPACES and count < columns.width):
        raise InputError(
            f"line {row.line} has {counted(count, 'value')}, not {columns.width}; give one for "
            "each column, and put any that holds the separator in quotes"
        )
    for axis, column in ("x", columns.x), ("y", columns.y):
        cell = row.cell(column)
        if not is_number(cell):
            fault = (
                f"{axis} = {as_typed(cell)} is not a finite number"
                if cell
                else f"{axis} is missing"
            )
            raise InputError(f"line {row.line}: {fault}; give it in metres, or remove the line")
    return True


def _ids(body: list[Row], column: int) -> tuple[NodeId, ...]:
    ids = as_ids(row.cell(column).rstrip(",;") for row in body)
    refuse_totals(body, column)
    lines: dict[NodeId, int] = {}
    for row, name in zip(body, ids, strict=True):
        if not is_plain(name):
            fault = "holds a control character" if name else "is missing"
            raise InputError(f"line {row.line}: the id {fault}; give each node a plain name")
        if lines.setdefault(name, row.line) != row.line:
            raise InputError(
                f"lines {lines[name]} and {row.line} both have the id {as_typed(name)}; give each "
                "node its own"
            )
    return ids
