"""Diffusion LMS in its adapt-then-combine form, SGN's usual rival."""

from typing import Any

from wsnsim.base.arrays import Floats
from wsnsim.engine.interface import Mailbox, Survey, bind, kernel
from wsnsim.protocols.local import Local


class Diffusion(Local):
    """Adapt: ψ_i = w_i − Γ ∇f_i(w_i), and broadcast it. Combine: w_i is the mean of the ψ at hand.

    The node stores ψ_i and combines only when it needs w_i, so that it uses all that has arrived.
    """

    def start(self) -> None:
        super().start()
        self._adapted = super().estimate()
        self._combine = bind(_combine, self._adapted, self.node.mailbox)

    def update(self) -> None:
        self._combine()
        super().update()
        self.node.broadcast(self._adapted)

    def estimate(self) -> Floats:
        combined = self._adapted.copy()
        _combine(combined, self.node.mailbox)
        return combined

    @classmethod
    def bytes_per_update(cls, settings: Any, survey: Survey) -> float:
        return 8 * survey.size


@kernel
def _combine(own: Floats, mailbox: Mailbox) -> None:
    heard = mailbox.values()
    for theirs in heard:
        for k in range(len(own)):
            own[k] += theirs[k]
    for k in range(len(own)):
        own[k] /= len(heard) + 1
