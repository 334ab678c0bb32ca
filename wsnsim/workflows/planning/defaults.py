"""What a plan assumes where its scenario is silent."""

from dataclasses import replace
from typing import Any

from wsnsim._core.errors import InputError
from wsnsim.field.model import FieldModel
from wsnsim.field.truth import GmrfField
from wsnsim.protocols import BUILT_IN
from wsnsim.scenario.build.diagnostics import Diagnostics
from wsnsim.scenario.build.environment import Environment, recorded_defaults
from wsnsim.scenario.build.inputs import Inputs
from wsnsim.scenario.loading import Scenario
from wsnsim.scenario.schema.field import ReplayField
from wsnsim.scenario.schema.sensing import PointSection, WholeFieldSection

_KRIGING = "gossip-kriging"
_MOST_CELLS = 300
"""Cells in the correlation length of a field that is made up for a run. More are slow to draw."""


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
