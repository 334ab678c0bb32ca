"""SGN as a linear system, and its exact expected consistency U and regularity V, block by block.

The matrix of the dynamics is symmetric after scaling by √q. In its eigenvectors, the *modes*, an
update multiplies mode a by ρ_a = 1 − Γ rate_a and adds noise, so every moment is a geometric sum.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse import linalg

from wsnsim._core.arrays import Floats
from wsnsim.field.sensing.base import ObservationModel
from wsnsim.theory.asynchrony import Clocks


@dataclass(frozen=True)
class Gradients:
    """At an error e_i, node i's gradient is H_i e_i − forcing_i − common_i ξ − noise of its own."""

    curvature: Floats
    """H_i, shape (nodes, terms, terms)."""
    own: Floats
    """The covariance of the noise that no other node has, a batch's included. Shaped as H."""
    common: Floats
    """Shape (nodes, terms, values of ξ)."""
    forcing: Floats
    """Shape (nodes, terms). Zero, unless the data set is fixed."""


def gradients_by_block(
    models: Iterable[ObservationModel], truth: Floats, fixed_point: Floats | None = None
) -> Iterator[Gradients]:
    """Yield the gradients of each block of a model in turn.

    The noise of a fixed data set's batches is taken at the errors `fixed_point`, or at zero.
    """
    for model in models:
        for loading in model.loading.T:
            yield _gradients(model, loading, truth, fixed_point)


def _gradients(
    model: ObservationModel, loading: Floats, truth: Floats, fixed_point: Floats | None
) -> Gradients:
    design, node, sampling_rate = model.design, model.node, model.sampling_rate
    nodes, terms = node[-1] + 1, design.shape[1]
    gain = design / (model.variance + loading**2)[:, None]

    def by_node(weights: Floats, values: Floats) -> Floats:
        return sparse.csr_array((weights, (node, np.arange(len(node))))) @ values

    def outer(weights: Floats, left: Floats, right: Floats) -> Floats:
        return np.stack([by_node(weights * left[:, term], right) for term in range(terms)], axis=1)

    def sampling(values: Floats) -> Floats:
        """Return the covariance of Σ gain × value over a batch drawn without replacement."""
        counts = np.bincount(node)[node]
        summands = gain * values[:, None]
        summands -= by_node(1 / counts, summands)[node]
        weights = sampling_rate * (1 - sampling_rate) * counts / np.maximum(counts - 1, 1)
        return outer(weights, summands, summands)

    curvature = outer(sampling_rate, gain, design)
    if model.responses is not None:
        errors = model.responses - design @ truth
        fitted = 0 if fixed_point is None else (design * fixed_point[node]).sum(axis=1)
        forcing = by_node(sampling_rate * errors, gain)
        return Gradients(curvature, sampling(errors - fitted), np.zeros((nodes, terms, 0)), forcing)
    common = np.zeros((nodes, terms, model.noise_index.max() + 1))
    common[node, :, model.noise_index] = (sampling_rate * loading)[:, None] * gain
    own = outer(sampling_rate * (model.variance + (1 - sampling_rate) * loading**2), gain, gain)
    return Gradients(curvature, own, common, np.zeros((nodes, terms)))


@dataclass(frozen=True)
class Coupling:
    """The weights q, the adjacency matrix (1 where node i hears j), and the penalty λ."""

    weights: Floats
    adjacency: sparse.csr_array
    penalty: float

    @cached_property
    def laplacian(self) -> sparse.csr_array:
        """W, with (W w)_i = Σ_j q_j (w_i − w_j) over the neighbours j of i."""
        weighted = self.adjacency @ sparse.diags_array(self.weights)
        return (sparse.diags_array(self.adjacency @ self.weights) - weighted).tocsr()

    def matrix(self, curvature: Floats) -> sparse.csr_array:
        """Return blockdiag(H_i) + λ (W ⊗ I), from which all the dynamics follow."""
        terms, laplacian = curvature.shape[1], self.laplacian
        coupling = sparse.kron(laplacian, sparse.eye_array(terms)) if terms > 1 else laplacian
        return (self.penalty * coupling + block_diagonal(curvature)).tocsr()

    def fixed_point(self, curvature: Floats, forcing: Floats) -> Floats:
        """Return the w_i at which H_i w_i − forcing_i + λ (W w)_i = 0, or NaN if not unique."""
        matrix = self.matrix(curvature).tocsc()
        try:
            factors = linalg.splu(matrix)
        except RuntimeError:
            return np.full(forcing.shape, np.nan)
        pivots = np.abs(factors.U.diagonal())
        unique = pivots.min() > 1e-14 * pivots.max()
        return factors.solve(forcing.ravel()).reshape(forcing.shape) * (1.0 if unique else np.nan)


def block_diagonal(blocks: Floats) -> sparse.bsr_array:
    """Return the matrix with `blocks`, shape (nodes, terms, terms), on its diagonal."""
    return sparse.bsr_array((blocks, np.arange(len(blocks)), np.arange(len(blocks) + 1)))


@dataclass(frozen=True)
class Eigenmodes:
    """One block in its modes. The step is not yet chosen."""

    rates: Floats
    own: Floats
    """The covariance of a round's gradient noise, apart from the `common` noise."""
    common: Floats
    """The covariance of the common noise, which lasts as long as a draw of ξ does."""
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
        matrix = coupling.matrix(gradients.curvature).toarray()
        rates, vectors = np.linalg.eigh((scale * shares)[:, None] * matrix / scale)
        to_modes, from_modes = vectors.T * scale, vectors / scale[:, None]
        active = rates > 1e-14 * max(rates[-1], 1e-280)
        # A mode that no data bear on keeps its start, and gets no noise.
        to_active_modes = to_modes * active[:, None]
        per_round = to_active_modes * shares

        common = per_round @ gradients.common.reshape(nodes * terms, -1)
        own_common = block_diagonal(gradients.common @ gradients.common.mT)
        gradient = np.einsum("nij,nj->ni", gradients.curvature, errors) - gradients.forcing
        start, rates = to_modes @ errors.ravel(), np.where(active, rates, 1e-200)
        ensemble = (weights[:, None] * from_modes).reshape(nodes, terms, -1).sum(axis=0)
        return cls(
            rates=rates,
            own=per_round @ (block_diagonal(gradients.own) @ to_active_modes.T),
            common=common @ common.T,
            asynchrony=(to_active_modes * dispersion) @ (own_common @ to_active_modes.T),
            start=start,
            first_gradient=per_round @ gradient.ravel(),
            fixed_point=np.where(active, per_round @ gradients.forcing.ravel() / rates, start),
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
        return _quadratic(self.forms, mean) + _sum_noise(self.forms * stationary, decayed)

    def _whole_rounds(self, step: float, rounds: Floats, forms: Floats) -> Floats:
        decay_rate, finite = step * self.rates, ~np.isinf(rounds)
        rounds = np.minimum(rounds, 1e100)
        mean_rate = self.clocks.mean_decay(decay_rate)
        after_one = self.start - mean_rate / self.rates * self.first_gradient
        progress = _decay(mean_rate, np.maximum(rounds - 1, 0))
        mean = after_one + progress * (self.fixed_point - after_one)
        mean[rounds == 0] = self.start
        periods = self.clocks.periods()
        white = self.own + self.asynchrony + sum(w * self.common for n, _, w in periods if n == 1)
        stationary = step**2 * white / _pair_decay(decay_rate)
        moments = _quadratic(forms, mean)
        moments += _sum_noise(forms * stationary, _decay(decay_rate, rounds))
        for length, first, weight in periods:
            if length > 1:
                noise = forms * (step**2 * weight * self.common)
                moments[:, finite] += _periodic(noise, decay_rate, length, first, rounds[finite])
                # The long run ripples with the period, so average over its phases.
                phases = np.unique(np.floor((np.arange(64) + 0.5) * length / 64))
                ripple = _at_phase(noise, decay_rate, length, np.full(len(phases), 1e100), phases)
                moments[:, ~finite] += ripple.mean(axis=1, keepdims=True)
        return moments


@dataclass(frozen=True)
class SgnSystem:
    """SGN on a network, with the step still to be chosen."""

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


def _decay(decay_rate: Floats, rounds: Floats) -> Floats:
    """Return 1 − (1 − rate)^rounds, shape (rounds, modes), to full precision when it is small."""
    decayed, is_slow = np.empty((len(rounds), len(decay_rate))), decay_rate < 0.5
    decayed[:, is_slow] = -np.expm1(rounds[:, None] * np.log1p(-decay_rate[is_slow]))
    decayed[:, ~is_slow] = 1 - (1 - decay_rate[~is_slow]) ** rounds[:, None]
    return decayed


def _pair_decay(decayed: Floats) -> Floats:
    """Return 1 − ρ_a ρ_b, given 1 − ρ."""
    return np.add.outer(decayed, decayed) - np.outer(decayed, decayed)


def _quadratic(forms: Floats, left: Floats, right: Floats | None = None) -> Floats:
    """Return leftᵀ F right for each form F and each row."""
    return ((left @ forms) * (left if right is None else right)).sum(axis=-1)


def _sum_noise(stationary: Floats, decayed: Floats, scale: Floats | float = 1.0) -> Floats:
    """Return Σ_ab stationary_ab scale_a scale_b (1 − ρ_a^k ρ_b^k), for each row of 1 − ρ^k."""
    return _quadratic(stationary, scale * decayed, scale * (2 - decayed))


def _periodic(noise: Floats, decay_rate: Floats, length: int, first: int, rounds: Floats) -> Floats:
    """Return the moments from noise held for `first` rounds, and then `length` at a time."""
    head = np.minimum(rounds, first)
    periods, phases = np.divmod(rounds - head, length)
    oldest = (1 - _decay(decay_rate, rounds - head)) * _decay(decay_rate, head) / decay_rate
    return _quadratic(noise, oldest) + _at_phase(noise, decay_rate, length, periods, phases)


def _at_phase(
    noise: Floats, decay_rate: Floats, length: int, periods: Floats, phases: Floats
) -> Floats:
    """Return the moments from so many whole periods, and `phases` rounds of one more."""
    in_a_period = _decay(decay_rate, np.array([float(length)]))[0]
    in_the_last, gain = _decay(decay_rate, phases), in_a_period / decay_rate
    stationary = noise * np.outer(gain, gain) / _pair_decay(in_a_period)
    earlier = _sum_noise(stationary, _decay(decay_rate, periods * length), 1 - in_the_last)
    return earlier + _quadratic(noise, in_the_last / decay_rate)
