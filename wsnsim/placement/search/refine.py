"""Moving all nodes at once, as if the links of a backbone were ropes and the spacing were struts.

A rope's length comes from asking the link model along its present line. That only proposes a move:
whatever comes out is rounded, and then put to the ground as any other draft is.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import shapely
from scipy import optimize
from scipy.spatial.distance import cdist

from wsnsim._core.arrays import Bools, Floats, Ints
from wsnsim.placement.feasible_region import FeasibleRegion, PartialLayout
from wsnsim.placement.graph import backbone

Slope = Callable[[Floats], tuple[float, Floats]]

_STIFFNESS = 4.0
_MARGIN = 2.0
"""In grains. Rounding changes a distance by up to √2 of them."""


class _Ties(NamedTuple):
    """Bounds on the distances between pairs of nodes."""

    first: Ints
    second: Ints
    length: Floats
    sign: Floats
    """1 for a greatest length, and -1 for a least."""

    def excess(self, nodes: Floats) -> tuple[Floats, Floats]:
        """Return by how much each is broken, and the gradient of that at its first node."""
        offsets = nodes[self.first] - nodes[self.second] + [1e-12, 0.0]
        distance = np.hypot(*offsets.T)
        return self.sign * (distance - self.length), offsets * (self.sign / distance)[:, None]


def refine(
    ground: FeasibleRegion, draft: PartialLayout, slope: Slope, rounds: int, steps: int
) -> PartialLayout | None:
    """Go down the `slope` of the sensors' error, by the method of multipliers.

    The draft need not meet the constraints. What is returned does.
    """
    nodes, first = ground.nodes(draft), len(ground.fixed)
    unit = max(min(ground.reach, math.sqrt(ground.region.area / draft.sensors)), ground.grain)
    ropes = _ropes(ground, draft)
    ties = _with_struts(ground, nodes, ropes, 1.5 * unit)
    sensors, tension = first + np.flatnonzero(draft.senses), np.zeros(len(ties.sign))

    def cost(moves: Floats) -> tuple[float, Floats]:
        nodes[first:] = draft.points + unit * moves.reshape(-1, 2)
        error, gradient = slope(nodes[sensors])
        excess, along = ties.excess(nodes)
        strain = np.maximum(tension + excess / unit, 0)
        outside = _outside(ground, nodes[first:]) / unit
        forces = np.zeros_like(nodes)
        np.add.at(forces, ties.first, strain[:, None] * along)
        np.add.at(forces, ties.second, -strain[:, None] * along)
        forces[first:] += 4 * outside
        forces *= _STIFFNESS
        forces[sensors] += gradient * (len(sensors) * unit / error)
        penalty = _STIFFNESS * (strain @ strain + 4 * (outside**2).sum()) / 2
        return len(sensors) * math.log(error) + penalty, forces[first:].ravel()

    moves = np.zeros(draft.points.size)
    for _ in range(rounds):
        limits = {"maxfun": steps, "maxls": 6, "ftol": 0.0, "gtol": 1e-4}
        moves = optimize.minimize(cost, moves, jac=True, method="L-BFGS-B", options=limits).x
        nodes[first:] = draft.points + unit * moves.reshape(-1, 2)
        tension[:] = np.maximum(tension + ties.excess(nodes)[0] / unit, 0)
    return _projected(ground, draft, nodes, ropes, 25)


def project_onto_constraints(ground: FeasibleRegion, draft: PartialLayout) -> PartialLayout | None:
    """Move the nodes as little as will meet the constraints, if that can be done."""
    return _projected(ground, draft, ground.nodes(draft), _ropes(ground, draft), 80)


def _projected(
    ground: FeasibleRegion, draft: PartialLayout, nodes: Floats, ropes: _Ties, steps: int
) -> PartialLayout | None:
    """Return `draft`, moved to near `nodes` so as to meet the constraints."""
    first = len(ground.fixed)
    movable = np.arange(len(nodes)) >= first
    strain = _ease(ground, nodes, movable, ropes, steps)
    if ground.grain / 2 <= strain.max() < 10 * ground.grain:
        # Nodes that only just fit have no margin to give. They stay, so that the others can move.
        movable &= strain < ground.grain / 4
        nodes[~movable] = ground.nodes(draft)[~movable]
        _ease(ground, nodes, movable, ropes, steps)
    points = nodes[first:].round(ground.decimals)
    moved = PartialLayout(points, draft.senses, np.full(len(points), -1))
    return moved if ground.accepts(moved) else None


def _ease(
    ground: FeasibleRegion, nodes: Floats, movable: Bools, ropes: _Ties, steps: int
) -> Floats:
    """Move `nodes` by Gauss–Newton steps. Return the worst breach that is left at each."""
    longest = max(min(ground.reach, ground.span) / 2, ground.grain)
    breach, history = np.zeros(len(nodes)), list[float]()
    for _ in range(steps):
        wanted, rows = _taut(ground, nodes, movable, ropes)
        breach = (rows.any(axis=2) * wanted[:, None]).max(axis=0, initial=0)
        history.append(float(wanted @ wanted))
        stalled = len(history) > 8 and history[-1] > 0.9 * history[-9]
        if stalled or breach.max() < ground.grain / 2:
            break
        jacobian = rows[:, movable].reshape(len(rows), -1)
        damping = (1e-5 + 0.1 * wanted.max() / longest) * np.eye(len(rows))
        move = jacobian.T @ np.linalg.solve(jacobian @ jacobian.T + damping, wanted)
        nodes[movable] -= move.reshape(-1, 2) * longest / max(longest, np.abs(move).max())
        ground.work += 20_000 + jacobian.size * (2 + len(rows) / 200)
    return breach


def _taut(
    ground: FeasibleRegion, nodes: Floats, movable: Bools, ropes: _Ties
) -> tuple[Floats, Floats]:
    """Return the excess of each bound that is broken or taut, and its gradient, (nodes, 2)."""
    ties = _with_struts(ground, nodes, ropes, 2 * _MARGIN * ground.grain)
    excess, along = ties.excess(nodes)
    taut = np.flatnonzero((excess > -ground.grain) & (movable[ties.first] | movable[ties.second]))
    outside = _outside(ground, nodes) * movable[:, None]
    strays = np.flatnonzero(beyond := np.hypot(*outside.T))
    rows = np.zeros((len(taut) + len(strays), len(nodes), 2))
    rows[np.arange(len(taut)), ties.first[taut]] = along[taut]
    rows[np.arange(len(taut)), ties.second[taut]] = -along[taut]
    rows[np.arange(len(taut), len(rows)), strays] = outside[strays] / beyond[strays, None]
    return np.append(np.maximum(excess[taut], 0), beyond[strays]), rows


def _outside(ground: FeasibleRegion, points: Floats) -> Floats:
    """Return each point less the nearest point of the region."""
    offsets = np.zeros_like(points)
    strays = ~shapely.intersects_xy(ground.region, points[:, 0], points[:, 1])
    if strays.any():
        lines = shapely.shortest_line(ground.region, shapely.points(points[strays]))
        offsets[strays] = points[strays] - shapely.get_coordinates(lines)[::2]
    return offsets


def _ropes(ground: FeasibleRegion, draft: PartialLayout) -> _Ties:
    """Return a backbone of the shortest links, and where those will not do, the shortest gaps."""
    nodes, network, fixed = ground.nodes(draft), ground.network(draft), len(ground.fixed)
    costs = 1 + cdist(nodes, nodes) / ground.span + ~network
    costs[:fixed, :fixed] = network[:fixed, :fixed] / 2
    pairs = backbone(costs, ground.robust, ground.base)
    ground.work += 50_000 + len(nodes) * (5 * len(nodes) + ground.robust * (3_000 + costs.size / 2))
    first, second = pairs[pairs[:, 1] >= fixed].T
    lengths = _longest(ground, nodes[first], nodes[second]) - _MARGIN * ground.grain
    return _Ties(first, second, lengths, np.ones(len(first)))


def _longest(ground: FeasibleRegion, first: Floats, second: Floats) -> Floats:
    """Return how long each pair's link could be, about its present middle and direction."""
    middle, offsets = (first + second) / 2, first - second + [1e-12, 0.0]
    distance = np.hypot(*offsets.T)

    def linked(lengths: Floats) -> Bools:
        half = offsets * (lengths / distance / 2)[:, None]
        return ground.links.linked(middle + half, middle - half)

    long = np.full(len(middle), min(ground.reach, 2 * ground.span) - ground.grain / 10)
    short = np.where(linked(long), long, distance * ground.links.linked(first, second))
    while (long - short > ground.grain).any():
        between = (short + long) / 2
        works = linked(between)
        short, long = np.where(works, between, short), np.where(works, long, between)
    return short


def _with_struts(ground: FeasibleRegion, nodes: Floats, ropes: _Ties, slack: float) -> _Ties:
    """Add the spacing for each pair that has less than `slack` to spare."""
    if not ground.spacing:
        return ropes
    near = np.triu(cdist(nodes, nodes) < ground.spacing + slack, 1)
    near[:, : len(ground.fixed)] = False
    first, second = np.nonzero(near)
    ones = np.ones(len(first))
    struts = _Ties(first, second, (ground.spacing + _MARGIN * ground.grain) * ones, -ones)
    return _Ties._make(np.concatenate(both) for both in zip(ropes, struts, strict=True))
