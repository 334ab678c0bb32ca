"""Single panels, for users who compose figures of their own."""

from matplotlib.axes import Axes

from wsnsim.base.arrays import NodeId
from wsnsim.base.errors import InputError
from wsnsim.base.wording import as_typed, suggestion
from wsnsim.render import maps, style
from wsnsim.render.curves import show_curves
from wsnsim.render.painters import MapPainter
from wsnsim.render.views import map_at, view_of
from wsnsim.results.result import Result

_MAPS = ("estimate", "truth", "error")


def draw_map(
    result: Result,
    what: str = "estimate",
    *,
    time: float | None = None,
    node: NodeId | None = None,
    network: bool = False,
    ax: Axes | None = None,
) -> Axes:
    """Draw the "estimate", the "truth" or the "error" as a heatmap, and return the axes.

    The estimate is the ensemble's, or that of a recorded `node`, at the recorded time nearest to
    `time`, by default the last. `network` adds the nodes and links.
    """
    if what not in _MAPS:
        raise InputError(f"what = {as_typed(what)} is unknown; {suggestion(str(what), _MAPS)}")
    if result.data.attrs.get("kind") == "map":
        raise InputError("this result is a mapped log; `plot` draws it, as does data.estimate.plot")
    if "term" in result.data.dims:
        raise InputError("this result has no map; `plot` draws its coefficients")
    view, truth = view_of(result, node), result.data.truth.values
    when, estimate = map_at(result, time, node)
    ax, painter = ax or _new_axes(), MapPainter(result, view)
    if what == "error":
        painter.error(ax, estimate - truth, shrinking=False)
    else:
        painter.estimate(ax, truth if what == "truth" else estimate, [ax])
    subject = view.title if what == "estimate" else "Error"
    ax.set_title(
        "Truth" if what == "truth" else f"{subject} at {style.seconds(when)}", parse_math=False
    )
    if network:
        maps.show_network(ax, result)
    return ax


def draw_error(result: Result, *, ax: Axes | None = None) -> Axes:
    """Draw the errors against time, with the centralised lines, and return the axes."""
    if result.data.attrs.get("kind") == "map":
        raise InputError("this result is a mapped log, which has no errors; `plot` draws it")
    ax = ax or _new_axes()
    show_curves(ax, result)
    return ax


def _new_axes() -> Axes:
    import matplotlib.pyplot

    return matplotlib.pyplot.subplots(layout="constrained")[1]
