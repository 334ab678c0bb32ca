"""The figures of a run. Its panels are maps on a site, or else a graph and coefficients."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, LogLocator, MaxNLocator, NullFormatter

from wsnsim._core.arrays import Floats, Ints, NodeId
from wsnsim._core.format import counted, energy
from wsnsim._core.time_text import time_span
from wsnsim.geometry.nodes import Nodes
from wsnsim.plotting import style
from wsnsim.plotting.figures.curves import move_legend_below, show_curves
from wsnsim.plotting.figures.excursions import excursions_figure
from wsnsim.plotting.figures.heights import layers_figures
from wsnsim.plotting.figures.layout import PanelFigure
from wsnsim.plotting.figures.maps import MapDrawing, panel_size
from wsnsim.results.layers import MapLayers, MapLinks, MapRequest, Scale
from wsnsim.results.result import Result
from wsnsim.results.runs.clock import run_clock, time_label, title_at
from wsnsim.results.runs.curves import full_curve
from wsnsim.results.runs.estimates import (
    EstimateSeries,
    Snapshot,
    estimates_of,
    has_estimates,
    nodes_with_maps,
    snapshot_at,
)
from wsnsim.results.runs.folder import run_pictures
from wsnsim.results.runs.maps import RunMaps
from wsnsim.results.slices import Slice, choose_slice, section_of

_MOST_FOR_SPRING_LAYOUT = 400


class AnimatedArtists(NamedTuple):
    """The artists of a panel that an animation redraws, and how to give them another frame."""

    artists: list[Any]
    update: Callable[[Snapshot], object]


class MapPanels:
    """The truth with the network, an estimate and its error, as maps of the layer nearest `z`."""

    def __init__(self, maps: RunMaps, result: Result, z: float | None = None) -> None:
        self.maps, self._summary, self._layer = maps, result.summary, choose_slice(maps.site, z=z)
        self.size = panel_size(maps.site)

    def network(self, ax: Axes, first: Snapshot) -> AnimatedArtists:
        """Draw the truth under the network."""
        maps, summary = self.maps, self._summary
        drawn = _show_map(
            ax, lambda now: maps.with_network(maps.truth(now), now.time), first, self._layer
        )
        title = f"Truth, with {_network_size(summary['nodes'], summary['links'])}"
        if maps.places:
            held_out = int(np.sum(maps.places.values["symbol"] != "place"))
            title = f"Logged at {counted(len(maps.places) - held_out, 'node')}"
            title += f",\nand {held_out} held out (□)" if held_out else ""
        ax.set_title(title)
        return drawn

    def estimate(self, ax: Axes, first: Snapshot, *, key: bool = True) -> AnimatedArtists:
        """Draw an estimate, with a `key` to its colours."""
        return _show_map(ax, self.maps.estimate, first, self._layer, key=key)

    def error(self, ax: Axes, first: Snapshot, scale: Scale | None = None) -> AnimatedArtists:
        """Draw an estimate's error, by default on a scale of its own."""
        return _show_map(ax, partial(self.maps.error, scale=scale), first, self._layer)

    def sections(self, axes: Sequence[Axes], first: Snapshot) -> list[AnimatedArtists]:
        """Draw the truth and an estimate in one vertical section, on two `axes`."""
        maps, drawn = self.maps, []
        plane = section_of(maps.truth(first), maps.estimate(first))
        panels = {"Truth": maps.truth, "Estimate": maps.estimate}
        for ax, (name, layers_at) in zip(axes, panels.items(), strict=True):
            drawn.append(_show_map(ax, layers_at, first, plane))
            ax.set_title(f"{'Log' if maps.places and ax is axes[0] else name}, in section")
        return drawn


def _show_map(
    ax: Axes,
    layers_at: Callable[[Snapshot], MapLayers],
    first: Snapshot,
    plane: Slice | None,
    *,
    key: bool = True,
) -> AnimatedArtists:
    drawing = MapDrawing(ax, layers_at(first), plane)
    if key:
        drawing.add_colour_bar()
    return AnimatedArtists(drawing.artists, lambda now: drawing.update(layers_at(now)))


class TermPanels:
    """The graph, and a dot for each coefficient. Its methods are those of `MapPanels`."""

    size = (2.9, 2.5)

    def __init__(self, result: Result, series: EstimateSeries) -> None:
        self._data, self._series = result.data, series
        self._reference = "GLS" if result.summary["reference"] == "gls" else "truth"
        self._size = max(2, min(6, 120 / result.data.term.size))

    def network(self, ax: Axes, first: Snapshot) -> AnimatedArtists:
        show_graph(ax, self._data.link_nodes.values, self._data.node_weight.values)
        return AnimatedArtists([], lambda _: None)

    def estimate(self, ax: Axes, first: Snapshot, *, key: bool = True) -> AnimatedArtists:
        ax.plot(first.truth, "_", color="black", markersize=2.5 * self._size, label=self._reference)
        dots = self._dots(ax, first.estimate, "coefficient")
        ax.update_datalim([(0, pick(self._series.maps)) for pick in (np.nanmin, np.nanmax)])
        ax.margins(y=0.08)
        if key:
            ax.legend(loc="upper left", bbox_to_anchor=(1, 1), borderaxespad=0.2, handletextpad=0.2)
        return AnimatedArtists([dots], lambda now: dots.set_ydata(now.estimate))

    def error(self, ax: Axes, first: Snapshot, scale: Scale | None = None) -> AnimatedArtists:
        ax.axhline(0, color="black", linewidth=0.8)
        dots = self._dots(ax, first.error, f"estimate − {self._reference}")
        if scale:
            ax.set_yscale("symlog", linthresh=scale.linear_within)
            ax.set_ylim(2 * scale.low, 2 * scale.high)
        return AnimatedArtists([dots], lambda now: dots.set_ydata(now.error))

    def _dots(self, ax: Axes, values: Floats, label: str) -> Any:
        [dots] = ax.plot(values, "o", color=style.ENSEMBLE_COLOUR, ms=self._size, label="estimate")
        label_terms(ax, self._data.term.values.tolist())
        ax.set_ylabel(label)
        return dots


def panels_for(
    result: Result, series: EstimateSeries, scale_to: Floats | None = None, z: float | None = None
) -> MapPanels | TermPanels:
    """Return the panels that suit a run. Given one map of the truth, maps `scale_to` that."""
    if "term" in result.data.dims:
        return TermPanels(result, series)
    return MapPanels(RunMaps(result, series.position, scale_to), result, z)


def label_terms(ax: Axes, names: Sequence[str]) -> None:
    """Put the terms along the x axis, by name if there is room."""
    ax.set(xlim=(-0.5, len(names) - 0.5), xlabel="term")
    style.show_grid(ax)
    if len(names) <= 20:
        labels = [name if len(name) <= 22 else f"{name[:9]}…{name[-12:]}" for name in names]
        slant: Any = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
        crowded = len(names) * max(map(len, labels)) > 24
        ax.set_xticks(np.arange(len(names)), labels, parse_math=False, **(slant if crowded else {}))


def graph_nodes(ids: Sequence[Any], pairs: Ints) -> Nodes:
    """Place nodes that have no site within ±1, by a spring layout or, if dense, on a circle."""
    import networkx as nx

    graph, layout = nx.empty_graph(len(ids)), nx.circular_layout
    if len(ids) <= _MOST_FOR_SPRING_LAYOUT and 0 < len(pairs) < len(ids) ** 2 / 8:
        graph.add_edges_from(pairs.tolist())
        is_connected = nx.is_connected(graph)
        layout = nx.kamada_kawai_layout if is_connected else partial(nx.spring_layout, seed=1)
    points = np.array([*layout(graph).values()])
    return Nodes(tuple(ids), points).with_values(symbol=np.full(len(ids), "sensor"))


def show_graph(ax: Axes, pairs: Ints, weights: Floats) -> None:
    """Draw a network that has no site, with its nodes coloured by weight."""
    nodes, least, most = graph_nodes(range(len(weights)), pairs), weights.min(), weights.max()
    scale = Scale("weight q", "1", 0, most, "temperature")
    if most > 10 * least > 0:
        scale = scale._replace(low=least, linear_within=least)
    places = nodes.with_values(value=weights, symbol=np.full(len(nodes), "place"))
    title = _network_size(len(nodes), len(pairs))
    layers = MapLayers(scale, title, links=MapLinks(pairs), nodes=nodes, places=places)
    MapDrawing(ax, layers).add_colour_bar()


def _network_size(nodes: int, links: int) -> str:
    return f"{counted(nodes, 'node')} and {counted(links, 'link')}"


def panel_grid(
    result: Result, size: tuple[float, float], rows: int = 2
) -> tuple[PanelFigure, list[Axes]]:
    """Return a figure with two axes a row, for panels of a `size`. The last is for curves.

    On a site with heights, a further row for sections goes second.
    """
    figure, (width, height) = PanelFigure(), size
    above = rows - 1 + ("z" in result.data.dims)
    axes = [ax for _ in range(above) for ax in figure.add_row(2, *size)]
    axes += figure.add_row(2, width, max(height, 1.4))
    axes[-1].set_position((0, 0, 2.9, np.clip(height, 1.4, 2.9)))
    axes[-1].set_title("Error against time")
    _add_title(figure, result)
    return figure, axes


def overview(result: Result) -> Figure:
    """Return the truth or network, the last estimate, its error, and the error over time.

    With thermometers, centralised kriging and its uncertainty go between them.
    """
    snapshot, is_kriged = snapshot_at(result, None, None), "kriging_sd" in result.data
    panels = panels_for(result, estimates_of(result, None), snapshot.truth)
    figure, axes = panel_grid(result, panels.size, 2 + is_kriged)
    panels.network(axes[0], snapshot)
    panels.estimate(axes[1], snapshot)
    axes[1].set_title(title_at(result, "Ensemble estimate", snapshot.time))
    if isinstance(panels, MapPanels) and "z" in result.data.dims:
        panels.sections(axes[2:4], snapshot)
    if is_kriged:
        MapDrawing(axes[-4], result.map_layers(MapRequest("uncertainty"))).add_colour_bar()
        kriged = result.data.kriging_estimate.sel(time=snapshot.time, method="nearest").values
        panels.estimate(axes[-3], snapshot._replace(estimate=kriged))
        axes[-3].set_title("Centralised kriging")
    panels.error(axes[-2], snapshot)
    axes[-2].set_title(f"Error at {time_label(result, snapshot.time)}")
    show_curves(axes[-1], result)
    move_legend_below(axes[-1])
    return figure.pack()


def snapshots(result: Result, node: NodeId | None) -> Figure:
    """Return one node's estimate at the chosen times. A partial run also shows its last."""
    series, data = estimates_of(result, node), result.data
    panels, times = panels_for(result, series), data.snapshot_time.values.tolist()
    if result.summary["stop_reason"] != "completed" or not times:
        times = sorted({*times, float(series.times[-1])})
    figure, (width, height) = PanelFigure(), panels.size
    columns = min(len(times), 4 if height > 0.75 * width else 2)
    zoom, unit = 0.7 if columns > 2 else 1.15, style.unit_symbol(result.summary["unit"])
    for start in range(0, len(times), columns):
        row = times[start : start + columns]
        axes = figure.add_row(len(row), zoom * width, zoom * height)
        for index, (ax, time) in enumerate(zip(axes, row, strict=True), start):
            snapshot, label = snapshot_at(result, time, node), time_label(result, time)
            panels.estimate(ax, snapshot, key=ax is axes[-1])
            if not math.isnan(snapshot.rmse):
                gap = "\n" if len(label) > 12 and columns > 2 else " "
                label += f":{gap}RMSE {snapshot.rmse:.3g} {unit}"
            ax.set_title(label, fontsize="medium")
            if ax is not axes[0]:
                ax.set_ylabel("")
                ax.tick_params(labelleft=False)
            if index + columns < len(times):
                ax.set_xlabel("")
                ax.tick_params(labelbottom=False)
    if isinstance(panels, TermPanels):
        for ax in figure.axes[1:]:
            ax.sharey(figure.axes[0])
        figure.axes[0].autoscale(axis="y")
    place = ""
    if series.position is not None:
        place = f", at ({', '.join(f'{metres:.1f} m' for metres in series.position)})"
    _add_title(figure, result, series.title + place)
    return figure.pack(column_gap=0.14)


def run_figures(result: Result, node: NodeId | None) -> dict[str, Callable[[], Figure]]:
    """Return what draws each figure. The snapshots are of `node`, or of the first one recorded.

    Of a run that estimated nothing, the network is the overview.
    """
    estimates_of(result, node)  # refuses a node that has no estimate, and says why
    figures: dict[str, Callable[[], Figure]] = {"overview": partial(network_figure, result)}
    if has_estimates(result):
        shown = next(iter(nodes_with_maps(result)), None) if node is None else node
        figures = {
            "overview": partial(overview, result),
            "snapshots": partial(snapshots, result, shown),
            "network": partial(network_figure, result),
            "layers": partial(_layers, result),
        }
    figures["excursions"] = partial(excursions_figure, result)
    data = result.data
    names = run_pictures(has_heights="z" in data.dims, has_limits="alarm_within" in data)
    return {name: draw for name, draw in figures.items() if f"{name}.png" in names}


def _layers(result: Result) -> Figure:
    """Return the figure of the last truth, estimate and error in all layers."""
    last = snapshot_at(result, None, None)
    maps = RunMaps(result, scale_to=last.truth)
    sensors = {"sensor position": maps.nodes.positions[maps.nodes.has_role("sensor")]}
    return layers_figures(
        replace(maps.truth(last), title="Log" if maps.places else "Truth"),
        replace(
            maps.estimate(last),
            title=title_at(result, "Estimate", last.time),
            markers=sensors,
        ),
        replace(maps.error(last), title="Error"),
    )["layers"]


def _add_title(figure: Figure, result: Result, title: str = "") -> None:
    """Give the figure its title, which says why the run ended early if it did."""
    reason, time = result.summary["stop_reason"], result.summary["stop_time"]
    when = run_clock(result).moment(time)
    flag = "" if reason == "completed" else f"Partial run: {reason} at {when}"
    if title or flag:
        figure.suptitle(". ".join(filter(None, [title, flag])), parse_math=False, fontsize=10)


def network_figure(result: Result) -> Figure:
    """Return the link and battery maps, what became of messages, and error against cost."""
    maps = RunMaps(result) if "node_x" in result.data else None
    shown = [maps.delivery(), maps.batteries(), *maps.uplinks()] if maps else []
    figure = PanelFigure()
    axes = [ax for layers in shown[::2] for ax in figure.add_row(2, *panel_size(layers))]
    for ax, layers in zip(axes, shown, strict=True):
        MapDrawing(ax, layers).add_colour_bar()
    outcomes, states = figure.add_row(2, 2.9, 1.5)
    _show_outcomes(outcomes, result)
    _show_states(states, result)
    if has_estimates(result):
        by_bytes, by_joules = figure.add_row(2, 2.9, 1.7)
        _show_cost(by_bytes, result, "bytes_sent", "bytes sent", "B")
        _show_cost(by_joules, result, "joules", "energy used", "J")
    _add_title(figure, result)
    return figure.pack()


def _show_outcomes(ax: Axes, result: Result) -> None:
    summary = result.summary

    def by_reason(key: str, outcome: str) -> dict[str, int]:
        return {f"{outcome}, {why}": count for why, count in summary[key].items()}

    if summary["frames_offered"] is None:
        noun, outcomes = "messages", {"delivered": summary["messages_delivered"]}
        outcomes |= by_reason("messages_lost", "lost")
    else:
        noun, outcomes = "frames", {"received": summary["frames_received"]}
        outcomes |= by_reason("frames_lost", "lost") | by_reason("frames_unsent", "not sent")
    shown = {why: count for k, (why, count) in enumerate(outcomes.items()) if count or not k}
    colours = [style.ENSEMBLE_COLOUR] + [style.NODES_COLOUR] * (len(shown) - 1)
    _show_bars(ax, shown, [f"{count:,}" for count in shown.values()], colours)
    ax.set_title(f"Fate of {noun}" + ", at each receiver" * ("node_delivery" not in result.data))


def _show_states(ax: Axes, result: Result) -> None:
    """Leave out the nodes on the mains, whose listening would hide all else."""
    data, lifetime = result.data, result.summary["lifetime"]
    has_battery = data.node_battery.notnull()
    joules = data.node_joules.where(has_battery | ~has_battery.any()).sum("node")
    states = dict(zip(data.state.values.tolist(), joules.values.tolist(), strict=True))
    _show_bars(ax, states, list(map(energy, states.values())), ["0.45"])
    ax.set_title("Energy from batteries, by state" if has_battery.any() else "Energy by state")
    if lifetime is not None:
        verb = "lasted" if result.summary["first_death"] is not None else "would last"
        ax.set_xlabel(f"The first battery {verb} {time_span(lifetime)}", fontsize=8, loc="left")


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
    if ax.get_yscale() == "log":
        style.use_log_y(ax)
    ax.xaxis.set_major_formatter(EngFormatter(unit))
    ax.xaxis.set_minor_formatter(NullFormatter())
    is_log = ax.get_xscale() == "log"
    ax.xaxis.set_major_locator(LogLocator(numticks=5) if is_log else MaxNLocator(4))
    style.show_grid(ax)
