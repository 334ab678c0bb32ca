"""What a scenario asks of a plan."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from wsnsim._core.arrays import Floats
from wsnsim._core.errors import InputError, error_context
from wsnsim._core.format import counted, listed
from wsnsim.field.model import EmpiricalFieldModel, FieldModel
from wsnsim.geometry.nodes import Nodes
from wsnsim.geometry.site import Outline, Site, require_valid
from wsnsim.io.geo.outline import is_wkt, read_area
from wsnsim.placement.constraints import Constraints
from wsnsim.placement.layout import Layout
from wsnsim.placement.links import LinkModel, Tolerance
from wsnsim.placement.objectives.objective import Targets
from wsnsim.scenario.build.deployment import deploy
from wsnsim.scenario.build.diagnostics import Diagnostics
from wsnsim.scenario.build.environment import Environment, build_environment
from wsnsim.scenario.build.inputs import Inputs, lists_its_nodes, read_inputs
from wsnsim.scenario.build.nodes import require_inside
from wsnsim.scenario.build.priors import choose_prior
from wsnsim.scenario.build.radio import build_radio
from wsnsim.scenario.loading import Scenario
from wsnsim.scenario.schema.config import ScenarioConfig
from wsnsim.scenario.schema.sensing import PointSection
from wsnsim.workflows.planning.defaults import completed, with_sensing
from wsnsim.workflows.planning.inventory import (
    NOBODY,
    NodeInventory,
    build_inventory,
    roles_of,
    some,
    stands_on,
)
from wsnsim.workflows.planning.per_node import PerNodeSetting, values_of


@dataclass(frozen=True)
class DesignProblem:
    """All that planning needs of a scenario."""

    scenario: Scenario
    """With nothing left to assume."""
    inputs: Inputs
    environment: Environment
    prior: FieldModel | None
    """None for whole-field sensing."""
    inventory: NodeInventory
    values: dict[str, PerNodeSetting]
    constraints: Constraints
    zones: tuple[tuple[Outline, float], ...]
    targets: Targets
    noise: float
    """The variance of a new sensor's own noise, at the most."""
    diagnostics: Diagnostics


def build_design_problem(scenario: Scenario, *, evaluating: bool) -> DesignProblem:
    """Read a scenario as a request for a plan, or for the score of its own nodes."""
    diagnostics = Diagnostics()
    scenario = with_sensing(scenario, diagnostics)
    with error_context(scenario.origin):
        inputs = read_inputs(scenario, diagnostics)
    if evaluating and not inputs.nodes:
        metadata = deploy(scenario).metadata
        sources_as_run = replace(inputs, nodes=Nodes(metadata.nodes.ids, metadata.nodes.positions))
        diagnostics.inferred.append(
            "nodes: without nodes.file, the layout is the one that `run` draws"
        )
    else:
        sources_as_run = inputs
    with error_context(scenario.origin):
        environment = build_environment(scenario.sections, inputs, diagnostics)
        return _assemble(scenario, sources_as_run, environment, evaluating, diagnostics)


def rounding_of(scenario: Scenario) -> float:
    """Return the variance that a thermometer's resolution adds to its noise."""
    return getattr(scenario.sections.sensing, "resolution", 0) ** 2 / 12


def _assemble(
    scenario: Scenario,
    inputs: Inputs,
    environment: Environment,
    evaluating: bool,
    diagnostics: Diagnostics,
) -> DesignProblem:
    given, site = scenario.sections, environment.site
    thinning = lists_its_nodes(scenario) and not evaluating
    inventory = build_inventory(given, inputs, thinning, diagnostics)
    _check(given, inputs, site, inventory, evaluating, diagnostics)
    prior = None
    if isinstance(given.sensing, PointSection):
        if inputs.model and not given.field.model_fields_set:
            environment = replace(environment, unit=inputs.model.unit)
        prior = choose_prior(given, inputs, environment, diagnostics)
    at_places = _is_scored_at_places(given, inputs, thinning)
    points = _places(inputs, prior, diagnostics) if at_places else site.centres
    scenario = completed(scenario, inputs, environment, prior, at_places, diagnostics)
    sections, keys = scenario.sections, scenario.sections.design
    if not evaluating:
        inventory = _without_unread(inventory, inputs, prior, thinning, at_places, diagnostics)
    values = values_of(sections, inventory)
    noise, rounding = values["sensing.noise"], rounding_of(scenario)
    on_offer = noise.of(inventory.candidates.ids) if inventory.candidates else np.empty(0)
    new_noise = float(max(on_offer, default=noise.default)) ** 2 + rounding
    senses = np.array(
        [role == "sensor" or not prior for role in roles_of(inventory.existing)], bool
    )
    own = noise.of(inventory.existing.ids) ** 2 + rounding
    if len(inputs.base_point) and not prior:
        raise InputError(
            "design.base is a station that does not sense, but with whole-field sensing every "
            "node reads; list it in nodes.file"
        )
    links = _build_links(scenario, inputs, site, inventory, values, evaluating, diagnostics)
    constraints = Constraints(
        site,
        links,
        base=tuple(inputs.base_point[0]) if len(inputs.base_point) else inventory.base,
        no_mount=_areas(scenario, "no_mount", inputs, site, diagnostics),
        candidates=inventory.candidates.positions
        if inventory.candidates is not None and not evaluating
        else None,
        existing=Layout.of(inventory.existing.positions, own, senses),
        spacing=keys.spacing,
        robust=keys.robust,
        relays=math.inf if keys.relays is True else int(keys.relays),
        relay_cost=keys.relay_cost,
        walls=links.radio.walls,
    )
    areas = _areas(scenario, "zones", inputs, site, diagnostics)
    zones = tuple((area, zone.weight) for area, zone in zip(areas, keys.zones, strict=True))
    targets = Targets.zoned(points, zones)
    parts: tuple[Any, ...] = inventory, values, constraints, zones, targets, new_noise, diagnostics
    return DesignProblem(scenario, inputs, environment, prior, *parts)


def _build_links(
    scenario: Scenario,
    inputs: Inputs,
    site: Site,
    inventory: NodeInventory,
    values: dict[str, PerNodeSetting],
    evaluating: bool,
    diagnostics: Diagnostics,
) -> LinkModel:
    """Return the links among the inventory's places and new nodes, with no fade margin yet."""
    keys, places = scenario.sections.radio, inventory.places
    if len(inputs.base_point) and not keys.links_new_nodes:
        raise InputError("design.base is a point, which radio.file has no links for; give an id")
    own = {name: values[f"radio.{name}"].with_default(places.ids) for name in keys.by_node}
    radio = build_radio(
        scenario, places.ids, diagnostics, inputs, absent=inventory.known, values=own
    )
    if not keys.needs_positions:
        return LinkModel(radio)
    exact = (inputs.candidates or NOBODY) if evaluating else places
    on_exact = stands_on(places.positions, exact.positions)
    return LinkModel(
        radio, Tolerance.of(scenario.sections.design.tolerance, site.outline, on_exact)
    )


def _check(
    sections: ScenarioConfig,
    inputs: Inputs,
    site: Site,
    inventory: NodeInventory,
    evaluating: bool,
    diagnostics: Diagnostics,
) -> None:
    """Refuse keys that do not go together, and name those that are ignored."""
    keys, nodes = sections.design, sections.nodes
    require_inside(site, inventory.existing.ids, inventory.existing.positions, "nodes.file", "node")
    if not site.covers(inputs.base_point).all():
        x, y = inputs.base_point[0]
        raise InputError(
            f"design.base at ({x:.10g}, {y:.10g}) is outside the site or in a hole, where no node "
            "can run; move it, or widen the site and give the rest a weight of 0 in design.zones"
        )
    if not isinstance(sections.sensing, PointSection):
        for key, used in (
            ("relays", keys.relays),
            ("objective", keys.objective == "worst"),
            ("score_at", keys.score_at == "places"),
        ):
            if used:
                raise InputError(
                    f'design.{key} is for thermometers; remove it, or set sensing.kind = "point"'
                )
    if evaluating:
        return
    if not sections.radio.links_new_nodes and not inputs.candidates:
        raise InputError(
            f'radio.kind = "{sections.radio.kind}" has links only where they were measured; list '
            "those places as design.candidates"
        )
    if ignored := [f"nodes.{key}" for key in ("count", "ids", "layout") if getattr(nodes, key)]:
        diagnostics.inferred.append(f"{listed(ignored)}: ignored, as the plan places the nodes")


def _is_scored_at_places(sections: ScenarioConfig, inputs: Inputs, thinning: bool) -> bool:
    if sections.design.score_at:
        return sections.design.score_at == "places"
    has_site = inputs.outline is not None or sections.site.width or inputs.raster
    has_pilot = thinning or (inputs.model and inputs.candidates and not inputs.nodes)
    return bool(has_pilot and not has_site and isinstance(sections.sensing, PointSection))


def _places(inputs: Inputs, prior: FieldModel | None, diagnostics: Diagnostics) -> Floats:
    """Return the places that the model has learnt, or else the logged ones, or the candidates."""
    listed_places = inputs.replay.nodes if inputs.replay else inputs.candidates
    if isinstance(prior, EmpiricalFieldModel) and (
        not listed_places or prior.is_place(listed_places.positions).any()
    ):
        return prior.places
    if isinstance(prior, EmpiricalFieldModel):
        diagnostics.warnings.append(
            "no candidate is within 1 cm of a place in prior.file, so what was learnt there is "
            "only extended to them; to thin that pilot, list its very positions"
        )
    if not listed_places:
        raise InputError(
            'design.score_at = "places" has no places; give design.candidates, or a prior.file '
            "that has learnt some"
        )
    return listed_places.positions


def _without_unread(
    inventory: NodeInventory,
    inputs: Inputs,
    prior: FieldModel | None,
    thinning: bool,
    at_places: bool,
    diagnostics: Diagnostics,
) -> NodeInventory:
    """Leave out of a pilot's places those that gave no readings: nothing vouches for them."""
    places = inventory.candidates
    if places is None:
        return inventory
    read = np.ones(len(places.ids), bool)
    if thinning and inputs.replay:
        read = np.array([name in inputs.replay.log.ids for name in places.ids], bool)
    if (
        isinstance(prior, EmpiricalFieldModel)
        and at_places
        and (known := prior.is_place(places.positions)).any()
    ):
        read &= known
    if read.all():
        return inventory
    unread = some(places, ~read).ids
    remedy = "" if inputs.replay else '; design.score_at = "cells" would let them in'
    diagnostics.warnings.append(
        f"design.candidates: left out {counted(len(unread), 'place')} that the pilot has no "
        f"readings for ({listed(unread, 5)}){remedy}"
    )
    return replace(inventory, candidates=some(places, read))


def _areas(
    scenario: Scenario, name: str, inputs: Inputs, site: Site, diagnostics: Diagnostics
) -> tuple[Outline, ...]:
    """Return the areas of `design.no_mount` or `design.zones`, in the frame."""
    files, found = iter(scenario.files.get(f"design.{name}", ())), []
    for index, text in enumerate(scenario.sections.design.areas(name)):
        with error_context(key := f"design.{name}[{index}]"):
            area = read_area(text if is_wkt(text) else next(files), inputs.projection, site.outline)
            require_valid(area)
        if not area.intersects(site.outline):
            diagnostics.warnings.append(f"{key} is wholly outside the site; check its coordinates")
        found.append(area)
    return tuple(found)
