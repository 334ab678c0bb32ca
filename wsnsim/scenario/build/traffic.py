"""Sets what a protocol will send against what the radio can carry."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from wsnsim._core.arrays import Floats
from wsnsim._core.clock import TICKS_PER_SECOND, to_seconds
from wsnsim._core.errors import InputError
from wsnsim._core.format import round_up
from wsnsim.energy.duty_cycle import DutyCycle
from wsnsim.engine.config import SimulationConfig
from wsnsim.engine.protocol import Load, NetworkInfo
from wsnsim.radio.ideal.airtime import least_awake
from wsnsim.radio.ieee802154 import frames
from wsnsim.radio.ieee802154.csma_ca import service_time
from wsnsim.radio.ieee802154.fragmentation import LARGEST_MESSAGE, air_ticks, fragments
from wsnsim.radio.ieee802154.medium import min_wake_window
from wsnsim.radio.ieee802154.radio import Ieee802154


@dataclass(frozen=True)
class OfferedLoad:
    """The traffic of a network, a second."""

    bytes: float
    peak_bytes: float
    """Sent and heard by the node with the busiest neighbourhood."""
    channel_share: float
    """The share of the time awake that this would fill on 802.15.4, where it is the most."""
    frames: Floats
    """About how many each node sends."""
    warnings: tuple[str, ...] = ()


def offered_load(
    load: Load | None, config: SimulationConfig, network: NetworkInfo
) -> OfferedLoad | None:
    """Add up the traffic. On 802.15.4, refuse what could never be sent."""
    radio, duty_cycle, rates = config.radio, config.power.duty_cycle, config.timing.rates
    if isinstance(radio, Ieee802154) and duty_cycle and duty_cycle.awake < min_wake_window():
        raise InputError(
            f"energy.wake_window = {to_seconds(duty_cycle.awake):g} s is too short for a frame and "
            f"its acknowledgement; use {to_seconds(min_wake_window()):g} s or more"
        )
    if load is None:
        return None
    kinds = [tuple(np.broadcast_to(part, len(rates)) for part in kind) for kind in load]

    def total(cost: Any) -> Floats:
        """Return by node the cost of an update, given that of a message of some size."""
        each = np.vectorize(lambda size: cost(int(size)), otypes=[float])
        return sum((each(sizes * (counts > 0)) * counts for sizes, counts in kinds), 0 * rates)

    awake = TICKS_PER_SECOND * (duty_cycle.awake / duty_cycle.period if duty_cycle else 1)
    sent, air = rates * total(int), rates * total(air_ticks) / awake
    share, warnings = float(np.max(air + network.hears @ air)), []
    largest = max((int((sizes * (counts > 0)).max()) for sizes, counts in kinds), default=0)
    if isinstance(radio, Ieee802154):
        _require_sendable(largest, radio, config.settings)
        count = total(lambda size: len(fragments(size)))
        serving = total(lambda size: sum(service_time(part, False) for part in fragments(size)))
        own = rates * serving / awake
        share = max(share, float(own.max()))
        at_once = count.max() * getattr(config.settings, "send_every", 1)
        warnings = _doubts(share, at_once, radio, config.settings)
        asleep = to_seconds(duty_cycle.period - duty_cycle.awake) if duty_cycle else 0.0
        if (waiting := float(np.max(rates * count)) * asleep) > radio.queue:
            warnings.append(
                f"a node makes about {waiting:,.0f} frames between wake windows, and radio.queue = "
                f"{radio.queue} drops the rest; raise it, slow timing.processing, or shorten "
                "energy.wake_period"
            )
    elif duty_cycle and share:
        warnings = _shortage(share, largest, duty_cycle)
    peak = float(np.max(sent + network.hears @ sent))
    each = rates * total(lambda size: 1 + size // frames.MAX_PAYLOAD)
    return OfferedLoad(float(sent.sum()), peak, share, each, tuple(warnings))


def _shortage(share: float, largest: int, duty_cycle: DutyCycle) -> list[str]:
    """Return a warning if a radio without collisions is awake for too little of the time."""
    needed = to_seconds(round(max(share * duty_cycle.awake, least_awake(largest))))
    if needed <= (awake := to_seconds(duty_cycle.awake)):
        return []
    remedy = "send less or less often"
    if round_up(needed, 2) < to_seconds(duty_cycle.period):
        remedy = f"lengthen it to over {round_up(needed, 2):g} s, or {remedy}"
    return [
        f"the traffic does not fit energy.wake_window = {awake:g} s, so messages are lost; {remedy}"
    ]


def _require_sendable(size: int, radio: Ieee802154, settings: Any) -> None:
    remedy = "send less at a time"
    if hasattr(settings, "block"):
        remedy = 'set protocol.block = "frame"'
        remedy += ', and protocol.precision = "float16" or "int8"' * hasattr(settings, "precision")
    elif hasattr(settings, "payload"):
        remedy = "lower protocol.payload"
    if size > LARGEST_MESSAGE:
        raise InputError(
            f"a message of {size:,} bytes is too large to fragment, as 802.15.4 takes "
            f"{LARGEST_MESSAGE:,}; {remedy}"
        )
    if (count := len(fragments(size))) > radio.queue:
        raise InputError(
            f"a message of {size:,} bytes is {count} frames, and radio.queue = {radio.queue} "
            f"cannot hold them; raise it, or {remedy}"
        )


def _doubts(share: float, at_once: float, radio: Ieee802154, settings: Any) -> list[str]:
    doubts = []
    if share > 1:
        remedy = "raise protocol.send_every" if hasattr(settings, "send_every") else "send less"
        doubts.append(
            f"the offered traffic exceeds the channel: it is {round_up(share, 2):g} times what the "
            f"busiest neighbourhood can carry; {remedy}, slow timing.processing, or lower "
            "radio.tx_power"
        )
    if at_once > radio.queue + 1e-9:
        doubts.append(
            f"a node sends up to {at_once:.0f} frames at once, so radio.queue = {radio.queue} "
            "drops the last of them; raise it"
        )
    return doubts
