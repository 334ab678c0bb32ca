"""The figure of how a run's network fared: its links, its energy, and what the error cost."""

from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, LogLocator, MaxNLocator, NullFormatter

from wsnsim._core.format import energy, lasting
from wsnsim.plotting import style
from wsnsim.plotting.maps import MapDrawing, panel_aspect
from wsnsim.results.result import Result
from wsnsim.results.runs.maps import RunMaps
from wsnsim.results.runs.series import full_curve, has_estimates


def network_figure(result: Result) -> Figure:
    """Return the link and battery maps, the fate of what was sent, and error against its cost."""
    maps = RunMaps(result) if "node_x" in result.data else None
    heights = [2.9 * max(panel_aspect(maps.site), 0.6)] if maps else []
    heights += [1.8, 1.9] if has_estimates(result) else [1.8]
    figure = Figure(figsize=(8.4, sum(heights) + 0.7 * len(heights)), layout="constrained")
    axes = figure.subplots(len(heights), 2, height_ratios=heights).flat
    for layers in (maps.delivery(), maps.batteries()) if maps else ():
        MapDrawing(next(axes), layers).add_colour_bar()
    _show_fates(next(axes), result)
    _show_states(next(axes), result)
    if has_estimates(result):
        _show_cost(next(axes), result, "bytes_sent", "bytes sent", "B")
        _show_cost(next(axes), result, "joules", "energy used", "J")
    return figure


def _show_fates(ax: Axes, result: Result) -> None:
    summary = result.summary

    def by_reason(key: str, fate: str) -> dict[str, int]:
        return {f"{fate}, {why}": count for why, count in summary[key].items()}

    if summary["frames_offered"] is None:
        noun, fates = "messages", {"delivered": summary["messages_delivered"]}
        fates |= by_reason("messages_lost", "lost")
    else:
        noun, fates = "frames", {"received": summary["frames_received"]}
        fates |= by_reason("frames_lost", "lost") | by_reason("frames_unsent", "not sent")
    shown = {why: count for k, (why, count) in enumerate(fates.items()) if count or not k}
    colours = [style.ENSEMBLE_COLOUR] + [style.NODES_COLOUR] * (len(shown) - 1)
    _show_bars(ax, shown, [f"{count:,}" for count in shown.values()], colours)
    ax.set_title(f"Fate of {noun}, at each receiver")


def _show_states(ax: Axes, result: Result) -> None:
    states, lifetime = result.summary["joules_by_state"], result.summary["lifetime"]
    _show_bars(ax, states, list(map(energy, states.values())), ["0.45"])
    verb = "lasted" if result.summary["first_death"] is not None else "would last"
    note = "" if lifetime is None else f"The first battery {verb} {lasting(lifetime)}"
    ax.set_title("Energy by state")
    # There are three bars and room for four.
    ax.annotate(note, (0, 3), (3, 0), textcoords="offset points", va="center", fontsize=8)


def _show_bars(ax: Axes, values: dict[str, Any], labels: list[str], colours: list[str]) -> None:
    texts = [
        f"{name.replace('_', ' ')}: {label}" for name, label in zip(values, labels, strict=True)
    ]
    bars = ax.barh(range(len(values)), list(values.values()), 0.7, color=colours)
    ax.bar_label(bars, texts, padding=3, fontsize=8)
    ax.set(xlim=(0, 1.9 * max(values.values()) or 1), ylim=(max(len(values), 4) - 0.5, -0.5))
    ax.set(xticks=[], yticks=[])
    ax.spines[["top", "right", "bottom"]].set_visible(False)


def _show_cost(ax: Axes, result: Result, variable: str, name: str, unit: str) -> None:
    costs, errors = full_curve(result, variable)[1], full_curve(result, "node_rmse")[1]
    ax.set(title=f"Error against {name}", xlabel=f"{name} by all nodes")
    ax.set_ylabel(style.with_unit("nodes' RMSE", result.summary["unit"]))
    if not (shown := (costs > 0) & (errors > 0)).any():
        ax.text(0.5, 0.5, f"no {name}", ha="center", transform=ax.transAxes, color="0.4")
        ax.set(xticks=[], yticks=[])
        return
    marker = "o" if shown.sum() == 1 else ""
    ax.plot(costs[shown], errors[shown], marker=marker, color=style.NODES_COLOUR)
    for axis, values in ("x", costs[shown]), ("y", errors[shown]):
        wide = values.max() > 20 * values.min()
        ax.set(**{f"{axis}scale": "log"} if wide else {f"{axis}lim": (0, 1.05 * values.max())})
    ax.xaxis.set_major_formatter(EngFormatter(unit))
    ax.xaxis.set_minor_formatter(NullFormatter())
    ax.xaxis.set_major_locator(
        LogLocator(numticks=5) if ax.get_xscale() == "log" else MaxNLocator(4)
    )
    style.show_grid(ax)
