"""Writes a new scenario for the user to edit."""

import os
from pathlib import Path

from wsnsim._core.errors import InputError
from wsnsim._core.monitor import Monitor
from wsnsim.results.storage.atomic import replacing, require_writable
from wsnsim.results.storage.output import protect_inputs
from wsnsim.scenario.loading import Scenario, input_paths
from wsnsim.scenario.serialise import IN_MEMORY
from wsnsim.scenario.writing import to_toml

_TITLE = (
    "A wsnsim scenario, in metres and seconds. Edit it, then `wsnsim check` and `wsnsim run` it."
)


def template_file(name: Path) -> Path:
    """Return `name`, with .toml added if it lacks that."""
    return name if name.suffix == ".toml" else Path(f"{name}.toml")


def write_template(scenario: Scenario, name: Path, monitor: Monitor, *, force: bool) -> Path:
    """Write `scenario` with comments to the `template_file` of `name`. Return the path."""
    if name.name in {"", ".."}:
        raise InputError(f"{name} is a folder; give a name for the scenario, such as my-site")
    path = template_file(name)
    protect_inputs(path, input_paths(scenario))
    if os.path.lexists(path) and not force:
        raise InputError(f"{path} exists; choose another name, or overwrite with `force`")
    require_writable(path.parent)
    for key, files in scenario.files.items():
        if IN_MEMORY.name in files[0].path.parts:
            raise InputError(f"{key} has no file yet; run it with `out`, and start from that run")
    module = scenario.file("protocol.kind")
    if module and module.path.parent.resolve() != path.parent.resolve():
        monitor.warn(
            f"{path} needs {module.path.name} beside it; copy it from {module.path.parent}"
        )
    moved = {
        key: [_relative_path(path.parent, file.path) for file in files]
        for key, files in scenario.files.items()
    }
    text = to_toml(
        scenario.sections.with_files(moved), scenario.kind, scenario.protocol_settings, _TITLE
    )
    with replacing(path) as staged:  # not listed as ours, since it is the user's to keep
        staged.write_text(text, encoding="utf-8")
    return path


def _relative_path(folder: Path, file: Path) -> str:
    try:
        return Path(os.path.relpath(file.resolve(), folder.resolve())).as_posix()
    except ValueError:  # on another drive
        return file.as_posix()
