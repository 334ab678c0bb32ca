"""The step and penalty that bring the expected ensemble error within a target soonest."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy import optimize

from wsnsim._core.arrays import Floats
from wsnsim._core.format import round_down
from wsnsim._core.monitor import Monitor
from wsnsim.theory.moments import Eigenmodes, SgnSystem

SEARCHES = 16
"""About how many penalties are tried."""

_SAMPLE = 10
"""The blocks on which penalties are compared. The winner is then timed on all of them."""
_MARGIN = 0.9
"""The share of the stability bound that a recommended step may take."""
_UNREACHABLE = 100.0
"""A cost above the logarithm of any number of rounds."""


def horizon(ratio: float) -> Floats:
    """Return a logarithmic grid of rounds: 0, whole numbers that grow by `ratio`, and infinity."""
    counts = np.unique(np.rint(ratio ** np.arange(math.log(1e13, ratio))))
    return np.concatenate([[0], counts, [np.inf]])


def rounds_to_reach(target: float, rounds: Floats, errors: Floats) -> float | None:
    """Return the rounds from which `errors`, given at a `horizon`, stay within `target`, if any."""
    above = np.flatnonzero(~(errors <= target))
    if not len(above):
        return 0.0
    last = above[-1]
    if last >= len(rounds) - 2:
        return None
    # What dies away exponentially is the squared error's excess over its long run.
    floor = errors[-1] ** 2 if errors[-1] < errors[last + 1] else 0.0
    excess = np.square([errors[last], target, errors[last + 1]]) - floor
    before, at, after = np.log(np.maximum(excess, 1e-300))
    return float(np.interp(-at, [-before, -after], rounds[last : last + 2]))


_COARSE = horizon(1.3)


@dataclass(frozen=True)
class Tuning:
    """A step and penalty, and what they achieve."""

    step: float
    penalty: float
    rounds: float | None
    """To reach the target, or None if it cannot be reached."""
    long_run: float
    """The ensemble error."""


def tune(
    system: SgnSystem,
    target: float,
    step_limit: Callable[[float], float],
    typical: float,
    monitor: Monitor,
) -> Tuning:
    """Search penalties around a `typical` one, and for each the steps under its `step_limit`.

    If the target is out of reach, the tuning returned comes nearest to it.
    """
    blocks = len(system.errors)
    every = _stride(blocks)
    tried: dict[float, tuple[float, float]] = {}

    def cost(penalty: float) -> float:
        if penalty not in tried:
            sample = list(_with_penalty(system, penalty).modes(every))
            tried[penalty] = _best_step(sample, blocks, target, _MARGIN * step_limit(penalty))
            monitor.checkpoint(0.7 * min(1, len(tried) / SEARCHES))
        return tried[penalty][0]

    decades = [round_down(typical * 10.0**power, 1) for power in range(-4, 4)] if typical else []
    penalty = min([0.0, *decades], key=cost)
    for ratio in (3.0, 1.7, 1.3) if penalty else ():
        lower, higher = round_down(penalty / ratio, 2), round_down(penalty * ratio, 2)
        penalty = min([penalty, lower, higher], key=cost)

    highest = _MARGIN * step_limit(penalty)
    near = tried[penalty][1] * np.array([0.4, 0.6, 0.75, 0.87, 1, 1.15, 1.35, 1.7])
    steps = sorted({round_down(min(step, highest), 2) for step in near})
    squares = np.zeros((len(steps), len(_COARSE)))
    for index, modes in enumerate(_with_penalty(system, penalty).modes()):
        squares += [2 * modes.discrete(step, _COARSE, forms=1)[0] for step in steps]
        monitor.checkpoint(0.7 + 0.3 * index / blocks)
    errors = np.sqrt(np.maximum(squares, 0))
    best = min(range(len(steps)), key=lambda k: _cost(target, errors[k]))
    rounds = rounds_to_reach(target, _COARSE, errors[best])
    return Tuning(steps[best], penalty, rounds, float(errors[best, -1]))


def _stride(blocks: int) -> int:
    """Return a stride for the sample that does not keep to one column of a square grid."""
    stride = max(1, blocks // _SAMPLE)
    while math.gcd(stride, blocks) > 1:
        stride += 1
    return stride


def _with_penalty(system: SgnSystem, penalty: float) -> SgnSystem:
    return replace(system, coupling=replace(system.coupling, penalty=penalty))


def _best_step(
    sample: list[Eigenmodes], blocks: int, target: float, highest: float
) -> tuple[float, float]:
    """Return the least cost over steps up to `highest`, and that step."""

    def cost(log_step: float) -> float:
        step = math.exp(log_step)
        consistency = sum(modes.discrete(step, _COARSE, forms=1)[0] for modes in sample)
        return _cost(target, np.sqrt(np.maximum(2 * consistency * blocks / len(sample), 0)))

    top = math.log(highest)
    found = optimize.minimize_scalar(cost, bounds=(top - 18, top), options={"xatol": 0.03})
    return min((found.fun, math.exp(found.x)), (cost(top), highest))


def _cost(target: float, errors: Floats) -> float:
    """Return the log of the rounds to the target. A miss costs more, and grows with its size."""
    rounds = rounds_to_reach(target, _COARSE, errors)
    if rounds is None:
        return _UNREACHABLE + math.log(errors[-2:].max() / target)
    return math.log1p(rounds)
