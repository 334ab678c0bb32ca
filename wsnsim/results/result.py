"""The result of a run, in memory and in its folder."""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from wsnsim._core.errors import InputError
from wsnsim._core.format import counted, user_path
from wsnsim._core.version import VERSION
from wsnsim.results import suspects
from wsnsim.results.base import Displayed
from wsnsim.results.layers import MapLayers, MapRequest
from wsnsim.results.model import MODEL
from wsnsim.results.runs import excursions
from wsnsim.results.runs.clock import run_clock
from wsnsim.results.runs.folder import DATA, INPUTS, SCENARIO
from wsnsim.results.runs.maps import run_map
from wsnsim.results.storage.csv import to_csv
from wsnsim.results.storage.netcdf import read_netcdf, write_netcdf
from wsnsim.results.storage.output import prepare_output, replace_work
from wsnsim.results.storage.versions import require_format

if TYPE_CHECKING:
    import networkx
    import pandas as pd
    import xarray as xr

_UPLINK_COLUMNS = {
    "spreading_factor": "node_spreading_factor",
    "tx_power_dBm": "node_tx_power",
    "delivery": "node_delivery",
}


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
    suspects : pandas.DataFrame
        The contents of suspects.csv: when each sensor disagreed with its neighbours, and how far.
    excursions : pandas.DataFrame
        The contents of excursions.csv, if the run has limits: what left them, and who noticed.
    sources : tuple of Path
        The files that it was computed from, which `save` does not replace.

    Methods
    -------
    save(out, *, force=False)
        Writes the data files into a folder. `plot` adds the pictures.
    graph()
        Returns a run's network as a networkx graph. On a site, each node has its `pos`.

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
            f"{summary['stop_reason']} at {run_clock(self).moment(summary['stop_time'])}>"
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
            **{name: data[key] for name, key in _UPLINK_COLUMNS.items() if key in data},
            **{f"{state}_J": data.node_joules.sel(state=state) for state in data.state.values},
            "total_J": data.node_joules.sum("state"),
            "lifetime_s": data.node_lifetime,
            f"rmse{suffix}": data.node_final_rmse,
            **{k: data[f"node_{k}"] for k in ("alarms", "false_alarms") if f"node_{k}" in data},
        }
        return self._node_table(columns)

    @property
    def suspects(self) -> pd.DataFrame:
        """The contents of suspects.csv, indexed by id."""
        return suspects.to_table(self.data, self.summary["unit"])

    @property
    def excursions(self) -> pd.DataFrame:
        """The contents of excursions.csv, numbered from 1."""
        if "alarm_within" not in self.data:
            raise InputError("only a run with limits has excursions; set alarm.low or alarm.high")
        return excursions.to_table(self.data, self.summary["unit"])

    def _node_table(self, columns: Mapping[str, Any]) -> pd.DataFrame:
        """Return a table of `columns`, after the nodes' positions and roles."""
        import pandas as pd

        data = self.data
        keys = {"x_m": "x", "y_m": "y", "z_m": "z", "lon": "lon", "lat": "lat", "role": "role"}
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
            The linked pairs, on the nodes' ids. On a site, each node's `pos` is its (x, y),
            in plan view.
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
        folder, files = user_path(out), data_files(self.data.attrs.get("scenario"), self._inputs)
        prepare_output(folder, files | self.further_files(), self.sources, force=force)
        write_result(self, folder)

    def further_files(self) -> dict[str, bytes]:
        """Return the data files that not every result has."""
        files = {suspects.SUSPECTS: to_csv(self.suspects)} if "suspect" in self.data else {}
        if "alarm_within" in self.data:
            files[excursions.EXCURSIONS] = to_csv(self.excursions)
        return files


def data_files(scenario: str | None, inputs: Mapping[str, bytes]) -> dict[str, bytes | None]:
    """Return the names of a result's data files, with the bytes of those known before the work."""
    stated = {} if scenario is None else {SCENARIO: scenario.encode()}
    return {**stated, **dict.fromkeys(("summary.json", "nodes.csv", DATA)), **inputs}


def stop_reason_in(folder: Path, scenario: str, inputs: Mapping[str, bytes]) -> str | None:
    """Return the stop reason of the run in `folder`, if running this scenario would repeat it."""
    stored, files = _attributes(folder), {SCENARIO: scenario.encode(), **inputs}
    if (stored.get("scenario"), stored.get("version")) != (scenario, VERSION):
        return None
    try:
        same = all((folder / name).read_bytes() == content for name, content in files.items())
    except OSError:
        return None
    return stored["stop_reason"] if same else None


def write_result(
    result: Result, folder: Path, *, afresh: bool = False, keep: Collection[str] = ()
) -> None:
    """Write a result's data files in place of the earlier work, but for the names in `keep`.

    The pictures and trace of the very same result stay too, unless it is written `afresh`.
    """
    data = result.data
    is_same = not afresh and _outcome(_attributes(folder)) == _outcome(data.attrs)
    files: dict[str, Any] = {
        **data_files(data.attrs.get("scenario"), result._inputs),
        "summary.json": f"{data.attrs['summary']}\n".encode(),
        "nodes.csv": to_csv(result.nodes),
        DATA: lambda path: write_netcdf(data, path),
        **result.further_files(),
    }
    replace_work(folder, files, lambda name: is_same or name in keep)


def _attributes(folder: Path) -> dict[str, Any]:
    import xarray as xr

    try:
        with xr.open_dataset(folder / DATA, engine="h5netcdf") as data:
            return dict(data.attrs)
    except (OSError, ValueError, KeyError, RuntimeError):
        return {}


def _outcome(attributes: Mapping[str, Any]) -> tuple[Any, ...]:
    """Return what tells one run from another: its scenario, and its summary but for CPU time."""
    summary = re.sub(r'"cpu_seconds": [^,]*', "", attributes.get("summary", ""))
    return attributes.get("scenario"), summary


def read_result(path: Path) -> tuple[xr.Dataset, dict[str, bytes]]:
    """Return the dataset and the copied inputs of a run, given its folder or its result.nc."""
    file = path / DATA if path.is_dir() else path
    if not file.is_file():
        raise InputError(f"{file} does not exist; name a folder that `wsnsim run` wrote")
    try:
        data = read_netcdf(file)
    except (OSError, ValueError, KeyError, RuntimeError):
        raise InputError(f"{file} is damaged or is not a result; run its scenario again") from None
    if not any({"format", "summary", key} <= data.attrs.keys() for key in ("scenario", "kind")):
        raise InputError(f"{file} is not a wsnsim result; name a folder that `wsnsim run` wrote")
    require_format(file, data.attrs["format"])
    if "scenario" not in data.attrs:
        model = file.with_name(MODEL)
        return data, {MODEL: model.read_bytes()} if model.is_file() else {}
    return data, read_inputs(file.parent)


def read_inputs(folder: Path) -> dict[str, bytes]:
    """Return the copies of a scenario's files in a run's or a plan's folder, by their paths."""
    copies = (copy for copy in (folder / INPUTS).rglob("*") if copy.is_file())
    return {copy.relative_to(folder).as_posix(): copy.read_bytes() for copy in copies}
