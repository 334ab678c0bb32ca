"""Builds all that a scenario describes, ready to run, and finds what to warn of."""

import math
from collections import Counter
from dataclasses import dataclass

import numpy as np

from wsnsim._core.arrays import Ints, frozen
from wsnsim._core.clock import DAY
from wsnsim._core.errors import InputError, error_context, tell, warn
from wsnsim.energy.devices import TWO_AA_CELLS
from wsnsim.engine.config import SimulationConfig
from wsnsim.engine.constants import NetworkConstants
from wsnsim.engine.protocol import NetworkInfo
from wsnsim.engine.timing import NodeTiming
from wsnsim.field.sensing.base import Linear
from wsnsim.field.sensing.thermometers import Thermometers
from wsnsim.results.runs.folder import INPUTS
from wsnsim.results.runs.metadata import RunMetadata
from wsnsim.scenario.build.faults import faults_of, on_the_mains, supply_of
from wsnsim.scenario.build.field_problem import build_field_problem
from wsnsim.scenario.build.linear_problem import build_linear_problem
from wsnsim.scenario.build.memory import estimate_memory
from wsnsim.scenario.build.problem import Problem
from wsnsim.scenario.build.protocol import advice, safe_step, step_warning, with_defaults, with_step
from wsnsim.scenario.build.radio import listed_edges, split_warning
from wsnsim.scenario.build.recording import plan_records
from wsnsim.scenario.build.timing import pace_of
from wsnsim.scenario.build.traffic import OfferedLoad, offered_load
from wsnsim.scenario.loading import Scenario
from wsnsim.scenario.schema.config import ScenarioConfig
from wsnsim.scenario.schema.sensing import PointKeys, WholeFieldKeys
from wsnsim.scenario.writing import to_toml

_TITLE = "Every setting of a run, as used. Running this file gives the same result."


@dataclass(frozen=True)
class Deployment:
    """A scenario made concrete."""

    scenario: Scenario
    setup: SimulationConfig
    """For the engine."""
    scene: RunMetadata
    """For the result."""
    linear: Linear | None
    """For the exact moments, if they apply."""
    inputs: dict[str, bytes]
    """Copies of the files that the scenario names, by their path in a run's folder."""
    survey: NetworkInfo
    step_limit: float | None
    traffic: OfferedLoad | None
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
        return None if self.step_limit is None else safe_step(self.step_limit)

    def warn(self) -> None:
        """Say what was inferred, and issue the notes and warnings."""
        for message in self.scene.inferred:
            tell(message)
        for message in (*self.scenario.notes, *self.scene.warnings):
            warn(message)


def deploy(scenario: Scenario) -> Deployment:
    """Build a scenario. Everything that can be wrong with it comes to light here."""
    with error_context(scenario.origin):
        return _deploy(scenario)


def _deploy(scenario: Scenario) -> Deployment:
    keys, edges, protocol = scenario.sections.sensing, listed_edges(scenario), scenario.protocol
    stage = (
        build_field_problem(scenario, keys, edges)
        if isinstance(keys, WholeFieldKeys | PointKeys)
        else build_linear_problem(scenario, keys, edges)
    )
    sections = scenario.sections.model_copy(update=stage.used)
    pace, mains = pace_of(sections, stage.ids), on_the_mains(sections, stage, scenario.kind)
    timetable, snapshots, record_used = plan_records(
        sections.record, sections.duration, 1 / float(pace.rates.mean()), stage
    )
    settings = with_defaults(protocol, scenario.protocol_settings, sections, pace, stage)
    memory = estimate_memory(stage, protocol, settings, pace, sections.radio, timetable)

    weights = (stage.linear or stage.sensing).weights_and_curvatures()
    base = stage.ids.index(stage.base)
    survey = NetworkInfo(stage.ids, base, stage.space.size, *weights, stage.wiring.hears)
    limit = advice(protocol, "step_limit", settings, survey)
    step_limit = None if limit is None else float(limit)
    setup = SimulationConfig(
        seed=sections.seed,
        facts=_facts(stage, pace),
        truth=stage.truth,
        knots=stage.knots,
        gauge=stage.gauge,
        sensing=stage.sensing,
        pace=pace,
        radio=sections.radio,
        wiring=stage.wiring,
        supply=supply_of(sections, stage, mains),
        faults=faults_of(sections, stage, mains),
        protocol=protocol,
        settings=with_step(settings, step_limit),
        timetable=timetable,
        scale=_scale(sections, stage, survey),
    )
    traffic = offered_load(advice(protocol, "messages", setup.settings, survey), setup, survey)

    inputs, paths = copies_of(scenario)
    used = sections.model_copy(update={"record": record_used}).with_files(paths)
    warnings = (
        split_warning(sections.radio, stage.wiring, stage.positions),
        step_warning(setup.settings, step_limit),
        sections.energy.doubt(stage.tx_power),
        *(traffic.warnings if traffic else ()),
        *stage.warnings,
    )
    text = to_toml(used, scenario.kind, setup.settings, _TITLE, as_used=True)
    scene = _scene(text, scenario.kind, stage, setup, snapshots, tuple(filter(None, warnings)))
    return Deployment(
        scenario, setup, scene, stage.linear, inputs, survey, step_limit, traffic, memory
    )


def _scene(
    text: str,
    kind: str,
    stage: Problem,
    setup: SimulationConfig,
    snapshots: Ints,
    warnings: tuple[str, ...],
) -> RunMetadata:
    links, supply = stage.wiring.links, setup.supply
    batteries = np.where(np.isfinite(supply.batteries), supply.batteries, TWO_AA_CELLS)
    return RunMetadata(
        scenario=text,
        protocol=kind,
        seed=setup.seed,
        space=stage.space,
        terrain=stage.terrain,
        truth=stage.truth,
        ids=stage.ids,
        base=stage.base,
        positions=stage.positions,
        pairs=links.pairs,
        heard=links.directions,
        groups=links.groups,
        noise=(stage.linear or stage.sensing).noise,
        speeds=setup.pace.speeds,
        batteries=np.where(supply.mains, np.nan, batteries),
        snapshots=snapshots,
        inferred=stage.inferred,
        warnings=warnings,
    )


def _facts(stage: Problem, pace: NodeTiming) -> NetworkConstants:
    return NetworkConstants(
        ids=stage.ids,
        positions=stage.positions,
        cells=stage.cells,
        guess=frozen(stage.guess),
        max_degree=int(max(stage.wiring.reach.matrix.sum(axis=side).max() for side in (0, 1))),
        period=float(1 / pace.rates.min()),
        base=stage.base,
        lattice=stage.lattice,
        kriging=stage.kriging,
    )


def _scale(sections: ScenarioConfig, stage: Problem, survey: NetworkInfo) -> float:
    """Return the largest of the truth, the guess, the prior, and the errors of a reading."""
    informed = survey.curvatures[survey.curvatures > 0]
    precision = min(survey.weights.min() * survey.size, informed.min(initial=np.inf))
    return max(
        np.abs(np.nan_to_num(stage.truth)).max(),
        np.abs(stage.guess).max(),
        1 / math.sqrt(precision),
        *np.abs(_departures(sections, stage)),
    )


def _departures(sections: ScenarioConfig, stage: Problem) -> list[float]:
    """Return the sizes of what may draw sound estimates far from the truth at time 0."""
    sizes = [source.peak for source in getattr(sections.field, "sources", ())]
    sizes.append(getattr(sections.field, "daily_amplitude", 0.0))
    if isinstance(sensors := stage.sensing, Thermometers):
        sizes += [sensors.prior.level, np.abs(sensors.bias).max()]
        sizes.append(np.abs(sensors.drift).max() * sections.duration / DAY)
    return sizes


def copies_of(scenario: Scenario) -> tuple[dict[str, bytes], dict[str, list[str]]]:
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
