"""The event trace: a CSV row for each event, written as it happens."""

import csv
from typing import TextIO

from wsnsim._core.arrays import NodeId
from wsnsim._core.clock import TICKS_PER_SECOND
from wsnsim.results.storage.csv import as_text


class Trace:
    """Writes events to an open file. Times are exact, with nine decimals."""

    def __init__(self, file: TextIO) -> None:
        self._write_row = csv.writer(file, lineterminator="\n").writerow
        self._write_row(["time_s", "event", "node", "peer", "message", "bytes"])

    def write(
        self,
        ticks: int,
        event: str,
        node: NodeId,
        peer: NodeId | None = None,
        message: int | None = None,
        size: int | None = None,
    ) -> None:
        """Add a row. `peer` is the other end of the `message`, if there is one."""
        seconds, rest = divmod(ticks, TICKS_PER_SECOND)
        self._write_row(
            (f"{seconds}.{rest:09d}", event, as_text(node), as_text(peer), message, size)
        )
