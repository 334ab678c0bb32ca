"""Pictures and animations of saved or fresh work."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from wsnsim._core.errors import Cancelled, InputError, WsnsimError
from wsnsim._core.format import user_path
from wsnsim.api.arguments import Progress, monitor_for
from wsnsim.api.opening import load_model, load_plan, load_result, load_survey, load_sweep

if TYPE_CHECKING:
    from wsnsim._core.monitor import Monitor
    from wsnsim._core.second_core import SecondCore
    from wsnsim.results.base import Displayed
    from wsnsim.results.model import Model
    from wsnsim.results.result import Result

    Drawable = Displayed | Model

SWEEP_PICTURES = ("curves.png", "summary.png", "tradeoff.png", "report.html")
_MOST_SHARED = 100_000_000
"""The bytes of the largest result that is copied to a second process."""


def plot(
    result: Drawable | str | Path,
    out: str | Path | None = None,
    *,
    node: int | str | None = None,
    format: str = "png",
) -> list[Path]:
    """Write the figures and the report of a run, a mapped log, a plan, a sweep or a model.

    It also draws a survey, and what `predict`, `fit` and `reproduce` return. It replaces only
    pictures that wsnsim drew.

    Parameters
    ----------
    result : Result, Plan, Survey, Sweep, Model, str or Path
        The object, or the place where it is saved.
    out : str or Path, optional
        The folder to write in. For saved work it is by default the work's own.
    node : int or str, optional
        The recorded node of a run whose maps the snapshots and the report show.
    format : {"png", "pdf", "svg"}
        Of the figures.

    Returns
    -------
    list of Path
        The files that were written.

    Examples
    --------
    >>> import wsnsim
    >>> result = wsnsim.run("paper-field", overrides={"duration": 1, "site.cell": 1})
    >>> [path.name for path in wsnsim.plot(result, "figures", format="svg")]
    ['overview.svg', 'snapshots.svg', 'network.svg', 'report.html']
    """
    from wsnsim.plotting.output import save_pictures
    from wsnsim.results.model import MODEL

    if not isinstance(result, str | os.PathLike):
        if out is None:
            raise InputError("a result in memory has no folder for its pictures; pass `out`")
        return save_pictures(result, user_path(out), node, format)
    saved = user_path(result)
    loaded = _load_any(saved)
    folder, name = (saved, MODEL) if saved.is_dir() else (saved.parent, saved.name)
    return save_pictures(loaded, user_path(out or folder), node, format, name)


def _load_any(path: Path) -> Drawable:
    """Read whatever is saved at `path`. Other work comes before a model that lies beside it."""
    from wsnsim.results import model, plan, survey
    from wsnsim.results.runs.folder import DATA
    from wsnsim.results.storage.ownership import is_model
    from wsnsim.results.sweeps.journal import MANIFEST

    loaders: dict[str, Callable[[Path], Drawable]] = {
        MANIFEST: load_sweep,
        DATA: load_result,
        plan.SUMMARY: load_plan,
        survey.SURVEY: load_survey,
        model.MODEL: load_model,
    }
    for name, load in loaders.items():
        if os.path.isfile(path / name):  # noqa: PTH113
            return load(path)
    if path.name in {MANIFEST, plan.SUMMARY, survey.SURVEY}:
        return loaders[path.name](path.parent)
    if os.path.isdir(path):  # noqa: PTH112
        raise InputError(
            f"{path} holds none of {', '.join(loaders)}; name the folder of a run, a mapped log, "
            "a plan, a survey or a sweep, or the file of a model"
        )
    return load_model(path) if path.suffix == ".json" or is_model(path) else load_result(path)


class RunPictures:
    """Draws a run's animation, and its pictures of these `names` with a `second` core's help."""

    def __init__(self, names: Sequence[str], second: SecondCore) -> None:
        self._names, self._second = names, second

    def begin(self, result: Result) -> None:
        """Have the second core begin."""
        if result.data.nbytes > _MOST_SHARED:
            self._second.close()
        self._result = result
        tasks = [partial(_run_picture, result, name) for name in self._names]
        self._finish = self._second.share(tasks)

    def write(self, out: Path, monitor: Monitor) -> None:
        """Write the animation, and then the pictures, even if ffmpeg has failed."""
        from wsnsim.results.runs.estimates import has_estimates
        from wsnsim.results.runs.folder import ANIMATION
        from wsnsim.results.storage.atomic import write_all
        from wsnsim.results.storage.output import protect

        failure = None
        try:
            if has_estimates(self._result):
                animate(self._result, out / ANIMATION, progress=monitor.part(0, 0.7))
        except Cancelled:
            raise
        except WsnsimError as error:
            failure = error
        monitor.part(0.7, 1, "drawing")
        files = {name: each for name, each in zip(self._names, self._finish(), strict=True) if each}
        protect(out, list(files))
        write_all(out, files)
        if failure:
            raise failure


def prepare_to_draw() -> None:
    """Load all that the pictures of a run need."""
    import xarray  # noqa: F401

    from wsnsim.plotting.output import warm_up

    warm_up()


def _run_picture(result: Result, name: str) -> bytes | None:
    from wsnsim.plotting.output import run_picture

    return run_picture(result, name)


def plot_variogram(model: Model, file: Path) -> None:
    """Write the variogram of a model beside the `file` in which it is saved."""
    from wsnsim.plotting.output import save_pictures

    save_pictures(model, file.parent, None, "png", file.name)


def animate(
    result: Result | str | Path,
    out: str | Path,
    *,
    node: int | str | None = None,
    z: float | None = None,
    fps: float = 8,
    progress: Progress = None,
) -> Path:
    """Write a run's convergence, or a mapped log's maps, as an animation.

    It replaces only an animation that wsnsim wrote there.

    Parameters
    ----------
    result : Result, str or Path
        A run or a mapped log, or its folder.
    out : str or Path
        A .gif or .mp4 file.
    node : int or str, optional
        A recorded node of a run, whose own estimate is shown in place of the ensemble's.
    z : float, optional
        On a site with heights, the nearest layer is shown. By default it is the middle one.
    fps : float
        Frames a second, from 0.1 to 50.
    progress : bool, callable or Monitor, optional
        As for `run`.

    Returns
    -------
    Path
        The file that was written.

    Examples
    --------
    >>> import wsnsim
    >>> short = {"duration": 1, "site.cell": 2, "record.frames": 3}
    >>> wsnsim.animate(wsnsim.run("paper-field", overrides=short), "run.gif").name
    'run.gif'
    """
    from wsnsim.plotting.animation import save_animation
    from wsnsim.results.result import Result

    if isinstance(result, str | os.PathLike):
        result = load_result(result)
    if not isinstance(result, Result):
        raise InputError(
            f"an object of type {type(result).__name__} cannot be animated; give a run or a mapped "
            "log, or draw it with `plot`"
        )
    with monitor_for(progress) as monitor:
        save_animation(result, user_path(out), node, z, fps, monitor.part(0, 1, "animating"))
    return user_path(out)
