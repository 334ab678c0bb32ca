"""The result of a run, in memory."""

from __future__ import annotations

import json
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from wsnsim._core.format import counted, user_path
from wsnsim.results.base import Displayed
from wsnsim.results.layers import MapLayers, MapRequest
from wsnsim.results.runs import folder
from wsnsim.results.runs.maps import run_map
from wsnsim.results.storage.output import prepare_output

if TYPE_CHECKING:
    import networkx
    import pandas as pd
    import xarray as xr


class Result(Displayed):
    """A run, or a mapped log. `run`, `map_log` and `load_result` return one.

    Attributes
    ----------
    data : xarray.Dataset
        The contents of result.nc.
    summary : dict
        The contents of summary.json.
    nodes : pandas.DataFrame
        The contents of nodes.csv, indexed by id.
    sources : tuple of Path
        The files that it was computed from, which `save` does not replace.

    Examples
    --------
    >>> import wsnsim
    >>> result = wsnsim.run("paper-field", overrides={"duration": 1, "site.cell": 2})
    >>> result.summary["stop_reason"], len(result.nodes), len(result.graph())
    ('completed', 200, 200)
    >>> result.save("my-run")
    >>> wsnsim.load_result("my-run").summary == result.summary
    True
    """

    def __init__(
        self, data: xr.Dataset, inputs: Mapping[str, bytes], sources: Collection[Path] = ()
    ) -> None:
        self.data = data
        self.summary: dict[str, Any] = json.loads(data.attrs["summary"])
        self.sources = tuple(sources)
        self._inputs = dict(inputs)

    def __repr__(self) -> str:
        summary = self.summary
        return (
            f"<Result of {summary['protocol']} on {counted(summary['nodes'], 'node')}: "
            f"{summary['stop_reason']} at {summary['stop_time']:g} s>"
        )

    @property
    def nodes(self) -> pd.DataFrame:
        """The contents of nodes.csv, indexed by id."""
        data, unit = self.data, self.summary["unit"]
        suffix, per_square = ("", "") if unit == "1" else (f"_{unit}", f"_per_{unit}2")
        columns = {
            "neighbours": np.bincount(data.link_nodes.values.ravel(), minlength=data.node.size),
            "group": data.node_group,
            f"noise{suffix}": data.node_noise,
            "speed": data.node_speed,
            f"weight{per_square}": data.node_weight,
            "updates": data.node_updates,
            "messages_sent": data.node_sent,
            "bytes_sent": data.node_bytes_sent,
            "messages_received": data.node_received,
            **{f"{state}_J": data.node_joules.sel(state=state) for state in data.state.values},
            "lifetime_s": data.node_lifetime,
            f"rmse{suffix}": data.node_final_rmse,
        }
        return self._node_table(columns)

    def _node_table(self, columns: Mapping[str, Any]) -> pd.DataFrame:
        """Return a table of `columns`, after the nodes' positions and roles."""
        import pandas as pd

        data, keys = self.data, {"x_m": "x", "y_m": "y", "lon": "lon", "lat": "lat", "role": "role"}
        first = {name: data[f"node_{key}"] for name, key in keys.items() if f"node_{key}" in data}
        table = {name: np.asarray(values) for name, values in {**first, **columns}.items()}
        return pd.DataFrame(table, pd.Index(data.node.values.tolist(), name="id"))

    def map_layers(self, request: MapRequest) -> MapLayers:
        """Return a map as plain data."""
        return run_map(self, request)

    def graph(self) -> networkx.Graph:
        """Return the network of a run.

        Returns
        -------
        networkx.Graph
            The linked pairs, on the nodes' ids. On a site, each node's `pos` is its (x, y).
        """
        import networkx

        data, ids = self.data, self.data.node.values.tolist()
        graph = networkx.empty_graph(ids)
        graph.add_edges_from((ids[i], ids[j]) for i, j in data.link_nodes.values.tolist())
        if "node_x" in data:
            places = zip(data.node_x.values.tolist(), data.node_y.values.tolist(), strict=True)
            networkx.set_node_attributes(graph, dict(zip(ids, places, strict=True)), "pos")
        return graph

    def save(self, out: str | Path, *, force: bool = False) -> None:
        """Write the data files into a folder. `wsnsim.plot` adds the pictures.

        Parameters
        ----------
        out : str or Path
            A folder that is new or empty.
        force : bool
            Replace other work that wsnsim wrote there. No file of yours is ever replaced.
        """
        path, files = (
            user_path(out),
            folder.data_files(self.data.attrs.get("scenario"), self._inputs),
        )
        prepare_output(path, files, self.sources, force=force)
        folder.write(path, self.data, self.nodes, self._inputs)
