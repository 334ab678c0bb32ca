"""The error against time."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from wsnsim.render import style
from wsnsim.render.views import View, error_curves
from wsnsim.results.result import Result


def show_curves(ax: Axes, result: Result, view: View | None = None) -> list[Line2D]:
    """Draw the ensemble error φ and the nodes' RMSE, and the RMSE of the node in `view`, if any.

    Both axes are logarithmic, with time linear before the first record so that 0 has a place.
    """
    times, ensemble, nodes = error_curves(result)
    marker = "o" if len(times) == 1 else ""
    lines = [
        *ax.plot(
            times,
            ensemble,
            marker=marker,
            color=style.ENSEMBLE_COLOUR,
            label="ensemble, φ = ‖ŵ − w*‖",
        ),
        *ax.plot(
            times, nodes, marker=marker, color=style.NODES_COLOUR, label="all nodes, RMSE a cell"
        ),
    ]
    if view is not None and view.position is not None:
        truth = result.data.truth.values
        own = [np.sqrt(np.nanmean((estimate - truth) ** 2)) for estimate in view.maps]
        label = f"n{view.title[1:]}, RMSE a cell"
        lines += ax.plot(view.times, own, marker=marker, color=style.MARK_COLOUR, label=label)
    if len(times) > 1:
        ax.set_xscale("symlog", linthresh=10.0 ** np.ceil(np.log10(times[1]) - 0.3), linscale=0.3)
        ax.set_xlim(0, times[-1])
        ax.xaxis.set_major_formatter(lambda time, _: f"{time:g}")
    if max(ensemble.max(), nodes.max()) > 0:
        ax.set_yscale("log")
    ax.set(xlabel="time (s)", ylabel=f"error ({style.symbol(result.summary['unit'])})")
    ax.grid(color="0.9", linewidth=0.6)
    for text in ax.legend().get_texts():
        text.set_parse_math(False)
    return lines
