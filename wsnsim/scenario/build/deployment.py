"""Builds all that a scenario describes, ready to run, and finds what to warn of."""

import math
from collections import Counter
from dataclasses import dataclass

import numpy as np

from wsnsim._core.arrays import Ints, frozen
from wsnsim._core.clock import DAY
from wsnsim._core.errors import InputError
from wsnsim._core.monitor import Monitor
from wsnsim.energy.devices import TWO_AA_CELLS
from wsnsim.engine.config import SimulationConfig
from wsnsim.engine.constants import NetworkConstants
from wsnsim.engine.protocol import NetworkInfo
from wsnsim.engine.timing import NodeTiming
from wsnsim.field.sensing.base import Linear
from wsnsim.field.sensing.thermometers import Thermometers
from wsnsim.results.runs.folder import INPUTS
from wsnsim.results.runs.metadata import RunMetadata
from wsnsim.scenario.build.faults import build_faults
from wsnsim.scenario.build.field_problem import build_field_problem
from wsnsim.scenario.build.hardware import build_power, build_timing, on_the_mains
from wsnsim.scenario.build.inputs import Inputs
from wsnsim.scenario.build.linear_problem import build_linear_problem
from wsnsim.scenario.build.problem import Problem
from wsnsim.scenario.build.protocol import advice, safe_step, step_warning, with_defaults, with_step
from wsnsim.scenario.build.radio import OfferedLoad, offered_load
from wsnsim.scenario.build.recording import plan_records
from wsnsim.scenario.build.resources import estimate_memory
from wsnsim.scenario.loading import Scenario
from wsnsim.scenario.schema.config import ScenarioConfig, scenario_errors
from wsnsim.scenario.schema.sensing import PointSection, WholeFieldSection
from wsnsim.scenario.writing import to_toml

_TITLE = "Every setting of a run, as used. Running this file gives the same result."


@dataclass(frozen=True)
class Deployment:
    """A scenario made concrete."""

    scenario: Scenario
    config: SimulationConfig
    """For the engine."""
    metadata: RunMetadata
    """For the result."""
    linear: Linear | None
    """For the exact moments, if they apply."""
    inputs: dict[str, bytes]
    """Copies of the files that the scenario names, by their path in a run's folder."""
    network: NetworkInfo
    step_limit: float | None
    traffic: OfferedLoad | None
    memory: float
    """An estimate, in bytes."""

    def require_linear(self) -> Linear:
        """Return the sensing as the exact moments take it, or refuse a deployment that has none."""
        if self.linear is None:
            raise InputError(
                "exact moments and GLS need whole-field or linear sensing of a field that stands "
                "still; run it, which for thermometers gives kriging and its uncertainty"
            )
        return self.linear

    @property
    def step(self) -> float | None:
        """The protocol's step, if it has one."""
        return getattr(self.config.settings, "step", None)

    @property
    def safe_step(self) -> float | None:
        """The step that would be picked if none were given."""
        return None if self.step_limit is None else safe_step(self.step_limit)

    def report(self, monitor: Monitor) -> None:
        """Pass on what was inferred in building it, and the warnings."""
        for message in (*self.scenario.inferred, *self.metadata.inferred):
            monitor.note(message)
        for message in (*self.scenario.notes, *self.metadata.warnings):
            monitor.warn(message)


def deploy(scenario: Scenario, inputs: Inputs | None = None) -> Deployment:
    """Build a scenario. Everything that can be wrong with it comes to light here.

    Given the `inputs`, its site, positions, field and prior are not read from their files.
    """
    with scenario_errors(scenario.origin):
        return _deploy(scenario, inputs)


def _deploy(scenario: Scenario, inputs: Inputs | None) -> Deployment:
    keys, protocol = scenario.sections.sensing, scenario.protocol
    problem = (
        build_field_problem(scenario, keys, inputs)
        if isinstance(keys, WholeFieldSection | PointSection)
        else build_linear_problem(scenario, keys)
    )
    sections = scenario.sections.model_copy(update=problem.used)
    timing, mains = (
        build_timing(sections, problem.nodes.ids),
        on_the_mains(sections, problem, scenario.kind),
    )
    schedule, snapshots, record_used = plan_records(
        sections.record, sections.duration, 1 / float(timing.rates.mean()), problem
    )
    settings = with_defaults(protocol, scenario.protocol_settings, sections, timing, problem)
    memory = estimate_memory(problem, protocol, settings, timing, schedule)

    weights = (problem.linear or problem.sensing).weights_and_curvatures()
    base = problem.nodes.row(problem.base)
    network = NetworkInfo(
        problem.nodes, base, problem.domain.size, *weights, problem.topology.adjacency
    )
    limit = advice(protocol, "step_limit", settings, network)
    step_limit = None if limit is None else float(limit)
    config = SimulationConfig(
        seed=sections.seed,
        facts=_facts(problem, timing),
        truth=problem.truth,
        keyframes=problem.keyframes,
        evaluation=problem.evaluation,
        sensing=problem.sensing,
        timing=timing,
        radio=problem.radio,
        topology=problem.topology,
        power=build_power(sections, problem, mains),
        faults=build_faults(sections, problem, mains),
        protocol=protocol,
        settings=with_step(settings, step_limit),
        schedule=schedule,
        scale=_scale(sections, problem, network),
    )
    traffic = offered_load(advice(protocol, "messages", config.settings, network), config)

    copies, paths = copies_of(scenario)
    used = sections.model_copy(update={"record": record_used}).with_files(paths)
    warnings = (
        problem.radio.split_warning(problem.topology, problem.nodes.points),
        step_warning(config.settings, step_limit),
        sections.energy.tx_power_warning(float(np.max(problem.radio.tx_power))),
        *(traffic.warnings if traffic else ()),
        *problem.warnings,
    )
    text = to_toml(used, scenario.kind, config.settings, _TITLE, as_used=True)
    metadata = _metadata(
        text, scenario.kind, problem, config, snapshots, tuple(filter(None, warnings))
    )
    return Deployment(
        scenario, config, metadata, problem.linear, copies, network, step_limit, traffic, memory
    )


def _metadata(
    text: str,
    kind: str,
    problem: Problem,
    config: SimulationConfig,
    snapshots: Ints,
    warnings: tuple[str, ...],
) -> RunMetadata:
    links, power = problem.topology.links, config.power
    batteries = np.where(np.isfinite(power.batteries), power.batteries, TWO_AA_CELLS)
    return RunMetadata(
        scenario=text,
        protocol=kind,
        seed=config.seed,
        domain=problem.domain,
        site=problem.site,
        truth=problem.truth,
        nodes=problem.nodes.with_values(
            component=links.component_labels,
            noise=(problem.linear or problem.sensing).noise,
            speed=config.timing.speeds,
            battery=np.where(power.mains, np.nan, batteries),
        ),
        base=problem.base,
        pairs=links.pairs,
        heard=links.directions,
        snapshots=snapshots,
        inferred=problem.inferred,
        warnings=warnings,
    )


def _facts(problem: Problem, timing: NodeTiming) -> NetworkConstants:
    return NetworkConstants(
        nodes=problem.nodes,
        cells=problem.cells,
        guess=frozen(problem.guess),
        max_degree=int(
            max(problem.topology.audible.matrix.sum(axis=side).max() for side in (0, 1))
        ),
        period=float(1 / timing.rates.min()),
        base=problem.base,
        gmrf=problem.gmrf,
        kriging=problem.kriging,
    )


def _scale(sections: ScenarioConfig, problem: Problem, network: NetworkInfo) -> float:
    """Return the largest of the truth, the guess, the prior, and the errors of a reading."""
    informed = network.curvatures[network.curvatures > 0]
    precision = min(network.weights.min() * network.size, informed.min(initial=np.inf))
    return max(
        np.abs(np.nan_to_num(problem.truth)).max(),
        np.abs(problem.guess).max(),
        1 / math.sqrt(precision),
        *np.abs(_departures(sections, problem)),
    )


def _departures(sections: ScenarioConfig, problem: Problem) -> list[float]:
    """Return the sizes of what may draw sound estimates far from the truth at time 0."""
    sizes = [source.peak for source in getattr(sections.field, "sources", ())]
    sizes.append(getattr(sections.field, "daily_amplitude", 0.0))
    if isinstance(sensors := problem.sensing, Thermometers):
        sizes += [sensors.prior.mean, np.abs(sensors.bias).max()]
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
