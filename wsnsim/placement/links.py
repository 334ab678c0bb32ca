"""The links that a plan can rely on: the radio's, with margin for mounting and for shadowing."""

import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import shapely
from scipy import sparse
from scipy.sparse import csgraph
from scipy.spatial.distance import cdist

from wsnsim._core.arrays import Bools, Ints, at_pairs
from wsnsim._core.format import round_down
from wsnsim.geometry.site import longer_side
from wsnsim.radio.base import Endpoints, PerNode, Radio
from wsnsim.radio.topology import Links

_INDOORS, _OUTDOORS = 0.25, 5.0
"""m. The tolerance that can be met with a tape measure, and with a phone's satellite position."""
_SHARE_OF_SITE, _SHARE_OF_RANGE = 1e-3, 0.1
_PAIRS_AT_ONCE = 1_000_000
_BEST_LINKS = 30
"""When a link fails in a build, so many of each node's are tried. That errs on the safe side."""
LEAST_FADE = 2.0
"""The least fade margin, in deviations of the shadowing. A link then holds in 97.7% of builds."""
BUILDS = 1_000
LEAST_CONNECTED = 0.985
"""Of a sample of builds. It is above the 95% that is promised, to allow for sampling error."""


def default_tolerance(site: shapely.Geometry) -> float:
    """Return the metres to which an installer can be expected to work on a site of this size."""
    side = longer_side(site)
    return min(max(round_down(_SHARE_OF_SITE * side, 1), _INDOORS), _OUTDOORS)


@dataclass(frozen=True, eq=False)
class LinkModel:
    """A rule for two-way links. `first` and `second` hold the two ends of each."""

    radio: Radio
    nominal_tolerance: float = 0.0
    """The metres from its planned point at which an installer may mount a node."""
    is_default_tolerance: bool = False
    """A default tolerance shrinks for a radio of tiny range, which it would otherwise use up."""
    may_be_off: PerNode = 1.0
    """By node, 0 for one on an exact point and otherwise 1."""
    fade_margin: float = 0.0
    """dB, for the shadowing, which is not known until the nodes are up."""

    @cached_property
    def max_range(self) -> float:
        """The metres beyond which no pair is `linked`. It may be infinite."""
        return self.radio.reliable_range(self.fade_margin)

    @cached_property
    def tolerance(self) -> float:
        """The metres by which a node that is not on an exact point may be off."""
        most = _SHARE_OF_RANGE * self.max_range
        if not self.is_default_tolerance or most >= self.nominal_tolerance:
            return self.nominal_tolerance
        return round_down(most, 2) if most else 0.0

    @property
    def reach(self) -> float:
        """The metres beyond which such a node is linked to none."""
        return max(self.max_range - 2 * self.tolerance, 0.0)

    @property
    def shadowing(self) -> float:
        """The standard deviation of the shadowing, in dB."""
        return self.radio.propagation.shadowing if self.radio.propagation else 0.0

    def tolerances(self, nodes: Endpoints) -> PerNode:
        """Return the metres by which each of `nodes` may be off."""
        return self.tolerance * nodes.pick(self.may_be_off)

    def mount(self, nodes: Endpoints, random: np.random.Generator) -> Endpoints:
        """Return the nodes as an installer might mount them, each anywhere within its tolerance."""
        share, turn = random.random((2, len(nodes)))
        angle, length = 2 * np.pi * turn, self.tolerances(nodes) * np.sqrt(share)
        points = nodes.points.copy()
        points[:, :2] += np.column_stack([length * np.cos(angle), length * np.sin(angle)])
        return Endpoints(points, nodes.rows)

    def linked(self, first: Endpoints, second: Endpoints) -> Bools:
        """Say which links have enough margin to rely on."""
        tolerance = self.tolerances(first), self.tolerances(second)
        return self.radio.linked(first, second, tolerance, self.fade_margin)

    def matrix(self, first: Endpoints, second: Endpoints, apart: float = 0.0) -> Bools:
        """Say which pairs are linked and at least `apart` metres apart, shape (first, second)."""
        matrix, width = np.zeros((len(first), len(second)), bool), max(len(second), 1)
        step = max(1, _PAIRS_AT_ONCE // width)
        for start in range(0, len(matrix), step):
            lengths = cdist(first.points[start : start + step], second.points)
            in_range = lengths <= self.max_range * (1 + 1e-6)
            if longest := self.radio.longest_known_link:
                in_range |= (
                    cdist(first.points[start : start + step, :2], second.points[:, :2]) <= longest
                )
            near = np.flatnonzero(in_range & (lengths >= apart))
            rows, columns = np.divmod(near + start * width, width)
            matrix[rows, columns] = self.linked(first.take(rows), second.take(columns))
        return matrix

    def remedy(self, works: Callable[["LinkModel"], bool], span: float) -> str | None:
        """Name the nearest setting that `works`, if any, for points up to `span` metres apart."""
        longest = span + 2 * self.nominal_tolerance
        found = self.radio.extend_range(lambda radio: works(replace(self, radio=radio)), longest)
        return found.setting if found else None

    def share_connected(
        self,
        nodes: Endpoints,
        random: np.random.Generator,
        wired: tuple[int, ...],
        leaves: Bools | None,
        least: float = 0.0,
    ) -> float:
        """Return the share of some builds that are connected.

        If it is only to be compared with the `least`, stop as soon as the answer is clear.
        """
        builds, split = self.connected_builds(nodes, random, wired, leaves), 0
        for done, connected in enumerate(itertools.islice(builds, BUILDS), 1):
            split += not connected
            if split > round((1 - least) * BUILDS) or (least and not split and least**done < 0.01):
                break
        return 1 - split / BUILDS

    def connected_builds(
        self,
        nodes: Endpoints,
        random: np.random.Generator,
        wired: tuple[int, ...] = (),
        leaves: Bools | None = None,
    ) -> Iterator[bool]:
        """Yield, for one build after another, whether its network is connected.

        In a build, each node is mounted somewhere within its tolerance, and the shadowing is new.
        `wired` and `leaves` are as in `Links`.
        """
        tree, others = self._likely_links(nodes, wired, leaves)
        while True:
            mounted, seed = self.mount(nodes, random), random.integers(2**63)
            kept = self._working_links(mounted, tree, int(seed))
            if len(kept) == len(tree):
                yield True
                continue
            labels = Links.from_pairs(kept, len(nodes), one_way=True).component_labels[others]
            bridges = self._working_links(mounted, others[labels[:, 0] != labels[:, 1]], int(seed))
            working = np.vstack([kept, bridges])
            yield Links(Links.from_pairs(working, len(nodes)).matrix, wired, leaves).components == 1

    def _working_links(self, nodes: Endpoints, pairs: Ints, seed: int) -> Ints:
        return pairs[self.radio.linked(nodes.take(pairs[:, 0]), nodes.take(pairs[:, 1]), seed=seed)]

    def _likely_links(
        self, nodes: Endpoints, wired: tuple[int, ...], leaves: Bools | None
    ) -> tuple[Ints, Ints]:
        """Return the pairs of the spanning tree with the most margin, and each node's best."""
        first, second = np.triu_indices(len(nodes), 1)
        ends, costs = (nodes.take(first), nodes.take(second)), np.zeros((len(nodes), len(nodes)))
        margins = np.nan_to_num(self.radio.two_way_quality(*ends).margin)
        margins += 1_000 * self.linked(*ends)
        costs[first, second] = 1 + margins.max(initial=0) - margins
        if leaves is not None:  # so that the tree joins the routers first, and leaves only to them
            costs[first, second] += 2 * costs.max() * (1 * leaves[first] + leaves[second])
        costs[wired[:-1], wired[1:]] = 0.5
        tree = np.column_stack(csgraph.minimum_spanning_tree(sparse.csr_matrix(costs)).nonzero())
        tree = tree[~np.isin(tree, wired).all(axis=1)]
        best = np.argsort(costs + costs.T, axis=1)[:, 1 : 1 + _BEST_LINKS]
        pairs = np.column_stack([np.repeat(np.arange(len(nodes)), best.shape[1]), best.ravel()])
        return tree, np.unique(np.sort(pairs, axis=1), axis=0)


@dataclass(frozen=True, eq=False, kw_only=True)
class ListedLinks(LinkModel):
    """Takes the links of a run on all the listed places, for a radio that foretells none."""

    links: Links

    def linked(self, first: Endpoints, second: Endpoints) -> Bools:
        pairs = np.column_stack([first.rows, second.rows])
        return np.asarray((at_pairs(self.links.matrix, pairs) > 0).all(axis=1))


class AlwaysLinked(LinkModel):
    """Links all pairs, to find what the other constraints allow by themselves."""

    max_range = math.inf

    @classmethod
    def like(cls, links: LinkModel) -> "AlwaysLinked":
        """Return a model that keeps the tolerance of `links`."""
        return cls(links.radio, links.tolerance, may_be_off=links.may_be_off)

    def linked(self, first: Endpoints, second: Endpoints) -> Bools:
        return np.ones(len(first), bool)
