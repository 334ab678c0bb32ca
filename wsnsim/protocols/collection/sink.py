"""Each node sends its readings to the base, which alone draws the map."""

import math
from typing import Any, Self

import numpy as np
from pydantic import model_validator

from wsnsim._core.clock import Period
from wsnsim._core.settings import NonNegative, refuse, setting
from wsnsim.engine.interface import Load, Message, NetworkInfo, Posterior
from wsnsim.protocols.collection import readings

_BASE_MEMORY = 5
"""The base keeps a reading for this many timeouts, since some are lost on the way."""
_VALUE_BYTES = 8
_HEARTBEAT_INTERVALS = 12
_LEAST_HEARTBEATS = 2.5
"""A reading lasts for at least so many heartbeats, so that one may be lost."""
_START_SPREAD = 0.05
"""The share of an update interval over which first reports are spread, so that few collide."""


class Sink(readings.Collector):
    """Nodes report their readings to a base station, which makes the map.

    At start-up and at each update a node reads, and sends the value by the built-in routing.

    With `report_on_change`, it sends only a value that has changed, or when a heartbeat is due.
    A value outside the limits is always sent, in case the last was lost, and so is the next.
    """

    class Settings(readings.Collector.Settings):
        report_on_change: NonNegative | None = setting(
            "Report on change",
            "A node reports only a reading that differs from its last report by more than this.",
            unit="degrees",
            unset="every reading",
            example=0.2,
        )
        heartbeat: Period | None = setting(
            "Heartbeat",
            "The silence after which a node reports an unchanged reading.",
            unset="12 update intervals",
            example=3600.0,
        )

        @model_validator(mode="after")
        def _check_heartbeat(self) -> Self:
            if self.heartbeat and self.report_on_change is None:
                refuse("heartbeat", "needs protocol.report_on_change; give that, or remove it")
            return self

    def start(self) -> None:
        super().start()
        node, settings = self.node, self.settings
        node.router.block = self._block
        self._draws_map, self._is_base = self._is_base, node.id in node.facts.bases
        self._heartbeat = 0.0
        if settings.report_on_change is not None:
            self._heartbeat = settings.heartbeat or _HEARTBEAT_INTERVALS * node.facts.period
        lasts = _LEAST_HEARTBEATS * self._heartbeat
        self._memory = max(_BASE_MEMORY * (settings.timeout or math.inf), lasts)
        self._expiry = max(self._expiry, lasts)
        self._reported, self._due = math.nan, math.inf
        """The last value that it sent, and when it must send again."""
        if not self._draws_map:
            node.after(_START_SPREAD * node.facts.period * node.random.random(), self._report_first)

    def update(self) -> None:
        now = self.node.now
        value = self._read_sensor(now)
        if self._draws_map:
            self._update_estimator()
            if self._heartbeat:
                self._assume_unchanged(now)
        elif now >= self._due or self._has_changed(value):
            self._report(value, now)

    def _report_first(self) -> None:
        """Send the reading from start-up, unless an update has already sent a newer one."""
        times, _, values = readings.list_readings(self._table[[self.node.index]])
        if self._due == math.inf and not math.isnan(values[0]):
            self._report(values[0], times[0])

    def _report(self, value: float, taken: float) -> None:
        # A heartbeat of a whole number of intervals is not to be missed through rounding.
        self._reported, self._due = value, taken + self._heartbeat * (1 - 1e-6)
        self.node.readings.reported += not (self._is_base or math.isnan(value))
        self.node.send_to_base(self._reading)

    def _has_changed(self, value: float) -> bool:
        """NaN is a change too, which withdraws the last reading."""
        if math.isnan(value) or math.isnan(self._reported):
            return math.isnan(value) != math.isnan(self._reported)
        is_outside = self.node.facts.alarm.is_outside
        has_moved = abs(value - self._reported) > (self.settings.report_on_change or 0.0)
        return has_moved or is_outside(value) or is_outside(self._reported)

    def _assume_unchanged(self, now: float) -> None:
        """Take each node that is silent by choice to have read its last value again."""
        period = self.node.facts.period
        taken, nodes, values = readings.list_readings(self._table)
        silent = (taken < now - 1.5 * period) & (taken >= now - self._heartbeat - 2 * period)
        self._estimator.update(np.array([now - period / 2]), nodes[silent], values[silent])

    def collect(self, message: Message) -> None:
        node, value = self.node, message.values.item(0)
        sender = node.facts.nodes.row(message.sender)
        node.readings.delivered += not (math.isnan(value) or message.sender in node.facts.bases)
        taken = node.to_own_clock(message.sent)
        self._estimator.update(taken, sender, value)
        if self._heartbeat or not self._estimator.ages_readings:
            readings.merge(self._table, np.array([sender, taken, value]), node.now, self._expiry)

    def estimate(self) -> Posterior | None:
        return self._posterior(self._table, self._memory) if self._draws_map else None

    @classmethod
    def messages(cls, settings: Any, survey: NetworkInfo) -> Load:
        return survey.to_base(_VALUE_BYTES, survey.nodes.has_role("sensor"))
