"""The keys of `[timing]`."""

from typing import Annotated, Self

from pydantic import model_validator

from wsnsim._core.delays import Delay, Exponential, delay_like
from wsnsim._core.settings import ByNode, Positive, Settings, per_node, refuse, setting

_PROCESSING = Exponential(mean=1.0)


class TimingSection(Settings):
    """When a node acts."""

    processing: Annotated[Delay, delay_like(_PROCESSING)] = setting(
        "Update interval",
        "The time from one update of a node, such as a reading, to the next. With a log or a "
        "moving raster, the default mean is a round number of at least 1 s, near the lesser "
        "of duration / 2,000 and the file's interval / 15.",
        _PROCESSING,
        common=True,
    )
    speed: Annotated[ByNode, per_node(Positive)] = setting(
        "Speed", "Divides a node's update intervals.", 1.0
    )
    stagger: bool = setting(
        "Stagger the start",
        "Starts each node at a uniform moment within its mean interval. Otherwise all start at 0.",
        True,
    )

    @model_validator(mode="after")
    def _require_delay(self) -> Self:
        if self.processing.mean < 1e-9:
            refuse("processing", "takes no time, so the run would never end; give 1e-9 s or more")
        return self
