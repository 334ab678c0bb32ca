"""SGN (Hong, Garcia and Eksin): gradient steps with a penalty for disagreeing with neighbours."""

from typing import Any

import numpy as np

from wsnsim._core.arrays import Floats
from wsnsim._core.settings import NonNegative, setting
from wsnsim.engine.interface import (
    Load,
    NetworkInfo,
    Sensor,
    bind,
    borrowing,
    gather,
    gathered,
    post,
    prefetch_fields,
    prefetch_values,
    read_into,
)
from wsnsim.protocols.gradient.compression import Broadcaster, BroadcastSettings
from wsnsim.protocols.gradient.noise_estimator import curvature_bound, update_noise
from wsnsim.protocols.gradient.sgd import (
    GradientDescent,
    field_gradient,
    linear_gradient,
    point_gradient,
)


class Sgn(GradientDescent):
    """The paper's SGN: a gradient step on a node's own reading, with a pull towards its neighbours.

    w_i ← w_i − Γ (X_iᵀ Ω_i⁻¹ (X_i w_i − y_i) + λ Σ_j q_j (w_i − w_j)), equations (8) and (9).

    The sum is over the neighbours heard so far. Each sends its weight with its estimate.
    """

    class Settings(BroadcastSettings):
        penalty: NonNegative = setting(
            "Penalty",
            "The penalty λ for disagreeing with neighbours.",
            100.0,
            unset="100, or 0.1 with thermometers",
            common=True,
        )

    def start(self) -> None:
        node, size = self.node, len(self.estimate())
        broadcaster = Broadcaster(self.settings, size, node.facts.max_payload, weighted=True)
        node.mailbox.forget_after(self.settings.timeout)
        outbox = broadcaster.outbox(node)
        links = node.mailbox, self.settings.penalty, outbox
        self._step = bind(sgn_step, *self.step_arguments(), *links)
        self._broadcast = None if outbox else broadcaster.start(node, self.state)

    def update(self) -> None:
        self._step()
        if self._broadcast:
            self._broadcast()

    @classmethod
    def lipschitz_constants(cls, settings: Any, survey: NetworkInfo) -> Floats:
        return survey.curvatures + 2 * settings.penalty * (survey.hears @ survey.weights)

    @classmethod
    def messages(cls, settings: Any, survey: NetworkInfo) -> Load:
        return Broadcaster(settings, survey.size, survey.max_payload, weighted=True).load()


class Local(GradientDescent):
    """Each node learns from its own readings alone, and sends nothing.

    w_i ← w_i − Γ X_iᵀ Ω_i⁻¹ (X_i w_i − y_i). This is SGN with no messages, as a baseline.
    """

    needs_neighbours = False

    def start(self) -> None:
        self._step = bind(sgn_step, *self.step_arguments(), None, 0.0, None)

    def update(self) -> None:
        self._step()

    @classmethod
    def messages(cls, settings: Any, survey: NetworkInfo) -> Load:
        return []


@borrowing
def sgn_step(
    room: Floats,
    state: Floats,
    precision: Any,
    design: Any,
    noise: Any,
    loss: Any,
    sensor: Sensor,
    step: float,
    mailbox: Any,
    penalty: float,
    outbox: Any,
) -> None:
    """Take one step. The parts that an argument of None leaves out are not even compiled."""
    estimate, heard = state[:-2], 0
    gradient, reading = room[: len(estimate)], room[len(estimate) :]
    # The maps come from memory while the reading's noise is drawn.
    prefetch_fields(sensor)
    prefetch_values(state)
    if mailbox is not None:
        heard = gather(mailbox)
    read_into(sensor, reading)
    if loss is not None:
        point_gradient(estimate, reading[0], precision[0], loss, gradient)
    elif design is not None:
        linear_gradient(estimate, reading, precision, design, noise, sensor, gradient)
    else:
        field_gradient(estimate, reading, precision, sensor, gradient)
    coupling = 0.0
    if mailbox is not None:
        coupling = _add_penalty(gradient, state, mailbox, heard, penalty)
    if noise is not None:
        # With weights that are not known beforehand, no fixed step is safe.
        step /= max(1.0, step * (curvature_bound(precision, design, sensor) + coupling))
        state[-1] = update_noise(noise, reading, estimate, precision, design, sensor)
    for k in range(len(gradient)):
        estimate[k] -= step * gradient[k]
    if outbox is not None:
        post(outbox, state, 0)


@borrowing
def _add_penalty(
    gradient: Floats, state: Floats, mailbox: Any, heard: int, penalty: float
) -> float:
    """Add λ Σ_j q_j (w_i − w_j) to the gradient, and return λ Σ_j q_j."""
    total, done = 0.0, 0
    # Whole estimates go three at a time, which saves passes over the gradient.
    while done + 3 <= heard:
        a, b, c = gathered(mailbox, done), gathered(mailbox, done + 1), gathered(mailbox, done + 2)
        if not len(a) == len(b) == len(c) == len(state):
            break
        p, q, r = penalty * a[-1], penalty * b[-1], penalty * c[-1]
        total, done = total + p + q + r, done + 3
        for k in range(len(gradient)):
            own = state[k]
            gradient[k] = gradient[k] + p * (own - a[k]) + q * (own - b[k]) + r * (own - c[k])
    for index in range(done, heard):
        theirs = gathered(mailbox, index)
        gain, first = penalty * theirs[-1], np.uint64(theirs[-2])
        total += gain
        for k in range(np.uint64(len(theirs) - 2)):  # unsigned, so that it is vectorised
            gradient[first + k] += gain * (state[first + k] - theirs[k])
    return total
