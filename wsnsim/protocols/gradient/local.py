"""Every node for itself: gradient steps and no messages, to show what cooperation buys."""

from typing import Any

from wsnsim.engine.interface import Load, NetworkInfo, bind
from wsnsim.protocols.gradient.sgd import Descent
from wsnsim.protocols.gradient.sgn import descend


class Local(Descent):
    """w_i ← w_i − Γ X_iᵀ Ω_i⁻¹ (X_i w_i − y_i), which is SGN with nobody to hear."""

    def start(self) -> None:
        self._descend = bind(descend, self.state, *self.loss, self.step, None, 0.0)

    def update(self) -> None:
        self._descend()

    @classmethod
    def messages(cls, settings: Any, survey: NetworkInfo) -> Load:
        return []
