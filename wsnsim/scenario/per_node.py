"""A setting that may differ from node to node."""

from collections.abc import Sequence
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Discriminator, Field, Tag, field_validator, model_validator

from wsnsim.base.arrays import Floats, NodeId
from wsnsim.base.errors import InputError
from wsnsim.base.settings import Positive, Settings, branch, require_in_order
from wsnsim.base.wording import counted, listed, shortened


class Spread(Settings):
    """A uniform draw for each node."""

    low: Positive
    high: Positive

    @model_validator(mode="after")
    def _be_in_order(self) -> Self:
        require_in_order(self.low, self.high)
        return self


class ById(Settings):
    """A value for each of some nodes, and a default for the rest."""

    default: Positive | None = None
    nodes: dict[str, Positive]

    @field_validator("nodes", mode="before")
    @classmethod
    def _spell_ids(cls, given: Any) -> Any:
        return (
            {str(name): value for name, value in given.items()}
            if isinstance(given, dict)
            else given
        )


def _form(given: Any) -> str:
    if isinstance(given, dict):
        return branch("spread" if {"low", "high"} & given.keys() else "by id")
    forms: dict[type, str] = {Spread: "spread", ById: "by id", list: "list", tuple: "list"}
    return branch(forms.get(type(given), "number"))


PerNode = Annotated[
    Annotated[Positive, Tag(branch("number"))]
    | Annotated[tuple[Positive, ...], Field(strict=False), Tag(branch("list"))]
    | Annotated[Spread, Tag(branch("spread"))]
    | Annotated[ById, Tag(branch("by id"))],
    Discriminator(_form),
]


def by_node(
    setting: PerNode, key: str, ids: Sequence[NodeId], random: np.random.Generator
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
