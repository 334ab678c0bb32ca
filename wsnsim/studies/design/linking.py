"""The scenario's own radio, as a rule for links between any points."""

from dataclasses import replace

from wsnsim.base.errors import InputError
from wsnsim.placement.crossings import Crossings
from wsnsim.placement.links import AlwaysLinked, LinkModel
from wsnsim.placement.lookup import Lookup, spots
from wsnsim.placement.radios import Disk, Measured, PathLoss
from wsnsim.placement.tolerance import Tolerance
from wsnsim.radio.disk import DiskRadio
from wsnsim.radio.ieee802154 import Ieee802154
from wsnsim.radio.measured import MeasuredRadio
from wsnsim.scenario.linking import measured_chances, propagation_of
from wsnsim.scenario.loading import Scenario
from wsnsim.scenario.remarks import Remarks
from wsnsim.scenario.sources import Sources
from wsnsim.studies.design.roster import Roster
from wsnsim.studies.design.values import Values


def links_of(
    scenario: Scenario,
    sources: Sources,
    roster: Roster,
    values: dict[str, Values],
    tolerance: Tolerance,
    remarks: Remarks,
) -> LinkModel:
    """Return the links that hold both ways, so far with no margin for shadowing."""
    radio = scenario.sections.radio
    if isinstance(radio, DiskRadio):
        return Disk(_by_spot(values["radio.range"], roster), tolerance)
    if isinstance(radio, Ieee802154):
        propagation = propagation_of(radio, sources.floor_plan, scenario.sections.seed, remarks)
        walls = Crossings(propagation.walls) if propagation.walls else None
        powers = _by_spot(values["radio.tx_power"], roster)
        levels = radio.least_level, radio.noise_floor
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


def _by_spot(values: Values, roster: Roster) -> Lookup:
    places = roster.places
    own = values.of(places.ids)
    if (own == values.default).all():
        return Lookup.constant(values.default)
    return Lookup(spots(places.points), own, values.default)
