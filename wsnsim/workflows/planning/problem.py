"""The design problem: the goal, and the site, nodes, prior and radio that a scenario gives."""

import itertools
import math
import numbers
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from wsnsim._core.arrays import Floats, NodeId
from wsnsim._core.errors import InputError
from wsnsim._core.format import counted, listed
from wsnsim._core.settings import LARGEST, SMALLEST, known_ids
from wsnsim.field.model import EmpiricalFieldModel, FieldModel
from wsnsim.field.truth import GmrfField
from wsnsim.geometry.distance import distance
from wsnsim.geometry.nodes import PINNED, Nodes
from wsnsim.geometry.site import Outline
from wsnsim.placement.constraints import Constraints
from wsnsim.placement.objectives.objective import Targets
from wsnsim.protocols import BUILT_IN
from wsnsim.scenario.build.deployment import deploy
from wsnsim.scenario.build.environment import Environment, build_environment, recorded_defaults
from wsnsim.scenario.build.inputs import Diagnostics, Inputs, lists_its_nodes, read_inputs
from wsnsim.scenario.build.nodes import (
    listed_as_mains,
    most_central,
)
from wsnsim.scenario.build.priors import choose_prior, keys_of
from wsnsim.scenario.loading import Scenario
from wsnsim.scenario.schema.config import scenario_errors
from wsnsim.scenario.schema.field import ReplayField
from wsnsim.scenario.schema.sensing import PointSection, WholeFieldSection
from wsnsim.workflows.planning.constraints import ConstraintsBuilder
from wsnsim.workflows.planning.inventory import (
    NodeInventory,
    build_inventory,
    listed_or_none,
)
from wsnsim.workflows.planning.places import (
    with_mountable_base,
    with_places,
)

_UNLOGGED = "the log has no readings for"
_MOST_CELLS = 300
"""Cells in the correlation length of a field that is made up for a run. More are slow to draw."""


@dataclass(frozen=True)
class DesignGoal:
    """The best places for `sensors`, the cheapest plan for a `target_error`, or a score.

    With none of these, it is the cheapest plan that meets the scenario's requirements.
    """

    sensors: int | None
    target_error: float | None
    evaluate: bool

    def __post_init__(self) -> None:
        sensors, target = self.sensors, self.target_error
        if (sensors is not None) + (target is not None) + bool(self.evaluate) > 1:
            raise InputError("give just one of `sensors`, `target_error` and `evaluate`")
        if isinstance(sensors, bool) or not isinstance(sensors, numbers.Integral | None):
            raise InputError(f"`sensors` = {sensors!r} is not a whole number; give one, like 20")
        is_number = isinstance(target, numbers.Real)
        if target is not None and not (is_number and SMALLEST <= target <= LARGEST):
            raise InputError(f"`target_error` = {target} is not an error; give a number above 0")

    @property
    def to_requirements(self) -> bool:
        """Whether the plan is the cheapest that meets the scenario's requirements."""
        return self.sensors is None and self.target_error is None and not self.evaluate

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
        scenario = _with_sensing(scenario, diagnostics)
        inputs = read_inputs(scenario, diagnostics)
        environment = build_environment(scenario.sections, inputs, diagnostics)
    if goal.evaluate and not inputs.nodes:
        drawn = deploy(scenario, inputs).metadata.nodes
        power = drawn.power if scenario.sections.nodes.mains else None
        inputs = replace(inputs, nodes=Nodes(drawn.ids, drawn.points, power=power))
        note = "nodes: without nodes.file, the layout is the one that `run` draws"
        diagnostics.inferred.append(note)
        scenario = scenario.with_keys({"nodes.mains": None})
    with scenario_errors(scenario.origin):
        return _Builder(scenario, goal, inputs, environment, diagnostics).build()


def rounding_variance(scenario: Scenario) -> float:
    """Return the variance that a thermometer's resolution adds to its noise."""
    return getattr(scenario.sections.sensing, "resolution", 0) ** 2 / 12


def _with_sensing(scenario: Scenario, diagnostics: Diagnostics) -> Scenario:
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
    return scenario.with_keys({"sensing": point})


@dataclass
class _Builder:
    """Builds a design problem from a scenario whose files have been read."""

    scenario: Scenario
    goal: DesignGoal
    inputs: Inputs
    environment: Environment
    diagnostics: Diagnostics
    prior: FieldModel | None = None

    def build(self) -> DesignProblem:
        given, goal, inputs = self.scenario.sections, self.goal, self.inputs
        self._check_keys()
        if isinstance(given.sensing, PointSection):
            if inputs.model and not given.field.model_fields_set:
                self.environment = replace(self.environment, unit=inputs.model.unit)
            self.prior = choose_prior(given, inputs, self.environment, self.diagnostics)
        points = self._scored_places() if self._at_places else self.environment.site.centres
        self._fill_in_defaults()
        has_base_point, in_file = len(inputs.base_point), inputs.nodes.ids if inputs.nodes else ()
        self._drop_unpinned()
        self.inputs = inputs = self._with_base_and_mains()
        sections, thinning = self.scenario.sections, self._thinning
        inventory = build_inventory(
            sections, inputs, in_file, thinning, self._drop_unread, self.diagnostics
        )
        noises = inventory.values("sensing.noise") ** 2 + rounding_variance(self.scenario)
        read = self.scenario, inputs, self.environment, self.diagnostics
        builder = ConstraintsBuilder(*read, goal.evaluate, goal.to_requirements, self.prior is None)
        constraints = self._with_allowances(builder.build(inventory, noises[:-1]))
        if not (goal.evaluate or self._thinning):
            lift = inputs.candidates_lack_z and bool(given.design.heights)
            constraints = with_places(constraints, goal.sensors or 0, lift=lift)
        elif self._thinning and (given.design.mount or given.design.heights):
            note = "design.mount, design.heights: ignored, as a pilot's nodes stay where they are"
            self.diagnostics.inferred.append(note)
        if constraints.base_point and not has_base_point:
            constraints = with_mountable_base(constraints)
        weights = [zone.weight for zone in given.design.zones]
        zones = tuple(zip(builder.areas("zones"), weights, strict=True))
        noise = float(max(noises[inventory.existing : -1], default=noises[-1]))
        built = self.scenario, inputs, self.environment, self.prior, inventory, constraints
        targets = Targets.of(points, zones)
        return DesignProblem(goal, *built, zones, targets, noise, self.diagnostics)

    @property
    def _thinning(self) -> bool:
        """Whether the plan chooses among the scenario's own nodes, which are then a pilot."""
        return lists_its_nodes(self.scenario) and not self.goal.evaluate

    @property
    def _at_places(self) -> bool:
        """Whether errors are scored at a pilot's places, and not at the cells."""
        sections, inputs = self.scenario.sections, self.inputs
        if sections.design.score_at:
            return sections.design.score_at == "places"
        has_site = inputs.outline is not None or sections.site.width or inputs.raster
        has_pilot = self._thinning or (inputs.model and inputs.candidates and not inputs.nodes)
        return bool(has_pilot and not has_site and self.prior)

    @property
    def _places_bases(self) -> bool:
        stated = self.scenario.sections.design.bases
        return self.goal.to_requirements or bool(stated and not self.goal.evaluate)

    @property
    def _needs_base(self) -> bool:
        return (
            self.scenario.protocol.uses_routing()
            or not self.scenario.sections.radio.reaches_neighbours
        )

    def _with_allowances(self, constraints: Constraints) -> Constraints:
        """Allow the new bases. A plan to requirements has what it needs, unless the keys bar it."""
        keys, stated = self.scenario.sections.design, self.scenario.given.get("design", {})
        bases: float = (keys.bases or 0) * (constraints.wired and not self.goal.evaluate)
        if self.goal.to_requirements and self.prior:
            if "relays" not in stated:
                constraints = replace(constraints, relays=math.inf)
            if keys.bases is None and constraints.wired:
                bases = constraints.fixed.base is None if constraints.relays_route else math.inf
        return replace(constraints, bases=float(bases))

    def _check_keys(self) -> None:
        """Refuse keys that do not go together, and name those that are ignored."""
        sections, base_point = self.scenario.sections, self.inputs.base_point
        keys, radio, nodes = sections.design, sections.radio, sections.nodes
        if self.goal.to_requirements:
            self._check_requirements()
        if not self.environment.site.covers(base_point).all():
            x, y = base_point[0, :2]
            raise InputError(
                f"design.base at ({x:.10g}, {y:.10g}) is outside the site or in a hole, where no "
                "node can run; move it, or widen the site and give the rest a weight of 0 in "
                "design.zones"
            )
        if not isinstance(sections.sensing, PointSection):
            used = keys.relays, keys.bases, keys.objective == "worst", keys.score_at == "places"
            for key in itertools.compress(("relays", "bases", "objective", "score_at"), used):
                raise InputError(
                    f'design.{key} is for thermometers; remove it, or set sensing.kind = "point"'
                )
            if len(base_point):
                raise InputError(
                    "design.base is a station that does not sense, but with whole-field sensing "
                    "every node reads; list it in nodes.file"
                )
        if len(base_point) and not radio.links_new_nodes:
            raise InputError(
                "design.base is a point, which radio.file has no links for; give an id"
            )
        if self.goal.evaluate:
            return
        if not radio.links_new_nodes and not self.inputs.candidates:
            raise InputError(
                f'radio.kind = "{radio.kind}" has links only where they were measured; list '
                "those places as design.candidates"
            )
        if ignored := [f"nodes.{key}" for key in ("count", "ids", "layout") if getattr(nodes, key)]:
            note = f"{listed(ignored)}: ignored, as the plan places the nodes"
            self.diagnostics.inferred.append(note)

    def _check_requirements(self) -> None:
        sections, others = self.scenario.sections, "`sensors`, `target_error` or `evaluate`"
        if not sections.design.requirements:
            raise InputError(
                "[design] states no requirement to plan for; give design.error, design.lifetime, "
                f"design.delivery or design.detection, or else one of {others}"
            )
        if not isinstance(sections.sensing, PointSection):
            raise InputError(
                f'a plan to requirements is for thermometers; set sensing.kind = "point", or give '
                f"one of {others}"
            )
        if not (sections.design.error or sections.design.detection):
            self.diagnostics.warnings.append(
                "neither design.error nor design.detection is given, so nothing asks for sensors, "
                "and the plan has as few as it can"
            )

    def _scored_places(self) -> Floats:
        """Return the fitted places of the model, or else the logged ones, or the candidates."""
        places = self.inputs.replay.nodes if self.inputs.replay else self.inputs.candidates
        if isinstance(self.prior, EmpiricalFieldModel):
            if not places or self.prior.is_place(places.positions).any():
                return self.prior.places
            self.diagnostics.warnings.append(
                "no candidate is within 1 cm of a place in prior.file, so what was learnt there is "
                "only extended to them; to thin that pilot, list its very positions"
            )
        if not places:
            raise InputError(
                'design.score_at = "places" has no places; give design.candidates, or a prior.file '
                "that has learnt some"
            )
        return places.positions

    def _fill_in_defaults(self) -> None:
        """Write out all that would change with the nodes, so that a run has what the plan had."""
        scenario, sections = self.scenario, self.scenario.sections
        update = recorded_defaults(sections, self.environment.recorded, self.diagnostics)
        update["site"] = self.environment.section
        update["design.score_at"] = "places" if self._at_places else "cells"
        is_laid_out = sections.nodes.count or sections.nodes.ids or sections.nodes.layout
        if self._places_bases and is_laid_out and sections.nodes.bases and not self.inputs.nodes:
            update["nodes.base"] = None
            self.diagnostics.inferred.append("nodes.base: ignored, as the plan places the bases")
        if self.prior:
            update |= self._thermometer_defaults(self.prior)
        keys, kind = sections.design, scenario.kind
        collects = keys.delivery or keys.detection or (keys.bases and not self.goal.evaluate)
        if self.prior and kind in BUILT_IN and not scenario.protocol.needs_thermometers:
            collects = collects or (self.goal.to_requirements and keys.bases != 0)
            kind = (
                "gossip-kriging" if sections.radio.reaches_neighbours and not collects else "sink"
            )
            self.diagnostics.inferred.append(
                f"protocol.kind: the plan's scenario has {kind}, as {scenario.kind} does not "
                "reach the kriged map in good time"
            )
        elif self.prior and kind in BUILT_IN and collects and kind != "sink":
            kind = "sink"
            self.diagnostics.inferred.append(
                f"protocol.kind: the plan's scenario has sink, as {scenario.kind} brings no "
                "readings to a base"
            )
        if kind != scenario.kind:
            scenario = replace(scenario, kind=kind, protocol=BUILT_IN[kind])
            scenario = replace(scenario, protocol_settings=scenario.protocol.Settings())
        self.scenario = scenario.with_keys(update)

    def _drop_unpinned(self) -> None:
        """Leave out the listed nodes that are not pinned, which the plan replaces."""
        nodes, keys = self.inputs.nodes, self.scenario.sections.nodes
        if self.goal.evaluate or self._thinning or not nodes or PINNED not in nodes.values:
            return
        kept = nodes.take(nodes.values[PINNED] > 0)
        self.diagnostics.inferred.append(
            f"nodes.file: the plan keeps the {len(kept):,} of its {counted(len(nodes), 'node')} "
            f"that have 1 in the column {PINNED}"
        )

        def among_kept(names: Sequence[NodeId], key: str) -> tuple[NodeId, ...] | None:
            return tuple(it for it in known_ids(names, key, nodes.ids) if it in kept) or None

        changes = {"nodes.base": among_kept(keys.bases, "nodes.base")}
        if isinstance(keys.mains, tuple):
            changes["nodes.mains"] = among_kept(keys.mains, "nodes.mains")
        self.scenario = self.scenario.with_keys(changes)
        self.inputs = replace(self.inputs, nodes=kept or None)

    def _with_base_and_mains(self) -> Inputs:
        """Apply `nodes.mains` to the listed nodes, and supply a base if the radio must have one."""
        sections, inputs, notes = self.scenario.sections, self.inputs, self.diagnostics.inferred
        nodes, site = listed_or_none(inputs, inputs.nodes), self.environment.site
        bases = known_ids(sections.nodes.bases, "nodes.base", nodes.ids) if nodes else []
        has_role = nodes.join(listed_or_none(inputs, inputs.candidates)).has_role("base").any()
        has_base = bases or has_role or sections.design.base is not None
        if not (has_base or self.goal.evaluate) and sections.design.bases == 0 and self._needs_base:
            raise InputError(
                "design.bases = 0, but readings must reach a base, and none is given; raise it, "
                "or give design.base"
            )
        if not (has_base or self._places_bases or sections.radio.reaches_neighbours):
            if self.goal.evaluate:
                bases = [most_central(nodes)]
                self.scenario = self.scenario.with_keys({"nodes.base": bases[0]})
            else:
                middle = distance(site.centres, site.centres.mean(axis=0)).argmin()
                inputs = replace(inputs, base_point=self._at_new_height(site.centres[[middle]]))
                notes.append("design.base: not given, so the plan has one in mid-site")
        if sections.nodes.mains and nodes:
            nodes = nodes.with_mains(np.array([name in bases for name in nodes.ids]))
            return replace(inputs, nodes=nodes.with_mains(listed_as_mains(sections.nodes, nodes)))
        if sections.nodes.mains and sections.nodes.mains != "all":
            notes.append("nodes.mains: ignored without nodes.file; design.relays adds routers")
        return inputs

    def _thermometer_defaults(self, prior: FieldModel) -> dict[str, object]:
        """Return the sections that follow from the prior: [sensing], and [prior] or [field]."""
        sections, model = self.scenario.sections, self.inputs.model
        notes = self.diagnostics.inferred
        assert isinstance(sections.sensing, PointSection)
        sensing = sections.sensing.with_noise(replayed=bool(self.inputs.replay or model))
        update: dict[str, object] = {"sensing": sensing}
        if model and sections.sensing.noise is None:
            notes.append("sensing.noise: not given, so the model's nugget is the noise")
        shape = {"mean": prior.mean, "sd": prior.sd, "correlation_length": prior.correlation_length}
        if isinstance(sections.field, ReplayField) and not model:
            update["prior"] = sections.prior.model_copy(update=keys_of(prior))
        elif not sections.field.model_fields_set and (model or sections.prior.sd):
            if not model:
                update["prior"] = sections.prior.model_copy(update=shape)
            length = min(prior.correlation_length, _MOST_CELLS * self.environment.site.cell)
            drawn: dict[str, object] = shape | {
                "correlation_length": length,
                "unit": self.environment.unit,
            }
            if self.environment.site.layers:
                drawn |= {"vertical_length": prior.vertical_length, "gradient": prior.gradient}
            if self.environment.rooms and len(self.environment.rooms) > 1:
                drawn["across_walls"] = prior.across_walls
            update["field"] = GmrfField().model_copy(update=drawn)
            notes.append("field: not given, so a run of the plan draws one like the prior")
        return update

    def _drop_unread(self, places: Nodes) -> Nodes:
        """Leave out the candidates that a pilot's log, or its model, has no readings for."""
        if self.goal.evaluate or not places:
            return places
        replay, read = self.inputs.replay, np.ones(len(places), bool)
        if self._thinning and replay:
            read = np.array([name in replay.nodes for name in places.ids])
        if self._at_places and isinstance(self.prior, EmpiricalFieldModel):
            known = self.prior.is_place(places.positions)
            read &= known if known.any() else True
        if unread := places.take(~read).ids:
            # The log's reader has said the same, without what follows from it.
            said = self.diagnostics.warnings
            said[:] = [each for each in said if not (self._thinning and _UNLOGGED in each)]
            remedy = "" if replay else '; design.score_at = "cells" would let them in'
            self.diagnostics.warnings.append(
                f"design.candidates: left out {counted(len(unread), 'place')} that the pilot has "
                f"no readings for ({listed(unread, 5)}){remedy}"
            )
        return places.take(read)

    def _at_new_height(self, point: Floats) -> Floats:
        """Return a point at the nearest of `design.heights`, if those are given."""
        if heights := self.scenario.sections.design.heights:
            point[0, 2] = min(heights, key=lambda height: abs(height - point[0, 2]))
        return point
