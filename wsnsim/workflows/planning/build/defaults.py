"""The sensing, prior, field and protocol that a plan's scenario gets if it does not state them."""

from dataclasses import replace

from wsnsim._core.errors import InputError
from wsnsim.field.model import FieldModel
from wsnsim.field.truth import GmrfField
from wsnsim.protocols import BUILT_IN
from wsnsim.scenario.build.environment import Environment
from wsnsim.scenario.build.inputs import Diagnostics, Inputs
from wsnsim.scenario.build.priors import keys_of
from wsnsim.scenario.loading import Scenario
from wsnsim.scenario.schema.config import ScenarioConfig
from wsnsim.scenario.schema.field import ReplayField
from wsnsim.scenario.schema.sensing import PointSection, WholeFieldSection
from wsnsim.workflows.planning.problem import DesignGoal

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
    return scenario.with_keys({"sensing": point})


def thermometer_defaults(
    sections: ScenarioConfig,
    prior: FieldModel,
    inputs: Inputs,
    environment: Environment,
    diagnostics: Diagnostics,
) -> dict[str, object]:
    """Return the sections that follow from the prior: [sensing], and [prior] or [field]."""
    model, notes = inputs.model, diagnostics.inferred
    assert isinstance(sections.sensing, PointSection)
    sensing = sections.sensing.with_noise(replayed=bool(inputs.replay or model))
    update: dict[str, object] = {"sensing": sensing}
    if model and sections.sensing.noise is None:
        notes.append("sensing.noise: not given, so the model's nugget is the noise")
    shape = {"mean": prior.mean, "sd": prior.sd, "correlation_length": prior.correlation_length}
    if isinstance(sections.field, ReplayField) and not model:
        update["prior"] = sections.prior.model_copy(update=keys_of(prior))
    elif not sections.field.model_fields_set and (model or sections.prior.sd):
        if not model:
            update["prior"] = sections.prior.model_copy(update=shape)
        length = min(prior.correlation_length, _MOST_CELLS * environment.site.cell)
        drawn: dict[str, object] = shape | {
            "correlation_length": length,
            "unit": environment.unit,
        }
        if environment.site.layers:
            drawn |= {"vertical_length": prior.vertical_length, "gradient": prior.gradient}
        if environment.rooms and len(environment.rooms) > 1:
            drawn["across_walls"] = prior.across_walls
        update["field"] = GmrfField().model_copy(update=drawn)
        notes.append("field: not given, so a run of the plan draws one like the prior")
    return update


def with_mapping_protocol(
    scenario: Scenario, goal: DesignGoal, diagnostics: Diagnostics
) -> Scenario:
    """Replace a built-in protocol that would not bring the readings to where they are needed."""
    keys, radio = scenario.sections.design, scenario.sections.radio
    if scenario.kind not in BUILT_IN:
        return scenario
    collects = keys.delivery or keys.detection or (keys.bases and not goal.evaluate)
    if not scenario.protocol.needs_thermometers:
        collects = collects or (goal.to_requirements and keys.bases != 0)
        kind = "gossip-kriging" if radio.reaches_neighbours and not collects else "sink"
        fault = "does not reach the kriged map in good time"
    elif collects and scenario.kind != "sink":
        kind, fault = "sink", "brings no readings to a base"
    else:
        return scenario
    note = f"protocol.kind: the plan's scenario has {kind}, as {scenario.kind} {fault}"
    diagnostics.inferred.append(note)
    protocol = BUILT_IN[kind]
    return replace(scenario, kind=kind, protocol=protocol, protocol_settings=protocol.Settings())
