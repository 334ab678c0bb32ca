"""A sweep, as plain data and in words."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd

from wsnsim._core.errors import InputError
from wsnsim._core.format import counted, in_unit, shortened
from wsnsim._core.monitor import Monitor
from wsnsim.results.base import Output
from wsnsim.results.storage.atomic import write_all
from wsnsim.results.storage.csv import to_csv
from wsnsim.results.storage.ownership import own_files
from wsnsim.results.sweeps.intervals import LEVEL
from wsnsim.results.sweeps.journal import MANIFEST, RUNS, Journal, read_manifest
from wsnsim.results.sweeps.tables import TO_TARGET, tables

TABLES = ("runs", "summary", "curves")
CASES = "cases"
"""The folder that has a scenario for each case."""
_SHOWN = 30


@dataclass(frozen=True, eq=False, repr=False)
class Sweep(Output):
    """Runs of several cases on the same seeds. `sweep` and `load_sweep` return one.

    It prints as the command's report. `save` writes a folder in which the sweep can be resumed,
    and whose `cases/1`, `cases/2`, ... are scenarios that `run` takes.

    Attributes
    ----------
    about : dict
        The contents of sweep.json: the cases, the seeds and the error that is compared.
    runs : pandas.DataFrame
        The contents of runs.csv, with a row for each run.
    summary : pandas.DataFrame
        The contents of summary.csv, with the means and intervals of each case.
    curves : pandas.DataFrame
        The contents of curves.csv, with each case's mean errors against time.

    Examples
    --------
    >>> import wsnsim
    >>> small = {"duration": 1, "site.cell": 1}
    >>> vary = {"radio.loss": [0, 0.5]}
    >>> sweep = wsnsim.sweep("paper-field", vary=vary, repeats=1, overrides=small, workers=1)
    >>> sweep.summary.completed.tolist()
    [1, 1]
    >>> sweep.save("my-sweep")
    >>> wsnsim.load_sweep("my-sweep") == sweep
    True
    """

    about: dict[str, Any]
    runs: pd.DataFrame
    summary: pd.DataFrame
    curves: pd.DataFrame
    _store: Path | Mapping[str, bytes] = field(compare=False)
    """The folder with the journal and the cases, which may be large, or else those files."""

    def __repr__(self) -> str:
        return "\n".join(_lines(self))

    def _files(self) -> dict[str, bytes]:
        return _table_files(self) | self._stored_files()

    def _is_in(self, folder: Path) -> bool:
        stored = self._stored_files()
        return all(_content(folder / name) == stored[name] for name in (MANIFEST, RUNS))

    def _stored_files(self) -> dict[str, bytes]:
        if not isinstance(folder := self._store, Path):
            return dict(folder)
        if not (folder / MANIFEST).is_file() or read_manifest(folder) != self.about:
            raise InputError(
                f"{folder} no longer holds the runs of this sweep; run the sweep again"
            )
        cases = [name for name in own_files(folder) if name.startswith(f"{CASES}/")]
        return {name: _content(folder / name) for name in (MANIFEST, RUNS, *cases)}


def read_sweep(folder: Path, journal: Journal | None = None) -> Sweep:
    """Return the sweep in a folder, with as many runs as have ended. Its `journal` may be open."""
    about = read_manifest(folder)
    runs, summary, curves = tables(
        about, Journal(folder, Monitor()) if journal is None else journal
    )
    return Sweep(about, runs, summary, curves, folder.absolute())


def in_memory(sweep: Sweep) -> Sweep:
    """Return a sweep that can still be saved once its folder is gone."""
    return replace(sweep, _store=sweep._stored_files())


def write_tables(sweep: Sweep, folder: Path) -> None:
    """Write the three tables beside the journal."""
    write_all(folder, _table_files(sweep))


def _table_files(sweep: Sweep) -> dict[str, bytes]:
    return {f"{name}.csv": to_csv(getattr(sweep, name), index=False) for name in TABLES}


def _content(file: Path) -> bytes:
    return file.read_bytes() if file.is_file() else b""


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
