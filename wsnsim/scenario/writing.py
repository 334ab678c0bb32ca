"""A scenario as TOML with a comment on every key, and a new one for the user to edit."""

import os
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import tomlkit
from pydantic import BaseModel
from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python

from wsnsim._core.clock import SPELL_TIMES
from wsnsim._core.errors import InputError
from wsnsim._core.monitor import Monitor
from wsnsim.protocols import BUILT_IN
from wsnsim.results.storage.atomic import replacing, require_writable
from wsnsim.results.storage.output import protect_inputs
from wsnsim.scenario.bundled import bundled_files
from wsnsim.scenario.loading import IN_MEMORY, Scenario, input_paths
from wsnsim.scenario.schema.config import ScenarioConfig
from wsnsim.scenario.schema.keys import alternatives, declared, split_meaning
from wsnsim.scenario.schema.sensing import POINT_DEFAULTS
from wsnsim.scenario.sections import KINDS

_COMMENT_COLUMN = 32
_CHOSEN_BY_A_PLAN = {
    "radio": ["tx_power", "spreading_factor"],
    "timing": ["processing"],
    "design": ["relays"],
}
_CHOSEN_WHOLE = {"field": [], "sensing": ["noise"]}
"""Sections that a plan chooses whole, as long as they state no keys but these."""


def to_toml(
    sections: ScenarioConfig,
    kind: str,
    protocol_settings: BaseModel,
    title: str,
    *,
    as_used: bool = False,
    left_open: Collection[str] = (),
) -> str:
    """Return the text of a scenario. Keys without a value are there too, commented out.

    So are those that a run would work out, unless the settings are `as_used` by one, and the
    dotted keys that are `left_open` to a plan.
    """
    derived, context = ({}, None) if as_used else (_derived_keys(sections, kind), SPELL_TIMES)
    tables = {name: member for name, member in sections if isinstance(member, BaseModel | dict)}
    lines = [f"# {title}", "", *_keys(sections, "", set(tables), derived, context)]
    for name, table in tables.items():
        heading = f"[{name}]  # {_comment(name, ScenarioConfig.model_fields[name])}"
        if isinstance(table, dict):
            lines += ["", heading, _line("kind", kind, _one_of([*BUILT_IN, "module:Class"]))]
            lines += _keys(protocol_settings, name, set(), derived, context)
        elif name not in sections.unused:
            unused = {key.removeprefix(f"{name}.") for key in sections.unused}
            lines += ["", heading, *_keys(table, name, unused, derived, context, left_open)]
    return "\n".join(lines) + "\n"


def _derived_keys(sections: ScenarioConfig, kind: str) -> dict[str, Mapping[str, Any]]:
    """Return, by section, the keys whose defaults follow from the rest, each with an example."""
    keys: dict[str, Mapping[str, Any]] = {}
    if sections.field.kind != "gmrf":
        keys[""] = {"duration": sections.duration}
        keys["timing"] = {"processing": to_jsonable_python(sections.timing.processing)}
    if kind in BUILT_IN:
        by_sensing = {"point": POINT_DEFAULTS, "linear": {"covariance": "estimated"}}
        keys["protocol"] = by_sensing.get(sections.sensing.kind, {})
    return keys


def _left_to_a_plan(scenario: Scenario) -> set[str]:
    """Return the keys that are not stated, and whose stated default would bind a plan."""
    keys = set()
    for section, names in _CHOSEN_BY_A_PLAN.items():
        stated = scenario.given.get(section, {})
        keys |= {f"{section}.{name}" for name in names if name not in stated}
    for section, allowed in _CHOSEN_WHOLE.items():
        stated = scenario.given.get(section, {})
        if stated.keys() <= set(allowed):
            settings = getattr(scenario.sections, section)
            keys |= {f"{section}.{name}" for name, _ in settings if name not in stated}
    return keys


def _keys(
    settings: BaseModel,
    section: str,
    skip: set[str],
    derived: Mapping[str, Mapping[str, Any]],
    context: str | None,
    left_open: Collection[str] = (),
) -> Iterator[str]:
    # pydantic takes a table that has a validator of its own for a mismatch, and would warn of it.
    values = settings.model_dump(
        mode="json", exclude=skip, exclude_none=True, context=context, warnings=False
    )
    for name, field in type(settings).model_fields.items():
        if name in skip:
            continue
        comment = _comment(f"{section}.{name}", field)
        if name in derived.get(section, ()) and name not in settings.model_fields_set:
            yield _line(name, derived[section][name], f"{comment} Worked out if not given.", "# ")
        elif getattr(settings, name) is not None and f"{section}.{name}" in left_open:
            yield _line(name, values[name], f"{comment} A plan may choose it if not given.", "# ")
        elif getattr(settings, name) is not None:
            yield _line(name, values[name], comment)
        elif field.examples:
            yield _line(name, field.examples[0], comment, prefix="# ")


def _comment(key: str, field: FieldInfo) -> str:
    """Return the first sentence of a key's meaning, with its unit and its choices."""
    text = split_meaning(field.description or "")[0]
    if unit := declared(field, "unit"):
        text = f"{text.removesuffix('.')} ({unit})."
    kind, *others = alternatives(field.annotation)
    choices = KINDS.get(key) or (get_args(kind) if get_origin(kind) is Literal else ())
    return f"{text} {_one_of(choices)}" if choices and not others else text


def _one_of(choices: Iterable[Any]) -> str:
    return f"One of {', '.join(map(str, choices))}."


def _line(name: str, value: Any, description: str, prefix: str = "") -> str:
    comment = f"  # {' '.join(description.split())}" if description else ""
    start = f"{prefix}{_key(name)} = "
    if isinstance(value, list) and value and isinstance(value[0], dict):
        rows = "".join(f"{prefix}  {inline_value(row)},\n" for row in value)
        return f"{start + '[':{_COMMENT_COLUMN}}{comment}".rstrip() + f"\n{rows}{prefix}]"
    return f"{start + inline_value(value):{_COMMENT_COLUMN}}{comment}".rstrip()


def inline_value(value: Any) -> str:
    """Return a value as TOML on one line."""
    if isinstance(value, dict):
        pairs = ", ".join(
            f"{_key(name)} = {inline_value(member)}" for name, member in value.items()
        )
        return f"{{ {pairs} }}"
    if isinstance(value, list):
        return f"[{', '.join(map(inline_value, value))}]"
    return tomlkit.item(value).as_string()


def _key(name: str) -> str:
    return tomlkit.key(name).as_string()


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
    # The files of a bundled scenario would move or change with the next version of wsnsim.
    bundled = scenario.files.values() if scenario.path in bundled_files().values() else ()
    folder = path.with_name(f"{path.stem}-inputs")
    copies = {file.path: folder / file.path.name for files in bundled for file in files}
    protect_inputs([path, *copies.values()], input_paths(scenario))
    for taken in filter(os.path.lexists, () if force else [path, *copies.values()]):
        raise InputError(f"{taken} exists; choose another name, or overwrite with `force`")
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
        key: [_relative_path(path.parent, copies.get(file.path, file.path)) for file in files]
        for key, files in scenario.files.items()
    }
    sections = scenario.sections.with_files(moved)
    settings, left_open = scenario.protocol_settings, _left_to_a_plan(scenario)
    text = to_toml(sections, scenario.kind, settings, _TITLE, left_open=left_open)
    for original, copy in copies.items():
        require_writable(folder)
        with replacing(copy) as staged:
            staged.write_bytes(original.read_bytes())
    with replacing(path) as staged:  # not listed as ours, since it is the user's to keep
        staged.write_text(text, encoding="utf-8")
    return path


def _relative_path(folder: Path, file: Path) -> str:
    try:
        return Path(os.path.relpath(file.resolve(), folder.resolve())).as_posix()
    except ValueError:  # on another drive
        return file.as_posix()
