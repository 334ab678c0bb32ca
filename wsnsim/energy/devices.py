"""What a radio draws: the currents of real parts, and the batteries that supply them.

The states are sending, listening and sleeping, in that order.
"""

from dataclasses import dataclass
from typing import Annotated, Literal, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from wsnsim._core.arrays import Bools, Floats
from wsnsim._core.clock import Period, to_ticks
from wsnsim._core.settings import ByNode, Positive, Settings, per_node, refuse
from wsnsim.energy.duty_cycle import DutyCycle

_Current = Annotated[float, Field(ge=0, le=5_000)]
"""In mA. It is bounded since a battery is checked as often as its peak draw could empty it."""

TWO_AA_CELLS = 21_600.0
"""Joules: 2,000 mAh at 3 V."""


class _Profile(NamedTuple):
    """Currents in mA. That for sending is by power in dBm."""

    send: dict[float, float]
    listen: float
    sleep: float


_CC2420 = {-25: 8.5, -15: 9.9, -10: 11.2, -7: 12.5, -5: 13.9, -3: 15.2, -1: 16.5, 0.0: 17.4}
_PROFILES = {
    "cc2420": _Profile(_CC2420, 18.8, 0.02),
    # The rest of the board adds 2.1 mA to its CC2420 at full power.
    "telosb": _Profile({dbm: current + 2.1 for dbm, current in _CC2420.items()}, 21.8, 0.007),
    "nrf52840": _Profile({0: 6.4, 8: 16.4}, 6.53, 0.00316),
}


class EnergySection(Settings):
    """What the nodes draw, and from what."""

    profile: Literal["telosb", "cc2420", "nrf52840"] = Field(
        default="telosb", description="telosb, cc2420 or nrf52840"
    )
    send_current: _Current | None = Field(
        default=None, description="mA, in place of the profile's", examples=[19.5]
    )
    listen_current: _Current | None = Field(default=None, description="mA", examples=[21.8])
    sleep_current: _Current | None = Field(default=None, description="mA", examples=[0.007])
    voltage: Positive = Field(default=3.0, description="V")
    battery: Annotated[ByNode | None, per_node(Positive)] = Field(
        default=None, description="J; without it, none runs out", examples=[TWO_AA_CELLS]
    )
    wake_period: Period | None = Field(
        default=None, description="s from one shared wake window to the next", examples=[10.0]
    )
    wake_window: Period | None = Field(
        default=None, description="s that each lasts", examples=[0.5]
    )

    @model_validator(mode="after")
    def _check_duty_cycle(self) -> Self:
        if (self.wake_period is None) != (self.wake_window is None):
            missing = "wake_period" if self.wake_period is None else "wake_window"
            refuse(missing, "is missing; a duty cycle needs both wake_period and wake_window")
        if self.wake_window and self.wake_period and self.wake_window > self.wake_period:
            refuse("wake_window", f"= {self.wake_window:g} s is over wake_period; shorten it")
        return self

    @property
    def duty_cycle(self) -> DutyCycle | None:
        """The duty cycle, if there is one."""
        if self.wake_period is None or self.wake_window is None:
            return None
        period, awake = to_ticks(self.wake_period), to_ticks(self.wake_window)
        return DutyCycle(period, awake) if awake < period else None

    def tx_power_warning(self, tx_power: float) -> str | None:
        """Return a warning if the profile's part cannot send at `tx_power` dBm."""
        greatest = max(_PROFILES[self.profile].send)
        if self.send_current is not None or tx_power <= greatest:
            return None
        return (
            f'energy.profile = "{self.profile}" sends at {greatest:g} dBm at the most, so '
            f"radio.tx_power = {tx_power:g} is charged as that; give energy.send_current"
        )

    def watts(self, tx_power: Floats) -> Floats:
        """Return the draw of nodes that send at `tx_power` dBm, shape (states, nodes)."""
        profile = _PROFILES[self.profile]
        send = np.interp(tx_power, [*profile.send], [*profile.send.values()])
        own = self.send_current, self.listen_current, self.sleep_current
        currents = [
            np.full(len(send), usual if given is None else given)
            for usual, given in zip((send, profile.listen, profile.sleep), own, strict=True)
        ]
        return self.voltage / 1000 * np.array(currents)


@dataclass(frozen=True)
class PowerSource:
    """Each node's draw and battery."""

    watts: Floats
    """Shape (states, nodes)."""
    batteries: Floats
    """In joules. Infinite where none runs out."""
    mains: Bools
    """Which nodes have no battery at all."""
    duty_cycle: DutyCycle | None
