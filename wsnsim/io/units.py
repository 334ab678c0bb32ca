"""Units of temperature, as headings and cells spell them."""

import re
from collections.abc import Sequence

from wsnsim._core.arrays import Floats

UNITS = ("degC", "degF", "K")

_UNITS = {"c": "degC", "f": "degF", "k": "K", "℃": "degC", "℉": "degF"}
DEGREE = r"(?:Â?[°º˚]|&deg;|[*?\ufffd¡∞ø]|(?<![^\W\d_])['^]|(?<![^\W\d_])(?-i:o))"
"""The sign, what is typed in its place, and what a wrong encoding makes of it."""
_NAMED = re.compile(
    rf"(?:{DEGREE}|(?<![a-z])(?:deg(?:rees?)?|grad)\.?)[ _]?((?-i:[CFK]))(?![a-z'])"
    r"|(?:[°º˚]|(?<![a-z])deg(?:rees?)?)[ _.]?([cfk])(?![a-z])"
    r"|(celsius|centigrade|fahrenheit|kelvin|℃|℉)"
    r"|temp[a-z]*[ ,.]*[(\[]([cfk])[)\]]|temp_?([cfk])_(?:avg|mean|smp)",
    re.I,
)
_LETTER = re.compile(r"(?:^|[ _(\[/\d]|temp|temperature)([cfk])[)\]]?$", re.I)
_BRACKETED = re.compile(rf",? ?[(\[](?:(?:{DEGREE} ?|deg\.? ?)?[CFK]|℃|℉)[)\]]$")


def units_in(texts: Sequence[str]) -> set[str]:
    """Return the units that a row of headings, or some cells, name.

    A bare C, F or K may be a sensor's name, so it counts only if all of them end in it.
    """
    named = [found[found.lastindex or 0] for text in texts if (found := _NAMED.search(text))]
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
