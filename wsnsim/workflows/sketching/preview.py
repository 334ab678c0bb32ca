"""The error map and the links of a layout, quickly enough to follow a node that is dragged.

All that does not depend on the layout is worked out once. The rest is the planner's own code, so
the figures are those of `design` when it evaluates the layout, but for its trial runs.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import shapely
from scipy.spatial.distance import cdist

from wsnsim._core.arrays import Bools, Floats
from wsnsim._core.errors import InputError
from wsnsim._core.format import counted, listed
from wsnsim.geometry.nodes import Nodes
from wsnsim.placement.constraints import Layout
from wsnsim.placement.graph import linked_pairs
from wsnsim.placement.links import LinkModel
from wsnsim.placement.routes import find_routes
from wsnsim.results.layers import MapLayers, MapLinks, Scale, node_symbols
from wsnsim.results.plans.layers import source_markers
from wsnsim.workflows.planning.build.problem import build_design_problem
from wsnsim.workflows.planning.errors.expected_rmse import ExpectedRmse
from wsnsim.workflows.planning.errors.whole_field import closed_form
from wsnsim.workflows.planning.export import deploy_layout, may_link, reliable_links
from wsnsim.workflows.planning.handover.handing import list_sources
from wsnsim.workflows.planning.problem import DesignGoal, DesignProblem, rounding_variance
from wsnsim.workflows.sketching.nodes import is_base, stored_roles
from wsnsim.workflows.sketching.sketch import Sketch


class LayoutScore(NamedTuple):
    """What to expect of one layout."""

    layers: MapLayers
    """The error at each cell, under the nodes and their routes."""
    margins: MapLinks
    """All the links that a run has, and all that have enough margin to rely on."""
    is_reliable: Bools
    """Whether each of those has that margin."""
    links: int
    """The number of two-way links in a run."""
    error: float
    """With thermometers, the root mean square error of a map from fresh readings. Under
    whole-field sensing, the norm of SGN's error in the long run, if it is strongly coupled."""
    is_kriged: bool
    """Whether it is the former."""
    split: str | None
    """If a run's links leave separate groups, which they are and what would join them."""
    weakness: str | None
    """The same if only the links that can be relied on do."""
    cut_nodes: Nodes
    """Those whose loss would split the network."""

    @property
    def weakest_route(self) -> float | None:
        """The least margin in dB of the links on the routes, if the radio has margins."""
        assert self.layers.links and self.margins.margin is not None
        used = {frozenset(pair) for pair in self.layers.links.pairs.tolist()}
        margins = self.margins.margin[[frozenset(it) in used for it in self.margins.pairs.tolist()]]
        return float(margins.min()) if margins.size and np.isfinite(margins).all() else None


@dataclass(frozen=True)
class Preview:
    """Scores any layout on the site of one scenario."""

    problem: DesignProblem
    objective: ExpectedRmse | None
    """None under whole-field sensing."""
    ground: MapLayers

    @classmethod
    def of(cls, sketch: Sketch) -> Self:
        """Prepare for a scenario, and refuse whatever `design` would refuse to evaluate."""
        problem = build_design_problem(sketch.scenario, DesignGoal(None, None, evaluate=True))
        planned = deploy_layout(problem, problem.constraints.fixed)
        mounts = [mount.shape for mount in problem.constraints.mounts if mount.is_named]
        ground = replace(
            sketch.ground,
            zones=problem.map_zones,
            mounts=shapely.GeometryCollection(mounts),
            markers=source_markers(list_sources(problem)),
        )
        return cls(problem, ExpectedRmse.of_plan(planned) if problem.prior else None, ground)

    def score(self, nodes: Nodes) -> LayoutScore:
        """Return what to expect of nodes that are all on the site."""
        problem, layout = self.problem, self._layout(nodes)
        constraints = problem.constraints
        if not layout.senses.any():
            raise InputError("no node senses, so there is no map; add a sensor")
        deviation, error = self._errors(layout)
        linked, reliable = self._links(layout)
        (off, cuts), (weak, reliable_cuts) = (
            self._cut_off(layout, it) for it in (linked, reliable)
        )
        usable = linked | reliable if weak.any() else reliable
        routes = find_routes(replace(constraints, robust=False), layout, usable).usual
        cuts = cuts | reliable_cuts
        grid = problem.grid
        # The few cells beside a door or a heater would otherwise take up most of the colours.
        low, high = np.quantile(deviation, [0, 0.98]).tolist()
        layers = replace(
            self.ground,
            scale=Scale("expected error", grid.unit, low, high, is_open=True),
            raster=grid.unflatten(deviation),
            nodes=with_symbols(nodes),
            links=MapLinks(routes, "route"),
            markers={
                **self.ground.markers,
                "cut node": layout.points[cuts],
                "off": layout.points[off],
            },
        )
        split = weakness = None
        if off.any():
            split = f"the network is split, which cuts off {self._explain(layout, off)}"
        elif weak.any():
            weakness = f"only links too weak to rely on reach {self._explain(layout, weak)}"
        margins = self._margins(layout, linked | reliable)
        links = margins, reliable[*margins.pairs.T], int(linked.sum()) // 2
        return LayoutScore(
            layers, *links, error, bool(self.objective), split, weakness, nodes.take(cuts)
        )

    def _links(self, layout: Layout) -> tuple[Bools, Bools]:
        """Say which pairs have a two-way link in a run, and which have one to rely on."""
        constraints, radio = self.problem.constraints, self.problem.constraints.links.radio
        if not radio.settings.predicts_links:
            linked = deploy_layout(self.problem, layout).network
            return linked, linked
        linked, seed = np.zeros((len(layout),) * 2, bool), self.problem.scenario.sections.seed
        pairs = np.nonzero(np.triu(may_link(constraints, layout), 1))
        first, second = (layout.ends.take(rows) for rows in pairs)
        linked[pairs] = radio.linked(first, second, seed=seed)
        return linked | linked.T, reliable_links(constraints, layout)

    def _cut_off(self, layout: Layout, linked: Bools) -> tuple[Bools, Bools]:
        """Say which nodes these links leave apart from the rest, and whose loss would do so."""
        labels, cuts = self.problem.constraints.structure(layout, linked)
        main = labels[layout.base] if layout.base is not None else np.bincount(labels).argmax()
        return labels != main, cuts

    def _layout(self, nodes: Nodes) -> Layout:
        """Return the nodes with their own settings. One that is new takes the defaults."""
        problem, inventory, roles = self.problem, self.problem.inventory, stored_roles(nodes)
        known = {name: row for row, name in enumerate(problem.constraints.existing.ids)}
        rows = np.array([known.get(name, -1) for name in nodes.ids])
        noise = inventory.values("sensing.noise")[rows] ** 2 + rounding_variance(problem.scenario)
        senses = (np.array(roles) == "sensor") | (problem.prior is None)
        bases = np.flatnonzero(is_base(nodes)).tolist()
        layout = Layout.of(nodes.positions, noise, senses, bases, ids=nodes.ids, rows=rows)
        return replace(layout, roles=roles, power=nodes.power, names=nodes.names)

    def _errors(self, layout: Layout) -> tuple[Floats, float]:
        """Return the error at each cell, and that of the whole map."""
        problem, objective = self.problem, self.objective
        if objective is None:
            steady_state = closed_form(problem, deploy_layout(problem, layout).deployment)
            deviation = steady_state.deviation(layout)
            return deviation, float(np.linalg.norm(deviation))
        errors = objective.fresh_errors(layout)
        return objective.at_cells(layout, errors), math.sqrt(errors.mean_square)

    def _margins(self, layout: Layout, linked: Bools) -> MapLinks:
        radio, pairs = self.problem.constraints.links.radio, linked_pairs(linked)
        ends = [layout.ends.take(rows) for rows in pairs.T]
        margins = radio.link_quality(*ends).margin, radio.link_quality(*ends[::-1]).margin
        return MapLinks(pairs, margin=np.column_stack(margins))

    def _explain(self, layout: Layout, cut_off: Bools) -> str:
        """Name some nodes, and what would give them links to rely on."""
        constraints, names = self.problem.constraints, np.array(layout.labels)
        gaps = cdist(layout.points, layout.points)

        def works(links: LinkModel) -> bool:
            stronger = replace(constraints, links=links)
            return not stronger.structure(layout, reliable_links(stronger, layout))[0].any()

        span, routers = float(gaps.max()), ~constraints.leaves(layout)
        setting = constraints.links.remedy(works, span)
        gaps[~np.outer(cut_off, ~cut_off & routers)] = np.inf
        far, near = np.unravel_index(gaps.argmin(), gaps.shape)
        remedy = "add a node on the mains among them"
        if constraints.links.radio.is_star:
            remedy = f"add a base near node {names[far]}"
        elif math.isfinite(gap := gaps[far, near]):
            relay = "a relay on the mains" if constraints.has_children else "a relay"
            remedy = f"add {relay} between nodes {names[far]} and {names[near]}, {gap:.3g} m apart"
        lost = names[cut_off].tolist()
        remedy += f", or set {setting}" if setting else ""
        return f"{counted(len(lost), 'node')} ({listed(lost, 5)}); {remedy}"


def with_symbols(nodes: Nodes) -> Nodes:
    """Return the nodes as a map takes them."""
    return nodes.with_values(symbol=node_symbols(nodes.all_roles, is_base(nodes)))
