"""A map as plain data, which every result can give and every renderer can draw."""

from __future__ import annotations

import json
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from wsnsim._core.arrays import Bools, Floats, Ints, NodeId
from wsnsim._core.errors import InputError
from wsnsim._core.format import as_typed
from wsnsim.geometry.nodes import Nodes

if TYPE_CHECKING:
    import shapely
    import xarray as xr


class Scale(NamedTuple):
    """What the colours of a map stand for."""

    label: str
    unit: str
    low: float
    high: float
    palette: Literal["temperature", "diverging", "sequential", "delivery"] = "sequential"
    is_open: bool = False
    """Whether values may lie beyond its ends."""
    linear_within: float | None = None
    """If given, the scale is logarithmic beyond this distance from zero."""


class CellGrid(NamedTuple):
    """The centres of a raster's square cells, and their side, in metres."""

    x: Floats
    y: Floats
    cell: float
    z: Floats | None = None
    """The heights of its layers, if it has any."""
    rise: float | None = None
    """In a vertical section, the height of a cell."""


class MapZone(NamedTuple):
    """An area that has a weight in a plan's score. Without one, no node may be mounted there."""

    area: shapely.Geometry
    weight: float | None = None


class MapLinks(NamedTuple):
    """Each array has shape (links, 2), with a column for each end."""

    pairs: Ints
    """Rows of the map's nodes."""
    label: str = "link"
    heard: Bools | None = None
    """Whether there is a link from that end."""
    delivery: Floats | None = None
    """The percentage that arrives from that end. If given, links are coloured by it."""
    margin: Floats | None = None
    """The link margin from that end in dB, or NaN where that has no meaning."""


@dataclass(frozen=True)
class MapLayers:
    """A map's layers, from the bottom up. Any may be absent. A graph has no `outline`.

    A symbol is a name such as "relay" or "blind spot", for which `plotting.style` has the look.
    """

    scale: Scale
    title: str = ""
    grid: CellGrid | None = None
    raster: Floats | None = None
    """Shape (y, x) or (z, y, x), from the south-west, and NaN off the site."""
    outline: shapely.Geometry | None = None
    walls: shapely.Geometry | None = None
    mounts: shapely.Geometry | None = None
    """What can hold a node."""
    doors: shapely.Geometry | None = None
    labels: Sequence[tuple[str, float, float]] = ()
    """The names of rooms and mounts, each with its x and y."""
    zones: Sequence[MapZone] = ()
    spare_links: MapLinks | None = None
    links: MapLinks | None = None
    nodes: Nodes | None = None
    """With the column `symbol`."""
    places: Nodes | None = None
    """Points with the columns `symbol` and `value`, which is coloured on the `scale`."""
    markers: Mapping[str, Floats] = field(default_factory=dict)
    """Further points, by symbol."""
    axes: tuple[str, str] = ("x", "y")
    """The coordinates that run to the right and upward."""


class MapRequest(NamedTuple):
    """Which map is wanted of a result's `map_layers`. The fields are those of `draw_map`."""

    what: str | None = None
    time: float | str | None = None
    node: NodeId | None = None
    network: bool = False

    def choose(self, owner: str, maps: Sequence[str], *unused: str) -> str:
        """Return `what`, by default the first of the `owner`'s `maps`. Refuse `unused` fields."""
        if self.what is not None and self.what not in maps:
            known = " or ".join(map(as_typed, maps))
            raise InputError(f"{owner} has no map of {as_typed(self.what)}; `what` can be {known}")
        for name in unused:
            if getattr(self, name) is not None:
                raise InputError(f"{owner} has one map for all {name}s; leave `{name}` out")
        return self.what or maps[0]


def site_layers(data: xr.Dataset, scale: Scale, **layers: Any) -> MapLayers:
    """Return the site of a stored run, mapped log or plan, with further `layers`."""
    import shapely

    heights = data.z.values if "z" in data.dims else None
    grid = CellGrid(data.x.values, data.y.values, float(data.attrs["cell"]), heights)
    outline, walls = (shapely.from_wkt(data.attrs.get(key)) for key in ("outline", "walls"))
    labels = [(each["text"], *each["at"]) for each in json.loads(data.attrs.get("labels", "[]"))]
    return MapLayers(scale, grid=grid, outline=outline, walls=walls, labels=labels, **layers)


def stored_points(data: xr.Dataset, axis: str) -> Floats:
    """Return the positions of a dataset's nodes or places, with their heights if they have any."""
    return np.column_stack([data[name] for k in "xyz" if (name := f"{axis}_{k}") in data])


def stored_nodes(data: xr.Dataset, axis: str, symbol: Any) -> Nodes:
    """Return the nodes or places of a dataset, given a symbol for each or one for all."""
    points = stored_points(data, axis)
    roles = tuple(data[f"{axis}_role"].values.tolist()) if f"{axis}_role" in data else None
    symbols = np.broadcast_to(symbol, len(points))
    return Nodes(tuple(data[axis].values.tolist()), points, roles, {"symbol": symbols})


def temperature_scale(unit: str, *arrays: Any, below: float = 0.05) -> Scale:
    """Return a scale that holds all values, with a margin `below` so that none comes out black."""
    low, high = (float(pick([pick(each) for each in arrays])) for pick in (np.nanmin, np.nanmax))
    is_flat = high - low <= 1e-6 * max(1, abs(high))
    low, high = (low - 1, high + 1) if is_flat else (low - below * (high - low), high)
    return Scale("temperature", unit, low, high, "temperature", is_open=True)


def deviation_scale(unit: str, deviations: Floats) -> Scale:
    """Return a scale from zero to the greatest standard deviation."""
    return Scale("deviation", unit, 0, _largest(deviations) or 1.0)


def error_scale(unit: str, errors: Floats) -> Scale:
    """Return a linear scale, centred on zero, that just holds one map of errors."""
    largest = _largest(errors) or 1.0
    return Scale("estimate − truth", unit, -largest, largest, "diverging")


def log_error_scale(unit: str, errors: Iterable[Floats]) -> Scale:
    """Return one scale, logarithmic to either side of zero, that shows all maps of `errors`."""
    largest = [size for size in map(_largest, errors) if 0 < size < math.inf] or [1.0]
    top = math.ceil(math.log10(max(largest)) - 0.2)
    bottom = math.floor(math.log10(min(largest)) - 0.2)
    linear_within = 10.0 ** min(max(bottom, top - 4), top - 1)
    scale = error_scale(unit, np.array(10.0**top))
    return scale._replace(is_open=True, linear_within=linear_within)


def _largest(values: Floats) -> float:
    return float(np.nanmax(np.abs(values), initial=0))


def node_symbols(roles: ArrayLike, is_base: ArrayLike, is_kept: ArrayLike = False) -> np.ndarray:
    """Return each node's symbol: a base's, or else its role's, which shows if a plan kept it."""
    roles = np.asarray(roles, str)
    return np.where(is_base, "base", np.where(is_kept, np.char.add("existing ", roles), roles))
