"""The design problem: the goal, and the site, nodes, prior and radio that a scenario gives."""

import numbers
from dataclasses import dataclass

from wsnsim._core.errors import InputError
from wsnsim._core.settings import LARGEST, SMALLEST
from wsnsim.field.model import FieldModel
from wsnsim.geometry.site import Outline
from wsnsim.placement.constraints import Constraints
from wsnsim.placement.objectives.objective import Targets
from wsnsim.results.grid import Grid
from wsnsim.results.layers import MapZone
from wsnsim.scenario.build.environment import Environment
from wsnsim.scenario.build.inputs import Diagnostics, Inputs
from wsnsim.scenario.build.problem import grid_of
from wsnsim.scenario.loading import Scenario
from wsnsim.workflows.planning.build.inventory import NodeInventory


@dataclass(frozen=True)
class DesignGoal:
    """The best places for `sensors`, the cheapest plan for a `target_error`, or a score.

    With none of these, it is the cheapest plan that meets the scenario's requirements.
    """

    sensors: int | None
    target_error: float | None
    evaluate: bool

    def __post_init__(self) -> None:
        sensors, target = self.sensors, self.target_error
        if (sensors is not None) + (target is not None) + bool(self.evaluate) > 1:
            raise InputError("give just one of `sensors`, `target_error` and `evaluate`")
        if isinstance(sensors, bool) or not isinstance(sensors, numbers.Integral | None):
            raise InputError(f"`sensors` = {sensors!r} is not a whole number; give one, like 20")
        is_number = isinstance(target, numbers.Real)
        if target is not None and not (is_number and SMALLEST <= target <= LARGEST):
            raise InputError(f"`target_error` = {target} is not an error; give a number above 0")

    @property
    def to_requirements(self) -> bool:
        """Whether the plan is the cheapest that meets the scenario's requirements."""
        return self.sensors is None and self.target_error is None and not self.evaluate

    @property
    def stored(self) -> dict[str, object]:
        return {
            "sensors": None if self.sensors is None else int(self.sensors),
            "target_error": None if self.target_error is None else float(self.target_error),
            "evaluate": bool(self.evaluate),
        }


@dataclass(frozen=True)
class DesignProblem:
    """A goal, and the built objects that planning needs."""

    goal: DesignGoal
    scenario: Scenario
    """With every default that could depend on the nodes written out."""
    inputs: Inputs
    environment: Environment
    prior: FieldModel | None
    """None for whole-field sensing."""
    inventory: NodeInventory
    constraints: Constraints
    zones: tuple[tuple[Outline, float], ...]
    targets: Targets
    noise: float
    """The variance of a new sensor's own noise, at the most."""
    diagnostics: Diagnostics

    @property
    def map_zones(self) -> list[MapZone]:
        """The barred areas and the weighted ones, as a map shows them."""
        return [*map(MapZone, self.constraints.no_mount), *(MapZone(*zone) for zone in self.zones)]

    @property
    def grid(self) -> Grid:
        """The site's cells, as results hold them."""
        return grid_of(self.environment.site, self.environment.unit, self.inputs.projection)


def rounding_variance(scenario: Scenario) -> float:
    """Return the variance that a thermometer's resolution adds to its noise."""
    return getattr(scenario.sections.sensing, "resolution", 0) ** 2 / 12
