"""The keys of `[timing]`."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from wsnsim._core.delays import Delay, Exponential, delay_like
from wsnsim._core.settings import ByNode, Positive, Settings, per_node, refuse

_PROCESSING = Exponential(mean=1.0)


class TimingSection(Settings):
    """When a node acts."""

    processing: Annotated[Delay, delay_like(_PROCESSING)] = Field(
        default=_PROCESSING, description="s from one update to the next"
    )
    speed: Annotated[ByNode, per_node(Positive)] = Field(
        default=1.0, description="divides a node's processing times"
    )
    stagger: bool = Field(
        default=True, description="start each node at a random time within one mean"
    )

    @model_validator(mode="after")
    def _require_delay(self) -> Self:
        if self.processing.mean < 1e-9:
            refuse("processing", "takes no time, so the run would never end; give 1e-9 s or more")
        return self
