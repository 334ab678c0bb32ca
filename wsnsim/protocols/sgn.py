"""SGN (Hong, Garcia and Eksin): gradient steps with a penalty for disagreeing with neighbours."""

from typing import Any

import numpy as np
from pydantic import Field

from wsnsim.base.arrays import Floats
from wsnsim.base.settings import NonNegative
from wsnsim.engine.interface import Mailbox, Protocol, Sensor, Survey, bind, kernel
from wsnsim.protocols.descent import DescentSettings, own_gradient, starting_map


class Sgn(Protocol):
    """w_i ← w_i − Γ (Ω_i⁻¹ (w_i − y_i) + λ Σ_j q_j (w_i − w_j)), equations (8) and (9).

    The sum is over the neighbours heard so far. A message is the estimate, and then the weight.
    """

    class Settings(DescentSettings):
        penalty: NonNegative = Field(
            default=100.0, description="λ, for disagreeing with neighbours"
        )

    def start(self) -> None:
        node, settings = self.node, self.settings
        self._message = np.append(starting_map(node, settings), self.weight)
        self._step = bind(
            _step,
            self.estimate(),
            1 / node.sensor.variance,
            node.sensor,
            node.mailbox,
            settings.step,
            settings.penalty,
        )

    def update(self) -> None:
        self._step()
        self.node.broadcast(self._message)

    def estimate(self) -> Floats:
        return self._message[:-1]

    @classmethod
    def step_limit(cls, settings: Any, survey: Survey) -> float:
        pull = settings.penalty * (survey.hears @ survey.weights)
        return 2 / (survey.curvatures + 2 * pull).max()

    @classmethod
    def bytes_per_update(cls, settings: Any, survey: Survey) -> float:
        return 8 * (survey.size + 1)


@kernel
def _step(
    estimate: Floats,
    precision: Floats,
    sensor: Sensor,
    mailbox: Mailbox,
    step: float,
    penalty: float,
) -> None:
    gradient = own_gradient(estimate, precision, sensor)
    for theirs in mailbox.values():
        pull = penalty * theirs[-1]
        for cell in range(len(gradient)):
            gradient[cell] += pull * (estimate[cell] - theirs[cell])
    for cell in range(len(gradient)):
        estimate[cell] -= step * gradient[cell]
