"""What the nodes are to estimate, and how they observe it: a field, or a linear model."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from wsnsim._core import limits
from wsnsim._core.arrays import Floats, NodeId, frozen
from wsnsim._core.errors import InputError, error_context
from wsnsim._core.format import counted
from wsnsim._core.settings import SMALLEST, by_node
from wsnsim._core.streams import Purpose, stream
from wsnsim.engine.metrics import EvaluationPoints
from wsnsim.estimation.kalman.budget import limit_dynamics
from wsnsim.field.excursions import Mesh
from wsnsim.field.interpolator import Keyframes
from wsnsim.field.kriging import Kriging
from wsnsim.field.model import EmpiricalFieldModel, FieldModel
from wsnsim.field.sensing.base import Linear, Sensing
from wsnsim.field.sensing.linear import LinearSensing, draw_model
from wsnsim.field.sensing.linear_model import LinearModel, require_within_limits
from wsnsim.field.sensing.thermometers import Thermometers
from wsnsim.field.sensing.whole_field import WholeFieldSensing
from wsnsim.geometry.interpolation import InterpolationWeights, interpolation_weights
from wsnsim.geometry.nodes import Nodes
from wsnsim.geometry.projection import Projection
from wsnsim.geometry.site import Site, wkt
from wsnsim.io.ids import as_ids
from wsnsim.io.npz import unpack
from wsnsim.radio.base import Radio
from wsnsim.radio.topology import Topology
from wsnsim.results.grid import Grid
from wsnsim.results.runs.metadata import Domain, SiteMetadata, Terms
from wsnsim.scenario.build.environment import Environment, build_environment, recorded_defaults
from wsnsim.scenario.build.inputs import Diagnostics, Inputs, read_inputs
from wsnsim.scenario.build.nodes import (
    assign_roles,
    build_radio,
    build_topology,
    node_ids,
    place_nodes,
    require_inside,
    walls_as_wkt,
)
from wsnsim.scenario.build.priors import choose_prior, unknown_places_warning
from wsnsim.scenario.build.resources import require_few_events, require_node_memory
from wsnsim.scenario.loading import Scenario
from wsnsim.scenario.schema.nodes import NodesSection
from wsnsim.scenario.schema.sensing import (
    POINT_DEFAULTS,
    LinearSection,
    PointSection,
    SyntheticSection,
    WholeFieldSection,
)
from wsnsim.theory.centralised import feasible_noise, gls


@dataclass(frozen=True, kw_only=True)
class Problem:
    """The part of a deployment that differs between a field and a model without a map."""

    nodes: Nodes
    bases: tuple[NodeId, ...]
    cells: Floats | None = None
    projection: Projection = field(default_factory=Projection)
    topology: Topology
    radio: Radio
    domain: Domain
    site: SiteMetadata = field(default_factory=SiteMetadata)
    truth: Floats
    """At time 0. The values that are scored come first, and then any that only sensors read."""
    keyframes: Keyframes | None = None
    """Of a truth that moves."""
    mesh: Mesh | None = None
    """Where the truth is held to the limits, if there are any."""
    interval: float = 0.0
    """In a replay, the usual seconds between a sensor's readings."""
    evaluation: EvaluationPoints
    guess: Floats
    sensing: Sensing
    """As the nodes assume it to be."""
    linear: Linear | None
    """As the exact moments take it, if they can. A data set's noise may have been estimated."""
    kriging: Kriging | None = None
    used: dict[str, Any]
    """The keys and sections in which defaults were worked out."""
    protocol_defaults: dict[str, Any] = field(default_factory=dict)
    """For keys of a built-in protocol whose usual defaults do not suit this kind of sensing."""
    diagnostics: Diagnostics


def build_problem(scenario: Scenario, inputs: Inputs | None) -> Problem:
    """Build what a scenario's nodes estimate. Files are read unless their `inputs` are given."""
    if isinstance(keys := scenario.sections.sensing, WholeFieldSection | PointSection):
        return _field_problem(scenario, keys, inputs)
    return _linear_problem(scenario, keys)


def _field_problem(
    scenario: Scenario, keys: WholeFieldSection | PointSection, inputs: Inputs | None
) -> Problem:
    """Build the field of a scenario, and the nodes that read it."""
    sections, diagnostics = scenario.sections, Diagnostics()
    inputs = inputs or read_inputs(scenario, diagnostics)
    environment = build_environment(sections, inputs, diagnostics)
    site, listed, seed = environment.site, inputs.nodes, sections.seed
    ids = node_ids(sections.nodes, listed.ids if listed else None)
    domain = grid_of(site, environment.unit, inputs.projection)
    if isinstance(keys, PointSection):
        cause, remedy = "nodes.file" if listed else "nodes.count", "use fewer nodes"
        limits.require_at_most(limits.THERMOMETERS, len(ids), cause, "thermometers", remedy)
    require_node_memory(len(ids), domain, scenario.protocol)
    used: dict[str, Any] = recorded_defaults(sections, environment.recorded, diagnostics)
    require_few_events(sections.with_keys(used), ids)
    radio = build_radio(scenario, ids, diagnostics, inputs)
    walls = walls_as_wkt(radio, environment, diagnostics)
    positions, nodes_used = place_nodes(sections, site, listed, len(ids), radio)
    roles = listed.all_roles if listed else ("sensor",) * len(ids)
    nodes = Nodes(ids, positions, roles, power=listed.power if listed else None)
    nodes, bases, radio = assign_roles(scenario, with_degrees(nodes, inputs.projection), radio)
    metadata = replace(_site_metadata(environment, inputs), walls=walls)
    used |= {"site": environment.section, "nodes": nodes_used}

    sensing: WholeFieldSensing | Thermometers
    linear = kriging = None
    keyframes = environment.keyframes
    if isinstance(keys, WholeFieldSection):
        sensing = _whole_field(keys, seed, nodes, site)
        linear = None if environment.moves else sensing
    else:
        prior = choose_prior(sections, inputs, environment, diagnostics)
        # Nodes that are laid out here are not meant to be at the places, only on the same site.
        elsewhere = isinstance(prior, EmpiricalFieldModel) and not site.covers(prior.places).any()
        if listed or elsewhere:
            diagnostics.warnings += filter(None, [unknown_places_warning(prior, positions)])
        used["sensing"] = keys = keys.with_noise(replayed=inputs.replay is not None)
        keyframes, on_truth = _truth_at(nodes, environment, metadata.places)
        sensing = _thermometers(keys, seed, nodes, on_truth, site, prior)
        protocol = scenario.protocol
        filters = 1 if protocol.uses_routing() else len(ids)
        prior, notes = limit_dynamics(prior, len(ids), filters=filters)
        diagnostics.inferred += notes * protocol.needs_thermometers
        kriging = Kriging(prior, positions, sensing.own_variance)
        metadata = replace(metadata, prior=prior.parameters | {"known_level": prior.known_mean})
    return Problem(
        nodes=nodes,
        cells=site.centres,
        projection=inputs.projection,
        topology=build_topology(scenario, nodes, radio),
        radio=radio,
        domain=domain,
        truth=next(keyframes())[1].copy(),
        keyframes=keyframes if environment.moves else None,
        mesh=mesh_of(site, metadata.places) if sections.alarm.has_limits else None,
        evaluation=_evaluation_points(site, metadata, kriging),
        guess=stream(seed, Purpose.GUESS).uniform(*environment.plausible, domain.size),
        bases=bases,
        site=metadata,
        interval=environment.recorded.interval if inputs.replay and environment.recorded else 0.0,
        used=used,
        diagnostics=diagnostics,
        sensing=sensing,
        linear=linear,
        kriging=kriging,
        protocol_defaults=POINT_DEFAULTS if kriging else {},
    )


def grid_of(site: Site, unit: str, projection: Projection) -> Grid:
    """Return a site as results hold it."""
    centres = np.stack(np.meshgrid(site.x, site.y), axis=-1)
    degrees = projection.unproject(centres) if projection.crs else None
    cells = site.cell, site.x, site.y, site.inside
    return Grid(unit, wkt(site.outline), *cells, degrees, projection.crs, site.layers)


def mesh_of(site: Site, logged: Nodes | None) -> Mesh:
    """Return where the truth is known: at the `logged` places of a replay, or else in the cells."""
    return Mesh.of_places(logged.positions) if logged else Mesh.of_cells(site)


def with_degrees(nodes: Nodes, projection: Projection) -> Nodes:
    """Return the nodes with no column but their longitude and latitude, on a geographic site."""
    located = (
        {"degrees": frozen(projection.unproject(nodes.positions).round(9))}
        if projection.crs
        else {}
    )
    return replace(nodes, values=located)


def _site_metadata(environment: Environment, inputs: Inputs) -> SiteMetadata:
    projection, replay, probes = inputs.projection, inputs.replay, inputs.probes
    if probes:
        require_inside(environment.site, probes, "record.probes", "probe", fitted=False)
    if replay:
        require_inside(environment.site, replay.nodes, "nodes.file", "node")
    return SiteMetadata(
        places=with_degrees(replay.nodes, projection) if replay else None,
        held_out=replay.held_out if replay else frozenset(),
        probes=with_degrees(probes, projection) if probes else None,
        calendar=environment.recorded.calendar if environment.recorded else None,
    )


def _evaluation_points(
    site: Site, metadata: SiteMetadata, kriging: Kriging | None
) -> EvaluationPoints:
    cells, extra = len(site.centres), metadata.extra_points
    scored = slice(cells, cells + len(metadata.places.ids)) if metadata.places else slice(0, cells)
    return EvaluationPoints(
        cells,
        scored,
        interpolation_weights(site, extra).matrix(cells) if len(extra) else None,
        np.vstack([site.centres, extra] if len(extra) else [site.centres]) if kriging else None,
    )


def _whole_field(keys: WholeFieldSection, seed: int, nodes: Nodes, site: Site) -> WholeFieldSensing:
    if relays := nodes.take(nodes.has_role("relay")):
        raise InputError(
            f"nodes.file makes node {relays.ids[0]} a relay, but with whole-field sensing every "
            'node reads; set sensing.kind = "point", or remove the column of roles'
        )
    noise = by_node(keys.noise, "sensing.noise", nodes.ids, stream(seed, Purpose.NOISE_LEVELS))
    common = keys.common_gain, keys.common_period
    return WholeFieldSensing(nodes.positions, site.centres, noise, *common)


def _truth_at(
    nodes: Nodes, environment: Environment, logged: Nodes | None
) -> tuple[Keyframes, InterpolationWeights]:
    """Return the truth, and which of its values each node reads."""
    site, keyframes = environment.site, environment.keyframes
    if logged:
        rows = np.array([logged.row(name) if name in logged else 0 for name in nodes.ids])
    elif environment.keyframes_at:
        rows = len(site.centres) + np.arange(len(nodes))
        keyframes = partial(environment.keyframes_at, np.vstack([site.centres, nodes.positions]))
    else:
        return keyframes, interpolation_weights(site, nodes.positions)
    return keyframes, InterpolationWeights(rows[:, None], np.ones((len(nodes), 1)))


def _thermometers(
    keys: PointSection,
    seed: int,
    nodes: Nodes,
    on_truth: InterpolationWeights,
    site: Site,
    prior: FieldModel,
) -> Thermometers:
    on_map, senses = interpolation_weights(site, nodes.positions), nodes.has_role("sensor")
    if not senses.any():
        raise InputError("nodes.file has no node with the role sensor; give some that role")
    assert keys.noise is not None
    noise = by_node(keys.noise, "sensing.noise", nodes.ids, stream(seed, Purpose.NOISE_LEVELS))
    bias = by_node(keys.bias, "sensing.bias", nodes.ids, stream(seed, Purpose.BIASES))
    drift = by_node(keys.drift, "sensing.drift", nodes.ids, stream(seed, Purpose.DRIFTS))
    errors = noise, bias, drift, keys.resolution, keys.fixed
    return Thermometers(on_truth, on_map, senses, *errors, prior, prior.precision(site))


def _linear_problem(scenario: Scenario, keys: LinearSection | SyntheticSection) -> Problem:
    """Build the model of a scenario. Without a truth, errors are taken from the GLS estimate."""
    nodes, seed, diagnostics = scenario.sections.nodes, scenario.sections.seed, Diagnostics()
    if isinstance(keys, SyntheticSection):
        unnamed = nodes.count is None and nodes.ids is None
        ends = scenario.sections.radio.node_ids(scenario.files) if unnamed else []
        ids = node_ids(nodes, _distinct_ids(ends) if ends else None)
        if unnamed and not ends:
            nodes = nodes.model_copy(update={"count": len(ids)})
    else:
        file = scenario.files["sensing.model"][0]
        with error_context(f"sensing.model = {file.path}"):
            model = LinearModel.from_arrays(unpack(file.content))
        ids = _ids_of(model, nodes)
    require_few_events(scenario.sections, ids)
    radio = build_radio(scenario, ids, diagnostics)
    if isinstance(keys, SyntheticSection):
        radio.require_few_links(len(ids), np.empty((0, 2)))
        model = _synthetic(keys, ids, seed)

    noise = _assumed_noise(model)
    sensing = estimated = LinearSensing(model, noise, keys.batch, keys.common_period)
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
    scales = np.maximum(np.abs(model.design).max(axis=0), 1e-300)
    if (rank := np.linalg.matrix_rank(model.design / scales)) < len(truth):
        diagnostics.warnings.append(
            f"X has rank {rank} for {counted(len(truth), 'term')}, so the data do not fix them "
            "all; drop a term, or add rows"
        )
    table, bases, radio = assign_roles(scenario, Nodes(ids), radio)
    return Problem(
        nodes=table,
        topology=build_topology(scenario, table, radio),
        radio=radio,
        bases=bases,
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


def _assumed_noise(model: LinearModel) -> np.ndarray:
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
    noise = by_node(keys.noise, "sensing.noise", ids, stream(seed, Purpose.NOISE_LEVELS))
    random = stream(seed, Purpose.EXPOSURE_LEVELS)
    norms = by_node(keys.common_norm, "sensing.common_norm", ids, random)
    features = keys.feature_mean, keys.feature_sd
    return draw_model(np.array(truth, np.float64), rows, features, noise, norms, keys.fixed, seed)
