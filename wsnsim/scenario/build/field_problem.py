"""Builds the problem of a field: the site, the nodes in it, the truth and the sensors."""

from dataclasses import replace
from typing import Any

import numpy as np

from wsnsim._core import limits
from wsnsim._core.arrays import frozen
from wsnsim._core.errors import InputError
from wsnsim._core.settings import by_node
from wsnsim._core.streams import Purpose, stream
from wsnsim.engine.metrics import EvaluationPoints
from wsnsim.field.kriging import Kriging
from wsnsim.field.model import EmpiricalFieldModel, FieldModel
from wsnsim.field.sensing.thermometers import Thermometers
from wsnsim.field.sensing.whole_field import WholeFieldSensing
from wsnsim.geometry.interpolation import InterpolationWeights, interpolation_weights
from wsnsim.geometry.nodes import Nodes
from wsnsim.geometry.projection import Projection
from wsnsim.geometry.site import Site, wkt
from wsnsim.results.runs.metadata import Grid, SiteMetadata
from wsnsim.scenario.build.diagnostics import Diagnostics
from wsnsim.scenario.build.environment import Environment, build_environment, recorded_defaults
from wsnsim.scenario.build.inputs import Inputs, read_inputs
from wsnsim.scenario.build.nodes import base_of, node_ids, place_nodes, require_inside
from wsnsim.scenario.build.priors import choose_prior, unknown_places_warning
from wsnsim.scenario.build.problem import Problem
from wsnsim.scenario.build.radio import build_radio, walls_as_wkt
from wsnsim.scenario.build.resources import require_few_events, require_room
from wsnsim.scenario.loading import Scenario
from wsnsim.scenario.schema.sensing import POINT_DEFAULTS, PointSection, WholeFieldSection


def build_field_problem(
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
    require_room(len(ids), domain, scenario.protocol)
    used: dict[str, Any] = recorded_defaults(sections, environment.recorded, diagnostics)
    require_few_events(sections.model_copy(update=used), ids)
    radio = build_radio(scenario, ids, diagnostics, inputs)
    walls = walls_as_wkt(radio, site.outline, diagnostics)
    positions, nodes_used = place_nodes(sections, site, listed, len(ids), radio)
    roles = listed.all_roles if listed else ("sensor",) * len(ids)
    nodes = _with_degrees(Nodes(ids, positions, roles), inputs.projection)
    metadata = replace(_site_metadata(environment, inputs), walls=walls)
    used |= {"site": environment.section, "nodes": nodes_used}

    sensing: WholeFieldSensing | Thermometers
    linear = kriging = None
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
        sensing = _thermometers(keys, seed, nodes, metadata.places, site, prior)
        kriging = Kriging(prior, positions, sensing.own_variance)
        metadata = replace(metadata, prior=prior.parameters | {"known_level": prior.known_mean})
    return Problem(
        nodes=nodes,
        cells=site.centres,
        projection=inputs.projection,
        topology=radio.topology(positions),
        radio=radio,
        domain=domain,
        truth=next(environment.keyframes())[1].copy(),
        keyframes=environment.keyframes if environment.moves else None,
        evaluation=_evaluation_points(site, metadata, kriging),
        guess=stream(seed, Purpose.GUESS).uniform(*environment.plausible, domain.size),
        base=base_of(sections.nodes, nodes),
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
    return Grid(unit, wkt(site.outline), *cells, degrees, projection.crs)


def _with_degrees(nodes: Nodes, projection: Projection) -> Nodes:
    """Add the longitude and latitude of each node, on a geographic site."""
    if not projection.crs:
        return nodes
    return nodes.with_values(degrees=frozen(projection.unproject(nodes.positions)))


def _site_metadata(environment: Environment, inputs: Inputs) -> SiteMetadata:
    projection, replay, probes = inputs.projection, inputs.replay, inputs.probes
    if probes:
        require_inside(environment.site, probes, "record.probes", "probe", fitted=False)
    if replay:
        require_inside(environment.site, replay.nodes, "nodes.file", "node")
    return SiteMetadata(
        places=_with_degrees(replay.nodes, projection) if replay else None,
        held_out=replay.held_out if replay else frozenset(),
        probes=_with_degrees(probes, projection) if probes else None,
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
        np.vstack([site.centres, extra]) if kriging else None,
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


def _thermometers(
    keys: PointSection, seed: int, nodes: Nodes, logged: Nodes | None, site: Site, prior: FieldModel
) -> Thermometers:
    on_truth = on_map = interpolation_weights(site, nodes.positions)
    if logged:
        rows = np.array([[logged.row(name) if name in logged else 0] for name in nodes.ids])
        on_truth = InterpolationWeights(rows, np.ones((len(nodes), 1)))
    senses = nodes.has_role("sensor")
    if not senses.any():
        raise InputError("nodes.file has no node with the role sensor; give some that role")
    purposes = {"noise": Purpose.NOISE_LEVELS, "bias": Purpose.BIASES, "drift": Purpose.DRIFTS}
    noise, bias, drift = (
        by_node(getattr(keys, key), f"sensing.{key}", nodes.ids, stream(seed, purpose))
        for key, purpose in purposes.items()
    )
    errors = noise, bias, drift, keys.resolution, keys.fixed
    return Thermometers(on_truth, on_map, senses, *errors, prior, prior.precision(site))
