"""The result of a run, in memory."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr

from wsnsim.results import folder

if TYPE_CHECKING:
    import networkx


class Result:
    """What `run` returns and `load_result` reads."""

    def __init__(self, data: xr.Dataset, inputs: Mapping[str, bytes]) -> None:
        self.data = data
        """The contents of result.nc."""
        self.summary: dict[str, Any] = json.loads(data.attrs["summary"])
        """The contents of summary.json."""
        self._inputs = dict(inputs)

    def __repr__(self) -> str:
        summary = self.summary
        return (
            f"<Result of {summary['protocol']} on {summary['nodes']} nodes: "
            f"{summary['stop_reason']} at {summary['stop_time']:g} s, "
            f"ensemble error {summary['ensemble_error']:.3g} {summary['unit']}>"
        )

    @property
    def nodes(self) -> pd.DataFrame:
        """The contents of nodes.csv, indexed by id."""
        data, unit = self.data, self.summary["unit"]
        columns = {
            "x_m": data.node_x,
            "y_m": data.node_y,
            "neighbours": np.bincount(data.link_nodes.values.ravel(), minlength=data.node.size),
            "group": data.node_group,
            f"noise_{unit}": data.node_noise,
            "speed": data.node_speed,
            f"weight_per_{unit}2": data.node_weight,
            "updates": data.node_updates,
            "messages_sent": data.node_sent,
            "bytes_sent": data.node_bytes_sent,
            "messages_received": data.node_received,
            f"rmse_{unit}": data.node_final_rmse,
        }
        index = pd.Index(data.node.values.tolist(), name="id")
        return pd.DataFrame({name: np.asarray(values) for name, values in columns.items()}, index)

    def graph(self) -> "networkx.Graph":
        """Return the links as a graph on the nodes' ids. Each node's `pos` is its (x, y)."""
        import networkx

        ids, x, y = (self.data[name].values.tolist() for name in ("node", "node_x", "node_y"))
        graph = networkx.Graph()
        graph.add_nodes_from((name, {"pos": (x[k], y[k])}) for k, name in enumerate(ids))
        graph.add_edges_from((ids[i], ids[j]) for i, j in self.data.link_nodes.values.tolist())
        return graph

    def save(self, out: str | Path, *, force: bool = False) -> None:
        """Write the data files into the folder `out`, which must be new or empty unless `force`."""
        folder.claim(Path(out), force=force)
        folder.write(Path(out), self.data, self.nodes, self._inputs)
