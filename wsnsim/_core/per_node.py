"""A setting that may differ from node to node."""

from collections.abc import Sequence
from functools import cache
from typing import Annotated, Any, Generic, Self, TypeVar

import numpy as np
from pydantic import Field, PlainValidator, TypeAdapter, field_validator, model_validator

from wsnsim._core.arrays import Floats, NodeId
from wsnsim._core.errors import InputError
from wsnsim._core.format import counted, listed, shortened
from wsnsim._core.settings import Settings, require_in_order

_Number = TypeVar("_Number", bound=float)


class Spread(Settings, Generic[_Number]):
    """A uniform draw for each node."""

    low: _Number
    high: _Number

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        require_in_order(self.low, self.high)
        return self


class ById(Settings, Generic[_Number]):
    """A value for each of some nodes, and a default for the rest."""

    default: _Number | None = None
    nodes: dict[str, _Number]

    @field_validator("nodes", mode="before")
    @classmethod
    def _ids_as_text(cls, given: Any) -> Any:
        return (
            {str(name): value for name, value in given.items()}
            if isinstance(given, dict)
            else given
        )


ByNode = float | tuple[float, ...] | Spread | ById


def each(number: Any) -> PlainValidator:
    """Return the validator of a setting by node whose values are of the type `number`."""

    def validate(given: Any) -> ByNode:
        if isinstance(given, dict):
            form: Any = Spread if {"low", "high"} & given.keys() else ById
            return form[number].model_validate(given)
        if isinstance(given, list | tuple):
            return _adapter(number, True).validate_python(given)
        return _adapter(number, False).validate_python(given)

    return PlainValidator(validate)


@cache
def _adapter(number: Any, many: bool) -> TypeAdapter:
    kind: Any = Annotated[tuple[number, ...], Field(strict=False)] if many else number
    return TypeAdapter(kind, config={"strict": True, "allow_inf_nan": False})


def by_node(
    setting: ByNode, key: str, ids: Sequence[NodeId], random: np.random.Generator
) -> Floats:
    """Return the value of `setting` for each node. `key` is its name, for messages."""
    if isinstance(setting, Spread):
        return random.uniform(setting.low, setting.high, len(ids))
    if isinstance(setting, ById):
        given = dict(
            zip(
                known_ids(list(setting.nodes), f"{key}.nodes", ids),
                setting.nodes.values(),
                strict=True,
            )
        )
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
