"""What settings declare of their keys, as plain data for forms, comments and the manual."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from enum import EnumType
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from wsnsim._core.clock import AS_TIME, SPELL_TIMES
from wsnsim._core.delays import Constant
from wsnsim._core.settings import LARGEST, ById, ListOf, PerNode, Spread

ShapeType = Literal[
    "number", "integer", "time", "boolean", "choice", "text", "id", "file",
    "list", "table", "mapping",
]  # fmt: skip
_SCALARS: dict[Any, ShapeType] = {float: "number", int: "integer", bool: "boolean", str: "text"}
_BOUNDS = ("ge", "gt", "le", "lt", "min_length", "max_length")


@dataclass(frozen=True)
class Shape:
    """One form that a key's value may take.

    An "id" is a name or a whole number. A "mapping" has values by names of the user's choice.
    """

    type: ShapeType
    label: str = ""
    """What tells a table from the key's other shapes."""
    bounds: Mapping[str, float] = field(default_factory=dict)
    """By pydantic's names, such as "ge" and "max_length"."""
    choices: Mapping[Any, str] = field(default_factory=dict)
    """Each with its meaning, if it has one of its own."""
    items: tuple["Shape", ...] = ()
    """Of the members of a list or a mapping."""
    keys: tuple["Key", ...] = ()
    """Of a table."""


@dataclass(frozen=True)
class Key:
    """A key of a scenario. Values are as TOML has them, with whole times as text."""

    name: str
    label: str
    meaning: str
    """Whole sentences, with names of keys and values in backticks."""
    shapes: tuple[Shape, ...]
    unit: str = ""
    default: Any = None
    unset: str = ""
    """What holds without the key, where `default` does not say it."""
    example: Any = None
    common: bool = False
    required: bool = False
    value: Any = None
    """What a scenario states, if this describes one."""


def keys_of(
    model: type[BaseModel], files: Collection[str] = (), skip: Collection[str] = ()
) -> list[Key]:
    """Describe the keys of some settings. Text in those named in `files` is a file's name."""
    defaults = plain_values(model.model_construct())
    return [
        Key(
            name,
            info.title or name.replace("_", " ").capitalize(),
            info.description or "",
            _shapes(info.annotation, info.metadata, name in files),
            unit=declared(info, "unit"),
            default=defaults.get(name),
            unset=declared(info, "unset"),
            example=(info.examples or [None])[0],
            common=bool(declared(info, "common")),
            required=info.is_required(),
        )
        for name, info in model.model_fields.items()
        if name not in skip
    ]


def split_meaning(meaning: str) -> tuple[str, str]:
    """Return the first sentence of a meaning and the rest, both without backticks."""
    first, *rest = re.split(r"(?<=\.) (?=[A-Z`])", " ".join(meaning.split()), maxsplit=1)
    return first.replace("`", ""), "".join(rest).replace("`", "")


def declared(info: FieldInfo, name: str) -> Any:
    """Return an argument of `setting`, or "" if the key was declared without that function."""
    extra = info.json_schema_extra
    return extra.get(name, "") if isinstance(extra, dict) else ""


def alternatives(annotation: Any) -> list[Any]:
    """Return the types of a union but for None, or else the one type."""
    if get_origin(annotation) not in (Union, UnionType):
        return [annotation]
    return [member for member in get_args(annotation) if member is not NoneType]


def plain_values(settings: BaseModel) -> dict[str, Any]:
    """Return the values of some settings as one would write them."""
    # pydantic takes a table that has a validator of its own for a mismatch, and would warn of it.
    values = settings.model_dump(
        mode="json", exclude_none=True, context=SPELL_TIMES, warnings=False
    )
    return {name: _shortened(value) for name, value in values.items()}


def _shortened(value: Any) -> Any:
    """Return a value with each constant delay as its time."""
    if isinstance(value, list):
        return [_shortened(member) for member in value]
    if not isinstance(value, dict):
        return value
    if value.get("kind") == "constant" and "value" in value:
        return value["value"]
    return {name: _shortened(member) for name, member in value.items()}


def _shapes(annotation: Any, marks: Iterable[Any], is_file: bool) -> tuple[Shape, ...]:
    """Return the shapes of a type, given the `marks` that `Annotated` has put on it."""
    origin, members = get_origin(annotation), get_args(annotation)
    marks = [each for mark in marks for each in _unpacked(mark)]
    if origin is Annotated:
        return _shapes(members[0], [*members[1:], *marks], is_file)
    for mark in marks:
        if isinstance(validator := getattr(mark, "func", None), PerNode):
            return _by_node(validator.number)
    if origin in (Union, UnionType):
        return _with_ids(sum((_shapes(it, marks, is_file) for it in alternatives(annotation)), ()))
    bounds = {name: getattr(it, name) for it in marks for name in _BOUNDS if hasattr(it, name)}
    # These bounds only keep the arithmetic finite, so they are nothing to show.
    bounds = {name: bound for name, bound in bounds.items() if bound not in (LARGEST, -LARGEST)}
    if origin is Literal:
        return (Shape("choice", choices=dict.fromkeys(members, "")),)
    if origin in (tuple, list, set, frozenset) and members:
        if origin is tuple and members[-1] is not ...:
            bounds = dict.fromkeys(("min_length", "max_length"), len(members))
        return (Shape("list", bounds=bounds, items=_shapes(members[0], (), is_file)),)
    if origin is dict and members:
        return (Shape("mapping", items=_shapes(members[1], (), is_file)),)
    if isinstance(annotation, EnumType):
        return (Shape("choice", choices={each.value: "" for each in annotation}),)  # type: ignore[var-annotated]
    if annotation is Constant:
        return keys_of(Constant)[-1].shapes
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        # Where a table names files, only its own `name` is plain text.
        files = annotation.model_fields.keys() - {"name"} if is_file else ()
        return (Shape("table", annotation.__name__, keys=tuple(keys_of(annotation, files))),)
    if AS_TIME in marks:
        return (Shape("time", bounds=bounds),)
    kind = _SCALARS.get(annotation, "text")
    return (Shape("file" if is_file and kind == "text" else kind, bounds=bounds),)


def _unpacked(mark: Any) -> list[Any]:
    return mark.metadata if isinstance(mark, FieldInfo) else [mark]


def _by_node(number: Any) -> tuple[Shape, ...]:
    forms = {
        "All nodes": number,
        "Drawn for each node": Spread[number],
        "By id": ById[number],
        "A list, by node": ListOf[number],
    }
    return tuple(replace(_shapes(form, (), False)[0], label=name) for name, form in forms.items())


def _with_ids(shapes: tuple[Shape, ...]) -> tuple[Shape, ...]:
    """Join a whole number and text into one shape, as an id or a column is either."""
    others = tuple(shape for shape in shapes if shape.type not in ("integer", "text", "file"))
    is_id = len(shapes) - len(others) > 1 and any(shape.type == "integer" for shape in shapes)
    return (Shape("id"), *others) if is_id else shapes
