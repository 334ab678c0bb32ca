"""Fits a table by SGN on a network of its groups, beside feasible GLS: the paper's section 4.2."""

import heapq
import math
import os
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from pydantic import Field

from wsnsim._core import limits
from wsnsim._core.arrays import Bools, Floats, Ints
from wsnsim._core.clock import TICKS_PER_SECOND
from wsnsim._core.errors import InputError, WsnsimError, error_context
from wsnsim._core.format import as_typed, counted, listed, percent, user_path
from wsnsim._core.monitor import Monitor
from wsnsim._core.settings import LARGEST, NonNegative, Settings
from wsnsim.engine.simulation import simulate
from wsnsim.field.sensing.linear_model import LinearModel, require_within_limits
from wsnsim.io.tables.columns import Column, dataframe_columns, read_columns
from wsnsim.io.text import InputFile
from wsnsim.results.fit import Fit
from wsnsim.results.storage.summary import provenance_of
from wsnsim.scenario.build.deployment import Deployment, deploy
from wsnsim.scenario.loading import load
from wsnsim.theory.centralised import gls

INTERCEPT = "intercept"
CLOSE_TO_GLS = 1.1
"""The ratio of residual norms up to which SGN is close to GLS."""
_MOST_LEVELS = 100
_MOST_RUNS = 10_000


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
    """The means and deviations of the terms and then of the response, in the table's units."""
    groups: np.ndarray
    lines: Ints
    baselines: dict[str, str]
    """The level of each category that has no indicator."""
    gaps: dict[str, int]
    """The empty cells of each column that has any."""
    dropped: int

    @property
    def to_own_units(self) -> Floats:
        """The linear part of `in_own_units`."""
        matrix = np.diag(1 / self.scales[:-1])
        matrix[0] -= self.means[:-1] / self.scales[:-1]
        return self.scales[-1] * matrix

    def in_own_units(self, coefficients: Floats) -> Floats:
        """Return standardised coefficients in the table's units."""
        own = self.to_own_units @ coefficients
        own[0] += self.means[-1]
        return own


def _build_regression(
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
        rows, unknowns = counted(int(complete.sum()), "complete row"), counted(len(terms), "term")
        raise InputError(f"{rows} cannot fit {unknowns}; add rows, or drop predictors")
    table = np.column_stack([*values, response.numbers()[complete]])
    means, scales = _means_and_deviations(table, [*terms, response.name])
    standard = (table - means) / scales
    _require_independent(standard[:, :-1], terms)
    return Regression(
        name=response.name,
        terms=terms,
        design=standard[:, :-1],
        response=standard[:, -1],
        means=means,
        scales=scales,
        groups=np.array(group.cells)[complete],
        lines=np.array(group.lines)[complete],
        baselines=baselines,
        gaps=gaps,
        dropped=int((~complete).sum()),
    )


def _list_gaps(gaps: dict[str, int]) -> str:
    return listed([f"{name} ({count:,})" for name, count in gaps.items()])


def _data_warnings(regression: Regression, groups: int, nodes: int) -> Iterator[str]:
    """Yield warnings of rows left out, of labels that look mistyped, and of too few groups."""
    if dropped := regression.dropped:
        total = counted(dropped + len(regression.response), "row")
        yield f"left out {dropped:,} of {total} for gaps in {_list_gaps(regression.gaps)}"
    baselines = [f"{name}={level}" for name, level in regression.baselines.items()]
    for labels in baselines + regression.terms, regression.groups.tolist():
        seen: dict[str, str] = {}
        for label in dict.fromkeys(labels):
            simplified = unicodedata.normalize("NFKC", label).casefold().rstrip(".")
            if (twin := seen.setdefault(simplified, label)) != label:
                both = f"{as_typed(twin)} and {as_typed(label)}"
                yield f"{both} are taken as different; if they are not, spell them alike"
                break
    if groups < nodes:
        verb = "is" if groups == 1 else "are"
        yield f"a group is never split, so there {verb} {counted(groups, 'node')}, not {nodes}"


def _indicators(column: Column, complete: Bools) -> tuple[str, dict[str, Floats]]:
    """Return the first level in sorted order, and an indicator for each of the others."""
    cells = np.array(column.cells)[complete]
    levels = np.unique(cells).tolist()
    if len(levels) == 1:
        raise InputError(f"{column.name} is constant, always {levels[0]}; leave it out")
    remedy = "merge them, or leave it out"
    limits.require_at_most(_MOST_LEVELS, len(levels), column.name, "categories", remedy)
    return levels[0], {f"{column.name}={level}": (cells == level) * 1.0 for level in levels[1:]}


def _means_and_deviations(table: Floats, names: list[str]) -> tuple[Floats, Floats]:
    """Return the columns' means and deviations, taking the intercept's as 0 and 1."""
    sizes = np.abs(table).max(axis=0)
    if huge := [names[k] for k in np.flatnonzero(sizes > 1e100)]:
        raise InputError(f"{listed(huge)} has values beyond 1e100; rescale it")
    means, scales = table.mean(axis=0), table.std(axis=0)
    means[0], scales[0] = 0, 1
    if constant := [names[k] for k in np.flatnonzero(scales <= 1e-13 * sizes)]:
        verb = "is" if len(constant) == 1 else "are"
        raise InputError(f"{listed(constant)} {verb} constant; use only columns that vary")
    return means, scales


def _require_independent(design: Floats, terms: list[str]) -> None:
    """Refuse the first term that is a linear combination of earlier ones, and name those."""
    triangle = np.linalg.qr(design, mode="r") / np.sqrt(len(design))
    for k in np.flatnonzero(np.abs(np.diag(triangle)) < 1e-7):
        shares = np.linalg.solve(triangle[:k, :k], triangle[:k, k])
        others = [terms[j] for j in np.flatnonzero(np.abs(shares) > 1e-5)]
        raise InputError(f"{terms[k]} is collinear with {listed(others)}; leave one of them out")


def _pack_groups(sizes: Ints, nodes: int) -> Ints:
    """Return a node for each group: the largest group first, each to the node with fewest rows."""
    loads = [(0, node) for node in range(min(nodes, len(sizes)))]
    node_of_group = np.empty(len(sizes), np.int64)
    for group in np.argsort(-sizes, kind="stable"):
        load, node_of_group[group] = loads[0]
        heapq.heapreplace(loads, (load + int(sizes[group]), int(node_of_group[group])))
    return node_of_group


class FitSettings(Settings):
    """How to fit. The defaults are in `wsnsim.fit`."""

    nodes: int = Field(ge=1, le=1_000)
    step: float = Field(gt=0, le=LARGEST)
    penalty: NonNegative
    batch: int = Field(ge=1, le=1_000_000)
    updates: int = Field(ge=1, le=10_000_000)
    runs: int = Field(ge=1, le=_MOST_RUNS)
    level: float = Field(gt=0, lt=1)
    seed: int = Field(ge=0, le=2**62)


def read_regression(
    table: Any,
    response: str,
    predictors: Sequence[str],
    group: str,
    categorical: Sequence[str],
    monitor: Monitor,
) -> Regression:
    """Read the named columns from a file or a DataFrame."""
    if not predictors:
        raise InputError("no predictors are named; give one or more columns, separated by commas")
    lowered = {name.lower() for name in categorical}
    if unknown := sorted(lowered - {name.lower() for name in predictors}):
        raise InputError(f"{listed(unknown)} is named as categorical; name it as a predictor too")
    names, in_memory = [str(response), *predictors, str(group)], isinstance(table, pd.DataFrame)
    if not (in_memory or isinstance(table, str | os.PathLike)):
        raise InputError(f"the table is a {type(table).__name__}; give a file or a DataFrame")
    with error_context("the table" if in_memory else os.fspath(table)):
        if in_memory:
            columns = dataframe_columns(table, names)
        else:
            columns, messages = read_columns(InputFile.read(user_path(table)), names)
            monitor.issue(warnings=[f"{table}: {message}" for message in messages])
        return _build_regression(columns[0], columns[1:-1], columns[-1], lowered)


def fit_provenance(regression: Regression, settings: FitSettings) -> dict[str, Any]:
    """Return the version and the digest of the inputs, with which a fit's summary begins."""
    arrays = regression.design, regression.response, regression.means, regression.scales
    labels = [regression.name, *regression.terms, *regression.groups.tolist()]
    return provenance_of(*(array.tobytes() for array in arrays), settings, labels)


def fit_regression(regression: Regression, settings: FitSettings, monitor: Monitor) -> Fit:
    """Run SGN and GLS, and give both in the table's own units."""
    names, membership, sizes = np.unique(regression.groups, return_inverse=True, return_counts=True)
    node_of_group = _pack_groups(sizes, settings.nodes)
    deployment = _deployment(regression, node_of_group[membership], settings)
    warnings = list(_data_warnings(regression, len(names), settings.nodes))
    monitor.issue(warnings=warnings)

    updates, paths, weights = _run_sgn(deployment, settings, monitor)
    estimate = paths[:, -1].mean(axis=0)
    coefficients, residuals = _compare_with_gls(regression, deployment, estimate, settings.level)
    residuals.insert(0, "node", node_of_group[membership])
    norms = _residual_norms(regression, paths)
    spread = {"mean": norms.mean(axis=0), "least": norms.min(axis=0), "greatest": norms.max(axis=0)}
    convergence = pd.DataFrame(spread, pd.Index(updates, name="updates"))
    groups = pd.DataFrame({"node": node_of_group, "rows": sizes}, names.tolist())
    sgn, best = (float(np.linalg.norm(residuals[name])) for name in ("sgn", "gls"))
    ratio = sgn / best if best > 1e-9 * regression.scales[-1] else None
    doubts = list(_convergence_warnings(ratio, spread["mean"], weights, groups))
    monitor.issue(warnings=doubts)
    is_inside = coefficients.sgn.between(coefficients.gls_low, coefficients.gls_high)
    figures = {
        "response": regression.name,
        "rows": len(regression.response),
        "rows_left_out": regression.dropped,
        "gaps": regression.gaps,
        "groups": len(groups),
        "baselines": regression.baselines,
        "sgn_residual_norm": sgn,
        "gls_residual_norm": best,
        "residual_norm_ratio": ratio,
        "mean_run_residual_norm": float(spread["mean"][-1]),
        "inside_intervals": int(is_inside.sum()),
        "nodes": len(weights),
        "node_weights": weights.tolist(),
        "warnings": warnings + doubts,
    }
    return Fit(
        coefficients=coefficients,
        convergence=convergence.add_suffix("_residual_norm"),
        residuals=residuals,
        groups=groups.rename_axis("group"),
        summary=fit_provenance(regression, settings) | settings.model_dump() | figures,
    )


def _convergence_warnings(
    ratio: float | None, norms: Floats, weights: Floats, groups: pd.DataFrame
) -> Iterator[str]:
    """Yield what casts doubt on SGN's answer, given its mean residual norm at each record."""
    if ratio is not None and ratio > CLOSE_TO_GLS:
        late = norms[3 * len(norms) // 4 - 1 :]
        falling = late[-1] < 0.99 * late[0] or (np.diff(late) < 0).all()
        remedy = (
            "it is still falling, so raise `updates` or `step`"
            if falling
            else "SGN weights the nodes differently; try other `nodes`, `updates` or `step`"
        )
        yield f"SGN's residual norm is {ratio:.3g} times GLS's; {remedy}"
    share = weights.max() / weights.sum()
    if len(weights) >= 4 and share > 0.5:
        names = groups.index[groups.node == weights.argmax()].tolist()
        yield (
            f"the node with {listed(names, 5)} has so little noise that it holds "
            f"{percent(share, 0)} of the weight, and SGN's coefficients are mostly its own; check "
            "those rows"
        )


def _compare_with_gls(
    regression: Regression, deployment: Deployment, sgn: Floats, level: float
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the coefficients and residuals of `sgn` and of feasible GLS, in the table's units."""
    rows, matrix = next(deployment.require_linear().blocks()), regression.to_own_units
    assert rows.responses is not None
    central = gls(rows, rows.responses[:, None], known_scale=False)
    half = replace(central, covariance=matrix @ central.covariance @ matrix.T).half_widths(level)[0]
    standard = {"sgn": sgn, "gls": central.estimate[0]}
    own = {name: regression.in_own_units(values) for name, values in standard.items()}
    own |= {"gls_low": own["gls"] - half, "gls_high": own["gls"] + half}
    residuals = {name: regression.response - regression.design @ w for name, w in standard.items()}
    return (
        pd.DataFrame(own, pd.Index(regression.terms, name="term")),
        pd.DataFrame(residuals, pd.Index(regression.lines, name="line")) * regression.scales[-1],
    )


def _deployment(regression: Regression, node_of_row: Ints, settings: FitSettings) -> Deployment:
    """Put the rows on a complete graph of nodes that update in step, once a second."""
    members = [node_of_row == node for node in range(node_of_row.max() + 1)]
    model = LinearModel(
        [regression.design[rows] for rows in members],
        [regression.response[rows] for rows in members],
    )
    every = math.ceil(settings.updates / 150)
    scenario = {
        "duration": settings.updates,
        "sensing": {"model": model, "batch": settings.batch},
        "timing": {"processing": 1, "stagger": False},
        "protocol": {
            "step": settings.step,
            "penalty": settings.penalty,
            "start": 0,
            "covariance": "estimated",
        },
        "record": {"every": every, "frames": 2, "nodes": [], "snapshots": [0]},
    }
    return deploy(load(scenario))


def _run_sgn(
    deployment: Deployment, settings: FitSettings, monitor: Monitor
) -> tuple[Ints, Floats, Floats]:
    """Return the updates at each record, each run's ensemble then, and the mean last weights."""
    paths, weights = [], []
    for run in range(settings.runs):
        # The seeds of two fits never overlap, and in a fixed data set they draw only the batches.
        seed = settings.seed * _MOST_RUNS + run
        step = monitor.part(run / settings.runs, (run + 1) / settings.runs)
        recording = simulate(replace(deployment.config, seed=seed), None, step)
        step.checkpoint(0)
        if recording.stop_reason != "completed":
            raise recording.failure or WsnsimError("SGN diverged; use a smaller step")
        paths.append(recording.records.estimates)
        weights.append(recording.weights)
    return recording.records.ticks // TICKS_PER_SECOND, np.array(paths), np.mean(weights, axis=0)


def _residual_norms(regression: Regression, coefficients: Floats) -> Floats:
    """Return ‖y − X w‖ in the table's units for many w, without a pass over the rows for each."""
    table = np.column_stack([regression.design, regression.response])
    triangle: Any = np.linalg.qr(table, mode="r")
    reduced = triangle[:, -1] - coefficients @ triangle[:, :-1].T
    return regression.scales[-1] * np.linalg.norm(reduced, axis=-1)
