"""SGN (Hong, Garcia and Eksin): gradient steps with a penalty for disagreeing with neighbours."""

from typing import Any

from pydantic import Field

from wsnsim.base.arrays import Floats
from wsnsim.base.settings import NonNegative
from wsnsim.engine.interface import Sensor, Survey, bind, kernel
from wsnsim.protocols.covariance import curvature, learn
from wsnsim.protocols.descent import Descent, own_gradient
from wsnsim.protocols.prior_share import point_gradient


class Sgn(Descent):
    """w_i ← w_i − Γ (X_iᵀ Ω_i⁻¹ (X_i w_i − y_i) + λ Σ_j q_j (w_i − w_j)), equations (8) and (9).

    The sum is over the neighbours heard so far. A message is the estimate, and then the weight.
    """

    class Settings(Descent.Settings):
        penalty: NonNegative = Field(
            default=100.0, description="λ, for disagreeing with neighbours"
        )

    def start(self) -> None:
        mailbox, penalty = self.node.mailbox, self.settings.penalty
        self._descend = bind(descend, self.state, *self.loss, self.step, mailbox, penalty)

    def update(self) -> None:
        self._descend()
        self.node.broadcast(self.state)

    @classmethod
    def stiffness(cls, settings: Any, survey: Survey) -> Floats:
        return survey.curvatures + 2 * settings.penalty * (survey.hears @ survey.weights)

    @classmethod
    def bytes_per_update(cls, settings: Any, survey: Survey) -> float:
        return 8 * (survey.size + 1)


@kernel
def descend(
    state: Floats,
    precision: Floats,
    design: Any,
    window: Any,
    point: Any,
    sensor: Sensor,
    step: float,
    mailbox: Any,
    penalty: float,
) -> None:
    """Take one step. The parts that an argument of None leaves out are not even compiled."""
    estimate, reading = state[:-1], sensor.read()
    if point is None:
        gradient = own_gradient(estimate, reading, precision, design, window, sensor)
    else:
        gradient = point_gradient(estimate, reading[0], precision[0], point)
    total_pull = 0.0
    if mailbox is not None:
        for theirs in mailbox.values():
            pull = penalty * theirs[-1]
            total_pull += pull
            for k in range(len(gradient)):
                gradient[k] += pull * (estimate[k] - theirs[k])
    if window is not None:
        # With weights that are not known beforehand, no fixed step is safe.
        step /= max(1.0, step * (curvature(precision, design, sensor) + total_pull))
        state[-1] = learn(window, reading, estimate, precision, design, sensor)
    for k in range(len(gradient)):
        estimate[k] -= step * gradient[k]
