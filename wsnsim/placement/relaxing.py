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

from wsnsim.base.arrays import Floats, Ints
from wsnsim.placement.graph import backbone
from wsnsim.placement.ground import Draft, Ground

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


def relaxed(ground: Ground, draft: Draft, slope: Slope, rounds: int, steps: int) -> Draft | None:
    """Go down the `slope` of the sensors' error, by the method of multipliers.

    The draft need not meet the constraints. What is returned does.
    """
    nodes, first = ground.nodes(draft), len(ground.fixed)
    unit = min(ground.links.reach, math.sqrt(ground.region.area / draft.sensors))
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
    return _projected(ground, draft._replace(points=nodes[first:]), ropes)


def settled(ground: Ground, draft: Draft) -> Draft | None:
    """Move the nodes as little as will meet the constraints, if that can be done."""
    return _projected(ground, draft, _ropes(ground, draft), 80)


def _projected(ground: Ground, draft: Draft, ropes: _Ties, steps: int = 25) -> Draft | None:
    """Take Gauss–Newton steps on the ties that are broken or taut."""
    nodes, first = ground.nodes(draft), len(ground.fixed)
    longest = min(ground.links.reach, ground.span) / 2
    for _ in range(steps):
        ties = _with_struts(ground, nodes, ropes, 2 * _MARGIN * ground.grain)
        excess, along = ties.excess(nodes)
        outside = _outside(ground, nodes[first:])
        beyond = np.hypot(*outside.T)
        if max(excess.max(initial=0), beyond.max(initial=0)) < ground.grain / 2:
            break
        taut, strays = np.flatnonzero(excess > -ground.grain), np.flatnonzero(beyond)
        rows = np.zeros((len(taut) + len(strays), len(nodes), 2))
        rows[np.arange(len(taut)), ties.first[taut]] = along[taut]
        rows[np.arange(len(taut)), ties.second[taut]] = -along[taut]
        rows[len(taut) + np.arange(len(strays)), first + strays] = (
            outside[strays] / beyond[strays, None]
        )
        jacobian = rows[:, first:].reshape(len(rows), -1)
        wanted = np.append(np.maximum(excess[taut], 0), beyond[strays])
        damping = (1e-5 + 0.1 * wanted.max() / longest) * np.eye(jacobian.shape[1])
        move = np.linalg.solve(jacobian.T @ jacobian + damping, jacobian.T @ wanted)
        nodes[first:] -= move.reshape(-1, 2) * longest / max(longest, np.abs(move).max())
    moved = Draft(
        nodes[first:].round(ground.decimals), draft.senses, np.full(len(draft.senses), -1)
    )
    return moved if ground.accepts(moved) else None


def _outside(ground: Ground, points: Floats) -> Floats:
    """Return each point less the nearest point of the region."""
    offsets = np.zeros_like(points)
    strays = ~shapely.intersects_xy(ground.region, points[:, 0], points[:, 1])
    if strays.any():
        lines = shapely.shortest_line(ground.region, shapely.points(points[strays]))
        offsets[strays] = points[strays] - shapely.get_coordinates(lines)[::2]
    return offsets


def _ropes(ground: Ground, draft: Draft) -> _Ties:
    """Return a backbone of the shortest links, and where those will not do, the shortest gaps."""
    nodes, network, fixed = ground.nodes(draft), ground.network(draft), len(ground.fixed)
    costs = 1 + cdist(nodes, nodes) / ground.span + ~network
    costs[:fixed, :fixed] = network[:fixed, :fixed] / 2
    pairs = backbone(costs, ground.robust, ground.base)
    first, second = pairs[pairs[:, 1] >= fixed].T
    lengths = _longest(ground, nodes[first], nodes[second]) - _MARGIN * ground.grain
    return _Ties(first, second, lengths, np.ones(len(first)))


def _longest(ground: Ground, first: Floats, second: Floats) -> Floats:
    """Return how long each pair's link could be, about its present middle and direction."""
    middle, offsets = (first + second) / 2, first - second + [1e-12, 0.0]
    distance = np.hypot(*offsets.T)

    def linked(lengths: Floats) -> np.ndarray:
        half = offsets * (lengths / distance / 2)[:, None]
        return ground.links.linked(middle + half, middle - half)

    long = np.full(len(middle), min(ground.links.reach, 2 * ground.span) - ground.grain / 10)
    short = np.where(linked(long), long, distance * ground.links.linked(first, second))
    while (long - short > ground.grain).any():
        between = (short + long) / 2
        works = linked(between)
        short, long = np.where(works, between, short), np.where(works, long, between)
    return short


def _with_struts(ground: Ground, nodes: Floats, ropes: _Ties, slack: float) -> _Ties:
    """Add the spacing for each pair that has less than `slack` to spare."""
    if not ground.spacing:
        return ropes
    near = np.triu(cdist(nodes, nodes) < ground.spacing + slack, 1)
    near[:, : len(ground.fixed)] = False
    first, second = np.nonzero(near)
    ones = np.ones(len(first))
    struts = first, second, (ground.spacing + _MARGIN * ground.grain) * ones, -ones
    return _Ties(*map(np.append, ropes, struts))
