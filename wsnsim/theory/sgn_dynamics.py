"""A whole network as the exact moments see it: the sum of its blocks."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from wsnsim._core.arrays import Floats
from wsnsim.theory.asynchrony import Clocks
from wsnsim.theory.coupling import Coupling
from wsnsim.theory.gradients import Gradients
from wsnsim.theory.moments import Eigenmodes


@dataclass(frozen=True)
class System:
    """SGN on a network, but for its step."""

    blocks: Callable[[], Iterator[Gradients]]
    errors: Floats
    """At the start, shape (blocks, nodes, terms)."""
    coupling: Coupling
    clocks: Clocks

    def modes(self, every: int = 1) -> Iterator[Eigenmodes]:
        """Yield the modes of each block, or of one in `every`. All may not fit in memory."""
        for index, gradients in enumerate(self.blocks()):
            if index % every == every // 2:
                yield Eigenmodes.of(gradients, self.coupling, self.clocks, self.errors[index])


def horizon(ratio: float) -> Floats:
    """Return whole numbers of rounds from 0 that grow by `ratio`, and last infinity."""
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
    before, at, after = np.log(
        np.maximum(np.square([errors[last], target, errors[last + 1]]) - floor, 1e-300)
    )
    return float(np.interp(-at, [-before, -after], rounds[last : last + 2]))
