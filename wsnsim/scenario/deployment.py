"""Builds all that a scenario describes, ready to run, and finds what to warn of."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from wsnsim.base import limits
from wsnsim.base.arrays import frozen
from wsnsim.base.errors import blaming, warn
from wsnsim.base.streams import Purpose, stream
from wsnsim.base.wording import round_down, round_up
from wsnsim.engine.node import Facts
from wsnsim.engine.protocol import Survey
from wsnsim.engine.setup import Setup
from wsnsim.engine.timing import Pace
from wsnsim.radio.links import joining_range
from wsnsim.results.dataset import Scene
from wsnsim.results.folder import INPUTS
from wsnsim.scenario.loading import Scenario
from wsnsim.scenario.memory import estimate_memory, require_room
from wsnsim.scenario.per_node import by_node
from wsnsim.scenario.placing import DEFAULT_COUNT, build_site, listed_nodes, place_nodes, wkt
from wsnsim.scenario.recording import plan_records
from wsnsim.scenario.sections import Sections
from wsnsim.scenario.writing import to_toml
from wsnsim.world.sensing import WholeFieldSensing

_TITLE = "Every setting of a run, as used. Running this file gives the same result."


@dataclass(frozen=True)
class Deployment:
    """A scenario made concrete."""

    setup: Setup
    """For the engine."""
    scene: Scene
    """For the result."""
    inputs: dict[str, bytes]
    """Copies of the files that the scenario names, by their path in a run's folder."""
    survey: Survey
    step_limit: float | None
    memory: float
    """An estimate, in bytes."""
    trace: bool
    notes: tuple[str, ...]
    """On how the input was taken. Warnings about the run itself are in the scene."""

    @property
    def safe_step(self) -> float | None:
        """The step that would be picked if none were given."""
        return None if self.step_limit is None else _safe_step(self.step_limit)

    def warn(self) -> None:
        """Issue the notes and warnings."""
        for message in (*self.notes, *self.scene.warnings):
            warn(message)


def deploy(scenario: Scenario) -> Deployment:
    """Build a scenario. Everything that can be wrong with it comes to light here."""
    with blaming(scenario.origin):
        return _deploy(scenario)


def _deploy(scenario: Scenario) -> Deployment:
    sections, seed = scenario.sections, scenario.sections.seed
    listed = listed_nodes(scenario)
    site, site_used = build_site(scenario, listed)
    require_room(len(listed.ids) if listed else sections.nodes.count or DEFAULT_COUNT, site)
    placement = place_nodes(scenario, site, listed)
    ids, positions = placement.ids, placement.positions
    links = sections.radio.links(positions)
    noise = by_node(
        sections.sensing.noise, "sensing.noise", ids, stream(seed, Purpose.NOISE_LEVELS)
    )
    pace = _pace(sections, ids)
    timetable, snapshots, record_used = plan_records(
        sections.record, sections.duration, 1 / float(pace.rates.mean()), placement
    )
    memory = estimate_memory(site, links, pace, sections.radio, timetable)

    truth = sections.field.draw(site, stream(seed, Purpose.FIELD))
    guess = stream(seed, Purpose.GUESS).uniform(*sections.field.plausible, len(truth))
    gain, period = sections.sensing.common_gain, sections.sensing.common_period
    sensing = WholeFieldSensing(positions, site.centres, noise, gain, period)
    survey = Survey(len(truth), *sensing.weights_and_curvatures(), links.matrix.T.tocsr())
    step_limit = scenario.protocol.step_limit(scenario.protocol_settings, survey)
    settings = _with_step(scenario.protocol_settings, step_limit)
    setup = Setup(
        seed=seed,
        facts=Facts(ids, positions, site.centres, frozen(guess), int(links.degrees.max())),
        truth=truth,
        sensing=sensing,
        pace=pace,
        radio=sections.radio,
        links=links,
        protocol=scenario.protocol,
        settings=settings,
        timetable=timetable,
        scale=max(
            np.abs(truth).max(),
            np.abs(guess).max(),
            1 / math.sqrt(survey.weights.min() * len(truth)),
        ),
    )

    used = sections.model_copy(
        update={"site": site_used, "nodes": placement.used, "record": record_used}
    )
    paths = _copy_paths(scenario)
    inputs = {paths[key]: file.content for key, file in scenario.files.items()}
    scene = Scene(
        scenario=to_toml(used.with_files(paths), scenario.kind, settings, _TITLE),
        protocol=scenario.kind,
        seed=seed,
        unit=sections.field.unit,
        outline=wkt(site.outline),
        cell=site.cell,
        x=site.x,
        y=site.y,
        inside=site.inside,
        truth=truth,
        ids=ids,
        positions=positions,
        pairs=links.pairs,
        groups=links.groups,
        noise=noise,
        speeds=pace.speeds,
        snapshots=snapshots,
        warnings=_warnings(sections, setup, step_limit),
    )
    notes = (*scenario.notes, *(f"nodes.file: {note}" for note in (listed.notes if listed else ())))
    return Deployment(
        setup, scene, inputs, survey, step_limit, memory, sections.record.trace, notes
    )


def _pace(sections: Sections, ids: tuple[Any, ...]) -> Pace:
    timing = sections.timing
    speeds = by_node(timing.speed, "timing.speed", ids, stream(sections.seed, Purpose.SPEEDS))
    pace = Pace(timing.processing, speeds, timing.stagger)
    limits.require_at_most(
        limits.UPDATES,
        pace.rates.sum() * sections.duration,
        f"duration = {sections.duration:g} s with updates every {1 / pace.rates.mean():g} s",
        "updates",
        "shorten the run, or slow the nodes",
    )
    return pace


def _safe_step(limit: float) -> float:
    """Return half the limit, where SGN's update is a weighted mean and so cannot overshoot."""
    return round_down(limit / 2, 2)


def _with_step(settings: Any, limit: float | None) -> Any:
    if limit is None or getattr(settings, "step", 0) is not None:
        return settings
    return settings.model_copy(update={"step": _safe_step(limit)})


def _copy_paths(scenario: Scenario) -> dict[str, str]:
    """Return where in a run's folder the file of each key is copied to."""
    paths: dict[str, str] = {}
    for key, file in reversed(list(scenario.files.items())):  # a module must keep its name
        path = f"{INPUTS}/{file.path.name}"
        paths[key] = f"{INPUTS}/{key}-{file.path.name}" if path in paths.values() else path
    return paths


def _warnings(sections: Sections, setup: Setup, step_limit: float | None) -> tuple[str, ...]:
    found = []
    if setup.links.components > 1:
        enough = round_up(joining_range(setup.facts.positions))
        found.append(
            f"radio.range = {setup.radio.range:g} m leaves {setup.links.components:,} separate "
            f"groups; {enough:g} m would join them"
        )
    step = getattr(setup.settings, "step", None)
    if step is not None and step_limit is not None and step >= step_limit:
        found.append(
            f"protocol.step = {step:g} may diverge: stability is assured only below "
            f"{round_down(step_limit):g}; {_safe_step(step_limit):g} is safe"
        )
    for index, source in enumerate(sections.field.sources):
        if not source.heat(setup.facts.cells, sections.field.mean).any():
            found.append(
                f"field.sources[{index}] heats no cell; put it nearer a cell's centre, with a peak "
                f"above field.mean = {sections.field.mean:g}"
            )
    return tuple(found)
