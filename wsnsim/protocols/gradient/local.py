"""Gradient steps with no messages: the baseline that shows what cooperation gains."""

from typing import Any

from wsnsim.engine.interface import Load, NetworkInfo, bind
from wsnsim.protocols.gradient.sgd import GradientDescent
from wsnsim.protocols.gradient.sgn import sgn_step


class Local(GradientDescent):
    """w_i ← w_i − Γ X_iᵀ Ω_i⁻¹ (X_i w_i − y_i), which is SGN with no neighbours."""

    def start(self) -> None:
        self._step = bind(sgn_step, self.state, *self.gradient_arguments, self.step, None, 0.0)

    def update(self) -> None:
        self._step()

    @classmethod
    def messages(cls, settings: Any, survey: NetworkInfo) -> Load:
        return []
