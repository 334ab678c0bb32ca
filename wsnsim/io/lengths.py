"""Units of length, as headings and attributes spell them."""

import re

from wsnsim.io.tables.headings import words

_FEET = "(?:ft|foot|feet|fuss|fuß|pies|pieds)"
_METRES = "met(?:er|re|ro)s?|mètres?"
_LENGTHS = {
    rf"(?:us|u s) ?(?:survey ?|s)?{_FEET}|(?:survey ?|s){_FEET}|{_FEET} ?(?:us|u s)(?: survey)?": (
        1200 / 3937
    ),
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


def split_length(heading: str) -> tuple[list[str], float | None]:
    """Return a heading's words but for its unit of length, and the metres in any such unit."""
    text = " ".join(words(re.sub(r"[(\[]['′][)\]]", " ft", heading)))
    for spelling, metres in _LENGTHS.items():
        # A multiple, as in "1000 m" or "100km". Other numbers belong to names such as "UTM 32".
        if found := re.search(rf"\b(?:(10{{1,6}}) ?)?(?:{spelling})\b", text):
            rest = f"{text[: found.start()]} {text[found.end() :]}".split()
            return rest, metres * float(found[1] or 1)
    return text.split(), None


def metres_in(unit: str) -> float | None:
    """Return the size of a unit of length, or None if it is not one."""
    rest, metres = split_length(unit)
    return None if rest else metres
