"""Fits the cheapest network to a plan's sensors, for a period, a battery life and a delivery."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np

from wsnsim._core.monitor import Monitor
from wsnsim.placement.constraints import Layout
from wsnsim.placement.feasible_region import FeasibleRegion
from wsnsim.placement.search.stages import remedies
from wsnsim.workflows.planning.network.performance import NetworkModel, Performance
from wsnsim.workflows.planning.network.settings import radio_choices, with_choice, with_period
from wsnsim.workflows.planning.network.standing import (
    Connected,
    connect_sensors,
    is_connected,
    new_sensors,
    stands,
)
from wsnsim.workflows.planning.problem import DesignProblem

_MOST_MENDS = 8
_WORTHWHILE = 1.03
"""A change is made only if it gains this factor, as trials are no more exact than that."""


@dataclass(frozen=True)
class FittedNetwork:
    """A layout with its relays and bases, the problem with its settings, and what to expect."""

    problem: DesignProblem
    layout: Layout
    settings: dict[str, Any]
    """The keys that were chosen, by their dotted names."""
    period: float
    lifetime: float
    """Of the first battery to be empty, in seconds. Infinite if there is none."""
    delivery: float
    meets: bool
    remedy: str | None
    """If it falls short, which of the user's keys stands in the way of a better one."""


class _Option(NamedTuple):
    """A network that has been weighed."""

    choice: int
    """The index of its radio setting."""
    model: NetworkModel
    found: Connected | None
    """None for the layout as it was given."""


class _Aims(NamedTuple):
    period: float
    lifetime: float | None
    delivery: float | None

    def shortfall(self, expected: Performance) -> float:
        """Return the factor by which the battery's drain, or the losses, would have to fall."""
        drain = (self.lifetime or 0) / expected.lifetime
        losses = (1.001 - expected.delivery) / (1.001 - (self.delivery or 0))
        return max(drain, losses, 1 + 1e-9 * expected.is_overloaded, 1.0)


class NetworkFitter:
    """Keeps the sensors of a layout, and chooses its relays, bases and radio settings.

    The `problem` has the radio that reaches furthest. Trials are kept, for all periods and aims.
    """

    def __init__(self, problem: DesignProblem, layout: Layout, monitor: Monitor) -> None:
        self._problem, self._given, self._monitor = problem, layout, monitor
        self._choices, radio = radio_choices(problem), problem.constraints.links.radio
        # An adaptive setting eases the channel, but promises no longer life than its slowest rate.
        others = range(1, len(self._choices))
        self._adaptive = [each for each in others if radio.with_choice(self._choices[each]).adapts]
        self._weaker = [each for each in others if each not in self._adaptive]
        self._connected, self._reinforced = cache(self._connect), dict[Any, _Option | None]()

    def fit(self, period: float, lifetime: float | None, delivery: float | None) -> FittedNetwork:
        """Return the cheapest network found that meets the aims, or else the closest."""
        aims = _Aims(period, lifetime, delivery)
        best, *weaker = self._cheapest
        for other in weaker:  # it gives up margin, so it must gain something
            expected, before = other.model.at(period), best.model.at(period)
            gain = aims.shortfall(before) / aims.shortfall(expected)
            if gain > 1 or (gain == 1 and expected.lifetime > _WORTHWHILE * before.lifetime):
                best = other
        for _ in range(_MOST_MENDS):
            if (short := aims.shortfall(best.model.at(period))) == 1:
                break
            mends = self._mends(best, aims)
            left = [(aims.shortfall(each.model.at(period)), each) for each in mends]
            gains = [each for each in left if each[0] == 1 or each[0] * _WORTHWHILE < short]
            if not gains:
                break
            best = min(gains, key=lambda each: self._price(best, short, *each))[1]
        expected, choice = best.model.at(period), self._choices[best.choice]
        problem, meets = with_period(best.model.problem, period), aims.shortfall(expected) == 1
        settings = {"timing.processing": period} | {f"radio.{k}": v for k, v in choice.items()}
        duration = problem.scenario.sections.duration
        if duration > self._problem.scenario.sections.duration:
            settings["duration"] = duration
        figures = period, expected.lifetime, expected.delivery
        remedy = None if meets else self._remedy(best, aims)
        return FittedNetwork(problem, best.model.layout, settings, *figures, meets, remedy)

    def _price(self, before: _Option, short: float, left: float, after: _Option) -> float:
        """Return what a mend costs, scaled up to the whole shortfall."""
        cost = self._problem.constraints.cost
        more = cost(after.model.layout) - cost(before.model.layout)
        return more * math.log(short) / math.log(short / left)

    @cached_property
    def _cheapest(self) -> list[_Option]:
        """The cheapest nodes at the strongest setting, and at the weakest that they stand with."""
        problem, cost = self._problem, self._problem.constraints.cost
        own, given = self._connected(0), self._given
        if own and cost(given) < cost(own.model.layout) and stands(problem, given):
            own = None
        first = own or self._option(0, problem, given, None)
        options = [first]
        for choice in self._weaker:
            weaker = with_choice(problem, self._choices[choice])
            if not stands(weaker, layout := first.model.layout):
                break
            options[1:] = [self._option(choice, weaker, layout, first.found)]
        return options

    def _connect(self, choice: int) -> _Option | None:
        self._monitor.checkpoint(0)
        found = connect_sensors(with_choice(self._problem, self._choices[choice]), self._given)
        return self._option(choice, found.problem, found.layout, found) if found else None

    def _option(
        self, choice: int, problem: DesignProblem, layout: Layout, found: Connected | None
    ) -> _Option:
        return _Option(choice, NetworkModel(problem, layout, self._monitor), found)

    def _mends(self, option: _Option, aims: _Aims) -> Iterator[_Option]:
        """Yield the networks that are one step dearer: a weaker radio, a base or a relay more."""
        expected = option.model.at(aims.period)
        drains = expected.lifetime < (aims.lifetime or 0)
        choices = [] if drains or option.choice else [*self._adaptive]
        if drains or expected.is_overloaded or self._problem.constraints.links.radio.is_star:
            choices += [each for each in self._weaker if each > option.choice][:1]
        yield from filter(None, map(self._connected, choices))
        if not _nodes_could_help(option, aims):
            return
        weakest = int(expected.lifetimes.argmin()) if drains else None
        for base in True, False:
            if (key := (option.model, base, weakest)) not in self._reinforced:
                self._reinforced[key] = self._reinforce(option, base, weakest)
            yield from filter(None, [self._reinforced[key]])

    def _reinforce(self, option: _Option, base: bool, weakest: int | None) -> _Option | None:
        start = option if option.found else self._connected(0)
        spared = None if weakest is None else option.model.layout.points[weakest]
        if not (start and start.found and (found := start.found.reinforce(base, spared))):
            return None
        # The nodes may have been chosen for a stronger setting than the option has.
        if not is_connected(start.model.problem.constraints, found.layout):
            return None
        return self._option(start.choice, start.model.problem, found.layout, found)

    def _remedy(self, option: _Option, aims: _Aims) -> str | None:
        problem, layout = option.model.problem, option.model.layout
        constraints, expected = problem.constraints, option.model.at(aims.period)
        if not is_connected(constraints, layout):
            region = FeasibleRegion(constraints)
            found = [*remedies(region, new_sensors(region, layout), constraints.relays)]
            return ", or ".join(f"set {remedy}" for remedy in found) or None
        found = []
        if _nodes_could_help(option, aims):
            if constraints.relays_route and layout.new_relays >= constraints.relays:
                found.append("raise design.relays")
            if layout.new_bases >= constraints.bases:
                found.append("raise design.bases")
        if expected.lifetime < (aims.lifetime or 0):
            radio, energy = constraints.links.radio, problem.scenario.sections.energy
            stated = radio.choices(energy.powers(radio.device), ())[0].keys() - self._choices[0]
            found += [f"leave radio.{key} to the plan" for key in sorted(stated)]
            sleeps = radio.sleeps or energy.duty_cycle
            found.append("raise energy.cells" if sleeps else "use a radio that sleeps")
        return ", or ".join(found) or None


def _nodes_could_help(option: _Option, aims: _Aims) -> bool:
    """Say no if even the longest-lived sensor falls short, as nothing spares it its own work."""
    lives = option.model.at(aims.period).lifetimes[option.model.layout.senses]
    lives = lives[np.isfinite(lives)]
    return not len(lives) or lives.max() >= (aims.lifetime or 0)
