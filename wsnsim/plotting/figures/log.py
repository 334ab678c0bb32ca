"""The figures of a log: its maps over its readings, and the variogram that was fitted to it."""

import math
from dataclasses import replace

import numpy as np
from matplotlib import dates
from matplotlib.axes import Axes
from matplotlib.figure import Figure, FigureBase

from wsnsim._core.clock import GAP, usual_steps
from wsnsim._core.format import shortened, significant
from wsnsim.plotting import style
from wsnsim.plotting.figures.heights import layers_figures
from wsnsim.plotting.figures.layout import PanelFigure
from wsnsim.plotting.figures.maps import MapDrawing, panel_size
from wsnsim.results.layers import MapLayers
from wsnsim.results.mapping.mapped_log import MappedLog
from wsnsim.results.model import Model, Validation, cloud_of
from wsnsim.results.slices import Slice, heights_in, section_of
from wsnsim.results.storage.netcdf import local_dates

_MOST_LINES = 100
_SPANS = {"days": 86_400, "h": 3_600, "min": 60}
_TICKS = ["%Y", "%b", "%d %b", "%H:%M", "%H:%M", "%H:%M:%S"]
"""For ticks that are years, months, days, hours, minutes and seconds apart."""
_ROUND_TICKS = ["", "%Y", "%d %b", "%d %b", "%H:%M", "%H:%M:%S"]
"""For those among them that start the next larger unit."""


def log_figures(result: MappedLog) -> dict[str, Figure]:
    """Return the overview, and with heights all layers at the coldest and the hottest time."""
    figures = {"overview": log_overview(result)}
    if "z" not in result.data.dims:
        return figures
    means = LogTimeline(result).means
    moments = {int(means.argmin()): "Coldest", int(means.argmax()): "Hottest"}
    maps = [
        replace(result.estimate_map(index), title=f"{name}: {result.time_label(index)}")
        for index, name in moments.items()
    ]
    return figures | layers_figures(*maps, replace(result.uncertainty_map(), title="Uncertainty"))


def log_overview(result: MappedLog) -> Figure:
    """Return the maps at three extreme times, the uncertainty, and the readings over time."""
    timeline, estimates = LogTimeline(result), result.data.estimate.values
    uncertainty = result.uncertainty_map()
    moments = {"Coldest": timeline.means.argmin(), "Hottest": timeline.means.argmax()}
    moments["Most uneven"] = np.argmax([np.nanstd(grid) for grid in estimates])
    if len(estimates) == 1:
        moments = {"Estimate": moments["Coldest"]}
    figure, axes, below = log_grid(uncertainty, (len(moments) + 1) // 2)
    timeline.draw(below)
    for ax, name, index in zip(axes, moments, map(int, moments.values()), strict=False):
        show_map(ax, result.estimate_map(index), f"{name}: {result.time_label(index)}")
        below.axvline(timeline.x[index], color=style.NODES_COLOUR, linewidth=0.8, ls="--")
    show_map(axes[len(moments)], uncertainty, "Uncertainty")
    for ax, name in zip(axes[len(moments) + 1 :], ("Coldest", "Hottest"), strict=False):
        layers = result.estimate_map(int(moments.get(name, 0)))
        show_map(ax, layers, f"{name}, in section", section_of(layers))
    return figure.pack()


def show_map(ax: Axes, layers: MapLayers, title: str, plane: Slice | None = None) -> MapDrawing:
    """Draw a map, with its colour bar."""
    drawing = MapDrawing(ax, layers, plane)
    drawing.add_colour_bar()
    ax.set_title(title)
    return drawing


def log_grid(layers: MapLayers, rows: int) -> tuple[PanelFigure, list[Axes], Axes]:
    """Return a figure with `rows` of two maps, their axes, and the axes of the readings below.

    On a site with heights, there is a further row for sections.
    """
    figure, (width, height) = PanelFigure(), panel_size(layers, 3.2)
    rows += bool(heights_in(layers))
    axes = [ax for _ in range(rows) for ax in figure.add_row(2, width, max(width, height))]
    return figure, axes, figure.add_row(1, 7.0, 1.45)[0]


class LogTimeline:
    """A log's times, as an axis shows them: by date, if it has dates."""

    def __init__(self, result: MappedLog) -> None:
        self._result, data = result, result.data
        self._seconds = data.time.values
        self._dates = local_dates(data) if "date" in data else None
        span = self._seconds[-1]
        self._unit = next((unit for unit, size in _SPANS.items() if span >= 3 * size), "s")
        self.x = self._seconds / _SPANS.get(self._unit, 1)
        """Where each time is on the axis."""
        if self._dates is not None:
            self.x = dates.date2num(self._dates)
        self.means = np.array([np.nanmean(grid, dtype=np.float64) for grid in data.estimate.values])
        """Of the site, at each time."""

    def draw(self, ax: Axes) -> None:
        """Draw the readings and the site's mean. Lines break where the log does."""
        readings, steps = self._result.data.reading.values, np.diff(self._seconds)
        breaks = np.flatnonzero(steps > GAP * usual_steps(steps)) + 1
        along, means, readings = (
            np.insert(values, breaks, np.nan, axis=0) for values in (self.x, self.means, readings)
        )
        step, marker = math.ceil(readings.shape[1] / _MOST_LINES), "." if len(along) < 30 else ""
        lines = ax.plot(along, readings[:, ::step], color="0.68", linewidth=0.4, marker=marker)
        lines[0].set_label("each sensor" if step == 1 else f"one sensor in {step}")
        ax.plot(along, means, color=style.ENSEMBLE_COLOUR, marker=marker, label="the site's mean")
        ax.set_ylabel(style.with_unit("temperature", self._result.summary["unit"]))
        ax.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, borderaxespad=0)
        self._label_axis(ax)

    def _label_axis(self, ax: Axes) -> None:
        first, last = self.x[[0, -1]]
        ax.set_xlim((first, last) if last > first else (first - 1, last + 1))
        if self._dates is None:
            ax.set_xlabel(f"time ({self._unit})")
            return
        locator = dates.AutoDateLocator(minticks=4, maxticks=12, tz="UTC")
        ax.xaxis.set_major_locator(locator)
        ax.xaxis.set_major_formatter(
            dates.ConciseDateFormatter(locator, "UTC", _TICKS, None, _ROUND_TICKS, False)
        )
        span = " to ".join(map(self._result.time_label, [0, -1] if last > first else [0]))
        ax.set_xlabel(span + self._result.zone_label, parse_math=False)


def variogram_figure(model: Model) -> Figure:
    """Return the fitted curve, over as much of the empirical variogram as the model has."""
    bins, cloud = model.variogram, cloud_of(model)
    matern, unit = model.matern, style.unit_symbol(model.unit)
    longest = 2 * matern.correlation_length
    if bins:
        centres = (np.array(bins.distances) // bins.bin_width + 0.5) * bins.bin_width
        longest = centres[-1] + bins.bin_width / 2
    along = np.linspace(0, longest, 300)
    curve = matern.semivariance(along)
    top = 1.5 * max(curve.max(), *(bins.semivariances if bins else [0]))

    scores = model.validation if model.validation and model.validation.without else None
    figure = Figure(figsize=(11.5 if scores else 6.8, 5), layout="constrained")
    panel: FigureBase = figure
    if scores:
        halves = figure.add_gridspec(1, 2, width_ratios=(7, 5))
        panel, beside = figure.add_subfigure(halves[0]), figure.add_subfigure(halves[1])
        _draw_covariates(beside.subplots(), scores, model.unit)
    axes = panel.subplots(2, sharex=True, height_ratios=(4, 1)) if bins else [panel.subplots()]
    ax, below = axes[0], axes[-1]
    if cloud:
        hidden = np.count_nonzero(cloud.semivariances > top)
        label = "a pair of sensors" + (f" ({hidden:,} are above the top)" if hidden else "")
        size = float(np.clip(120 / np.sqrt(len(cloud.distances) + 1), 0.7, 6))
        ax.plot(*cloud, ".", color="0.72", markersize=size, mew=0, label=label)
    ax.plot(along, curve, color=style.NODES_COLOUR, linewidth=2, label="fitted Matérn")
    if bins:
        colour, means = style.ENSEMBLE_COLOUR, (bins.distances, bins.semivariances)
        ax.plot(*means, "o", color=colour, label="mean of a bin", clip_on=False)
        bars = below.bar(centres, bins.pairs, 0.9 * bins.bin_width, color=colour)
        below.bar_label(bars, fmt="{:,.0f}", fontsize=7)
        below.set(ylabel="pairs", yticks=[], ylim=(0, 1.35 * max(bins.pairs)))
    ax.set(xlim=(0, longest), ylim=(0, top))
    ax.set_title(
        f"Deviation {matern.sd:.3g} {unit}, "
        f"correlation length {significant(matern.correlation_length, 4):,g} m, "
        f"nugget {matern.nugget:.3g} {unit}²"
    )
    ax.set_ylabel(style.with_unit("half the mean squared difference", model.unit, "²"))
    apart = ["on one level"] * bool(matern.vertical_length) + ["in one room"] * bool(model.rooms)
    after = ["the covariates' effect taken off"] * bool(model.covariates)
    below.set_xlabel(", ".join(["distance (m)", *apart, *after]))
    lines, labels = ax.get_legend_handles_labels()
    legend = figure.legend(lines, labels, loc="outside lower center", ncols=3)
    legend.get_lines()[0].set_markersize(6)
    return figure


def _draw_covariates(ax: Axes, scores: Validation, unit: str) -> None:
    """Draw how much the error at a new place grows when each covariate is left out."""
    assert scores.new_place and scores.without_any is not None
    names, rmse = sorted(scores.without, key=scores.without.__getitem__), scores.new_place.rmse
    growth = [scores.without[name] - rmse for name in names]
    bars = ax.barh(range(len(names)), growth, color=style.ENSEMBLE_COLOUR)
    ax.bar_label(bars, fmt="{:+.3f}", fontsize=7, padding=2)
    ax.set_yticks(range(len(names)), map(shortened, names), parse_math=False)
    ax.axvline(0, color="0.3", linewidth=0.8)
    ax.use_sticky_edges = False
    ax.set(xmargin=0.2, ylim=(min(-0.6, len(names) - 5), len(names) - 0.4))
    ax.set_xlabel(style.with_unit("RMSE added without a covariate", unit))
    ax.set_title(f"RMSE {rmse:.3g}, or {scores.without_any:.3g} with none")
