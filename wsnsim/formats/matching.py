"""Pairs the sensors of a log with the nodes of a positions file."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np

from wsnsim.base.arrays import NodeId
from wsnsim.base.errors import InputError
from wsnsim.base.wording import as_typed, counted, listed
from wsnsim.formats.log import Log

_REMARK = re.compile(r"\([^()]*\)|\[[^][]*\]")


def match_ids(log: Log, ids: tuple[NodeId, ...]) -> tuple[Log, tuple[str, ...]]:
    """Return the log of exactly `ids`, and warnings of loose matches and of what has no match."""
    known = {str(name): name for name in ids}
    pairs = {name: known[str(name)] for name in log.ids if str(name) in known}
    exact = len(pairs)
    for key in _letters, _number:
        places = _unique(ids, key)
        taken = set(pairs.values())
        for mark, name in _unique(log.ids, key).items():
            place = places.get(mark)
            if place is None or name in pairs or place in taken:
                continue
            # A7 and B7 are different sensors, but either may be plain 7.
            if key is _letters or _letters(name).isdecimal() or _letters(place).isdecimal():
                pairs[name] = place
    if not pairs:
        raise InputError(
            f"no id of the log ({listed(log.ids, 5)}) is among those of the positions "
            f"({listed(ids, 5)}); make them agree, or name the columns that hold them "
            "(--columns and --node-columns, or the keys `columns`)"
        )
    matched = replace(log, ids=tuple(pairs.get(name, name) for name in log.ids)).of(ids)
    counts = np.bincount(matched.sensor, minlength=len(ids))
    warnings = []
    if loose := [f"{as_typed(a)} as {as_typed(b)}" for a, b in list(pairs.items())[exact:]]:
        warnings.append(f"ids of the log were matched to positions loosely: {listed(loose, 5)}")
    if strays := [name for name in log.ids if name not in pairs]:
        warnings.append(
            f"left out {counted(len(strays), 'sensor')} with no position: {listed(strays)}"
        )
    if silent := [name for name, count in zip(ids, counts, strict=True) if not count]:
        warnings.append(
            f"the log has no readings for {counted(len(silent), 'position')}: {listed(silent)}"
        )
    return matched, tuple(warnings)


def _unique(ids: Iterable[NodeId], key: Callable[[NodeId], str]) -> dict[str, NodeId]:
    """Return the ids by their `key`, without those that share one or have none."""
    groups = defaultdict(list)
    for name in ids:
        groups[key(name)].append(name)
    return {mark: names[0] for mark, names in groups.items() if mark and len(names) == 1}


def _letters(name: NodeId) -> str:
    """Return an id without its case, punctuation, leading zeros and remarks in brackets."""
    words = re.findall(r"^-(?=\d)|\d+|[^\W\d_]+", _REMARK.sub("", str(name)).casefold())
    return " ".join(word.lstrip("0") or "0" for word in words)


def _number(name: NodeId) -> str:
    """Return the one number in an id, if it has just one."""
    numbers = [word for word in _letters(name).split() if word.isdecimal() or word == "-"]
    return numbers[0] if len(numbers) == 1 else ""
