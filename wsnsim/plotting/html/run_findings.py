"""What a run's page says first: its key figures, and a few sentences on what needs a name."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from wsnsim._core.arrays import Floats
from wsnsim._core.clock import to_seconds, to_ticks
from wsnsim._core.format import byte_size, counted, energy, listed, percent, shortened
from wsnsim._core.spool import blocks
from wsnsim._core.time_text import DAY, HOUR, exact_span, time_span
from wsnsim.plotting import style
from wsnsim.plotting.html import page
from wsnsim.plotting.html.page import NAME_WIDTH, Data
from wsnsim.plotting.html.run_tables import battery_order, position
from wsnsim.results.result import Result
from wsnsim.results.runs.clock import in_seconds, run_clock, time_label
from wsnsim.results.runs.estimates import (
    Snapshot,
    ensemble_series,
    is_replay,
    snapshot_at,
    truth_moves,
)
from wsnsim.results.runs.events import Outage, outages
from wsnsim.results.runs.summary import warm_up

_MOST_OUTAGES = 3


def span(seconds: float) -> str:
    """Return a length of simulated time."""
    if seconds >= 2 * DAY:
        return time_span(seconds)
    return exact_span(seconds) if seconds >= HOUR else in_seconds(seconds)


def key_figures(result: Result) -> dict[str, str | None]:
    """Return the figures by their labels, with None for those that the run lacks."""
    summary = result.summary
    if summary.get("field_moves"):  # runs stored by version 0.1.0 do not say
        errors = {"RMSE over the run": "mean_rmse"}
    else:
        errors = {"Last ensemble error, φ": "ensemble_error"} if summary["prior"] is None else {}
        errors |= {
            "Ensemble's last RMSE": "ensemble_rmse",
            "Nodes' last RMSE": "node_rmse",
            "Kriging's last RMSE": "kriging_rmse",
        }
    errors["Held-out RMSE"] = "holdout_rmse"
    ratio, lifetime, split = (summary[k] for k in ("link_delivery_ratio", "lifetime", "split_time"))
    battery = "Least battery life" if summary["first_death"] is None else "First battery died"
    if lifetime is not None:
        lifetime = f"{time_span(lifetime)}, node {_name(result, battery_order(result)[0], 24)}"
    judged, detected = summary.get("excursions"), summary.get("excursions_detected")
    delivered = {"Single hops that arrived": None if ratio is None else percent(ratio)}
    if reported := summary.get("readings_reported"):
        delivered = {"Readings delivered": percent(summary["readings_delivered"] / reported)}
    return {
        "Excursions detected in time": f"{detected:,} of {judged:,}" if judged else None,
        **{label: page.quantity(summary[key], summary["unit"]) for label, key in errors.items()},
        "Sent": byte_size(summary["bytes_sent"]),
        **delivered,
        "Energy": energy(summary["joules"]),
        battery: lifetime,
        "Network split at": None if split is None else run_clock(result).moment(split),
    }


def findings(result: Result) -> list[str]:
    """Return the sentences on the nodes that were off, and on the weakest battery."""
    return [*describe_outages(result), *_batteries(result)]


def largest_error(result: Result, frame_times: Floats) -> Data | None:
    """Return the words on the ensemble's largest error, and what opens the nearest frame on it.

    If the truth moves, that is over all records and frames after the warm-up. If it does not, the
    first guess is always the worst, so it is that of the last estimate.
    """
    if moves := truth_moves(result):
        since = to_seconds(warm_up(to_ticks(result.summary["stop_time"])))
        snapshot = _worst_snapshot(result, since)
    else:
        snapshot = snapshot_at(result, None, None)
    if snapshot is None or np.isnan(snapshot.error).all():
        return None
    index = np.unravel_index(np.nanargmax(np.abs(snapshot.error)), snapshot.error.shape)
    error, unit = snapshot.error[index], style.unit_symbol(result.summary["unit"])
    place, point = _place(result, index)
    size = f"{abs(error):.3g} {unit}".rstrip() + (" too high" if error > 0 else " too low")
    at = time_label(result, snapshot.time)
    if moves:
        words = f"recorded after the warm-up was at {at}: the estimate {place} was {size}"
    else:
        words = f"of the last estimate, at {at}, was that {place}: {size}"
    frame = np.abs(frame_times - snapshot.time).argmin()
    return {
        "words": f"The largest error {words}.",
        "opens": {"frame": frame, "time": snapshot.time, **dict(zip("xyz", point, strict=False))},
    }


def _worst_snapshot(result: Result, since: float) -> Snapshot | None:
    worst, most = None, -1.0
    for series in (ensemble_series(result, prefix) for prefix in ("frame_", "")):
        for rows in blocks(series.scored, series.truths):
            errors = np.abs(series.scored[rows] - series.truths[rows])
            sizes = np.fmax.reduce(errors.reshape(len(errors), -1), axis=1, initial=-1)
            sizes[series.times[rows] < since] = -1
            if sizes.max() > most:
                worst, most = series.snapshot(rows.start + int(sizes.argmax())), sizes.max()
    return worst


def _place(result: Result, index: tuple[Any, ...]) -> tuple[str, list[float]]:
    """Return where a value of an error is, in words and as a point."""
    data = result.data
    if "term" in data.dims:
        return f"of {shortened(str(data.term.values[index]), NAME_WIDTH)}", []
    if is_replay(result):
        point = [float(data[f"place_{k}"][index]) for k in "xyz" if f"place_{k}" in data]
        name = shortened(str(data.place.values[index]), NAME_WIDTH)
        return f"for place {name} at {position(point)}", point
    point = [float(data[axis][k]) for axis, k in zip("xyz", index[::-1], strict=False)]
    return f"at {position(point)}", point


def describe_outages(result: Result) -> Iterator[str]:
    """Yield a sentence on each time that a node was off, or one on all if they are many."""
    found = outages(result.data, result.summary["stop_time"])
    if len(found) > _MOST_OUTAGES:
        nodes = [_name(result, node) for node in dict.fromkeys(each.node for each in found)]
        longest = max(found, key=lambda each: each.end - each.start)
        yield (
            f"There were {len(found):,} outages, of {counted(len(nodes), 'node')}: "
            f"{listed(nodes, 8)}. The longest: {_outage(result, longest)}"
        )
    else:
        yield from (_outage(result, each) for each in found)


def _outage(result: Result, outage: Outage) -> str:
    node = f"Node {_name(result, outage.node)}"
    start, end = map(run_clock(result).moment, (outage.start, outage.end))
    length = span(outage.end - outage.start)
    if outage.outcome is None:
        cause = "ran out of battery" if outage.cause == "battery" else "failed"
        return f"{node} {cause} at {start}, and was off for the last {length}."
    if outage.end == outage.start:
        return f"{node} rebooted at {start}."
    then = ", and then rebooted" * (outage.outcome == "reboot")
    return f"{node} was off for {length}, from {start} to {end}{then}."


def _batteries(result: Result) -> Iterator[str]:
    order = battery_order(result)
    if len(order) < 2 or result.summary["first_death"] is not None:
        return
    lives = result.data.node_lifetime.values[order]
    first, second = (_name(result, node) for node in order[:2])
    if equal := np.isclose(lives[1:], lives[0], rtol=1e-9, atol=0).sum():
        yield (
            f"The battery of node {first} would last {time_span(lives[0])}, and so would "
            f"{counted(equal, 'other')}."
        )
    else:
        gap = lives[1] - lives[0]
        later = time_span(gap) if gap >= 2 * DAY else exact_span(gap)
        yield (
            f"The battery of node {first} would run out first, after {time_span(lives[0])}. "
            f"That of node {second} would follow {later} later."
        )


def _name(result: Result, row: int, width: int = NAME_WIDTH) -> str:
    return shortened(str(result.data.node.values[row]), width)
