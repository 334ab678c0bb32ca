"""Times as people write and read them, such as "10 min", "1 h 30 min", "2 years" and "14:00"."""

import re
from fractions import Fraction

from wsnsim._core.format import significant

HOUR, DAY = 3_600, 86_400
YEAR = 31_557_600
"""365.25 days, of which a month is a twelfth."""
_UNITS = {
    name: Fraction(seconds)
    for seconds, names in {
        "1e-9": "ns nanosecond",
        "1e-6": "us µs μs microsecond",
        "1e-3": "ms millisecond",
        "1": "s sec second",
        "60": "min minute",
        str(HOUR): "h hr hour",
        str(DAY): "d day",
        str(7 * DAY): "w wk week",
        str(YEAR // 12): "mo month",
        str(YEAR): "y yr year",
    }.items()
    for singular in names.split()
    for name in ([singular] if singular[-1] == "s" else [singular, singular + "s"])
}
_PART = re.compile(r"(\d{1,15}(?:\.\d{0,15})?|\.\d{1,15}) *([^\W\d]+)\.?,? *")
_CLOCK = re.compile(r"(?<![\d.:])(\d\d?):([0-5]\d)(?::([0-5]\d(?:\.\d{1,9})?))?$")
_LONGEST_TEXT = 60


def parse_time(text: str, *, of_day: bool = False) -> float:
    """Return the seconds that `text` spells, or raise a ValueError with the cause and the remedy.

    If `of_day`, it may end in a time of day, which counts from midnight.
    """
    text, seconds = " ".join(text.lower().split()), Fraction(0)
    if clock := _CLOCK.search(text):
        if not of_day:
            raise ValueError('is a time of day, not a length of time; write it as "1 h 30 min"')
        hours, minutes, rest = (Fraction(part) for part in clock.groups("0"))
        text, seconds = text[: clock.start()], HOUR * hours + 60 * minutes + rest
    if len(text) > _LONGEST_TEXT or _PART.sub("", text) or not (text or clock):
        example = '"10 min", "2 years" or "14:00"' if of_day else '"10 min" or "2 years"'
        raise ValueError(f"is not a time; give seconds without quotes, or text such as {example}")
    for number, unit in _PART.findall(text):
        if unit not in _UNITS:
            known = "ms, s, min, h, days, weeks, months or years"
            raise ValueError(f'has the unknown unit "{unit}"; use {known}')
        seconds += Fraction(number) * _UNITS[unit]
    return float(seconds)


def typed_time(text: str) -> str | float:
    """Return a time as a scenario states it: a bare number as seconds, and other text as it is."""
    return float(text) if text.replace(".", "", 1).isdecimal() else text


def spell_time(seconds: float) -> str | float:
    """Return a time in the largest unit of which it is a whole number, or else as it is."""
    for unit in "year", "day", "hour", "min":
        count, rest = divmod(Fraction(seconds), _UNITS[unit])
        if count and not rest:
            return f"{count} {unit}{'s' if count > 1 and unit != 'min' else ''}"
    return seconds


def time_span(seconds: float) -> str:
    """Return a length of time in the largest unit of which it has two."""
    for unit, size in ("years", YEAR), ("days", DAY), ("hours", HOUR):
        if seconds >= 2 * size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds:.4g} s"


def period(seconds: float) -> str:
    """Return a time that someone chose, such as "30 min", in the unit that they would use."""
    spelt = spell_time(round(seconds, 3))
    return spelt if isinstance(spelt, str) else time_span(seconds)


def spell_delay(seconds: float) -> str:
    """Return a length of time, in minutes where that reads best."""
    return f"{seconds / 60:.0f} min" if 120 <= seconds < 2 * HOUR else time_span(round(seconds, 1))


def exact_span(seconds: float) -> str:
    """Return a length of time in its two largest units, as in "2 h 10 min"."""
    if (whole := round(seconds)) < 10:
        return f"{seconds:.2g} s"
    if whole < 60 or (whole < 600 and whole % 60):
        return f"{whole // 60} min {whole % 60} s".removeprefix("0 min ")
    hours, minutes = divmod(round(whole / 60), 60)
    if hours >= 72:
        return "{} days {} h".format(*divmod(round(seconds / HOUR), 24)).removesuffix(" 0 h")
    return f"{hours} h {minutes} min".removeprefix("0 h ").removesuffix(" 0 min")


def rough_span(seconds: float) -> str:
    """Return a length of time to two digits, in the largest unit of which it has two."""
    units = (DAY, "days"), (HOUR, "hours"), (60, "min"), (1, "s")
    size, unit = next((each for each in units if seconds >= 2 * each[0]), units[-1])
    return f"{significant(seconds / size, 2):g} {unit}"


def rough_time(seconds: float) -> str:
    """Return a time to wait, such as "about 30 min"."""
    if seconds < 0.95:
        return "under a second"
    step = 60 if seconds >= 95 else 1
    return f"about {rough_span(step * round(seconds / step))}"
