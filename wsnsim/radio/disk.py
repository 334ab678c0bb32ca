"""The disk radio: all within range hear a message, after a delay, unless it is lost."""

import itertools
from collections.abc import Iterator
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from wsnsim.base.arrays import Floats, Ints
from wsnsim.base.clock import delays_in_ticks
from wsnsim.base.delays import Constant, Delay, completed_from
from wsnsim.base.settings import NonNegative, Settings
from wsnsim.base.streams import Purpose, stream
from wsnsim.radio.links import Links, links_within

LOST = -1
"""The transit time of a copy that never arrives."""

_LATENCY = Constant(value=0.01)
_BLOCK = 32


class DiskRadio(Settings):
    """How messages travel."""

    kind: Literal["disk"] = Field(default="disk", description="everything within range hears")
    range: NonNegative = Field(default=5.0, description="m, inclusive")
    latency: Annotated[Delay, completed_from(_LATENCY)] = Field(
        default=_LATENCY, description="s from sending to arrival, drawn for each receiver"
    )
    loss: float = Field(
        default=0.0, ge=0, le=1, description="the chance that a receiver misses a message"
    )

    def links(self, positions: Floats) -> Links:
        """Return the links among nodes at `positions`."""
        return links_within(positions, self.range)

    def transits(self, sender: int, receivers: int, seed: int) -> Iterator[Ints]:
        """Yield, for each message of `sender`, the ticks it takes to each receiver, or LOST."""
        if self.loss == 0 and isinstance(self.latency, Constant):
            return itertools.repeat(delays_in_ticks(np.full(receivers, self.latency.value)))
        return self._random_transits(receivers, stream(seed, Purpose.CHANNEL, sender))

    def _random_transits(self, receivers: int, random: np.random.Generator) -> Iterator[Ints]:
        while True:
            ticks = delays_in_ticks(self.latency.draw(random, _BLOCK * receivers))
            ticks[random.random(len(ticks)) < self.loss] = LOST
            yield from ticks.reshape(_BLOCK, receivers)
