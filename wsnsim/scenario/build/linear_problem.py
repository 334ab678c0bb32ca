"""Builds the problem of a linear model without a map: the user's own, or a synthetic one."""

from dataclasses import replace

import numpy as np

from wsnsim._core.arrays import NodeId
from wsnsim._core.errors import InputError, error_context
from wsnsim._core.format import counted
from wsnsim._core.settings import SMALLEST, by_node
from wsnsim._core.streams import Purpose, stream
from wsnsim.engine.metrics import EvaluationPoints
from wsnsim.field.sensing.linear import LinearSensing, draw_model
from wsnsim.field.sensing.linear_model import LinearModel, require_within_limits
from wsnsim.geometry.nodes import Nodes
from wsnsim.io.ids import as_ids
from wsnsim.io.npz import unpack
from wsnsim.results.runs.metadata import Terms
from wsnsim.scenario.build.diagnostics import Diagnostics
from wsnsim.scenario.build.nodes import base_of, node_ids
from wsnsim.scenario.build.problem import Problem
from wsnsim.scenario.build.radio import build_radio
from wsnsim.scenario.build.resources import require_few_events
from wsnsim.scenario.loading import Scenario
from wsnsim.scenario.schema.nodes import NodesSection
from wsnsim.scenario.schema.sensing import LinearSection, SyntheticSection
from wsnsim.theory.gls import feasible_noise, gls


def build_linear_problem(scenario: Scenario, keys: LinearSection | SyntheticSection) -> Problem:
    """Build the model of a scenario. Without a truth, errors are taken from the GLS estimate."""
    nodes, seed, diagnostics = scenario.sections.nodes, scenario.sections.seed, Diagnostics()
    if isinstance(keys, SyntheticSection):
        unnamed = nodes.count is None and nodes.ids is None
        ends = scenario.sections.radio.node_ids(scenario.files) if unnamed else []
        ids = node_ids(nodes, _distinct_ids(ends) if ends else None)
        require_few_events(scenario.sections, ids)
        radio = build_radio(scenario, ids, diagnostics)
        radio.require_few_links(len(ids), np.empty((0, 2)))
        model = _synthetic(keys, ids, seed)
        if unnamed and not ends:
            nodes = nodes.model_copy(update={"count": len(ids)})
    else:
        file = scenario.files["sensing.model"][0]
        with error_context(f"sensing.model = {file.path}"):
            model = LinearModel.from_arrays(unpack(file.content))
        ids = _ids_of(model, nodes)
        require_few_events(scenario.sections, ids)
        radio = build_radio(scenario, ids, diagnostics)

    sensing = estimated = LinearSensing(model, _told_noise(model), keys.batch, keys.common_period)
    if model.noise is None:
        if scenario.sections.protocol.get("covariance") == "known":
            raise InputError(
                "sensing.model states no noise; give it some, or "
                'set protocol.covariance = "estimated"'
            )
        estimated = replace(sensing, noise=feasible_noise(next(sensing.blocks())))
    truth = model.truth
    if truth is None:
        assert model.responses is not None
        truth = gls(next(estimated.blocks()), model.responses[:, None]).estimate[0]
    rank = np.linalg.matrix_rank(
        model.design / np.maximum(np.abs(model.design).max(axis=0), 1e-300)
    )
    if rank < len(truth):
        diagnostics.warnings.append(
            f"X has rank {rank} for {counted(len(truth), 'term')}, so the data do not fix them "
            "all; drop a term, or add rows"
        )
    return Problem(
        nodes=Nodes(ids),
        topology=radio.topology(np.empty((0, 2))),
        radio=radio,
        base=base_of(nodes, Nodes(ids)),
        evaluation=EvaluationPoints(len(truth), slice(0, len(truth))),
        domain=Terms(model.terms, "gls" if model.truth is None else "truth"),
        truth=truth.copy(),
        guess=stream(seed, Purpose.GUESS).uniform(-1, 1, len(truth)),
        sensing=sensing,
        linear=estimated,
        used={"nodes": nodes},
        protocol_defaults={"covariance": "estimated"} if model.noise is None else {},
        diagnostics=diagnostics,
    )


def _told_noise(model: LinearModel) -> np.ndarray:
    """Return each node's σ. If it is unknown, the most it could be: the spread of all responses."""
    if model.noise is not None:
        return model.noise
    assert model.responses is not None
    return np.full(len(model.counts), max(model.responses.std(), SMALLEST))


def _distinct_ids(ends: list[NodeId]) -> tuple[NodeId, ...]:
    ids = tuple(dict.fromkeys(as_ids(ends)))
    return tuple(sorted(ids)) if isinstance(ids[0], int) else ids


def _ids_of(model: LinearModel, nodes: NodesSection) -> tuple[NodeId, ...]:
    count = len(model.counts)
    if model.ids is not None:
        return node_ids(nodes, as_ids(model.ids))
    ids = node_ids(nodes, None if nodes.ids else tuple(range(count)))
    if len(ids) != count:
        raise InputError(
            f"nodes.ids, or the graph, has {counted(len(ids), 'node')} and sensing.model has "
            f"{count:,}; make them agree"
        )
    return ids


def _synthetic(keys: SyntheticSection, ids: tuple[NodeId, ...], seed: int) -> LinearModel:
    random = stream(seed, Purpose.TRUTH)
    truth = random.integers(1, 10, keys.truth) if isinstance(keys.truth, int) else keys.truth
    rows = by_node(keys.rows, "sensing.rows", ids, random).astype(np.int64)
    require_within_limits(rows.sum(), len(truth), "sensing.rows")
    return draw_model(
        np.array(truth, np.float64),
        rows,
        (keys.feature_mean, keys.feature_sd),
        by_node(keys.noise, "sensing.noise", ids, stream(seed, Purpose.NOISE_LEVELS)),
        by_node(
            keys.common_norm, "sensing.common_norm", ids, stream(seed, Purpose.EXPOSURE_LEVELS)
        ),
        fixed=keys.fixed,
        seed=seed,
    )
