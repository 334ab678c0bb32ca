"""The scenario's own radio, as a rule for links between any points."""

from dataclasses import replace

from wsnsim._core.errors import InputError
from wsnsim.placement.links.lookup import Lookup, spots
from wsnsim.placement.links.model import AlwaysLinked, LinkModel
from wsnsim.placement.links.radios import Disk, Measured, PathLoss
from wsnsim.placement.links.tolerance import Tolerance
from wsnsim.radio.ideal.disk import DiskRadio
from wsnsim.radio.ideal.measured import MeasuredRadio
from wsnsim.radio.ieee802154.radio import Ieee802154
from wsnsim.radio.propagation.crossings import Crossings
from wsnsim.scenario.build.diagnostics import Diagnostics
from wsnsim.scenario.build.inputs import Inputs
from wsnsim.scenario.build.radio import measured_chances, propagation_of
from wsnsim.scenario.loading import Scenario
from wsnsim.workflows.planning.inventory import NodeInventory
from wsnsim.workflows.planning.per_node import PerNodeSetting


def links_of(
    scenario: Scenario,
    inputs: Inputs,
    inventory: NodeInventory,
    values: dict[str, PerNodeSetting],
    tolerance: Tolerance,
    diagnostics: Diagnostics,
) -> LinkModel:
    """Return the links that hold both ways, so far with no margin for shadowing."""
    radio = scenario.sections.radio
    if isinstance(radio, DiskRadio):
        return Disk(_by_spot(values["radio.range"], inventory), tolerance)
    if isinstance(radio, Ieee802154):
        propagation = propagation_of(radio, inputs.floor_plan, scenario.sections.seed, diagnostics)
        walls = Crossings(propagation.walls) if propagation.walls else None
        powers = _by_spot(values["radio.tx_power"], inventory)
        levels = radio.sensitivity, radio.noise_floor
        return PathLoss(replace(propagation, walls=()), walls, powers, *levels, tolerance)
    if isinstance(radio, MeasuredRadio):
        if len(inputs.base_point):
            raise InputError(
                "design.base is a point, which radio.file has no links for; give an id"
            )
        held_out = inputs.replay.held_out if inputs.replay else frozenset()
        places = inventory.places
        chances = measured_chances(
            scenario, places.ids, held_out | set(inventory.known), diagnostics
        )
        return Measured.of(places.positions, chances, radio.least_delivery)
    return AlwaysLinked()


def _by_spot(values: PerNodeSetting, inventory: NodeInventory) -> Lookup:
    places = inventory.places
    own = values.of(places.ids)
    if (own == values.default).all():
        return Lookup.constant(values.default)
    return Lookup(spots(places.positions), own, values.default)
