"""What a plan assumes where its scenario is silent."""

from dataclasses import replace
from typing import Any

from wsnsim._core.errors import InputError
from wsnsim.field.model import FieldModel
from wsnsim.field.truth import GmrfField
from wsnsim.protocols import BUILT_IN
from wsnsim.scenario.build.diagnostics import Diagnostics
from wsnsim.scenario.build.environment import Environment, fitted_to
from wsnsim.scenario.build.inputs import Inputs
from wsnsim.scenario.loading import Scenario, load
from wsnsim.scenario.schema.field import ReplayField
from wsnsim.scenario.schema.sensing import WITH_A_MAP, PointSection

_KRIGING = "gossip-kriging"
_LONGEST = 300
"""Cells in the correlation length of a field that is made up for a run. More are slow to draw."""


def with_sensing(scenario: Scenario, remarks: Diagnostics) -> Scenario:
    """Return the scenario with thermometers, unless it asks for whole-field sensing."""
    remarks.warnings += scenario.notes
    sensing = scenario.sections.sensing
    if sensing.kind not in WITH_A_MAP:
        raise InputError(
            f'{scenario.origin}: sensing.kind = "{sensing.kind}" has no site to plan; use "point" '
            'or "whole-field"'
        )
    telling = {"kind", "common_gain", "common_period"} & scenario.given.get("sensing", {}).keys()
    if telling or isinstance(sensing, PointSection):
        return scenario
    remarks.inferred.append('sensing.kind: not given, so the plan is for thermometers ("point")')
    return load(scenario, {"sensing.kind": "point"})


def completed(
    scenario: Scenario,
    sources: Inputs,
    ground: Environment,
    prior: FieldModel | None,
    at_places: bool,
    remarks: Diagnostics,
) -> Scenario:
    """Write out all that would otherwise change with the nodes, so a run has what the plan had."""
    sections = scenario.sections
    design = sections.design.model_copy(update={"score_at": "places" if at_places else "cells"})
    update: dict[str, Any] = {"site": ground.section, "design": design}
    update |= fitted_to(sections, ground.recorded, remarks)
    if prior is None:
        return replace(scenario, sections=sections.model_copy(update=update))
    assert isinstance(sections.sensing, PointSection)
    matern = prior.matern
    update["sensing"] = sections.sensing.with_noise(replayed=bool(sources.replay or sources.model))
    if sources.model and sections.sensing.noise is None:
        remarks.inferred.append("sensing.noise: not given, so the model's nugget is the noise")
    shape = {"mean": matern.level, "sd": matern.sd, "correlation_length": matern.correlation_length}
    if isinstance(sections.field, ReplayField) and not sources.model:
        update["prior"] = sections.prior.model_copy(update=shape | {"nugget": matern.nugget})
    elif not sections.field.model_fields_set and (sources.model or sections.prior.sd):
        if not sources.model:
            update["prior"] = sections.prior.model_copy(update=shape)
        length = min(matern.correlation_length, _LONGEST * ground.site.cell)
        drawn = shape | {"correlation_length": length, "unit": ground.unit}
        update["field"] = GmrfField().model_copy(update=drawn)
        remarks.inferred.append("field: not given, so a run of the plan draws one like the prior")
    return _kriged(replace(scenario, sections=sections.model_copy(update=update)), remarks)


def _kriged(scenario: Scenario, remarks: Diagnostics) -> Scenario:
    """Replace a built-in protocol that would not reach the map which the plan is scored by."""
    if scenario.kind not in BUILT_IN or scenario.protocol.needs_thermometers:
        return scenario
    remarks.inferred.append(
        f"protocol.kind: the plan's scenario has {_KRIGING}, as {scenario.kind} does not reach "
        "the kriged map in good time"
    )
    protocol = BUILT_IN[_KRIGING]
    settings = protocol.Settings()
    return replace(scenario, kind=_KRIGING, protocol=protocol, protocol_settings=settings)
