"""A prediction, as plain data and in words."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from wsnsim._core.format import in_unit
from wsnsim.results.base import Output
from wsnsim.results.storage.csv import to_csv
from wsnsim.results.storage.summary import repeats, to_json

SUMMARY = "prediction.json"
_TABLE = "prediction.csv"
FILES = (SUMMARY, _TABLE, "prediction.png")
"""All that `save` and `plot` write."""
BOUNDS = {
    "theorem_1": "Theorem 1",
    "theorem_1_a2": "Theorem 1 with the paper's a₂",
    "theorem_2": "Theorem 2",
    "theorem_2_a2": "Theorem 2 with the paper's a₂",
    "total_bound": "The bound on U + V",
    "bound_22": "Bound (22)",
}


@dataclass(frozen=True, eq=False, repr=False)
class Prediction(Output):
    """What `predict` returns. It prints as the command's report."""

    table: pd.DataFrame
    """The contents of prediction.csv."""
    summary: dict[str, Any]
    """The contents of prediction.json."""
    curves: pd.DataFrame
    """The table with the frames' times too, for drawing."""

    def _files(self) -> dict[str, bytes]:
        return {_TABLE: to_csv(self.table.set_index("time")), SUMMARY: to_json(self.summary)}

    def _is_in(self, folder: Path) -> bool:
        return repeats(folder / SUMMARY, self.summary)

    def __repr__(self) -> str:
        return "\n".join(self._lines())

    def _lines(self) -> Iterator[str]:
        summary, unit = self.summary, self.summary["unit"]
        end = f"at {self.table.time.iloc[-1]:g} s"
        for when, expected in (end, summary["end"]), ("in the long run", summary["long_run"]):
            if expected["ensemble_error"] is None:
                yield f"The error {when} has no bound: the recursion is unstable at this step."
            else:
                yield (
                    f"Expected {when}: ensemble error {in_unit(expected['ensemble_error'], unit)}, "
                    f"consistency {expected['consistency']:.4g}, "
                    f"regularity {expected['regularity']:.4g}."
                )
        yield "This is exact." if summary["exact"] else "This is an approximation:"
        yield from (f"  It approximates {what}." for what in summary["approximates"])
        yield from (f"  It leaves out {what}." for what in summary["leaves_out"])
        for name, bound in summary["bounds"].items():
            yield f"{BOUNDS[name]} {_verdict(bound)}."
        if target := summary["target"]:
            yield from _advice(target, summary, unit)


def _verdict(bound: dict[str, Any]) -> str:
    if bound["undefined"]:
        return f"is undefined: {bound['undefined']}"
    when = []
    if bound["exceeded_from"] is not None:
        when.append(f"from {bound['exceeded_from']:g} to {bound['exceeded_until']:g} s")
    if bound["exceeded_in_long_run"]:
        when.append("in the long run")
    verdict = f"is exceeded {' and '.join(when)}" if when else "holds"
    if when and not bound["exceeded_by_continuous_limit"]:
        verdict += ", though not by the continuous-time limit that it concerns"
        if bound["common_noise_lasts"]:
            verdict += ", in which the common noise is new at each update"
    return f"{verdict}; its long-run value is {bound['long_run']:.4g}"


def _advice(target: dict[str, Any], summary: dict[str, Any], unit: str) -> Iterator[str]:
    goal, best = f"An ensemble error of {in_unit(target['error'], unit)}", target["recommended"]
    time = target["time"]
    outcome = "never reached for good" if time is None else f"reached at {time:.4g} s"
    yield f"{goal} is {outcome} with step {summary['step']:g} and penalty {summary['penalty']:g}."
    keys = ["step", "penalty"] if summary["protocol"] == "sgn" else ["step"]
    pairs = ", ".join(f'"protocol.{key}": {best[key]:g}' for key in keys)
    settings = f"`overrides` = {{{pairs}}}"
    settles = f"settles at {in_unit(best['long_run_error'], unit)}"
    if best["time"] is None:
        yield f"No step or penalty reaches it. The nearest, which {settles}, is {settings}"
    else:
        yield f"Soonest, at {best['time']:.4g} s, is {settings}, which {settles}."
        if not summary["exact"]:
            yield "The approximation is roughest at so long a step, so confirm it with a run."
