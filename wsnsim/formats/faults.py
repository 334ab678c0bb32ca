"""Finds the readings that no sound thermometer gave. Every size here is in degrees Celsius."""

from dataclasses import replace
from enum import IntEnum

import numpy as np
import pandas as pd

from wsnsim.base.arrays import Bools, Floats, Ints
from wsnsim.base.wording import counted, listed
from wsnsim.formats.log import Log
from wsnsim.formats.units import in_celsius

_SENTINELS = (
    *(-9999, -999.9, -999, -196.6, -127, -99.99, -99.9, -99, -88.8),
    *(85, 99.9, 185, 255, 327.67, 999, 999.9, 3276.7, 6553.5, 9999, 32767, 65535),
)
"""What loggers write in place of a reading, in any unit."""
_AIR = (-90.0, 70.0)
_POSSIBLE = (-273.0, 2_000.0)
_REACH = 60.0
"""From the usual reading, if that goes beyond `_AIR`."""
_JUMP = 5.0
_RUN = 20
_PEERS = 9
_NEAR = 10
_SAMPLE = 20_000


class Fault(IntEnum):
    """The kinds of fault, named as the columns of the table. A sound reading has 0."""

    IMPOSSIBLE = 1
    SPIKES = 2
    STUCK = 3


def find_faults(log: Log) -> Ints:
    """Return each reading's `Fault`, or 0. Each test sees only what the ones before it left."""
    written, log = log.values, replace(log, values=in_celsius(log.values, log.unit))
    faults = np.zeros(len(written), np.int64)
    faults[_impossible(log, written)] = Fault.IMPOSSIBLE
    for kind, find in (Fault.STUCK, _stuck), (Fault.SPIKES, _spikes):
        if not faults.any():
            faults[find(log)] = kind
        elif not faults.all():
            faults[np.flatnonzero(faults == 0)[find(log.keeping(faults == 0))]] = kind
    faults[_erratic(log, faults)] = Fault.SPIKES
    return faults


def fault_table(log: Log, faults: Ints, among: Bools) -> pd.DataFrame:
    """Count each sensor's readings `among` those of the log, and their faults."""
    counts = np.bincount((4 * log.sensor + faults)[among], minlength=4 * len(log.ids)).reshape(
        -1, 4
    )
    columns = {kind.name.lower(): counts[:, kind] for kind in Fault}
    return pd.DataFrame({"readings": counts.sum(axis=1), **columns}, pd.Index(log.ids, name="id"))


def fault_lines(table: pd.DataFrame, *, kept: bool) -> list[str]:
    """Return a warning for each kind of fault that was found, with the worst sensors first."""
    lines = []
    nouns = {"impossible": "impossible reading", "spikes": "spike", "stuck": "stuck reading"}
    for column, noun in nouns.items():
        counts = table[column][table[column] > 0].sort_values(ascending=False, kind="stable")
        if len(counts):
            sensors = listed([f"sensor {name} ({count:,})" for name, count in counts.items()])
            lines.append(
                f"{'kept' if kept else 'left out'} {counted(counts.sum(), noun)}: {sensors}"
            )
    return lines


def _series(log: Log) -> list[slice]:
    cuts = np.searchsorted(log.sensor, np.arange(len(log.ids) + 1)).tolist()
    return list(map(slice, cuts[:-1], cuts[1:]))


def _impossible(log: Log, written: Floats) -> Bools:
    """Find values beyond the weather, and far from what this log or this sensor usually reads."""
    values = log.values
    wrong = (values < _POSSIBLE[0]) | (values > _POSSIBLE[1])
    step = len(values) // _SAMPLE + 1
    sample = values[::step][~wrong[::step] & ~np.isin(written[::step], _SENTINELS)]
    if not len(sample):
        return wrong
    usual = np.median(sample)
    reach = max(_REACH, 10 * np.median(np.abs(sample - usual)))
    far = np.flatnonzero((values < usual - reach) | (values > usual + reach))
    far = far[(values[far] < _AIR[0]) | (values[far] > _AIR[1]) | np.isin(written[far], _SENTINELS)]
    series = _series(log)
    for sensor in np.unique(log.sensor[far]):
        own, rows = (
            series[sensor],
            far[slice(*np.searchsorted(far, (series[sensor].start, series[sensor].stop)))],
        )
        middle = np.quantile(values[own], 0.5, method="lower")
        # A probe in an oven is far from the rest, but it lives there, and its readings vary.
        lives_there = not _AIR[0] <= middle <= _AIR[1] and np.mean(values[own] == middle) < 0.25
        wrong[rows] |= (
            np.abs(values[rows] - middle) > reach if lives_there and np.isfinite(middle) else True
        )
    return wrong


def _stuck(log: Log) -> Ints:
    """Find runs of one value that are long for their sensor, while the temperature moved on."""
    values, none = log.values, np.empty(0, np.int64)
    fresh = np.append(True, (values[1:] != values[:-1]) | (log.sensor[1:] != log.sensor[:-1]))
    starts = np.flatnonzero(fresh)
    lengths = np.diff(starts, append=len(values))
    if not len(long := np.flatnonzero(lengths >= _RUN)):
        return none
    series, owners = _series(log), log.sensor[starts]
    habits = [_habit(values[own]) for own in series]
    if not any(habits):
        return none
    common = np.median([habit for habit in habits if habit], axis=0)
    stuck = np.zeros(len(starts), bool)
    for run in long:
        resolution, usual = habits[owners[run]] or common
        if lengths[run] >= 15 * usual:
            rows = slice(starts[run], starts[run] + lengths[run])
            moved = _movement(log, series, rows, alone=lengths[run] >= 100 * usual)
            stuck[run] = moved >= max(0.3, 10 * resolution)
    # A sensor that has stuck on a value also drops to it for moments.
    levels = values[starts]
    jumps = np.abs(np.diff(levels, prepend=levels[0], append=levels[-1])) > _JUMP / 2
    for sensor, level in set(zip(owners[stuck], levels[stuck], strict=True)):
        own = slice(*np.searchsorted(owners, (sensor, sensor + 1)))
        stuck[own] |= (levels[own] == level) & (jumps[:-1] | jumps[1:])[own]
    return np.flatnonzero(np.repeat(stuck, lengths))


def _habit(values: Floats) -> tuple[float, float] | None:
    """Return a sensor's resolution and its usual run of one value, unless it hardly moves."""
    steps = np.abs(np.diff(values))
    changes = np.flatnonzero(steps)
    if len(changes) < 2:
        return None
    lengths = np.diff(changes, prepend=-1, append=len(steps))
    return float(steps[changes].min()), float(np.quantile(lengths, 0.75, method="lower"))


def _movement(log: Log, series: list[slice], rows: slice, *, alone: bool) -> float:
    """Return how far most other sensors moved during `rows`.

    If the sensor may be judged `alone`, how far it moved itself around them counts too.
    """
    sensor, period = log.sensor[rows.start], log.seconds[[rows.start, rows.stop - 1]]
    ranges = []
    for other in series[:sensor][-_PEERS:] + series[sensor + 1 :][:_PEERS]:
        first, last = np.searchsorted(log.seconds[other], period)
        if last - first > 1:
            ranges.append(np.ptp(log.values[other][first:last]))
    moved = sorted(ranges)[len(ranges) // 2] if ranges else 0.0
    if not alone:
        return moved
    own, length = series[sensor], rows.stop - rows.start
    sides = log.values[own.start : rows.start][-length:], log.values[rows.stop : own.stop][:length]
    return max(moved, min((np.ptp(side) for side in sides if len(side)), default=0.0))


def _spikes(log: Log) -> Ints:
    """Find one or two readings that leap away from those on both sides, at a sensor on its own."""
    found = [own.start + _leaps(log.seconds[own], log.values[own]) for own in _series(log)]
    return _unshared(log, np.concatenate(found))


def _leaps(seconds: Floats, values: Floats) -> Ints:
    """Find one sensor's readings that are far from the median of the five around them."""
    steps = np.abs(np.diff(values))
    leaps = np.flatnonzero(steps > _JUMP)
    if len(values) < 5 or not len(leaps):
        return leaps[:0]
    rows, last = np.union1d(leaps, leaps + 1), len(values) - 1
    around = last - np.abs(last - np.abs(rows[:, None] + np.arange(-2, 3)))  # mirrored at the ends
    height = values[rows] - np.median(values[around], axis=1)
    # A sensor in the sun drops towards its usual reading when a shadow passes.
    shaded = (height < 0) & (values[rows] > _usual(values))
    least = np.maximum(np.where(shaded, 2 * _JUMP, _JUMP), 10 * _usual(steps))
    # After a long silence, any value is plausible.
    watched = np.abs(np.diff(seconds[around[:, 1:4]])).max(axis=1) <= 10 * _usual(np.diff(seconds))
    return rows[watched & (np.abs(height) > least)]


def _usual(values: Floats) -> float:
    """Return the median of a sample."""
    sample = np.sort(values[:: len(values) // 1_000 + 1])
    return float(sample[len(sample) // 2])


def _unshared(log: Log, rows: Ints) -> Ints:
    """Drop the spikes that most sensors have together, each with its own value: a door opened."""
    enough = max(3, len(log.ids) // 2 + 1)
    if len(rows) < enough:
        return rows
    rows = rows[np.argsort(log.seconds[rows], kind="stable")]
    times = log.seconds[rows]
    firsts, lasts = (np.searchsorted(times, times + side * log.interval) for side in (-0.99, 0.99))
    shared = np.zeros(len(rows), bool)
    for first, last in set(
        zip(firsts[lasts - firsts >= enough], lasts[lasts - firsts >= enough], strict=True)
    ):
        together = rows[first:last]
        if len(set(log.sensor[together])) >= enough and np.ptp(log.values[together]) > 0:
            shared[first:last] = True
    return rows[~shared]


def _erratic(log: Log, faults: Ints) -> Ints:
    """Find the wild readings of a failing sensor: among its faults, and beyond all calm ones."""
    bad = np.flatnonzero(faults)
    if not len(bad):
        return bad
    near = np.zeros(len(faults), bool)
    for shift in range(-_NEAR, _NEAR + 1):
        rows = (bad + shift).clip(0, len(faults) - 1)
        near[rows[log.sensor[rows] == log.sensor[bad]]] = True
    if near.mean() > 0.9:
        return bad[:0]
    calm, rows = log.values[~near], np.flatnonzero(near & (faults == 0))
    low, high = np.quantile(calm[:: len(calm) // _SAMPLE + 1], (0.005, 0.995))
    wild = rows[(log.values[rows] < low - _JUMP) | (log.values[rows] > high + _JUMP)]
    # A sensor that is just warmer than the rest moves smoothly between its faults.
    at = np.searchsorted(rows, wild)
    beside = rows[np.stack([at - 1, at + 1]).clip(0, len(rows) - 1)]
    leaps = np.abs(log.values[beside] - log.values[wild]) > _JUMP
    return wild[(leaps & (log.sensor[beside] == log.sensor[wild])).any(axis=0)]
