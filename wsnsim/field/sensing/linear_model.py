"""A linear model that is spread over nodes, as a user states it."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from wsnsim._core import limits
from wsnsim._core.arrays import Floats, NodeId, frozen
from wsnsim._core.errors import InputError, error_context
from wsnsim._core.format import counted
from wsnsim._core.settings import LARGEST, SMALLEST


class LinearModel:
    """y_i = X_i w* + σ_i ε + Λ_i ξ at each node i, the paper's equation (1).

    ε is a node's own noise. ξ is noise common to all nodes: row k of any node gets ξ_k.

    Parameters
    ----------
    designs : sequence of array_like
        Each node's X_i, shape (its rows, terms).
    responses : sequence of array_like, optional
        Each node's y_i, for a fixed data set. Without them readings are drawn afresh, which takes
        `truth` and `noise`.
    truth : array_like, optional
        w*, shape (terms,).
    noise : float or array_like, optional
        σ: one number, or one for each node.
    common : float or sequence
        The diagonal of Λ: one number, or for each node a number or a value for each row.
    ids, terms : sequence, optional
        Names for the nodes, and for the coefficients.

    Examples
    --------
    >>> model = wsnsim.LinearModel([[[1, 0]], [[1, 1], [1, 2]]], truth=[20, 0.5], noise=0.1)
    >>> model
    <LinearModel: 2 nodes, 2 terms>
    >>> wsnsim.check({"sensing": {"model": model}}).terms
    2
    """

    def __init__(
        self,
        designs: Sequence[ArrayLike],
        responses: Sequence[ArrayLike] | None = None,
        *,
        truth: ArrayLike | None = None,
        noise: ArrayLike | None = None,
        common: float | Sequence[ArrayLike] = 0.0,
        ids: Sequence[NodeId] | None = None,
        terms: Sequence[str] | None = None,
    ) -> None:
        with error_context("LinearModel"):
            matrices = _as_matrices(designs)
            self.counts = frozen(np.array([len(matrix) for matrix in matrices]))
            self.design = frozen(np.vstack(matrices))
            nodes, size = len(matrices), self.design.shape[1]
            self.responses = None if responses is None else self._stack_rows("responses", responses)
            self.truth = None if truth is None else _as_vector("truth", truth, size, "term")
            self.noise = None
            if noise is not None:
                self.noise = _as_vector("noise", noise, nodes, "node", broadcast=True)
            by_node = [common] * nodes if np.isscalar(common) else common
            self.loading = self._stack_rows("common", by_node, broadcast=True)
            self.ids = None if ids is None else _as_names("ids", ids, nodes, "node")
            terms = [f"w{k}" for k in range(size)] if terms is None else terms
            self.terms = _as_names("terms", terms, size, "term")

            if responses is None and (truth is None or noise is None):
                raise InputError(
                    "give responses for a fixed data set, or truth and noise for fresh readings"
                )
            if self.noise is None and self.loading.any():
                raise InputError("common is given without noise; give both, or neither")
            if self.noise is not None and self.noise.min() < SMALLEST:
                raise InputError(f"noise has {self.noise.min():g}; use {SMALLEST:g} or more")

    def __repr__(self) -> str:
        size = self.design.shape[1]
        return f"<LinearModel: {counted(len(self.counts), 'node')}, {counted(size, 'term')}>"

    def split(self, stacked: np.ndarray) -> list[np.ndarray]:
        """Cut an array with an entry for each row into each node's part."""
        return np.split(stacked, np.cumsum(self.counts)[:-1])

    def to_arrays(self) -> dict[str, np.ndarray]:
        """Return the model as plain arrays, to be stored."""
        stored = {{"loading": "exposure"}.get(name, name): v for name, v in vars(self).items()}
        return {name: np.asarray(value) for name, value in stored.items() if value is not None}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "LinearModel":
        """Return the model that `to_arrays` gave, checked again."""
        if not {"counts", "design", "exposure"} <= arrays.keys():
            raise InputError("it lacks the arrays of a linear model; pass a wsnsim.LinearModel")
        cuts = np.cumsum(arrays["counts"])[:-1]
        plain: Any = {name: arrays.get(name) for name in ("truth", "noise", "ids", "terms")}
        responses = np.split(arrays["responses"], cuts) if "responses" in arrays else None
        common = np.split(arrays["exposure"], cuts)
        return cls(np.split(arrays["design"], cuts), responses, common=common, **plain)

    def _stack_rows(self, name: str, parts: Any, *, broadcast: bool = False) -> Floats:
        nodes = len(self.counts)
        if not hasattr(parts, "__len__") or len(parts) != nodes:
            raise InputError(f"{name} must have an entry for each of {counted(nodes, 'node')}")
        shaped = [
            _as_vector(f"{name}[{node}]", part, count, "row", broadcast=broadcast)
            for node, (part, count) in enumerate(zip(parts, self.counts, strict=True))
        ]
        return frozen(np.concatenate(shaped))


def _as_numbers(name: str, given: Any) -> Floats:
    try:
        numbers = np.array(given, np.float64)
    except (TypeError, ValueError):
        raise InputError(f"{name} is not an array of numbers; convert it") from None
    if not (np.abs(numbers) <= LARGEST).all():
        raise InputError(
            f"{name} has a value that is NaN or beyond ±{LARGEST:g}; remove or rescale it"
        )
    return numbers


def _as_matrices(designs: Any) -> list[Floats]:
    parts = designs if isinstance(designs, Iterable) else ()
    matrices = [_as_numbers(f"designs[{node}]", design) for node, design in enumerate(parts)]
    if not matrices:
        raise InputError("designs is empty; give a matrix for each node")
    for node, matrix in enumerate(matrices):
        if matrix.ndim != 2 or not matrix.size or matrix.shape[1] != matrices[0].shape[1]:
            raise InputError(
                f"designs[{node}] has shape {matrix.shape}; give each node a matrix "
                "with one row or more, and the same number of columns"
            )
    require_within_limits(sum(map(len, matrices)), matrices[0].shape[1], "designs")
    return matrices


def require_within_limits(rows: float, terms: int, cause: str) -> None:
    """Refuse a model past the size limits."""
    limits.require_at_most(limits.TERMS, terms, cause, "terms", "use fewer")
    values = rows * terms
    limits.require_at_most(limits.DESIGN_VALUES, values, cause, "values of X", "use fewer rows")


def _as_vector(name: str, given: Any, size: int, noun: str, *, broadcast: bool = False) -> Floats:
    numbers = _as_numbers(name, given)
    if broadcast and numbers.ndim == 0:
        numbers = np.full(size, numbers)
    if numbers.shape != (size,):
        wanted = counted(size, noun)
        raise InputError(f"{name} has shape {numbers.shape}; give a flat array for {wanted}")
    return frozen(numbers)


def _as_names(name: str, given: Any, size: int, noun: str) -> tuple[str, ...]:
    names = tuple(map(str, given)) if isinstance(given, Iterable) else ()
    distinct = {text for text in names if text and text.isprintable()}
    if not len(distinct) == len(names) == size:
        wanted = counted(size, noun)
        raise InputError(f"{name} must be a different printable name for each of {wanted}")
    return names
