"""Units of temperature and of length, as headings, cells and attributes spell them."""

import re
from collections.abc import Sequence
from functools import lru_cache

from wsnsim._core.units import SCALES
from wsnsim.io.tables.headings import words

DEGREE = r"(?:Â?[°º˚]|&deg;|[*?\ufffd¡∞ø]|(?<![^\W\d_])['^]|(?<![^\W\d_])(?-i:o))"
"""The degree sign, what is typed in its place, and what a wrong encoding makes of it."""

_TEMPERATURES = {name: unit for unit, scale in SCALES.items() for name in scale.names}
_NAMED = re.compile(
    rf"(?:{DEGREE}|(?<![a-z])(?:deg(?:rees?)?|grad)\.?)[ _]?((?-i:[CFK]))(?![a-z'])"
    r"|(?:[°º˚]|(?<![a-z])deg(?:rees?)?)[ _.]?([cfk])(?![a-z])"
    r"|(celsius|centigrade|fahrenheit|kelvin|℃|℉)"
    r"|temp[a-z]*[ ,.]*[(\[]([cfk])[)\]]|temp_?([cfk])_(?:avg|mean|smp)",
    re.I,
)
_LETTER = re.compile(r"(?:^|[ _(\[/\d]|temp|temperature)([cfk])[)\]]?$", re.I)
_BRACKETED = re.compile(rf",? ?[(\[](?:{DEGREE} ?|deg\.? ?)?([CFK℃℉])[)\]]$")

_FEET = "(?:ft|foot|feet|fuss|fuß|pies|pieds)"
_METRES = "met(?:er|re|ro)s?|mètres?"
_SURVEY_FEET = rf"u ?s ?(?:survey ?|s)?{_FEET}|(?:survey ?|s){_FEET}|{_FEET} ?u ?s(?: survey)?"
_LENGTHS = {
    _SURVEY_FEET: 1200 / 3937,
    rf"(?:international |intl? ?|i)?{_FEET}(?: intl?| international)?": 0.3048,
    rf"kms?|kilo(?:{_METRES})": 1000.0,
    rf"dm|deci(?:{_METRES})": 0.1,
    rf"cm|centi(?:{_METRES})": 0.01,
    rf"mm|milli(?:{_METRES})": 0.001,
    r"yds?|yards?": 0.9144,
    r"nmi|nautical miles?": 1852.0,
    r"mi|miles?": 1609.344,
    r"inch|inches|in$": 0.0254,
    rf"m|{_METRES}": 1.0,
}


def temperature_unit(spelling: str) -> str | None:
    """Return degC, degF or K for a unit such as "degrees_C", or None if it is none of them."""
    return _TEMPERATURES.get(re.sub(r"deg(rees?)?|[°º_.\s]", "", spelling.lower()))


def units_in(texts: Sequence[str], *, bare_letters: bool = True) -> set[str]:
    """Return the units of temperature that a row of headings, or some cells, name.

    A bare C, F or K may be a sensor's name, so it counts only if all of them end in it, and
    only with `bare_letters`.
    """
    named = [found[found.lastindex or 0] for text in texts if (found := _NAMED.search(text))]
    if bare_letters:
        letters = {found[1].lower() if (found := _LETTER.search(text)) else "" for text in texts}
        if not named and len(letters) == 1:
            named = [letter for letter in letters if letter]
        named += [found[1] for text in texts if (found := _BRACKETED.search(text))]
    return {_TEMPERATURES[name.casefold()] for name in named if name.casefold() in _TEMPERATURES}


def without_unit(heading: str) -> str:
    """Return "7" for "7 (°C)"."""
    return _BRACKETED.sub("", heading) or heading


@lru_cache(maxsize=1_024)
def split_length(heading: str) -> tuple[frozenset[str], float | None]:
    """Return a heading's words but for its unit of length, and the metres in any such unit."""
    text = " ".join(words(re.sub(r"[(\[]['′][)\]]", " ft", heading)))
    for spelling, metres in _LENGTHS.items():
        # A multiple, as in "1000 m" or "100km". Other numbers belong to names such as "UTM 32".
        if found := re.search(rf"\b(?:(10{{1,6}}) ?)?(?:{spelling})\b", text):
            rest = f"{text[: found.start()]} {text[found.end() :]}"
            return frozenset(rest.split()), metres * float(found[1] or 1)
    return frozenset(text.split()), None


def metres_in(unit: str) -> float | None:
    """Return the size of a unit of length, or None if it is not one."""
    rest, metres = split_length(unit)
    return None if rest else metres
