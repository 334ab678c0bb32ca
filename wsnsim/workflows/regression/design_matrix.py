"""From the columns of a table to a standardised regression, with its groups packed into nodes."""

import heapq
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from wsnsim._core import limits
from wsnsim._core.arrays import Bools, Floats, Ints
from wsnsim._core.errors import InputError
from wsnsim._core.format import as_typed, counted, listed
from wsnsim.field.sensing.linear_model import require_within_limits
from wsnsim.io.tables.columns import Column

INTERCEPT = "intercept"
_MOST_LEVELS = 100


@dataclass(frozen=True)
class Regression:
    """The complete rows of a table. Each column but the intercept has mean 0 and deviation 1."""

    name: str
    """Of the response."""
    terms: list[str]
    design: Floats
    response: Floats
    means: Floats
    scales: Floats
    """These two are of the terms, and then of the response, in the table's units."""
    groups: np.ndarray
    lines: Ints
    baselines: dict[str, str]
    """The level of each category that has no indicator."""
    gaps: dict[str, int]
    """The empty cells of each column that has any."""
    dropped: int

    @property
    def to_own_units(self) -> Floats:
        """The matrix that undoes standardising, but for adding the mean to the intercept."""
        matrix = np.diag(1 / self.scales[:-1])
        matrix[0] -= self.means[:-1] / self.scales[:-1]
        return self.scales[-1] * matrix

    def in_own_units(self, coefficients: Floats) -> Floats:
        """Return standardised coefficients in the table's units."""
        own = self.to_own_units @ coefficients
        own[0] += self.means[-1]
        return own


def build_regression(
    response: Column, predictors: Sequence[Column], group: Column, categorical: Collection[str]
) -> Regression:
    """Build the regression, or name what makes it impossible."""
    names = [column.name for column in (response, *predictors)]
    if repeated := [name for name in dict.fromkeys(names) if names.count(name) > 1]:
        raise InputError(
            f"{listed(repeated)} is named twice among response and predictors; name it once"
        )
    present = {column.name: column.present for column in (response, *predictors, group)}
    gaps = {name: int((~there).sum()) for name, there in present.items() if not there.all()}
    complete = np.logical_and.reduce(list(present.values()))
    if not complete.any():
        empty = f"; the gaps are in {_list_gaps(gaps)}" if gaps else ""
        raise InputError(f"it has no complete row{empty}; fill them, or leave a column out")

    terms, values, baselines = [INTERCEPT], [np.ones(complete.sum())], {}
    for column in predictors:
        if column.name.lower() in categorical or not column.is_numeric:
            baselines[column.name], indicators = _indicators(column, complete)
            terms += indicators
            values += indicators.values()
        else:
            terms.append(column.name)
            values.append(column.numbers("correct it, or pass the column as categorical")[complete])
        require_within_limits(complete.sum(), len(terms), "the predictors")
    if len(set(terms)) < len(terms):
        raise InputError(f"two terms would share a name, such as {INTERCEPT}; rename a column")
    if complete.sum() <= len(terms):
        raise InputError(
            f"{counted(int(complete.sum()), 'complete row')} cannot fit "
            f"{counted(len(terms), 'term')}; "
            "add rows, or drop predictors"
        )
    table = np.column_stack([*values, response.numbers()[complete]])
    means, scales = _moments(table, [*terms, response.name])
    standard = (table - means) / scales
    _require_independent(standard[:, :-1], terms)
    groups, lines = np.array(group.cells)[complete], np.array(group.lines)[complete]
    dropped = int((~complete).sum())
    return Regression(
        response.name,
        terms,
        standard[:, :-1],
        standard[:, -1],
        means,
        scales,
        groups,
        lines,
        baselines,
        gaps,
        dropped,
    )


def _list_gaps(gaps: dict[str, int]) -> str:
    return listed([f"{name} ({count:,})" for name, count in gaps.items()])


def gap_warning(regression: Regression) -> str | None:
    """Say how many rows were left out, and for which columns."""
    if not regression.dropped:
        return None
    total = counted(regression.dropped + len(regression.response), "row")
    return f"left out {regression.dropped:,} of {total} for gaps in {_list_gaps(regression.gaps)}"


def lookalike_warning(labels: Iterable[str]) -> str | None:
    """Warn of labels that differ only in case or a final full stop, as slips of typing do."""
    seen: dict[str, str] = {}
    for label in dict.fromkeys(labels):
        twin = seen.setdefault(unicodedata.normalize("NFKC", label).casefold().rstrip("."), label)
        if twin != label:
            both = f"{as_typed(twin)} and {as_typed(label)}"
            return f"{both} are taken as different; if they are not, spell them alike"
    return None


def _indicators(column: Column, complete: Bools) -> tuple[str, dict[str, Floats]]:
    """Return the first level in sorted order, and an indicator for each of the others."""
    cells = np.array(column.cells)[complete]
    levels = np.unique(cells).tolist()
    if len(levels) == 1:
        raise InputError(f"{column.name} is constant, always {levels[0]}; leave it out")
    limits.require_at_most(
        _MOST_LEVELS, len(levels), column.name, "categories", "merge them, or leave it out"
    )
    return levels[0], {f"{column.name}={level}": (cells == level) * 1.0 for level in levels[1:]}


def _moments(table: Floats, names: list[str]) -> tuple[Floats, Floats]:
    """Return the columns' means and deviations, taking the intercept's as 0 and 1."""
    sizes = np.abs(table).max(axis=0)
    if huge := [name for name, size in zip(names, sizes, strict=True) if size > 1e100]:
        raise InputError(f"{listed(huge)} has values beyond 1e100; rescale it")
    means, scales = table.mean(axis=0), table.std(axis=0)
    means[0], scales[0] = 0, 1
    if constant := [
        name for name, flat in zip(names, scales <= 1e-13 * sizes, strict=True) if flat
    ]:
        verb = "is" if len(constant) == 1 else "are"
        raise InputError(f"{listed(constant)} {verb} constant; use only columns that vary")
    return means, scales


def _require_independent(design: Floats, terms: list[str]) -> None:
    """Name the first term that the ones before it add up to, and those."""
    triangle = np.linalg.qr(design, mode="r") / np.sqrt(len(design))
    for k in np.flatnonzero(np.abs(np.diag(triangle)) < 1e-7):
        shares = np.linalg.solve(triangle[:k, :k], triangle[:k, k])
        others = [terms[j] for j in np.flatnonzero(np.abs(shares) > 1e-5)]
        raise InputError(f"{terms[k]} is collinear with {listed(others)}; leave one of them out")


def pack_groups(sizes: Ints, nodes: int) -> Ints:
    """Return a node for each group: the largest group first, each to the node with fewest rows."""
    loads = [(0, node) for node in range(min(nodes, len(sizes)))]
    node_of_group = np.empty(len(sizes), np.int64)
    for group in np.argsort(-sizes, kind="stable"):
        load, node_of_group[group] = loads[0]
        heapq.heapreplace(loads, (load + int(sizes[group]), int(node_of_group[group])))
    return node_of_group
