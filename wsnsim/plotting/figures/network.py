"""The figure of how a run's network fared: its links, its energy, and what the error cost."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, LogLocator, MaxNLocator, NullFormatter

from wsnsim._core.arrays import Floats
from wsnsim._core.format import energy, lasting
from wsnsim.plotting import maps, style
from wsnsim.results.result import Result
from wsnsim.results.runs.series import full_curve, has_estimates

_SCALE_COLOURS = "viridis"


def network_figure(result: Result) -> Figure:
    """Return the link and battery maps, the fate of what was sent, and error against its cost."""
    rows: list[tuple[float, Any, Any]] = [(1.8, _show_fates, _show_states)]
    if "node_x" in result.data:
        rows.insert(0, (2.9 * max(maps.map_shape(result), 0.6), _show_links, _show_batteries))
    if has_estimates(result):
        rows.append((1.9, _show_bytes, _show_joules))
    heights = [row[0] for row in rows]
    figure = Figure(figsize=(8.4, sum(heights) + 0.7 * len(rows)), layout="constrained")
    axes = figure.subplots(len(rows), 2, squeeze=False, height_ratios=heights)
    for pair, (_, *painters) in zip(axes, rows, strict=True):
        for ax, paint in zip(pair, painters, strict=True):
            paint(ax, result)
    return figure


def _show_links(ax: Axes, result: Result) -> None:
    """Each half of a link has the colour of the messages that leave from its end."""
    data, size = result.data, maps.dot_size(result)
    maps.show_ground(ax, result)
    ends = np.column_stack([data.node_x, data.node_y])[data.link_nodes.values]
    halves = np.stack([ends, np.broadcast_to(ends.mean(axis=1, keepdims=True), ends.shape)], axis=2)
    heard = data.link_heard.values & (len(ends) <= style.MOST_LINKS)
    width = 1.3 * min(size, np.sqrt(300 / max(len(ends), 1)))
    lines = LineCollection(list(halves[heard]), linewidths=width, norm=Normalize(0, 100))
    lines.set(array=100 * data.link_delivery.values[heard], cmap=_SCALE_COLOURS)
    lines.set_cmap(lines.get_cmap().with_extremes(bad="0.8"))
    ax.add_collection(lines, autolim=False)
    ax.plot(data.node_x, data.node_y, "k.", markersize=4 * size, clip_on=False)
    maps.show_base(ax, result)
    ax.figure.colorbar(lines, ax=ax, label="delivered (%)", pad=0.03)
    ax.set_title("Links")


def _show_batteries(ax: Axes, result: Result) -> None:
    data = result.data
    maps.show_ground(ax, result)
    used = data.node_joules.values.sum(axis=0)
    values, label, scale = used, "energy used (J)", Normalize()
    if np.nanmax(used / data.node_battery.values, initial=0) > 0.05:
        values, label = 100 * (1 - used / data.node_battery.values), "charge left (%)"
        scale = Normalize(0, 100)
    elif np.ptp(used) <= 1e-9 * used.max():
        scale = Normalize(0, used.max() or 1)
    looks: Any = {"edgecolors": "black", "linewidths": 0.4, "clip_on": False, "zorder": 3}
    size = 40 * maps.dot_size(result) ** 2
    dots = ax.scatter(
        data.node_x, data.node_y, size, values, norm=scale, cmap=_SCALE_COLOURS, **looks
    )
    maps.show_base(ax, result)
    maps.show_outages(ax, result)(result.summary["stop_time"])
    bar = ax.figure.colorbar(dots, ax=ax, label=label, pad=0.03)
    bar.ax.ticklabel_format(useOffset=False)
    ax.set_title("Batteries")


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


def _show_bytes(ax: Axes, result: Result) -> None:
    _show_cost(ax, result, full_curve(result, "bytes_sent")[1], "bytes sent", "B")


def _show_joules(ax: Axes, result: Result) -> None:
    _show_cost(ax, result, full_curve(result, "joules")[1], "energy used", "J")


def _show_cost(ax: Axes, result: Result, costs: Floats, name: str, unit: str) -> None:
    errors = full_curve(result, "node_rmse")[1]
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
