"""A positions file: for each node an id, and metres or degrees."""

import re
from dataclasses import dataclass

import numpy as np

from wsnsim.base import limits
from wsnsim.base.arrays import Floats, NodeId
from wsnsim.base.errors import InputError, blaming
from wsnsim.base.settings import LARGEST
from wsnsim.base.wording import as_typed, counted
from wsnsim.formats.degrees import DEGREES, looks_like_degrees
from wsnsim.formats.ids import as_ids, is_plain
from wsnsim.formats.numbers import is_number, read_numbers
from wsnsim.formats.position_columns import STATE_THEM, Columns, PositionColumns, find_columns
from wsnsim.formats.rows import Row, Sheet, refuse_totals
from wsnsim.formats.text import InputFile

__all__ = ["PositionColumns", "Positions", "read_positions"]

_ROLES = {"sensor", "relay", "base"}
_NO_ID = {"-", "–", "—"}


@dataclass(frozen=True)
class Positions:
    """Nodes in the order of their file."""

    ids: tuple[NodeId, ...]
    """Integers if every id is one, and otherwise text."""
    points: Floats
    crs: str | None = None
    """None for plain metres, or EPSG:4326 for longitude and latitude."""
    roles: tuple[str, ...] | None = None
    inferred: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    numbered: bool = False
    """Whether the file has no ids, so that these only count its rows."""


def read_positions(
    file: InputFile, columns: PositionColumns | None = None, *, prefer_degrees: bool = False
) -> Positions:
    """Read a row for each node. Errors name the file.

    A file with both metres and degrees gives its metres, unless `prefer_degrees`.
    """
    with blaming(str(file.path)):
        sheet = Sheet.of(file)
        lines = sheet.text.count("\n") - sheet.text.count("\n\n")
        limits.require_at_most(limits.NODES + 1_000, lines, "it", "lines", "list fewer nodes")
        rows = sheet.all_rows()
        warnings = list(sheet.warnings)
        found, body = find_columns(rows, columns or PositionColumns(), prefer_degrees, warnings)
        limits.require_at_most(limits.NODES, len(body), "it", "nodes", "list fewer")
        body = _named(body, found, warnings)
        body = [row for row in body if _is_node(row, found, sheet.separator)]
        if not body:
            raise InputError("it lists no nodes; give a row of id, x and y for each")
        cells = [(row.line, row.cells[column]) for row in body for column in (found.x, found.y)]
        # No angle has thousands, so a comma in one is a decimal mark.
        separator = ";" if found.unit == "degrees" else sheet.separator
        points = np.reshape(read_numbers(cells, separator), (-1, 2))
        ids = tuple(range(len(body))) if found.id is None else _ids(body, found.id)
        crs = _system(points, body, found, warnings)
        _require_in_range(points, body, crs)
    roles, inferred = _roles(body, found), (_summary(found, len(ids), crs),)
    return Positions(ids, points, crs, roles, inferred, tuple(warnings), found.id is None)


def _named(body: list[Row], columns: Columns, warnings: list[str]) -> list[Row]:
    """Leave out the rows that have a dash for an id, as places that are out of use do."""
    if columns.id is None:
        return body
    if lines := [row.line for row in body if row.cell(columns.id) in _NO_ID and not row.comment]:
        warnings.append(
            f"left out {counted(len(lines), 'row')} with a dash for an id, from line {lines[0]}"
        )
    return [row for row in body if row.cell(columns.id) not in _NO_ID]


def _is_node(row: Row, columns: Columns, separator: str) -> bool:
    """Return True for a sound row and False for a comment. Refuse anything else."""
    if row.comment:
        if row.comment == "#" and is_number(row.cell(columns.x)) and is_number(row.cell(columns.y)):
            raise InputError(
                f"line {row.line} could be a comment or a node; put a space after the # to leave "
                "it out, or the id in quotes to keep it"
            )
        return False
    count, width = len(row.cells), len(columns.headings)
    if row.misfits(width, separator):
        raise InputError(
            f"line {row.line} has {counted(count, 'value')}, not {width}; give one for "
            "each column, and put any that holds the separator in quotes"
        )
    in_degrees = columns.unit == "degrees"
    for axis, column in zip(
        ("lon", "lat") if in_degrees else "xy", (columns.x, columns.y), strict=True
    ):
        cell = row.cell(column)
        if not is_number(cell):
            fault = f"= {as_typed(cell)} is not a finite number" if cell else "is missing"
            raise InputError(
                f"line {row.line}: {axis} {fault}; give it in "
                f"{'decimal degrees' if in_degrees else 'metres'}, or remove the line"
            )
    return True


def _system(points: Floats, body: list[Row], columns: Columns, warnings: list[str]) -> str | None:
    """Tell degrees from metres, by the headings or else by the values."""
    if columns.unit in ("degrees", "metres"):
        return DEGREES if columns.unit == "degrees" else None
    # Any order of longitude and latitude is in doubt.
    orders = points, points[:, ::-1]
    if not any(looks_like_degrees(*p.min(axis=0), *p.max(axis=0)) for p in orders):
        return None
    finely = (
        re.search(r"[.,]\d{2}\d*[1-9]", row.cells[k])
        for row in body
        for k in (columns.x, columns.y)
    )
    if not any(finely):
        warnings.append("x and y look like longitude and latitude, but are taken as metres")
        return None
    if columns.unit == "compass":
        return DEGREES
    x, y = columns.x + 1, columns.y + 1
    raise InputError(
        f"line {body[0].line}: ({points[0, 0]:.10g}, {points[0, 1]:.10g}) and the rest look like "
        f"degrees, but no heading says so, nor which is which; {STATE_THEM}: lon={x},lat={y} or "
        f"lat={x},lon={y} for degrees, and x={x},y={y} for metres"
    )


def _require_in_range(points: Floats, body: list[Row], crs: str | None) -> None:
    if (far := np.abs(points).max(axis=1) > LARGEST).any():
        line = body[far.argmax()].line
        raise InputError(f"line {line} is over {LARGEST:g} m from the origin; correct it")
    if crs is None:
        return
    for name, axis, low, high in ("latitude", 1, -90, 90), ("longitude", 0, -180, 360):
        for row in np.flatnonzero((points[:, axis] < low) | (points[:, axis] > high)):
            raise InputError(
                f"line {body[row].line}: the {name} {points[row, axis]:,.10g} is not from {low} to "
                f"{high}; correct it, or if the columns are swapped or in metres, {STATE_THEM}"
            )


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


def _roles(body: list[Row], columns: Columns) -> tuple[str, ...] | None:
    for column, heading in enumerate(columns.headings):
        if heading.lower() == "role":
            roles = tuple(row.cell(column).lower() for row in body)
            return roles if set(roles) <= _ROLES else None
    return None


def _summary(columns: Columns, count: int, crs: str | None) -> str:
    roles = ("id", *(("longitude", "latitude") if crs else "xy"))
    named = [
        f"{role} from {as_typed(columns.headings[k]) if columns.headings[k] else f'column {k + 1}'}"
        for role, k in zip(roles, (columns.id, columns.x, columns.y), strict=True)
        if k is not None
    ]
    return f"{counted(count, 'position')} in {'degrees' if crs else 'metres'}: {', '.join(named)}"
