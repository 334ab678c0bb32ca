"""When a run's sources and its scheduled faults of the links switch. Neither depends on the run."""

import heapq
import itertools
from collections.abc import Iterator

from wsnsim.engine.faults import FaultInterval
from wsnsim.field.sources import HeatSource
from wsnsim.field.truth import GmrfField
from wsnsim.results.runs.events import MOST_STORED, Switch
from wsnsim.scenario.build.deployment import Deployment


def switches_of(deployment: Deployment, end: int) -> list[Switch]:
    """Return the first switches up to the tick `end`, in order of time."""
    field, faults = deployment.scenario.sections.field, deployment.config.faults
    scheduled = sorted(
        Switch(tick, kind, number, on)
        for kind, each in (("cut", faults.cuts), ("burst", faults.bursts))
        for number, fault in enumerate(each)
        if isinstance(fault, FaultInterval)
        for tick, on in ((fault.at, True), (fault.until, False))
        if tick is not None and tick <= end
    )
    of_sources = []
    if isinstance(field, GmrfField):
        sources = enumerate(field.drawn(deployment.config.seed).sources)
        of_sources = [_of_source(source, number, field.mean, end) for number, source in sources]
    return [*itertools.islice(heapq.merge(scheduled, *of_sources), MOST_STORED)]


def _of_source(source: HeatSource, number: int, mean: float, end: int) -> Iterator[Switch]:
    kind, was_on = "warm source" if source.peak > mean else "cold source", source.is_on(0)
    for tick in itertools.takewhile(lambda tick: tick <= end, source.switches()):
        if source.is_on(tick) != was_on:
            was_on = not was_on
            yield Switch(tick, kind, number, was_on, source.x, source.y)
