"""A scenario's keys as plain data, from which a front end makes its forms."""

from collections.abc import Mapping
from typing import Any

from wsnsim._core.settings import Settings
from wsnsim.scenario.loading import Scenario
from wsnsim.scenario.schema.keys import Key, Shape, split_meaning
from wsnsim.scenario.sections import KINDS, Section, sections_of

__all__ = [
    "KINDS",
    "Key",
    "Section",
    "Shape",
    "describe_sections",
    "split_meaning",
    "with_new_defaults",
]


def describe_sections(
    written: Mapping[str, Any],
    changes: Mapping[str, Any] | None = None,
    scenario: Scenario | None = None,
) -> list[Section]:
    """Describe every key that applies to a scenario, by section.

    Parameters
    ----------
    written : mapping
        The scenario as its TOML has it, valid or not. Its kinds of field, sensing, radio, MAC and
        protocol, stated or implied, decide which keys there are.
    changes : mapping, optional
        Changes that are not yet made, by dotted key. So a form can ask for what a new kind
        requires, such as a raster's file.
    scenario : Scenario, optional
        The same scenario, loaded. A protocol of the user's own has no keys without it, since this
        function imports nothing.

    Returns
    -------
    list of Section
        Each key has its label, meaning, unit, shapes and default, and the value that is written.
    """
    changes = changes or {}
    is_loaded = scenario and changes.get("protocol.kind", scenario.kind) == scenario.kind
    protocol = scenario.protocol.Settings if scenario and is_loaded else Settings
    return sections_of(written, changes, protocol)


def with_new_defaults(written: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """Return `changes`, and remove each key that only repeats a default which a new kind changes.

    `new` writes every default out. Otherwise LoRaWAN would keep the noise floor of 802.15.4.
    """
    kinds = {name: kind for name, kind in changes.items() if name in KINDS}
    before, after = (
        {key.name: key for section in sections_of(written, it) for key in section.keys}
        for it in ({}, kinds)
    )
    stale = (
        name
        for name, key in before.items()
        if name in after and key.value == key.default != after[name].default
    )
    return dict.fromkeys(stale) | dict(changes)
