"""A plan, as plain data and in its folder."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from wsnsim._core.errors import InputError
from wsnsim._core.format import counted, shortened
from wsnsim.geometry.distance import distance
from wsnsim.results.base import Output
from wsnsim.results.layers import MapLayers, MapRequest
from wsnsim.results.plans import words
from wsnsim.results.plans.layers import plan_layers
from wsnsim.results.result import read_inputs
from wsnsim.results.runs.folder import REPORT, SCENARIO
from wsnsim.results.storage.atomic import Content
from wsnsim.results.storage.csv import from_csv, to_csv
from wsnsim.results.storage.netcdf import write_netcdf
from wsnsim.results.storage.summary import repeats, to_json
from wsnsim.results.storage.versions import require_format

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

SUMMARY = "design.json"
POSITIONS = "positions.csv"
LINKS = "links.csv"
PARTS = "parts.csv"
INSTALLATION = "installation.csv"
GEOJSON = "positions.geojson"
UNCERTAINTY = "uncertainty.nc"
_PICTURES = ("plan.png", "budget.png", "options.png", "layers.png", REPORT)
FILES = (SUMMARY, SCENARIO, POSITIONS, LINKS, PARTS, INSTALLATION, GEOJSON, UNCERTAINTY, *_PICTURES)
"""All that a plan may write beside its `inputs/`. They are checked before the search."""
_TEXT_COLUMNS = (
    *("name", "role", "power", "status", "room", "mount", "wall_1", "wall_2"),
    *("sends_to", "spare", "neighbours", "spreading_factor"),
)
_INSTALLATION_OF_FORMAT_1 = {"x": "x_m", "y": "y_m", "lon": "longitude", "lat": "latitude"}


@dataclass(frozen=True, eq=False, repr=False)
class Plan(Output):
    """Where the nodes go, and the error to expect. `design` and `load_plan` return one.

    It prints as the command's report. `save` writes a folder that `run` takes as a scenario.

    Attributes
    ----------
    summary : dict
        The contents of design.json.
    nodes : pandas.DataFrame
        The contents of positions.csv, indexed by id.
    data : xarray.Dataset
        The contents of uncertainty.nc: the expected error of each cell.
    links : pandas.DataFrame
        The contents of links.csv: the links that have enough margin to rely on.
    parts : pandas.DataFrame
        The contents of parts.csv: what to buy.
    passed : bool
        Whether the trial runs show that every requirement is met.
    installation : pandas.DataFrame
        The contents of installation.csv: where each node goes, its neighbours and its settings.

    Methods
    -------
    save(out, *, force=False)
        As for `Result`.

    Examples
    --------
    >>> import wsnsim
    >>> small = {"duration": 600, "site.cell": 2}
    >>> plan = wsnsim.design("greenhouse", evaluate=True, overrides=small)
    >>> plan.save("my-plan")
    >>> wsnsim.load_plan("my-plan") == plan
    True
    """

    summary: dict[str, Any]
    nodes: pd.DataFrame
    data: xr.Dataset
    links: pd.DataFrame
    installation: pd.DataFrame
    scenario_files: Mapping[str, bytes]
    """The scenario, positions.csv and the inputs, by their paths in the plan's folder."""

    @property
    def passed(self) -> bool:
        """Whether the trial runs show that every requirement is met. With none, it is true."""
        return bool(self.summary.get("passed", True))

    @property
    def parts(self) -> pd.DataFrame:
        """The contents of parts.csv: the `count`, `price` and `total` of each `part` to buy."""
        import pandas as pd

        return pd.DataFrame(self.summary["parts"], columns=["part", "count", "price", "total"])

    @property
    def is_cut_short(self) -> bool:
        """Whether `design` was cancelled. What was not measured by then is None in `summary`."""
        return words.is_cut_short(self.summary)

    def map_layers(self, request: MapRequest) -> MapLayers:
        """Return the nodes over the expected error, as plain data."""
        request.choose("a plan", ["uncertainty"], "time", "node")
        return plan_layers(self.summary, self.nodes, self.data, network=request.network)

    def _files(self) -> dict[str, Content]:
        return {
            SUMMARY: to_json(self.summary),
            LINKS: to_csv(self.links, index=False),
            PARTS: to_csv(self.parts, index=False),
            INSTALLATION: to_csv(self.installation),
            UNCERTAINTY: lambda path: write_netcdf(self.data, path),
            **({GEOJSON: to_json(_geojson(self))} if self.summary["crs"] else {}),
            **self.scenario_files,
        }

    def _is_in(self, folder: Path) -> bool:
        is_worse = self.is_cut_short and holds_complete_plan(folder, self.summary)
        return repeats(folder / SUMMARY, self.summary) and not is_worse

    def __repr__(self) -> str:
        return "\n".join([*words.verdict(self.summary), *words.details(self.summary)])


def holds_complete_plan(folder: Path, provenance: Mapping[str, Any]) -> bool:
    """Say whether `folder` has the plan with this `provenance`, and not one that was cut short."""
    file = folder / SUMMARY
    return repeats(file, provenance) and not words.is_cut_short(json.loads(file.read_bytes()))


def read_plan(folder: Path) -> Plan:
    """Return the plan that is saved in `folder`."""
    import xarray as xr

    folder = folder.parent if folder.name == SUMMARY else folder
    if not (folder / SUMMARY).is_file():
        raise InputError(
            f"{folder / SUMMARY} does not exist; name a folder that `wsnsim design` wrote"
        )
    try:
        summary = json.loads((folder / SUMMARY).read_bytes())
        require_format(folder / SUMMARY, summary["format"])
        data = xr.load_dataset(folder / UNCERTAINTY, engine="h5netcdf")
        files = {name: (folder / name).read_bytes() for name in (SCENARIO, POSITIONS)}
        ids = {str(name): name for group in summary["groups"] for name in group}
        nodes = _read_table(files[POSITIONS], ids).set_index("id")
        if len(nodes) != summary["nodes"]:
            raise ValueError(f"{POSITIONS} has {counted(len(nodes), 'row')}")
        if summary["format"] == 1:
            summary, links = _from_format_1(summary, nodes, data)
            installation = nodes.rename(columns=_INSTALLATION_OF_FORMAT_1)
        else:
            links = _read_table((folder / LINKS).read_bytes(), ids)
            installation = _read_table((folder / INSTALLATION).read_bytes(), ids).set_index("id")
    except InputError:
        raise
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise InputError(
            f"the plan in {folder} is damaged or was edited ({shortened(str(error), 200)}); "
            "score its scenario anew, with `wsnsim design` and `evaluate`"
        ) from None
    return Plan(summary, nodes, data, links, installation, files | read_inputs(folder))


def _read_table(content: bytes, ids: Mapping[str, Any]) -> pd.DataFrame:
    """Read a plan's CSV file. `ids` gives each id its type back, since "7" and 7 look alike."""
    parsers: dict[str, Callable[[str], Any]] = dict.fromkeys(["id", "a", "b"], ids.__getitem__)
    return from_csv(content, parsers | dict.fromkeys(_TEXT_COLUMNS, str))


def _from_format_1(
    summary: dict[str, Any], nodes: pd.DataFrame, data: xr.Dataset
) -> tuple[dict[str, Any], pd.DataFrame]:
    """Return the summary and the links of a plan that has no margins and no trial runs."""
    import pandas as pd

    unknown = dict.fromkeys(["reliable_links", "reliable_components", "verified"])
    errors = dict.fromkeys(["score", "fresh_error"], summary["expected_error"])
    first, second = data.link_nodes.values.reshape(-1, 2).T
    points = nodes[["x", "y"]].to_numpy()
    links = {"a": nodes.index[first], "b": nodes.index[second]}
    links["distance_m"] = distance(points[first], points[second]).round(3)
    table = pd.DataFrame(links).assign(margin_db=np.nan, delivery=np.nan)
    prices = {"sensor": 1.0, "relay": summary["constraints"]["relay_cost"]}
    parts = [
        {"part": part, "count": count, "price": price, "total": count * price}
        for part, price in prices.items()
        if (count := summary[f"new_{part}s"])
    ]
    bases = [] if summary["base"] is None else [summary["base"]]
    return summary | errors | unknown | {"parts": parts, "bases": bases}, table


def _geojson(plan: Plan) -> dict[str, Any]:
    new = set(plan.summary["new_nodes"])
    features = [
        {
            "type": "Feature",
            "geometry": {"type": "Point", "coordinates": [node["lon"], node["lat"]]},
            "properties": {"id": node["id"], "role": node["role"], "new": node["id"] in new}
            | {key: node[key] for key in ("name", "z") if key in node},
        }
        for node in plan.nodes.reset_index().to_dict("records")
    ]
    return {"type": "FeatureCollection", "features": features}
