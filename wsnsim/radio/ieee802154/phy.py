"""The PHY: the frames on the shared channel, and which of them each receiver decodes.

A receiver locks on one frame, and all others add to its noise. The frame is cut into chunks of
constant SINR. Their log losses, each −log of the probability that the chunk has no bit error, add
up, and one random draw at the frame's end decides it. SINR is the signal to interference and noise
ratio, and PRR the packet reception ratio.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from wsnsim._core.arrays import Bools, Floats, Ints
from wsnsim._core.streams import Purpose, stream_key
from wsnsim._jit.binding import bind_first, unpack
from wsnsim._jit.borrowing import borrowing
from wsnsim._jit.compiled import kernel
from wsnsim._jit.normals import next_uniform, seed_state
from wsnsim.radio.ieee802154.frames import BIT, CCA_TIME, TURNAROUND_TIME, air_time
from wsnsim.radio.ieee802154.statistics import DropReason
from wsnsim.radio.propagation.fading import Fading, fading_gain
from wsnsim.radio.propagation.path_loss import from_decibels
from wsnsim.radio.topology import LinkState

LOCK_SINR = -5.0
"""dB: the least signal to interference and noise ratio at which a receiver locks on a frame."""

_ORDERS = np.arange(2, 17)
_WEIGHTS = np.array([(-1) ** k * math.comb(16, k) / 30 for k in range(2, 17)])
_RATES = 20 * (1 / _ORDERS - 1)
_ERROR_FREE_SINR = 4.0
"""Above this ratio, under one frame in 10¹³ has an error."""
_PIECES_PER_UNIT, _TERMS = 64, 8


def bit_error_rate(sinr: ArrayLike) -> Floats:
    """Return the BER of O-QPSK (annex E.4.1 of the 2006 standard) at a linear SINR, not in dB."""
    ratio = np.asarray(sinr, float)
    terms = (weight * np.exp(rate * ratio) for weight, rate in zip(_WEIGHTS, _RATES, strict=True))
    return sum(terms, np.zeros_like(ratio))


def _fit_log_loss() -> Floats:
    """Return for each piece of the SINR a polynomial in the share of it, highest power first."""
    shares = (1 + np.polynomial.chebyshev.chebpts1(_TERMS)) / 2
    pieces = np.arange(_ERROR_FREE_SINR * _PIECES_PER_UNIT + 1)
    losses = -np.log1p(-bit_error_rate((pieces + shares[:, None]) / _PIECES_PER_UNIT))
    return np.ascontiguousarray(np.linalg.solve(np.vander(shares), losses).T)


_LOG_LOSS = _fit_log_loss()
"""It is as exact as the formula's own rounding, and spares fifteen exponentials a chunk."""


@kernel
def bit_log_loss(sinr: float) -> float:
    """Return −log(1 − `bit_error_rate`): n bits are all right with probability exp(−n × this)."""
    if not sinr <= _ERROR_FREE_SINR:
        return 0.0
    piece = int(sinr * _PIECES_PER_UNIT)
    share, loss = sinr * _PIECES_PER_UNIT - piece, 0.0
    for k in range(_TERMS):
        loss = loss * share + _LOG_LOSS[piece, k]
    return loss


def packet_reception_ratio(snr: ArrayLike, payload_bytes: int) -> Floats:
    """Return the PRR of a frame on a quiet channel, `snr` dB above the noise."""
    bits = air_time(payload_bytes) // BIT
    survival = np.exp(bits * np.log1p(-bit_error_rate(from_decibels(snr))))
    return np.where(np.asarray(snr) >= LOCK_SINR, survival, 0.0)


def required_snr(prr: float, payload_bytes: int) -> float:
    """Return the least SNR, in dB, at which `packet_reception_ratio` reaches `prr`."""
    from scipy.optimize import brentq

    if prr <= packet_reception_ratio(LOCK_SINR, payload_bytes):
        return LOCK_SINR
    # The curve only tends to 1, so aim for what rounding can tell from it.
    target = min(prr, 1 - 1e-12)
    return brentq(lambda snr: packet_reception_ratio(snr, payload_bytes) - target, LOCK_SINR, 10.0)


LOCK_RATIO = float(from_decibels(LOCK_SINR))
_UNLOCKED = -1
_LONG_AGO, _FOR_EVER = -(2**62), 2**62

_RECEIVER = np.dtype(
    [
        ("power", np.float64),  # mW of all the frames that are arriving
        ("arriving", np.int64),  # how many those are
        ("busy_at", np.int64),  # when an arrival last left the power over the CCA threshold
        ("deaf_until", np.int64),
        ("receiving", np.int64),  # ticks locked on frames so far
        ("lock", np.int64),  # the link whose frame is being received; the rest is about that frame
        ("signal", np.float64),
        ("began", np.int64),
        ("ends", np.int64),
        ("chunk_start", np.int64),
        ("log_loss", np.float64),
    ]
)


class _State(NamedTuple):
    """The channel, as its kernels see it."""

    paths: tuple[np.ndarray, ...]
    """CSR rows of all whom a sender interferes with: starts, nodes and mW."""
    links: tuple[np.ndarray, ...]
    """Likewise, of those that can lock on it."""
    path_of: Ints
    """By link."""
    carried: Floats
    """By path: the mW of the frame on the air, or 0 across a cut."""
    outcomes: np.ndarray
    receivers: np.ndarray
    on: Bools
    partition: Ints
    burst: Floats
    key: np.ndarray
    noise: float
    threshold: float
    exact: bool
    fading: Fading


class SharedChannel:
    """The channel that all nodes share. A node has at most one frame on it.

    `powers` holds the mW at [sender, receiver]. Other powers are in dBm, and times in ticks.
    The kernels below are its methods `cca`, `begin` and `end`, less their first argument.
    """

    def __init__(
        self,
        powers: sparse.csr_array,
        link_state: LinkState,
        noise_floor: float,
        cca_threshold: float,
        exact: bool,
        seed: int,
        fading: Fading,
    ) -> None:
        self.on, self.links = link_state.on, lockable(powers, noise_floor, fading)
        self.outcomes = np.zeros(self.links.nnz, np.int8)
        """By link: the `DropReason` of its sender's latest frame, final once that has ended."""
        receivers = np.zeros(powers.shape[0], _RECEIVER)
        self._locks, self._deaf_until = receivers["lock"], receivers["deaf_until"]
        self.receiving = receivers["receiving"]
        """By node: the ticks that it has been locked on frames."""
        self._locks[:] = _UNLOCKED
        self._deaf_until[:] = receivers["busy_at"] = _LONG_AGO
        state = _State(
            paths=csr_rows(powers),
            links=csr_rows(self.links),
            path_of=_places(self.links, powers),
            carried=np.zeros(powers.nnz),
            outcomes=self.outcomes,
            receivers=receivers,
            **link_state._asdict(),
            key=stream_key(seed, Purpose.RECEPTION),
            noise=float(from_decibels(noise_floor)),
            threshold=float(from_decibels(cca_threshold)),
            exact=exact,
            fading=fading,
        )
        self.cca = bind_first(_cca, (state,), 0, 0)
        self.begin = bind_first(_begin, (state,), 0, 0, 0)
        self.end = bind_first(_end, (state,), 0, 0, True)

    def turn_to_send(self, node: int) -> None:
        """Make a node deaf until after its next frame, without a CCA."""
        self._deaf_until[node] = _FOR_EVER

    def is_engaged(self, node: int, now: int) -> bool:
        """Say whether a node is receiving a frame, or has turned to send one."""
        return bool(self._locks[node] != _UNLOCKED or self._deaf_until[node] > now)

    def switch_off(self, node: int) -> None:
        """Lose what a node is receiving, and leave it ready to listen when it is next on."""
        if self._locks[node] != _UNLOCKED:
            self.outcomes[self._locks[node]] = DropReason.RECEIVER_DOWN
        self._locks[node], self._deaf_until[node] = _UNLOCKED, _LONG_AGO


def lockable(powers: sparse.csr_array, noise_floor: float, fading: Fading) -> sparse.csr_array:
    """Return the mW at [sender, receiver] for the pairs that can lock on each other."""
    links = powers.copy()
    links.data[links.data < LOCK_RATIO * from_decibels(noise_floor - fading.headroom)] = 0
    links.eliminate_zeros()
    links.sort_indices()
    return links


def csr_rows(matrix: sparse.csr_array) -> tuple[np.ndarray, ...]:
    """Return a matrix's row starts, columns and values, as kernels take them."""
    parts = (matrix.indptr, np.int64), (matrix.indices, np.int32), (matrix.data, np.float64)
    return tuple(np.require(part, dtype, ["C", "W"]) for part, dtype in parts)


def _places(some: sparse.csr_array, among: sparse.csr_array) -> Ints:
    """Return where each entry of a matrix is in the data of another that has them all."""
    wanted, held = (np.ravel_multi_index(each.tocoo().coords, each.shape) for each in (some, among))
    order = np.argsort(held, kind="stable")
    return order[np.searchsorted(held, wanted, sorter=order)]


@borrowing
def _cca(fixed: Any, node: int, now: int) -> bool:
    """Say whether a clear channel assessment that ends now finds it clear. If so, switch to TX."""
    [channel] = unpack(fixed)
    receiver, since = channel.receivers[node], now - CCA_TIME
    busy = receiver.power >= channel.threshold or receiver.busy_at >= since
    if busy or receiver.lock != _UNLOCKED or receiver.deaf_until > since:
        return False
    receiver.deaf_until = _FOR_EVER
    return True


@borrowing
def _begin(fixed: Any, sender: int, now: int, ends: int) -> None:
    """Put a frame on the air until `ends`."""
    [channel] = unpack(fixed)
    receivers, partition, fading = channel.receivers, channel.partition, channel.fading
    starts, nodes, powers = channel.paths
    row, fades = slice(starts[sender], starts[sender + 1]), fading.deviation or fading.outage
    nodes, powers, carried, side = nodes[row], powers[row], channel.carried[row], partition[sender]
    for path in range(len(nodes)):
        node, carried[path] = np.uint32(nodes[path]), 0.0  # unsigned, it is quicker as an index
        if partition[node] == side:
            gain = fading_gain(fading, sender, nodes[path], now, 0) if fades else 1.0
            carried[path] = powers[path] * gain
            receiver = receivers[node]
            if receiver.lock != _UNLOCKED:
                _close_chunk(receiver, now, channel.noise, channel.exact)
            receiver.power += carried[path]
            receiver.arriving += 1
            if receiver.power >= channel.threshold:
                receiver.busy_at = now
            # A frame that began in this same instant needs the SINR to lock with this one there.
            if receiver.lock != _UNLOCKED and receiver.began == now:  # noqa: SIM102
                if _sinr(receiver.signal, receiver.power, channel.noise) < LOCK_RATIO:
                    channel.outcomes[receiver.lock] = DropReason.COLLISION.value
                    receiver.lock = _UNLOCKED
    _offer_locks(channel, sender, now, ends)


@borrowing
def _offer_locks(channel: Any, sender: int, now: int, ends: int) -> None:
    """Lock on a new frame wherever that is possible, and elsewhere note why not."""
    starts, nodes, _ = channel.links
    receivers, outcomes = channel.receivers, channel.outcomes
    on, partition, carried = channel.on, channel.partition, channel.carried
    path_of = channel.path_of
    for link in range(starts[sender], starts[sender + 1]):
        node, signal = nodes[link], carried[path_of[link]]
        receiver = receivers[node]
        locked = receiver.lock != _UNLOCKED
        if not on[node]:
            outcome = DropReason.RECEIVER_DOWN
        elif partition[node] != partition[sender]:
            outcome = DropReason.CUT_OFF
        elif now < receiver.deaf_until:
            outcome = DropReason.RECEIVER_SENDING
        elif locked and receiver.began < now:
            outcome = DropReason.RECEIVER_LOCKED
        elif signal < LOCK_RATIO * channel.noise:
            outcome = DropReason.WEAK_SIGNAL
        elif _sinr(signal, receiver.power, channel.noise) < LOCK_RATIO or (
            locked and not _captures(channel.key, link, signal, receiver)
        ):
            outcome = DropReason.COLLISION
        else:
            if locked:
                outcomes[receiver.lock] = DropReason.COLLISION.value
            outcome = DropReason.RECEIVED
            receiver.lock, receiver.signal, receiver.log_loss = link, signal, 0.0
            receiver.began, receiver.chunk_start, receiver.ends = now, now, ends
        outcomes[link] = outcome.value


@borrowing
def _captures(key: Any, link: int, signal: float, receiver: Any) -> bool:
    """Say whether a frame takes the lock from one of the same instant: by power, or at random."""
    if signal != receiver.signal:
        return signal > receiver.signal
    ours = next_uniform(seed_state(key, link, receiver.began, np.int64(-1)))[0]  # type: ignore[arg-type]
    return ours > next_uniform(seed_state(key, receiver.lock, receiver.began, np.int64(-1)))[0]  # type: ignore[arg-type]


@borrowing
def _end(fixed: Any, sender: int, now: int, whole: bool) -> None:
    """Take a frame off the air, `whole` or cut short, and decide its outcome on every link."""
    [channel] = unpack(fixed)
    _release_locks(channel, sender, now, whole)
    starts, nodes, _ = channel.paths
    row = slice(starts[sender], starts[sender + 1])
    receivers, nodes, carried = channel.receivers, nodes[row], channel.carried[row]
    for path in range(len(nodes)):
        if carried[path]:
            receiver = receivers[np.uint32(nodes[path])]
            # ns-3 closes no chunk here, and so forgets an interferer that ends first.
            if receiver.lock != _UNLOCKED and (channel.exact or receiver.ends == now):
                _close_chunk(receiver, now, channel.noise, channel.exact)
            receiver.arriving -= 1
            # Starting again from zero keeps rounding from building up.
            receiver.power = receiver.power - carried[path] if receiver.arriving else 0.0
    receivers[sender].deaf_until = now + TURNAROUND_TIME


@borrowing
def _release_locks(channel: Any, sender: int, now: int, whole: bool) -> None:
    """Decide a frame at each receiver that is locked on it."""
    starts, nodes, _ = channel.links
    receivers, outcomes = channel.receivers, channel.outcomes
    partition, burst = channel.partition, channel.burst
    for link in range(starts[sender], starts[sender + 1]):
        node = nodes[link]
        receiver = receivers[node]
        if receiver.lock != link:
            continue
        _close_chunk(receiver, now, channel.noise, channel.exact)
        receiver.lock = _UNLOCKED
        if not whole:
            outcomes[link] = DropReason.NODE_DOWN.value
        elif partition[node] != partition[sender]:
            outcomes[link] = DropReason.CUT_OFF.value
        elif receiver.log_loss > 0 or burst[node] > 0:
            draw = next_uniform(seed_state(channel.key, sender, now, np.int64(node)))[0]  # type: ignore[arg-type]
            bits, snr = (receiver.ends - receiver.began) / BIT, receiver.signal / channel.noise
            outcomes[link] = decide(draw, receiver.log_loss, bits, snr, burst[node]).value


@kernel
def decide(draw: float, log_loss: float, bits: float, snr: float, burst: float) -> DropReason:
    """Return a whole frame's outcome: a collision if the same draw would survive noise alone."""
    survival = math.exp(-log_loss)
    if draw <= survival:
        return DropReason.RECEIVED if draw <= survival * (1 - burst) else DropReason.BURST
    alone = math.exp(-bits * bit_log_loss(snr))
    return DropReason.COLLISION if draw <= alone else DropReason.WEAK_SIGNAL


@kernel
def _close_chunk(receiver: Any, now: int, noise: float, exact: bool) -> None:
    bits = (now - receiver.chunk_start) / BIT
    log_loss = bit_log_loss(_sinr(receiver.signal, receiver.power, noise))
    receiver.log_loss += (bits if exact else math.ceil(bits)) * log_loss
    receiver.receiving += now - receiver.chunk_start
    receiver.chunk_start = now


@kernel
def _sinr(signal: float, power: float, noise: float) -> float:
    return signal / (noise + max(power - signal, 0.0))
