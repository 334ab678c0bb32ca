"""A scenario as TOML, with a comment on every key."""

from collections.abc import Iterator
from typing import Any

import tomlkit
from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from wsnsim.protocols import BUILT_IN
from wsnsim.scenario.sections import Sections

_COMMENT_COLUMN = 32
_KINDS = f"{', '.join(BUILT_IN)}, or module:Class"


def to_toml(sections: Sections, kind: str, protocol_settings: BaseModel, title: str) -> str:
    """Return the text of a scenario. Keys without a value are there too, commented out."""
    tables = {name: member for name, member in sections if isinstance(member, BaseModel | dict)}
    lines = [f"# {title}", "", *_keys(sections, skip=set(tables))]
    for name, table in tables.items():
        if isinstance(table, dict):
            lines += ["", "[protocol]  # What a node does.", _line("kind", kind, _KINDS)]
            lines += _keys(protocol_settings, skip=set())
        elif name not in sections.unused:
            unused = {key.removeprefix(f"{name}.") for key in sections.unused}
            lines += ["", f"[{name}]  # {table.__doc__}", *_keys(table, skip=unused)]
    return "\n".join(lines) + "\n"


def _keys(settings: BaseModel, skip: set[str]) -> Iterator[str]:
    for name, field in type(settings).model_fields.items():
        if name in skip:
            continue
        if (value := getattr(settings, name)) is not None:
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
