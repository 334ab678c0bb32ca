"""The figures of a sweep."""

import textwrap
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import NullFormatter

from wsnsim._core.format import counted, shortened
from wsnsim._core.time_text import DAY
from wsnsim.plotting import style
from wsnsim.plotting.figures.curves import positive_values
from wsnsim.results.sweeps.intervals import LEVEL
from wsnsim.results.sweeps.sweep import PARTS, TO_TARGET, Sweep, case_names
from wsnsim.results.sweeps.verdict import CURVE_NAMES, SCORE_NAMES

_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#444444")
_DASHES = ("-", "--", ":")
_MOST_DRAWN_CURVES = len(_COLOURS) * len(_DASHES)
_MOST_DRAWN_ROWS = 60
_LABEL_ROOM = (0.07, 0.045)
"""What the number of a case takes of a panel's width and height."""
_COSTS = {"time": "time (s)", "bytes_sent_mean": "bytes sent", "joules_mean": "energy (J)"}
TRADEOFFS = {
    "lifetime": ("least battery life (days)", DAY, -1),
    "joules": ("energy used by all nodes (J)", 1, 1),
    "bytes_sent": ("bytes sent", 1, 1),
}
"""The label and unit of each cost, and 1 if less of it is better."""
_FRONT: dict[str, Any] = {"color": "0.75", "linewidth": 1, "zorder": 1.9}
FRONT_NAME = "cases that no other beats in both"


def curves_figure(sweep: Sweep) -> Figure:
    """Return each case's mean error, with its band, against time, bytes and joules."""
    props = _case_props(sweep)
    figure, axes, columns = _panels_over_legend([case["label"] for case in props.values()])
    for ax, cost in zip(axes, _COSTS, strict=True):
        _show_bands(ax, sweep, cost)
        ax.label_outer()
    if props:
        handles = [Line2D([], [], **case) for case in props.values()]
        legend = figure.legend(handles=handles, loc="outside lower center", ncols=columns)
        style.disable_math(legend)
    _add_title(figure, sweep, len(props))
    return figure


def _panels_over_legend(labels: list[str]) -> tuple[Figure, Any, int]:
    """Return a figure of three panels with room below for `labels`, and that legend's columns."""
    columns = max(1, min(5, 130 // (max(map(len, labels), default=0) + 10)))
    figure, axes = style.subplots((10, 3.7 + 0.17 * len(labels) / columns), 1, 3, sharey=True)
    return figure, axes, columns


def show_errors(ax: Axes, sweep: Sweep) -> None:
    """Draw each case's mean error against time, with its band and a legend."""
    if lines := _show_bands(ax, sweep, "time"):
        style.disable_math(ax.legend(handles=lines))


def _show_bands(ax: Axes, sweep: Sweep, cost: str) -> list[Line2D]:
    """Draw each case's mean error against the column `cost`, and return those lines."""
    about, error, curves = sweep.about, sweep.about["curve"], sweep.curves
    for number, props in _case_props(sweep).items():
        curve = curves[(curves.case == number) & (curves[cost] > 0) & (curves.time > 0)]
        if f"{error}_mean" in curve and curve[f"{error}_mean"].notna().any():
            show_band(ax, curve, cost, error, props)
    if lines := list(ax.lines):
        _log_if_wide(ax, "x")
        if about["target_error"] is not None:
            ax.axhline(about["target_error"], color="0.4", linewidth=0.8, linestyle="-.")
        _log_if_wide(ax, "y")
    else:
        ax.text(0.5, 0.5, "no error to show", transform=ax.transAxes, ha="center", color="0.4")
        ax.set_xticks([])
        ax.tick_params(left=False, labelleft=False)
    ax.set(xlabel=_COSTS[cost], ylabel=style.with_unit(CURVE_NAMES[error], about["unit"]))
    style.show_grid(ax)
    return lines


def _case_props(sweep: Sweep) -> dict[int, dict[str, Any]]:
    """Return the colour, dashes and label of the first cases that have a curve, by number."""
    names, numbers = case_names(sweep), sweep.curves.case.unique()[:_MOST_DRAWN_CURVES].tolist()
    return {number: _line_props(number) | {"label": shortened(names[number])} for number in numbers}


def summary_figure(sweep: Sweep) -> Figure:
    """Return the error, its paired difference and the costs, a row a case."""
    about, summary = sweep.about, sweep.summary
    error, target = about["error"], about["target_error"]
    panels = {error: style.with_unit(SCORE_NAMES[error], about["unit"])}
    if len(summary) > 1:
        panels[f"{error}_diff"] = f"minus case {about['baseline']}, seed by seed"
    if target is None:
        panels |= {"bytes_sent": "bytes sent", "joules": "energy (J)"}
    else:
        goal = f"to reach {target:g} {style.unit_symbol(about['unit'])}"
        costs = (f"{cost} {goal}" for cost in ("seconds", "bytes", "joules"))
        panels |= dict(zip(TO_TARGET, costs, strict=True))
    rows, names = summary.head(_MOST_DRAWN_ROWS), case_names(sweep)
    labels = [f"{number} {shortened(names[number])}" for number in rows.case]
    width = 2.1 * len(panels) + 0.07 * max(map(len, labels))
    figure, axes = style.subplots((width, 1.2 + 0.27 * len(rows)), 1, len(panels), sharey=True)
    for ax, (name, label) in zip(axes, panels.items(), strict=True):
        _show_rows(ax, rows, name, len(about["seeds"]))
        ax.set_xlabel(label)
    axes[0].set_yticks(range(len(rows)), labels, parse_math=False)
    axes[0].set_ylim(len(rows) - 0.4, -0.6)
    _add_title(figure, sweep, len(rows))
    return figure


def tradeoff_figure(sweep: Sweep) -> Figure:
    """Return each case as one point: its error against its battery life, joules and bytes."""
    about, names = sweep.about, case_names(sweep)
    points = {cost: tradeoff_points(sweep, cost).head(_MOST_DRAWN_CURVES) for cost in TRADEOFFS}
    numbers = sorted({number for table in points.values() for number in table.index})
    labels = [f"{number} {shortened(names[number])}" for number in numbers]
    figure, axes, columns = _panels_over_legend(labels)
    for ax, (cost, table) in zip(axes, points.items(), strict=True):
        _show_tradeoff(ax, table)
        ylabel = style.with_unit(SCORE_NAMES[about["error"]], about["unit"])
        ax.set(xlabel=TRADEOFFS[cost][0], ylabel=ylabel)
        ax.label_outer()
    for ax, table in zip(axes, points.values(), strict=True):  # now that the shared axis is final
        _number_points(ax, table)
    if numbers:
        dots = [Line2D([], [], **_dot_props(number)) for number in numbers]
        front = Line2D([], [], **_FRONT)
        legend = figure.legend(
            [*dots, front], [*labels, FRONT_NAME], loc="outside lower center", ncols=columns
        )
        style.disable_math(legend)
    _add_title(figure, sweep, len(numbers))
    return figure


def tradeoff_points(sweep: Sweep, cost: str) -> pd.DataFrame:
    """Return by case its cost x and error y, their intervals, and whether it is on the `front`.

    The Pareto front holds the cases that no other beats in both.
    """
    _, unit, sign = TRADEOFFS[cost]
    names = [f"{name}_{part}" for name in (cost, sweep.about["error"]) for part in PARTS[:3]]
    table = sweep.summary.set_index("case").reindex(columns=names).astype(float)
    table.columns = ["x", "x_low", "x_high", "y", "y_low", "y_high"]
    table[["x", "x_low", "x_high"]] /= unit
    table = table.dropna(subset=["x", "y"])
    errors = table.assign(x=sign * table.x).sort_values(["x", "y"]).y
    return table.assign(front=errors == errors.cummin())


def _show_tradeoff(ax: Axes, table: pd.DataFrame) -> None:
    front = table[table.front].sort_values("x")
    ax.plot(front.x, front.y, **_FRONT)
    for case in table.itertuples():
        colour = _line_props(case.Index)["color"]
        ax.plot(case.x, case.y, **_dot_props(case.Index))
        # An interval may reach below zero, where a logarithmic axis cannot go.
        ax.hlines(case.y, max(case.x_low, case.x / 10), case.x_high, colour, linewidth=1)
        ax.vlines(case.x, max(case.y_low, case.y / 10), case.y_high, colour, linewidth=1)
    if table.empty:
        ax.text(0.5, 0.5, "nothing to show", transform=ax.transAxes, ha="center", color="0.4")
        ax.set_xticks([])
    _log_if_wide(ax, "x")
    _log_if_wide(ax, "y")
    ax.xaxis.set_minor_formatter(NullFormatter())
    ax.margins(0.08)
    style.show_grid(ax)


def _number_points(ax: Axes, table: pd.DataFrame) -> None:
    """Write each case's number by its point. Points that crowd together share one label."""
    from scipy.sparse.csgraph import connected_components

    ax.autoscale_view()
    points = table[["x", "y"]].to_numpy()
    spots = (ax.transData + ax.transAxes.inverted()).transform(points)
    is_near = (np.abs(spots[:, None] - spots) < _LABEL_ROOM).all(axis=2)
    count, groups = connected_components(is_near)
    for rows in (np.flatnonzero(groups == group) for group in range(count)):
        rows = rows[np.argsort(spots[rows, 0], kind="stable")]
        text = textwrap.fill(", ".join(map(str, table.index[rows])), 16)
        side = -1 if len(rows) > 1 and spots[rows, 0].mean() > 0.6 else 1
        corner = points[rows[0 if side > 0 else -1], 0], points[rows, 1].max()
        look: Any = {"size": 7, "ha": "left" if side > 0 else "right", "va": "bottom"}
        ax.annotate(text, corner, (3 * side, 3), textcoords="offset points", **look)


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
    values = rows.reindex(columns=columns).to_numpy(float)
    for place, (mean, low, high) in enumerate(values):
        colour = _line_props(place + 1)["color"]
        ax.plot(mean, place, "o", color=colour, markersize=4)
        ax.hlines(place, low, high, color=colour, linewidth=1.4)
        if not is_difference and counts.iloc[place] < seeds:
            note, where = f"{counts.iloc[place]} of {seeds}", ax.get_yaxis_transform()
            ax.text(0.98, place, note, transform=where, ha="right", va="bottom", c="0.4", size=7)
    ax.locator_params("x", nbins=3)  # or long numbers would run into each other
    if is_difference:
        ax.axvline(0, color="0.4", linewidth=0.8)
    elif np.isfinite(values[:, 0]).any():
        _log_if_wide(ax, "x")
    else:
        ax.set_xticks([])
    style.show_grid(ax)


def _log_if_wide(ax: Axes, axis: str) -> None:
    """Make an axis logarithmic if its values span more than a decade or so."""
    values = positive_values(ax, axis)
    if len(values) and values.max() > 30 * values.min():
        ax.set(**{f"{axis}scale": "log"})


def _line_props(number: int) -> dict[str, Any]:
    turn, colour = divmod(number - 1, len(_COLOURS))
    return {"color": _COLOURS[colour], "linestyle": _DASHES[turn % len(_DASHES)]}


def _dot_props(number: int) -> dict[str, Any]:
    marker = "os^"[(number - 1) // len(_COLOURS) % 3]
    return _line_props(number) | {"marker": marker, "markersize": 5, "linestyle": ""}


def _add_title(figure: Figure, sweep: Sweep, shown: int) -> None:
    seeds, cases = len(sweep.about["seeds"]), len(sweep.summary)
    title = f"{shortened(sweep.about['scenario'])}: "
    title += f"means over {seeds} seeds, with {LEVEL:.0%} intervals" if seeds > 1 else "one seed"
    if shown < cases:
        title += f"; {shown} of {counted(cases, 'case')}"
    figure.suptitle(title, parse_math=False, fontsize=10)
