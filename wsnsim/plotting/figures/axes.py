"""Single panels, for users who compose figures of their own."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from wsnsim._core.arrays import NodeId
from wsnsim._core.errors import InputError
from wsnsim.plotting.figures.curves import show_curves
from wsnsim.plotting.figures.fonts import add_fallback_fonts
from wsnsim.plotting.figures.maps import MapDrawing, panel_size
from wsnsim.plotting.figures.sweep import show_errors
from wsnsim.results.layers import MapRequest
from wsnsim.results.mapping.mapped_log import MappedLog
from wsnsim.results.model import Model
from wsnsim.results.plan import Plan
from wsnsim.results.result import Result
from wsnsim.results.slices import choose_slice, flatten
from wsnsim.results.sweeps.sweep import Sweep


def draw_map(
    result: Result | Plan | Model,
    what: str | None = None,
    *,
    time: float | str | None = None,
    node: NodeId | None = None,
    network: bool = False,
    x: float | None = None,
    y: float | None = None,
    z: float | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw one map of a run, a mapped log, a plan or a model, with its colour bar.

    Parameters
    ----------
    result : Result, Plan or Model
        A run on a site has all four maps, but "uncertainty" only with thermometers. A mapped log
        has "estimate" and "uncertainty", and so has a model at the places that it has learnt. A
        plan has "uncertainty".
    what : {"estimate", "truth", "error", "uncertainty"}, optional
        By default the estimate, or for a plan the uncertainty.
    time : float or str, optional
        In seconds, or such as "14:00". The nearest recorded time is drawn, and by default the last.
    node : int or str, optional
        A recorded node of a run, whose own estimate is drawn in place of the ensemble's.
    network : bool
        Add the nodes and links of a run, or the links of a plan.
    x, y, z : float, optional
        On a site with heights, give `z` for the nearest layer, or `x` or `y` for the vertical
        section there. By default the middle layer is drawn.
    ax : matplotlib.axes.Axes, optional
        By default those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        Its coordinates are metres, though a site of 2 km or more is labelled in km.

    Examples
    --------
    >>> import wsnsim
    >>> result = wsnsim.run("paper-field", overrides={"duration": 1, "site.cell": 2})
    >>> wsnsim.draw_map(result, "error", network=True).get_title()
    'Error at 1 s'
    """
    if not isinstance(result, Result | Plan | Model):
        raise InputError(
            f"an object of type {type(result).__name__} has no map; `draw_map` draws a run, a "
            "mapped log, a plan or a model, and `draw_error` a run or a sweep"
        )
    layers = result.map_layers(MapRequest(what, time, node, network))
    plane = choose_slice(layers, x=x, y=y, z=z)
    width, height = panel_size(flatten(layers, plane), 4.6)
    ax = ax or _new_axes((width + 1.6, height + 0.9))
    _make_room_for_bar(ax)
    MapDrawing(ax, layers, plane, detailed=isinstance(result, Plan)).add_colour_bar()
    add_fallback_fonts(ax)
    return ax


def draw_error(result: Result | Sweep, *, ax: Axes | None = None) -> Axes:
    """Draw the error of a run or a sweep against time.

    Parameters
    ----------
    result : Result or Sweep
        A run has the errors of the ensemble and of the nodes, over the centralised baselines. A
        sweep has each case's mean error, over its 95% interval.
    ax : matplotlib.axes.Axes, optional
        By default those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import wsnsim
    >>> result = wsnsim.run("paper-field", overrides={"duration": 1, "site.cell": 2})
    >>> wsnsim.draw_error(result).get_xlabel()
    'time (s)'
    """
    if isinstance(result, MappedLog) or not isinstance(result, Result | Sweep):
        raise InputError(
            f"an object of type {type(result).__name__} has no error against time; `draw_error` "
            "draws a run or a sweep, and `draw_map` a run, a mapped log, a plan or a model"
        )
    ax = ax or _new_axes()
    if isinstance(result, Sweep):
        show_errors(ax, result)
    else:
        show_curves(ax, result)
    add_fallback_fonts(ax)
    return ax


def _make_room_for_bar(ax: Axes) -> None:
    """Narrow the axes of a figure that does not lay itself out."""
    if type(ax.figure) is Figure and ax.figure.get_layout_engine() is None:
        ax.set_position(ax.get_position(original=True).shrunk(0.8, 1))
        ax.set_in_layout(True)  # for a later `tight_layout`


def _new_axes(size: tuple[float, float] | None = None) -> Axes:
    import matplotlib.pyplot

    return matplotlib.pyplot.subplots(figsize=size, layout="compressed")[1]
