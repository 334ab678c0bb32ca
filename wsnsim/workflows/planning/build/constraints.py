"""Builds the constraints of a plan from a scenario: its places, links, prices and barred areas."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from wsnsim._core.arrays import Floats
from wsnsim._core.errors import error_context
from wsnsim.geometry.site import Outline, require_valid
from wsnsim.placement.constraints import Constraints, Layout
from wsnsim.placement.links import LinkModel, default_tolerance
from wsnsim.scenario.build.environment import Environment
from wsnsim.scenario.build.inputs import Diagnostics, Inputs
from wsnsim.scenario.build.nodes import build_radio, require_inside, serves_bases
from wsnsim.scenario.loading import Scenario
from wsnsim.workflows.planning.build.inventory import NodeInventory, is_at_any, listed_or_none
from wsnsim.workflows.planning.build.places import (
    barred_spaces,
    default_heights,
    note_barred,
    read_areas,
    read_mounts,
)


@dataclass(frozen=True)
class ConstraintsBuilder:
    """Holds a scenario whose files have been read, and what is asked of it."""

    scenario: Scenario
    inputs: Inputs
    environment: Environment
    diagnostics: Diagnostics
    evaluate: bool
    to_requirements: bool
    everyone_senses: bool
    """As under whole-field sensing."""

    def build(self, inventory: NodeInventory, noises: Floats) -> Constraints:
        places, keys, inputs = inventory.places, self.scenario.sections.design, self.inputs
        rows, senses = np.arange(len(places)), places.has_role("sensor") | self.everyone_senses
        table = Layout.of(places.positions, noises, senses, inventory.bases, rows=rows)
        table = replace(table, ids=places.ids, roles=places.all_roles, power=places.power)
        table = replace(table, names=places.names)
        existing, candidates = map(table.take, np.split(rows, [inventory.existing]))
        require_inside(self.environment.site, existing, "nodes.file", "node")
        links, cells = self._links(inventory), self.scenario.sections.energy.cells_in_a_node
        barred = barred_spaces(keys, inputs)
        if not self.evaluate:
            note_barred(barred, self.diagnostics)
        mounts = read_mounts(self.scenario, inputs, self.environment, self.diagnostics)
        return Constraints(
            self.environment.site,
            links,
            base_point=tuple(inputs.base_point[0]) if len(inputs.base_point) else None,
            no_mount=(*self.areas("no_mount"), *(shape for _, shape in barred)),
            candidates=candidates if inputs.candidates and not self.evaluate else None,
            existing=existing,
            spacing=keys.spacing,
            robust=keys.robust,
            relays=math.inf if keys.relays is True else int(keys.relays),
            prices=keys.build_prices(cells, self.to_requirements or bool(keys.bases)),
            known_ids=inventory.known,
            wired=serves_bases(self.scenario, links.radio),
            on_mains=self.scenario.sections.nodes.mains == "all",
            heights=self._new_heights(),
            mounts=mounts,
            walls=self.environment.walls,
        )

    def _new_heights(self) -> tuple[float, ...]:
        """Return the heights of new nodes, and say so if the scenario does not give them."""
        keys = self.scenario.sections.design
        heights = default_heights(self.scenario, self.environment)
        placed = self.inputs.candidates or (keys.mount and all(m.heights for m in keys.mount))
        if heights and not (keys.heights or self.evaluate or placed):
            self.diagnostics.inferred.append(
                f"design.heights: not given, so new nodes are at z = {heights[0]:g} m"
            )
        return heights

    def _links(self, inventory: NodeInventory) -> LinkModel:
        """Return the links among the inventory's places and new nodes, with no fade margin yet."""
        scenario, inputs, places = self.scenario, self.inputs, inventory.places
        keys, stated = scenario.sections.radio, scenario.sections.design.tolerance
        columns = {name: inventory.values(f"radio.{name}") for name in keys.by_node}
        values = {name: each if np.ptp(each) else float(each[-1]) for name, each in columns.items()}
        radio = build_radio(scenario, places.ids, self.diagnostics, inputs, inventory.known, values)
        if not keys.needs_positions:
            return LinkModel(radio)
        tolerance = default_tolerance(self.environment.site.outline) if stated is None else stated
        exact = listed_or_none(inputs, inputs.candidates) if self.evaluate else places
        axes = slice(2 if inputs.candidates_lack_z else 3)
        is_exact = is_at_any(places.positions[:, axes], exact.positions[:, axes])
        may_be_off = np.append(~is_exact, 1.0) if is_exact.any() else 1.0
        return LinkModel(radio, tolerance, stated is None, may_be_off)

    def areas(self, name: str) -> Iterator[Outline]:
        """Yield the areas of `design.no_mount` or `design.zones`, in metres."""
        outline, warnings = self.environment.site.outline, self.diagnostics.warnings
        for index, area in enumerate(read_areas(name, self.scenario, self.inputs, outline)):
            with error_context(key := f"design.{name}[{index}]"):
                require_valid(area)
            if not area.intersects(outline):
                warnings.append(f"{key} is wholly outside the site; check its coordinates")
            yield area
