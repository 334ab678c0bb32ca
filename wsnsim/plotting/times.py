"""Times as labels show them: seconds, or for a field that moves through days, dates or hours."""

from datetime import datetime, timedelta

from wsnsim._core.clock import DAY
from wsnsim.plotting.views import moves
from wsnsim.results.result import Result
from wsnsim.results.storage.cf import local_dates

_HOUR = 3_600


def seconds(time: float) -> str:
    """Return a time in seconds."""
    return f"{time:,.0f} s" if time >= 1000 and time % 1 == 0 else f"{time:.6g} s"


def time_unit(result: Result) -> tuple[str, int]:
    """Return the name of the unit that suits a run, and its seconds."""
    end = result.summary["stop_time"]
    if end < 2 * _HOUR or not moves(result):
        return "s", 1
    return ("h", _HOUR) if end < 5 * DAY else ("d", DAY)


def when(result: Result, time: float) -> str:
    """Return a time of a run."""
    (name, size), start = time_unit(result), result.summary["start"]
    if start and size > 1:
        moment, since = datetime.fromisoformat(start), 0.0
        if "date" in result.data:  # whose clock may have changed since the start
            record = max(result.data.time.values.searchsorted(time, "right") - 1, 0)
            moment = local_dates(result.data)[record].astype("M8[us]").item()
            since = float(result.data.time[record])
        return f"{moment + timedelta(seconds=time - since):%Y-%m-%d %H:%M}"
    return seconds(time) if time < _HOUR or size == 1 else f"{time / size:.1f} {name}"


def title_at(result: Result, name: str, time: float) -> str:
    """Return a panel's title. A date has its own line, as it would run into the colour bar."""
    is_dated = result.summary["start"] and time_unit(result)[1] > 1
    return name + ("\nat " if is_dated else " at ") + when(result, time)
