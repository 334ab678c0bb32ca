"""The keys of `[nodes]`."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from wsnsim._core import limits
from wsnsim._core.arrays import NodeId
from wsnsim._core.settings import Ids, NonNegative, Settings, or_else, refuse, setting
from wsnsim.geometry.heights import Heights
from wsnsim.io.geo.point_table import PositionColumns


class NodesSection(Settings):
    """The nodes: how many, and in a field a layout or a file of positions."""

    count: int | None = setting(
        "Number of nodes",
        "How many nodes there are. They get the ids 0, 1, 2 and so on.",
        unset="100",
        example=100,
        ge=1,
        le=limits.NODES,
    )
    ids: Annotated[
        Annotated[tuple[int | str, ...], Field(strict=False, min_length=1, max_length=limits.NODES)]
        | None,
        or_else('use a list of names or whole numbers, such as ["a", "b"]'),
    ] = setting("Ids", "Names for the nodes, in place of a count.", example=["a", "b"])
    layout: Literal["random", "grid", "hex", "poisson-disk"] | None = setting(
        "Layout",
        'How the nodes are spread. `"random"` is uniform. `"poisson-disk"` keeps them 0.75 '
        '√(area / count) apart, or less where they would not fit. `"grid"` and `"hex"` are '
        "the widest centred lattice that holds the count, less its outermost spare points.",
        unset="random",
        example="random",
    )
    heights: Heights | None = setting(
        "Heights",
        "The heights that a layout's nodes take in turn.",
        unit="m",
        unset="five under the ceiling, or the layers",
        example=[0.5, 3.0, 5.5],
    )
    file: str | None = setting(
        "Positions",
        "A file with rows of id, x, y and perhaps z. Every node must be in the site. A column "
        "`role` may make a node a `relay` or a `base`, which have no thermometer.",
        example="positions.csv",
    )
    columns: PositionColumns | None = setting(
        "Columns",
        "The columns of the positions, by heading or by number from 1.",
        unset="inferred",
        example={"id": "name", "x": 2, "y": 3},
    )
    base: Annotated[
        int | str | Annotated[Ids, Field(min_length=1)] | None,
        or_else("give the id of a node, or a list of ids"),
    ] = setting(
        "Base station",
        "The id of the base station, or a list of ids. Nodes with the role `base` are bases "
        "too. A sensor that is named here keeps its thermometer.",
        unset="by role, or the most central node",
        example=0,
    )
    mains: Annotated[
        Annotated[int, Field(ge=0)] | Literal["all"] | Ids | None,
        or_else('give a list of ids, or how many to spread over the site, or "all"'),
    ] = setting(
        "Nodes on the mains",
        'Those on the mains: a list of ids, how many to spread evenly, or `"all"`. Bases are on '
        "the mains anyway, as are those that the positions' column `power` names.",
        example=4,
    )
    connected: bool = setting(
        "Insist on one group",
        "Insists that the network is in one piece. A random layout or `radio.keep` is drawn "
        "again up to 2,000 times, or fewer in a large network. If a layout fails, the error "
        "gives a range that would do.",
        False,
    )
    connect_range: NonNegative | None = setting(
        "Connecting range",
        "The range at which the network must be in one piece. Set it to keep one layout while "
        "you vary the radio.",
        unit="m",
        unset="the radio's range",
        example=5.0,
    )

    @property
    def bases(self) -> tuple[NodeId, ...]:
        """The ids that `base` names."""
        if self.base is None:
            return ()
        return self.base if isinstance(self.base, tuple) else (self.base,)

    @model_validator(mode="after")
    def _check_exclusive(self) -> Self:
        for key in "count", "layout", "heights":
            if self.file is not None and getattr(self, key) is not None:
                refuse(key, "is given with nodes.file; keep one or the other")
        return self
