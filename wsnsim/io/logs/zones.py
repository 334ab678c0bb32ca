"""Time zones, as the cells and headings of a log name them."""

import re
from functools import cache
from typing import NamedTuple
from zoneinfo import available_timezones

_REGIONS: dict[str, tuple[float, *tuple[str, ...]]] = {
    "Europe/Berlin": (1, "cet cest", "mez mesz"),
    "Europe/London": (0, "gmt bst", "wet west"),
    "Europe/Athens": (2, "eet eest"),
    "America/St_Johns": (-3.5, "nst ndt"),
    "America/Halifax": (-4, "ast adt"),
    "America/New_York": (-5, "est edt"),
    "America/Chicago": (-6, "cst cdt"),
    "America/Denver": (-7, "mst mdt"),
    "America/Los_Angeles": (-8, "pst pdt"),
    "America/Anchorage": (-9, "akst akdt"),
    "Australia/Adelaide": (9.5, "acst acdt"),
    "Australia/Sydney": (10, "aest aedt"),
    "Pacific/Auckland": (12, "nzst nzdt"),
}
"""The hours from UTC in winter, and the abbreviations for winter and summer."""
_SEASONS = {
    name: (region, hours + summer)
    for region, (hours, *pairs) in _REGIONS.items()
    for pair in pairs
    for summer, name in enumerate(pair.split())
}
HOURS = {name: hours for name, (_, hours) in _SEASONS.items()}
"""From UTC, by abbreviation."""
HOURS |= {"z": 0, "utc": 0, "sast": 2, "msk": 3, "awst": 8, "hkt": 8, "sgt": 8, "jst": 9, "kst": 9}
HOURS |= {"brt": -3, "hst": -10}

_IN_WORDS = {
    r"central europe(an)? (summer|daylight)": "cest",
    r"central europe(an)?": "cet",
    r"eastern europe(an)? (summer|daylight)": "eest",
    r"eastern europe(an)?": "eet",
    r"british summer": "bst",
    **{
        rf"(?<!australian )(?<!aus ){name} {season}": f"{name[0]}{season[0]}t"
        for name in ("atlantic", "eastern", "central", "mountain", "pacific")
        for season in ("standard", "daylight")
    },
}


class Zone(NamedTuple):
    """What a heading says of its times. With only a `region`, they follow its clocks."""

    offset: float | None = None
    """In seconds from UTC."""
    region: str | None = None


def zone_in(heading: str) -> Zone:
    """Read a heading such as "Time, GMT+02:00", "Date-Time (CET/CEST)" or "Time (Asia/Tokyo)"."""
    if found := re.search(
        r"(?<![a-z])(?:utc|gmt) ?([-+−]) ?(1[0-4]|0?\d)(?::?([0-5]\d))?", heading, re.I
    ):
        return Zone(
            (1 if found[1] == "+" else -1) * (int(found[2]) * 3600 + int(found[3] or 0) * 60)
        )
    for name in re.findall(r"[A-Z][a-z]+(?:/[A-Z][\w-]+)+", heading):
        if name in _known_regions():
            return Zone(region=name)
    # In lower case, "west" and "est" are as likely to be words.
    words = re.findall(r"[a-z]{3,}", heading, re.I)
    names = [w.lower() for w in words if w.isupper() or w.lower() not in ("west", "wet", "est")]
    names = [name for name in names if name in HOURS]
    names += [short for long, short in _IN_WORDS.items() if re.search(long, heading, re.I)][:1]
    if not names:
        return Zone()
    regions = {_SEASONS[name][0] if name in _SEASONS else None for name in names}
    region = regions.pop() if len(regions) == 1 else None
    if region and len({HOURS[name] for name in names}) > 1:
        return Zone(region=region)
    return Zone(3600 * HOURS[names[0]], region)


_known_regions = cache(available_timezones)
