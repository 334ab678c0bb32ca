"""A run's folder: which files are in it, and writing and reading them."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wsnsim._core.errors import InputError
from wsnsim._core.version import VERSION
from wsnsim.results.model import MODEL
from wsnsim.results.runs.dataset import FORMAT
from wsnsim.results.storage.csv import to_csv
from wsnsim.results.storage.netcdf import write_netcdf
from wsnsim.results.storage.output import replace_work
from wsnsim.results.storage.versions import require_format

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

DATA = "result.nc"
SCENARIO = "scenario.toml"
TRACE = "trace.csv"
CAPTURE = "frames.pcap"
ANIMATION = "convergence.gif"
MAP_ANIMATION = "map.gif"
REPORT = "report.html"
INPUTS = "inputs"
FIGURE_FORMATS = ("png", "pdf", "svg")


def data_files(scenario: str | None, inputs: Mapping[str, bytes]) -> dict[str, bytes | None]:
    """Return the names of a result's data files, with the bytes of those known before the work."""
    stated = {} if scenario is None else {SCENARIO: scenario.encode()}
    return {**stated, **dict.fromkeys(("summary.json", "nodes.csv", DATA)), **inputs}


def run_of(folder: Path, scenario: str, inputs: Mapping[str, bytes]) -> str | None:
    """Return the stop reason of the run in `folder`, if running this scenario would repeat it."""
    stored, files = _attributes(folder), {SCENARIO: scenario.encode(), **inputs}
    if (stored.get("scenario"), stored.get("version")) != (scenario, VERSION):
        return None
    try:
        same = all((folder / name).read_bytes() == content for name, content in files.items())
    except OSError:
        return None
    return stored["stop_reason"] if same else None


def write(
    folder: Path,
    data: xr.Dataset,
    nodes: pd.DataFrame,
    inputs: Mapping[str, bytes],
    *,
    afresh: bool = False,
    keep: Collection[str] = (),
) -> None:
    """Write a result's data files in place of the earlier work, but for the names in `keep`.

    The pictures and trace of the very same result stay too, unless it is written `afresh`.
    """
    is_same = not afresh and _outcome(_attributes(folder)) == _outcome(data.attrs)
    files: dict[str, Any] = {
        **data_files(data.attrs.get("scenario"), inputs),
        "summary.json": f"{data.attrs['summary']}\n".encode(),
        "nodes.csv": to_csv(nodes),
        DATA: lambda path: write_netcdf(data, path),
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


def read(path: Path) -> tuple[xr.Dataset, dict[str, bytes]]:
    """Return the dataset and the copied inputs of a run, given its folder or its result.nc."""
    import xarray as xr

    file = path / DATA if path.is_dir() else path
    if not file.is_file():
        raise InputError(f"{file} does not exist; name a folder that `wsnsim run` wrote")
    try:
        data = xr.load_dataset(file, engine="h5netcdf")
    except (OSError, ValueError, KeyError, RuntimeError):
        raise InputError(f"{file} is damaged or is not a result; run its scenario again") from None
    if not any({"format", "summary", key} <= data.attrs.keys() for key in ("scenario", "kind")):
        raise InputError(f"{file} is not a wsnsim result; name a folder that `wsnsim run` wrote")
    require_format(file, data.attrs["format"], FORMAT)
    if "scenario" not in data.attrs:
        model = file.with_name(MODEL)
        return data, {MODEL: model.read_bytes()} if model.is_file() else {}
    return data, read_inputs(file.parent)


def read_inputs(folder: Path) -> dict[str, bytes]:
    """Return the copies of a scenario's files in a run's or a plan's folder, by their paths."""
    copies = (copy for copy in (folder / INPUTS).rglob("*") if copy.is_file())
    return {copy.relative_to(folder).as_posix(): copy.read_bytes() for copy in copies}
