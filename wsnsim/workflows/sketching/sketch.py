"""A scenario's site, read so that it can be drawn and edited even if it could not be run."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import shapely

from wsnsim._core.errors import InputError
from wsnsim.geometry.nodes import Nodes
from wsnsim.geometry.site import longer_side, wkt
from wsnsim.results.layers import CellGrid, MapLayers, Scale
from wsnsim.scenario.build.environment import Environment, build_environment
from wsnsim.scenario.build.inputs import Diagnostics, Inputs, read_inputs
from wsnsim.scenario.loading import Scenario
from wsnsim.scenario.schema.config import scenario_errors
from wsnsim.scenario.schema.sensing import PointSection, WholeFieldSection

EDITED = "edited"
"""The folder, beside the scenario, of the files that edits write. Users' own files stay as is."""


class Edit(NamedTuple):
    """A change to a scenario. A value of None removes its key."""

    keys: dict[str, Any]
    """By dotted key."""
    files: dict[str, bytes]
    """By their paths from the scenario's folder."""


@dataclass(frozen=True)
class Sketch:
    """A scenario whose files have been read, all in the metres of one projection."""

    scenario: Scenario
    inputs: Inputs
    environment: Environment
    warnings: list[str]

    @classmethod
    def of(cls, scenario: Scenario) -> Self:
        """Read a scenario, or refuse one that has no site."""
        diagnostics, sensing = Diagnostics(), scenario.sections.sensing
        with scenario_errors(scenario.origin):
            if not isinstance(sensing, PointSection | WholeFieldSection):
                raise InputError(
                    f'sensing.kind = "{sensing.kind}" has no site to draw; use "point" or '
                    '"whole-field"'
                )
            inputs = read_inputs(scenario, diagnostics)
            environment = build_environment(scenario.sections, inputs, diagnostics)
        return cls(scenario, inputs, environment, diagnostics.warnings)

    def with_nodes(self, scenario: Scenario, nodes: Nodes) -> Self:
        """Return the sketch of a scenario that differs only in having these nodes stored."""
        return replace(self, scenario=scenario, inputs=replace(self.inputs, nodes=nodes))

    @property
    def heights(self) -> tuple[float, ...]:
        """Those of the layers. A flat site has none."""
        return self.environment.site.layers

    @property
    def extent(self) -> float:
        """The site's longer side, in metres."""
        return longer_side(self.environment.site.outline)

    @property
    def ground(self) -> MapLayers:
        """A map with only the outline, the walls, and the grid of cells."""
        site = self.environment.site
        return MapLayers(
            Scale("", "", 0, 1),
            grid=CellGrid(
                site.x, site.y, site.cell, np.array(site.layers) if site.layers else None
            ),
            outline=site.outline,
            walls=shapely.GeometryCollection(self.environment.walls),
        )

    def frame_keys(self) -> dict[str, Any]:
        """Return the keys that keep the site as it is, where it now follows from the nodes."""
        given, used = self.scenario.sections.site, self.environment.section
        keys: dict[str, Any] = {}
        if used.crs != given.crs:
            keys["site.crs"] = used.crs
        if used.layers and not given.layers:
            keys["site.layers"] = list(used.layers)
        if not (self.environment.has_outline or self.inputs.raster):
            keys |= {"site.outline": wkt(self.environment.site.outline), "site.cell": used.cell}
        return keys
