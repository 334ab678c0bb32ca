"""Which case of a sweep is best, as far as its seeds can tell."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from wsnsim._core.format import counted, in_unit, listed, percent, shortened
from wsnsim.results.sweeps.intervals import LEVEL

CURVE_NAMES = {
    "ensemble_error": "ensemble error φ",
    "ensemble_rmse": "ensemble RMSE",
    "node_rmse": "nodes' RMSE",
    "holdout_rmse": "RMSE where held out",
}
DELIVERY = "link_delivery_ratio"
SCORE_NAMES = {name: f"last {label}" for name, label in CURVE_NAMES.items()} | {
    "mean_rmse": "RMSE over the run",
    "holdout_rmse": f"{CURVE_NAMES['holdout_rmse']}, over all records",
    DELIVERY: "single hops that arrived",
}
"""Of the single numbers by which runs are compared."""


class Ranking(NamedTuple):
    """The cases that can be compared, by their numbers."""

    means: pd.Series
    """Of their scores, from the best down."""
    contenders: list[int]
    """The first of them, and those that are not clearly worse."""


def score_of(about: Mapping[str, Any], runs: pd.DataFrame) -> str:
    """Return the column by which cases are compared. Beacons estimate nothing, but deliver."""
    return DELIVERY if runs[about["error"]].isna().all() and DELIVERY in runs else about["error"]


def rank(scores: pd.DataFrame) -> Ranking:
    """Rank the cases of a table of seeds by cases, in which less is better.

    A case is clearly worse than the first by a paired t-test. The data choose which is first, so
    Bonferroni's correction is for all pairs: equal cases are told apart in 1 sweep of 20 at most.
    """
    means = scores.mean().sort_values(kind="stable")
    gaps = scores[means.index].sub(scores[means.index[0]], axis=0)
    pairs = max(len(means) * (len(means) - 1) // 2, 1)
    margins = stdtrit(gaps.count() - 1, 1 - (1 - LEVEL) / 2 / pairs) * gaps.sem()
    is_worse = gaps.mean() > np.maximum(margins, 1e-9 * means.abs())
    return Ranking(means, means.index[~is_worse].tolist())


def verdict(about: Mapping[str, Any], runs: pd.DataFrame) -> str:
    """Return a few sentences that say which case is best, or that none clearly is."""
    score = score_of(about, runs)
    name, sign = SCORE_NAMES[score], -1 if score == DELIVERY else 1
    # The runs that a case completes flatter it, if others diverged or failed.
    flawed = runs.case[(runs.stop_reason != "completed") | runs[score].isna()].unique()
    whole = runs[~runs.case.isin(flawed)]
    if whole.empty:
        return f"No case can be called best, since none has a figure for {name} from every run."
    scores = whole.pivot(index="seed", columns="case", values=score).astype(float)
    means, contenders = rank(sign * scores)

    def case(place: int) -> str:
        number, mean = means.index[place], sign * means.iloc[place]
        figure = percent(mean, 2) if score == DELIVERY else in_unit(mean, about["unit"])
        return f"{number} ({shortened(about['cases'][number - 1]['name'])}), at {figure}"

    seeds, others = counted(len(scores), "seed"), len(means) - len(contenders)
    if len(means) == 1:
        words = f"The only case with a figure for {name} is {case(0)}."
    elif len(scores) == 1:
        words = f"One seed cannot show which case is best in {name}. Case {case(0)}, leads on it."
    elif len(contenders) == 1:
        words = f"Case {case(0)}, is clearly best in {name}. Next is case {case(1)}."
    elif not others:
        words = (
            f"No case is clearly best in {name} on {seeds}. Case {case(0)}, leads, but that may "
            "be chance."
        )
    else:
        words = (
            f"No one case is clearly best in {name} on {seeds}. Case {case(0)}, leads, but "
            f"{_cases(contenders[1:])} may be as good. "
            + (f"The other {others:,} are" if others > 1 else "The other one is")
            + " clearly worse."
        )
    if len(flawed):
        words += f" This leaves out {_cases(sorted(flawed))}, where not every run gave a figure."
    return words


def _cases(numbers: list[int]) -> str:
    return f"case{'s' * (len(numbers) > 1)} {listed(numbers, 8)}"
