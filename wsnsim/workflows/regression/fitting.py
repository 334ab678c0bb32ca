"""Fits a table by SGN on a network of its groups, beside feasible GLS: the paper's section 4.2."""

import math
import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from pydantic import Field

from wsnsim._core.arrays import Floats, Ints
from wsnsim._core.clock import TICKS_PER_SECOND
from wsnsim._core.errors import InputError, WsnsimError, error_context
from wsnsim._core.format import counted, listed, user_path
from wsnsim._core.monitor import Monitor
from wsnsim._core.settings import LARGEST, NonNegative, Settings
from wsnsim.engine.simulation import simulate
from wsnsim.field.sensing.linear_model import LinearModel
from wsnsim.io.tables.columns import dataframe_columns, read_columns
from wsnsim.io.text import InputFile
from wsnsim.results.fit import Fit
from wsnsim.results.storage.summary import provenance_of
from wsnsim.scenario.build.deployment import Deployment, deploy
from wsnsim.scenario.loading import load
from wsnsim.theory.gls import gls
from wsnsim.workflows.regression.design_matrix import (
    Regression,
    build_regression,
    gap_warning,
    lookalike_warning,
    pack_groups,
)

_MOST_RUNS = 10_000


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
            for message in messages:
                monitor.warn(f"{table}: {message}")
        return build_regression(columns[0], columns[1:-1], columns[-1], lowered)


def fit_provenance(regression: Regression, settings: FitSettings) -> dict[str, Any]:
    """Return the start of a fit's summary, which tells it from other work."""
    arrays = regression.design, regression.response, regression.means, regression.scales
    labels = [regression.name, *regression.terms, *regression.groups.tolist()]
    return provenance_of(*(array.tobytes() for array in arrays), settings, labels)


def fit_regression(regression: Regression, settings: FitSettings, monitor: Monitor) -> Fit:
    """Run SGN and GLS, and give both in the table's own units."""
    names, membership, sizes = np.unique(regression.groups, return_inverse=True, return_counts=True)
    node_of_group = pack_groups(sizes, settings.nodes)
    deployment = _deployment(regression, node_of_group[membership], settings)
    warnings = _data_warnings(regression, len(names), settings.nodes)
    for message in warnings:
        monitor.warn(message)

    updates, paths, weights = _run_sgn(deployment, settings, monitor)
    coefficients, residuals = _compare_with_gls(
        regression, deployment, paths[:, -1].mean(axis=0), settings.level
    )
    residuals.insert(0, "node", node_of_group[membership])
    norms = _residual_norms(regression, paths)
    spread = {"mean": norms.mean(axis=0), "least": norms.min(axis=0), "greatest": norms.max(axis=0)}
    tables = {
        "coefficients": coefficients,
        "convergence": pd.DataFrame(spread, pd.Index(updates, name="updates")).add_suffix(
            "_residual_norm"
        ),
        "residuals": residuals,
        "groups": pd.DataFrame(
            {"node": node_of_group, "rows": sizes}, pd.Index(names.tolist(), name="group")
        ),
    }
    figures = _figures(regression, tables)
    ratio = figures["residual_norm_ratio"]
    for message in _convergence_warnings(ratio, spread["mean"], weights, tables["groups"]):
        monitor.warn(message)
        warnings.append(message)
    network = {"nodes": len(weights), "node_weights": weights.tolist(), "warnings": warnings}
    summary = fit_provenance(regression, settings) | settings.model_dump() | figures | network
    return Fit(**tables, summary=summary)


def _data_warnings(regression: Regression, groups: int, nodes: int) -> list[str]:
    levels = [
        *(f"{name}={level}" for name, level in regression.baselines.items()),
        *regression.terms,
    ]
    found = (
        gap_warning(regression),
        lookalike_warning(levels),
        lookalike_warning(regression.groups.tolist()),
    )
    warnings = [message for message in found if message]
    if groups < nodes:
        warnings.append(
            f"a group is never split, so there {'is' if groups == 1 else 'are'} "
            f"{counted(groups, 'node')}, not {nodes}"
        )
    return warnings


def _convergence_warnings(
    ratio: float | None, norms: Floats, weights: Floats, groups: pd.DataFrame
) -> Iterator[str]:
    """Yield what casts doubt on SGN's answer, given its mean residual norm at each record."""
    if ratio is not None and ratio > 1.1:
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
            f"the node with {listed(names, 5)} has so little noise that it holds {share:.0%} of "
            "the weight, and SGN's coefficients are mostly its own; check those rows"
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


def _figures(regression: Regression, tables: dict[str, pd.DataFrame]) -> dict[str, Any]:
    sgn, best = (float(np.linalg.norm(tables["residuals"][name])) for name in ("sgn", "gls"))
    coefficients = tables["coefficients"]
    return {
        "response": regression.name,
        "rows": len(regression.response),
        "rows_left_out": regression.dropped,
        "gaps": regression.gaps,
        "groups": len(tables["groups"]),
        "baselines": regression.baselines,
        "sgn_residual_norm": sgn,
        "gls_residual_norm": best,
        "residual_norm_ratio": sgn / best if best > 1e-9 * regression.scales[-1] else None,
        "mean_run_residual_norm": float(tables["convergence"].mean_residual_norm.iloc[-1]),
        "inside_intervals": int(
            coefficients.sgn.between(coefficients.gls_low, coefficients.gls_high).sum()
        ),
    }


def _deployment(regression: Regression, node_of_row: Ints, settings: FitSettings) -> Deployment:
    """Put the rows on a complete graph of nodes that update in step, once a second."""
    members = [node_of_row == node for node in range(node_of_row.max() + 1)]
    model = LinearModel(
        [regression.design[rows] for rows in members],
        [regression.response[rows] for rows in members],
    )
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
        "record": {
            "every": math.ceil(settings.updates / 150),
            "frames": 2,
            "nodes": [],
            "snapshots": [0],
        },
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
    triangle: Any = np.linalg.qr(
        np.column_stack([regression.design, regression.response]), mode="r"
    )
    reduced = triangle[:, -1] - coefficients @ triangle[:, :-1].T
    return regression.scales[-1] * np.linalg.norm(reduced, axis=-1)
