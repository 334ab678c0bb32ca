"""Refuses links that are too many for the limit or the memory, before any is made."""

import math
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from wsnsim._core import limits
from wsnsim._core.arrays import Floats
from wsnsim._core.memory import require_memory
from wsnsim.geometry.layouts import scattered
from wsnsim.geometry.site import Site
from wsnsim.radio.ideal.graph import GraphRadio
from wsnsim.radio.ieee802154.radio import Ieee802154
from wsnsim.scenario.build.memory import LINK

_SAMPLE = 3_000
_FEW_NODES = 500
_AUDIBLE = 30
"""The least bytes, each way, for a pair that can only disturb each other."""
_BY_LAYOUT = 4
"""A regular layout may have so many links a node fewer than a random one."""


class Reach(NamedTuple):
    """The metres within which all pairs are kept, and what to say if those are too many."""

    metres: float
    cause: str
    remedy: str = "shorten it"
    size: float = LINK


def audible_reach(radio: Ieee802154, tx_power: float) -> Reach:
    """Return how far a signal counts in the open. Shadowing adds more pairs than it takes."""
    spare = tx_power - radio.noise_floor + radio.cut_off - radio.path_loss_1m
    metres = 10 ** (spare / (10 * radio.path_loss_exponent)) if spare > 0 else 0.0
    cause = f"radio.tx_power = {tx_power:g} dBm, which interferes up to {metres:,.0f} m,"
    return Reach(metres, cause, "lower it, or use fewer nodes or the disk radio", _AUDIBLE)


def require_few_within(reach: Reach, site: Site, count: int, points: Floats | None) -> None:
    """Judge by a sample of the nodes' `points`, or else of the site. In doubt, let it pass."""
    if count <= _FEW_NODES:
        return
    size, random = min(_SAMPLE, count), np.random.default_rng(0)
    tree = KDTree(
        scattered(site, size, random) if points is None else random.choice(points, size, False)
    )
    pairs = (tree.count_neighbors(tree, reach.metres) - size) / 2
    if pairs > 100:
        links = (pairs - 4 * math.sqrt(pairs)) * (count / size) ** 2 - _BY_LAYOUT * count
        _require_few(links, reach.cause, reach.remedy, reach.size)


def require_few_edges(radio: object, count: int) -> None:
    """Judge a complete graph, of which `radio.keep` is kept."""
    if isinstance(radio, GraphRadio) and radio.edges is None:
        cause, pairs = f"a complete graph on {count:,} nodes", count * (count - 1) / 2
        _require_few(pairs, cause, "give radio.edges", LINK * radio.keep)


def _require_few(links: float, cause: str, remedy: str, size: float) -> None:
    limits.require_at_most(limits.LINKS, links, cause, "links", remedy)
    require_memory({f"the links that {cause} gives; {remedy}": 2 * size * links})
