"""Units of temperature, as headings and cells spell them."""

import re
from collections.abc import Sequence

from wsnsim.base.arrays import Floats

UNITS = ("degC", "degF", "K")

_UNITS = {"c": "degC", "f": "degF", "k": "K", "℃": "degC", "℉": "degF"}
_NAMED = re.compile(
    r"(?:[°º˚]|(?<![a-z])deg(?:rees?)?)[ _.]?([cfk])(?![a-z])|(celsius|fahrenheit|kelvin|℃|℉)", re.I
)
_LETTER = re.compile(r"(?:^|[ _(\[/\d]|temp|temperature)([cfk])[)\]]?$", re.I)
_BRACKETED = re.compile(r" ?[(\[](?:(?:Â?[°º˚]|deg ?)?[CFK]|℃|℉)[)\]]$")


def units_in(texts: Sequence[str]) -> set[str]:
    """Return the units that a row of headings, or some cells, name.

    A bare C, F or K may be a sensor's name, so it counts only if all of them end in it.
    """
    named = [found[1] or found[2] for text in texts if (found := _NAMED.search(text))]
    letters = {found[1].lower() if (found := _LETTER.search(text)) else "" for text in texts}
    if not named and len(letters) == 1:
        named = [letter for letter in letters if letter]
    named += [found[0][-2] for text in texts if (found := _BRACKETED.search(text))]
    return {_UNITS[name[0].lower()] for name in named}


def without_unit(heading: str) -> str:
    """Return "7" for "7 (°C)"."""
    return _BRACKETED.sub("", heading) or heading


def in_celsius(values: Floats, unit: str) -> Floats:
    """Convert from degC, degF or K."""
    return values if unit == "degC" else values - 273.15 if unit == "K" else (values - 32) / 1.8


def from_celsius(values: Floats, unit: str) -> Floats:
    """Convert to degC, degF or K."""
    return values if unit == "degC" else values + 273.15 if unit == "K" else 1.8 * values + 32
