"""The keys of `[nodes]`."""

from typing import Annotated, Literal, Self

from pydantic import Field, WrapValidator, model_validator

from wsnsim._core import limits
from wsnsim._core.settings import NonNegative, Settings, or_else, refuse
from wsnsim.io.geo.position_columns import PositionColumns


class NodesSection(Settings):
    """The nodes: how many, and in a field a layout or a file of positions."""

    count: int | None = Field(
        default=None, ge=1, le=limits.NODES, description="how many", examples=[100]
    )
    ids: Annotated[
        Annotated[tuple[int | str, ...], Field(strict=False, min_length=1, max_length=limits.NODES)]
        | None,
        WrapValidator(or_else('use a list of names or whole numbers, such as ["a", "b"]')),
    ] = Field(
        default=None, description="names for them, in place of a count", examples=[["a", "b"]]
    )
    layout: Literal["random", "grid", "hex", "poisson-disk"] | None = Field(
        default=None, description="random, grid, hex or poisson-disk", examples=["random"]
    )
    file: str | None = Field(
        default=None, description="rows of id, x, y", examples=["positions.csv"]
    )
    columns: PositionColumns | None = Field(
        default=None,
        description="its columns, by heading or number",
        examples=[{"id": "name", "x": 2, "y": 3}],
    )
    base: Annotated[int | str | None, WrapValidator(or_else("give the id of a node"))] = Field(
        default=None, description="the base station; the most central node by default", examples=[0]
    )
    connected: bool = Field(default=False, description="insist that the network is in one piece")
    connect_range: NonNegative | None = Field(
        default=None, description="m at which it must be; radio.range by default", examples=[5.0]
    )

    @model_validator(mode="after")
    def _check_exclusive(self) -> Self:
        for key in "count", "layout":
            if self.file is not None and getattr(self, key) is not None:
                refuse(key, "is given with nodes.file; keep one or the other")
        return self
