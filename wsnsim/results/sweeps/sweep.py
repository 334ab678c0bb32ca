"""A sweep, as plain data and in words."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from wsnsim._core.display import Displayed
from wsnsim._core.format import counted, in_unit, shortened
from wsnsim.results.storage.atomic import write_all
from wsnsim.results.storage.csv import to_csv
from wsnsim.results.sweeps.intervals import LEVEL
from wsnsim.results.sweeps.journal import Journal, read_about
from wsnsim.results.sweeps.tables import TO_TARGET, tables

TABLES = ("runs", "summary", "curves")
_SHOWN = 30


@dataclass(frozen=True, eq=False, repr=False)
class Sweep(Displayed):
    """What `sweep` returns and `load_sweep` reads. It prints as the command's report."""

    about: dict[str, Any]
    """The contents of sweep.json."""
    runs: pd.DataFrame
    """The contents of runs.csv."""
    summary: pd.DataFrame
    """The contents of summary.csv."""
    curves: pd.DataFrame
    """The contents of curves.csv."""

    def __repr__(self) -> str:
        return "\n".join(_lines(self))


def read_sweep(folder: Path) -> Sweep:
    """Return the sweep in a folder, with as many runs as have ended."""
    about = read_about(folder)
    return Sweep(about, *tables(about, Journal(folder)))


def write_tables(sweep: Sweep, folder: Path) -> None:
    """Write the three tables."""
    write_all(folder, {f"{name}.csv": to_csv(getattr(sweep, name), index=False) for name in TABLES})


def case_names(sweep: Sweep) -> dict[int, str]:
    """Return what each case is called, by its number."""
    return {number: case["name"] for number, case in enumerate(sweep.about["cases"], 1)}


def plus_minus(mean: float, high: float, sign: str = "") -> str:
    """Return a mean with half its interval, or a dash if there is none."""
    if math.isnan(mean):
        return "-"
    spread = "" if math.isnan(high) else f" ± {_rounded(high - mean, 2)}"
    return _rounded(mean, 4, sign) + spread


def _rounded(value: float, digits: int, sign: str = "") -> str:
    """Return significant digits, with an exponent only for the very large or small."""
    short = float(f"{value:.{digits}g}")
    return f"{short:{sign},.9g}" if abs(short) < 1e9 else f"{short:{sign}.{digits}g}"


def _lines(sweep: Sweep) -> Iterator[str]:
    about, names = sweep.about, case_names(sweep)
    seeds, error, target = len(about["seeds"]), about["error"], about["target_error"]
    if sweep.runs[error].isna().all() and "link_delivery_ratio" in sweep.runs:
        error = "link_delivery_ratio"  # beacons estimate nothing
    yield (
        f"{counted(len(names), 'case')} on {counted(seeds, 'seed')}: "
        + (f"means of the completed runs, with {LEVEL:.0%} intervals." if seeds > 1 else "")
        + ("" if seeds > 1 else "one run each, so there are no intervals.")
    )
    heads = ["case", "completed", error, f"minus case {about['baseline']}"]
    if target is not None:
        subject = "" if about["curve"] == about["error"] else f"{about['curve']} "
        heads += [f"{subject}reached {in_unit(target, about['unit'])}"]
        heads += ["seconds", "bytes", "joules"]
    table = [heads]
    for row in sweep.summary.head(_SHOWN).to_dict("records"):
        cells = [f"{row['case']} {shortened(names[row['case']])}", f"{row['completed']} of {seeds}"]
        cells.append(plus_minus(row[f"{error}_mean"], row[f"{error}_high"]))
        cells.append(plus_minus(row[f"{error}_diff"], row[f"{error}_diff_high"], "+"))
        if target is not None:
            cells.append(str(row["reached"]))
            cells += [plus_minus(row[f"{name}_mean"], row[f"{name}_high"]) for name in TO_TARGET]
        table.append(cells)
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for cells in table:
        yield "  ".join(map(str.ljust, cells, widths)).rstrip()
    if len(names) > _SHOWN:
        yield f"and {len(names) - _SHOWN:,} more."
