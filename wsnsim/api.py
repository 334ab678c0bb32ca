"""A function for each command. The heavy floors are imported only by those that need them."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wsnsim.base.errors import InputError, StoppedEarly, warn
from wsnsim.base.progress import progress_bar
from wsnsim.scenario import bundled

if TYPE_CHECKING:
    from wsnsim.results.result import Result
    from wsnsim.scenario.checkup import Checkup
    from wsnsim.scenario.loading import Scenario, Source

Overrides = Mapping[str, Any] | None


def scenarios() -> dict[str, str]:
    """Return the name and a line of description for each bundled scenario."""
    return {name: bundled.description(path) for name, path in bundled.bundled_files().items()}


def load_scenario(scenario: Source, overrides: Overrides = None) -> Scenario:
    """Read and validate a scenario: a file, a bundled name, a mapping of keys, or a `Scenario`.

    `overrides` sets dotted keys as `--set` does, as in `{"radio.loss": 0.2}`. None removes a key.
    """
    from wsnsim.scenario.loading import load

    return load(scenario, overrides)


def new(name: str | Path, source: Source = "paper-field", *, force: bool = False) -> Path:
    """Write `source` as a commented scenario to edit, and return its path, NAME.toml."""
    from wsnsim.scenario.template import write_template

    return write_template(load_scenario(source), Path(name), force=force)


def check(scenario: Source, *, overrides: Overrides = None) -> Checkup:
    """Report a scenario's connectivity, safe step, channel load and memory, without running it."""
    from wsnsim.scenario.checkup import check_up
    from wsnsim.scenario.deployment import deploy

    deployment = deploy(load_scenario(scenario, overrides))
    deployment.warn()
    return check_up(deployment)


def run(
    scenario: Source,
    out: str | Path | None = None,
    *,
    overrides: Overrides = None,
    plots: bool = True,
    force: bool = False,
    progress: bool | None = None,
) -> Result:
    """Simulate a scenario. Given a folder `out`, write the data there, and with `plots` pictures.

    Divergence and Ctrl-C end the run early with a warning, and `summary["stop_reason"]` says so.
    A folder that holds other work is refused without `force`. Bars show on a terminal, unless
    `progress` says otherwise.
    """
    from wsnsim.results.folder import ANIMATION
    from wsnsim.scenario.deployment import deploy
    from wsnsim.scenario.running import claim_output, run_deployment

    folder = None if out is None else Path(out)
    loaded = load_scenario(scenario, overrides)
    deployment = deploy(loaded)
    claim_output(deployment, folder, loaded.path, force=force)
    deployment.warn()
    with progress_bar("simulating", progress) as show:
        result = run_deployment(deployment, folder, show)
    if folder and plots and result.summary["stop_reason"] != "interrupted":
        plot(result, folder)
        animate(result, folder / ANIMATION, progress=progress)
    if detail := result.summary["stop_detail"]:
        warn(detail, StoppedEarly)
    return result


def load_result(path: str | Path) -> Result:
    """Read a saved run, given its folder or its result.nc."""
    from wsnsim.results import folder
    from wsnsim.results.result import Result

    return Result(*folder.read(Path(path)))


def plot(
    result: Result | str | Path,
    out: str | Path | None = None,
    *,
    node: int | str | None = None,
    format: str = "png",
) -> list[Path]:
    """Write the overview and one recorded node's snapshots as png, pdf or svg. Return their paths.

    They go into the folder `out`, which for a saved run is by default its own.
    """
    from wsnsim.render.figures import save_figures

    if isinstance(result, str | Path):
        saved, result = Path(result), load_result(result)
        out = out or (saved if saved.is_dir() else saved.parent)
    if out is None:
        raise InputError("a result in memory has no folder for its pictures; pass `out`")
    return save_figures(result, Path(out), node, format)


def animate(
    result: Result | str | Path,
    out: str | Path,
    *,
    node: int | str | None = None,
    fps: float = 8,
    progress: bool | None = None,
) -> Path:
    """Write the convergence of the ensemble, or of a recorded `node`, to a .gif or .mp4 file."""
    from wsnsim.render.animation import save_animation

    if isinstance(result, str | Path):
        result = load_result(result)
    with progress_bar("animating", progress) as show:
        save_animation(result, Path(out), node, fps, show)
    return Path(out)
