"""The exports of known loggers and databases. To add one, declare it and list it in `DIALECTS`."""

import re
from dataclasses import dataclass, field

from wsnsim._core.units import TemperatureUnit
from wsnsim.io.logs.options import LogColumns
from wsnsim.io.tables.table import TextTable

_SIGNATURE_ROWS = 30


@dataclass(frozen=True)
class Dialect:
    """What is known of a kind of export. The rest is inferred, and a user's options come first."""

    name: str = ""
    signature: tuple[str, ...] = ()
    """Regular expressions that each match a whole cell, all in one row near the top."""
    columns: LogColumns = field(default_factory=LogColumns)
    quantity: str | None = None
    """The heading of a column that names what each row measures."""
    unit: TemperatureUnit | None = None
    """Of a file that names none."""
    zone: str = ""
    """Of times that name none, spelt as in a heading: "UTC" or "Europe/Berlin"."""


INFLUXDB = Dialect(
    "InfluxDB",
    signature=("_time", "_value", "_field"),
    columns=LogColumns(time="_time", value="_value"),
    quantity="_field",
)

DIALECTS = [
    INFLUXDB,
]


def find_dialect(source: TextTable) -> Dialect:
    """Return the first dialect whose signature the table has, or else one that states nothing."""
    for dialect in DIALECTS:
        for row in source.top[:_SIGNATURE_ROWS]:
            if all(any(map(re.compile(cell).fullmatch, row.cells)) for cell in dialect.signature):
                return dialect
    return Dialect()
