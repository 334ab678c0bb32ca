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

from wsnsim._core.arrays import Bools, Floats, Ints
from wsnsim._core.errors import InputError
from wsnsim._core.format import counted, listed
from wsnsim.geometry.nodes import Nodes
from wsnsim.placement.constraints import Layout
from wsnsim.placement.graph import linked_pairs
from wsnsim.placement.links import LinkModel
from wsnsim.placement.routes import find_routes
from wsnsim.results.layers import MapLayers, MapLinks, MapZone, Scale
from wsnsim.scenario.build.problem import grid_of
from wsnsim.workflows.planning.errors.expected_rmse import ExpectedRmse
from wsnsim.workflows.planning.errors.whole_field import closed_form
from wsnsim.workflows.planning.export import deploy_layout, reliable_links
from wsnsim.workflows.planning.handover.handing import list_sources
from wsnsim.workflows.planning.problem import (
    DesignGoal,
    DesignProblem,
    build_design_problem,
    rounding_variance,
)
from wsnsim.workflows.sketching.nodes import is_base, stored_roles
from wsnsim.workflows.sketching.sketch import Sketch


class Outlook(NamedTuple):
    """What to expect of one layout."""

    layers: MapLayers
    """The error at each cell, under the nodes and their routes."""
    margins: MapLinks
    """All the links that have enough margin to rely on."""
    error: float
    """With thermometers, the root mean square error of a map from fresh readings. Under
    whole-field sensing, the norm of SGN's error in the long run, if it is strongly coupled."""
    is_kriged: bool
    """Whether it is the former."""
    split: str | None
    """If those links leave separate groups, which they are and what would join them."""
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
        planned, constraints = (
            deploy_layout(problem, problem.constraints.fixed),
            problem.constraints,
        )
        zones = [*map(MapZone, constraints.no_mount), *(MapZone(*each) for each in problem.zones)]
        mounts = [mount.shape for mount in constraints.mounts if mount.is_named]
        ground = replace(sketch.ground, zones=zones, mounts=shapely.GeometryCollection(mounts))
        ground = replace(ground, markers=_source_markers(problem))
        return cls(problem, ExpectedRmse.of_plan(planned) if problem.prior else None, ground)

    def score(self, nodes: Nodes) -> Outlook:
        """Return what to expect of nodes that are all on the site."""
        problem, layout = self.problem, self._layout(nodes)
        constraints, environment = problem.constraints, problem.environment
        if not layout.senses.any():
            raise InputError("no node senses, so there is no map; add a sensor")
        deviation, error = self._errors(layout)
        if constraints.links.radio.settings.predicts_links:
            linked = reliable_links(constraints, layout)
        else:
            linked = deploy_layout(problem, layout).network
        labels, cuts = constraints.structure(layout, linked)
        main = labels[layout.base] if layout.base is not None else np.bincount(labels).argmax()
        routes = find_routes(replace(constraints, robust=False), layout, linked).usual
        grid = grid_of(environment.site, environment.unit, problem.inputs.projection)
        # The few cells beside a door or a heater would otherwise take up most of the colours.
        low, high = np.quantile(deviation, [0, 0.98]).tolist()
        layers = replace(
            self.ground,
            scale=Scale("expected error", grid.unit, low, high, is_open=True),
            raster=grid.unflatten(deviation),
            nodes=with_symbols(nodes),
            links=MapLinks(routes, "route"),
            markers={**self.ground.markers, "off": layout.points[labels != main]},
        )
        split = self._explain_split(layout, labels, labels != main) if labels.any() else None
        margins = self._margins(layout, linked)
        return Outlook(layers, margins, error, bool(self.objective), split, nodes.take(cuts))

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

    def _explain_split(self, layout: Layout, labels: Ints, cut_off: Bools) -> str:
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
        return (
            f"the network is split into {labels.max() + 1:,} groups, which cuts off "
            f"{counted(len(lost), 'node')} ({listed(lost, 5)}); {remedy}"
            + (f", or set {setting}" if setting else "")
        )


def _source_markers(problem: DesignProblem) -> dict[str, Floats]:
    sources = list_sources(problem)
    kinds = {each["kind"] for each in sources}
    return {f"{k} source": np.array([it["at"] for it in sources if it["kind"] == k]) for k in kinds}


def with_symbols(nodes: Nodes) -> Nodes:
    """Return the nodes as a map takes them."""
    return nodes.with_values(symbol=np.where(is_base(nodes), "base", nodes.all_roles))
