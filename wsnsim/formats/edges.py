"""An edge list: the ids of two nodes on each line."""

import re

from wsnsim.base.arrays import NodeId
from wsnsim.base.errors import InputError
from wsnsim.base.wording import counted
from wsnsim.formats.ids import as_ids, is_plain
from wsnsim.formats.rows import split_rows

_HEADERS = {
    ("source", "target"),
    ("from", "to"),
    ("sender", "receiver"),
    ("src", "dst"),
    ("node1", "node2"),
    ("nodea", "nodeb"),
    ("id1", "id2"),
}


def parse_edges(text: str) -> list[tuple[NodeId, NodeId]]:
    """Read pairs of ids, below an optional header such as `source,target` or `from,to`."""
    rows = [row for row in split_rows(text)[0] if not row.comment]
    for start, row in enumerate(rows[:20]):
        if tuple(re.sub(r"[\W_]", "", cell.lower()) for cell in row.cells[:2]) in _HEADERS:
            rows = rows[start + 1 :]
            break
    for row in rows:
        cells = row.cells[:2] if row.cells[2:] == ["{}"] else row.cells  # as networkx writes it
        if len(cells) != 2:
            raise InputError(
                f"line {row.line} has {counted(len(cells), 'value')}; give the ids of two nodes "
                "and nothing else, as links have no weights"
            )
        if not all(map(is_plain, cells)):
            raise InputError(f"line {row.line}: an id is missing or unprintable; correct it")
    if not rows:
        raise InputError("it lists no edges; give two ids a line, or set radio.keep = 0 for none")
    ids = as_ids(cell for row in rows for cell in row.cells[:2])
    return list(zip(ids[::2], ids[1::2], strict=True))
