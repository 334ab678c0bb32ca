"""Which of the frames of one slot each listener decodes.

Frames begin together, so a listener takes the strongest on its channel, and the rest add to the
noise for all of its length.
"""

from typing import Any

from wsnsim._core.arrays import Ints
from wsnsim._jit.borrowing import borrowing
from wsnsim.radio.ieee802154.frames import BIT
from wsnsim.radio.ieee802154.phy import LOCK_RATIO, bit_log_loss, decide
from wsnsim.radio.ieee802154.statistics import DropReason
from wsnsim.radio.ieee802154.tsch.schedule import TIMESLOT_LENGTH
from wsnsim.radio.ieee802154.tsch.state import CAPTURE, draw
from wsnsim.radio.propagation.fading import fading_gain


@borrowing
def faded(mesh: Any, power: float, sender: int, receiver: int, asn: int) -> float:
    """Return the mW of a frame, given its mean `power`. Each channel fades apart."""
    channel = mesh.nodes[sender].channel
    return power * fading_gain(mesh.fading, sender, receiver, asn * TIMESLOT_LENGTH, channel)


@borrowing
def lock_sinr(
    mesh: Any, signal: float, sender: int, receiver: int, on_air: Ints, asn: int
) -> float:
    """Return the SINR with which a receiver locks on a frame of `signal` mW, or else 0."""
    nodes, partition, noise = mesh.nodes, mesh.partition, mesh.rules.noise
    for other in on_air:
        same_channel = nodes[other].channel == nodes[sender].channel
        if other == sender or not same_channel or partition[other] != partition[receiver]:
            continue
        power = faded(mesh, _mean_power(mesh, other, receiver), other, receiver, asn)
        if power > signal or (
            power == signal and draw(mesh, CAPTURE, other, asn) > draw(mesh, CAPTURE, sender, asn)
        ):
            return 0.0
        noise += power
    return signal / noise if signal >= LOCK_RATIO * noise else 0.0


@borrowing
def decode(
    mesh: Any, receiver: int, signal: float, sinr: float, airtime: int, purpose: int, asn: int
) -> DropReason:
    """Return the outcome of a frame on which a receiver is locked."""
    bits, burst = airtime / BIT, mesh.burst[receiver]
    log_loss = bits * bit_log_loss(sinr)
    if log_loss == 0 and burst == 0:
        return DropReason.RECEIVED
    snr = signal / mesh.rules.noise
    return decide(draw(mesh, purpose, receiver, asn), log_loss, bits, snr, burst)


@borrowing
def _mean_power(mesh: Any, sender: int, receiver: int) -> float:
    starts, receivers, powers = mesh.paths
    low, high = starts[sender], starts[sender + 1]
    while low < high:  # np.searchsorted takes over half a second to compile
        path = (low + high) // 2
        if receivers[path] == receiver:
            return powers[path]
        low, high = (path + 1, high) if receivers[path] < receiver else (low, path)
    return 0.0
