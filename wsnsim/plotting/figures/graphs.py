"""A network that has no geometry."""

import math

import networkx as nx
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import LogNorm, Normalize

from wsnsim._core.arrays import Floats, Ints
from wsnsim._core.format import counted
from wsnsim.plotting import style

_MOST_FOR_SPRINGS = 400


def graph_layout(count: int, pairs: Ints) -> Floats:
    """Place nodes within ±1: in a ring if they are dense or many, or else by springs."""
    graph = nx.empty_graph(count)
    if count <= _MOST_FOR_SPRINGS and 0 < len(pairs) < count**2 / 8:
        graph.add_edges_from(pairs.tolist())
        places = (
            nx.kamada_kawai_layout(graph)
            if nx.is_connected(graph)
            else nx.spring_layout(graph, seed=1)
        )
    else:
        places = nx.circular_layout(graph)
    return np.array([places[node] for node in range(count)])


def show_graph(ax: Axes, pairs: Ints, weights: Floats) -> None:
    """Draw nodes coloured by weight."""
    count = len(weights)
    points = graph_layout(count, pairs)
    if len(pairs) <= style.MOST_LINKS:
        width = 0.7 * min(1, math.sqrt(150 / max(len(pairs), 1)))
        ax.add_collection(LineCollection(list(points[pairs]), colors="0.55", linewidths=width))
    least, most = weights.min(), weights.max()
    scale = LogNorm(least, most) if most > 10 * least else Normalize(0, most)
    size = 60 * min(1, 25 / count) + 4
    dots = ax.scatter(
        points[:, 0],
        points[:, 1],
        size,
        weights,
        norm=scale,
        cmap=style.TEMPERATURE_COLOURS,
        zorder=3,
    )
    dots.set(edgecolor="black", linewidth=0.4, clip_on=False)
    ax.figure.colorbar(dots, ax=ax, label="weight q", pad=0.03)
    ax.set(aspect="equal", title=f"{counted(count, 'node')} and {counted(len(pairs), 'link')}")
    ax.set_axis_off()
