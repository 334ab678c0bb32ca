"""Frozen, strictly validated settings: their base, their types, and what their errors say."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any, Generic, NoReturn, Self, TypeVar

import numpy as np
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    PlainValidator,
    TypeAdapter,
    ValidationError,
    WrapValidator,
    field_validator,
    model_validator,
)
from pydantic_core import PydanticCustomError

from wsnsim._core.arrays import Floats, NodeId
from wsnsim._core.errors import InputError
from wsnsim._core.format import as_typed, counted, listed, shortened, suggestion

# Within these, no square or reciprocal that the model takes can overflow.
LARGEST = 1e12
SMALLEST = 1e-9

_Item = TypeVar("_Item")
_Number = TypeVar("_Number", bound=float)
_Model = TypeVar("_Model", bound=BaseModel)

ListOf = Annotated[tuple[_Item, ...], Field(strict=False)]
"""A list in TOML, which is kept as a tuple."""
Ids = ListOf[NodeId]
Real = Annotated[float, Field(ge=-LARGEST, le=LARGEST)]
NonNegative = Annotated[float, Field(ge=0, le=LARGEST)]
Positive = Annotated[float, Field(ge=SMALLEST, le=LARGEST)]


def setting(
    label: str,
    meaning: str,
    default: Any = None,
    *,
    unit: str = "",
    unset: str = "",
    example: Any = None,
    common: bool = False,
    **bounds: Any,
) -> Any:
    """Declare a key, for validation and for the app's forms, written scenarios and the manual.

    The first sentence of `meaning` is the key's comment in a written scenario. That of a `kind`
    says what this one kind is. `unset` says what holds without the key, where `default` does not.
    A `unit` of "degrees" is the field's own. A key with no value is written as its `example`,
    commented out. `common` keys come first in the app. A `default` of ... makes the key required.
    """
    return Field(
        default,
        title=label,
        description=meaning,
        examples=None if example is None else [example],
        json_schema_extra={"unit": unit, "unset": unset, "common": common},
        **bounds,
    )


def refuse(key: str, reason: str) -> NoReturn:
    """Fail a validator, at `key` of the settings being validated ("" for all of them)."""
    raise PydanticCustomError("setting", "{reason}", {"key": key, "reason": reason})


def require_in_order(low: float, high: float) -> None:
    """Fail a validator if the key `low` is above the key `high`."""
    if low > high:
        refuse("low", f"= {low:g} is above high = {high:g}; swap them")


class Settings(BaseModel):
    """Frozen settings. Unknown keys, wrong types and non-finite numbers are refused."""

    model_config = ConfigDict(frozen=True, extra="forbid", strict=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        if isinstance(given, dict) and cls.model_config["extra"] == "forbid":
            for key in map(str, given):
                if key not in cls.model_fields:
                    refuse(shortened(key), f"is not a known key; {cls._remedy_for(key)}")
        return given

    @classmethod
    def _remedy_for(cls, key: str) -> str:
        return suggestion(key, cls.model_fields) if cls.model_fields else "remove it"


def or_else(remedy: str) -> WrapValidator:
    """Return a validator that gives one `remedy`, where a union would give many."""

    def validate(given: Any, handler: Callable[[Any], Any]) -> Any:
        try:
            return handler(given)
        except ValidationError:
            refuse("", f"= {as_typed(given)} is not allowed; {remedy}")

    return WrapValidator(validate)


def one_of(kinds: Mapping[str, type[Settings]], default: str, by: str = "kind") -> PlainValidator:
    """Return a validator that picks the settings for a table by its key `by`."""

    def validate(given: Any) -> Settings:
        keys = given if isinstance(given, dict) else {}
        kind = keys.get(by, getattr(given, by, default))
        if not isinstance(kind, str) or kind not in kinds:
            refuse(by, f"= {as_typed(kind)} is unknown; {suggestion(str(kind), kinds)}")
        for key in keys:
            owners = [as_typed(name) for name in kinds if key in kinds[name].model_fields]
            if owners and key not in kinds[kind].model_fields:
                remedy = f"set {by} = {' or '.join(owners)}, or {kinds[kind]._remedy_for(key)}"
                refuse(key, f"is not a known key of the {by} {as_typed(kind)}; {remedy}")
        return kinds[kind].model_validate(given)

    return PlainValidator(validate)


class Spread(Settings, Generic[_Number]):
    """A uniform draw for each node."""

    low: _Number = setting("From", "The least value.", ...)
    high: _Number = setting("To", "The greatest value.", ...)

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        require_in_order(self.low, self.high)
        return self


class ById(Settings, Generic[_Number]):
    """A value for each of some nodes, and a default for the rest."""

    default: _Number | None = setting("Others", "The value of the nodes that are not named.")
    nodes: dict[str, _Number] = setting("By id", "The values of single nodes.", ...)

    @field_validator("nodes", mode="before")
    @classmethod
    def _ids_as_text(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        return {str(name): value for name, value in given.items()}


ByNode = float | tuple[float, ...] | Spread | ById


@dataclass(frozen=True)
class PerNode:
    """Validates a setting by node whose values are of the type `number`."""

    number: Any

    def __call__(self, given: Any) -> ByNode:
        number = self.number
        if isinstance(given, dict):
            form: Any = Spread if {"low", "high"} & given.keys() else ById
            return form[number].model_validate(given)
        kind = ListOf[number] if isinstance(given, list | tuple) else number  # type: ignore[valid-type]
        return _adapter(kind).validate_python(given)


def per_node(number: Any) -> PlainValidator:
    """Return the validator of a setting by node whose values are of the type `number`."""
    return PlainValidator(PerNode(number))


@cache
def _adapter(kind: Any) -> TypeAdapter:
    return TypeAdapter(kind, config={"strict": True, "allow_inf_nan": False})


def by_node(
    setting: ByNode, key: str, ids: Sequence[NodeId], random: np.random.Generator
) -> Floats:
    """Return the value of `setting` for each node. `key` is its name, for messages."""
    if isinstance(setting, Spread):
        return random.uniform(setting.low, setting.high, len(ids))
    if isinstance(setting, ById):
        named = known_ids(list(setting.nodes), f"{key}.nodes", ids)
        given = dict(zip(named, setting.nodes.values(), strict=True))
        if setting.default is None and (missing := [name for name in ids if name not in given]):
            raise InputError(
                f"{key}.nodes leaves out {listed(missing)}; add them, or {key}.default"
            )
        return np.array([given.get(name, setting.default) for name in ids], np.float64)
    if isinstance(setting, tuple):
        if len(setting) != len(ids):
            raise InputError(
                f"{key} lists {counted(len(setting), 'value')} for {counted(len(ids), 'node')}; "
                "give one for each, or a single number"
            )
        return np.array(setting, np.float64)
    return np.full(len(ids), setting, np.float64)


def known_ids(names: Sequence[NodeId], key: str, ids: Sequence[NodeId]) -> list[NodeId]:
    """Return the ids that `names` spell, or refuse one that no node has."""
    spelled = {str(name): name for name in ids}
    for name in names:
        if str(name) not in spelled:
            raise InputError(
                f"{key}: no node has the id {shortened(str(name))}; the ids are {listed(ids)}"
            )
    return [spelled[str(name)] for name in names]


_NOT_IN_TOML = {"tuple_type", "set_type", "frozen_set_type", "is_instance_of"}
_REASONS = {
    "finite_number": "is not a finite number; give one",
    "float_type": "is not a number; write one without quotes or a unit, such as 2.5",
    "int_type": "is not a whole number; write one without quotes or a point, such as 20",
    "bool_type": "is not true or false; write one of these, without quotes",
    "string_type": "is not text; put it in quotes",
    "model_type": "is not a table; give it keys, as in a [section] or {{ key = value }}",
    "dict_type": "is not a table; give it keys, as in a [section] or {{ key = value }}",
    "tuple_type": "is not a list; put it in square brackets",
    "list_type": "is not a list; put it in square brackets",
    "greater_than": "is too small; use more than {gt:g}",
    "greater_than_equal": "is too small; use {ge:g} or more",
    "less_than": "is too large; use less than {lt:g}",
    "less_than_equal": "is too large; use {le:,} or less",
    "too_long": "has too many entries; give at most {max_length:,}",
    "too_short": "has too few entries; give at least {min_length:,}",
}


def parse_settings(model: type[_Model], given: Mapping[str, Any], section: str = "") -> _Model:
    """Return `given` as a `model`, or raise an InputError about the first thing wrong with it."""
    try:
        return model.model_validate(given)
    except ValidationError as error:
        faults = error.errors()
    # TOML has no tuple, set or enum, so a protocol that declares one must take a list or a value.
    if section and all(fault["type"] in _NOT_IN_TOML for fault in faults):
        try:
            return model.model_validate(given, strict=False)
        except ValidationError as error:
            faults = error.errors()
    raise _to_error(faults[0], section)


def _to_error(fault: Any, section: str) -> InputError:
    context = fault.get("ctx", {})
    key = _dotted_key([section, *fault["loc"], context.get("key", "")])
    if fault["type"] == "setting":
        return InputError(f"{key} {context['reason']}", key)
    if fault["type"] == "missing":
        return InputError(f"{key} is missing; give it a value", key)
    value = fault["input"]
    if isinstance(value, float) and not math.isfinite(value):
        reason = _REASONS["finite_number"]
    elif fault["type"] == "literal_error":
        choices = context["expected"].replace(" or ", ", ").replace("'", "").split(", ")
        reason = f"is unknown; {suggestion(str(value), choices)}"
    elif fault["type"] in _REASONS:
        bounds = {name: _int_if_whole(bound) for name, bound in context.items()}
        reason = _REASONS[fault["type"]].format(**bounds)
    else:
        reason = f"is not allowed: {fault['msg']}"
    return InputError(f"{key} = {as_typed(value)} {reason}", key)


def _int_if_whole(bound: Any) -> Any:
    return int(bound) if isinstance(bound, float) and bound.is_integer() else bound


def _dotted_key(path: list[str | int]) -> str:
    """Spell a path as field.sources[0].x."""
    parts = (f"[{part}]" if isinstance(part, int) else f".{part}" for part in path if part != "")
    return "".join(parts).lstrip(".")
