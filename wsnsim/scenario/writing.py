"""A scenario as TOML, with a comment on every key."""

from collections.abc import Iterator, Mapping
from typing import Any

import tomlkit
from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from wsnsim.protocols import BUILT_IN
from wsnsim.scenario.schema.config import ScenarioConfig
from wsnsim.scenario.schema.sensing import POINT_DEFAULTS

_COMMENT_COLUMN = 32
_KINDS = f"{', '.join(BUILT_IN)}, or module:Class"


def to_toml(
    sections: ScenarioConfig,
    kind: str,
    protocol_settings: BaseModel,
    title: str,
    *,
    as_used: bool = False,
) -> str:
    """Return the text of a scenario. Keys without a value are there too, commented out.

    So are those that a run would work out, unless the settings are `as_used` by one.
    """
    derived = {} if as_used else _derived_keys(sections, kind)
    tables = {name: member for name, member in sections if isinstance(member, BaseModel | dict)}
    lines = [f"# {title}", "", *_keys(sections, set(tables), derived.get("", {}))]
    for name, table in tables.items():
        if isinstance(table, dict):
            lines += ["", "[protocol]  # What a node does.", _line("kind", kind, _KINDS)]
            lines += _keys(protocol_settings, set(), derived.get(name, {}))
        elif name not in sections.unused:
            unused = {key.removeprefix(f"{name}.") for key in sections.unused}
            lines += ["", f"[{name}]  # {table.__doc__}"]
            lines += _keys(table, unused, derived.get(name, {}))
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


def _keys(settings: BaseModel, skip: set[str], derived: Mapping[str, Any]) -> Iterator[str]:
    for name, field in type(settings).model_fields.items():
        if name in skip:
            continue
        if name in derived and name not in settings.model_fields_set:
            comment = f"{field.description}; worked out if not given"
            yield _line(name, derived[name], comment, prefix="# ")
        elif (value := getattr(settings, name)) is not None:
            yield _line(name, to_jsonable_python(value, exclude_none=True), field.description)
        elif field.examples:
            yield _line(name, field.examples[0], field.description, prefix="# ")


def _line(name: str, value: Any, description: str | None, prefix: str = "") -> str:
    comment = f"  # {' '.join(description.split())}" if description else ""
    start = f"{prefix}{_key(name)} = "
    if isinstance(value, list) and value and isinstance(value[0], dict):
        rows = "".join(f"{prefix}  {_inline(row)},\n" for row in value)
        return f"{start + '[':{_COMMENT_COLUMN}}{comment}".rstrip() + f"\n{rows}{prefix}]"
    return f"{start + _inline(value):{_COMMENT_COLUMN}}{comment}".rstrip()


def _inline(value: Any) -> str:
    if isinstance(value, dict):
        pairs = ", ".join(f"{_key(name)} = {_inline(member)}" for name, member in value.items())
        return f"{{ {pairs} }}"
    if isinstance(value, list):
        return f"[{', '.join(map(_inline, value))}]"
    return tomlkit.item(value).as_string()


def _key(name: str) -> str:
    return tomlkit.key(name).as_string()
