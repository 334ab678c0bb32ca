"""What can be said of a scenario before it is run."""

from dataclasses import dataclass

from wsnsim._core.format import byte_size, counted, percent, round_down, round_up
from wsnsim._core.monitor import Monitor
from wsnsim._core.time_text import rough_time, time_span
from wsnsim.engine.profiling import cpu_clock
from wsnsim.protocols.collection.readings import Collector
from wsnsim.scenario.build.deployment import deploy
from wsnsim.scenario.loading import Scenario
from wsnsim.workflows.simulation.forecast import Forecast, forecast, needs_forecast
from wsnsim.workflows.simulation.running_time import (
    LONG,
    SLOW_FIELD,
    explain,
    profile,
    slow_field_warning,
)


@dataclass(frozen=True)
class CheckReport:
    """What `check` finds. None stands for a figure that does not apply, or is not known."""

    nodes: int
    cells: int | None
    terms: int | None
    links: int
    one_way_links: int
    components: int
    joining_range: float | None
    """The least range in metres that would connect all nodes."""
    step: float | None
    step_limit: float | None
    safe_step: float | None
    updates: float
    """Expected in the whole run."""
    bytes_per_second: float | None
    """Sent by all nodes together."""
    peak_bytes_per_second: float | None
    """Sent and heard by the node with the busiest neighbourhood."""
    channel_share: float | None
    """The share of `channel` that this would fill, where it is the most."""
    channel: str
    collects_readings: bool
    delivery: float | None
    """The share of the readings reported that will reach a base, or else of the messages that
    will arrive."""
    lifetime: float | None
    """The seconds until the first battery is empty."""
    memory_bytes: float
    seconds: float | None
    """The time that the run will take on this machine, without saving and pictures."""
    seconds_by_part: dict[str, float]
    """The same for `setup`, `keyframes`, `updates`, `filter`, `records` and `frames`."""
    advice: str | None
    """For a run of a minute or more, what most of its time is for and how to shorten it."""
    warnings: tuple[str, ...]

    @property
    def answer(self) -> str:
        """The first line: whether the scenario is ready, and how long it will take."""
        time = "" if self.seconds is None else f" It will take {rough_time(self.seconds)}."
        if not self.warnings:
            return f"The scenario is ready to run.{time}"
        first, *others = self.warnings
        more = f" There {'are' if others[1:] else 'is'} {counted(len(others), 'more warning')}."
        time = "" if first.startswith(SLOW_FIELD) else time
        return f"The scenario can run, but {first.partition('; ')[0]}.{more * bool(others)}{time}"

    def __str__(self) -> str:
        return "\n".join([self.answer, *(f"{name:14}{text}" for name, text in self.rows.items())])

    @property
    def rows(self) -> dict[str, str]:
        """The findings in words, by their headings."""
        pieces = "connected" if self.components == 1 else f"{self.components:,} separate groups"
        if self.joining_range is not None:
            pieces += f"; the least range that connects is {round_up(self.joining_range):g} m"
        values = counted(self.cells, "cell") if self.cells else counted(self.terms or 0, "term")
        rows = {
            "network": f"{counted(self.nodes, 'node')}, {counted(self.links, 'link')}, "
            f"{2 * self.links / self.nodes:.1f} neighbours a node",
            "connectivity": pieces,
            "work": f"about {self.updates:,.0f} updates of {values}",
        }
        if self.one_way_links:
            rows["network"] += f"; {self.one_way_links:,} of the links are one-way"
        if self.step is not None and self.step_limit is not None:
            rows["step"] = (
                f"{self.step:g}; stable below {round_down(self.step_limit):g}, "
                f"and the safe step is {self.safe_step:g}"
            )
        if self.bytes_per_second is not None and self.peak_bytes_per_second is not None:
            rows["channel load"] = (
                f"{byte_size(self.bytes_per_second)}/s in all, "
                f"{byte_size(self.peak_bytes_per_second)}/s around the busiest node: "
                f"{percent(self.channel_share or 0, 0)} of {self.channel}"
            )
        if self.delivery is not None:
            share = f"about {percent(self.delivery)} will".replace("about under", "under")
            if self.collects_readings:
                rows["readings"] = f"{share} reach the base"
            else:
                rows["messages"] = f"{share} arrive"
        elif self.collects_readings:
            rows["readings"] = "too many or too few for a short trial; a run counts what arrives"
        if self.lifetime is not None:
            rows["battery life"] = f"about {time_span(self.lifetime)} until the first is empty"
        rows["memory"] = f"about {byte_size(self.memory_bytes)}"
        if self.seconds is None:
            rows["time"] = "not known, as the network is large and its settings go by node"
        else:
            rows["time"] = f"{rough_time(self.seconds)} on this machine, before saving and drawing"
            rows["time"] += f". {self.advice}" if self.advice else ""
        return rows


def check_scenario(scenario: Scenario, monitor: Monitor) -> CheckReport:
    """Return what can be said of a scenario without running all of it."""
    with cpu_clock() as clock:
        deployment = deploy(scenario)
        building = clock()
    deployment.report(monitor)
    slow = None
    if parts := profile(deployment):
        parts = parts._replace(setup=parts.setup + building)
        if slow := slow_field_warning(deployment, parts.keyframes):
            monitor.warn(slow)
    config, network, traffic = deployment.config, deployment.network, deployment.traffic
    rates, positions, links = config.timing.rates, config.facts.positions, config.topology.links
    collects = issubclass(config.protocol, Collector)
    delivery, lifetime = forecast(deployment) if needs_forecast(config) else Forecast()
    return CheckReport(
        nodes=len(rates),
        cells=None if positions is None else network.size,
        terms=network.size if positions is None else None,
        links=len(links.pairs),
        one_way_links=int((~links.directions.all(axis=1)).sum()),
        components=links.components,
        joining_range=None if positions is None else config.radio.joining_range(positions),
        step=deployment.step,
        step_limit=deployment.step_limit,
        safe_step=deployment.safe_step,
        updates=config.expected_updates,
        bytes_per_second=traffic.bytes if traffic else None,
        peak_bytes_per_second=traffic.peak_bytes if traffic else None,
        channel_share=traffic.channel_share if traffic else None,
        channel=config.radio.channel,
        collects_readings=collects,
        delivery=delivery,
        lifetime=lifetime,
        memory_bytes=deployment.memory,
        seconds=sum(parts) if parts else None,
        seconds_by_part=parts._asdict() if parts else {},
        advice=explain(deployment, parts) if parts and sum(parts) >= LONG else None,
        warnings=deployment.metadata.warnings + ((slow,) if slow else ()),
    )
