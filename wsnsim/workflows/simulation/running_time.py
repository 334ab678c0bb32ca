"""How long a run will take on this machine, and what to change if that is long."""

from dataclasses import replace

import numpy as np

from wsnsim._core.errors import InputError
from wsnsim._core.format import counted
from wsnsim._core.time_text import rough_time
from wsnsim.engine.profiling import Profile, profile_run, time_keyframes
from wsnsim.field.truth import GmrfField
from wsnsim.geometry.distance import distance
from wsnsim.scenario.build.deployment import Deployment, deploy
from wsnsim.scenario.build.inputs import Diagnostics, read_inputs
from wsnsim.scenario.schema.faults import FaultsSection
from wsnsim.scenario.schema.nodes import NodesSection
from wsnsim.workflows.simulation.forecast import round_time, without_needless_truth

LONG = 60.0
"""The seconds from which a run is slow enough to be given a remedy."""
SLOW_FIELD = "the field changes so often that the run will take"
_SAMPLE_NODES, _SAMPLE_VALUES, _LEAST_SAMPLE = 2_000, 5_000_000, 10
"""A large network is timed on so many nodes, or on fewer if their maps have more values in all."""
_FEW_KEYFRAMES = 2_000


def profile(deployment: Deployment) -> Profile | None:
    """Return the seconds of each part of a run. None if it is large and cannot be sampled."""
    count, record = len(deployment.network.nodes), deployment.scenario.sections.record
    most = max(min(_SAMPLE_NODES, _SAMPLE_VALUES // deployment.network.size), _LEAST_SAMPLE)
    timed = deployment
    # The cost of kriging is not in proportion to the nodes, of which it has few anyway.
    if count > 2 * most and not deployment.config.protocol.needs_thermometers:
        try:
            timed = _sample(deployment, most)
        except InputError:  # its settings name nodes that are left out
            return None
    config, keyframes = without_needless_truth(timed.config), time_keyframes(timed.config)
    if timed is not deployment:  # a large network records less often by default
        schedule = replace(deployment.config.schedule, nodes=config.schedule.nodes)
        config = replace(config, schedule=schedule)
    parts = profile_run(config, round_time(config), trace=record.trace, pcap=record.pcap)
    scale = count / len(timed.network.nodes)
    return Profile(*(scale * each for each in parts))._replace(keyframes=keyframes)


def _sample(deployment: Deployment, count: int) -> Deployment:
    """Return the nodes that are nearest to the base, which have as many neighbours as the rest."""
    scenario, nodes = deployment.scenario, deployment.network.nodes
    record = scenario.sections.record.model_copy(update={"nodes": None})
    keys = {"faults": FaultsSection(), "record": record}
    if nodes.points is None:
        return deploy(scenario.with_keys(keys | {"nodes.count": count}))
    away = distance(nodes.points, nodes.points[deployment.network.base])
    nearest = nodes.take(np.sort(np.argsort(away)[:count]))
    inputs = replace(read_inputs(scenario, Diagnostics()), nodes=nearest)
    return deploy(scenario.with_keys(keys | {"nodes": NodesSection()}), inputs)


def explain(deployment: Deployment, parts: Profile) -> str:
    """Say what most of the time goes to, and how to make it less."""
    config, largest = deployment.config, Profile._fields[int(np.argmax(parts))]
    schedule, nodes = config.schedule, counted(len(config.facts.ids), "node")
    updates = f"{config.expected_updates:,.0f}"
    fewer = "shorten duration, or lengthen timing.processing"
    causes = {
        "setup": f"setting up {nodes}; lower nodes.count",
        "keyframes": f"the field's {_keyframes_cause(deployment)}",
        "updates": f"{updates} updates and their messages; {fewer}",
        "filter": f"estimating the field from the readings of {nodes}; shorten duration",
        "records": f"{counted(len(schedule.records), 'record')}; raise record.every",
        "frames": f"the maps of {counted(len(schedule.frames), 'frame')}; lower record.frames",
    }
    return f"Most of it is for {causes[largest]}"


def slow_field_warning(deployment: Deployment, seconds: float | None = None) -> str | None:
    """Return a warning if a made-up field takes long, in more steps than a node has updates.

    Its keyframes are then timed, unless their `seconds` are given.
    """
    field, duration = deployment.scenario.sections.field, deployment.scenario.sections.duration
    usual = max(_FEW_KEYFRAMES, duration * deployment.config.timing.rates.max())
    if not isinstance(field, GmrfField) or field.keyframes_in(duration) <= usual:
        return None
    if (seconds := seconds or time_keyframes(deployment.config)) < LONG:
        return None
    return f"{SLOW_FIELD} {rough_time(seconds)}: it has {_keyframes_cause(deployment)}"


def _keyframes_cause(deployment: Deployment) -> str:
    sections = deployment.scenario.sections
    if isinstance(field := sections.field, GmrfField):
        return f"{field.keyframes_in(sections.duration):,.0f} steps, {field.cause_of_keyframes}"
    return "steps in field.file; shorten duration, or raise site.cell"
