"""Turns what the engine records into the frames that a monitor is shown."""

import math
from array import array
from dataclasses import replace

import numpy as np
import shapely

from wsnsim._core.arrays import Bools, Floats
from wsnsim._core.clock import to_seconds
from wsnsim._core.monitor import Monitor
from wsnsim.engine.metrics import ErrorMetrics
from wsnsim.geometry.nodes import Nodes
from wsnsim.results.grid import Grid
from wsnsim.results.layers import MapLayers, log_error_scale, node_symbols, temperature_scale
from wsnsim.results.runs.clock import RunClock
from wsnsim.results.runs.curves import ErrorCurve
from wsnsim.results.runs.estimates import Snapshot
from wsnsim.results.runs.events import Event
from wsnsim.results.runs.frames import RunFrame
from wsnsim.results.runs.maps import ROOM_BELOW, marks_bases
from wsnsim.scenario.build.deployment import Deployment
from wsnsim.workflows.simulation.switches import switches_of


class RunWatcher:
    """Keeps the curve of a run's errors, and offers the monitor a `RunFrame` at each record."""

    def __init__(self, deployment: Deployment, monitor: Monitor) -> None:
        self._metadata, self._monitor = deployment.metadata, monitor
        self._end = deployment.config.schedule.end
        self._rows = array("d")
        self._truths: list[float] = []
        self._errors: list[Floats] = []
        """These two hold the extremes so far, so that the scales only ever widen."""
        nodes, calendar = self._metadata.nodes, self._metadata.site.calendar
        self._clock = RunClock(to_seconds(self._end), bool(deployment.config.keyframes), calendar)
        self._events = [each.event for each in switches_of(deployment, self._end)]
        self._on, self._size = np.ones(len(nodes), bool), deployment.config.evaluation.size
        self._nodes = Nodes(nodes.ids)
        if nodes.points is not None:
            is_marked = marks_bases(self._metadata.protocol, deployment.config.radio.is_star)
            is_base = [is_marked and name in self._metadata.bases for name in nodes.ids]
            self._nodes = replace(nodes, values={"symbol": node_symbols(nodes.all_roles, is_base)})

    def __call__(self, now: int, metrics: ErrorMetrics, truth: Floats, on: Bools) -> None:
        self._rows.extend((to_seconds(now), math.sqrt(metrics.mean_square), metrics.node_rmse))
        for kind, changed in ("fail", self._on & ~on), ("rejoin", on & ~self._on):
            if changed.any():
                self._events.append(Event(to_seconds(now), kind, int(changed.argmax())))
        self._on = on.copy()
        self._monitor.offer(
            lambda: self._frame(to_seconds(now), metrics.ensemble, truth.copy()),
            always=now in (0, self._end),
        )

    def before_the_start(self) -> RunFrame:
        """Return the truth at time 0 and the nodes, none of which has an estimate yet."""
        return self._frame(0.0, np.full(self._size, np.nan), self._metadata.truth)

    def _frame(self, time: float, values: Floats, truth: Floats) -> RunFrame:
        domain, site = self._metadata.domain, self._metadata.site
        estimate = scored = domain.unflatten(values[: domain.size].copy())
        if site.places:
            scored = site.at_places(values)
        else:
            truth = domain.unflatten(truth)
        snapshot = Snapshot(time, estimate, truth, scored - truth)
        self._errors.append(np.nanmax(np.abs(snapshot.error), initial=0))
        error_scale = log_error_scale(domain.unit, self._errors)
        curve = ErrorCurve(*np.array(self._rows).reshape(-1, 3).T)
        ground = self._site(domain, truth) if isinstance(domain, Grid) else None
        terms = () if isinstance(domain, Grid) else domain.names
        setting = ground, error_scale, terms, self._clock, tuple(self._events)
        return RunFrame(snapshot, curve, self._nodes, self._on, *setting)

    def _site(self, grid: Grid, truth: Floats) -> MapLayers:
        if len(known := np.append(truth[~np.isnan(truth)], self._truths)):
            self._truths = [known.min(), known.max()]
        site, places = self._metadata.site, None
        if site.places:
            symbols = np.where(site.is_held_out, "held-out place", "place")
            places = replace(site.places, values={"symbol": symbols})
        scale = temperature_scale(grid.unit, self._truths or [0.0], below=ROOM_BELOW)
        return grid.map_layers(scale, walls=shapely.from_wkt(site.walls), places=places)
