"""Builds all that a scenario describes, ready to run, and finds what to warn of."""

import math
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from wsnsim.base import limits
from wsnsim.base.arrays import NodeId, frozen
from wsnsim.base.errors import BLAME, InputError, blaming, tell, warn
from wsnsim.base.streams import Purpose, stream
from wsnsim.base.wording import round_down
from wsnsim.engine.node import Facts
from wsnsim.engine.protocol import Survey
from wsnsim.engine.setup import Setup
from wsnsim.engine.timing import Pace
from wsnsim.protocols.descent import Descent
from wsnsim.results.folder import INPUTS
from wsnsim.results.scene import Scene
from wsnsim.scenario.field_stage import field_stage
from wsnsim.scenario.linear_stage import linear_stage
from wsnsim.scenario.linking import build_links, listed_edges, split_warning
from wsnsim.scenario.loading import Scenario
from wsnsim.scenario.memory import estimate_memory
from wsnsim.base.per_node import by_node
from wsnsim.scenario.recording import plan_records
from wsnsim.scenario.sections import Sections
from wsnsim.scenario.sensing_keys import PointKeys, WholeFieldKeys
from wsnsim.scenario.stage import Stage
from wsnsim.scenario.writing import to_toml
from wsnsim.world.sensing import Linear

_TITLE = "Every setting of a run, as used. Running this file gives the same result."


@dataclass(frozen=True)
class Deployment:
    """A scenario made concrete."""

    scenario: Scenario
    setup: Setup
    """For the engine."""
    scene: Scene
    """For the result."""
    linear: Linear | None
    """For the exact moments, if they apply."""
    inputs: dict[str, bytes]
    """Copies of the files that the scenario names, by their path in a run's folder."""
    survey: Survey
    step_limit: float | None
    memory: float
    """An estimate, in bytes."""

    @property
    def surveyed(self) -> Linear:
        """The sensing as the exact moments take it. A deployment that has none is refused."""
        if self.linear is None:
            raise InputError(
                "exact moments and GLS need whole-field or linear sensing of a field that stands "
                "still; run it, which for thermometers gives kriging and its uncertainty"
            )
        return self.linear

    @property
    def step(self) -> float | None:
        """The protocol's step, if it has one."""
        return getattr(self.setup.settings, "step", None)

    @property
    def safe_step(self) -> float | None:
        """The step that would be picked if none were given."""
        return None if self.step_limit is None else _safe_step(self.step_limit)

    def warn(self) -> None:
        """Say what was inferred, and issue the notes and warnings."""
        for message in self.scene.inferred:
            tell(message)
        for message in (*self.scenario.notes, *self.scene.warnings):
            warn(message)


def deploy(scenario: Scenario) -> Deployment:
    """Build a scenario. Everything that can be wrong with it comes to light here."""
    with blaming(scenario.origin):
        return _deploy(scenario)


def advice(scenario: Scenario, method: str, settings: Any, survey: Survey) -> float | None:
    """Call one of a protocol's class methods, blaming it for what it raises."""
    try:
        answer = getattr(scenario.protocol, method)(settings, survey)
        return None if answer is None else float(answer)
    except Exception as error:
        error.add_note(f"{BLAME} before the run")
        raise


def _deploy(scenario: Scenario) -> Deployment:
    keys, edges = scenario.sections.sensing, listed_edges(scenario)
    stage = (
        field_stage(scenario, keys)
        if isinstance(keys, WholeFieldKeys | PointKeys)
        else linear_stage(scenario, keys, edges)
    )
    sections = scenario.sections.model_copy(update=stage.used)
    links = build_links(scenario, stage.ids, stage.positions, edges)
    pace = _pace(sections, stage.ids)
    timetable, snapshots, record_used = plan_records(
        sections.record, sections.duration, 1 / float(pace.rates.mean()), stage
    )
    settings = _with_defaults(scenario, stage.protocol_defaults)
    memory = estimate_memory(
        stage, scenario.protocol, settings, links, pace, sections.radio, timetable
    )

    survey = Survey(
        stage.space.size,
        *(stage.linear or stage.sensing).weights_and_curvatures(),
        links.matrix.T.tocsr(),
    )
    step_limit = advice(scenario, "step_limit", settings, survey)
    settings = _with_step(settings, step_limit)
    setup = Setup(
        seed=sections.seed,
        facts=_facts(stage, survey, pace),
        truth=stage.truth,
        knots=stage.knots,
        gauge=stage.gauge,
        sensing=stage.sensing,
        pace=pace,
        radio=sections.radio,
        links=links,
        protocol=scenario.protocol,
        settings=settings,
        timetable=timetable,
        scale=_scale(stage, survey),
    )

    inputs, paths = _copies(scenario)
    used = sections.model_copy(update={"record": record_used}).with_files(paths)
    warnings = (
        split_warning(sections.radio, links, stage.positions),
        _step_warning(settings, step_limit),
    )
    scene = Scene(
        scenario=to_toml(used, scenario.kind, settings, _TITLE),
        protocol=scenario.kind,
        seed=sections.seed,
        space=stage.space,
        terrain=stage.terrain,
        truth=stage.truth,
        ids=stage.ids,
        base=stage.base,
        positions=stage.positions,
        pairs=links.pairs,
        groups=links.groups,
        noise=(stage.linear or stage.sensing).noise,
        speeds=pace.speeds,
        snapshots=snapshots,
        inferred=stage.inferred,
        warnings=(*filter(None, warnings), *stage.warnings),
    )
    return Deployment(scenario, setup, scene, stage.linear, inputs, survey, step_limit, memory)


def _facts(stage: Stage, survey: Survey, pace: Pace) -> Facts:
    return Facts(
        ids=stage.ids,
        positions=stage.positions,
        cells=stage.cells,
        guess=frozen(stage.guess),
        max_degree=int(max(survey.hears.sum(axis=side).max() for side in (0, 1))),
        period=float(1 / pace.rates.min()),
        base=stage.base,
        lattice=stage.lattice,
        kriging=stage.kriging,
    )


def _pace(sections: Sections, ids: tuple[NodeId, ...]) -> Pace:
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


def _scale(stage: Stage, survey: Survey) -> float:
    """Return the largest of the truth, the guess, and the noise in a reading or an estimate."""
    informed = survey.curvatures[survey.curvatures > 0]
    precision = min(survey.weights.min() * survey.size, informed.min(initial=np.inf))
    return max(
        np.abs(np.nan_to_num(stage.truth)).max(),
        np.abs(stage.guess).max(),
        1 / math.sqrt(precision),
    )


def _safe_step(limit: float) -> float:
    """Return half the limit, at which an update cannot overshoot."""
    return round_down(limit / 2, 2)


def _with_defaults(scenario: Scenario, defaults: dict[str, Any]) -> Any:
    settings = scenario.protocol_settings
    if not issubclass(scenario.protocol, Descent):
        return settings
    unset = type(settings).model_fields.keys() - settings.model_fields_set
    return settings.model_copy(update={key: defaults[key] for key in unset & defaults.keys()})


def _with_step(settings: Any, limit: float | None) -> Any:
    if limit is None or getattr(settings, "step", 0) is not None:
        return settings
    return settings.model_copy(update={"step": _safe_step(limit)})


def _step_warning(settings: Any, limit: float | None) -> str | None:
    step = getattr(settings, "step", None)
    if step is None or limit is None or step < limit:
        return None
    return (
        f"protocol.step = {step:g} may diverge: stability is assured only below "
        f"{round_down(limit):g}; {_safe_step(limit):g} is safe"
    )


def _copies(scenario: Scenario) -> tuple[dict[str, bytes], dict[str, list[str]]]:
    """Return the copies of the files, by path in a run's folder, and those paths by key.

    A file keeps its name, which may be that of a module or a sensor, so namesakes go in folders.
    """
    inputs: dict[str, bytes] = {}
    paths: dict[str, list[str]] = {}
    seen: Counter[str] = Counter()
    for key, files in reversed(list(scenario.files.items())):
        for file in files:
            seen[name := file.path.name.lower()] += 1
            path = f"{INPUTS}/{f'{seen[name]}/' if seen[name] > 1 else ''}{file.path.name}"
            inputs[path] = file.content
            paths.setdefault(key, []).append(path)
    return inputs, paths
