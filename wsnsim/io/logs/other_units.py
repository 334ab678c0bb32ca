"""Finds the sensors of a log that read in another unit than the rest, and do not say so."""

from typing import NamedTuple

import numpy as np

from wsnsim._core.arrays import Floats, Ints
from wsnsim.io.logs.log import Log
from wsnsim.io.units import UNITS, from_celsius, in_celsius

_APART = 10.0
"""The least difference from the other sensors that is put down to a unit, in the log's numbers."""
_FAR_APART = 30.0
_HOTTEST_AIR = 55.0
"""In degrees Celsius."""
_PEERS = 15
_SAMPLE = 200
_ENOUGH = 20
"""The fewest readings that show whether a sensor rises and falls with the rest."""


class Stretch(NamedTuple):
    """Readings of one sensor that are in another `unit` than the log's."""

    sensor: int
    readings: slice
    """Among those of the log."""
    unit: str


def find_other_units(log: Log) -> list[Stretch]:
    """Return the stretches that are far from the other sensors, and match them once converted.

    A stretch ends where its sensor leaps, as a logger's unit may be changed halfway.
    """
    spans = {k: own for k, own in enumerate(log.spans) if own.stop > own.start}
    peers = list(spans.values())[:: len(spans) // (_PEERS + 1) + 1]
    found = []
    for sensor, own in spans.items():
        values = log.values[own]
        leaps = np.flatnonzero(np.abs(np.diff(values)) > _APART) + 1
        cuts = own.start + np.array([0, *leaps, len(values)])
        rows = np.union1d(cuts[:-1], np.arange(own.start, own.stop, len(values) // _SAMPLE + 1))
        usual = _lower_median(log, peers, rows)
        far = np.abs(log.values[rows] - usual) > _APART
        ends = np.searchsorted(rows, cuts)
        mostly_far = np.add.reduceat(far, ends[:-1], dtype=int) > np.diff(ends) / 2
        for k in np.flatnonzero(mostly_far & (np.diff(cuts) >= min(_ENOUGH, len(values)))):
            part = slice(ends[k], ends[k + 1])
            if unit := _unit_of(log.values[rows[part]], usual[part], log.unit):
                found.append(Stretch(sensor, slice(cuts[k], cuts[k + 1]), unit))
    return found


def _lower_median(log: Log, peers: list[slice], rows: Ints) -> Floats:
    """Return what the `peers` read at the times of `rows`, or NaN where none was logging."""
    times = log.seconds[rows]
    table = np.sort(
        [np.interp(times, log.seconds[own], log.values[own], np.nan, np.nan) for own in peers], 0
    )
    return table[(np.count_nonzero(~np.isnan(table), axis=0) - 1) // 2, np.arange(len(rows))]


def _unit_of(values: Floats, usual: Floats, unit: str) -> str | None:
    """Return the unit in which `values` match the `usual` ones, which are in `unit`."""
    values, usual = values[~np.isnan(usual)], usual[~np.isnan(usual)]
    apart = np.median(np.abs(values - usual))
    for other in (name for name in UNITS if name != unit):
        converted = from_celsius(in_celsius(values, other), unit)
        if np.median(np.abs(converted - usual)) > min(apart / 5, _APART):
            continue
        if np.median(in_celsius(values, unit)) > _HOTTEST_AIR:
            return other
        # A heated room in a frost matches too, but it does not follow the weather.
        swing, own_swing = usual.std(), converted.std()
        shown = len(values) >= _ENOUGH and swing > 0 and own_swing > 0
        correlation = np.corrcoef(converted, usual)[0, 1] if shown else 0.0
        if correlation > 0.9 and 0.75 < own_swing / swing < 1.33:
            return other
        if apart > _FAR_APART and (max(swing, own_swing) < 1 or correlation > 0.5):
            return other
    return None
