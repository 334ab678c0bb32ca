"""A plan's map: its nodes and routes on the floor plan, over the error to expect."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from wsnsim._core.arrays import Floats
from wsnsim.geometry.nodes import Nodes
from wsnsim.results.layers import MapLayers, MapLinks, MapZone, Scale, node_symbols, site_layers

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

_MOST_BLIND_SPOTS = 60


def plan_layers(
    summary: Mapping[str, Any], table: pd.DataFrame, data: xr.Dataset, *, network: bool
) -> MapLayers:
    """Return the map of a plan whose nodes are in `table`, and with `network` its routes too."""
    import shapely

    errors = data.uncertainty.values
    areas = summary["constraints"]
    nodes = _nodes(summary, table, data)
    zones = [MapZone(shapely.from_wkt(area)) for area in areas["no_mount"]]
    zones += [MapZone(shapely.from_wkt(z["area"]), z["weight"]) for z in areas["zones"]]
    markers = _markers(summary, nodes, data)
    return site_layers(
        data,
        Scale("expected error", summary["unit"], np.nanmin(errors), np.nanmax(errors)),
        title="Expected error",
        raster=errors,
        mounts=shapely.from_wkt(data.attrs.get("mounts")),
        doors=shapely.from_wkt(data.attrs.get("doors")),
        zones=zones,
        nodes=nodes,
        markers={symbol: points for symbol, points in markers.items() if len(points)},
        **(_links(data) if network else {}),
    )


def _nodes(summary: Mapping[str, Any], table: pd.DataFrame, data: xr.Dataset) -> Nodes:
    is_base = table.index.isin(summary["bases"]) | (table.role == "base")
    roles = table.role.where(~is_base, "base")
    is_existing = ~table.index.isin(summary["new_nodes"]) & (not summary["question"]["evaluate"])
    points = table[[axis for axis in "xyz" if axis in data.dims]].to_numpy()
    names = tuple(table["name"]) if "name" in table else None
    columns = {"symbol": node_symbols(roles, is_base, is_existing)}
    return Nodes(tuple(table.index), points, tuple(roles), columns, names=names)


def _markers(summary: Mapping[str, Any], nodes: Nodes, data: xr.Dataset) -> dict[str, Floats]:
    markers = {"cut node": nodes.positions[nodes.rows(summary["cut_nodes"])]}
    markers |= source_markers(json.loads(data.attrs.get("sources", "[]")))
    if "scored_at" in data:
        return markers | {"scored place": data.scored_at.values}
    spots = summary["blind_spots"][:_MOST_BLIND_SPOTS]
    markers["blind spot"] = np.array([[at[k] for k in "xyz" if k in at] for at in spots])
    return markers | {"candidate": np.asarray(data.get("candidates", []))}


def source_markers(sources: Sequence[Mapping[str, Any]]) -> dict[str, Floats]:
    """Return the points of the warm sources and of the cold ones, by their symbols."""
    kinds = sorted({each["kind"] for each in sources}, reverse=True)
    return {f"{k} source": np.array([it["at"] for it in sources if it["kind"] == k]) for k in kinds}


def _links(data: xr.Dataset) -> dict[str, MapLinks]:
    """Return the routes and their spares. A plan of format 1 knows only which nodes are linked."""
    if "route_nodes" not in data:
        return {"links": MapLinks(data.link_nodes.values.reshape(-1, 2))}
    return {
        "links": MapLinks(data.route_nodes.values.reshape(-1, 2), "route"),
        "spare_links": MapLinks(data.spare_route_nodes.values.reshape(-1, 2), "spare route"),
    }
