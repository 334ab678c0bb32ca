"""Reads a scenario as a design problem: its site, prior, nodes and constraints."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from wsnsim._core.arrays import Floats, NodeId
from wsnsim._core.errors import InputError
from wsnsim._core.format import counted, listed
from wsnsim._core.settings import known_ids
from wsnsim.field.model import EmpiricalFieldModel, FieldModel
from wsnsim.geometry.distance import distance
from wsnsim.geometry.nodes import PINNED, Nodes
from wsnsim.placement.constraints import Constraints
from wsnsim.placement.objectives.objective import Targets
from wsnsim.scenario.build.deployment import laid_out_nodes
from wsnsim.scenario.build.environment import Environment, build_environment, recorded_defaults
from wsnsim.scenario.build.inputs import Diagnostics, Inputs, lists_its_nodes, read_inputs
from wsnsim.scenario.build.nodes import base_on_lattice, listed_as_mains, most_central, needs_base
from wsnsim.scenario.build.priors import choose_prior
from wsnsim.scenario.loading import Scenario
from wsnsim.scenario.schema.config import scenario_errors
from wsnsim.scenario.schema.design import Metres
from wsnsim.scenario.schema.sensing import PointSection
from wsnsim.workflows.planning.build.checks import check_keys
from wsnsim.workflows.planning.build.constraints import ConstraintsBuilder
from wsnsim.workflows.planning.build.defaults import (
    thermometer_defaults,
    with_mapping_protocol,
    with_sensing,
)
from wsnsim.workflows.planning.build.inventory import build_inventory, listed_or_none
from wsnsim.workflows.planning.build.places import with_mountable_base, with_places
from wsnsim.workflows.planning.problem import DesignGoal, DesignProblem, rounding_variance

_UNLOGGED = "the log has no readings for"


def build_design_problem(scenario: Scenario, goal: DesignGoal) -> DesignProblem:
    """Read a scenario as a request for a plan, or for the score of its own nodes."""
    diagnostics = Diagnostics(list(scenario.inferred), list(scenario.notes))
    with scenario_errors(scenario.origin):
        scenario = with_sensing(scenario, diagnostics)
        inputs = read_inputs(scenario, diagnostics)
        environment = build_environment(scenario.sections, inputs, diagnostics)
    if goal.evaluate and not inputs.nodes:
        inputs = replace(inputs, nodes=laid_out_nodes(scenario, inputs))
        note = "nodes: without nodes.file, the layout is the one that `run` draws"
        diagnostics.inferred.append(note)
        scenario = scenario.with_keys({"nodes.mains": None})
    with scenario_errors(scenario.origin):
        return _Builder(scenario, goal, inputs, environment, diagnostics).build()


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
        self._keep_laid_out_base()
        given, goal, inputs = self.scenario.sections, self.goal, self.inputs
        check_keys(self.scenario, goal, inputs, self.environment.site, self.diagnostics)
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

    def _keep_laid_out_base(self) -> None:
        """Keep a layout's base where a run has it, unless something else says where bases go."""
        sections, inputs = self.scenario.sections, self.inputs
        keys, has_files = sections.design, inputs.nodes or inputs.candidates
        if has_files or keys.base is not None or keys.bases:
            return
        if not (isinstance(sections.sensing, PointSection) and sections.radio.links_new_nodes):
            return
        if (point := base_on_lattice(sections, self.environment.site)) is not None:
            place = Metres(**dict(zip("xyz", point.tolist(), strict=False)))
            self.scenario = self.scenario.with_keys({"design.base": place, "nodes.base": None})
            self.inputs = replace(inputs, base_point=point[None])
            self.diagnostics.inferred.append(
                f"design.base: not given, so the base stays where nodes.layout has node "
                f"{sections.nodes.bases[0]}, at ({', '.join(f'{k:g}' for k in point.round(2))})"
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
            read = self.inputs, self.environment, self.diagnostics
            update |= thermometer_defaults(sections, self.prior, *read)
            scenario = with_mapping_protocol(scenario, self.goal, self.diagnostics)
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
        may_lack_base = self.goal.evaluate or not needs_base(self.scenario)
        if sections.design.bases == 0 and not (has_base or may_lack_base):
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
