"""What the protocols that take stochastic gradient steps on a node's own loss have in common."""

from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, WrapValidator

from wsnsim.base.arrays import Floats
from wsnsim.base.settings import LARGEST, Real, or_else
from wsnsim.engine.interface import Node, Protocol, Sensor, kernel

Start = Annotated[
    Literal["random", "first-reading"] | Real,
    WrapValidator(or_else('use "random", "first-reading" or a number')),
]


class DescentSettings(Protocol.Settings):
    """The step, and the map to start from."""

    step: float | None = Field(
        default=None,
        gt=0,
        le=LARGEST,
        description="Γ; without it, a safe one is picked",
        examples=[0.01],
    )
    start: Start = Field(default="random", description='"random", "first-reading" or a number')


def starting_map(node: Node, settings: Any) -> Floats:
    """Return a new array that holds the node's estimate at time 0."""
    if settings.start == "random":
        return node.facts.guess.copy()
    if settings.start == "first-reading":
        return node.sensor.read()
    return np.full(len(node.facts.guess), float(settings.start))


@kernel
def own_gradient(estimate: Floats, precision: Floats, sensor: Sensor) -> Floats:
    """Take a reading y, and return Ω⁻¹ (w − y) for the diagonal `precision` Ω⁻¹."""
    gradient = sensor.read()
    for cell in range(len(gradient)):
        gradient[cell] = precision[cell] * (estimate[cell] - gradient[cell])
    return gradient
