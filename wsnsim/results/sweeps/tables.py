"""The tables of a sweep, from its journal. No figure depends on the order in which runs ended."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from wsnsim._core.arrays import Floats
from wsnsim.results.sweeps.intervals import RunningStats, mean_of
from wsnsim.results.sweeps.journal import COSTS, ERRORS, Journal

TO_TARGET = ("time_to_target", "bytes_to_target", "joules_to_target")
_FIRST = ("stop_reason", "stop_detail", "mean_rmse", *ERRORS, *TO_TARGET, "bytes_sent", "joules")
_NOT_FIGURES = {"case", "seed", "base", "stop_reason", "stop_detail", "stop_time"}


def tables(about: Mapping[str, Any], journal: Journal) -> tuple[pd.DataFrame, ...]:
    """Return the runs, the summary and the curves. One run's curves are in memory at a time."""
    rows, curves = _Columns(), []
    for number, case in enumerate(about["cases"], 1):
        bands, labels = _Bands(), {"case": number, **case["keys"]}
        for seed in about["seeds"]:
            if run := journal.get((case["fingerprint"], seed)):
                lines = {name: np.array(line, float) for name, line in run["curves"].items()}
                row = labels | {"seed": seed} | run["summary"] | _to_target(lines, about)
                row.pop("cpu_seconds", None)  # the one figure that differs between machines
                rows.add(row)
                if row["stop_reason"] == "completed":
                    bands.add(lines)
        curves += bands.table(number)
    keys = list(dict.fromkeys(key for case in about["cases"] for key in case["keys"]))
    runs = _runs(rows, keys, about)
    return (
        runs,
        pd.DataFrame(_summary(runs, keys, about)),
        pd.concat(curves, ignore_index=True) if curves else pd.DataFrame(columns=["case", "time"]),
    )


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
    first = [name for name in _FIRST if name in found or name in always]
    columns = list(dict.fromkeys(["case", *keys, "seed", *first, *found]))
    return pd.DataFrame({name: found.get(name, [np.nan] * found.length) for name in columns})


def _summary(
    runs: pd.DataFrame, keys: list[str], about: Mapping[str, Any]
) -> Iterator[dict[str, Any]]:
    """Yield a row a case. Means are over completed runs, and differences over such pairs."""
    names = [name for name in runs.select_dtypes("number") if name not in {*keys, *_NOT_FIGURES}]
    of_case = runs.groupby("case").indices
    reasons, seed_rows = (
        runs.stop_reason.to_numpy(),
        pd.Index(about["seeds"]).get_indexer(runs.seed),
    )
    values = runs[names].to_numpy(float)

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
        figures = zip(names, *mean_of(own), *mean_of(differences), strict=True)
        for name, *estimates in figures:
            suffixes = "mean", "low", "high", "diff", "diff_low", "diff_high"
            row |= {f"{name}_{end}": x for end, x in zip(suffixes, estimates, strict=True)}
        yield row


class _Bands:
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
