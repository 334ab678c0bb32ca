"""Maps as the app's scripts take them, in the form and the colours of the offline pages."""

import numpy as np

from wsnsim.plotting.html.maps import CellSample, colour_scale, serialise
from wsnsim.plotting.html.page import Data, pack
from wsnsim.plotting.style import LEGEND_LABELS, unit_symbol
from wsnsim.results.layers import MapLayers, MapLinks, Scale

__all__ = ["scene_of", "unit_symbol"]

_MOST_CELLS = 40_000
_MARGINS = Scale("link margin", "dB", 0, 20)
_WEAK_TO_STRONG = [(230, 20, 20), (255, 160, 40), (255, 255, 255)]
"""On a map of any colours, the links that need attention are the ones that have a colour."""


def scene_of(layers: MapLayers, margins: MapLinks | None = None) -> Data:
    """Return a map as plain data for JSON, thinned to a size that is quick to send and draw.

    `margins` are links among the map's nodes that have a `margin`.
    """
    cells = CellSample.of(layers.grid, _MOST_CELLS) if layers.grid else None
    data, rows, *_ = serialise(layers, cells)
    nodes = layers.nodes.take(rows) if layers.nodes else None
    data |= {
        "quantity": layers.scale.label + ", log scale" * bool(layers.scale.linear_within),
        "legend": LEGEND_LABELS,
        "ids": [*map(str, nodes.ids)] if nodes else [],
    }
    if nodes and "pinned" in nodes.values:
        data["pinned"] = pack(nodes.values["pinned"], "u1")
    if margins and margins.margin is not None:
        kept = np.isin(margins.pairs, rows).all(axis=1)
        data["margins"] = {
            "ends": pack(np.searchsorted(rows, margins.pairs[kept]), "u2"),
            "values": pack(margins.margin[kept].min(axis=1), "f4"),
            "ramp": colour_scale(_MARGINS) | {"label": _MARGINS.unit, "colours": _margin_colours()},
        }
    return data


def _margin_colours() -> Data:
    steps = np.linspace(0, 2, 256)
    channels = [np.interp(steps, range(3), each) for each in np.transpose(_WEAK_TO_STRONG)]
    return pack(np.column_stack(channels).round(), "u1")
