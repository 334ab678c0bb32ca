"""The design problem: the goal, and the site, nodes, prior and radio that a scenario gives."""

import math
import numbers
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from wsnsim._core.arrays import Floats
from wsnsim._core.errors import InputError, error_context
from wsnsim._core.format import counted, listed
from wsnsim._core.settings import LARGEST, SMALLEST
from wsnsim.field.model import EmpiricalFieldModel, FieldModel
from wsnsim.field.truth import GmrfField
from wsnsim.geometry.nodes import Nodes
from wsnsim.geometry.site import Outline, Site, require_valid
from wsnsim.io.geo.outline import is_wkt, read_area
from wsnsim.placement.constraints import Constraints
from wsnsim.placement.layout import Layout
from wsnsim.placement.links import LinkModel, default_tolerance
from wsnsim.placement.objectives.objective import Targets
from wsnsim.protocols import BUILT_IN
from wsnsim.scenario.build.deployment import deploy
from wsnsim.scenario.build.diagnostics import Diagnostics
from wsnsim.scenario.build.environment import Environment, build_environment, recorded_defaults
from wsnsim.scenario.build.inputs import Inputs, lists_its_nodes, read_inputs
from wsnsim.scenario.build.nodes import build_radio, require_inside
from wsnsim.scenario.build.priors import choose_prior
from wsnsim.scenario.loading import Scenario
from wsnsim.scenario.schema.config import ScenarioConfig, scenario_errors
from wsnsim.scenario.schema.field import ReplayField
from wsnsim.scenario.schema.sensing import PointSection, WholeFieldSection
from wsnsim.workflows.planning.inventory import NO_NODES, NodeInventory, build_inventory, stands_on

_KRIGING = "gossip-kriging"
_MOST_CELLS = 300
"""Cells in the correlation length of a field that is made up for a run. More are slow to draw."""


@dataclass(frozen=True)
class DesignGoal:
    """The best places for `sensors`, the cheapest plan for a `target_error`, or a score."""

    sensors: int | None
    target_error: float | None
    evaluate: bool

    def __post_init__(self) -> None:
        sensors, target = self.sensors, self.target_error
        if (sensors is not None) + (target is not None) + bool(self.evaluate) != 1:
            raise InputError("give just one of `sensors`, `target_error` and `evaluate`")
        if isinstance(sensors, bool) or not isinstance(sensors, numbers.Integral | None):
            raise InputError(f"`sensors` = {sensors!r} is not a whole number; give one, like 20")
        is_number = isinstance(target, numbers.Real)
        if target is not None and not (is_number and SMALLEST <= target <= LARGEST):
            raise InputError(f"`target_error` = {target} is not an error; give a number above 0")

    @property
    def stored(self) -> dict[str, object]:
        return {
            "sensors": None if self.sensors is None else int(self.sensors),
            "target_error": None if self.target_error is None else float(self.target_error),
            "evaluate": bool(self.evaluate),
        }


@dataclass(frozen=True)
class DesignProblem:
    """A goal, and the built objects that planning needs."""

    goal: DesignGoal
    scenario: Scenario
    """With every default that could depend on the nodes written out."""
    inputs: Inputs
    environment: Environment
    prior: FieldModel | None
    """None for whole-field sensing."""
    inventory: NodeInventory
    constraints: Constraints
    zones: tuple[tuple[Outline, float], ...]
    targets: Targets
    noise: float
    """The variance of a new sensor's own noise, at the most."""
    diagnostics: Diagnostics


def build_design_problem(scenario: Scenario, goal: DesignGoal) -> DesignProblem:
    """Read a scenario as a request for a plan, or for the score of its own nodes."""
    diagnostics = Diagnostics(list(scenario.inferred), list(scenario.notes))
    with scenario_errors(scenario.origin):
        scenario = with_sensing(scenario, diagnostics)
        inputs = read_inputs(scenario, diagnostics)
        environment = build_environment(scenario.sections, inputs, diagnostics)
    if goal.evaluate and not inputs.nodes:
        drawn = deploy(scenario, inputs).metadata.nodes
        inputs = replace(inputs, nodes=Nodes(drawn.ids, drawn.points))
        note = "nodes: without nodes.file, the layout is the one that `run` draws"
        diagnostics.inferred.append(note)
    with scenario_errors(scenario.origin):
        return _build(scenario, goal, inputs, environment, diagnostics)


def rounding_of(scenario: Scenario) -> float:
    """Return the variance that a thermometer's resolution adds to its noise."""
    return getattr(scenario.sections.sensing, "resolution", 0) ** 2 / 12


def _build(
    scenario: Scenario,
    goal: DesignGoal,
    inputs: Inputs,
    environment: Environment,
    diagnostics: Diagnostics,
) -> DesignProblem:
    given, site, prior = scenario.sections, environment.site, None
    thinning = lists_its_nodes(scenario) and not goal.evaluate
    _check(given, goal, inputs, site, diagnostics)
    if isinstance(given.sensing, PointSection):
        if inputs.model and not given.field.model_fields_set:
            environment = replace(environment, unit=inputs.model.unit)
        prior = choose_prior(given, inputs, environment, diagnostics)
    at_places = _is_scored_at_places(given, inputs, thinning)
    points = _scored_places(inputs, prior, diagnostics) if at_places else site.centres
    scenario = with_defaults(scenario, inputs, environment, prior, at_places, diagnostics)

    def with_readings(candidates: Nodes) -> Nodes:
        if goal.evaluate or not candidates:
            return candidates
        return _drop_unread(candidates, inputs, thinning, prior if at_places else None, diagnostics)

    inventory = build_inventory(scenario.sections, inputs, thinning, with_readings, diagnostics)
    places, keys = inventory.places, scenario.sections.design
    noise = inventory.values("sensing.noise") ** 2 + rounding_of(scenario)
    rows, senses = np.arange(len(places)), places.has_role("sensor") | (prior is None)
    table = Layout.of(places.positions, noise[:-1], senses, inventory.base, rows=rows)
    table = replace(table, ids=places.ids, roles=places.all_roles)
    existing, candidates = map(table.take, np.split(rows, [inventory.existing]))
    require_inside(site, existing, "nodes.file", "node")
    exact = (inputs.candidates or NO_NODES) if goal.evaluate else places
    constraints = Constraints(
        site,
        _build_links(scenario, inputs, site, inventory, exact, diagnostics),
        station=tuple(inputs.base_point[0]) if len(inputs.base_point) else None,
        no_mount=_areas(scenario, "no_mount", inputs, site, diagnostics),
        candidates=candidates if inputs.candidates and not goal.evaluate else None,
        existing=existing,
        spacing=keys.spacing,
        robust=keys.robust,
        relays=math.inf if keys.relays is True else int(keys.relays),
        relay_cost=keys.relay_cost,
        known_ids=inventory.known,
    )
    areas = _areas(scenario, "zones", inputs, site, diagnostics)
    zones = tuple((area, zone.weight) for area, zone in zip(areas, keys.zones, strict=True))
    scoring = zones, Targets.zoned(points, zones), float(max(candidates.noise, default=noise[-1]))
    built = inputs, environment, prior, inventory, constraints
    return DesignProblem(goal, scenario, *built, *scoring, diagnostics)


def _build_links(
    scenario: Scenario,
    inputs: Inputs,
    site: Site,
    inventory: NodeInventory,
    exact: Nodes,
    diagnostics: Diagnostics,
) -> LinkModel:
    """Return the links among the inventory's places and new nodes, with no fade margin yet."""
    keys, places = scenario.sections.radio, inventory.places
    columns = {name: inventory.values(f"radio.{name}") for name in keys.by_node}
    own = {name: each if np.ptp(each) else float(each[-1]) for name, each in columns.items()}
    radio = build_radio(
        scenario, places.ids, diagnostics, inputs, absent=inventory.known, values=own
    )
    if not keys.needs_positions:
        return LinkModel(radio)
    stated = scenario.sections.design.tolerance
    tolerance = default_tolerance(site.outline) if stated is None else stated
    is_exact = stands_on(places.positions, exact.positions)
    may_be_off = np.append(~is_exact, 1.0) if is_exact.any() else 1.0
    return LinkModel(radio, tolerance, stated is None, may_be_off)


def _check(
    sections: ScenarioConfig, goal: DesignGoal, inputs: Inputs, site: Site, diagnostics: Diagnostics
) -> None:
    """Refuse keys that do not go together, and name those that are ignored."""
    keys, nodes = sections.design, sections.nodes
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
        if len(inputs.base_point):
            raise InputError(
                "design.base is a station that does not sense, but with whole-field sensing every "
                "node reads; list it in nodes.file"
            )
    if len(inputs.base_point) and not sections.radio.links_new_nodes:
        raise InputError("design.base is a point, which radio.file has no links for; give an id")
    if goal.evaluate:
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


def _scored_places(inputs: Inputs, prior: FieldModel | None, diagnostics: Diagnostics) -> Floats:
    """Return the fitted places of the model, or else the logged ones, or the candidates."""
    listed_places = inputs.replay.nodes if inputs.replay else inputs.candidates
    if isinstance(prior, EmpiricalFieldModel):
        if not listed_places or prior.is_place(listed_places.positions).any():
            return prior.places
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


def _drop_unread(
    places: Nodes,
    inputs: Inputs,
    thinning: bool,
    prior: FieldModel | None,
    diagnostics: Diagnostics,
) -> Nodes:
    """Leave out the places of a pilot that its log, or the `prior`, has no readings for."""
    read = np.ones(len(places), bool)
    if thinning and inputs.replay:
        read = np.array([name in inputs.replay.nodes for name in places.ids])
    if isinstance(prior, EmpiricalFieldModel) and (known := prior.is_place(places.positions)).any():
        read &= known
    if unread := places.take(~read).ids:
        remedy = "" if inputs.replay else '; design.score_at = "cells" would let them in'
        diagnostics.warnings.append(
            f"design.candidates: left out {counted(len(unread), 'place')} that the pilot has no "
            f"readings for ({listed(unread, 5)}){remedy}"
        )
    return places.take(read)


def _areas(
    scenario: Scenario, name: str, inputs: Inputs, site: Site, diagnostics: Diagnostics
) -> tuple[Outline, ...]:
    """Return the areas of `design.no_mount` or `design.zones`, in metres."""
    files, found = iter(scenario.files.get(f"design.{name}", ())), []
    for index, text in enumerate(scenario.sections.design.areas(name)):
        with error_context(key := f"design.{name}[{index}]"):
            area = read_area(text if is_wkt(text) else next(files), inputs.projection, site.outline)
            require_valid(area)
        if not area.intersects(site.outline):
            diagnostics.warnings.append(f"{key} is wholly outside the site; check its coordinates")
        found.append(area)
    return tuple(found)


def with_sensing(scenario: Scenario, diagnostics: Diagnostics) -> Scenario:
    """Return the scenario with thermometers, unless it asks for whole-field sensing."""
    sensing = scenario.sections.sensing
    if not isinstance(sensing, PointSection | WholeFieldSection):
        raise InputError(
            f'sensing.kind = "{sensing.kind}" has no site to plan; use "point" or "whole-field"'
        )
    given = scenario.given.get("sensing", {}).keys()
    if given - {"noise"} or isinstance(sensing, PointSection):
        return scenario
    note = 'sensing.kind: not given, so the plan is for thermometers ("point")'
    diagnostics.inferred.append(note)
    point = PointSection().model_copy(update={"noise": sensing.noise} if given else {})
    return replace(scenario, sections=scenario.sections.model_copy(update={"sensing": point}))


def with_defaults(
    scenario: Scenario,
    inputs: Inputs,
    environment: Environment,
    prior: FieldModel | None,
    at_places: bool,
    diagnostics: Diagnostics,
) -> Scenario:
    """Write out all that would otherwise change with the nodes, so a run has what the plan had."""
    sections = scenario.sections
    design = sections.design.model_copy(update={"score_at": "places" if at_places else "cells"})
    update: dict[str, Any] = {"site": environment.section, "design": design}
    update |= recorded_defaults(sections, environment.recorded, diagnostics)
    if prior is None:
        return replace(scenario, sections=sections.model_copy(update=update))
    assert isinstance(sections.sensing, PointSection)
    update["sensing"] = sections.sensing.with_noise(replayed=bool(inputs.replay or inputs.model))
    if inputs.model and sections.sensing.noise is None:
        diagnostics.inferred.append("sensing.noise: not given, so the model's nugget is the noise")
    shape = {"mean": prior.mean, "sd": prior.sd, "correlation_length": prior.correlation_length}
    if isinstance(sections.field, ReplayField) and not inputs.model:
        update["prior"] = sections.prior.model_copy(update=shape | {"nugget": prior.nugget})
    elif not sections.field.model_fields_set and (inputs.model or sections.prior.sd):
        if not inputs.model:
            update["prior"] = sections.prior.model_copy(update=shape)
        length = min(prior.correlation_length, _MOST_CELLS * environment.site.cell)
        drawn = shape | {"correlation_length": length, "unit": environment.unit}
        update["field"] = GmrfField().model_copy(update=drawn)
        diagnostics.inferred.append(
            "field: not given, so a run of the plan draws one like the prior"
        )
    return _with_kriging(
        replace(scenario, sections=sections.model_copy(update=update)), diagnostics
    )


def _with_kriging(scenario: Scenario, diagnostics: Diagnostics) -> Scenario:
    """Replace a built-in protocol that would not reach the map which the plan is scored by."""
    if scenario.kind not in BUILT_IN or scenario.protocol.needs_thermometers:
        return scenario
    diagnostics.inferred.append(
        f"protocol.kind: the plan's scenario has {_KRIGING}, as {scenario.kind} does not reach "
        "the kriged map in good time"
    )
    protocol = BUILT_IN[_KRIGING]
    settings = protocol.Settings()
    return replace(scenario, kind=_KRIGING, protocol=protocol, protocol_settings=settings)
