"""Sets the stage for a field: the site, the nodes in it, the truth and the sensors."""

from dataclasses import replace
from typing import Any

import numpy as np

from wsnsim.base import limits
from wsnsim.base.arrays import Floats, NodeId
from wsnsim.base.errors import InputError
from wsnsim.base.per_node import by_node
from wsnsim.base.streams import Purpose, stream
from wsnsim.engine.measures import Gauge
from wsnsim.formats.frame import Frame
from wsnsim.results.space import Grid
from wsnsim.results.terrain import Spots, Terrain
from wsnsim.scenario.ground import Ground, build_ground, fitted_to
from wsnsim.scenario.linking import Edges, linker_for
from wsnsim.scenario.loading import Scenario
from wsnsim.scenario.memory import require_room
from wsnsim.scenario.pacing import require_few_events
from wsnsim.scenario.placing import base_of, node_ids, place_nodes, require_inside
from wsnsim.scenario.priors import choose_prior, strange_places_warning
from wsnsim.scenario.remarks import Remarks
from wsnsim.scenario.sensing_keys import POINT_DEFAULTS, PointKeys, WholeFieldKeys
from wsnsim.scenario.sources import Sources, read_sources
from wsnsim.scenario.stage import Stage
from wsnsim.theory.kriging import Kriging, Mapper
from wsnsim.world.gmrf import Lattice
from wsnsim.world.prior import Learnt, Matern
from wsnsim.world.site import Site, wkt
from wsnsim.world.stencil import Stencil, stencil_of
from wsnsim.world.thermometers import Thermometers
from wsnsim.world.whole_field import WholeFieldSensing


def field_stage(scenario: Scenario, keys: WholeFieldKeys | PointKeys, edges: Edges | None) -> Stage:
    """Build the field of a scenario, and the nodes that read it."""
    sections, remarks = scenario.sections, Remarks()
    sources = read_sources(scenario, remarks)
    ground = build_ground(sections, sources, remarks)
    site, listed, seed = ground.site, sources.nodes, sections.seed
    ids = node_ids(sections.nodes, listed.ids if listed else None)
    space = grid_of(site, ground.unit, sources.frame)
    if isinstance(keys, PointKeys):
        cause, remedy = "nodes.file" if listed else "nodes.count", "use fewer nodes"
        limits.require_at_most(limits.THERMOMETERS, len(ids), cause, "thermometers", remedy)
    require_room(len(ids), space, scenario.protocol)
    used: dict[str, Any] = fitted_to(sections, ground.recorded, remarks)
    require_few_events(sections.model_copy(update=used), ids)
    held_out = sources.replay.held_out if sources.replay else frozenset()
    linker = linker_for(scenario, ids, edges, remarks, sources.floor_plan, held_out)
    remarks.warnings += linker.stray_walls(site.outline)
    positions, nodes_used = place_nodes(sections, site, listed, len(ids), linker)
    roles = (listed and listed.roles) or ("sensor",) * len(ids)
    terrain = replace(_terrain(ground, sources, positions, roles), walls=linker.walls)
    used |= {"site": ground.section, "nodes": nodes_used}

    if isinstance(keys, WholeFieldKeys):
        _require_sensors(ids, roles)
        noise = by_node(keys.noise, "sensing.noise", ids, stream(seed, Purpose.NOISE_LEVELS))
        sensing = WholeFieldSensing(
            positions, site.centres, noise, keys.common_gain, keys.common_period
        )
        parts: dict[str, Any] = {"sensing": sensing, "linear": None if ground.moves else sensing}
        kriging = None
    else:
        prior = choose_prior(sections, sources, ground, remarks)
        # Nodes that are laid out here are not meant to be at the places, only on the same site.
        if listed or (isinstance(prior, Learnt) and not site.covers(prior.places).any()):
            remarks.warnings += filter(None, [strange_places_warning(prior, positions)])
        used["sensing"] = keys = keys.with_noise(replayed=sources.replay is not None)
        thermometers = _thermometers(keys, seed, ids, positions, terrain, site, prior.matern)
        kriging = Kriging(prior, positions, thermometers.own_variance)
        parts = {"sensing": thermometers, "linear": None, "protocol_defaults": POINT_DEFAULTS}
        parts |= {"kriging": kriging, "lattice": thermometers.lattice}
        terrain = replace(terrain, prior=vars(prior.matern))
    return Stage(
        ids=ids,
        positions=positions,
        cells=site.centres,
        frame=sources.frame,
        wiring=linker.wire(positions),
        tx_power=linker.tx_power,
        space=space,
        truth=next(ground.knots())[1].copy(),
        knots=ground.knots if ground.moves else None,
        gauge=_gauge(site, terrain, kriging),
        guess=stream(seed, Purpose.GUESS).uniform(*ground.plausible, space.size),
        base=base_of(sections.nodes, ids, positions, roles),
        terrain=terrain,
        interval=ground.recorded.interval if sources.replay and ground.recorded else 0.0,
        used=used,
        inferred=tuple(remarks.inferred),
        warnings=tuple(remarks.warnings),
        **parts,
    )


def grid_of(site: Site, unit: str, frame: Frame) -> Grid:
    """Return a site as results hold it."""
    degrees = _degrees(frame, np.stack(np.meshgrid(site.x, site.y), axis=-1))
    return Grid(unit, wkt(site.outline), site.cell, site.x, site.y, site.inside, degrees, frame.crs)


def _degrees(frame: Frame, points: Floats) -> Floats | None:
    return frame.unproject(points) if frame.crs else None


def _spots(frame: Frame, ids: tuple[NodeId, ...], points: Floats) -> Spots:
    return Spots(ids, points, _degrees(frame, points))


def _terrain(
    ground: Ground, sources: Sources, positions: Floats, roles: tuple[str, ...]
) -> Terrain:
    frame, replay, probes = sources.frame, sources.replay, sources.probes
    if probes:
        require_inside(
            ground.site, probes.ids, probes.points, "record.probes", "probe", fitted=False
        )
    if replay:
        require_inside(ground.site, replay.log.ids, replay.points, "nodes.file", "node")
    return Terrain(
        roles=roles,
        node_degrees=_degrees(frame, positions),
        places=_spots(frame, replay.log.ids, replay.points) if replay else None,
        held_out=replay.held_out if replay else frozenset(),
        probes=_spots(frame, probes.ids, probes.points) if probes else None,
        calendar=ground.recorded.calendar if ground.recorded else None,
    )


def _gauge(site: Site, terrain: Terrain, kriging: Kriging | None) -> Gauge:
    cells, spots = len(site.centres), terrain.spots
    scored = slice(cells, cells + len(terrain.places.ids)) if terrain.places else slice(0, cells)
    return Gauge(
        cells,
        scored,
        stencil_of(site, spots).matrix(cells) if len(spots) else None,
        Mapper(kriging, np.vstack([site.centres, spots])) if kriging else None,
    )


def _require_sensors(ids: tuple[NodeId, ...], roles: tuple[str, ...]) -> None:
    if "relay" in roles:
        raise InputError(
            f"nodes.file makes node {ids[roles.index('relay')]} a relay, but with whole-field "
            'sensing every node reads; set sensing.kind = "point", or remove the column of roles'
        )


def _thermometers(
    keys: PointKeys,
    seed: int,
    ids: tuple[NodeId, ...],
    positions: Floats,
    terrain: Terrain,
    site: Site,
    prior: Matern,
) -> Thermometers:
    on_truth = on_map = stencil_of(site, positions)
    if terrain.places:
        place = {name: index for index, name in enumerate(terrain.places.ids)}
        on_truth = Stencil(np.array([[place.get(name, 0)] for name in ids]), np.ones((len(ids), 1)))
    senses = np.array(terrain.roles) == "sensor"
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
        Lattice.of(site, prior),
    )
