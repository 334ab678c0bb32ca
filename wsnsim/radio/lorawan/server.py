"""The network server, which takes each uplink from all gateways and answers through one."""

import math
from collections import Counter
from dataclasses import dataclass, field
from operator import attrgetter

import numpy as np

from wsnsim.radio.lorawan import adr
from wsnsim.radio.lorawan.gateway import Downlink, Path, Reception
from wsnsim.radio.lorawan.phy import sensitivity, time_on_air
from wsnsim.radio.lorawan.regions import RECEIVE_DELAYS, Region
from wsnsim.radio.propagation.fading import Fading
from wsnsim.radio.topology import LinkState

_EMPTY_DOWNLINK, _ADR_COMMAND = 12, 5
"""In bytes."""
_RSSI = attrgetter("rssi")


@dataclass(slots=True)
class Session:
    """What the server knows of one device."""

    node: int
    paths: list[Path]
    """The strongest first."""
    ladder: adr.Ladder
    uplinks: int = 0
    least_loss: float = np.inf
    rung: int = -1
    """These three describe the uplinks since ADR's last decision."""
    command: int | None = None
    """The rung that the device is told to take, until it is heard on it."""


@dataclass(slots=True, eq=False)
class Uplink:
    """A device's latest frame."""

    session: Session
    sf: int
    power: float
    """In dBm."""
    channel: int = 0
    start: int = 0
    end: int = 0
    receptions: list[Reception] | None = None
    """How each of the session's gateways hears it. None while it has the air to itself."""


@dataclass
class NetworkServer:
    """It decides what each gateway has received, applies ADR, and books downlinks.

    Most uplinks meet no other frame, and only their strength counts. So the gateways are told of
    one only when something else happens during it.
    """

    region: Region
    noise_floor: float
    adr_margin: float
    fading: Fading
    faults: LinkState | None
    """None if there is never a cut or a burst."""
    random: np.random.Generator
    downlinks: Counter[str] = field(default_factory=Counter)
    """How many were `needed`, and of those how many were `received`, or lost for each reason."""

    def __post_init__(self) -> None:
        self._fade = self.fading.sampler()
        self._busy_until = -1
        """When all the frames that are on the air or booked have ended."""
        self._alone: Uplink | None = None

    def begin(self, uplink: Uplink) -> None:
        """Put an uplink on the air."""
        if uplink.start > self._busy_until and not self.faults:
            self._alone, self._busy_until = uplink, uplink.end
        else:
            self.catch_up()
            self._tell_gateways(uplink)
            self._busy_until = max(self._busy_until, uplink.end)

    def catch_up(self) -> None:
        """Tell the gateways of any uplink that has had the air to itself, before that changes."""
        if self._alone:
            self._tell_gateways(self._alone)
            self._alone = None

    def finish(self, uplink: Uplink) -> Path | None:
        """Take an uplink off the air. Return the path of the strongest copy, if any is decoded."""
        if uplink is not self._alone:
            return self._decide(uplink)
        session, self._alone, best, strongest = uplink.session, None, None, -math.inf
        for path in session.paths:
            gateway = path.gateway
            fade = self._fade(session.node, gateway.node, uplink.start, uplink.channel)
            rssi = uplink.power - path.loss + fade
            if rssi > strongest and gateway.on and rssi >= gateway.sensitivity[uplink.sf]:
                best, strongest = path, rssi
        return best or self._decide(uplink)  # which notes why it is lost

    def adapt(self, session: Session, rung: int, loss: float) -> None:
        """Take note of an uplink over a path with this mean `loss`, and at times decide."""
        if rung != session.rung:
            session.rung, session.command, session.uplinks, session.least_loss = rung, None, 0, loss
        session.uplinks += 1
        if loss < session.least_loss:
            session.least_loss = loss
        if session.uplinks == adr.HISTORY:
            mean = session.ladder[rung].power - session.least_loss - self.noise_floor
            snr = adr.best_snr(mean, self.fading.deviation)
            chosen = adr.next_rung(session.ladder, rung, snr, self.adr_margin)
            session.command = None if chosen == rung else chosen
            session.uplinks, session.least_loss = 0, np.inf

    def answer(self, uplink: Uplink, band: int) -> Downlink | None:
        """Book a downlink for an uplink that came in a sub-`band`, if any gateway can send one."""
        self.downlinks["needed"] += 1
        if uplink.receptions is None:
            self._decide(uplink)
        session, receptions = uplink.session, uplink.receptions or []
        size = _EMPTY_DOWNLINK + _ADR_COMMAND * (session.command is not None)
        copies = [each for each in receptions if not each.loss]
        for heard in sorted(copies, key=_RSSI, reverse=True):
            gateway, loss = heard.path.gateway, heard.path.loss
            for number, window in enumerate(self.region.windows):
                sf, start = window.sf or heard.sf, heard.end + RECEIVE_DELAYS[number]
                end = start + time_on_air(size, sf, window.bandwidth, crc=False)
                rssi = window.power - loss + self._fade(session.node, gateway.node, start, 0)
                downlink = Downlink(sf, start, end, rssi, gateway, number, session.command)
                sub_band = band if window.sub_band is None else window.sub_band
                if gateway.book(downlink, sub_band):
                    self._busy_until = max(self._busy_until, end)
                    return downlink
        self.downlinks["gateway_busy"] += 1
        return None

    def is_audible(self, downlink: Downlink, node: int) -> bool:
        """Say whether a device finds the preamble of a downlink that begins now."""
        bandwidth = self.region.windows[downlink.window].bandwidth
        if self.faults and self._is_cut(downlink.gateway.node, node):
            downlink.loss = downlink.loss or "cut_off"
        elif downlink.rssi < sensitivity(downlink.sf, self.noise_floor, bandwidth):
            downlink.loss = downlink.loss or "weak_signal"
        return not downlink.loss

    def settle(self, downlink: Downlink, node: int) -> bool:
        """Count a downlink that is over, and say whether the device has it."""
        loss = downlink.loss or (self.faults and self._fault(downlink.gateway.node, node))
        self.downlinks[loss or "received"] += 1
        return not loss

    def _tell_gateways(self, uplink: Uplink) -> list[Reception]:
        session, start, channel = uplink.session, uplink.start, uplink.channel
        sf, power, receptions = uplink.sf, uplink.power, []
        for path in session.paths:
            gateway = path.gateway
            rssi = power - path.loss + self._fade(session.node, gateway.node, start, channel)
            reception = Reception(sf, start, uplink.end, rssi, channel, path)
            if self.faults and self._is_cut(session.node, gateway.node):
                reception.loss = "cut_off"
            else:
                gateway.begin(reception)
            receptions.append(reception)
        uplink.receptions = receptions
        return receptions

    def _decide(self, uplink: Uplink) -> Path | None:
        """Let each gateway decide an uplink, and return the path of the strongest copy."""
        best = None
        for reception in uplink.receptions or self._tell_gateways(uplink):
            gateway = reception.path.gateway
            gateway.finish(reception)
            if self.faults and not reception.loss:
                reception.loss = self._fault(uplink.session.node, gateway.node)
            if not reception.loss and (best is None or reception.rssi > best.rssi):
                best = reception
        return best.path if best else None

    def _is_cut(self, sender: int, receiver: int) -> bool:
        assert self.faults
        return bool(self.faults.partition[sender] != self.faults.partition[receiver])

    def _fault(self, sender: int, receiver: int) -> str | None:
        """Return the fault that destroys a frame that ends now, if any."""
        assert self.faults
        if self._is_cut(sender, receiver):
            return "cut_off"
        burst = self.faults.burst[receiver]
        return "burst" if burst and self.random.random() < burst else None
