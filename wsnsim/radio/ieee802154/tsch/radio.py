"""The keys of TSCH, and what can be said of a schedule before a run."""

import math
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from pydantic import model_validator

from wsnsim._core.arrays import Floats
from wsnsim._core.clock import Period, to_seconds, to_ticks
from wsnsim._core.errors import InputError
from wsnsim._core.format import round_down, round_up
from wsnsim._core.settings import refuse, setting
from wsnsim.radio.base import Radio, RadioInputs, Workload
from wsnsim.radio.ieee802154.fragmentation import fragments
from wsnsim.radio.ieee802154.radio import Ieee802154, Ieee802154Settings
from wsnsim.radio.ieee802154.tsch.link_layer import TschLinkLayer
from wsnsim.radio.ieee802154.tsch.network import Network
from wsnsim.radio.ieee802154.tsch.schedule import (
    CHANNELS,
    TIMESLOT_LENGTH,
    TX_OFFSET,
    UNICAST,
    autonomous_schedule,
    minimal_schedule,
)
from wsnsim.radio.ieee802154.tsch.state import Rules
from wsnsim.radio.link_layer import LinkLayer, RunContext
from wsnsim.radio.propagation.path_loss import from_decibels
from wsnsim.radio.topology import Topology

_SLOTFRAMES = {"autonomous": 101, "minimal": 11}
_SHORTEST_SLOTFRAME = 3
_SAFE_LOAD, _MOST_LOAD = 0.5, 0.7
"""Frames for each cell. Past the second, so many collide that queues grow."""
_ANSWER_SLOTFRAMES = 8


class TschSettings(Ieee802154Settings):
    """How messages travel."""

    mac: Literal["tsch"] = setting(
        "Channel access (MAC)",
        "Nodes keep to time slots, and hop between channels.",
        "tsch",
        common=True,
    )
    retries: int = setting("Retries", "How often a unicast frame is sent again.", 7, ge=0, le=7)
    backoff_exponent: int = setting(
        "Backoff exponent", "A retry waits for at most 2 to this power of its cells.", 5, ge=0, le=7
    )
    schedule: Literal["autonomous", "minimal"] = setting(
        "Schedule",
        "Whether each node receives in a cell of its own, or all share one.",
        "autonomous",
    )
    slotframe: int | None = setting(
        "Slotframe",
        "The slots of 10 ms after which cells repeat. It must have no factor in common with "
        "`channels`.",
        unset="101, or 11 if minimal",
        example=101,
        ge=_SHORTEST_SLOTFRAME,
        le=65_535,
    )
    mains_cells: int = setting(
        "Cells on the mains",
        "The cells of a slotframe in which a node on the mains receives, if autonomous.",
        10,
        ge=1,
        le=65_535,
    )
    channels: int = setting(
        "Channels", "How many channels the nodes hop over.", CHANNELS, ge=1, le=CHANNELS
    )
    beacon_period: Period = setting(
        "Beacon period", "The time between a node's enhanced beacons.", 16.0
    )
    keep_alive: Period = setting(
        "Keep-alive", "The silence after which a node calls its time source.", 60.0
    )
    guard_time: Period = setting(
        "Guard time", "The time for which a node listens for a frame to begin.", 0.0022
    )
    drift_compensation: float = setting(
        "Drift compensation",
        "The share of `faults.clock_drift` that a node corrects in timing its slots.",
        0.95,
        ge=0,
        le=1,
    )
    joined: bool = setting(
        "Already joined", "Nodes start in step. Otherwise each must first hear a beacon.", True
    )

    @model_validator(mode="after")
    def _check_timing(self) -> Self:
        if math.gcd(self.slots, self.channels) > 1:
            fit = next(n for n in range(self.slots, 2**17) if math.gcd(n, self.channels) == 1)
            refuse(
                "slotframe",
                f"= {self.slots} shares a factor with channels = {self.channels}, so a cell would "
                f"not visit every channel; use {fit}",
            )
        if self.guard_time > (longest := to_seconds(2 * TX_OFFSET)):
            refuse(
                "guard_time",
                f"= {self.guard_time:g} s does not fit in a slot; use {longest:g} s or less",
            )
        for key in "beacon_period", "keep_alive":
            if (period := getattr(self, key)) < self.slotframe_time:
                refuse(
                    key,
                    f"= {period:g} s is under a slotframe; use {self.slotframe_time:g} s or more, "
                    "or shorten slotframe",
                )
        return self

    @property
    def slots(self) -> int:
        """The slots in a slotframe."""
        return self.slotframe or _SLOTFRAMES[self.schedule]

    @property
    def slotframe_time(self) -> float:
        """In seconds."""
        return to_seconds(self.slots * TIMESLOT_LENGTH)

    def build(self, inputs: RadioInputs) -> Radio:
        tx_power, propagation = inputs.by_node["tx_power"], self.build_propagation(inputs)
        return Tsch(settings=self, tx_power=tx_power, propagation=propagation)


@dataclass(frozen=True, kw_only=True, eq=False)
class Tsch(Ieee802154):
    """All nodes keep one clock, and wake only for their cells."""

    settings: TschSettings
    channel, sleeps = "the TSCH cells there", True

    @property
    def device(self) -> str:
        return "nrf52840"

    @property
    def idle_frame_rate(self) -> float:
        return 1 / self.settings.beacon_period + 1 / self.settings.keep_alive

    def settling_time(self, interval: float) -> float:
        settings = self.settings
        routing = 30 * _ANSWER_SLOTFRAMES * settings.slotframe_time
        return routing + (0 if settings.joined else 4 * settings.channels * settings.beacon_period)

    def attach(self, context: RunContext) -> LinkLayer:
        settings, count = self.settings, len(context.ids)
        roots = np.broadcast_to(self.bases, count)
        drifts = (context.drifts - context.drifts[roots][0]) * (1 - settings.drift_compensation)
        rules = Rules(
            channels=settings.channels,
            retries=settings.retries,
            max_be=settings.backoff_exponent,
            guard_time=to_ticks(settings.guard_time),
            keep_alive_slots=_in_slots(settings.keep_alive),
            beacon_gap=_in_slots(settings.beacon_period) * (settings.schedule == "minimal"),
            noise=float(from_decibels(settings.noise_floor)),
        )
        network = Network(
            rules,
            self.cells(count),
            context.topology,
            context.link_state,
            self.propagation.fading,
            roots,
            np.where(roots, 0.0, drifts),
            settings.joined,
            context.seed,
        )
        link_layer = TschLinkLayer(context, network, settings.queue)
        link_layer.answer_time = _ANSWER_SLOTFRAMES * settings.slots * TIMESLOT_LENGTH
        return link_layer

    def cells(self, count: int) -> np.ndarray:
        """Return the schedule of so many nodes."""
        keys = self.settings
        if keys.schedule == "minimal":
            return minimal_schedule(count, keys.slots)
        mains, beacon_slots = np.broadcast_to(self.mains, count), _in_slots(keys.beacon_period)
        return autonomous_schedule(mains, keys.slots, keys.mains_cells, beacon_slots, keys.channels)

    def assess(self, workload: Workload) -> tuple[float, list[str]]:
        if workload.duty_cycle:
            raise InputError(
                'energy.wake_period has no meaning with radio.mac = "tsch", whose schedule says '
                "when a radio sleeps; remove it, and set radio.slotframe"
            )
        self._require_sendable(workload)
        load = self._load(workload)
        warnings = self._load_warning(load, workload), self._drift_warning(workload.drifts)
        return load, [*filter(None, warnings), *self._burst_warnings(workload)]

    def _load(self, workload: Workload) -> float:
        """Return the frames that compete for each cell, where they are the most."""
        settings, parents = self.settings, workload.parents
        frames = workload.per_update(lambda size: len(fragments(size)))
        if parents is not None and 0 < workload.largest <= self.max_payload:
            bundles = frames / (self.max_payload // workload.largest)
            frames = np.minimum(frames, np.maximum(bundles, 1))
        sent = workload.rates * frames * settings.slotframe_time
        if settings.schedule == "minimal":
            sent += settings.slotframe_time / settings.beacon_period
        elif parents is not None:
            received = np.bincount(parents[parents >= 0], sent[parents >= 0], len(sent))
            return float(np.max(received / self.cells(len(sent))[:, UNICAST]["count"]))
        # A frame from further off than a link is too weak to spoil one from a neighbour.
        return float(np.max(sent + sent @ workload.topology.links.matrix))

    def _load_warning(self, load: float, workload: Workload) -> str | None:
        if load <= _MOST_LOAD:
            return None
        settings, remedies = self.settings, []
        shorter = range(math.floor(settings.slots * _SAFE_LOAD / load), _SHORTEST_SLOTFRAME - 1, -1)
        if slots := next((n for n in shorter if math.gcd(n, settings.channels) == 1), None):
            remedies.append(f"set radio.slotframe = {slots}")
        if settings.schedule == "minimal":
            remedies.append("raise radio.beacon_period")
        remedies.append(f"slow timing.processing {round_up(load / _SAFE_LOAD, 2):,g} times")
        return (
            f"the offered traffic exceeds the schedule: {round_up(load, 2):,g} frames compete for "
            f"each cell where it is busiest, and past {_MOST_LOAD:g} many are lost; "
            f"{', '.join(remedies)}, or {workload.to_thin}"
        )

    def _drift_warning(self, drifts: Floats) -> str | None:
        settings = self.settings
        apart = float(np.ptp(drifts)) * (1 - settings.drift_compensation)
        if apart * settings.keep_alive <= settings.guard_time / 2:
            return None
        seconds = round_down(settings.guard_time / 2 / apart, 2)
        return (
            f"with faults.clock_drift, two clocks can part by half of radio.guard_time in "
            f"{seconds:g} s, so nodes may lose step and scan, which drains them; set "
            "radio.keep_alive to half of that, or raise radio.drift_compensation"
        )

    def _explain_split(self, groups: str, topology: Topology, points: Floats | None) -> str:
        cause, remedy = super()._explain_split(groups, topology, points).split(";", 1)
        return f"{cause}, and on TSCH a group without a base sends nothing;{remedy}"


def _in_slots(seconds: float) -> int:
    return round(to_ticks(seconds) / TIMESLOT_LENGTH)
