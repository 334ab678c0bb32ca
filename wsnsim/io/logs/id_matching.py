"""Pairs the sensors of a log with the nodes of a positions file, wherever a match is unique."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

from wsnsim._core.arrays import NodeId
from wsnsim.io.logs.quantities import GENERIC, is_other

LOOSELY = "part of the name"
_WAYS = "same id", "spelling", "without prefix or quantity", LOOSELY
_WORD = re.compile(r"^-(?=\d)|(?=[a-f]*\d)(?=\d*[a-f])[\da-f]{8,}|\d+|[^\W\d_]+|%")
_STAMP = re.compile(
    r"(?:(?<=-)(?:starts|ends)-)?"
    r"(?<!\d)(?:(?:19|20)\d\d([-_.]?)[01]\d\1[0-3]\d|\d\d?([-_.])\d\d?\2(?:19|20)\d\d)"
    r"(?:[-_ T.]?(?!\d{4}[-_.]\d)\d\d(?:[-_.:]?\d\d){1,2})?"
    r"(?: [A-Z]{3,4})?(?: \(Data.*\)|_\d$)?(?!\d)"
)
"""When a logger was read, as programs add it to a file's name."""
_PLAIN = re.compile(rf"{GENERIC.pattern}|sensor|node|mote|logger|probe|station|avg|starts|ends")
_SERIAL_DIGITS, _MOST_WORDS = 5, 12

Words = tuple[str, ...]


class Match(NamedTuple):
    """A sensor's position, which of its names found that, and how."""

    position: NodeId
    name: str
    by: str


def match_ids(sensors: Sequence[Sequence[str]], ids: Sequence[NodeId]) -> dict[int, Match]:
    """Return the matches of `sensors`, by their index. Each has some names, the likeliest first.

    Sensors share a position only under one name, as the downloads of one logger do.
    """
    known = {str(each): each for each in ids}
    matches: dict[int, Match] = {}
    owners: dict[str, str] = {}
    for rank, by in product(range(max(map(len, sensors), default=0)), _WAYS):
        given = {k: own[rank] for k, own in enumerate(sensors) if own[rank:] and k not in matches}
        names = {k: without_stamps(name, known) for k, name in given.items()}
        pairs = set(_pairs(set(names.values()), list(known), by)) if names else set()
        by_name, by_place = (Counter(pair[side] for pair in pairs) for side in (0, 1))
        unique = {name: place for name, place in pairs if by_name[name] == by_place[place] == 1}
        for k, name in names.items():
            if name in unique and owners.setdefault(unique[name], name) == name:
                matches[k] = Match(known[unique[name]], given[k], by)
    return matches


def without_stamps(name: str, known: dict[str, NodeId]) -> str:
    """Return a name without the time of its download, unless that is one of the `known` ids."""
    if name in known:
        return name
    return _STAMP.sub(lambda stamp: stamp[0] * (stamp[0] in known), name).strip(" _-") or name


def _pairs(names: set[str], places: list[str], by: str) -> Iterator[tuple[str, str]]:
    """Yield each name with each place that it could mean."""
    key = {"same id": lambda name: (name,), "spelling": _words}.get(by, _telling_words)
    ours = {name: key(name) for name in names}
    theirs: dict[Words, list[str]] = {}
    for place in places:
        theirs.setdefault(key(place), []).append(place)
    if by != LOOSELY:
        yield from ((n, place) for n in names if ours[n] for place in theirs.get(ours[n], ()))
        return
    # A number that most names have is a model's, as in T107(1) and T107(2).
    counts = Counter(word for terms in ours.values() for word in set(terms))
    shared = {word for word, count in counts.items() if count > max(1, len(names) / 2)}
    for name in (name for name in names if not is_other(name)):
        terms = ours[name][:_MOST_WORDS]
        numbers = set(filter(str.isdecimal, terms)) - shared
        parts = [terms[a:b] for b in range(len(terms) + 1) for a in range(b)]
        parts = [part for part in parts if part in theirs and not _is_chance(part, numbers)]
        longest = [part for part in parts if len(part) == max(map(len, parts))]
        yield from ((name, place) for part in longest for place in theirs[part])
    # A7 and B7 are different sensors, but either may be plain 7.
    plain = {terms: name for name, terms in ours.items()}
    for terms, found in theirs.items():
        if len(number := tuple(filter(str.isdecimal, terms))) == 1 and number in plain:
            yield from ((plain[number], place) for place in found)


def _is_chance(part: Words, numbers: set[str]) -> bool:
    """Say whether `part` of a name is just a short number, among other `numbers` of that name."""
    return part[0].isdecimal() and len("".join(part)) < _SERIAL_DIGITS and bool(numbers - {*part})


def _words(name: str) -> Words:
    """Return a name without its case, punctuation and leading zeros."""
    return tuple(word.lstrip("0") or "0" for word in _WORD.findall(name.casefold()))


def _telling_words(name: str) -> Words:
    """Return its words but for those such as "sensor" and "temperature". A letter may be a name."""
    terms = _words(re.sub(r"[(\[]?°[CF][)\]]?", "", name))
    return tuple(word for word in terms if len(word) == 1 or not _PLAIN.fullmatch(word))
