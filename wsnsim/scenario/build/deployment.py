"""Builds all that a scenario describes, ready to run, and finds what to warn of."""

import math
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely
from scipy import sparse

from wsnsim._core.alarm import Alarm
from wsnsim._core.arrays import Bools, Ints, frozen
from wsnsim._core.clock import to_ticks
from wsnsim._core.errors import InputError, error_context
from wsnsim._core.monitor import Monitor
from wsnsim._core.settings import by_node, known_ids
from wsnsim._core.streams import Purpose, stream
from wsnsim._core.time_text import DAY
from wsnsim.energy.power import PowerSource
from wsnsim.engine.alarms import Watched
from wsnsim.engine.config import NodeTiming, SimulationConfig
from wsnsim.engine.facts import NetworkConstants, NetworkInfo
from wsnsim.engine.faults import Fault, FaultInterval, Faults, RandomFaultProcess
from wsnsim.field.sensing.base import Linear
from wsnsim.field.sensing.thermometers import Thermometers
from wsnsim.geometry.nodes import Nodes
from wsnsim.geometry.site import require_valid
from wsnsim.io.geo.outline import read_area
from wsnsim.results.runs.folder import INPUTS
from wsnsim.results.runs.metadata import RunMetadata
from wsnsim.scenario.build.inputs import Inputs
from wsnsim.scenario.build.nodes import build_timing
from wsnsim.scenario.build.problem import Problem, build_problem
from wsnsim.scenario.build.protocol import (
    OfferedLoad,
    alarm_warning,
    call_hook,
    offered_load,
    require_carried,
    safe_step,
    step_warning,
    with_defaults,
)
from wsnsim.scenario.build.recording import plan_records
from wsnsim.scenario.build.resources import estimate_memory
from wsnsim.scenario.loading import Scenario
from wsnsim.scenario.schema.config import ScenarioConfig, scenario_errors
from wsnsim.scenario.schema.faults import Episode
from wsnsim.scenario.writing import to_toml

_TITLE = "Every setting of a run, as used. Running this file gives the same result."


@dataclass(frozen=True)
class Deployment:
    """All that a run of a scenario needs."""

    scenario: Scenario
    config: SimulationConfig
    metadata: RunMetadata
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
        notes = self.scenario.inferred + self.metadata.inferred
        monitor.issue(notes, self.scenario.notes + self.metadata.warnings)


def deploy(scenario: Scenario, inputs: Inputs | None = None) -> Deployment:
    """Build a scenario. Everything that can be wrong with it comes to light here.

    Given the `inputs`, its site, positions, field and prior are not read from their files.
    """
    with scenario_errors(scenario.origin):
        return _deploy(scenario, build_problem(scenario, inputs))


def laid_out_nodes(scenario: Scenario, inputs: Inputs) -> Nodes:
    """Return the nodes that a run lays out, as a positions file would list them."""
    nodes = deploy(scenario, inputs).metadata.nodes
    power = nodes.power if scenario.sections.nodes.mains else None
    return Nodes(nodes.ids, nodes.points, power=power)


def _deploy(scenario: Scenario, problem: Problem) -> Deployment:
    protocol, sections = scenario.protocol, scenario.sections.with_keys(problem.used)
    timing, duration = build_timing(sections, problem.nodes.ids), sections.duration
    mains = problem.nodes.mains
    require_carried(scenario, problem.radio)
    schedule, snapshots, record = plan_records(sections.record, duration, timing.rates, problem)
    settings = with_defaults(protocol, scenario.protocol_settings, sections, timing, problem)

    weights = (problem.linear or problem.sensing).weights_and_curvatures()
    bases, size = problem.nodes.rows(problem.bases), problem.domain.size
    links_known = problem.topology.adjacency, problem.radio.max_payload, _forwarding(problem)
    network = NetworkInfo(problem.nodes, bases, size, *weights, *links_known)
    limit = call_hook(protocol, "step_limit", settings, network)
    step_limit = None if limit is None else float(limit)
    if step_limit is not None and getattr(settings, "step", 0) is None:
        settings = settings.model_copy(update={"step": safe_step(step_limit)})
    config = SimulationConfig(
        seed=sections.seed,
        facts=_constants(problem, timing, sections.alarm),
        truth=problem.truth,
        keyframes=problem.keyframes,
        evaluation=problem.evaluation,
        sensing=problem.sensing,
        timing=timing,
        radio=problem.radio,
        topology=problem.topology,
        power=_build_power(sections, problem, mains),
        faults=_build_faults(scenario, problem, mains),
        protocol=protocol,
        settings=settings,
        schedule=schedule,
        scale=_largest_scale(sections, problem, network),
        watched=_watched(sections.alarm, problem, timing),
    )
    memory = estimate_memory(config, problem.domain)
    traffic = offered_load(config, network)

    copies, paths = copies_of(scenario)
    device = problem.radio.device
    energy = sections.energy.model_copy(update={"profile": sections.energy.profile or device})
    used = sections.with_keys({"record": record, "energy": energy}).with_files(paths)
    warnings = (
        problem.radio.split_warning(problem.topology, problem.nodes.points),
        None
        if problem.nodes.points is None
        else problem.radio.layout_warning(problem.nodes.points),
        step_warning(settings, step_limit),
        alarm_warning(scenario),
        *energy.warnings(device, float(np.max(problem.radio.tx_power))),
        *(traffic.warnings if traffic else ()),
        *problem.diagnostics.warnings,
    )
    links = problem.topology.links
    metadata = RunMetadata(
        scenario=to_toml(used, scenario.kind, settings, _TITLE, as_used=True),
        protocol=scenario.kind,
        seed=config.seed,
        domain=problem.domain,
        site=problem.site,
        truth=problem.evaluation.scored_truth(problem.truth),
        nodes=problem.nodes.with_values(
            component=links.component_labels,
            noise=(problem.linear or problem.sensing).noise,
            speed=timing.speeds,
            battery=config.power.batteries,
        ),
        bases=problem.bases,
        pairs=links.pairs,
        heard=links.directions,
        snapshots=snapshots,
        inferred=tuple(problem.diagnostics.inferred),
        warnings=tuple(filter(None, warnings)),
    )
    return Deployment(
        scenario, config, metadata, problem.linear, copies, network, step_limit, traffic, memory
    )


def _forwarding(problem: Problem) -> sparse.csr_array | None:
    """Return 1 at [i, j] where node j has a link to the router i, or None in a star."""
    if problem.radio.is_star:
        return None
    routers = np.broadcast_to(problem.radio.routers, len(problem.nodes))
    matrix = sparse.csr_array(problem.topology.links.matrix.T.multiply(routers[:, None]))
    matrix.eliminate_zeros()
    return matrix


def _constants(problem: Problem, timing: NodeTiming, alarm: Alarm) -> NetworkConstants:
    audible, sensing = problem.topology.audible.matrix, problem.sensing
    return NetworkConstants(
        nodes=problem.nodes,
        cells=problem.cells,
        guess=frozen(problem.guess),
        max_degree=int(max(audible.sum(axis=side).max() for side in (0, 1))),
        max_payload=problem.radio.max_payload,
        period=float(1 / timing.rates.min()),
        bases=problem.bases,
        is_star=problem.radio.is_star,
        gmrf=sensing.gmrf if isinstance(sensing, Thermometers) else None,
        kriging=problem.kriging,
        alarm=alarm,
    )


def _watched(alarm: Alarm, problem: Problem, timing: NodeTiming) -> Watched | None:
    """Return what is needed to judge the alarms, if there are limits."""
    sensors, places = problem.sensing, problem.site.places
    if not (problem.mesh and isinstance(sensors, Thermometers)):
        return None
    margin = alarm.margin_in(problem.domain.unit)
    around = sensors.on_truth if places else sensors.on_map
    return Watched(alarm, margin, problem.mesh, around, sensors.on_truth, timing.drifts)


def _largest_scale(sections: ScenarioConfig, problem: Problem, network: NetworkInfo) -> float:
    """Return the largest of the truth, the guess, the prior, and the errors of a reading."""
    informed = network.curvatures[network.curvatures > 0]
    precision = min(network.weights.min() * network.size, informed.min(initial=np.inf))
    sizes: list[Any] = [np.nan_to_num(problem.truth), problem.guess, 1 / math.sqrt(precision)]
    # These too may draw sound estimates far from the truth at time 0.
    sizes += [source.peak for source in getattr(sections.field, "sources", ())]
    sizes.append(getattr(sections.field, "daily_amplitude", 0.0))
    if isinstance(sensors := problem.sensing, Thermometers):
        sizes += [sensors.prior.mean, sensors.bias, sensors.drift * sections.duration / DAY]
    return max(np.abs(size).max() for size in sizes)


def copies_of(scenario: Scenario) -> tuple[dict[str, bytes], dict[str, list[str]]]:
    """Return the copies of the files, by path in a run's folder, and those paths by key.

    A file keeps its name, which may be that of a module or a sensor, so a second of that name
    goes in a folder.
    """
    inputs: dict[str, bytes] = {}
    paths: dict[str, list[str]] = {}
    seen: Counter[str] = Counter()
    for key, files in reversed(list(scenario.files.items())):
        for file in files:
            seen[name := file.on_disk[0].path.name.lower()] += 1
            folder = f"{INPUTS}/{seen[name]}" if seen[name] > 1 else INPUTS
            inputs |= {f"{folder}/{part.path.name}": part.content for part in file.on_disk}
            paths.setdefault(key, []).append(f"{folder}/{file.path.name}")
    return inputs, paths


def _build_power(sections: ScenarioConfig, problem: Problem, mains: Bools) -> PowerSource:
    """Return each node's draw and battery."""
    energy, ids, radio, joules = sections.energy, problem.nodes.ids, problem.radio, None
    if energy.battery is not None:
        random = stream(sections.seed, Purpose.BATTERIES)
        joules = by_node(energy.battery, "energy.battery", ids, random)
    return energy.build(radio.device, np.broadcast_to(radio.tx_power, len(ids)), mains, joules)


def _build_faults(scenario: Scenario, problem: Problem, mains: Bools) -> Faults:
    """Return the faults, with nodes by index and times in ticks."""
    keys = scenario.sections.faults

    def interval(key: str, episode: Episode, severity: float, until: float | None) -> Fault:
        end = None if until is None else to_ticks(until)
        return FaultInterval(
            _affected_nodes(episode, key, scenario, problem), to_ticks(episode.at), end, severity
        )

    outages, bursts = [], []
    for k, failure in enumerate(keys.failures):
        until = failure.at if failure.reboot and failure.until is None else failure.until
        outages.append(interval(f"faults.failures[{k}]", failure, failure.reboot, until))
    for k, burst in enumerate(keys.bursts):
        bursts.append(interval(f"faults.bursts[{k}]", burst, burst.loss, burst.until))
    cuts = [interval(f"faults.cuts[{k}]", cut, 0, cut.until) for k, cut in enumerate(keys.cuts)]
    if keys.mean_uptime:
        nodes = np.flatnonzero(~mains)
        outages.append(RandomFaultProcess(nodes, keys.mean_uptime, keys.downtime, keys.reboot))
    if keys.burst_gap:
        nodes = np.arange(len(mains))
        bursts.append(RandomFaultProcess(nodes, keys.burst_gap, keys.burst_length, keys.burst_loss))
    return Faults(tuple(outages), tuple(cuts), tuple(bursts))


def _affected_nodes(episode: Episode, key: str, scenario: Scenario, problem: Problem) -> Ints:
    if episode.nodes is not None:
        names = set(known_ids(episode.nodes, f"{key}.nodes", problem.nodes.ids))
        return np.flatnonzero([name in names for name in problem.nodes.ids])
    if episode.area is None:
        return np.arange(len(problem.nodes))
    with error_context(f"{key}.area"):
        if problem.nodes.points is None:
            raise InputError("there is no map; list the nodes instead")
        require_valid(area := read_area(scenario.area_of(episode), problem.projection))
        inside = np.flatnonzero(shapely.intersects_xy(area, problem.nodes.positions[:, :2]))
        if not len(inside):
            raise InputError("no node is in it; check its corners, which are in the site's metres")
    return inside
