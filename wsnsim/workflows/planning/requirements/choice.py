"""Weighs sensors, networks and reporting periods against each other, and chooses the cheapest.

A longer period spares the batteries and the channel, and so may save relays. A shorter one lowers
the error and detects sooner, and so may save sensors.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from wsnsim._core.monitor import Monitor
from wsnsim.placement.constraints import Layout
from wsnsim.results.storage.summary import finite
from wsnsim.scenario.schema.design import REQUIREMENTS
from wsnsim.workflows.planning.assessment import Solution
from wsnsim.workflows.planning.errors.expected_rmse import ExpectedRmse
from wsnsim.workflows.planning.export import deploy_layout
from wsnsim.workflows.planning.margins import FadeMargins
from wsnsim.workflows.planning.network.fitting import FittedNetwork, NetworkFitter
from wsnsim.workflows.planning.network.settings import periods, strongest
from wsnsim.workflows.planning.problem import DesignProblem
from wsnsim.workflows.planning.requirements.aims import Figures, shortfalls
from wsnsim.workflows.planning.requirements.sensors import SensorSearch, sensors_needed

_EFFORTS = (0.5, 0.3, 0.3)
"""Of the searches for one choice, each at another period."""
_LEAST_SAVING = 0.1
"""Twice the traffic is worth weighing if it should save this share of the sensors."""
_CLEAR_GAIN = 0.02
"""Of two plans that fall short, the dearer is better only if it is closer by this share."""


class _Sensors(NamedTuple):
    """A layout that the search has found, and its figures that do not depend on the aims."""

    layout: Layout
    period: float
    """The one that it was found for."""
    fitter: NetworkFitter
    fresh_error_at: Callable[[float], float]
    detection_at: Callable[[float], float | None]


@dataclass(frozen=True, eq=False)
class Option:
    """A whole plan, and the figures that are predicted for it."""

    sensors: _Sensors
    network: FittedNetwork
    figures: Figures

    @cached_property
    def cost(self) -> float:
        return _cost(self.network)

    @cached_property
    def solution(self) -> Solution:
        planned = deploy_layout(self.network.problem, self.network.layout)
        return Solution(planned, ExpectedRmse.of_plan(planned))

    @property
    def identity(self) -> object:
        """Equal for options that have the same nodes and the same settings."""
        return self.network.settings, self.network.layout.points.tolist()


class Chooser:
    """Keeps each layout that it finds, so that stricter aims may be met by another period alone."""

    def __init__(self, problem: DesignProblem, error: ExpectedRmse, monitor: Monitor) -> None:
        self._margins = FadeMargins(strongest(problem))
        self._keys, self._periods = problem.scenario.sections.design, periods(problem)
        self._own_period = problem.scenario.sections.timing.processing.mean
        self.search = SensorSearch(self._margins, error, monitor)
        self._found: list[_Sensors] = []
        self._options: list[Option] = []
        self.best: Option | None = None
        """So far, under the latest aims."""

    def choose(self, aims: Figures, monitor: Monitor) -> Option:
        """Return the cheapest plan found that should meet the aims, or else the closest."""
        if not self._found:
            self._add(min(self._periods, key=self._oddness), aims, 0.0, monitor.next_part(0.3, 0.7))
        best, searched = self._weigh(aims), set[float]()
        for effort in _EFFORTS:
            left = [each for each in self._options if each.network.period not in searched]
            if not (hope := min(left, key=lambda each: self._prospect(each, aims), default=None)):
                break
            if searched and self._prospect(hope, aims)[:-1] >= self._rank(best, aims)[:-1]:
                break
            searched.add(period := hope.network.period)
            if "error" in aims and period not in self.search.measured:
                self.learn(period, hope.solution.measure(monitor.next_part(0.2, 0.8)))
            best = self._add(period, aims, effort, monitor.next_part(0.8, 0.2))
        return best

    def unfitted(self) -> Solution | None:
        """Return the latest layout on the strongest radio, if there is one and its builds stand."""
        if (layout := self.search.latest) is None:
            return None
        planned = deploy_layout(self._margins.problem, layout)
        stands = self._margins.accept(planned)
        return Solution(planned, ExpectedRmse.of_plan(planned)) if stands else None

    def learn(self, period: float, found: Solution) -> None:
        """Keep what late and lost readings added in a plan's runs."""
        assert isinstance(found.objective, ExpectedRmse)
        self.search.measured[period] = found.objective.network_error

    def weigh_periods(self, chosen: Option, aims: Figures) -> None:
        """Add the options that show what a shorter and a longer period would give."""
        at = self._periods.index(chosen.network.period)
        near = self._periods[max(at - 2, 0) : at + 3]
        self._options += [self._option(chosen.sensors, period, aims) for period in near]

    def table(self, chosen: Option) -> list[dict[str, Any]]:
        """Return the `options` of design.json, from the cheapest."""
        rows = {}
        for option in *self._options, chosen:
            period, layout = option.network.period, option.network.layout
            figures = {**option.figures, **self._figures(option.sensors, period)}
            rows[option.cost, layout.new_sensors, period] = {
                "cost": option.cost,
                "sensors": int(layout.senses.sum()),
                "relays": int(layout.has_role("relay").sum()),
                "bases": len(layout.bases),
                "period": period,
                **{name: finite(figures.get(name, math.inf)) for name in REQUIREMENTS},
                "meets": not shortfalls(figures, self._keys.requirements),
                "chosen": option is chosen,
            }
        return [rows[key] for key in sorted(rows)]

    def _add(self, period: float, aims: Figures, effort: float, monitor: Monitor) -> Option:
        """Search at a period for a layout whose builds stand, and return the best option now."""
        search, effort = self.search, effort * self._keys.effort
        while True:
            layout = search.place(
                period,
                aims if effort else self._keys.requirements,
                effort,
                monitor.next_part(0.6, 0.4),
            )
            if any(np.array_equal(each.layout.points, layout.points) for each in self._found):
                return self._weigh(aims)
            fitter = NetworkFitter(self._margins.problem, layout, monitor.next_part(0, 1))
            network = fitter.fit(period, aims.get("lifetime"), aims.get("delivery"))
            if self._margins.accept(deploy_layout(network.problem, network.layout)):
                break
        figures = (
            cache(partial(search.fresh_error, layout)),
            cache(partial(search.detection, layout)),
        )
        self._found.append(_Sensors(layout, period, fitter, *figures))
        return self._weigh(aims)

    def _weigh(self, aims: Figures) -> Option:
        self._options = [option for each in self._found for option in self._promising(each, aims)]
        self.best = min(self._options, key=lambda option: self._rank(option, aims))
        return self.best

    def _promising(self, sensors: _Sensors, aims: Figures) -> Iterator[Option]:
        """Yield the options at the periods that could save something, as each takes trial runs."""
        yield (option := self._option(sensors, sensors.period, aims))
        at = self._periods.index(sensors.period)
        fewest = self._needed(sensors, sensors.period, aims)
        bare = _cost(sensors.fitter.fit(sensors.period, None, None))
        for period in self._periods[at + 1 :]:
            if option.network.meets and option.cost <= bare:
                break
            yield (option := self._option(sensors, period, aims))
        longer = sensors.period
        for period in reversed(self._periods[:at]):
            needed, halvings = self._needed(sensors, period, aims), math.log2(longer / period)
            if needed >= fewest * (1 - _LEAST_SAVING) ** halvings:
                continue
            yield (option := self._option(sensors, period, aims))
            if not option.network.meets:
                break
            fewest, longer = needed, period

    def _option(self, sensors: _Sensors, period: float, aims: Figures) -> Option:
        network = sensors.fitter.fit(period, aims.get("lifetime"), aims.get("delivery"))
        figures = {"lifetime": network.lifetime, "delivery": network.delivery}
        return Option(sensors, network, figures | self._figures(sensors, period))

    def _figures(self, sensors: _Sensors, period: float) -> dict[str, float]:
        square = sensors.fresh_error_at(period) ** 2 + self.search.network_error(period)
        error, detection = math.sqrt(max(square, 0)), sensors.detection_at(period)
        return {"error": error} | ({} if detection is None else {"detection": detection})

    def _needed(self, sensors: _Sensors, period: float, aims: Figures) -> int:
        """Estimate the new sensors that a search at this period would end with."""
        layout, figures = sensors.layout, self._figures(sensors, period)
        more = math.ceil(sensors_needed(count := int(layout.senses.sum()), figures, aims)) - count
        return max(layout.new_sensors + more, 0)

    def _rank(self, option: Option, aims: Figures) -> tuple[float, ...]:
        return self._order(option, shortfalls(option.figures, aims), option.cost)

    def _prospect(self, option: Option, aims: Figures) -> tuple[float, ...]:
        """Return the rank to hope for from a search at the option's period."""
        sensors, network = option.sensors, option.network
        more = self._needed(sensors, network.period, aims) - sensors.layout.new_sensors
        cost = option.cost + more * network.problem.constraints.node_price(True)
        bounds = {name: aims[name] for name in aims.keys() & {"lifetime", "delivery"}}
        return self._order(option, shortfalls(option.figures, bounds), cost)

    def _order(self, option: Option, missed: Figures, cost: float) -> tuple[float, ...]:
        by_how_much = math.ceil(math.fsum(missed.values()) / _CLEAR_GAIN)
        return len(missed), by_how_much, cost, self._oddness(option.network.period)

    def _oddness(self, period: float) -> float:
        """Return how far a period is from the scenario's own, which is kept if none is better."""
        return abs(math.log(period / self._own_period))


def _cost(network: FittedNetwork) -> float:
    return round(network.problem.constraints.cost(network.layout), 9)
