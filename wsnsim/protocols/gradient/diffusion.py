"""Diffusion LMS in its adapt-then-combine form, with which SGN is usually compared."""

from typing import Any

import numpy as np

from wsnsim._core.arrays import Floats
from wsnsim.engine.interface import Load, Mailbox, NetworkInfo, bind, kernel
from wsnsim.protocols.gradient.compression import Broadcaster, BroadcastSettings
from wsnsim.protocols.gradient.sgn import Local


class Diffusion(Local):
    """Each node takes a gradient step, and then averages its estimate with its neighbours'.

    Adapt: ψ_i = w_i − Γ ∇f_i(w_i), and broadcast it. Combine: w_i is the mean of the ψ at hand.

    The node stores ψ_i and combines only when it needs w_i, so that it uses all that has arrived.
    """

    needs_neighbours = True

    class Settings(BroadcastSettings):
        pass

    def start(self) -> None:
        super().start()
        self._adapted = super().estimate()
        self._combine = bind(_combine, self._adapted, self.node.mailbox)
        size, max_payload = len(self._adapted), self.node.facts.max_payload
        broadcaster = Broadcaster(self.settings, size, max_payload, weighted=False)
        self.node.mailbox.forget_after(self.settings.timeout)
        self._broadcast = broadcaster.start(self.node, self.state)

    def update(self) -> None:
        self._combine()
        super().update()
        self._broadcast()

    def estimate(self) -> Floats:
        combined = self._adapted.copy()
        _combine(combined, self.node.mailbox)
        return combined

    @classmethod
    def messages(cls, settings: Any, survey: NetworkInfo) -> Load:
        return Broadcaster(settings, survey.size, survey.max_payload, weighted=False).load()


@kernel
def _combine(own: Floats, mailbox: Mailbox) -> None:
    counts = np.ones(len(own))
    for theirs in mailbox.values():
        first = int(theirs[-2])
        part, count = own[first:], counts[first:]
        for k in range(len(theirs) - 2):
            part[k] += theirs[k]
            count[k] += 1
    for k in range(len(own)):
        own[k] /= counts[k]
