"""Builds the problem of a field: the site, the nodes in it, the truth and the sensors."""

from dataclasses import replace
from typing import Any

import numpy as np

from wsnsim._core import limits
from wsnsim._core.arrays import NodeId, frozen
from wsnsim._core.errors import InputError
from wsnsim._core.per_node import by_node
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
from wsnsim.scenario.build.environment import Environment, build_environment, fitted_to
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
    used: dict[str, Any] = fitted_to(sections, environment.recorded, diagnostics)
    require_few_events(sections.model_copy(update=used), ids)
    radio = build_radio(scenario, ids, diagnostics, inputs)
    walls = walls_as_wkt(radio, site.outline, diagnostics)
    positions, nodes_used = place_nodes(sections, site, listed, len(ids), radio)
    roles = (listed and listed.roles) or ("sensor",) * len(ids)
    nodes = _with_degrees(Nodes(ids, positions, roles), inputs.projection)
    metadata = replace(_site_metadata(environment, inputs), walls=walls)
    used |= {"site": environment.section, "nodes": nodes_used}

    if isinstance(keys, WholeFieldSection):
        _require_sensors(ids, roles)
        noise = by_node(keys.noise, "sensing.noise", ids, stream(seed, Purpose.NOISE_LEVELS))
        sensing = WholeFieldSensing(
            positions, site.centres, noise, keys.common_gain, keys.common_period
        )
        parts: dict[str, Any] = {
            "sensing": sensing,
            "linear": None if environment.moves else sensing,
        }
        kriging = None
    else:
        prior = choose_prior(sections, inputs, environment, diagnostics)
        # Nodes that are laid out here are not meant to be at the places, only on the same site.
        if listed or (
            isinstance(prior, EmpiricalFieldModel) and not site.covers(prior.places).any()
        ):
            diagnostics.warnings += filter(None, [unknown_places_warning(prior, positions)])
        used["sensing"] = keys = keys.with_noise(replayed=inputs.replay is not None)
        thermometers = _thermometers(keys, seed, nodes, metadata, site, prior)
        kriging = Kriging(prior, positions, thermometers.own_variance)
        parts = {"sensing": thermometers, "linear": None, "protocol_defaults": POINT_DEFAULTS}
        parts |= {"kriging": kriging, "gmrf": thermometers.gmrf}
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
        inferred=tuple(diagnostics.inferred),
        warnings=tuple(diagnostics.warnings),
        **parts,
    )


def grid_of(site: Site, unit: str, projection: Projection) -> Grid:
    """Return a site as results hold it."""
    centres = np.stack(np.meshgrid(site.x, site.y), axis=-1)
    degrees = projection.unproject(centres) if projection.crs else None
    return Grid(
        unit, wkt(site.outline), site.cell, site.x, site.y, site.inside, degrees, projection.crs
    )


def _with_degrees(nodes: Nodes, projection: Projection) -> Nodes:
    """Add the longitude and latitude of each node, on a geographic site."""
    return (
        nodes.with_values(degrees=frozen(projection.unproject(nodes.positions)))
        if projection.crs
        else nodes
    )


def _site_metadata(environment: Environment, inputs: Inputs) -> SiteMetadata:
    projection, replay, probes = inputs.projection, inputs.replay, inputs.probes
    if probes:
        require_inside(
            environment.site, probes.ids, probes.positions, "record.probes", "probe", fitted=False
        )
    if replay:
        require_inside(
            environment.site, replay.log.ids, replay.nodes.positions, "nodes.file", "node"
        )
    return SiteMetadata(
        places=_with_degrees(replay.nodes, projection) if replay else None,
        held_out=replay.held_out if replay else frozenset(),
        probes=_with_degrees(probes, projection) if probes else None,
        calendar=environment.recorded.calendar if environment.recorded else None,
    )


def _evaluation_points(
    site: Site, metadata: SiteMetadata, kriging: Kriging | None
) -> EvaluationPoints:
    cells, spots = len(site.centres), metadata.extra_points
    scored = slice(cells, cells + len(metadata.places.ids)) if metadata.places else slice(0, cells)
    return EvaluationPoints(
        cells,
        scored,
        interpolation_weights(site, spots).matrix(cells) if len(spots) else None,
        np.vstack([site.centres, spots]) if kriging else None,
    )


def _require_sensors(ids: tuple[NodeId, ...], roles: tuple[str, ...]) -> None:
    if "relay" in roles:
        raise InputError(
            f"nodes.file makes node {ids[roles.index('relay')]} a relay, but with whole-field "
            'sensing every node reads; set sensing.kind = "point", or remove the column of roles'
        )


def _thermometers(
    keys: PointSection,
    seed: int,
    nodes: Nodes,
    metadata: SiteMetadata,
    site: Site,
    prior: FieldModel,
) -> Thermometers:
    ids = nodes.ids
    on_truth = on_map = interpolation_weights(site, nodes.positions)
    if metadata.places:
        place = {name: index for index, name in enumerate(metadata.places.ids)}
        on_truth = InterpolationWeights(
            np.array([[place.get(name, 0)] for name in ids]), np.ones((len(ids), 1))
        )
    senses = nodes.has_role("sensor")
    if not senses.any():
        raise InputError("nodes.file has no node with the role sensor; give some that role")
    noise, bias, drift = (
        by_node(getattr(keys, key), f"sensing.{key}", ids, stream(seed, purpose))
        for key, purpose in (
            ("noise", Purpose.NOISE_LEVELS),
            ("bias", Purpose.BIASES),
            ("drift", Purpose.DRIFTS),
        )
    )
    return Thermometers(
        on_truth,
        on_map,
        senses,
        noise,
        bias,
        drift,
        keys.resolution,
        keys.fixed,
        prior,
        prior.precision(site),
    )
