"""A scenario's [energy], and what it makes of each node's draw and battery."""

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from wsnsim._core.arrays import Bools, Floats, Ints
from wsnsim._core.clock import TICKS_PER_SECOND, Period, to_ticks
from wsnsim._core.settings import (
    ByNode,
    Positive,
    Real,
    Settings,
    or_else,
    per_node,
    refuse,
    setting,
)
from wsnsim._core.time_text import YEAR
from wsnsim.energy.activity import Activity, Amounts
from wsnsim.energy.devices import CELLS, DEVICES, THERMOMETERS, Cell, Device
from wsnsim.energy.duty_cycle import DutyCycle

STATES = ("send", "receive", "listen", "wake", "sense", "compute", "sleep")
_MILLIAMP_TICK = 1e-3 / TICKS_PER_SECOND
_COULOMBS = np.array([[_MILLIAMP_TICK]] * 3 + [[1e-6]] * 3 + [[_MILLIAMP_TICK]])
"""By state: in a mA for a tick, or in a µC."""
_Current = Annotated[float, Field(ge=0, le=5_000)]
"""In mA. It is bounded since a battery is checked as often as its peak draw could empty it."""
_Charge = Annotated[float, Field(ge=0, le=1e9)]
"""In µC."""
_Pair = Annotated[tuple[Real, _Current], Field(strict=False)]
_ByPower = Annotated[tuple[_Pair, ...], Field(strict=False, min_length=1)]
_SEND_FORMS = "give 0 to 5,000 mA, or pairs of dBm and mA such as [[0, 6.4], [8, 16.4]]"
_UPDATE_TIME = 0.001
"""The seconds that a processor is taken to work in an update."""


def _lower(name: Any) -> Any:
    return name.lower() if isinstance(name, str) else name


_AnyCase = BeforeValidator(_lower)
_Profile = Literal["telosb", "cc2420", "nrf52840", "sx1261", "sx1262", "sx1276"]


class EnergySection(Settings):
    """What the nodes draw, and from what."""

    profile: Annotated[_Profile | None, _AnyCase] = setting(
        "Device",
        "The hardware whose currents are used.",
        unset="one that suits the radio",
        example="nrf52840",
    )
    thermometer: Annotated[Literal["sht4x", "tmp112", "tmp117", "ds18b20"], _AnyCase] = setting(
        "Thermometer", "The part whose charge for a reading is used.", "sht4x"
    )
    send_current: Annotated[_Current | _ByPower | None, or_else(_SEND_FORMS)] = setting(
        "Sending current",
        "The current while sending, or a list of pairs of dBm and mA.",
        unit="mA",
        unset="the device's",
        example=19.5,
    )
    listen_current: _Current | None = setting(
        "Listening current",
        "The current while the receiver is on.",
        unit="mA",
        unset="the device's",
        example=21.8,
    )
    sleep_current: _Current | None = setting(
        "Sleeping current",
        "The current while asleep.",
        unit="mA",
        unset="the device's",
        example=0.007,
    )
    wake_charge: _Charge | None = setting(
        "Charge of a wake-up",
        "The charge of one wake-up of the radio.",
        unit="µC",
        unset="the device's",
        example=5.0,
    )
    sense_charge: _Charge | None = setting(
        "Charge of a reading",
        "The charge of one reading.",
        unit="µC",
        unset="the thermometer's",
        example=2.2,
    )
    compute_charge: _Charge | None = setting(
        "Charge of an update",
        "The charge of one update.",
        unit="µC",
        unset="the device's",
        example=1.8,
    )
    voltage: Positive = setting("Voltage", "The voltage of the supply.", 3.0, unit="V")
    cell: Annotated[Literal["aa", "aa-lithium", "cr2032", "er14505"] | None, _AnyCase] = setting(
        "Battery cell",
        "The kind of cell in a node's battery.",
        unset="no battery runs out",
        example="aa",
        common=True,
    )
    cells: int | None = setting(
        "Number of cells",
        "How many cells a node has.",
        unset="enough for 3 V",
        example=2,
        ge=1,
        le=1000,
    )
    battery: Annotated[ByNode | None, per_node(Positive)] = setting(
        "Battery energy",
        "The usable energy, in place of the cells'. Two AA cells hold 21,600 J.",
        unit="J",
        unset="the cells'",
        example=21_600.0,
    )
    self_discharge: Annotated[float, Field(ge=0, le=1)] | None = setting(
        "Self-discharge",
        "The share of a battery that is lost in a year. With 0 it also has no shelf life.",
        unset="the cell's, or 0.03",
        example=0.03,
    )
    wake_period: Period | None = setting(
        "Wake period",
        "The time from one window in which all radios are awake to the next.",
        unset="always awake",
        example=10.0,
    )
    wake_window: Period | None = setting(
        "Wake window",
        "How long they are awake at the start of each wake period.",
        unset="always awake",
        example=0.5,
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.wake_period is None) != (self.wake_window is None):
            missing = "wake_period" if self.wake_period is None else "wake_window"
            refuse(missing, "is missing; a duty cycle needs both wake_period and wake_window")
        if self.wake_window and self.wake_period and self.wake_window > self.wake_period:
            refuse("wake_window", f"= {self.wake_window:g} s is over wake_period; shorten it")
        if self.cells and self.cells < (least := self._cell.in_series):
            refuse("cells", f"= {self.cells} gives too few volts; a node needs {least} in series")
        table = self.send_current
        if isinstance(table, tuple) and any(a[0] >= b[0] for a, b in pairwise(table)):
            refuse("send_current", "must list [dBm, mA] pairs, from the lowest power up")
        return self

    @property
    def duty_cycle(self) -> DutyCycle | None:
        """The duty cycle, if there is one."""
        if self.wake_period is None or self.wake_window is None:
            return None
        period, awake = to_ticks(self.wake_period), to_ticks(self.wake_window)
        return DutyCycle(period, awake) if awake < period else None

    @property
    def runs_out(self) -> bool:
        """Whether batteries are stated. If not, two AA cells serve only to project a lifetime."""
        return any(key is not None for key in (self.battery, self.cell, self.cells))

    @property
    def cell_name(self) -> str:
        return self.cell or "aa"

    @property
    def _cell(self) -> Cell:
        return CELLS[self.cell_name]

    @property
    def cells_in_a_node(self) -> int:
        return self.cells or self._cell.in_series

    @property
    def _strings(self) -> int:
        """How many strings of cells are in parallel. Cells in series add no mAh."""
        return self.cells_in_a_node // self._cell.in_series

    def build(
        self, profile: str, tx_power: Floats, mains: Bools, joules: Floats | None
    ) -> "PowerSource":
        """Return the draw and battery of nodes that send at `tx_power` dBm.

        `profile` is the default device, and `joules` are the values of `battery` by node.
        """
        cell, device = self._cell, self._device(profile)
        usable = cell.capacity * self._strings * 3.6 * self.voltage if joules is None else joules
        loss = cell.self_discharge if self.self_discharge is None else self.self_discharge
        return PowerSource(
            device=device,
            sense=_first(self.sense_charge, THERMOMETERS[self.thermometer]),
            compute=_first(self.compute_charge, 1000 * device.compute * _UPDATE_TIME),
            voltage=self.voltage,
            tx_power=tx_power,
            batteries=np.where(mains, np.nan, usable),
            runs_out=self.runs_out,
            self_discharge=loss / YEAR,
            shelf_life=cell.shelf_life * YEAR if loss else math.inf,
            duty_cycle=self.duty_cycle,
        )

    def warnings(self, profile: str, tx_power: float) -> list[str]:
        """Warn of a device that cannot send at `tx_power` dBm, or cells that cannot supply it."""
        device, found = self._device(profile), []
        if self.send_current is None and tx_power > (greatest := max(device.send)):
            found.append(
                f'energy.profile = "{self.profile or profile}" sends at {greatest:g} dBm at the '
                f"most, so radio.tx_power = {tx_power:g} is charged as that; give "
                "energy.send_current"
            )
        peak = max(float(_send_current(device, tx_power)), device.listen)
        if self.cell and peak > (most := self._cell.pulse * self._strings):
            found.append(
                f'the radio draws {peak:.3g} mA, and energy.cell = "{self.cell}" gives about '
                f"{most:g} mA; use a larger cell, or plan a capacitor beside it"
            )
        return found

    def powers(self, profile: str) -> list[float]:
        """Return the dBm at which the device can send on these cells, from the highest."""
        listed = sorted(map(float, self._device(profile).send), reverse=True)
        return [dbm for dbm in listed if not self.warnings(profile, dbm)]

    def _device(self, profile: str) -> Device:
        device, send = DEVICES[self.profile or profile], self.send_current
        if send is not None:
            device = device._replace(send=dict(send) if isinstance(send, tuple) else {0.0: send})
        return device._replace(
            listen=_first(self.listen_current, device.listen),
            sleep=_first(self.sleep_current, device.sleep),
            wake=_first(self.wake_charge, device.wake),
        )


def _first(given: float | None, usual: float) -> float:
    return usual if given is None else given


def _send_current(device: Device, tx_power: Floats | float) -> Floats:
    return np.asarray(np.interp(tx_power, [*device.send], [*device.send.values()]))


@dataclass(frozen=True)
class PowerSource:
    """Each node's draw and battery."""

    device: Device
    sense: float
    compute: float
    """The µC of a reading, and of an update."""
    voltage: float
    tx_power: Floats
    batteries: Floats
    """In joules. NaN on the mains."""
    runs_out: bool
    """Whether a node goes off when its battery is empty."""
    self_discharge: float
    """The share of a battery that is lost in a second."""
    shelf_life: float
    """The seconds after which a battery is spent, whatever is left in it."""
    duty_cycle: DutyCycle | None

    def joules(
        self, nodes: Ints, radio: Activity, on: Amounts, readings: Amounts = 0, updates: Amounts = 0
    ) -> Floats:
        """Return what `nodes` use in `on` ticks, by state and node, in the order of `STATES`."""
        device, used = self.device, np.empty((len(STATES), len(nodes)))
        sending: Any = radio.sending
        if radio.tx_power is None:
            used[0] = sending * _send_current(device, self.tx_power[nodes])
        else:
            used[0] = (sending * _send_current(device, radio.tx_power)).sum(axis=0)
            sending = sending.sum(axis=0)
        used[1], used[2] = device.listen * radio.receiving, device.listen * radio.listening
        used[6] = device.sleep * np.maximum(on - sending - radio.receiving - radio.listening, 0)
        used[3], used[4] = device.wake * radio.wakeups, self.sense * readings
        used[5] = self.compute * updates
        return used * (self.voltage * _COULOMBS)

    @property
    def peak_watts(self) -> float:
        """The most that a radio can draw. It may lower its power from `tx_power`."""
        device, cycle = self.device, self.duty_cycle
        waking = device.wake / 1000 * TICKS_PER_SECOND / cycle.awake if cycle else 0.0
        powers = np.minimum([*device.send, math.inf], self.tx_power.max())
        most = max(float(_send_current(device, powers).max()), device.listen, device.sleep)
        return self.voltage * (most + waking) / 1000
