"""What the paper says, and a verdict on each point that follows from our figures alone."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from wsnsim._core.arrays import Floats
from wsnsim.results.fit import Fit
from wsnsim.results.reproduction import Claim, Verdict
from wsnsim.results.sweeps.intervals import Estimate, mean_of, ratio_of
from wsnsim.results.sweeps.sweep import Sweep, plus_minus

BIRDS = "Morelli et al. 2019, Zenodo record 5017538"
_BIRD_ROWS = 941
_PAPER_ERROR = 55
_PAPER_NORMS = 20.45, 19.31
_CLOSE = 1.1
"""The ratio of residual norms up to which `fit` calls SGN close to GLS."""


def last_errors(sweep: Sweep) -> Floats:
    """Return φ at the end, shape (cases, seeds). It is NaN where a run did not complete."""
    runs = sweep.runs
    errors = runs.assign(error=runs.ensemble_error.where(runs.stop_reason == "completed"))
    return errors.pivot(index="case", columns="seed", values="error").to_numpy(float)


def trend_points(part: str, sweep: Sweep, column: str, *, scaled: bool) -> pd.DataFrame:
    """Return each case's mean φ and its interval, if `scaled` as a share of the first case's."""
    errors = last_errors(sweep)
    rows = [ratio_of(row, errors[0]) if scaled else mean_of(row) for row in errors]
    table = pd.DataFrame(np.array(rows), columns=Estimate._fields)
    return table.assign(part=part, x=sweep.summary[column])[["part", "x", *Estimate._fields]]


def judge_fall(part: str, claim: str, before: Floats, after: Floats, paper: float | None) -> Claim:
    """Judge that paired errors fall, by the share `paper` if it gives one."""
    change, low, high = (float(ratio) - 1 for ratio in ratio_of(after, before))
    verdict: Verdict = "agrees" if high < 0 else "disagrees" if low > 0 else "not shown"
    if verdict == "agrees" and paper is not None and not low <= -paper <= high:
        verdict = "differs in size"
    measured = f"{change:+.1%}" + ("" if np.isnan(high) else f" ({low:+.1%} to {high:+.1%})")
    note = "Other seeds could turn it round; raise `repeats`." * (verdict == "not shown")
    said = "it falls" if paper is None else f"{-paper:+.0%}"
    return Claim(part, claim, said, measured, verdict, note)


def judge_field(sweep: Sweep, times: Floats) -> Iterator[Claim]:
    """Judge Figures 1 and 2, of which the second shows a node at `times`."""
    curves, unit = sweep.curves.set_index("time"), sweep.about["unit"]
    end = mean_of(last_errors(sweep)[0])
    start = curves.iloc[0]
    yield Claim(
        "Figure 1",
        "The ensemble's error φ falls over the run",
        "it falls",
        f"from {plus_minus(start.ensemble_error_mean, start.ensemble_error_high)} to "
        f"{plus_minus(float(end.mean), float(end.high))} {unit}",
        _judge_series(np.array([[start.ensemble_error_low, start.ensemble_error_high], end[1:]])),
    )
    is_within = end.low <= _PAPER_ERROR <= end.high
    yield Claim(
        "Figure 1",
        "The last φ",
        f"{_PAPER_ERROR}",
        f"{plus_minus(float(end.mean), float(end.high))} {unit}",
        "agrees" if is_within else "not shown" if np.isnan(end.low) else "differs in size",
        "φ rests on noise levels that the paper does not give. Ours are assumed, and not tuned.",
    )
    rows = curves.iloc[curves.index.get_indexer(times, method="nearest")]
    yield Claim(
        "Figure 2",
        "A node's own map clears from one picture to the next",
        "noise at 4 s, clearer at 10 and 100, close to the truth at 2,000",
        "RMSE a cell, over all nodes: "
        + ", ".join(
            f"{plus_minus(row.node_rmse_mean, row.node_rmse_high)} {unit} at {row.Index:g} s"
            for row in rows.itertuples()
        ),
        _judge_series(rows[["node_rmse_low", "node_rmse_high"]].to_numpy()),
    )


def _judge_series(intervals: Floats) -> Verdict:
    """Judge that a series falls, given the (low, high) of each member."""
    if (intervals[1:, 1] < intervals[:-1, 0]).all():
        return "agrees"
    return "disagrees" if (intervals[1:, 0] > intervals[:-1, 1]).any() else "not shown"


def judge_birds(fit: Fit | None) -> Iterator[Claim]:
    """Judge Figure 3 and Table 1, or say that they are skipped."""
    sgn, gls = _PAPER_NORMS
    close = "Figure 3", "SGN's residual norm is close to GLS's", f"{sgn / gls:.2f} times it"
    inside = "Table 1", "SGN's coefficients are inside GLS's 97% intervals", "4 of 8"
    if fit is None:
        note = f"It needs the bird table, which is published as {BIRDS}; give it with `birds`."
        yield from (Claim(*claim, "", "skipped", note) for claim in (close, inside))
        return
    summary, last, terms = fit.summary, fit.convergence.iloc[-1], len(fit.coefficients)
    note = ""
    if (rows := summary["rows"]) != _BIRD_ROWS:
        note = f"This table has {rows:,} rows and the paper's {_BIRD_ROWS}, so the data differ."
    least, mean, most = (
        last[f"{name}_residual_norm"] / summary["gls_residual_norm"]
        for name in ("least", "mean", "greatest")
    )
    measured = f"{mean:.3f} times it ({least:.3f} to {most:.3f} over {summary['runs']} runs)"
    yield Claim(*close, measured, "agrees" if mean <= _CLOSE else "disagrees", note)
    count = summary["inside_intervals"]
    verdict: Verdict = (
        "agrees" if 2 * count >= terms else "differs in size" if count else "disagrees"
    )
    yield Claim(*inside, f"{count} of {terms}", verdict, note)
