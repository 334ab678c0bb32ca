"""The exact expected consistency U and regularity V of one block.

The matrix of the dynamics is symmetric after scaling by √q. In its eigenvectors, the *modes*, an
update multiplies mode a by ρ_a = 1 − Γ rate_a and adds noise, so every moment is a geometric sum.
"""

from dataclasses import dataclass

import numpy as np

from wsnsim._core.arrays import Floats
from wsnsim.theory.asynchrony import Clocks
from wsnsim.theory.coupling import Coupling, block_diagonal
from wsnsim.theory.gradients import Gradients


@dataclass(frozen=True)
class Eigenmodes:
    """One block in its modes. The step is not yet chosen."""

    rates: Floats
    own: Floats
    """The covariance of a round's gradient noise, but for that of `common`."""
    common: Floats
    """The covariance of the part that lasts as long as ξ does."""
    clocked: Floats
    """What clocks that are not in step add to `own`."""
    start: Floats
    first_gradient: Floats
    """The mean gradient of the first round, when no neighbour has been heard."""
    rest: Floats
    """Where the mean comes to rest."""
    forms: Floats
    """The quadratic forms for U and for U + V, shape (2, modes, modes)."""
    clocks: Clocks

    @classmethod
    def of(
        cls, gradients: Gradients, coupling: Coupling, clocks: Clocks, errors: Floats
    ) -> "Eigenmodes":
        """Diagonalise a block whose nodes start with `errors`, shape (nodes, terms)."""
        nodes, terms = errors.shape
        weights, shares, scatter = (
            np.repeat(by_node, terms)
            for by_node in (coupling.weights, clocks.shares, clocks.scatter)
        )
        weights = weights / coupling.weights.sum()
        scale = np.sqrt(weights / shares)
        symmetric = (
            (scale * shares)[:, None] * coupling.matrix(gradients.curvature).toarray() / scale
        )
        rates, vectors = np.linalg.eigh(symmetric)
        into, out = vectors.T * scale, vectors / scale[:, None]
        moving = rates > 1e-14 * max(rates[-1], 1e-280)
        # A mode that no data bear on keeps its start, and gets no noise.
        pushed = into * moving[:, None]

        common = (pushed * shares) @ gradients.common.reshape(nodes * terms, -1)
        own_common = block_diagonal(gradients.common @ gradients.common.mT)
        gradient = np.einsum("nij,nj->ni", gradients.curvature, errors) - gradients.drive
        start, rates = into @ errors.ravel(), np.where(moving, rates, 1e-200)
        ensemble = (weights[:, None] * out).reshape(nodes, terms, -1).sum(axis=0)
        return cls(
            rates=rates,
            own=(pushed * shares) @ (block_diagonal(gradients.own) @ pushed.T),
            common=common @ common.T,
            clocked=(pushed * scatter) @ (own_common @ pushed.T),
            start=start,
            first_gradient=(pushed * shares) @ gradient.ravel(),
            rest=np.where(moving, (pushed * shares) @ gradients.drive.ravel() / rates, start),
            forms=np.stack([ensemble.T @ ensemble, (out.T * weights) @ out]) / 2,
            clocks=clocks,
        )

    def discrete(self, step: float, rounds: Floats, forms: int = 2) -> Floats:
        """Return the first `forms` of U and U + V, after each number of `rounds` of recursion (8).

        Between whole rounds they are interpolated. Infinitely many give the long run's average.
        """
        low, high = np.floor(rounds), np.ceil(rounds)
        whole, where = np.unique(np.concatenate([low, high]), return_inverse=True)
        with np.errstate(over="ignore", invalid="ignore"):
            moments = self._whole_rounds(step, whole, self.forms[:forms])
            before, after = np.split(moments[:, where], 2, axis=1)
            return np.where(high > low, before + (rounds - low) * (after - before), before)

    def continuous(self, step: float, rounds: Floats) -> Floats:
        """Return U and U + V under the paper's limit (10), in which all noise is white."""
        shrink = step * self.rates
        gone = -np.expm1(-np.minimum(rounds, 1e100)[:, None] * shrink)
        mean = self.start + gone * (self.rest - self.start)
        settled = step**2 * (self.own + self.common) / np.add.outer(shrink, shrink)
        return _quadratic(self.forms, mean) + _built_up(self.forms * settled, gone)

    def _whole_rounds(self, step: float, rounds: Floats, forms: Floats) -> Floats:
        shrink, forever = step * self.rates, np.isinf(rounds)
        rounds = np.minimum(rounds, 1e100)
        fading = self.clocks.mean_shrink(shrink)
        after_one = self.start - fading / self.rates * self.first_gradient
        mean = after_one + _gone(fading, np.maximum(rounds - 1, 0)) * (self.rest - after_one)
        mean[rounds == 0] = self.start
        periods = self.clocks.periods()
        white = self.own + self.clocked + sum(w * self.common for n, _, w in periods if n == 1)
        settled = step**2 * white / _either(shrink)
        moments = _quadratic(forms, mean) + _built_up(forms * settled, _gone(shrink, rounds))
        for length, first, weight in periods:
            if length > 1:
                noise = forms * (step**2 * weight * self.common)
                moments[:, ~forever] += _periodic(noise, shrink, length, first, rounds[~forever])
                # The long run ripples with the period, so average over its phases.
                phases = np.unique(np.floor((np.arange(64) + 0.5) * length / 64))
                ripple = _phased(noise, shrink, length, np.full(len(phases), 1e100), phases)
                moments[:, forever] += ripple.mean(axis=1, keepdims=True)
        return moments


def _gone(shrink: Floats, rounds: Floats) -> Floats:
    """Return 1 − (1 − shrink)^rounds, shape (rounds, modes), to full precision when it is small."""
    gone, mild = np.empty((len(rounds), len(shrink))), shrink < 0.5
    gone[:, mild] = -np.expm1(rounds[:, None] * np.log1p(-shrink[mild]))
    gone[:, ~mild] = 1 - (1 - shrink[~mild]) ** rounds[:, None]
    return gone


def _either(gone: Floats) -> Floats:
    """Return 1 − ρ_a ρ_b, given 1 − ρ."""
    return np.add.outer(gone, gone) - np.outer(gone, gone)


def _quadratic(forms: Floats, left: Floats, right: Floats | None = None) -> Floats:
    """Return leftᵀ F right for each form F and each row."""
    return ((left @ forms) * (left if right is None else right)).sum(axis=-1)


def _built_up(settled: Floats, gone: Floats, scale: Floats | float = 1.0) -> Floats:
    """Return Σ_ab settled_ab scale_a scale_b (1 − ρ_a^k ρ_b^k) for each row of `gone`, 1 − ρ^k."""
    return _quadratic(settled, scale * gone, scale * (2 - gone))


def _periodic(noise: Floats, shrink: Floats, length: int, first: int, rounds: Floats) -> Floats:
    """Return the moments from noise held for `first` rounds, and then `length` at a time."""
    head = np.minimum(rounds, first)
    periods, phases = np.divmod(rounds - head, length)
    oldest = (1 - _gone(shrink, rounds - head)) * _gone(shrink, head) / shrink
    return _quadratic(noise, oldest) + _phased(noise, shrink, length, periods, phases)


def _phased(noise: Floats, shrink: Floats, length: int, periods: Floats, phases: Floats) -> Floats:
    """Return the moments from so many whole periods, and `phases` rounds of one more."""
    in_a_period, in_the_last = _gone(shrink, np.array([float(length)]))[0], _gone(shrink, phases)
    settled = noise * np.outer(in_a_period / shrink, in_a_period / shrink) / _either(in_a_period)
    earlier = _built_up(settled, _gone(shrink, periods * length), 1 - in_the_last)
    return earlier + _quadratic(noise, in_the_last / shrink)
