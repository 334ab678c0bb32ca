"""Every node for itself: gradient steps and no messages, to show what cooperation buys."""

from typing import Any

from wsnsim.base.arrays import Floats
from wsnsim.engine.interface import Protocol, Sensor, Survey, bind, kernel
from wsnsim.protocols.descent import DescentSettings, own_gradient, starting_map


class Local(Protocol):
    """w_i ← w_i − Γ Ω_i⁻¹ (w_i − y_i)."""

    class Settings(DescentSettings):
        pass

    def start(self) -> None:
        sensor = self.node.sensor
        self._estimate = starting_map(self.node, self.settings)
        self._step = bind(_step, self._estimate, 1 / sensor.variance, sensor, self.settings.step)

    def update(self) -> None:
        self._step()

    def estimate(self) -> Floats:
        return self._estimate

    @classmethod
    def step_limit(cls, settings: Any, survey: Survey) -> float:
        return 2 / survey.curvatures.max()

    @classmethod
    def bytes_per_update(cls, settings: Any, survey: Survey) -> float:
        return 0


@kernel
def _step(estimate: Floats, precision: Floats, sensor: Sensor, step: float) -> None:
    gradient = own_gradient(estimate, precision, sensor)
    for cell in range(len(gradient)):
        estimate[cell] -= step * gradient[cell]
