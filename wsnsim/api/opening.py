"""Scenarios to list, load and copy, and saved work to open again."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING

from wsnsim._core.errors import InputError, error_context
from wsnsim._core.paths import user_path
from wsnsim.api.arguments import Overrides
from wsnsim.scenario import bundled

if TYPE_CHECKING:
    from wsnsim.results.model import Model
    from wsnsim.results.plan import Plan
    from wsnsim.results.result import Result
    from wsnsim.results.sweeps.sweep import Sweep
    from wsnsim.scenario.loading import Scenario, Source


def scenarios() -> dict[str, str]:
    """Return the name and a line of description for each bundled scenario."""
    return {name: bundled.description(path) for name, path in bundled.bundled_files().items()}


def load_scenario(scenario: Source, overrides: Overrides = None) -> Scenario:
    """Read and validate a scenario: a file, a bundled name, a mapping of keys, or a `Scenario`.

    `overrides` sets dotted keys as `--set` does, as in `{"radio.loss": 0.2}`. None removes a key.
    A name that could mean two scenarios, such as west.toml and the folder west, is refused.
    """
    from wsnsim.scenario.loading import load

    return load(scenario, overrides)


def new(name: str | Path, source: Source = "bundled:paper-field", *, force: bool = False) -> Path:
    """Write `source` as a commented scenario to edit, and return its path, NAME.toml."""
    from wsnsim.scenario.template import template_file, write_template

    source = apart_from(template_file(user_path(name)), source)
    return write_template(load_scenario(source), user_path(name), force=force)


def apart_from(output: Path, scenario: Source) -> Source:
    """Return `scenario`, named so that it does not mean `output`, the file to be written."""
    from wsnsim.scenario.names import name_apart_from

    if not isinstance(scenario, str | os.PathLike):
        return scenario
    return name_apart_from(output, os.fspath(scenario), bundled.bundled_files())


def load_for(folder: Path | None, summary: str, scenario: Source, overrides: Overrides) -> Scenario:
    """Load the scenario of work that writes a scenario and a file named `summary` into `folder`.

    Earlier work of that kind is not what the name means, so that a command can be repeated.
    """
    from wsnsim.results.runs.folder import SCENARIO

    if folder and os.path.isfile(folder / summary):  # noqa: PTH113
        scenario = apart_from(folder / SCENARIO, scenario)
    return load_scenario(scenario, overrides)


def load_result(path: str | Path) -> Result:
    """Read a saved run or mapped log, given its folder or its result.nc."""
    from wsnsim.results.result import Result
    from wsnsim.results.runs import folder
    from wsnsim.results.runs.mapped import KIND, MappedLog

    saved = user_path(path)
    _refuse_unrun(saved)
    data, inputs = folder.read(saved)
    return (MappedLog if data.attrs.get("kind") == KIND else Result)(data, inputs)


def load_sweep(path: str | Path) -> Sweep:
    """Read a sweep from its folder. Of one that is not finished, read the runs so far."""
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


def _refuse_unrun(path: Path) -> None:
    """Say what to do with a plan or a scenario that is given in place of its result."""
    from wsnsim.results.plan import SUMMARY
    from wsnsim.results.runs.folder import DATA

    files = {each for each in (path, path / DATA, path / SUMMARY) if os.path.isfile(each)}  # noqa: PTH113
    is_scenario = path.suffix == ".toml" if path in files else str(path) in bundled.bundled_files()
    if path / DATA not in files and (is_scenario or path / SUMMARY in files):
        raise InputError(
            f"{path} is a {'plan' if path / SUMMARY in files else 'scenario'}, and not a run; "
            f"simulate it with `wsnsim run {path} --out DIR`, and name that folder"
        )
