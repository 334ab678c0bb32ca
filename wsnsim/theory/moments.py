"""The exact expected consistency U and regularity V of SGN, one block at a time.

The matrix of the dynamics is symmetric after scaling by √q. In its eigenvectors, the *modes*, an
update multiplies mode a by ρ_a = 1 − Γ rate_a and adds noise, so every moment is a geometric sum.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from wsnsim._core.arrays import Floats
from wsnsim.theory.asynchrony import Clocks
from wsnsim.theory.sgn_dynamics import Coupling, Gradients, block_diagonal


@dataclass(frozen=True)
class Eigenmodes:
    """One block in its modes. The step is not yet chosen."""

    rates: Floats
    own: Floats
    """The covariance of a round's gradient noise, but for that of `common`."""
    common: Floats
    """The covariance of the part that lasts as long as ξ does."""
    asynchrony: Floats
    """What clocks that are not in step add to `own`."""
    start: Floats
    first_gradient: Floats
    """The mean gradient of the first round, when no neighbour has been heard."""
    fixed_point: Floats
    """Where the mean ends up."""
    forms: Floats
    """The quadratic forms for U and for U + V, shape (2, modes, modes)."""
    clocks: Clocks

    @classmethod
    def of(
        cls, gradients: Gradients, coupling: Coupling, clocks: Clocks, errors: Floats
    ) -> "Eigenmodes":
        """Diagonalise a block whose nodes start with `errors`, shape (nodes, terms)."""
        nodes, terms = errors.shape
        weights, shares, dispersion = (
            np.repeat(by_node, terms)
            for by_node in (coupling.weights, clocks.shares, clocks.dispersion)
        )
        weights = weights / coupling.weights.sum()
        scale = np.sqrt(weights / shares)
        symmetric = (
            (scale * shares)[:, None] * coupling.matrix(gradients.curvature).toarray() / scale
        )
        rates, vectors = np.linalg.eigh(symmetric)
        to_modes, from_modes = vectors.T * scale, vectors / scale[:, None]
        active = rates > 1e-14 * max(rates[-1], 1e-280)
        # A mode that no data bear on keeps its start, and gets no noise.
        to_active_modes = to_modes * active[:, None]

        common = (to_active_modes * shares) @ gradients.common.reshape(nodes * terms, -1)
        own_common = block_diagonal(gradients.common @ gradients.common.mT)
        gradient = np.einsum("nij,nj->ni", gradients.curvature, errors) - gradients.forcing
        start, rates = to_modes @ errors.ravel(), np.where(active, rates, 1e-200)
        ensemble = (weights[:, None] * from_modes).reshape(nodes, terms, -1).sum(axis=0)
        return cls(
            rates=rates,
            own=(to_active_modes * shares) @ (block_diagonal(gradients.own) @ to_active_modes.T),
            common=common @ common.T,
            asynchrony=(to_active_modes * dispersion) @ (own_common @ to_active_modes.T),
            start=start,
            first_gradient=(to_active_modes * shares) @ gradient.ravel(),
            fixed_point=np.where(
                active, (to_active_modes * shares) @ gradients.forcing.ravel() / rates, start
            ),
            forms=np.stack([ensemble.T @ ensemble, (from_modes.T * weights) @ from_modes]) / 2,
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
        decay_rate = step * self.rates
        decayed = -np.expm1(-np.minimum(rounds, 1e100)[:, None] * decay_rate)
        mean = self.start + decayed * (self.fixed_point - self.start)
        stationary = step**2 * (self.own + self.common) / np.add.outer(decay_rate, decay_rate)
        return _quadratic(self.forms, mean) + _accumulated(self.forms * stationary, decayed)

    def _whole_rounds(self, step: float, rounds: Floats, forms: Floats) -> Floats:
        decay_rate, forever = step * self.rates, np.isinf(rounds)
        rounds = np.minimum(rounds, 1e100)
        mean_rate = self.clocks.mean_decay(decay_rate)
        after_one = self.start - mean_rate / self.rates * self.first_gradient
        mean = after_one + _decayed(mean_rate, np.maximum(rounds - 1, 0)) * (
            self.fixed_point - after_one
        )
        mean[rounds == 0] = self.start
        periods = self.clocks.periods()
        white = self.own + self.asynchrony + sum(w * self.common for n, _, w in periods if n == 1)
        stationary = step**2 * white / _pair_decay(decay_rate)
        moments = _quadratic(forms, mean) + _accumulated(
            forms * stationary, _decayed(decay_rate, rounds)
        )
        for length, first, weight in periods:
            if length > 1:
                noise = forms * (step**2 * weight * self.common)
                moments[:, ~forever] += _periodic(
                    noise, decay_rate, length, first, rounds[~forever]
                )
                # The long run ripples with the period, so average over its phases.
                phases = np.unique(np.floor((np.arange(64) + 0.5) * length / 64))
                ripple = _at_phase(noise, decay_rate, length, np.full(len(phases), 1e100), phases)
                moments[:, forever] += ripple.mean(axis=1, keepdims=True)
        return moments


@dataclass(frozen=True)
class SgnSystem:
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


def _decayed(decay_rate: Floats, rounds: Floats) -> Floats:
    """Return 1 − (1 − shrink)^rounds, shape (rounds, modes), to full precision when it is small."""
    decayed, mild = np.empty((len(rounds), len(decay_rate))), decay_rate < 0.5
    decayed[:, mild] = -np.expm1(rounds[:, None] * np.log1p(-decay_rate[mild]))
    decayed[:, ~mild] = 1 - (1 - decay_rate[~mild]) ** rounds[:, None]
    return decayed


def _pair_decay(decayed: Floats) -> Floats:
    """Return 1 − ρ_a ρ_b, given 1 − ρ."""
    return np.add.outer(decayed, decayed) - np.outer(decayed, decayed)


def _quadratic(forms: Floats, left: Floats, right: Floats | None = None) -> Floats:
    """Return leftᵀ F right for each form F and each row."""
    return ((left @ forms) * (left if right is None else right)).sum(axis=-1)


def _accumulated(stationary: Floats, decayed: Floats, scale: Floats | float = 1.0) -> Floats:
    """Return Σ_ab stationary_ab scale_a scale_b (1 − ρ_a^k ρ_b^k), for each row of 1 − ρ^k."""
    return _quadratic(stationary, scale * decayed, scale * (2 - decayed))


def _periodic(noise: Floats, decay_rate: Floats, length: int, first: int, rounds: Floats) -> Floats:
    """Return the moments from noise held for `first` rounds, and then `length` at a time."""
    head = np.minimum(rounds, first)
    periods, phases = np.divmod(rounds - head, length)
    oldest = (1 - _decayed(decay_rate, rounds - head)) * _decayed(decay_rate, head) / decay_rate
    return _quadratic(noise, oldest) + _at_phase(noise, decay_rate, length, periods, phases)


def _at_phase(
    noise: Floats, decay_rate: Floats, length: int, periods: Floats, phases: Floats
) -> Floats:
    """Return the moments from so many whole periods, and `phases` rounds of one more."""
    in_a_period, in_the_last = (
        _decayed(decay_rate, np.array([float(length)]))[0],
        _decayed(decay_rate, phases),
    )
    stationary = (
        noise
        * np.outer(in_a_period / decay_rate, in_a_period / decay_rate)
        / _pair_decay(in_a_period)
    )
    earlier = _accumulated(stationary, _decayed(decay_rate, periods * length), 1 - in_the_last)
    return earlier + _quadratic(noise, in_the_last / decay_rate)
