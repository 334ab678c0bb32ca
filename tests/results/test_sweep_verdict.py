"""A sweep's verdict, against SciPy's paired test and against sweeps of pure noise."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_rel

from wsnsim.results.sweeps.verdict import rank, verdict


def words(*cases, score="mean_rmse"):
    """Return the verdict on cases a, b, ..., given each one's scores. None is a diverged run."""
    rows = [
        (number, seed, "diverged" if value is None else "completed", value)
        for number, values in enumerate(cases, 1)
        for seed, value in enumerate(values)
    ]
    runs = pd.DataFrame(rows, columns=["case", "seed", "stop_reason", score])
    about = {"error": "mean_rmse", "unit": "degC", "cases": [{"name": name} for name in "abcd"]}
    return verdict(about, runs if score == "mean_rmse" else runs.assign(mean_rmse=np.nan))


def test_the_contenders_are_those_that_a_corrected_paired_test_cannot_tell_from_the_first():
    random = np.random.default_rng(0)
    scores = random.normal(np.linspace(0, 4, 12), size=(10, 12)) + 50 * random.normal(size=(10, 1))
    first = scores.mean(axis=0).argmin()
    rivals = [k for k in range(12) if k != first]
    close = [k for k in rivals if ttest_rel(scores[:, k], scores[:, first]).pvalue > 0.05 / 66]
    assert sorted(rank(pd.DataFrame(scores)).contenders) == sorted([first, *close])
    assert 0 < len(close) < 11


@pytest.mark.parametrize(("cases", "least"), [(2, 5), (40, 0)])
def test_equal_cases_are_told_apart_in_one_sweep_of_twenty_at_most(cases, least):
    sweeps = np.random.default_rng(1).normal(size=(300, 5, cases))
    wrong = sum(len(rank(pd.DataFrame(each)).contenders) < cases for each in sweeps)
    assert least <= wrong <= 25  # 15 are expected of two cases, give or take 4


@pytest.mark.parametrize(
    ("cases", "expected"),
    [
        (
            [[2, 3, 4.1], [1, 2, 3]],
            "Case 2 (b), at 2 degC, is clearly best in RMSE over the run. "
            "Next is case 1 (a), at 3.033 degC.",
        ),
        ([[1, 2, 3], [3, 1, 2.3]], "No case is clearly best in RMSE over the run on 3 seeds."),
        ([[1, 2], [1 + 1e-13, 2 + 1e-13]], "No case is clearly best"),
        ([[1, 2, 3], [3, 1, 2.3], [9, 10, 11]], "case 2 may be as good. The other one is clearly"),
        ([[2], [1]], "One seed cannot show which case is best"),
        ([[1, 2, 3], [2]], "No case is clearly best"),
        ([[0, 0, None], [1, 2, 3], [2, 3, 4]], "case 3 (c), at 3 degC. This leaves out case 1,"),
        ([[1, 2]], "The only case with a figure for RMSE over the run is 1 (a), at 1.5 degC."),
        ([[None, 1]], "No case can be called best"),
        ([], "No case can be called best"),
    ],
)
def test_the_verdict_in_words(cases, expected):
    assert expected in words(*cases)


def test_of_beacons_the_best_delivers_most():
    said = words([0.5, 0.6], [0.8, 0.901], score="link_delivery_ratio")
    assert said.startswith("Case 2 (b), at 85.05%, is clearly best in single hops that arrived.")
