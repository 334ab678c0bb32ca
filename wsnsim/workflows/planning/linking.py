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
    sources: Inputs,
    roster: NodeInventory,
    values: dict[str, PerNodeSetting],
    tolerance: Tolerance,
    remarks: Diagnostics,
) -> LinkModel:
    """Return the links that hold both ways, so far with no margin for shadowing."""
    radio = scenario.sections.radio
    if isinstance(radio, DiskRadio):
        return Disk(_by_spot(values["radio.range"], roster), tolerance)
    if isinstance(radio, Ieee802154):
        propagation = propagation_of(radio, sources.floor_plan, scenario.sections.seed, remarks)
        walls = Crossings(propagation.walls) if propagation.walls else None
        powers = _by_spot(values["radio.tx_power"], roster)
        levels = radio.sensitivity, radio.noise_floor
        return PathLoss(replace(propagation, walls=()), walls, powers, *levels, tolerance)
    if isinstance(radio, MeasuredRadio):
        if len(sources.station):
            raise InputError(
                "design.base is a point, which radio.file has no links for; give an id"
            )
        held_out = sources.replay.held_out if sources.replay else frozenset()
        places = roster.places
        chances = measured_chances(scenario, places.ids, held_out | set(roster.known), remarks)
        return Measured.of(places.points, chances, radio.least_delivery)
    return AlwaysLinked()


def _by_spot(values: PerNodeSetting, roster: NodeInventory) -> Lookup:
    places = roster.places
    own = values.of(places.ids)
    if (own == values.default).all():
        return Lookup.constant(values.default)
    return Lookup(spots(places.points), own, values.default)
