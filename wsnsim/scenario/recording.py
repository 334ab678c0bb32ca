"""Works out when, and from which nodes, a run records."""

import numpy as np

from wsnsim.base import limits
from wsnsim.base.arrays import Ints
from wsnsim.base.clock import to_ticks
from wsnsim.base.wording import round_down, round_number
from wsnsim.engine.recorder import Timetable
from wsnsim.scenario.per_node import known_ids
from wsnsim.scenario.sections import RecordSection
from wsnsim.scenario.stage import Stage


def plan_records(
    section: RecordSection, duration: float, first_update: float, stage: Stage
) -> tuple[Timetable, Ints, RecordSection]:
    """Return the timetable, the snapshots' ticks, and the section with nothing left to work out.

    `first_update` is the typical time of a node's first update, before which little can be seen.
    """
    end = to_ticks(duration)
    every = section.every or round_number(max(duration / 200, 1e-9) if end else 1.0)
    limits.require_at_most(
        limits.RECORDS,
        duration / every,
        f"record.every = {every:g} s over duration = {duration:g} s",
        "records",
        "record less often",
    )
    if section.snapshots is None:
        snapshots = _geometric(min(4 * first_update, duration / 8), duration, 4, digits=1)
    else:  # a time past the end shows the end
        snapshots = sorted({min(time, duration) for time in section.snapshots})
    start = min(first_update, duration / section.frames)
    digits = 2 if section.frames <= 60 else 5
    frames = [0.0, *_geometric(start, duration, section.frames - 1, digits), *snapshots]

    if section.nodes == "all":
        nodes = stage.ids
    elif section.nodes is None:
        places = np.zeros((1, 2)) if stage.positions is None else stage.positions
        nodes = (stage.ids[np.hypot(*(places - places.mean(axis=0)).T).argmin()],)
    else:
        nodes = tuple(dict.fromkeys(known_ids(section.nodes, "record.nodes", stage.ids)))

    records = np.append(np.arange(0, end, to_ticks(every), dtype=np.int64), end)
    used = {"every": every, "snapshots": tuple(snapshots), "nodes": section.nodes or nodes}
    return (
        Timetable(records, _ticks(frames), nodes),
        _ticks(snapshots),
        section.model_copy(update=used),
    )


def _geometric(start: float, end: float, count: int, digits: int) -> list[float]:
    """Return up to `count` times in even ratios from `start` to `end`, rounded to `digits`."""
    if start <= 0:
        return [end]
    return sorted(
        {end, *(round_down(time, digits) for time in np.geomspace(start, end, count)[:-1])}
    )


def _ticks(times: list[float]) -> Ints:
    return np.unique(np.array([to_ticks(time) for time in times], np.int64))
