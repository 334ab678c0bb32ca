"""The variables of a stored dataset, each with its dimensions, unit and meaning."""

from typing import Any

from wsnsim.geometry.nodes import Nodes

Entry = tuple[str, Any, str | None, str]
"""A variable's dimensions, values, unit and meaning."""
Entries = dict[str, Entry]


def positions_of(name: str, nodes: Nodes) -> Entries:
    """Return where the nodes, places or probes are."""
    x, y, *z = nodes.positions.T.copy()
    entries: Entries = {
        f"{name}_x": (name, x, "m", "position, eastward"),
        f"{name}_y": (name, y, "m", "position, northward"),
    }
    if z:
        entries[f"{name}_z"] = (name, z[0], "m", "height above the floor or ground")
    if "degrees" in nodes.values:
        lon, lat = nodes.values["degrees"].T.copy()
        entries[f"{name}_lon"] = (name, lon, "degrees_east", "longitude")
        entries[f"{name}_lat"] = (name, lat, "degrees_north", "latitude")
    return entries


def to_xarray(entries: Entries) -> dict[str, Any]:
    """Return entries as xarray takes them."""
    return {
        name: (axes.split(), values, {"long_name": meaning} | ({"units": unit} if unit else {}))
        for name, (axes, values, unit, meaning) in entries.items()
    }
