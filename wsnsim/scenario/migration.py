"""Brings a scenario of an earlier format up to the current one, so that it means what it did."""

from wsnsim.results.versions import FORMAT, migrate
from wsnsim.scenario.overrides import Table
from wsnsim.scenario.sections import require_known_format


def migrate_scenario(table: Table) -> Table:
    """Return a scenario's keys in the current format. One that states no format is current."""
    table = {"format": FORMAT} | table
    require_known_format(table["format"])
    return migrate("it", table, {})
