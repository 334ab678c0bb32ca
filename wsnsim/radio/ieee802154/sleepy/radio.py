"""The keys of the sleepy MAC, and what it can carry."""

from dataclasses import dataclass, replace
from typing import ClassVar, Literal

import numpy as np
from pydantic import model_validator

from wsnsim._core.arrays import Bools, Floats, NodeId
from wsnsim._core.clock import Period, to_seconds, to_ticks
from wsnsim._core.errors import InputError
from wsnsim._core.format import counted, listed, round_up
from wsnsim._core.settings import refuse, setting
from wsnsim.radio.base import Radio, RadioInputs, Workload
from wsnsim.radio.ieee802154 import frames
from wsnsim.radio.ieee802154.radio import CsmaRadio, CsmaSettings
from wsnsim.radio.ieee802154.sleepy.link_layer import START_UP, SleepyLinkLayer
from wsnsim.radio.ieee802154.sleepy.polls import POLL_AIR_TIME
from wsnsim.radio.link_layer import LinkLayer, RunContext
from wsnsim.radio.topology import Links, Topology

_LEAST_POLL_PERIOD = 0.01
_MOST_POLLING = 0.1
"""The share of the channel beyond which polls can no longer be taken not to collide."""


class SleepySettings(CsmaSettings):
    """How messages travel."""

    reaches_neighbours: ClassVar[bool] = False

    mac: Literal["sleepy"] = setting(
        "Channel access (MAC)",
        "Nodes on batteries sleep, as children of nodes on the mains.",
        "sleepy",
        common=True,
    )  # type: ignore[assignment]
    poll_period: Period = setting(
        "Poll period", "The time from one poll of a child's parent to the next.", 60.0, common=True
    )

    @model_validator(mode="after")
    def _check_poll_period(self) -> "SleepySettings":
        if self.poll_period < _LEAST_POLL_PERIOD:
            least = f"use {_LEAST_POLL_PERIOD:g} s or more"
            refuse("poll_period", f"= {self.poll_period:g} s leaves no time to sleep; {least}")
        return self

    def build(self, inputs: RadioInputs) -> Radio:
        tx_power, propagation = inputs.by_node["tx_power"], self.build_propagation(inputs)
        ids = tuple(inputs.ids)
        return SleepyRadio(settings=self, tx_power=tx_power, propagation=propagation, ids=ids)


@dataclass(frozen=True, kw_only=True, eq=False)
class SleepyRadio(CsmaRadio):
    """Nodes on the mains always listen, and route. Each of the others is the child of one."""

    settings: SleepySettings
    ids: tuple[NodeId, ...]
    needs_parents = sleeps = True

    @property
    def device(self) -> str:
        return "nrf52840"

    @property
    def routers(self) -> Bools | bool:
        return self.mains

    @property
    def isolation(self) -> str | None:
        if np.all(self.mains):
            return None
        return 'with radio.mac = "sleepy" a node on a battery hears only its parent'

    def settling_time(self, interval: float) -> float:
        return min(to_seconds(START_UP), 32 * interval)

    def topology(self, points: Floats) -> Topology:
        """A link needs an end on the mains. Two children still interfere."""
        topology, mains = super().topology(points), np.broadcast_to(self.mains, len(points))
        pairs = np.column_stack(topology.links.matrix.nonzero())
        links = Links.from_pairs(pairs[mains[pairs].any(axis=1)], len(points), one_way=True)
        return replace(topology, links=links)

    def split_warning(self, topology: Topology, points: Floats | None) -> str | None:
        links = topology.links
        if links.leaves is None:
            return super().split_warning(topology, points)
        is_orphan = links.leaves & (links.matrix @ ~links.leaves == 0)
        cut_off = links.component_labels != links.component_labels[links.wired[0]]
        faults = [
            f"{counted(len(rows), noun)} ({listed([self.ids[row] for row in rows], 5)}) {fault}"
            for noun, mask, fault in (
                ("battery node", is_orphan, "with no link to a mains node"),
                ("mains node", cut_off & ~links.leaves, "with no route to a base"),
            )
            if len(rows := np.flatnonzero(mask))
        ]
        if not faults:
            return None
        return (
            f"{self.setting} leaves {' and '.join(faults)}, so their readings may never arrive; "
            "put more nodes on the mains, with nodes.mains or the column power of nodes.file, or "
            "raise radio.tx_power"
        )

    def assess(self, workload: Workload) -> tuple[float, list[str]]:
        if workload.duty_cycle:
            raise InputError(
                'energy.wake_period has no meaning with radio.mac = "sleepy", whose children '
                "wake when they choose; remove it and energy.wake_window"
            )
        share, warnings = super().assess(workload)
        children, period = ~np.broadcast_to(self.mains, len(self.ids)), self.settings.poll_period
        polling = workload.peak(children * to_seconds(POLL_AIR_TIME + frames.ACK_AIR_TIME) / period)
        if polling > _MOST_POLLING:
            warnings.append(
                f"radio.poll_period = {period:g} s fills {polling:.0%} of the channel with polls, "
                "whose collisions a run leaves out; lengthen it to "
                f"{round_up(period * polling / _MOST_POLLING, 2):g} s or more"
            )
        return share + polling, warnings

    def attach(self, context: RunContext) -> LinkLayer:
        routers = np.broadcast_to(self.mains, len(context.ids))
        period = to_ticks(self.settings.poll_period)
        return SleepyLinkLayer(context, self.settings, self.propagation.fading, routers, period)
