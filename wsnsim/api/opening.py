"""Scenarios to list, load and copy, and saved work to open again."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING

from wsnsim._core.errors import InputError, error_context
from wsnsim._core.format import user_path
from wsnsim.api.arguments import Overrides, Progress, monitor_for
from wsnsim.scenario.bundled import bundled_files, description

if TYPE_CHECKING:
    from wsnsim.results.model import Model
    from wsnsim.results.plan import Plan
    from wsnsim.results.result import Result
    from wsnsim.results.survey import Survey
    from wsnsim.results.sweeps.sweep import Sweep
    from wsnsim.scenario.loading import Scenario, Source


def scenarios() -> dict[str, str]:
    """List the scenarios that come with wsnsim.

    Returns
    -------
    dict
        A line of description for each name.

    Examples
    --------
    >>> "greenhouse" in wsnsim.scenarios()
    True
    """
    return {name: description(path) for name, path in bundled_files().items()}


def load_scenario(scenario: Source, overrides: Overrides = None) -> Scenario:
    """Read and validate a scenario, with the files that it names.

    Parameters
    ----------
    scenario : str, Path, mapping or Scenario
        A file, the folder of a run or a plan, a bundled name, or keys shaped like the TOML. A name
        that could mean two of these, such as west.toml and the folder west, is refused.
    overrides : mapping, optional
        New values by dotted key, as in `{"radio.loss": 0.2}`. None removes a key.

    Returns
    -------
    Scenario

    Examples
    --------
    >>> wsnsim.load_scenario("greenhouse", {"radio.tx_power": -10})
    <Scenario greenhouse>
    """
    from wsnsim.scenario.loading import load

    return load(scenario, overrides)


def new(
    name: str | Path,
    source: Source = "bundled:paper-field",
    *,
    force: bool = False,
    progress: Progress = None,
) -> Path:
    """Write a scenario to edit, with a comment on every key.

    Parameters
    ----------
    name : str or Path
        The file to write. ".toml" is added if it lacks that.
    source
        The scenario to start from, in any form that `load_scenario` takes.
    force : bool
        Overwrite the file if it exists.
    progress
        As for `run`. A `Monitor` gets the warnings.

    Returns
    -------
    Path
        The file that was written.

    Examples
    --------
    >>> wsnsim.new("my-site", "greenhouse").name
    'my-site.toml'
    """
    from wsnsim.scenario.names import disambiguate
    from wsnsim.scenario.writing import template_file, write_template

    source = disambiguate(template_file(user_path(name)), source)
    with monitor_for(progress) as monitor:
        return write_template(load_scenario(source), user_path(name), monitor, force=force)


def load_for(folder: Path | None, summary: str, scenario: Source, overrides: Overrides) -> Scenario:
    """Load the scenario of work that writes a scenario and a file named `summary` into `folder`.

    The name is never taken to mean such earlier output, so that a command can be repeated.
    """
    from wsnsim.results.runs.folder import SCENARIO
    from wsnsim.scenario.names import disambiguate

    if folder and os.path.isfile(folder / summary):  # noqa: PTH113
        scenario = disambiguate(folder / SCENARIO, scenario)
    return load_scenario(scenario, overrides)


def load_result(path: str | Path) -> Result:
    """Read a saved run or mapped log.

    Parameters
    ----------
    path : str or Path
        Its folder, or the result.nc in that.

    Returns
    -------
    Result

    Examples
    --------
    >>> wsnsim.run({"duration": 2, "nodes": {"count": 1}}).save("saved-run")
    >>> wsnsim.load_result("saved-run").summary["stop_time"]
    2.0
    """
    from wsnsim.results.mapping.mapped_log import KIND, MappedLog
    from wsnsim.results.result import Result, read_result

    saved = user_path(path)
    _require_run(saved)
    data, inputs = read_result(saved)
    return (MappedLog if data.attrs.get("kind") == KIND else Result)(data, inputs)


def load_sweep(path: str | Path) -> Sweep:
    """Read a saved sweep.

    Parameters
    ----------
    path : str or Path
        Its folder.

    Returns
    -------
    Sweep
        If it is not finished, with the runs so far.

    Examples
    --------
    >>> from concurrent.futures import ThreadPoolExecutor
    >>> with ThreadPoolExecutor(1) as executor:
    ...     done = wsnsim.sweep("synthetic", overrides={"duration": 5}, executor=executor)
    >>> done.save("saved-sweep")
    >>> len(wsnsim.load_sweep("saved-sweep").runs)
    1
    """
    from wsnsim.results.sweeps.sweep import read_sweep

    return read_sweep(user_path(path))


def load_plan(path: str | Path) -> Plan:
    """Read a saved plan.

    Parameters
    ----------
    path : str or Path
        The folder that `design` or `Plan.save` wrote.

    Returns
    -------
    Plan
        Equal to the one that was saved.

    Examples
    --------
    >>> import wsnsim
    >>> small = {"duration": 600, "site.cell": 2}
    >>> wsnsim.design("greenhouse", evaluate=True, overrides=small).save("saved-plan")
    >>> wsnsim.load_plan("saved-plan").summary["components"]
    1
    """
    from wsnsim.results.plan import read_plan

    return read_plan(user_path(path))


def load_model(path: str | Path) -> Model:
    """Read a saved model of the field.

    Parameters
    ----------
    path : str or Path
        The file that `calibrate` or `Model.save` wrote, or a folder that has a model.json.

    Returns
    -------
    Model
        Equal to the one that was saved.

    Examples
    --------
    >>> import pandas as pd, wsnsim
    >>> nodes = pd.DataFrame({"id": [*"abcd"], "x": [0, 10, 20, 30], "y": [0, 5, 0, 5]})
    >>> log = pd.DataFrame({"time": [0, 60], "a": [20, 21], "b": [21, 22], "c": [23, 23.5]})
    >>> wsnsim.calibrate(log.assign(d=[24, 25.5]), nodes).save("saved-model.json")
    >>> wsnsim.load_model("saved-model.json").unit
    'degC'
    """
    from wsnsim.io.text import InputFile
    from wsnsim.results.model import model_file, parse_model

    file = model_file(path)
    with error_context(str(file)):
        return parse_model(InputFile.read(file).content)


def load_survey(path: str | Path) -> Survey:
    """Read a saved survey.

    Parameters
    ----------
    path : str or Path
        The folder that `survey` or `Survey.save` wrote, or the survey.json in it.

    Returns
    -------
    Survey
        Equal to the one that was saved.

    Examples
    --------
    >>> import pandas as pd
    >>> walk = pd.DataFrame({"distance": [2, 5, 15, 40, 90], "rssi": [-49, -62, -75, -88, -99]})
    >>> wsnsim.survey(walk).save("saved-survey")
    >>> wsnsim.load_survey("saved-survey").summary["links"]
    5
    """
    from wsnsim.results.survey import read_survey

    return read_survey(user_path(path))


def _require_run(path: Path) -> None:
    """Say what to do with a plan or a scenario that is given in place of its result."""
    from wsnsim.results.plan import SUMMARY
    from wsnsim.results.runs.folder import DATA

    files = {each for each in (path, path / DATA, path / SUMMARY) if os.path.isfile(each)}  # noqa: PTH113
    is_scenario = path.suffix == ".toml" if path in files else str(path) in bundled_files()
    if path / DATA not in files and (is_scenario or path / SUMMARY in files):
        raise InputError(
            f"{path} is a {'plan' if path / SUMMARY in files else 'scenario'}, and not a run; "
            f"simulate it with `wsnsim run {path}`, and name the folder of that run"
        )
