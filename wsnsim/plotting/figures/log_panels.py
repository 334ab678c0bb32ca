"""The panels of a mapped log: a heatmap under its sensors, and the readings over time."""

import math
from datetime import timedelta
from typing import Any

import numpy as np
from matplotlib import colormaps, dates
from matplotlib.axes import Axes
from matplotlib.colors import Normalize

from wsnsim._core.arrays import Floats
from wsnsim._core.gaps import GAP, usual_steps
from wsnsim.plotting import maps, style
from wsnsim.results.result import Result
from wsnsim.results.runs.series import in_seconds
from wsnsim.results.storage.netcdf import local_dates

_MOST_LINES = 100
_SPANS = {"days": 86_400, "h": 3_600, "min": 60}
_TICKS = ["%Y", "%b", "%d %b", "%H:%M", "%H:%M", "%H:%M:%S"]
"""For ticks that are years, months, days, hours, minutes and seconds apart."""
_ROUND_TICKS = ["", "%Y", "%d %b", "%d %b", "%H:%M", "%H:%M:%S"]
"""For those among them that start the next larger unit."""


class Heatmap:
    """A map with a colour bar, and each sensor as a dot in the colour of its own value."""

    def __init__(
        self, ax: Axes, result: Result, scale: Normalize, colours: str, label: str
    ) -> None:
        data = result.data
        self._points = np.column_stack([data.node_x, data.node_y])
        self._image = maps.show_map(ax, result, data.estimate.values[0], scale, colours)
        limits = {"xlim": ax.get_xlim(), "ylim": ax.get_ylim()}
        size = min(1.0, math.sqrt(80 / len(self._points)))
        self._dots = ax.scatter(
            data.node_x, data.node_y, 24 * size**2, linewidths=0.6 * size, zorder=3
        )
        self._dots.set(cmap=colormaps[colours].with_extremes(bad="white"), norm=scale)
        ax.set(**limits)
        # An inset is as tall as the map itself, whatever the site's shape.
        width = 0.04 * max(1.0, maps.map_shape(result))
        ax.figure.colorbar(
            self._image,
            cax=ax.inset_axes((1 + width, 0, width, 1)),
            label=style.with_unit(label, result.summary["unit"]),
            extend="both",
        )
        self.artists: list[Any] = [self._image, *ax.collections, *ax.spines.values()]

    def show(self, grid: Floats, values: Floats) -> None:
        """Show a map, and the sensors that have a value."""
        read = ~np.isnan(values)
        self._image.set_data(grid)
        self._dots.set(offsets=self._points[read], array=values[read])
        brightness = self._dots.to_rgba(values[read])[:, :3] @ (0.3, 0.6, 0.1)
        self._dots.set_edgecolor(np.where(brightness < 0.3, "white", "black").tolist())


class Timeline:
    """A log's times, as an axis and a title show them: by date, if it has dates."""

    def __init__(self, result: Result) -> None:
        self._result, data = result, result.data
        self._seconds = data.time.values
        self._dates = local_dates(data) if "date" in data else None
        span = self._seconds[-1]
        self._unit = next((unit for unit, size in _SPANS.items() if span >= 3 * size), "s")
        self.places = self._seconds / _SPANS.get(self._unit, 1)
        """Of each time, along the axis."""
        if self._dates is not None:
            self.places = dates.date2num(self._dates)
        self.means = np.array([np.nanmean(grid, dtype=np.float64) for grid in data.estimate.values])
        """Of the site, at each time."""

    def label(self, index: int) -> str:
        """Return one time in words."""
        if self._dates is None:
            time = self._seconds[index]
            return in_seconds(time) if self._unit == "s" else str(timedelta(seconds=round(time)))
        fine = np.diff(self._seconds).min(initial=60) < 59
        return str(self._dates[index].astype("M8[s]" if fine else "M8[m]")).replace("T", " ")

    def draw(self, ax: Axes) -> None:
        """Draw the readings and the site's mean. Lines break where the log does."""
        readings, steps = self._result.data.reading.values, np.diff(self._seconds)
        breaks = np.flatnonzero(steps > GAP * usual_steps(steps)) + 1
        places, means, readings = (
            np.insert(values, breaks, np.nan, axis=0)
            for values in (self.places, self.means, readings)
        )
        step, marker = math.ceil(readings.shape[1] / _MOST_LINES), "." if len(places) < 30 else ""
        lines = ax.plot(places, readings[:, ::step], color="0.68", linewidth=0.4, marker=marker)
        lines[0].set_label("each sensor" if step == 1 else f"one sensor in {step}")
        ax.plot(places, means, color=style.ENSEMBLE_COLOUR, marker=marker, label="the site's mean")
        ax.set_ylabel(style.with_unit("temperature", self._result.summary["unit"]))
        ax.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, borderaxespad=0)
        self._label_axis(ax)

    def _label_axis(self, ax: Axes) -> None:
        first, last = self.places[[0, -1]]
        ax.set_xlim((first, last) if last > first else (first - 1, last + 1))
        if self._dates is None:
            ax.set_xlabel(f"time ({self._unit})")
            return
        locator = dates.AutoDateLocator(minticks=4, maxticks=12, tz="UTC")
        ax.xaxis.set_major_locator(locator)
        ax.xaxis.set_major_formatter(
            dates.ConciseDateFormatter(locator, "UTC", _TICKS, None, _ROUND_TICKS, False)
        )
        zone = self._result.summary["time_zone"]
        span = f"{self.label(0)} to {self.label(-1)}" if last > first else self.label(0)
        ax.set_xlabel(span + (f" ({zone})" if zone else ""), parse_math=False)
