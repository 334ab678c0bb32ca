"""Works out when, and from which nodes, a run records."""

import math

import numpy as np

from wsnsim._core.arrays import Floats, Ints
from wsnsim._core.clock import to_ticks
from wsnsim._core.format import round_down, round_number
from wsnsim._core.settings import known_ids
from wsnsim._core.time_text import DAY, spell_time
from wsnsim.engine.config import RecordSchedule
from wsnsim.scenario.build.problem import Problem
from wsnsim.scenario.schema.record import RecordSection

_VALUES_BY_DEFAULT = 10_000_000
"""In the records, and in the frames. A large grid or network gets fewer of both."""
_FINE = 900
"""Records that are at most this many seconds apart follow the daily cycle."""
_DAILY = 3 * 3600
"""By default, a field that moves is recorded about this often at the least."""
_USUAL_RECORDS, _MOST_RECORDS = 200, 5_000
_CANDIDATES = 40


def plan_records(
    section: RecordSection, duration: float, rates: Floats, problem: Problem
) -> tuple[RecordSchedule, Ints, RecordSection]:
    """Return the schedule, the snapshots' ticks, and the section with its defaults filled in."""
    end = to_ticks(duration)
    first_update = 1 / float(rates.mean())  # before it, there is little to see
    most = max(5, _VALUES_BY_DEFAULT // max(problem.evaluation.size, len(problem.nodes)))
    has_days = bool(problem.keyframes) and duration >= DAY
    usual = _default_every(duration, problem.interval, most, has_days)
    every = section.every or usual
    count = section.frames or min(60, most)
    if section.snapshots is None and problem.keyframes:
        later = [round_down(duration * share, 2) for share in (1 / 3, 2 / 3)]
        snapshots = sorted({round_down(min(4 * first_update, duration / 8), 1), *later, duration})
    elif section.snapshots is None:
        snapshots = _geometric(min(4 * first_update, duration / 8), duration, 4, digits=1)
    else:  # a time past the end shows the end
        snapshots = sorted({min(time, duration) for time in section.snapshots})
    frames = [0.0, *_frames(duration, first_update, count, bool(problem.keyframes)), *snapshots]

    if section.nodes == "all":
        nodes = problem.nodes.ids
    elif section.nodes is None:
        nodes = problem.bases[:1]
    else:
        nodes = tuple(dict.fromkeys(known_ids(section.nodes, "record.nodes", problem.nodes.ids)))

    records, scores = (
        np.append(np.arange(0, end, to_ticks(step), dtype=np.int64), end) for step in (every, usual)
    )
    if not has_days or every <= max(_FINE, problem.interval):
        scores = records
    elif every >= DAY / 2 and every % (DAY / 2) == 0 and every < duration:
        problem.diagnostics.inferred.append(
            f"record.every = {spell_time(every)} sees the same hours each day, so mean_rmse is "
            "taken at other times too"
        )
    used = {"every": every, "frames": count, "snapshots": tuple(snapshots)}
    section = section.model_copy(update=used | {"nodes": section.nodes or nodes})
    return RecordSchedule(records, _ticks(frames), scores, nodes), _ticks(snapshots), section


def _default_every(duration: float, interval: float, most: int, has_days: bool) -> float:
    """Return a replay's own interval or a multiple of it, or else a round number.

    Where that would be long enough to miss parts of the day, it is one that drifts through them.
    """
    if interval >= 1e-9:
        every = interval * max(1, math.ceil(duration / interval / min(most, _MOST_RECORDS)))
        is_fine = every <= max(_FINE, interval)
        return every if is_fine else _drifting_step(every, interval, duration)
    every = duration / min(most, _USUAL_RECORDS)
    if has_days and round_number(every) > _FINE:
        least = duration / min(most, _MOST_RECORDS)
        return _drifting_step(max(min(every, _DAILY), least), 1, duration)
    return round_number(max(every, 1e-9) if to_ticks(duration) else 1.0)


def _drifting_step(least: float, unit: float, duration: float) -> float:
    """Return a multiple of `unit`, a little over `least`, whose steps meet all times of day alike.

    A step in seconds shares no factor with a day, so it does not keep time with the nodes either.
    """
    counts = np.unique(np.ceil(np.linspace(least, 1.15 * least, _CANDIDATES) / unit - 1e-9))
    if unit == 1:
        counts = counts // 30 * 30 + 31

    def discrepancy(step: float) -> float:
        phases = np.sort(np.arange(0, duration, step) % DAY) / DAY
        return float(np.ptp(phases - np.arange(len(phases)) / len(phases)))

    return min((counts * unit).tolist(), key=discrepancy)


def _frames(duration: float, first_update: float, count: int, moving: bool) -> list[float]:
    """Return times in even ratios, or for a field that moves a few such and then even steps."""
    start, digits = min(first_update, duration / count), 2 if count <= 60 else 5
    if not moving:
        return _geometric(start, duration, count - 1, digits)
    early = count // 6 if 2 * start < duration / count else 1
    even = np.linspace(0, duration, max(count - early, 1) + 1)[1:].tolist()
    if even[0] > 4 * _FINE and len(even) > 2:
        step = _drifting_step(even[0], 1, duration)
        even = [*np.arange(step, duration, step).tolist(), duration]
    return _geometric(start, even[0], early, digits) + even[1:]


def _geometric(start: float, end: float, count: int, digits: int) -> list[float]:
    """Return up to `count` times in even ratios from `start` to `end`, rounded to `digits`."""
    if start <= 0:
        return [end]
    earlier = np.geomspace(start, end, count)[:-1]
    return sorted({end, *(round_down(time, digits) for time in earlier)})


def _ticks(times: list[float]) -> Ints:
    return np.unique(np.array([to_ticks(time) for time in times], np.int64))
