"""The pictures of a sweep."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import NullLocator

from wsnsim._core.format import counted, shortened
from wsnsim.plotting import style
from wsnsim.results.sweeps.intervals import LEVEL
from wsnsim.results.sweeps.sweep import Sweep, case_names
from wsnsim.results.sweeps.tables import TO_TARGET

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#444444")
ERROR_NAMES = {
    "ensemble_error": "ensemble error φ",
    "ensemble_rmse": "ensemble RMSE",
    "node_rmse": "nodes' RMSE",
    "holdout_rmse": "RMSE where held out",
}
FIGURE_NAMES = {name: f"last {label}" for name, label in ERROR_NAMES.items()} | {
    "mean_rmse": "RMSE over the run",
    "holdout_rmse": f"{ERROR_NAMES['holdout_rmse']}, over all records",
}
"""What the one figure of a run is, where `ERROR_NAMES` has the name of its curve."""
_DASHES = ("-", "--", ":")
_MOST_CURVES = len(COLOURS) * len(_DASHES)
_MOST_ROWS = 60
_COSTS = {"time": "time (s)", "bytes_sent_mean": "bytes sent", "joules_mean": "energy (J)"}


def figures(sweep: Sweep) -> dict[str, Figure]:
    """Return the curves and the summary."""
    return {"curves": curves_figure(sweep), "summary": summary_figure(sweep)}


def curves_figure(sweep: Sweep) -> Figure:
    """Return each case's mean error, with its band, against time, bytes and joules."""
    props = _case_props(sweep)
    longest = max((len(case["label"]) for case in props.values()), default=0)
    columns = max(1, min(5, 130 // (longest + 10)))
    figure = Figure(figsize=(10, 3.7 + 0.17 * len(props) / columns), layout="constrained")
    axes = figure.subplots(1, 3, sharey=True)
    for ax, cost in zip(axes, _COSTS, strict=True):
        _show_bands(ax, sweep, cost)
        ax.label_outer()
    if props:
        handles = [Line2D([], [], **case) for case in props.values()]
        style.keep_plain(figure.legend(handles=handles, loc="outside lower center", ncols=columns))
    _title(figure, sweep, len(props))
    return figure


def show_errors(ax: Axes, sweep: Sweep) -> None:
    """Draw each case's mean error against time, with its band and a legend."""
    if lines := _show_bands(ax, sweep, "time"):
        style.keep_plain(ax.legend(handles=lines))


def _show_bands(ax: Axes, sweep: Sweep, cost: str) -> list[Line2D]:
    """Draw each case's mean error against the column `cost`, and return those lines."""
    about, error, curves = sweep.about, sweep.about["curve"], sweep.curves
    for number, props in _case_props(sweep).items():
        curve = curves[(curves.case == number) & (curves[cost] > 0)]
        if f"{error}_mean" in curve and curve[f"{error}_mean"].notna().any():
            show_band(ax, curve, cost, error, props)
    if lines := list(ax.lines):
        _scale(ax, "x")
        if about["target_error"] is not None:
            ax.axhline(about["target_error"], color="0.4", linewidth=0.8, linestyle="-.")
        _scale(ax, "y")
    else:
        ax.text(0.5, 0.5, "no error to show", transform=ax.transAxes, ha="center", color="0.4")
        ax.set_xticks([])
        ax.tick_params(left=False, labelleft=False)
    ax.set(xlabel=_COSTS[cost], ylabel=style.with_unit(ERROR_NAMES[error], about["unit"]))
    style.show_grid(ax)
    return lines


def _case_props(sweep: Sweep) -> dict[int, dict[str, Any]]:
    """Return the colour, dashes and label of the first cases that have a curve, by number."""
    names, numbers = case_names(sweep), sweep.curves.case.unique()[:_MOST_CURVES].tolist()
    return {number: _line_props(number) | {"label": shortened(names[number])} for number in numbers}


def summary_figure(sweep: Sweep) -> Figure:
    """Return the error, its paired difference and the costs, a row a case."""
    about, summary = sweep.about, sweep.summary
    error, target = about["error"], about["target_error"]
    panels = {error: style.with_unit(FIGURE_NAMES[error], about["unit"])}
    if len(summary) > 1:
        panels[f"{error}_diff"] = f"minus case {about['baseline']}, seed by seed"
    if target is None:
        panels |= {"bytes_sent": "bytes sent", "joules": "energy (J)"}
    else:
        goal = f"to reach {target:g} {style.unit_symbol(about['unit'])}"
        costs = (f"{cost} {goal}" for cost in ("seconds", "bytes", "joules"))
        panels |= dict(zip(TO_TARGET, costs, strict=True))
    rows, names = summary.head(_MOST_ROWS), case_names(sweep)
    labels = [f"{number} {shortened(names[number])}" for number in rows.case]
    width = 2.1 * len(panels) + 0.07 * max(map(len, labels))
    figure = Figure(figsize=(width, 1.2 + 0.27 * len(rows)), layout="constrained")
    axes = figure.subplots(1, len(panels), sharey=True)
    for ax, (name, label) in zip(axes, panels.items(), strict=True):
        _show_rows(ax, rows, name, len(about["seeds"]))
        ax.set_xlabel(label)
    axes[0].set_yticks(range(len(rows)), labels, parse_math=False)
    axes[0].set_ylim(len(rows) - 0.4, -0.6)
    _title(figure, sweep, len(rows))
    return figure


def show_band(ax: Axes, table: pd.DataFrame, x: str, name: str, props: dict[str, Any]) -> None:
    """Draw the mean of `name` against the column `x`, over its interval."""
    mean, low, high = (table[f"{name}_{part}"] for part in ("mean", "low", "high"))
    ax.plot(table[x], mean, linewidth=1.4, **props)
    # An interval may reach below zero, where no error is and a logarithmic axis cannot go.
    low = np.maximum(low, mean / 10)
    ax.fill_between(table[x], low, high, color=props["color"], alpha=0.18, linewidth=0)


def _show_rows(ax: Axes, rows: pd.DataFrame, name: str, seeds: int) -> None:
    is_difference = name.endswith("_diff")
    columns = [name if is_difference else f"{name}_mean", f"{name}_low", f"{name}_high"]
    counts = rows["reached" if name in TO_TARGET else "completed"]
    for place, (mean, low, high) in enumerate(rows.reindex(columns=columns).to_numpy(float)):
        colour = _line_props(place + 1)["color"]
        ax.plot(mean, place, "o", color=colour, markersize=4)
        ax.hlines(place, low, high, color=colour, linewidth=1.4)
        if not is_difference and counts.iloc[place] < seeds:
            note, where = f"{counts.iloc[place]} of {seeds}", ax.get_yaxis_transform()
            ax.text(
                0.98, place, note, transform=where, ha="right", va="bottom", color="0.4", size=7
            )
    if is_difference:
        ax.axvline(0, color="0.4", linewidth=0.8)
    elif not _scale(ax, "x") and not np.isfinite(_drawn(ax, "x")).any():
        ax.xaxis.set_major_locator(NullLocator())
    style.show_grid(ax)


def _drawn(ax: Axes, axis: str) -> np.ndarray:
    lines: Sequence[Any] = [getattr(line, f"get_{axis}data")() for line in ax.lines]
    return np.concatenate([[], *(np.asarray(line, float) for line in lines)])


def _scale(ax: Axes, axis: str) -> bool:
    """Make an axis logarithmic if its values span more than a decade or so, and say whether."""
    values = _drawn(ax, axis)
    values = values[values > 0]
    is_wide = len(values) > 0 and values.max() > 30 * values.min()
    if is_wide:
        ax.set(**{f"{axis}scale": "log"})
    return is_wide


def _line_props(number: int) -> dict[str, Any]:
    turn, colour = divmod(number - 1, len(COLOURS))
    return {"color": COLOURS[colour], "linestyle": _DASHES[turn % len(_DASHES)]}


def _title(figure: Figure, sweep: Sweep, shown: int) -> None:
    seeds, cases = len(sweep.about["seeds"]), len(sweep.summary)
    title = f"{shortened(sweep.about['scenario'])}: "
    title += f"means over {seeds} seeds, with {LEVEL:.0%} intervals" if seeds > 1 else "one seed"
    if shown < cases:
        title += f"; {shown} of {counted(cases, 'case')}"
    figure.suptitle(title, parse_math=False, fontsize=10)
