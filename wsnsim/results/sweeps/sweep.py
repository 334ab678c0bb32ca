"""A sweep, as tables and in words. No number depends on the order in which its runs ended."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from wsnsim._core.arrays import Floats
from wsnsim._core.errors import InputError
from wsnsim._core.format import aligned, counted, in_unit, shortened, significant
from wsnsim._core.monitor import Monitor
from wsnsim._core.time_text import DAY
from wsnsim.results.base import Output
from wsnsim.results.storage.atomic import write_all
from wsnsim.results.storage.csv import to_csv
from wsnsim.results.storage.ownership import own_files
from wsnsim.results.sweeps.intervals import LEVEL, RunningStats, mean_of
from wsnsim.results.sweeps.journal import COSTS, ERRORS, MANIFEST, RUNS, Journal, read_manifest
from wsnsim.results.sweeps.verdict import score_of, verdict

TABLES = ("runs", "summary", "curves")
CASES = "cases"
"""The folder that has a scenario for each case."""
PARTS = ("mean", "low", "high", "diff", "diff_low", "diff_high")
"""The suffixes of a quantity's columns in the summary. A "diff" is from the baseline case."""
_MOST_PRINTED = 30
TO_TARGET = ("time_to_target", "bytes_to_target", "joules_to_target")
_FIRST_COLUMNS = (
    "stop_reason",
    "stop_detail",
    "mean_rmse",
    *ERRORS,
    *TO_TARGET,
    "bytes_sent",
    "joules",
)
_NOT_AVERAGED = {"case", "seed", "base", "first_to_die", "stop_reason", "stop_detail", "stop_time"}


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
    verdict : str
        Which case is best, or that none clearly is. It is the first line of the report.

    Methods
    -------
    save(out, *, force=False)
        As for `Result`.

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

    @property
    def verdict(self) -> str:
        """Which case is best, or that none clearly is."""
        return verdict(self.about, self.runs)

    def __repr__(self) -> str:
        return "\n".join(_lines(self))

    def _files(self) -> dict[str, bytes]:
        return self._tables() | self._stored_files()

    def _tables(self) -> dict[str, bytes]:
        return {f"{name}.csv": to_csv(getattr(self, name), index=False) for name in TABLES}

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
    journal = Journal(folder, Monitor()) if journal is None else journal
    runs, summary, curves = _tabulate(about, journal)
    return Sweep(about, runs, summary, curves, folder.absolute())


def in_memory(sweep: Sweep) -> Sweep:
    """Return a sweep that can still be saved once its folder is gone."""
    return replace(sweep, _store=sweep._stored_files())


def write_tables(sweep: Sweep, folder: Path) -> None:
    """Write the three tables beside the journal."""
    write_all(folder, sweep._tables())


def _content(file: Path) -> bytes:
    return file.read_bytes() if file.is_file() else b""


def case_names(sweep: Sweep) -> dict[int, str]:
    """Return what each case is called, by its number."""
    return {number: case["name"] for number, case in enumerate(sweep.about["cases"], 1)}


def plus_minus(mean: float, high: float, sign: str = "") -> str:
    """Return a mean with half its interval, or a dash if there is none."""
    if math.isnan(mean):
        return "-"
    spread = "" if math.isnan(high) else f" ± {_format_digits(high - mean, 2)}"
    return _format_digits(mean, 4, sign) + spread


def _format_digits(value: float, digits: int, sign: str = "") -> str:
    """Return significant digits, with an exponent only for the very large or small."""
    short = significant(value, digits)
    return f"{short:{sign},.9g}" if abs(short) < 1e9 else f"{short:{sign}.{digits}g}"


def _lines(sweep: Sweep) -> Iterator[str]:
    about, names = sweep.about, case_names(sweep)
    seeds, error, target = len(about["seeds"]), score_of(about, sweep.runs), about["target_error"]
    yield sweep.verdict
    size = f"{counted(len(names), 'case')} on {counted(seeds, 'seed')}"
    if seeds > 1:
        yield f"{size}: means of the completed runs, with {LEVEL:.0%} intervals."
    else:
        yield f"{size}: one run each, so there are no intervals."
    heads = ["case", "completed", error, f"minus case {about['baseline']}"]
    if target is not None:
        subject = "" if about["curve"] == about["error"] else f"{about['curve']} "
        heads += [f"{subject}reached {in_unit(target, about['unit'])}"]
        heads += ["seconds", "bytes", "joules"]
    # Where nodes never sleep, every case's batteries last alike.
    lives = sweep.summary.get("lifetime_mean", pd.Series([np.nan]))
    shows_life = lives.max() > 1.05 * lives.min()
    table = [heads + ["joules in all", "days of battery"] * bool(shows_life)]
    for row in sweep.summary.head(_MOST_PRINTED).to_dict("records"):
        cells = [f"{row['case']} {shortened(names[row['case']])}", f"{row['completed']} of {seeds}"]
        cells.append(plus_minus(row[f"{error}_mean"], row[f"{error}_high"]))
        cells.append(plus_minus(row[f"{error}_diff"], row[f"{error}_diff_high"], "+"))
        if target is not None:
            cells.append(str(row["reached"]))
            cells += [plus_minus(row[f"{name}_mean"], row[f"{name}_high"]) for name in TO_TARGET]
        if shows_life:
            cells.append(plus_minus(row["joules_mean"], row["joules_high"]))
            cells.append(plus_minus(row["lifetime_mean"] / DAY, row["lifetime_high"] / DAY))
        table.append(cells)
    yield from aligned(table)
    if len(names) > _MOST_PRINTED:
        yield f"and {len(names) - _MOST_PRINTED:,} more."


def _tabulate(about: Mapping[str, Any], journal: Journal) -> tuple[pd.DataFrame, ...]:
    """Return the runs, the summary and the curves. One run's curves are in memory at a time."""
    rows, curves = _Columns(), []
    for number, case in enumerate(about["cases"], 1):
        means, labels = _MeanCurves(), {"case": number, **case["keys"]}
        for seed in about["seeds"]:
            if run := journal.get((case["fingerprint"], seed)):
                lines = {name: np.array(line, float) for name, line in run["curves"].items()}
                row = labels | {"seed": seed} | run["summary"] | _to_target(lines, about)
                row.pop("cpu_seconds", None)  # the one number that differs between machines
                rows.add(row)
                if row["stop_reason"] == "completed":
                    means.add(lines)
        curves += means.table(number)
    keys = list(dict.fromkeys(key for case in about["cases"] for key in case["keys"]))
    runs, curves = _runs(rows, keys, about), curves or [pd.DataFrame(columns=["case", "time"])]
    return runs, pd.DataFrame(_summary(runs, keys, about)), pd.concat(curves, ignore_index=True)


def _to_target(lines: Mapping[str, Floats], about: Mapping[str, Any]) -> dict[str, float]:
    """Return the costs at the first record or frame whose error is within the target."""
    if about["target_error"] is None or about["curve"] not in lines:
        return {}
    reached = np.flatnonzero(lines[about["curve"]] <= about["target_error"])
    costs = zip(TO_TARGET, COSTS, strict=True)
    return {name: float(lines[cost][reached[0]]) for name, cost in costs if len(reached)}


class _Columns(dict[str, list[Any]]):
    """Rows kept by column, which takes a fraction of the memory."""

    length = 0

    def add(self, row: Mapping[str, Any]) -> None:
        for name, value in row.items():
            if value is not None and name not in self:
                self[name] = [None] * self.length
        for name, column in self.items():
            column.append(row.get(name))
        self.length += 1


def _runs(found: _Columns, keys: list[str], about: Mapping[str, Any]) -> pd.DataFrame:
    always = ["stop_reason", "stop_detail", about["error"]]
    always += TO_TARGET if about["target_error"] is not None else ()
    first = [name for name in _FIRST_COLUMNS if name in found or name in always]
    columns = list(dict.fromkeys(["case", *keys, "seed", *first, *found]))
    return pd.DataFrame({name: found.get(name, [np.nan] * found.length) for name in columns})


def _summary(runs: pd.DataFrame, keys: list[str], about: Mapping[str, Any]) -> Iterator[dict]:
    """Yield a row a case. Means are over completed runs, and differences over such pairs."""
    names = [name for name in runs.select_dtypes("number") if name not in {*keys, *_NOT_AVERAGED}]
    of_case = runs.groupby("case").indices
    reasons, values = runs.stop_reason.to_numpy(), runs[names].to_numpy(float)
    seed_rows = pd.Index(about["seeds"]).get_indexer(runs.seed)

    def by_seed(number: int) -> Floats:
        table = np.full((len(about["seeds"]), len(names)), np.nan)
        rows = [row for row in of_case.get(number, ()) if reasons[row] == "completed"]
        table[seed_rows[rows]] = values[rows]
        return table

    baseline = by_seed(about["baseline"])
    for number, case in enumerate(about["cases"], 1):
        own, ends = by_seed(number), [reasons[row] for row in of_case.get(number, ())]
        row = {"case": number, **dict.fromkeys(keys), **case["keys"], "runs": len(ends)}
        row |= {reason: ends.count(reason) for reason in ("completed", "diverged", "failed")}
        if about["target_error"] is not None:
            row["reached"] = int((~np.isnan(own[:, names.index(TO_TARGET[0])])).sum())
        differences = own - baseline if number != about["baseline"] else own * np.nan
        for name, *estimates in zip(names, *mean_of(own), *mean_of(differences), strict=True):
            row |= {f"{name}_{part}": x for part, x in zip(PARTS, estimates, strict=True)}
        yield row


class _MeanCurves:
    """The mean curves of a case, at the times of its first completed run."""

    def __init__(self) -> None:
        self._times = np.empty(0)
        self._stats: dict[str, RunningStats] = {}

    def add(self, lines: Mapping[str, Floats]) -> None:
        if not self._stats:
            self._times = lines["time"]
            self._stats = {name: RunningStats(len(self._times)) for name in lines if name != "time"}
        for name, stats in self._stats.items():
            stats.add(np.interp(self._times, lines["time"], lines[name]))

    def table(self, number: int) -> list[pd.DataFrame]:
        columns = {
            f"{name}_{part}": values
            for name, stats in self._stats.items()
            for part, values in stats.estimate()._asdict().items()
        }
        return [pd.DataFrame({"case": number, "time": self._times, **columns})] if columns else []
