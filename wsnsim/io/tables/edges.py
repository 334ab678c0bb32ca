"""An edge list: the ids of two nodes on each line."""

import re

from wsnsim._core.arrays import NodeId
from wsnsim._core.errors import InputError
from wsnsim._core.format import as_typed, counted
from wsnsim.io.ids import as_ids, is_plain
from wsnsim.io.tables.numbers import SPREADSHEET_ERROR, is_number
from wsnsim.io.tables.text_table import Row, TextTable

_HEADERS = [
    ("source", "target"),
    ("from", "to"),
    ("sender", "receiver"),
    ("src", "dst"),
    ("node1", "node2"),
    ("nodea", "nodeb"),
    ("id1", "id2"),
]


def edges_of(sheet: TextTable) -> list[tuple[NodeId, NodeId]]:
    """Read pairs of ids, below an optional header such as `source,target` or `from,to`."""
    columns, rows = _below_header(without_comments(sheet))
    if not rows:
        raise InputError("it lists no edges; give two ids a line, or set radio.keep = 0 for none")
    for row in rows:
        # networkx ends each line with {}.
        if columns is None and len(row.cells) != 2 and row.cells[2:] != ["{}"]:
            raise InputError(
                f"line {row.line} has {counted(len(row.cells), 'value')}; give the ids of two "
                "nodes, as links have no weights, or head their columns source and target"
            )
        if not all(is_plain(row.cell(column)) for column in columns or (0, 1)):
            raise InputError(f"line {row.line}: an id is missing or unprintable; correct it")
    ids = as_ids(row.cell(column) for row in rows for column in columns or (0, 1))
    return list(zip(ids[::2], ids[1::2], strict=True))


def without_comments(sheet: TextTable) -> list[Row]:
    """Return the rows of a list of links. Refuse a comment that may be a link from #3 or #N/A."""
    rows = list(sheet.all_rows())
    links = [row for row in rows if not row.comment]
    widths, ids = {len(row.cells) for row in links}, {cell for row in links for cell in row.cells}
    for row in rows:
        first = row.uncommented().cells[0]
        is_id = first in ids or row.cell(1).startswith("#") or SPREADSHEET_ERROR.fullmatch(first)
        if row.comment == "#" and is_id and len(row.cells) in widths:
            raise InputError(
                f"line {row.line} could be a comment or a link from {as_typed(first)}; put a space "
                "after the # to leave it out, or the id in quotes to keep it"
            )
    return links


def _below_header(rows: list[Row]) -> tuple[tuple[int, int] | None, list[Row]]:
    """Return the columns that a header names, if there is one, and the rows of edges."""
    for start, row in enumerate(rows[:20]):
        names = [re.sub(r"[\W_]", "", cell.lower()) for cell in row.cells]
        for first, second in _HEADERS:
            if first in names and second in names:
                return (names.index(first), names.index(second)), rows[start + 1 :]
    whole = [all(re.fullmatch(r"-?\d+", cell) for cell in row.cells[:2]) for row in rows]
    if len(rows) > 1 and all(whole[1:]) and not any(map(is_number, rows[0].cells)):
        return None, rows[1:]
    return None, rows
