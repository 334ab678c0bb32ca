"""A scenario's keys as plain data, from which a front end makes its forms."""

from collections.abc import Mapping
from typing import Any

from wsnsim.scenario.loading import Scenario
from wsnsim.scenario.schema.keys import Key, Shape
from wsnsim.scenario.sections import KINDS, Section, sections_of

__all__ = ["KINDS", "Key", "Section", "Shape", "describe_keys", "describe_sections"]


def describe_sections(
    scenario: Scenario, changes: Mapping[str, Any] | None = None
) -> list[Section]:
    """Describe every key that applies to a scenario, by section.

    Parameters
    ----------
    scenario : Scenario
        Its kinds of field, sensing, radio, MAC and protocol decide which keys there are.
    changes : mapping, optional
        Changes that are not yet made, by dotted key. Only the kinds among them count, so that a
        form can ask for what a new kind requires, such as a raster's file.

    Returns
    -------
    list of Section
        Each key has its label, meaning, unit, shapes and default, and the value that is stated.
    """
    return sections_of(scenario, {key: it for key, it in (changes or {}).items() if key in KINDS})


def describe_keys(scenario: Scenario, changes: Mapping[str, Any] | None = None) -> dict[str, Key]:
    """Return the keys of `describe_sections`, by their dotted names."""
    return {key.name: key for each in describe_sections(scenario, changes) for key in each.keys}
