"""Keys that several protocols have."""

from typing import Annotated, Literal

from pydantic import Field

from wsnsim._core.clock import Period
from wsnsim._core.settings import or_else

Block = Annotated[
    Annotated[int, Field(ge=1)] | Literal["frame"] | None,
    or_else('use a whole number from 1, or "frame" for as many as fit in one'),
    Field(description='values in a message, or "frame"; without it, all', examples=["frame"]),
]
Timeout = Annotated[
    Period | None,
    Field(description="s of silence after which a node is forgotten", examples=[20.0]),
]
