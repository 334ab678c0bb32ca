"""The figure of a run's excursions: where and when each happened, and whether a base knew."""

from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from wsnsim._core.alarm import describe_limits
from wsnsim._core.time_text import spell_delay
from wsnsim.plotting import style
from wsnsim.plotting.figures.curves import use_linear_time
from wsnsim.plotting.figures.layout import PanelFigure
from wsnsim.plotting.figures.maps import MapDrawing
from wsnsim.results.result import Result
from wsnsim.results.runs.clock import time_unit
from wsnsim.results.runs.excursions import report
from wsnsim.results.runs.maps import RunMaps

_LOOKS = {
    "not judged": ("0.6", "."),
    "detected": (style.ENSEMBLE_COLOUR, "o"),
    "late": ("#e69f00", "D"),
    "missed": (style.OUTAGE_COLOUR, "X"),
}
"""The colour and the marker of each outcome, from the bottom up."""


def excursions_figure(result: Result, *, titled: bool = True) -> Figure:
    """Return the places of the excursions among the nodes, over their course in time."""
    maps, table = RunMaps(result), result.excursions
    plan = replace(maps.site, grid=None, nodes=maps.nodes, title="Where each began, from above")
    figure = PanelFigure()
    [where], [when] = figure.add_row(1, 6.2, 4.6), figure.add_row(1, 6.2, 2.1)
    MapDrawing(where, plan, detailed=True)
    looks = table.outcome.where(table.outcome.isin(_LOOKS), "not judged")
    peak, handles = f"peak_{result.summary['unit']}", []
    for order, (name, (colour, marker)) in enumerate(_LOOKS.items()):
        if (rows := table[looks == name]).empty:
            continue
        size = 150 - 30 * order if order else 60  # so that all show where several share a place
        where.scatter(rows.x_m, rows.y_m, size, colour, marker=marker, zorder=2.5, clip_on=False)
        when.hlines(rows[peak], rows.start_s, rows.start_s + rows.length_s, colour, lw=2)
        when.plot(rows.start_s, rows[peak], marker, color=colour, ms=4.5)
        label = f"{name}: {len(rows):,}"
        handles.append(Line2D([], [], color=colour, marker=marker, lw=2, label=label))
    if (known := table[table.delay_s.notna()]).size:
        tick: Any = {"color": "black", "ms": 8, "label": "known at a base"}
        handles += when.plot(known.start_s + known.delay_s, known[peak], "|", **tick)
    _frame_time_axes(when, result)
    if handles:
        figure.legend(handles=handles, loc="lower center", ncols=len(handles))
    if titled:
        figure.suptitle(f"{requirement(result)}\n{report(result.summary)[0]}", fontsize=10)
    return figure.pack()


def requirement(result: Result) -> str:
    """Return a run's limits in words."""
    span = describe_limits(*result.data.alarm_limits.values)
    unit, within = style.unit_symbol(result.summary["unit"]), float(result.data.alarm_within)
    return f"Permitted: {span} {unit}. A base must know within {spell_delay(within)}"


def _frame_time_axes(ax: Axes, result: Result) -> None:
    """Draw the limits, and shade what lies between them."""
    limits = result.data.alarm_limits.values
    for limit in limits[np.isfinite(limits)]:
        ax.axhline(limit, color="0.3", linewidth=0.8, linestyle="--")
    ax.margins(y=0.12)
    shown = ax.get_ylim()
    ax.axhspan(*np.clip(limits, *shown), color="0.94", zorder=0)
    ax.set(
        xlim=(0, result.summary["stop_time"] or 1), ylim=shown, title="When, and how far outside"
    )
    ax.set_ylabel(style.with_unit("peak", result.summary["unit"]))
    use_linear_time(ax, *time_unit(result))
