"""Links whose chances of delivery were measured."""

from typing import Literal

from pydantic import Field

from wsnsim.radio.ideal.base import IdealRadio


class MeasuredRadio(IdealRadio):
    """How messages travel."""

    kind: Literal["measured"] = Field(default="measured", description="links from a table")
    file: str = Field(description="rows of sender, receiver and the chance of delivery")
    least_delivery: float = Field(
        default=0.1, gt=0, le=1, description="the chance at which a pair counts as a link"
    )
    skip_unknown: bool = Field(default=False, description="leave out senders that are not nodes")
