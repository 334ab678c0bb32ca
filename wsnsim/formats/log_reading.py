"""Reads a log of temperatures from one file or many."""

import glob
import io
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from wsnsim.formats.ids import as_ids
from wsnsim.formats.log import Log
from wsnsim.formats.log_options import LogOptions
from wsnsim.formats.text import InputFile

__all__ = ["LogOptions", "LogReading", "log_paths", "read_log"]


@dataclass(frozen=True)
class LogReading:
    """A log, and what there is to say of how it was read."""

    log: Log
    inferred: tuple[str, ...]
    warnings: tuple[str, ...]
    faults: pd.DataFrame


def log_paths(names: Sequence[str | Path]) -> list[Path]:
    """Return the files that `names` mean: each is a file, a folder or a glob pattern."""
    paths = []
    for path in map(Path, names):
        paths += (
            sorted(path.iterdir())
            if path.is_dir()
            else sorted(map(Path, glob.glob(str(path)))) or [path]
        )  # noqa: PTH207
    return paths


def read_log(files: Sequence[InputFile], options: LogOptions) -> LogReading:
    """Read comma-separated logs with a header: time, id and value, or time and the sensors."""
    table = pd.concat(pd.read_csv(io.StringIO(file.text())) for file in files)
    if table.shape[1] != 3 or "id" not in table:
        table = table.melt(table.columns[0])
    table = table.set_axis(["time", "id", "value"], axis=1).dropna()
    start = None
    if not pd.api.types.is_numeric_dtype(table.time):
        dates = pd.to_datetime(table.time)
        start = dates.min().to_pydatetime()
        table["time"] = (dates - start).dt.total_seconds()
    table["time"] -= table.time.min()
    if isinstance(options.start, float):
        table = table[table.time >= options.start]
    if isinstance(options.end, float):
        table = table[table.time < options.end]
    sensor, labels = pd.factorize(table.id)
    seconds = (table.time - table.time.min()).to_numpy(float)
    order = np.lexsort((seconds, sensor))
    values = table.value.to_numpy(float)[order]
    log = Log(as_ids(labels), sensor[order], seconds[order], values, options.unit or "degC", start)
    counts = {"readings": np.bincount(sensor), "impossible": 0, "spikes": 0, "stuck": 0}
    return LogReading(log, (), (), pd.DataFrame(counts, pd.Index(log.ids, name="id")))
