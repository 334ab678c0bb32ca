"""The figures of real parts: devices, thermometers and cells. The manual gives their sources."""

from typing import NamedTuple


class Device(NamedTuple):
    """A radio with its processor. Currents are in mA."""

    send: dict[float, float]
    """By power in dBm. Between two powers it follows a straight line, and beyond them is level."""
    listen: float
    sleep: float
    compute: float
    wake: float
    """The µC that it takes to wake the radio and put it back to sleep."""


_CC2420 = {-25: 8.5, -15: 9.9, -10: 11.2, -7: 12.5, -5: 13.9, -3: 15.2, -1: 16.5, 0.0: 17.4}
# From −40 to 0 dBm, the rise is taken to follow the amplitude.
_NRF52840 = {-40: 3.83, -20: 4.06, -12: 4.46, -8: 4.84, -4: 5.44, 0: 6.4, 8.0: 16.4}
_SX1261 = {-17: 5.2, -10: 6.2, -5: 7.5, 0: 9.8, 5: 13.8, 10: 18.5, 12: 21.9, 14: 25.5, 15.0: 32.5}
_SX1262 = {-9: 24.0, 0: 40.6, 5: 54.1, 10: 70.5, 14: 89.3, 18: 97.5, 20: 103.8, 22.0: 117.9}
_HOST_SLEEP, _HOST_COMPUTE, _HOST_WAKE = 0.002, 3.3, 10.0
"""Assumed for the processor that a LoRa chip needs beside it."""

DEVICES = {
    # The rest of the board adds 2.1 mA to its CC2420 at full power.
    "telosb": Device({dbm: mA + 2.1 for dbm, mA in _CC2420.items()}, 21.8, 0.007, 1.8, 5.0),
    "cc2420": Device(_CC2420, 18.8, 0.02, 1.8, 5.0),
    "nrf52840": Device(_NRF52840, 6.53, 0.00316, 3.3, 6.76),
    **{
        name: Device(send, listen, sleep + _HOST_SLEEP, _HOST_COMPUTE, _HOST_WAKE)
        for name, send, listen, sleep in (
            ("sx1261", _SX1261, 4.6, 0.0006),
            ("sx1262", _SX1262, 4.6, 0.0006),
            ("sx1276", {7.0: 20.0, 13: 29.0, 17: 87.0, 20: 120.0}, 9.9, 0.0002),
        )
    },
}

THERMOMETERS = {"sht4x": 2.2, "tmp112": 1.0, "tmp117": 3.5, "ds18b20": 750.0}
"""The µC of one reading."""


class Cell(NamedTuple):
    """A primary cell at room temperature."""

    capacity: float
    """The mAh that a radio can draw from it, which is less than its rating."""
    in_series: int
    """How many it takes to give 3 V."""
    self_discharge: float
    """The share of its capacity that it loses in a year."""
    shelf_life: float
    """The years after which its maker no longer vouches for it."""
    pulse: float
    """The most mA that it can give."""


CELLS = {
    "aa": Cell(2000, 2, 0.03, 10, 500),
    "aa-lithium": Cell(2700, 2, 0.007, 20, 2000),
    "cr2032": Cell(170, 1, 0.015, 10, 15),
    "er14505": Cell(1900, 1, 0.01, 20, 100),
}
