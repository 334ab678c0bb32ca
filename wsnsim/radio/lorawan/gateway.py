"""A gateway: eight demodulators for any channel and spreading factor, and one transmitter."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from wsnsim._core.scheduler import Phase, Scheduler
from wsnsim.radio.lorawan.phy import LEAST_SNR, Signal, survives
from wsnsim.radio.lorawan.regions import DutyCycleLimit

DEMODULATORS = 8


@dataclass(frozen=True, slots=True)
class Path:
    """From a device to a gateway, and back."""

    gateway: "Gateway"
    loss: float
    """In dB, before fading."""
    link: int
    """Its number in the link layer."""


@dataclass(slots=True, eq=False)
class Reception(Signal):
    """An uplink at one gateway."""

    channel: int
    path: Path
    loss: str | None = None
    """Why it is lost, once it is."""
    others: Any = None
    """While it holds a demodulator, the frames on its channel that it has met."""


@dataclass(slots=True, eq=False)
class Downlink(Signal):
    """A frame that a gateway has agreed to send, with the RSSI that it will have at the device."""

    gateway: "Gateway"
    window: int
    """The receive window that it is for, 0 or 1."""
    command: int | None
    """The rung of its ladder that ADR tells the device to take, if any."""
    loss: str | None = None


class Gateway:
    """It hears nothing while it sends."""

    def __init__(
        self,
        node: int,
        scheduler: Scheduler,
        noise_floor: float,
        capture: bool,
        limit: DutyCycleLimit,
    ) -> None:
        self.node, self.on = node, True
        self._scheduler, self._capture, self._limit = scheduler, capture, limit
        self.sensitivity = {sf: noise_floor + snr for sf, snr in LEAST_SNR.items()}
        self._on_air: dict[Reception, None] = {}
        self._locked: list[Reception] = []
        self._booked: list[Downlink] = []
        self._sending_until = self._sending_ticks = 0

    def begin(self, reception: Reception) -> None:
        """Take note of an uplink's first symbol, and give it a demodulator if possible."""
        for other in self._locked:
            if other.channel == reception.channel:
                other.others.append(reception)
        if not self.on:
            reception.loss = "receiver_down"
        elif reception.rssi < self.sensitivity[reception.sf]:
            reception.loss = "weak_signal"
        elif reception.start < self._sending_until:
            reception.loss = "receiver_sending"
        else:
            self._lock(reception)
        self._on_air[reception] = None

    def finish(self, reception: Reception) -> None:
        """Decide the fate of an uplink that has ended."""
        self._on_air.pop(reception, None)  # across a cut, it never began
        if reception.loss:
            return
        others = reception.others
        self._release(reception, None)
        if others and not self._survives(reception, others):
            reception.loss = "collision"

    def book(self, downlink: Downlink, sub_band: int) -> bool:
        """Agree to send a downlink, unless the transmitter is taken or the sub-band must rest."""
        start, end, now = downlink.start, downlink.end, self._scheduler.now
        self._booked = [other for other in self._booked if other.end > now]
        is_taken = any(other.start < end and start < other.end for other in self._booked)
        if is_taken or start < self._limit.free_at[sub_band]:
            return False
        self._limit.spend(sub_band, start, end)
        self._booked.append(downlink)
        self._scheduler.after(start - now, Phase.ARRIVAL, partial(self._send, downlink))
        return True

    def switch(self, on: bool) -> None:
        """Turn it on or off. Going off, it loses all that it was receiving or was to send."""
        self.on = on
        if not on:
            now = self._scheduler.now
            self._drop_receptions("receiver_down")
            for downlink in self._booked:
                downlink.loss = downlink.loss or "node_down"
            self._sending_ticks, self._sending_until = self.sending_ticks(), now
            self._booked = []

    def sending_ticks(self) -> int:
        """Return how long it has sent for, up to now."""
        return self._sending_ticks - max(self._sending_until - self._scheduler.now, 0)

    def _lock(self, reception: Reception) -> None:
        reception.others = []
        for other in self._on_air:
            if other.channel == reception.channel:
                reception.others.append(other)
        self._locked.append(reception)
        if len(self._locked) > DEMODULATORS:
            # Of frames that begin together, the strongest are found first.
            last = max(self._locked, key=lambda each: (each.start, -each.rssi))
            self._release(last, "no_demodulator")

    def _survives(self, reception: Reception, others: list[Reception]) -> bool:
        if not self._capture:  # or a frame too weak to be noticed would destroy it
            others = [each for each in others if each.rssi >= self.sensitivity[each.sf]]
        return survives(reception, others, capture=self._capture)

    def _release(self, reception: Reception, loss: str | None) -> None:
        self._locked.remove(reception)
        reception.loss, reception.others = loss, None

    def _drop_receptions(self, loss: str) -> None:
        for reception in [each for each in self._locked if each.end > self._scheduler.now]:
            self._release(reception, loss)

    def _send(self, downlink: Downlink) -> None:
        if not downlink.loss:
            self._drop_receptions("receiver_sending")
            self._sending_ticks += downlink.end - downlink.start
            self._sending_until = downlink.end
