"""Pictures and animations of saved or fresh work."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING

from wsnsim._core.errors import InputError
from wsnsim._core.paths import user_path
from wsnsim.api.opening import load_result, load_sweep
from wsnsim.api.progress import Progress, monitor_for

if TYPE_CHECKING:
    from wsnsim.results.result import Result
    from wsnsim.results.sweeps.sweep import Sweep


def plot(
    result: Result | Sweep | str | Path,
    out: str | Path | None = None,
    *,
    node: int | str | None = None,
    format: str = "png",
) -> list[Path]:
    """Write the overview, snapshots and network as png, pdf or svg, and the report. Return paths.

    They go into the folder `out`, which for a saved run is by default its own. Of a sweep, they
    are its curves and summary. They replace only pictures that wsnsim drew.
    """
    from wsnsim.plotting.figures import log, run
    from wsnsim.plotting.figures import sweep as sweep_pictures
    from wsnsim.plotting.html import page
    from wsnsim.plotting.html.sweep import sweep_page
    from wsnsim.results.runs.folder import REPORT
    from wsnsim.results.storage.output import protect
    from wsnsim.results.sweeps.journal import ABOUT
    from wsnsim.results.sweeps.sweep import Sweep

    if isinstance(result, str | Path):
        saved = user_path(result)
        result = load_sweep(saved) if os.path.isfile(saved / ABOUT) else load_result(saved)  # noqa: PTH113
        out = out or (saved if saved.is_dir() else saved.parent)
    if out is None:
        raise InputError("a result in memory has no folder for its pictures; pass `out`")
    folder = user_path(out)
    if isinstance(result, Sweep):
        protect(folder, sweep_pictures_in(format))
        drawn = sweep_pictures.save_figures(result, folder, format)
        return [*drawn, page.save(sweep_page(result), folder / REPORT)]
    if _is_log(result):
        protect(folder, [f"overview.{format}"])
        return log.save_figures(result, folder, node, format)
    protect(folder, run_pictures_in(format))
    return run.save_figures(result, folder, node, format)


def run_pictures_in(format: str) -> list[str]:
    """Return the names of the files that `plot` may write for a run."""
    return [f"overview.{format}", f"snapshots.{format}", f"network.{format}", "report.html"]


def sweep_pictures_in(format: str) -> list[str]:
    """Return the names of the files that `plot` writes for a sweep."""
    return [f"curves.{format}", f"summary.{format}", "report.html"]


def animate(
    result: Result | str | Path,
    out: str | Path,
    *,
    node: int | str | None = None,
    fps: float = 8,
    progress: Progress = None,
) -> Path:
    """Write the convergence of the ensemble, or of a recorded `node`, to a .gif or .mp4 file.

    It replaces only an animation that wsnsim wrote there.
    """
    from wsnsim.plotting.animation import run
    from wsnsim.plotting.figures import log

    if isinstance(result, str | Path):
        result = load_result(result)
    pictures = log if _is_log(result) else run
    with monitor_for(progress) as monitor:
        pictures.save_animation(result, user_path(out), node, fps, monitor.part(0, 1, "animating"))
    return user_path(out)


def _is_log(result: Result) -> bool:
    from wsnsim.results.runs.mapped import MappedLog

    return isinstance(result, MappedLog)
