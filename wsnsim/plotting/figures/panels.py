"""The panels of a run: maps on a site, or else a graph and the coefficients of a linear model."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes

from wsnsim._core.arrays import Floats, Ints
from wsnsim._core.format import counted
from wsnsim.geometry.nodes import Nodes
from wsnsim.plotting import style
from wsnsim.plotting.maps import MapDrawing, panel_aspect
from wsnsim.results.layers import Links, MapLayers, Scale
from wsnsim.results.result import Result
from wsnsim.results.runs.maps import RunMaps
from wsnsim.results.runs.series import EstimateSeries, Snapshot

_MOST_FOR_SPRINGS = 400


class AnimatedArtists(NamedTuple):
    """The artists of a panel that an animation redraws, and how to give them another frame."""

    artists: list[Any]
    update: Callable[[Snapshot], object]


class MapPanels:
    """The truth with the network, an estimate and its error, as maps."""

    def __init__(self, maps: RunMaps, result: Result) -> None:
        self.maps, self._summary = maps, result.summary
        self.aspect = panel_aspect(maps.site)

    def network(self, ax: Axes, first: Snapshot) -> AnimatedArtists:
        """Draw the truth under the network."""
        maps, summary = self.maps, self._summary
        drawn = _show(ax, lambda now: maps.with_network(maps.truth(now), now.time), first, [ax])
        title = f"Truth, with {_size(summary['nodes'], summary['links'])}"
        if maps.places:
            held_out = int(np.sum(maps.places.values["symbol"] != "place"))
            title = f"Logged at {counted(len(maps.places) - held_out, 'node')}"
            title += f",\nand {held_out} held out (□)" if held_out else ""
        ax.set_title(title)
        return drawn

    def estimate(self, ax: Axes, first: Snapshot, bar_beside: Sequence[Axes]) -> AnimatedArtists:
        """Draw an estimate, and beside the axes `bar_beside`, if any, its colour bar."""
        return _show(ax, self.maps.estimate, first, bar_beside)

    def error(self, ax: Axes, first: Snapshot, scale: Scale | None = None) -> AnimatedArtists:
        """Draw an estimate's error, by default on a scale of its own."""
        return _show(ax, partial(self.maps.error, scale=scale), first, [ax])


def _show(
    ax: Axes,
    layers_at: Callable[[Snapshot], MapLayers],
    first: Snapshot,
    bar_beside: Sequence[Axes],
) -> AnimatedArtists:
    drawing = MapDrawing(ax, layers_at(first))
    if bar_beside:
        drawing.add_colour_bar(bar_beside)
    return AnimatedArtists(drawing.artists, lambda now: drawing.update(layers_at(now)))


class TermPanels:
    """The graph, and a dot for each coefficient. Its methods are those of `MapPanels`."""

    aspect = 0.85

    def __init__(self, result: Result, series: EstimateSeries) -> None:
        self._data, self._series = result.data, series
        self._reference = "GLS" if result.summary["reference"] == "gls" else "truth"
        self._size = max(2, min(6, 120 / result.data.term.size))

    def network(self, ax: Axes, first: Snapshot) -> AnimatedArtists:
        show_graph(ax, self._data.link_nodes.values, self._data.node_weight.values)
        return AnimatedArtists([], lambda _: None)

    def estimate(self, ax: Axes, first: Snapshot, bar_beside: Sequence[Axes]) -> AnimatedArtists:
        ax.plot(first.truth, "_", color="black", markersize=2.5 * self._size, label=self._reference)
        dots = self._dots(ax, first.estimate, "coefficient")
        ax.update_datalim([(0, pick(self._series.maps)) for pick in (np.nanmin, np.nanmax)])
        ax.margins(y=0.08)
        if bar_beside:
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
        name_terms(ax, self._data.term.values.tolist())
        ax.set_ylabel(label)
        return dots


def panels_for(
    result: Result, series: EstimateSeries, scale_to: Floats | None = None
) -> MapPanels | TermPanels:
    """Return the panels that suit a run. Given one map of the truth, maps `scale_to` that."""
    if "term" in result.data.dims:
        return TermPanels(result, series)
    return MapPanels(RunMaps(result, series.position, scale_to), result)


def name_terms(ax: Axes, names: Sequence[str]) -> None:
    """Put the terms along the x axis, by name if there is room."""
    ax.set(xlim=(-0.5, len(names) - 0.5), xlabel="term")
    style.show_grid(ax)
    if len(names) <= 20:
        labels = [name if len(name) <= 22 else f"{name[:9]}…{name[-12:]}" for name in names]
        slant: Any = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
        crowded = len(names) * max(map(len, labels)) > 24
        ax.set_xticks(np.arange(len(names)), labels, parse_math=False, **(slant if crowded else {}))


def graph_nodes(ids: Sequence[Any], pairs: Ints) -> Nodes:
    """Place nodes that have no site within ±1: in a ring if dense or many, or else by springs."""
    import networkx as nx

    graph, layout = nx.empty_graph(len(ids)), nx.circular_layout
    if len(ids) <= _MOST_FOR_SPRINGS and 0 < len(pairs) < len(ids) ** 2 / 8:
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
    title = _size(len(nodes), len(pairs))
    layers = MapLayers(scale, title, links=Links(pairs), nodes=nodes, places=places)
    MapDrawing(ax, layers).add_colour_bar()


def _size(nodes: int, links: int) -> str:
    return f"{counted(nodes, 'node')} and {counted(links, 'link')}"
