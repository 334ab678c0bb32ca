"""Pairs the sensors of a log with the nodes of a positions file."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import replace

from wsnsim._core.arrays import NodeId
from wsnsim._core.errors import InputError
from wsnsim._core.format import as_typed, counted, listed
from wsnsim.io.logs.log import Log

_BRACKETS = re.compile(r"\([^()]*\)|\[[^][]*\]")


def pair_ids(log: Log, ids: tuple[NodeId, ...]) -> dict[NodeId, NodeId]:
    """Return, for each id of the log that has one, its match among `ids`, or else its alias's."""
    pairs = _pair(log.ids, ids)
    rest = {log.aliases[str(n)]: n for n in log.ids if n not in pairs and str(n) in log.aliases}
    free = tuple(set(ids) - set(pairs.values())) if rest else ()
    return pairs | {rest[str(alias)]: place for alias, place in _pair(tuple(rest), free).items()}


def _pair(logged: tuple[NodeId, ...], ids: tuple[NodeId, ...]) -> dict[NodeId, NodeId]:
    known = {str(name): name for name in ids}
    pairs = {name: known[str(name)] for name in logged if str(name) in known}
    ours, theirs = _spellings(logged), _spellings(ids)
    for key in str, _number:
        places = _unique(theirs, key)
        taken = set(pairs.values())
        for token, name in _unique(ours, key).items():
            place = places.get(token)
            if place is None or name in pairs or place in taken:
                continue
            # A7 and B7 are different sensors, but either may be plain 7.
            if key is str or ours[name].isdecimal() or theirs[place].isdecimal():
                pairs[name] = place
    return pairs


def match_ids(log: Log, ids: tuple[NodeId, ...]) -> tuple[Log, tuple[str, ...]]:
    """Return the log of exactly `ids`, and warnings of loose matches and of what has no match."""
    pairs = pair_ids(log, ids)
    if not pairs:
        raise InputError(
            f"no id of the log ({listed(log.ids, 5)}) is among those of the positions "
            f"({listed(ids, 5)}); make them agree, or name the columns that hold them "
            "(`columns` and `node_columns`, or the keys columns in a scenario)"
        )
    matched = replace(log, ids=tuple(pairs.get(name, name) for name in log.ids)).select(ids)
    warnings = []
    if loose := [f"{as_typed(a)} as {as_typed(b)}" for a, b in pairs.items() if str(a) != str(b)]:
        warnings.append(f"ids of the log were matched to positions loosely: {listed(loose, 5)}")
    if unplaced := [name for name in log.ids if name not in pairs]:
        count = counted(len(unplaced), "sensor")
        warnings.append(f"left out {count} with no position: {listed(unplaced)}")
    if silent := [ids[k] for k, own in enumerate(matched.spans) if own.start == own.stop]:
        count = counted(len(silent), "position")
        warnings.append(f"the log has no readings for {count}: {listed(silent)}")
    return matched, tuple(warnings)


def _unique(spellings: dict[NodeId, str], key: Callable[[str], str]) -> dict[str, NodeId]:
    """Return the ids by their spelling's `key`, without those that share one or have none."""
    groups = defaultdict(list)
    for name, spelling in spellings.items():
        groups[key(spelling)].append(name)
    return {token: names[0] for token, names in groups.items() if token and len(names) == 1}


def _spellings(ids: tuple[NodeId, ...]) -> dict[NodeId, str]:
    """Return each id normalised, without its brackets. Temp(1) and Temp(2) keep only those."""
    stems = {name: _normalise(_BRACKETS.sub("", str(name))) for name in ids}
    counts = Counter(stems.values())
    for name, stem in stems.items():
        if counts[stem] > 1 and not re.search(r"\d", stem):
            stems[name] = _normalise(" ".join(_BRACKETS.findall(str(name)))) or stem
    return stems


def _normalise(name: str) -> str:
    """Return an id without its case, punctuation and leading zeros."""
    words = re.findall(r"^-(?=\d)|\d+|[^\W\d_]+", name.casefold())
    return " ".join(word.lstrip("0") or "0" for word in words)


def _number(spelling: str) -> str:
    """Return the one number in an id, if it has just one."""
    numbers = [word for word in spelling.split() if word.isdecimal() or word == "-"]
    return numbers[0] if len(numbers) == 1 else ""
