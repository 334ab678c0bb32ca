"""What each sensor read: its figures, gaps and excursions, from the readings at their own times."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from wsnsim._core.alarm import Alarm
from wsnsim._core.arrays import Bools, Floats, Ints
from wsnsim._core.clock import GAP, usual_steps
from wsnsim._core.time_text import HOUR
from wsnsim._core.units import convert
from wsnsim.io.logs.log import Log
from wsnsim.results.mapping.study import ACTIVATION

_MOST_POINTS, _MOST_POINTS_EACH = 200_000, 1_000
"""Of the series that are kept for drawing."""

Columns = dict[str, Any]


class Timing(NamedTuple):
    """How some rising times share out the period that they cover."""

    durations: Floats
    """The seconds that each stands for: halfway to its neighbours, or half a step into a gap."""
    is_gap: Bools
    """For each step from one time to the next."""
    usual: Floats
    """The usual length of each step."""

    @classmethod
    def of(cls, seconds: Floats) -> "Timing":
        steps = np.diff(seconds)
        usual = usual_steps(steps)
        is_gap = steps > GAP * usual
        if not len(steps):
            return cls(np.zeros(len(seconds)), is_gap, usual)
        first, last = np.minimum(steps, usual)[[0, -1]]
        covered = np.concatenate([[first], np.where(is_gap, usual, steps), [last]])
        return cls((covered[:-1] + covered[1:]) / 2, is_gap, usual)

    @property
    def weights(self) -> Floats:
        """For a mean over time. A single moment has no duration, but all the weight."""
        total = self.durations.sum()
        return self.durations / total if total else np.ones(len(self.durations))


class Exposure(NamedTuple):
    """Tables with the columns of `study.TABLES`, and `figures` with a row for each sensor."""

    figures: pd.DataFrame
    gaps: pd.DataFrame
    excursions: pd.DataFrame
    series: pd.DataFrame


def measure_exposure(log: Log, alarm: Alarm) -> Exposure:
    """Go through every reading of a log."""
    figures, gaps, excursions, series = [], [], [], []
    first, last = log.times[[0, -1]]
    most = min(_MOST_POINTS_EACH, _MOST_POINTS // len(log.ids))
    for sensor, span in enumerate(log.spans):
        # Or a reading on a limit could be past it, by the rounding in a change of unit.
        seconds, values = log.seconds[span], log.values[span].round(9)
        timing = Timing.of(seconds)
        missed = _find_gaps(seconds, timing, first, last, log.interval)
        gaps.append((sensor, missed))
        own = {"gaps": len(missed["hours"]), "hours_missing": missed["hours"].sum()}
        if len(values):
            own |= _figures(seconds, values, timing, log.unit)
            series.append((sensor, _thin(seconds, values, timing, most)))
            for side, found in _find_excursions(seconds, values, timing, alarm):
                excursions.append((sensor, found))
                own[f"hours_{side}"] = found["hours"].sum()
        figures.append(own)
    tables = (_join(parts, log) for parts in (gaps, excursions, series))
    return Exposure(pd.DataFrame(figures), *tables)


def mean_kinetic_temperature(values: Floats, weights: Floats, unit: str) -> float:
    """Return the steady temperature at which an Arrhenius reaction would get as far."""
    if (kelvins := convert(values, unit, "K")).min() <= 0:
        return np.nan
    exponents = -ACTIVATION / kelvins
    largest = exponents.max()
    exponent = largest + np.log(weights @ np.exp(exponents - largest))
    return float(convert(-ACTIVATION / exponent, "K", unit))


def _figures(seconds: Floats, values: Floats, timing: Timing, unit: str) -> Columns:
    return {
        "mean": timing.weights @ values,
        "min": values.min(),
        "max": values.max(),
        "mkt": mean_kinetic_temperature(values, timing.weights, unit),
        "min_time": seconds[values.argmin()],
        "max_time": seconds[values.argmax()],
    }


def _find_gaps(
    seconds: Floats, timing: Timing, first: float, last: float, interval: float
) -> Columns:
    """Return the gaps, among them a late start and an early end in a log from `first` to `last`."""
    edges = np.concatenate([[first], seconds, [last]])
    steps, ends = np.diff(edges), timing.usual[[0, -1]] if len(seconds) > 1 else [interval] * 2
    usual = np.concatenate([ends[:1], timing.usual, ends[1:]])[: len(steps)]
    rows = np.flatnonzero(steps > GAP * usual)
    covered = np.pad(timing.usual, 1)[rows]
    return {"start": edges[rows], "end": edges[rows + 1], "hours": (steps[rows] - covered) / HOUR}


def _find_excursions(
    seconds: Floats, values: Floats, timing: Timing, alarm: Alarm
) -> Iterator[tuple[str, Columns]]:
    """Yield for each side the runs of readings past its limit. A gap ends a run."""
    for side, sign, limit in zip(("below", "above"), (-1, 1), alarm.limits, strict=True):
        rows = np.flatnonzero(sign * values > sign * limit)
        starts = np.flatnonzero(
            (np.diff(rows, prepend=-2) > 1) | np.append(True, timing.is_gap)[rows]
        )
        counts = np.diff(starts, append=len(rows))
        peaks = rows[_largest_of_runs(sign * values[rows], starts)]
        columns = {
            "side": np.full(len(starts), side),
            "start": seconds[rows[starts]],
            "end": seconds[rows[starts + counts - 1]],
            "hours": np.add.reduceat(timing.durations[rows], starts) / HOUR,
            "readings": counts,
            "peak": values[peaks],
            "peak_time": seconds[peaks],
        }
        yield side, columns


def _largest_of_runs(values: Floats, starts: Ints) -> Ints:
    """Return the index of the first largest value in each of the runs that begin at `starts`."""
    largest = np.repeat(np.maximum.reduceat(values, starts), np.diff(starts, append=len(values)))
    found = np.flatnonzero(values == largest)
    return found[found.searchsorted(starts)]


def _thin(seconds: Floats, values: Floats, timing: Timing, most: int) -> Columns:
    """Return about `most` readings: the least and the greatest in each of some equal periods.

    A NaN breaks the line at each gap that is longer than such a period.
    """
    kept, period = np.arange(len(values)), 0.0
    if len(values) > most:
        period = timing.durations.sum() / (most // 2)
        starts = np.unique(timing.durations.cumsum() // period, return_index=True)[1]
    breaks = np.flatnonzero(timing.is_gap & (np.diff(seconds) > period))
    breaks = np.sort(breaks[np.argsort(-np.diff(seconds)[breaks])[: most // 10]])
    if period:
        extremes = [_largest_of_runs(sign * values, starts) for sign in (-1, 1)]
        kept = np.unique(np.concatenate([*extremes, breaks, breaks + 1, kept[[0, -1]]]))
    after = kept.searchsorted(breaks, "right")
    times = np.insert(seconds[kept], after, seconds[breaks])
    return {"time": times, "value": np.insert(values[kept], after, np.nan)}


def _join(parts: list[tuple[int, Columns]], log: Log) -> pd.DataFrame:
    """Return the rows of all sensors as one table."""
    columns = {key: np.concatenate([part[key] for _, part in parts]) for key in parts[0][1]}
    counts = [len(next(iter(part.values()))) for _, part in parts]
    sensors = np.repeat([sensor for sensor, _ in parts], counts)
    return pd.DataFrame({"id": pd.Categorical.from_codes(sensors, log.ids), **columns})
