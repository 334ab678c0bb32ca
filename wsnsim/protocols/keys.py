"""Keys that several protocols have."""

from typing import Annotated, Literal

from pydantic import Field

from wsnsim._core.clock import Period
from wsnsim._core.settings import or_else, setting

Block = Annotated[
    Annotated[int, Field(ge=1)] | Literal["frame"] | None,
    or_else('use a whole number from 1, or "frame" for as many as fit in one'),
    setting(
        "Values in a message",
        'The values or readings in a message, or `"frame"` for as many as fit in one.',
        unset="all, or frame for readings on 802.15.4",
        example="frame",
    ),
]
Timeout = Annotated[
    Period | None,
    setting(
        "Timeout",
        "The silence after which a node is forgotten.",
        unset="20 intervals between broadcasts, if nodes or links can fail",
        example=20.0,
    ),
]
