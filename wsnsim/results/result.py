"""The result of a run, in memory."""

from __future__ import annotations

import json
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from wsnsim._core.format import counted
from wsnsim._core.paths import user_path
from wsnsim.results.base import Displayed
from wsnsim.results.runs import folder
from wsnsim.results.storage.output import claim, protect

if TYPE_CHECKING:
    import networkx
    import pandas as pd
    import xarray as xr


class Result(Displayed):
    """What `run` returns and `load_result` reads."""

    def __init__(
        self, data: xr.Dataset, inputs: Mapping[str, bytes], sources: Collection[Path] = ()
    ) -> None:
        self.data = data
        """The contents of result.nc."""
        self.summary: dict[str, Any] = json.loads(data.attrs["summary"])
        """The contents of summary.json."""
        self.sources = tuple(sources)
        """The files that it was computed from, which `save` does not replace."""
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
        import pandas as pd

        data, unit = self.data, self.summary["unit"]
        suffix, per_square = ("", "") if unit == "1" else (f"_{unit}", f"_per_{unit}2")
        columns = {
            **{f"{axis}_m": data[f"node_{axis}"] for axis in "xy" if f"node_{axis}" in data},
            **{
                name: data[f"node_{name}"]
                for name in ("lon", "lat", "role")
                if f"node_{name}" in data
            },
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
        index = pd.Index(data.node.values.tolist(), name="id")
        return pd.DataFrame({name: np.asarray(values) for name, values in columns.items()}, index)

    def graph(self) -> networkx.Graph:
        """Return the linked pairs as a graph on the nodes' ids. On a site, `pos` is (x, y)."""
        import networkx

        data, ids = self.data, self.data.node.values.tolist()
        graph = networkx.empty_graph(ids)
        graph.add_edges_from((ids[i], ids[j]) for i, j in data.link_nodes.values.tolist())
        if "node_x" in data:
            places = zip(data.node_x.values.tolist(), data.node_y.values.tolist(), strict=True)
            networkx.set_node_attributes(graph, dict(zip(ids, places, strict=True)), "pos")
        return graph

    def save(self, out: str | Path, *, force: bool = False) -> None:
        """Write the data files into the folder `out`, which must be new or empty unless `force`."""
        path = user_path(out)
        protect(
            path, folder.data_files(self.data.attrs.get("scenario"), self._inputs), self.sources
        )
        claim(path, force=force)
        folder.write(path, self.data, self.nodes, self._inputs)
