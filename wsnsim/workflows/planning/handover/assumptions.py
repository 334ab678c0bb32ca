"""What a plan's figures rest on, in words for someone who has not read its scenario."""

import math
from collections.abc import Iterator

import numpy as np

from wsnsim._core.format import counted, in_unit, listed
from wsnsim._core.time_text import period
from wsnsim.workflows.planning.export import PlannedScenario


def list_assumptions(planned: PlannedScenario) -> dict[str, str]:
    """Return a few sentences for each subject that the plan has."""
    subjects = {
        "Site": _site(planned),
        "Temperature": _field(planned),
        "Limits": _limits(planned),
        "Sensors": _sensors(planned),
        "Radio": _radio(planned),
        "Batteries": _batteries(planned),
        "Mounting": _mounting(planned),
    }
    return {subject: text for subject, lines in subjects.items() if (text := " ".join(lines))}


def _site(planned: PlannedScenario) -> Iterator[str]:
    site = planned.problem.environment.site
    width, depth = np.ptp(np.reshape(site.outline.bounds, (2, 2)), axis=0).round(1)
    heights = f", at {listed([f'{z:g}' for z in site.layers])} m high" if site.layers else ""
    yield (
        f"It covers {site.outline.area:,.0f} m² within {width:,.10g} by {depth:,.10g} m, and is "
        f"mapped in cells of {site.cell:g} m{heights}."
    )


def _field(planned: PlannedScenario) -> Iterator[str]:
    problem, sections = planned.problem, planned.problem.scenario.sections
    prior, unit = problem.prior, problem.environment.unit
    if problem.environment.recorded:
        yield "The trial runs replay the recorded field.file, so they cover its weather alone."
    elif problem.inputs.model:
        yield "The trial runs draw fields at random, and the map uses the model in prior.file."
    else:
        yield "The fields are drawn at random from the scenario's figures, and not measured."
    if prior:
        yield (
            f"The map expects it to vary from place to place by {in_unit(prior.sd, unit)}, over "
            f"distances of {prior.correlation_length:,.4g} m."
        )
    if prior and prior.covariates:
        yield f"It uses the covariates {listed([each.name for each in prior.covariates])}."
    if gradient := getattr(sections.field, "gradient", 0):
        yield f"It changes by {in_unit(gradient, unit)} for each metre up."
    if sources := getattr(sections.field, "sources", ()):
        yield f"It has {counted(len(sources), 'source')} of heat or cold, and no others."


def _limits(planned: PlannedScenario) -> Iterator[str]:
    alarm, unit = planned.problem.scenario.sections.alarm, planned.problem.environment.unit
    if alarm.has_limits:
        limits = zip(("below", "above"), alarm.limits, strict=True)
        sides = [f"{side} {in_unit(limit, unit)}" for side, limit in limits if math.isfinite(limit)]
        yield (
            f"An excursion is a patch {' or '.join(sides)} that passes its limit by "
            f"{in_unit(alarm.margin_in(unit), unit)}. It is detected if a base knows of it within "
            f"{period(alarm.within)}. One that is over sooner does not count."
        )


def _sensors(planned: PlannedScenario) -> Iterator[str]:
    problem, sections = planned.problem, planned.deployment.scenario.sections
    noise = in_unit(math.sqrt(problem.noise), problem.environment.unit)
    yield f"Each takes a reading every {period(sections.timing.processing.mean)} on average."
    if problem.noise:
        yield f"Their noise is at most {noise}, as a standard deviation."


def _radio(planned: PlannedScenario) -> Iterator[str]:
    links, keys = planned.problem.constraints.links, planned.deployment.scenario.sections.radio
    mac = f" with {keys.mac.upper()}" if hasattr(keys, "mac") else ""
    yield f"It is of the kind {keys.kind}{mac}, with {links.radio.setting}."
    if propagation := links.radio.propagation:
        source = "from a survey" if getattr(keys, "survey", None) else "assumed, and not surveyed"
        walls = ", and walls take their share" if links.radio.walls else ""
        yield (
            f"Its path loss is {source}: the exponent is {propagation.path_loss_exponent:.3g}, "
            f"shadowing is {propagation.shadowing:.3g} dB{walls}. Links were planned with "
            f"{links.fade_margin:.3g} dB in hand."
        )
    if len(planned.layout.bases):
        yield "A base has mains power, and does not fail."


def _batteries(planned: PlannedScenario) -> Iterator[str]:
    energy = planned.deployment.scenario.sections.energy
    radio = planned.problem.constraints.links.radio
    if planned.layout.mains.all():
        yield "None is needed, as all nodes are on the mains."
        return
    cells = f"{counted(energy.cells_in_a_node, 'cell')} of the kind {energy.cell_name}"
    yield (
        f"A node draws the currents of the profile {energy.profile or radio.device}, from "
        f"{cells if energy.battery is None else 'energy.battery'}. Their life is projected from "
        "the trial runs, at room temperature."
    )


def _mounting(planned: PlannedScenario) -> Iterator[str]:
    constraints, layout = planned.problem.constraints, planned.layout
    if tolerance := float(np.max(constraints.links.tolerances(layout.ends))):
        yield f"A node may be up to {tolerance:g} m from its point."
    else:
        yield "Each node is exactly on its point."
    if constraints.no_mount and layout.new.any():
        yield f"No new node is in the {counted(len(constraints.no_mount), 'barred area')}."
