"""Connects the sensors of a layout with so much margin that nearly every build of it stands."""

from dataclasses import dataclass, replace

from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from wsnsim._core.arrays import Floats
from wsnsim._core.format import counted, percent
from wsnsim._core.streams import Purpose, stream
from wsnsim.placement.constraints import Constraints, Layout
from wsnsim.placement.feasible_region import FeasibleRegion, PartialLayout
from wsnsim.placement.links import LEAST_CONNECTED
from wsnsim.placement.search.connecting import Connection, Connector
from wsnsim.workflows.planning.export import PlannedScenario
from wsnsim.workflows.planning.problem import DesignProblem
from wsnsim.workflows.planning.proof.trials import share_connected

_MORE_MARGIN = (0.0, 0.5, 1.0, 1.5)
"""Fade margins to try on top of the problem's own, in deviations of the shadowing."""
_MOST_GATEWAYS = 2
"""For its builds to stand, a star may have this many times the gateways that its links need."""
_PROMISED = 0.95


@dataclass(frozen=True, eq=False)
class Connected:
    """A layout whose relays and bases have been chosen, and the problem with its fade margin."""

    problem: DesignProblem
    region: FeasibleRegion
    connector: Connector
    connection: Connection
    stands: bool

    @property
    def layout(self) -> Layout:
        return self.region.layout(self.connection.nodes, self.problem.noise, self.connection.bases)

    def reinforce(self, base: bool, spared: Floats | None) -> "Connected | None":
        """Return it with one more base or relay, as `Connector.reinforce` places it."""
        found = self.connector.reinforce(self.connection, base, spared)
        return found and replace(self, connection=found)


def connect_sensors(problem: DesignProblem, layout: Layout) -> Connected | None:
    """Return the cheapest network for a layout's sensors whose builds stand, if there is one.

    Failing that, new gateways are placed for the links alone. In a star, a sensor without a link
    loses only its own readings, which the plan's delivery counts.
    """
    links, bases, fallback = problem.constraints.links, problem.constraints.bases, None
    for more in sorted({deviations * links.shadowing for deviations in _MORE_MARGIN}):
        safer = replace(links, fade_margin=links.fade_margin + more)
        problem = replace(problem, constraints=replace(problem.constraints, links=safer))
        region = FeasibleRegion(constraints := problem.constraints)
        random = stream(problem.scenario.sections.seed, Purpose.PLACEMENT)
        sensors = new_sensors(region, layout)
        connector = Connector(region, sensors, constraints.relays, bases, random)
        connection = connector.connect(None, problem.scenario.sections.design.effort)
        if not connection.is_complete:
            break
        found = Connected(problem, region, connector, connection, stands=False)
        if stands(problem, found.layout):
            return replace(found, stands=True)
        if places_gateways(constraints) and not fallback:
            given, new = len(constraints.fixed.bases), int(connection.bases.sum())
            fallback, bases = found, min(bases, _MOST_GATEWAYS * (given + new) - given)
    return fallback


def places_gateways(constraints: Constraints) -> bool:
    return constraints.links.radio.is_star and constraints.bases > 0


def new_sensors(region: FeasibleRegion, layout: Layout) -> PartialLayout:
    """Return a layout's new sensors as the search holds them."""
    ends = layout.take(layout.new & layout.senses).ends
    if region.continuous:
        return PartialLayout.of_sensors(ends.points)
    gaps = cdist(ends.points, region.places) + (ends.rows[:, None] != region.place_ends.rows)
    return PartialLayout.of_sensors(ends.points, linear_sum_assignment(gaps)[1])


def is_connected(constraints: Constraints, layout: Layout) -> bool:
    """Say whether a layout is connected as planned, to a base if it may have one."""
    linked = constraints.links.matrix(layout.ends, layout.ends)
    lacks_base = constraints.bases and layout.base is None
    return not lacks_base and constraints.is_connected(layout, linked)


def stands(problem: DesignProblem, layout: Layout) -> bool:
    """Say whether a layout is connected as planned, and in nearly every build."""
    constraints = problem.constraints
    if not is_connected(constraints, layout):
        return False
    if not constraints.links.radio.propagation:
        return True
    random = stream(problem.scenario.sections.seed, Purpose.PLACEMENT, 2)
    wired = tuple(layout.bases.tolist()) if constraints.wired else ()
    leaves = constraints.leaves(layout)
    builds = layout.ends, random, wired, leaves if leaves.any() else None
    return constraints.links.share_connected(*builds, least=LEAST_CONNECTED) >= LEAST_CONNECTED


def gateway_warning(planned: PlannedScenario) -> str | None:
    """Return a warning if the gateways reach every sensor in too small a share of the builds."""
    if (connected := share_connected(planned, 1)) >= _PROMISED:
        return None
    return (
        f"with {counted(len(planned.layout.bases), 'gateway')}, some sensor has a poor link in "
        f"{percent(1 - connected, 0)} of builds; test those with the least margin in "
        "links.csv on site, or measure the shadowing with `wsnsim survey`"
    )
