"""The page of a sweep."""

import math
from typing import Any

import numpy as np
import pandas as pd

from wsnsim._core.format import counted, shortened
from wsnsim._core.time_text import DAY
from wsnsim.plotting import style
from wsnsim.plotting.figures.sweep import FRONT_NAME, TRADEOFFS, tradeoff_points
from wsnsim.plotting.html import page, tables
from wsnsim.plotting.html.page import Data, pack, subsample, thinning
from wsnsim.results.runs.clock import RunClock
from wsnsim.results.sweeps.intervals import LEVEL
from wsnsim.results.sweeps.sweep import PARTS, TO_TARGET, Sweep, case_names
from wsnsim.results.sweeps.verdict import CURVE_NAMES, DELIVERY, SCORE_NAMES

_SCRIPTS = (*page.CHART_SCRIPTS, "sorting", "sweep")
_MOST_CURVES = 60
_MOST_POINTS = 300
_EARLY_POINTS = 60
"""So many first points are all kept, since a logarithmic axis spreads them out."""
_MOST_ROWS = 500
_MOST_FAILURES = 200
_NAME_WIDTH = 100


def sweep_page(sweep: Sweep) -> str:
    """Return the page: the cases' curves, their scores beside the baseline's, and failed runs."""
    about, runs = sweep.about, sweep.runs
    names = {number: shortened(name, _NAME_WIDTH) for number, name in case_names(sweep).items()}
    seeds, baseline = len(about["seeds"]), about["baseline"]
    rows = sweep.summary.iloc[subsample(len(names), _MOST_ROWS, [baseline - 1])]
    errors = [
        name
        for name in dict.fromkeys([about["curve"], *CURVE_NAMES])
        if f"{name}_mean" in sweep.curves and sweep.curves[f"{name}_mean"].notna().any()
    ]
    curves, thinned = _curves(sweep, names, errors)
    size = f"{counted(len(names), 'case')} on {counted(seeds, 'seed')}"
    lost = runs[runs.stop_reason != "completed"]
    losses = {"case": lost.case.map(names), "seed": lost.seed, "outcome": lost.stop_reason}
    return page.render(
        "sweep.html",
        f"{shortened(about['scenario'])}: {size}",
        scripts=_SCRIPTS,
        data={
            "cases": curves,
            "clock": _clock(sweep) if errors else None,
            "errors": [_capitalise(CURVE_NAMES[name]) for name in errors],
            "tradeoffs": [_tradeoff_chart(sweep, cost, curves) for cost in TRADEOFFS],
            "score": style.with_unit(SCORE_NAMES[about["error"]], about["unit"]),
            "unit": style.unit_symbol(about["unit"]),
            "target": about["target_error"] if errors[:1] == [about["curve"]] else None,
        },
        verdict=page.with_degrees([sweep.verdict])[0],
        seeds=seeds,
        level=f"{LEVEL:.0%}",
        baseline={"number": baseline, "name": names[baseline]},
        ended=len(runs),
        planned=len(names) * seeds,
        comparisons=[
            {"label": label, "unit": unit, "rows": _comparison(sweep, rows, names, name)}
            for name, (label, unit) in _quantities(about, errors).items()
            if f"{name}_mean" in rows
        ],
        lost=len(lost),
        losses=tables.table_of(
            pd.DataFrame(losses | {"reason": lost.stop_detail}), _MOST_FAILURES, width=400
        ),
        thinned=thinned + thinning(len(rows), len(names), "cases in the table"),
    )


def _curves(sweep: Sweep, names: dict[int, str], errors: list[str]) -> tuple[list[Data], list[str]]:
    """Return the curves of the cases that have any, and what was thinned."""
    rows_of = sweep.curves.groupby("case").indices if errors else {}
    numbers, baseline = sorted(map(int, rows_of)), sweep.about["baseline"]
    first = [numbers.index(baseline)] if baseline in numbers else []
    cases, longest = [], 0
    for number in (numbers[k] for k in subsample(len(numbers), _MOST_CURVES, first)):
        rows = rows_of[number]
        longest = max(longest, len(rows))
        kept = subsample(len(rows), _MOST_POINTS, range(len(rows))[:_EARLY_POINTS])
        curve = sweep.curves.iloc[rows[kept]]
        parts = {"y": "mean", "low": "low", "high": "high"}
        bands = [{key: pack(curve[f"{e}_{part}"]) for key, part in parts.items()} for e in errors]
        costs = {"time": curve.time, "bytes": curve.bytes_sent_mean, "joules": curve.joules_mean}
        cases.append(
            {"number": number, "name": names[number], "errors": bands}
            | {key: pack(values) for key, values in costs.items()}
        )
    thinned = thinning(len(cases), len(numbers), "cases' curves")
    return cases, thinned + thinning(_MOST_POINTS, longest, "points of the longest curve")


def _clock(sweep: Sweep) -> Data | None:
    """Return the clock of runs that are too long to be told in seconds."""
    times = np.unique(sweep.curves.time)
    clock = RunClock(float(times[-1]), moves=sweep.about["error"] == "mean_rmse")
    return page.run_clock_data(clock, times)


def _tradeoff_chart(sweep: Sweep, cost: str, cases: list[Data]) -> Data:
    """Return a point for each of the page's `cases`, and the front."""
    table = tradeoff_points(sweep, cost)
    points = table.reindex([case["number"] for case in cases])
    front = table[table.front].sort_values("x")
    return {
        "label": TRADEOFFS[cost][0],
        **{key: pack(points[key]) for key in ("x", "y", "y_low", "y_high")},
        "front": {"label": FRONT_NAME, "x": pack(front.x), "y": pack(front.y)},
    }


def _quantities(about: dict[str, Any], errors: list[str]) -> dict[str, tuple[str, str]]:
    """Return the label and unit of each quantity that is compared."""
    unit = style.unit_symbol(about["unit"])
    compared = [about["error"], *errors, "mean_rmse"] if errors else []
    measures = {name: (_capitalise(SCORE_NAMES[name]), unit) for name in compared}
    if goal := page.quantity(about["target_error"], about["unit"]):
        costs = zip(TO_TARGET, ("Time", "Bytes", "Energy"), ("s", "B", "J"), strict=True)
        measures |= {name: (f"{cost} to {goal}", unit) for name, cost, unit in costs}
    measures |= {"bytes_sent": ("Bytes sent", "B"), "joules": ("Energy used", "J")}
    measures |= {"lifetime": ("Least battery life", "days")}
    delivery = {DELIVERY: (_capitalise(SCORE_NAMES[DELIVERY]), "")}
    return measures | delivery if errors else delivery | measures


def _comparison(sweep: Sweep, rows: pd.DataFrame, names: dict[int, str], name: str) -> list[Data]:
    """Return a row a case: the mean and the paired difference, which is also a bar in percent."""
    runs = sweep.runs
    counts = runs[name][runs.stop_reason == "completed"].groupby(runs.case).count()
    values = rows[[f"{name}_{part}" for part in PARTS]].to_numpy(float)
    values = values / (DAY if name == "lifetime" else 1)
    differences = np.abs(values[:, 3:])
    widest = differences[np.isfinite(differences)].max(initial=0) or 1.0
    return [
        {
            "number": number,
            "name": names[number],
            "runs": counts.get(number, 0),
            "mean": _with_interval(*own[:3]),
            "difference": _with_interval(*own[3:]),
            "is_clear": own[4] > 0 or own[5] < 0,
            "bar": [round(50 + 48 * x / widest, 1) for x in own[3:] if math.isfinite(x)],
        }
        for number, own in zip(rows.case, values.tolist(), strict=True)
    ]


def _with_interval(*numbers: float) -> tuple[str, str]:
    mean, low, high = (tables.cell_text(number, digits=4) for number in numbers)
    return mean, low if low == tables.UNDEFINED else f"{low} to {high}"


def _capitalise(words: str) -> str:
    return words[0].upper() + words[1:]
