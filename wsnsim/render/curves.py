"""The error against time."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from wsnsim.base.arrays import Floats
from wsnsim.render import style
from wsnsim.render.views import View, error_curve
from wsnsim.results.result import Result


def show_curves(ax: Axes, result: Result, view: View | None = None) -> list[Line2D]:
    """Draw φ, the nodes' RMSE and that of the node in `view`, if any, and return those lines.

    Behind them goes φ for centralised SGD and GLS.
    """
    each = "a term" if "term" in result.data.dims else "a cell"
    times, ensemble = error_curve(result, "ensemble_error")
    curves = [
        (times, ensemble, style.ENSEMBLE_COLOUR, "ensemble, φ = ‖ŵ − w*‖"),
        (*error_curve(result, "node_rmse"), style.NODES_COLOUR, f"all nodes, RMSE {each}"),
    ]
    if view is not None and view.node is not None:
        truth = result.data.truth.values
        own = np.array([np.sqrt(np.nanmean((estimate - truth) ** 2)) for estimate in view.maps])
        curves.append((view.times, own, style.MARK_COLOUR, f"node {view.node}, RMSE {each}"))
    marker = "o" if len(times) == 1 else ""
    lines = [
        ax.plot(x, y, marker=marker, color=colour, label=label)[0] for x, y, colour, label in curves
    ]
    yardsticks = {
        name: error_curve(result, f"centralised_{name}_error")[1] for name in ("sgd", "gls")
    }
    show_centralised(ax, times, yardsticks, "φ")
    finish_curves(ax, times, style.with_unit("error", result.summary["unit"]))
    return lines


def show_centralised(ax: Axes, times: Floats, lines: dict[str, Floats], what: str) -> None:
    """Draw φ or U for centralised "sgd" and "gls", where they exist and are not zero."""
    # An error that dies away altogether would stretch the axis, and flatten the other curves.
    drawn = np.concatenate([line.get_ydata() for line in ax.lines])
    floor = drawn[drawn > 0].min(initial=np.inf) * 1e-3 ** (2 if what == "U" else 1)
    for (name, values), dashes in zip(lines.items(), ("--", ":"), strict=True):
        new_round = np.diff(values, prepend=np.nan) != 0
        shown = (values > floor) & (new_round | (times == times[-1]))
        if shown.any():
            label = f"centralised {name.upper()}, {what}"
            ax.plot(
                times[shown],
                values[shown],
                dashes,
                color="0.35",
                linewidth=1,
                label=label,
                zorder=1.9,
            )


def finish_curves(ax: Axes, times: Floats, label: str, **legend: Any) -> None:
    """Make both axes logarithmic, with time linear before the first record so that 0 shows."""
    if len(times) > 1:
        ax.set_xscale("symlog", linthresh=10.0 ** np.ceil(np.log10(times[1]) - 0.3), linscale=0.3)
        ax.set_xlim(0, times[-1])
        ax.xaxis.set_major_formatter(lambda time, _: f"{time:g}")
    if any((np.asarray(line.get_ydata()) > 0).any() for line in ax.lines):
        ax.set_yscale("log", nonpositive="mask")
    ax.set(xlabel="time (s)", ylabel=label)
    ax.grid(color="0.9", linewidth=0.6)
    for text in ax.legend(**legend).get_texts():
        text.set_parse_math(False)


def move_legend_below(ax: Axes) -> None:
    """Move the legend from a small panel, where it would cover the curves, to the figure's foot."""
    handles, labels = ax.get_legend_handles_labels()
    ax.legend().remove()
    columns = len(labels) if len(labels) <= 4 else 3
    legend = ax.figure.legend(handles, labels, loc="outside lower right", ncols=columns)
    for text in legend.get_texts():
        text.set_parse_math(False)
