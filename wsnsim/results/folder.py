"""A run's folder: which files are in it, and what may be overwritten."""

from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path

import pandas as pd
import xarray as xr

from wsnsim.base.errors import InputError
from wsnsim.base.interrupts import uninterrupted
from wsnsim.base.wording import listed
from wsnsim.results.cells import as_text
from wsnsim.results.dataset import FORMAT
from wsnsim.results.files import require_writable, writing

DATA = "result.nc"
SCENARIO = "scenario.toml"
TRACE = "trace.csv"
ANIMATION = "convergence.gif"
INPUTS = "inputs"
FIGURE_FORMATS = ("png", "pdf", "svg")

_DERIVED = [
    TRACE,
    ANIMATION,
    *(f"{name}.{kind}" for name in ("overview", "snapshots") for kind in FIGURE_FORMATS),
]


def claim(folder: Path, *, force: bool) -> None:
    """Make sure that a run can be written into `folder`, and would overwrite nothing unasked."""
    require_writable(folder)
    held = sorted(path.name for path in folder.iterdir() if not path.name.startswith("."))
    if held and not force:
        raise InputError(
            f"{folder} holds other work ({listed(held, 3)}); choose another folder, or overwrite "
            "with --force (force=True in Python)"
        )


def holds_run_of(folder: Path, scenario: str, inputs: Mapping[str, bytes]) -> bool:
    """Say whether `folder` holds a run of just this scenario, which running again would repeat."""
    files = {SCENARIO: scenario.encode(), **inputs}
    try:
        with xr.open_dataset(folder / DATA, engine="h5netcdf") as data:
            stored = data.attrs.get("scenario")
        return stored == scenario and all(
            (folder / name).read_bytes() == content for name, content in files.items()
        )
    except (OSError, ValueError):
        return False


def write(folder: Path, data: xr.Dataset, nodes: pd.DataFrame, inputs: Mapping[str, bytes]) -> None:
    """Write a run's data files. No earlier file is touched until all the new ones are complete."""
    files = {
        SCENARIO: data.attrs["scenario"].encode(),
        "summary.json": f"{data.attrs['summary']}\n".encode(),
        "nodes.csv": nodes.rename(index=as_text).to_csv(lineterminator="\n").encode(),
        **inputs,
    }
    if inputs:
        require_writable(folder / INPUTS)
    with uninterrupted(), ExitStack() as drafts:
        for name, content in files.items():
            drafts.enter_context(writing(folder / name)).write_bytes(content)
        data.to_netcdf(drafts.enter_context(writing(folder / DATA)), engine="h5netcdf")
        for name in _DERIVED:  # they would describe an earlier run
            (folder / name).unlink(missing_ok=True)


def read(path: Path) -> tuple[xr.Dataset, dict[str, bytes]]:
    """Return the dataset and the copied inputs of a run, given its folder or its result.nc."""
    file = path / DATA if path.is_dir() else path
    if not file.is_file():
        raise InputError(f"{file} does not exist; name a folder that `wsnsim run` wrote")
    try:
        data = xr.load_dataset(file, engine="h5netcdf")
    except (OSError, ValueError, KeyError, RuntimeError):
        raise InputError(f"{file} is damaged or is not a result; run its scenario again") from None
    if not {"format", "summary", "scenario"} <= data.attrs.keys():
        raise InputError(f"{file} is not a wsnsim result; name a folder that `wsnsim run` wrote")
    if data.attrs["format"] != FORMAT:
        raise InputError(
            f"{file} has format {data.attrs['format']}, and this version reads format {FORMAT}; "
            "upgrade wsnsim"
        )
    copies = (copy for copy in file.parent.glob(f"{INPUTS}/*") if copy.is_file())
    return data, {f"{INPUTS}/{copy.name}": copy.read_bytes() for copy in copies}
