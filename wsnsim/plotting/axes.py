"""Single panels, for users who compose figures of their own."""

from matplotlib.axes import Axes

from wsnsim._core.arrays import NodeId
from wsnsim._core.errors import InputError
from wsnsim._core.format import as_typed, suggestion
from wsnsim.plotting import maps
from wsnsim.plotting.figures.curves import show_curves
from wsnsim.plotting.panels import MapPainter, painter_for
from wsnsim.results.result import Result
from wsnsim.results.runs.series import estimates_of, snapshot_at, time_label, truth_moves

_MAPS = ("estimate", "truth", "error", "uncertainty")


def draw_map(
    result: Result,
    what: str = "estimate",
    *,
    time: float | None = None,
    node: NodeId | None = None,
    network: bool = False,
    ax: Axes | None = None,
) -> Axes:
    """Draw the "estimate", "truth", "error" or "uncertainty" as a heatmap, and return the axes.

    The estimate is the ensemble's, or that of a recorded `node`, at the recorded time nearest to
    `time`, by default the last. `network` adds the nodes and links.
    """
    if what not in _MAPS:
        raise InputError(f"what = {as_typed(what)} is unknown; {suggestion(str(what), _MAPS)}")
    painter = (
        None if "kind" in result.data.attrs else painter_for(result, estimates_of(result, node))
    )
    if not isinstance(painter, MapPainter):
        raise InputError("only a run on a site has such maps; `plot` draws this result")
    if what == "uncertainty" and "kriging_sd" not in result.data:
        raise InputError('only thermometers have an uncertainty map; set sensing.kind = "point"')
    snapshot, ax = snapshot_at(result, time, node), ax or _new_axes()
    title = f"{estimates_of(result, node).title} at {time_label(result, snapshot.time)}"
    if what == "truth":
        painter.truth(ax, snapshot.truth, network=network)
        title = f"Truth at {time_label(result, snapshot.time)}" if truth_moves(result) else "Truth"
    elif what == "error":
        painter.error(ax, snapshot.error, shrinking=False)
        title = f"Error at {time_label(result, snapshot.time)}"
    elif what == "uncertainty":
        painter.deviation(ax)
        title = "Uncertainty of kriging"
    else:
        painter.estimate(ax, snapshot.estimate, [ax])
    ax.set_title(title, parse_math=False)
    if network and what != "truth":
        maps.show_network(ax, result)
    return ax


def draw_error(result: Result, *, ax: Axes | None = None) -> Axes:
    """Draw the errors against time, with the centralised lines, and return the axes."""
    if "kind" in result.data.attrs:
        raise InputError("only a run has errors to draw; `plot` draws this result")
    ax = ax or _new_axes()
    show_curves(ax, result)
    return ax


def _new_axes() -> Axes:
    import matplotlib.pyplot

    return matplotlib.pyplot.subplots(layout="constrained")[1]
