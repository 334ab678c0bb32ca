"""A run's maps and its curve, at a frame that the user can move in time."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from nicegui import ui

from wsnsim._core.arrays import NodeId
from wsnsim._core.format import in_unit, listed, significant, with_degree_signs
from wsnsim.app.charts import BLUE, GREEN, GREY, ORANGE, PURPLE, RED, TimeChart, Trace
from wsnsim.app.site_map import SiteMap
from wsnsim.app.site_map.element import Point
from wsnsim.app.widgets import heading, icon_button
from wsnsim.app.workspace import Workspace
from wsnsim.results.runs.curves import ErrorCurve
from wsnsim.results.runs.frames import RunFrame, StoredFrames

_FRAME_PERIOD = 0.15
_MOST_PLAYED = 120
"""Frames in one playing. With more, it takes longer steps."""
_TITLES = {"truth": "Truth", "estimate": "Estimate", "error": "Error"}
_MARKS = {
    ("node goes down", RED): ("fail", "battery"),
    ("node comes back", GREEN): ("rejoin", "reboot"),
    ("door or source on", ORANGE): ("warm source on", "cold source on"),
    ("alarm", PURPLE): ("alarm",),
}
_COLUMNS = [
    {"name": name, "field": name, "label": name.capitalize(), "align": "right"}
    for name in ("coefficient", *_TITLES)
]


class Earlier(NamedTuple):
    """A run to compare with. If it cannot be read, its `answer` says why, and it has no curve."""

    name: str
    answer: str
    curve: ErrorCurve | None = None
    unit: str = ""


class Player:
    """The truth, the estimate and the error side by side, over the controls of time.

    `on_pick` takes a node that was picked on a map, and `on_place` any other point.
    """

    def __init__(
        self,
        workspace: Workspace,
        on_pick: Callable[[NodeId | None], Any],
        on_place: Callable[[Point], Any],
    ) -> None:
        self._workspace, self._maps = workspace, dict[str, SiteMap]()
        self._frames: StoredFrames | None = None
        self._frame: RunFrame | None = None
        self._marked: Point | None = None
        with ui.row().classes("run-maps") as self._row:
            for name, title in _TITLES.items():
                with ui.column().classes("gap-1"):
                    with ui.row().classes("w-full items-center justify-between"):
                        heading(title)
                        if name == "estimate":
                            self._nodes = ui.checkbox("Nodes", value=True, on_change=self._redraw)
                            self._nodes.props("dense size=sm").classes("soft")
                    self._maps[name] = SiteMap(
                        title, on_pick=on_pick, on_place=on_place, on_layer=self._set_layer
                    )
        self._table = ui.table(columns=_COLUMNS, rows=[], row_key="coefficient", pagination=0)
        self._table.props("dense flat bordered hide-bottom virtual-scroll")
        self._table.classes("figures run-terms")
        with ui.row().classes("w-full items-center gap-x-3 gap-y-0"):
            self._play = icon_button("play_arrow", "Play or pause", self._toggle)
            self._slider = ui.slider(min=0, max=1, value=0, on_change=self._show_stored)
            self._slider.props("aria-label=Time dense").classes("run-slider")
            self._readout = ui.label().classes("run-readout").props("role=timer")
        self._timer = ui.timer(_FRAME_PERIOD, self._advance, active=False)
        self.beside = ui.row().classes("w-full items-stretch run-lower")
        """Holds the curve, and has room for a card."""
        with self.beside, ui.column().classes("card grow gap-0 justify-center"):
            self._chart = TimeChart("The error over time", self._seek)
            self._no_curve = ui.label().classes("soft self-center")
        self._row.visible = self._table.visible = self._chart.visible = False

    @property
    def height(self) -> float | None:
        """That of the layer that is shown, on a site that has layers."""
        return next(iter(self._maps["estimate"].height), None)

    def show_frame(self, frame: RunFrame, earlier: Earlier | None = None) -> None:
        """Show a run that has not ended, at the time that it has reached."""
        self._take_controls(None)
        self._slider.props["max"] = 100
        self._slider.value = round(100 * frame.snapshot.time / (frame.clock.end or 1))
        self._draw(frame)
        self._draw_curve(frame, earlier)

    def show_run(self, frames: StoredFrames, earlier: Earlier | None) -> None:
        """Show a stored run at its end, and let the user move through it."""
        self._take_controls(None)
        self._slider.props["max"] = self._slider.value = len(frames) - 1
        self._take_controls(frames)
        self._draw_curve(frames[-1], earlier)
        self._show_stored()

    def mark(self, node: NodeId | None, point: Point | None) -> None:
        """Mark a node on the maps, and an x and y at whatever height is shown."""
        self._maps["estimate"].select(node)
        self._marked = point
        self._redraw()

    def _redraw(self) -> None:
        if self._frame:
            self._draw(self._frame)

    def _take_controls(self, frames: StoredFrames | None) -> None:
        self._frames = frames
        self._play.enabled = self._slider.enabled = frames is not None
        self._set_playing(False)

    def _set_layer(self, index: int) -> None:
        for each in self._maps.values():
            each.set_layer(index)
        if self._marked:
            self._redraw()

    def _set_playing(self, playing: bool) -> None:
        self._timer.active, self._play.icon = playing, "pause" if playing else "play_arrow"

    def _toggle(self) -> None:
        if not self._timer.active and self._slider.value == self._slider.props["max"]:
            self._slider.value = 0
        self._set_playing(not self._timer.active)

    def _advance(self) -> None:
        last = self._slider.props["max"]
        self._slider.value = min((self._slider.value or 0) + math.ceil(last / _MOST_PLAYED), last)
        self._set_playing(self._slider.value < last and self._workspace.visible)

    def _seek(self, time: float) -> None:
        if self._frames:
            self._slider.value = int(np.abs(self._frames.times - time).argmin())

    def _show_stored(self) -> None:
        if self._frames:
            self._draw(self._frames[int(self._slider.value or 0)])

    def _draw(self, frame: RunFrame) -> None:
        self._frame, snapshot, maps = frame, frame.snapshot, frame.maps()
        self._row.visible, self._table.visible = bool(maps), not maps
        if maps and not self._nodes.value:
            maps["estimate"] = replace(maps["estimate"], nodes=None)
        for name, layers in maps.items():
            has_layers = layers.grid and layers.grid.z is not None
            height = [self.height or 0.0] if has_layers else []
            marked = {"selected": np.array([[*self._marked, *height]])} if self._marked else {}
            self._maps[name].show(replace(layers, markers={**layers.markers, **marked}))
        if not maps:
            figures = zip(
                frame.terms, snapshot.truth, snapshot.estimate, snapshot.error, strict=True
            )
            self._table.rows = [
                {"coefficient": term} | dict(zip(_TITLES, map(_figure, row), strict=True))
                for term, *row in figures
            ]
        parts = [frame.clock.label(snapshot.time, detail=int(_needs_seconds(frame)))]
        if np.isfinite(rmse := snapshot.rmse):
            parts.append(f"RMS error {in_unit(significant(rmse), frame.error_scale.unit)}")
        if down := frame.down:
            parts.append(f"down: {listed(down, 3)}")
        self._readout.text = with_degree_signs(" · ".join(parts))
        self._slider.props["aria-valuetext"] = self._readout.text
        self._chart.point_at(snapshot.time if self._frames else None)

    def _draw_curve(self, frame: RunFrame, earlier: Earlier | None) -> None:
        times, ensemble, nodes = frame.curve
        known = np.isfinite(ensemble)
        self._chart.visible, self._no_curve.visible = bool(known.any()), not known.any()
        self._no_curve.text = (
            "No node has an estimate, so there is no error to draw."
            if len(times)
            else "The estimate's error is drawn here as it is computed."
        )
        if not known.any():
            return
        traces = [Trace("the network's estimate", times, ensemble, BLUE)]
        if not np.allclose(nodes, ensemble, equal_nan=True):
            traces.append(Trace("single nodes' estimates", times, nodes, GREEN, "dashed"))
        if earlier and earlier.curve and earlier.unit == frame.error_scale.unit:
            name, curve = earlier.name.lower(), earlier.curve
            traces.append(Trace(name, curve.times, curve.ensemble, GREY, "dashed"))
        for (label, colour), kinds in _MARKS.items():
            at = np.array([each.time for each in frame.events if each.kind in kinds])
            at = at[at <= times[-1]]
            heights = np.interp(at, times[known], ensemble[known])
            traces.append(Trace(label, at, heights, colour, "dots"))
        clock, unit = frame.clock, frame.error_scale.unit
        self._chart.show(traces, clock.end, "RMS error", unit, clock.label)


def _needs_seconds(frame: RunFrame) -> bool:
    return not frame.clock.is_in_seconds(frame.snapshot.time) and frame.snapshot.time % 60 >= 1


def _figure(value: float) -> str:
    return "" if np.isnan(value) else f"{value:.5g}"
