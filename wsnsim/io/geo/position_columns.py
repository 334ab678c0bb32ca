"""Which columns of a positions file hold the ids and the coordinates."""

import re
from typing import Literal, NamedTuple, Self

from pydantic import Field, model_validator

from wsnsim._core.errors import InputError
from wsnsim._core.format import as_typed, listed
from wsnsim._core.settings import Settings, refuse
from wsnsim.io.geo.coordinates import AXIS_ROLES, HEMISPHERE, OTHER_UNITS, SIDES, axis_of, side_of
from wsnsim.io.tables.headings import (
    ColumnName,
    column_index,
    id_columns,
    named,
    require_distinct,
    show_numbered,
    words,
)
from wsnsim.io.tables.numbers import is_number
from wsnsim.io.tables.table import Row, Table, TextTable, read_table
from wsnsim.io.units import metres_in, split_length

STATE_THEM = "state the columns (`node_columns`, or the key columns in a scenario)"
_NAME_THEM = f"head the columns id, x and y in metres, or id, lon and lat, or {STATE_THEM}"
_DEGREES = {"deg", "degree", "degrees"}


class PositionColumns(Settings):
    """The columns of a positions file, each by its heading or its number from 1."""

    id: ColumnName | None = Field(default=None, description="The node's id.", examples=["name"])
    x: ColumnName | None = Field(default=None, description="Metres east.", examples=[2])
    y: ColumnName | None = Field(default=None, description="Metres north.", examples=[3])
    lon: ColumnName | None = Field(default=None, description="Degrees east.", examples=[2])
    lat: ColumnName | None = Field(default=None, description="Degrees north.", examples=[3])

    @model_validator(mode="after")
    def _in_pairs(self) -> Self:
        given = {key for key in ("x", "y", "lon", "lat") if getattr(self, key)}
        if given not in (set(), {"x", "y"}, {"lon", "lat"}):
            refuse(min(given), "needs just its own partner; give x and y, or lon and lat")
        return self


class PositionSchema(NamedTuple):
    """How a positions file is laid out. Columns count from 0."""

    id: int | None
    axes: tuple[int, int]
    unit: Literal["metres", "degrees", "compass", "unknown"]
    """With "compass", the headings say which way each axis points, but not in what unit."""
    headings: list[str]
    """All empty if the file has none."""
    metres: tuple[float, float] = (1.0, 1.0)
    """In one unit of x, and of y."""
    sides: tuple[int, int] = (1, 1)
    """-1 for an axis that is headed as west or south."""


def find_schema(
    source: TextTable, stated: PositionColumns, prefer_degrees: bool, warnings: list[str]
) -> tuple[Table, PositionSchema, list[Row]]:
    """Return the table, its columns, and the rows below any header and row of units."""
    names = [name for name in (stated.x, stated.y, stated.lon, stated.lat) if name]
    roles = [named(name) for _, name in stated if isinstance(name, str)]
    table = read_table(source, [*AXIS_ROLES, *roles])
    header = table.header
    schema = _by_heading(header, prefer_degrees) if header and not names else None
    # A lesser row that was taken for the header is just a title.
    is_full = header and all(len(header.cells) >= len(row.cells) for row in table.sample[:1])
    if names and source.top:
        headings = table.headings if is_full else [""] * max(len(r.cells) for r in source.top)
        x, y = (column_index(name, headings) for name in names)
        first = None if 0 in (x, y) else 0
        schema = PositionSchema(first, (x, y), "metres" if stated.x else "degrees", headings)
    if schema and any(schema.headings):
        schema, rows = _with_units(schema, table.rows())
        schema = schema if stated.id else schema._replace(id=_id_column(schema, warnings))
    else:
        rows = _without_titles(table.rows(whole=True), warnings)
        schema = schema or _by_order([row for row in rows if not row.comment], stated)
    if stated.id:
        schema = schema._replace(id=column_index(stated.id, schema.headings))
    require_distinct([schema.id, *schema.axes])
    return table, schema, rows


def hemisphere_column(schema: PositionSchema, rows: list[Row], axis: int) -> int | None:
    """Return the column that has E or W (`axis` 0), or N or S, for each row, as GPS units write."""
    for k, heading in enumerate(schema.headings):
        said = set(words(heading))
        is_named = said & HEMISPHERE or said <= SIDES[axis].keys()
        is_its = k - 1 == schema.axes[axis] or axis_of(heading) == ("lon", "lat")[axis]
        is_its |= bool(said & {"hemisphere", "ns", "ew"})
        if is_named and is_its and all(row.cell(k).lower() in SIDES[axis] for row in rows):
            return k
    return None


def _by_heading(header: Row, prefer_degrees: bool) -> PositionSchema | None:
    axes = [axis_of(cell) for cell in header.cells]
    for k, cell in enumerate(header.cells):  # such as lat_ref, beside lat
        if axes[k] and axes.count(axes[k]) > 1 and HEMISPHERE & set(words(cell)):
            axes[k] = None
    pairs = [("x", "y"), ("east", "north")]
    pairs.insert(0 if prefer_degrees else 2, ("lon", "lat"))
    for first, second in (pair for pair in pairs if set(pair) <= set(axes)):
        if axes.count(first) > 1 or axes.count(second) > 1:
            raise InputError(f"line {header.line} names {first} or {second} twice; {STATE_THEM}")
        x, y = axes.index(first), axes.index(second)
        both = f"{header.cells[x]} {header.cells[y]}"
        if not split_length(both)[1] and (first == "lon" or _DEGREES & set(words(both))):
            return PositionSchema(None, (x, y), "degrees", header.cells)
        return PositionSchema(
            None, (x, y), "compass" if first == "east" else "unknown", header.cells
        )
    return None


def _with_units(schema: PositionSchema, rows: list[Row]) -> tuple[PositionSchema, list[Row]]:
    """Add what the headings and any row of units say of size and sign. Take that row out."""
    units = Row(0, [])
    if rows and _is_row_of_units(rows[0], schema):
        units, *rows = rows
    x, y = (f"{schema.headings[k]} {units.cell(k)}".strip() for k in schema.axes)
    for heading in x, y:
        if OTHER_UNITS & set(words(heading)):
            raise InputError(
                f"the column {as_typed(heading)} is not in metres or degrees; convert it"
            )
    schema = schema._replace(sides=(side_of(x, 0), side_of(y, 1)))
    along, across = split_length(x)[1], split_length(y)[1]
    if schema.unit != "degrees" and (either := along or across):
        schema = schema._replace(unit="metres", metres=(along or either, across or either))
    return schema, rows


def _is_row_of_units(row: Row, schema: PositionSchema) -> bool:
    unit = row.cell(schema.axes[0]).strip("()[]")
    if unit == "-":  # a node that has a dash for its place still has an id
        return len(set(row.cells) - {""}) == 1
    if schema.unit == "degrees":
        return bool(unit == "°" or words(unit)) and set(words(unit)) <= {*_DEGREES, *SIDES[0]}
    return unit[:1].isalpha() and bool(metres_in(unit))


def _id_column(schema: PositionSchema, warnings: list[str]) -> int | None:
    """Find the ids by their heading, or else take the first column that could hold them."""
    headings = schema.headings
    free = [k for k in range(len(headings)) if k not in schema.axes]
    if found := [free[k] for k in id_columns([headings[k] for k in free])]:
        if len(found) > 1:
            chosen, *rest = (as_typed(headings[k]) for k in found)
            warnings.append(f"{chosen} gives the ids; for {listed(rest)}, {STATE_THEM}")
        return found[0]
    unfit = {"z", "height", "elevation", "altitude", "role"}
    others = [k for k in free if not unfit & set(words(headings[k])) and not axis_of(headings[k])]
    if not others:
        return None
    column = next((k for k in others if words(headings[k])), others[0])
    if column > min(schema.axes):
        warnings.append("no column is named id, so the nodes are numbered from 0")
        return None
    if len(others) > 1:
        warnings.append(f"no column is named id, so {as_typed(headings[column])} gives the ids")
    return column


def _without_titles(rows: list[Row], warnings: list[str]) -> list[Row]:
    """Leave out text above the first node of a file with no header that is understood."""
    first = next(
        (r for r in rows if not r.comment and sum(map(is_number, r.cells)) > 1), Row(0, [])
    )
    titles = [
        r
        for r in rows
        if r.line < first.line and not r.comment and not any(map(is_number, r.cells))
    ]
    for row in titles:
        if len(row.cells) == len(first.cells) or {"lon", "lat"} & set(map(axis_of, row.cells)):
            raise InputError(f"line {row.line} has the columns {listed(row.cells)}; {_NAME_THEM}")
        warnings.append(f"line {row.line} has no position, and was skipped as a title")
    return [row for row in rows if row.line >= first.line or row not in titles]


def _by_order(rows: list[Row], stated: PositionColumns) -> PositionSchema:
    """Take three columns with no header as id, x and y."""
    if rows and (
        len(rows[0].cells) > 3 or all(len(r.cells) < 3 for r in rows) or stated.id not in (None, 1)
    ):
        raise InputError(
            f"line {rows[0].line} has {len(rows[0].cells)} values and there is no header "
            f"({show_numbered(rows[0].cells)}); {_NAME_THEM}"
        )
    for row in rows:
        fraction = re.fullmatch(r"-?\d+[.,](\d+)", row.cells[0])
        if fraction and (fraction[1].strip("0") or row.cell(2).isdigit()):
            raise InputError(f"line {row.line} could be id, x, y or x, y, z; {_NAME_THEM}")
    return PositionSchema(0, (1, 2), "unknown", [""] * 3)
