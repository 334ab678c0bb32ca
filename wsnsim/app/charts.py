"""A chart of values over time, on the uPlot that NiceGUI ships."""

import json
import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from nicegui import ui

from wsnsim._core.arrays import Floats
from wsnsim._core.format import round_number, with_degree_signs
from wsnsim._core.time_text import DAY

STYLES = Path(__file__).with_name("static") / "watching.css"
BLUE, ORANGE, GREEN, RED = "#2f8fd0", "#e69f00", "#1aa57a", "#e0503c"
PURPLE, GREY = "#b36bd4", "#8a929c"
"""Each stands out on a light page and on a dark one."""

_MOST_POINTS = 600
_MOST_TICKS = 6
_CLOCK_STEPS = (*(60 * k for k in (15, 30, 60, 120, 180, 360, 720)), DAY)
_WIDE = 30
"""Values that span more than this factor get a logarithmic axis."""
_CLICK = "(e) => e.target.matches('.u-over') && emit(e.offsetX / e.target.clientWidth)"


class Trace(NamedTuple):
    """A line, or a set of dots."""

    label: str
    times: Floats
    values: Floats
    colour: str = BLUE
    style: str = "line"
    """Or "dashed", "dots", or "count" for steps on a second axis."""


class TimeChart(ui.element):
    """Traces from time 0, with a cursor. `on_pick` takes the time that was clicked."""

    def __init__(self, name: str, on_pick: Callable[[float], Any] | None = None) -> None:
        super().__init__()
        self.classes("time-chart").props.update({"role": "img", "aria-label": name})
        self._end = 1.0
        with self:
            self._plot = ui.uplot({}, [[]], keep_zoom=False)
        if on_pick:
            self.classes("pickable")
            self.on("click", lambda event: on_pick(event.args * self._end), js_handler=_CLICK)

    def show(
        self,
        traces: Sequence[Trace],
        end: float,
        quantity: str,
        unit: str,
        label: Callable[[float], str],
    ) -> None:
        """Draw traces up to `end`. `label` words a time, and `quantity` names the values."""
        self._end = end = float(end) or 1.0
        quantity += "" if unit == "1" else f" ({with_degree_signs(unit)})"
        traces = [each for each in map(_thinned, traces) if len(each.times)]
        scaled = np.concatenate([[], *(each.values for each in traces if each.style != "count")])
        positive = scaled[scaled > 0]
        is_wide = bool(len(positive)) and positive.max() > _WIDE * positive.min()
        times = np.unique(np.concatenate([[0.0, end], *(each.times for each in traces)]))
        columns = [times.tolist()]
        for trace in traces:
            known = zip(trace.times.tolist(), trace.values.tolist(), strict=True)
            values = {time: value for time, value in known if value > 0 or not is_wide}
            columns.append([values.get(time) for time in columns[0]])
        ticks = _ticks(end)
        axes: list[dict[str, Any]] = [
            {":splits": f"() => {ticks}", ":values": f"() => {json.dumps([*map(label, ticks)])}"},
            {"label": quantity, "labelSize": 18, "labelFont": "12px system-ui", "size": 52},
        ]
        axes[0]["size"] = 32
        axes[1][":values"] = "(_, ticks) => ticks.map((tick) => tick && +tick.toPrecision(3))"
        scale = from_zero = dict[str, Any]({":range": "(_, least, most) => [0, 1.1 * most || 1]"})
        if is_wide:
            low, high = math.floor(np.log10(positive.min())), math.ceil(np.log10(positive.max()))
            powers = range(low, high + 1, math.ceil((high - low) / _MOST_TICKS))
            axes[1] |= {":splits": f"() => {[10.0**k for k in powers]}", ":filter": "(_, k) => k"}
            scale = {"distr": 3, ":range": f"() => [1e{low}, 1e{high}]"}
        if any(each.style == "count" for each in traces):
            whole = [step * 10**power for power in range(4) for step in (1, 2, 5)]
            axes.append({"scale": "count", "side": 1, "grid": {"show": False}, "incrs": whole})
        self._plot.options = {
            "scales": {
                "x": {"time": False, ":range": f"() => [0, {end}]"},
                "y": scale,
                "count": from_zero,
            },
            "axes": axes,
            "series": [{}, *map(_series, traces)],
            "padding": [10, None if len(axes) > 2 else 52, None, None],
            "legend": {"live": False},
            "cursor": {"show": False},
        }
        self._plot.data = columns

    def point_at(self, time: float | None) -> None:
        """Put the cursor at a time, or with None take it away."""
        self.style(replace="" if time is None else f"--x: {100 * time / self._end:.2f}%")


def _series(trace: Trace) -> dict[str, Any]:
    series = {"label": trace.label, "stroke": trace.colour, "spanGaps": True, "width": 2}
    if trace.style == "dots":
        points = {"show": True, "size": 7, "fill": trace.colour}
        return series | {":paths": "() => null", "fill": trace.colour, "points": points}
    styles: dict[str, Any] = {
        "dashed": {"dash": [5, 4], "width": 1.5},
        "count": {"scale": "count", "width": 1.5},
    }
    return series | {"points": {"show": len(trace.times) == 1}} | styles.get(trace.style, {})


def _thinned(trace: Trace) -> Trace:
    """Keep the finite values, and of very many the largest of each stretch, as spikes matter."""
    rows = np.flatnonzero(np.isfinite(trace.values))
    if len(rows) > _MOST_POINTS:
        stretches = np.array_split(rows, _MOST_POINTS)
        rows = np.array([each[trace.values[each].argmax()] for each in stretches])
    return trace._replace(times=trace.times[rows], values=trace.values[rows])


def _ticks(end: float) -> list[float]:
    """Return round times from 0 to `end`: in seconds at first, and then by the clock."""
    least = end / _MOST_TICKS
    step = round_number(least)
    if least > DAY:
        step = DAY * round_number(least / DAY)
    elif least > _CLOCK_STEPS[0] / 2:
        step = next(each for each in _CLOCK_STEPS if each >= least)
    return [step * count for count in range(math.floor(end / step + 1e-9) + 1)]
