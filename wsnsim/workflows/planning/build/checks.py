"""Refuses the keys that do not go with a plan's goal, or with each other."""

import itertools

from wsnsim._core.errors import InputError
from wsnsim._core.format import listed
from wsnsim.geometry.site import Site
from wsnsim.scenario.build.inputs import Diagnostics, Inputs
from wsnsim.scenario.loading import Scenario
from wsnsim.scenario.schema.config import ScenarioConfig
from wsnsim.scenario.schema.sensing import PointSection
from wsnsim.workflows.planning.problem import DesignGoal


def check_keys(
    scenario: Scenario, goal: DesignGoal, inputs: Inputs, site: Site, diagnostics: Diagnostics
) -> None:
    """Refuse keys that do not go together, and name those that are ignored."""
    sections, base_point = scenario.sections, inputs.base_point
    keys, radio, nodes = sections.design, sections.radio, sections.nodes
    if goal.to_requirements:
        _check_requirements(sections, diagnostics)
    if not site.covers(base_point).all():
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
        raise InputError("design.base is a point, which radio.file has no links for; give an id")
    if goal.evaluate:
        return
    if not radio.links_new_nodes and not inputs.candidates:
        raise InputError(
            f'radio.kind = "{radio.kind}" has links only where they were measured; list '
            "those places as design.candidates"
        )
    if ignored := [f"nodes.{key}" for key in ("count", "ids", "layout") if getattr(nodes, key)]:
        note = f"{listed(ignored)}: ignored, as the plan places the nodes"
        diagnostics.inferred.append(note)


def _check_requirements(sections: ScenarioConfig, diagnostics: Diagnostics) -> None:
    others = "`sensors`, `target_error` or `evaluate`"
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
        diagnostics.warnings.append(
            "neither design.error nor design.detection is given, so nothing asks for sensors, "
            "and the plan has as few as it can"
        )
