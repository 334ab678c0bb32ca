"""A table of links: a sender, a receiver and the chance of delivery on each row."""

from dataclasses import dataclass

from wsnsim._core.arrays import NodeId
from wsnsim._core.errors import InputError
from wsnsim._core.format import as_typed, counted, listed
from wsnsim.io.ids import as_ids, is_plain
from wsnsim.io.tables.edges import without_comments
from wsnsim.io.tables.headings import best_matches
from wsnsim.io.tables.numbers import MISSING, is_number, read_numbers
from wsnsim.io.tables.text_table import Row, TextTable
from wsnsim.io.text import InputFile

_HEADINGS = (
    [r"(sender|source|src|from|tx|transmitter)( ?(id|node))?"],
    [r"(receiver|target|destination|dst|dest|to|rx)( ?(id|node))?"],
    [r"p|(.* )?(probability|prob|pdr|prr|delivery|chance|ratio|success|quality)( .*)?"],
)
_NAME_THEM = "head its columns sender, receiver and probability"


@dataclass(frozen=True)
class LinkTable:
    """Chances by (sender, receiver). No node is linked to itself."""

    chances: dict[tuple[NodeId, NodeId], float]
    inferred: tuple[str, ...]
    warnings: tuple[str, ...]


def read_link_table(file: InputFile) -> LinkTable:
    """Read a table with a header, or with just those three columns. The caller names the file."""
    sheet = TextTable.of(file)
    columns, percent, rows = _below_header(without_comments(sheet))
    blank = [row.line for row in rows if row.cell(columns[2]).lower() in MISSING]
    rows = [row for row in rows if row.cell(columns[2]).lower() not in MISSING]
    if not rows:
        raise InputError("it lists no links; give a sender, a receiver and a chance on each line")
    chances = _chances(rows, columns[2], percent, sheet.separator)
    ends = as_ids(row.cell(column) for row in rows for column in columns[:2])
    found: dict[tuple[NodeId, NodeId], tuple[float, int]] = {}
    for row, sender, receiver, chance in zip(rows, ends[::2], ends[1::2], chances, strict=True):
        if not (is_plain(sender) and is_plain(receiver)):
            raise InputError(f"line {row.line}: an id is missing or unprintable; correct it")
        other, line = found.setdefault((sender, receiver), (chance, row.line))
        if other != chance:
            raise InputError(
                f"lines {line} and {row.line} differ on the link {sender} → {receiver}; keep one"
            )
    links = {pair: chance for pair, (chance, _) in found.items() if pair[0] != pair[1]}
    loops = f"; {len(found) - len(links):,} from a node to itself are ignored"
    gaps = f"left out {counted(len(blank), 'row')} with no chance: line {listed(blank, 5)}"
    return LinkTable(
        links,
        (f"chances for {counted(len(links), 'ordered pair')}{loops * (len(links) < len(found))}",),
        (*sheet.warnings, *([gaps] if blank else [])),
    )


def _below_header(rows: list[Row]) -> tuple[list[int], bool, list[Row]]:
    """Return the three columns, whether the last is headed as a percentage, and the rows."""
    for start, header in enumerate(rows[:20]):
        matches = [best_matches(header.cells, patterns) for patterns in _HEADINGS]
        if all(len(found) == 1 for found in matches):
            columns = [found[0] for found in matches]
            body = [row for row in rows[start + 1 :] if row.cells != header.cells]
            heading = header.cells[columns[2]].lower()
            _require_width(body, len(header.cells), "put any that holds the separator in quotes")
            return columns, "%" in heading or "percent" in heading, body
    if rows and not any(is_number(cell.rstrip("% ")) for cell in rows[0].cells):
        raise InputError(f"line {rows[0].line} has {listed(rows[0].cells)}; {_NAME_THEM}")
    _require_width(rows, 3, _NAME_THEM)
    return [0, 1, 2], False, rows


def _require_width(rows: list[Row], width: int, remedy: str) -> None:
    for row in rows:
        if len(row.cells) > width:
            raise InputError(f"line {row.line} has {len(row.cells)} values, not {width}; {remedy}")


def _chances(rows: list[Row], column: int, percent: bool, separator: str) -> list[float]:
    cells = [(row.line, row.cell(column).rstrip("% ")) for row in rows]
    for line, cell in cells:
        if not is_number(cell):
            raise InputError(f"line {line}: {as_typed(cell)} is not a chance; give one from 0 to 1")
    chances = []
    for row, number in zip(rows, read_numbers(cells, separator), strict=True):
        chances.append(number / 100 if percent or row.cell(column).endswith("%") else number)
        if not 0 <= chances[-1] <= 1:
            raise InputError(
                f"line {row.line}: the chance {number:g} is not from 0 to 1; correct it, or for "
                "percentages put % in the heading"
            )
    return chances
