"""Turns what pydantic finds into one message that gives the key, the value and the remedy."""

from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from wsnsim._core.errors import InputError
from wsnsim._core.format import as_typed, suggestion

_Model = TypeVar("_Model", bound=BaseModel)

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


def validated(model: type[_Model], given: Mapping[str, Any], section: str = "") -> _Model:
    """Return `given` as a `model`, or raise an InputError about the first thing wrong with it."""
    try:
        return model.model_validate(given)
    except ValidationError as error:
        faults = error.errors()
    # TOML has no tuple, set or enum, so a protocol that declares one must take a list or a value.
    if section and all(map(_is_container_mismatch, faults)):
        try:
            return model.model_validate(given, strict=False)
        except ValidationError as error:
            faults = error.errors()
    raise _to_error(faults[0], section)


def _is_container_mismatch(fault: Any) -> bool:
    return fault["type"] in {"tuple_type", "set_type", "frozen_set_type", "is_instance_of"}


def _to_error(fault: Any, section: str) -> InputError:
    context = fault.get("ctx", {})
    key = _dotted([section, *fault["loc"], context.get("key", "")])
    if fault["type"] == "setting":
        return InputError(f"{key} {context['reason']}", key)
    if fault["type"] == "missing":
        return InputError(f"{key} is missing; give it a value", key)
    value = fault["input"]
    if isinstance(value, float) and value - value != 0:
        reason = _REASONS["finite_number"]
    elif fault["type"] == "literal_error":
        choices = context["expected"].replace(" or ", ", ").replace("'", "").split(", ")
        reason = f"is unknown; {suggestion(str(value), choices)}"
    elif fault["type"] in _REASONS:
        bounds = {name: _tidy(bound) for name, bound in context.items()}
        reason = _REASONS[fault["type"]].format(**bounds)
    else:
        reason = f"is not allowed: {fault['msg']}"
    return InputError(f"{key} = {as_typed(value)} {reason}", key)


def _tidy(bound: Any) -> Any:
    return int(bound) if isinstance(bound, float) and bound.is_integer() else bound


def _dotted(path: list[str | int]) -> str:
    """Spell a path as field.sources[0].x."""
    parts = (f"[{part}]" if isinstance(part, int) else f".{part}" for part in path if part != "")
    return "".join(parts).lstrip(".")
