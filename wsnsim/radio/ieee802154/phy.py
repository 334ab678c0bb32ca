"""The frames on the air, and what each receiver makes of them.

A receiver locks on one frame, and all others add to its noise. The frame is judged in stretches of
steady interference, whose hazards add up, and one draw at its end decides it.
"""

import math
from functools import partial
from typing import Any

import numba
import numpy as np
from numba import types
from numba.experimental import structref
from scipy import sparse

from wsnsim._core.streams import Purpose, stream_key
from wsnsim._jit.compiled import kernel, specialised
from wsnsim._jit.normals import next_uniform, seeded
from wsnsim.radio.ieee802154.frames import BIT, CCA_TIME, TURNAROUND_TIME
from wsnsim.radio.ieee802154.oqpsk import LOCK_LEVEL, bit_hazard, from_decibels
from wsnsim.radio.ieee802154.statistics import DropReason
from wsnsim.radio.link_state import LinkState

_LOCK_RATIO = float(from_decibels(LOCK_LEVEL))
_UNLOCKED = -1
_LONG_AGO, _FOR_EVER = -(2**62), 2**62

_RECEIVER = np.dtype(
    [
        ("power", np.float64),  # mW of all the frames that are arriving
        ("arriving", np.int64),  # how many those are
        ("loud_at", np.int64),  # when an arrival last left the power over the check's threshold
        ("deaf_until", np.int64),
        ("lock", np.int64),  # the link whose frame is being received; the rest is about that frame
        ("signal", np.float64),
        ("began", np.int64),
        ("ends", np.int64),
        ("judged_until", np.int64),
        ("hazard", np.float64),
    ]
)


@structref.register
class _StateType(types.StructRef):
    pass


class _State(structref.StructRefProxy):
    """A handle on the air. Only kernels look inside."""


structref.define_boxing(_StateType, _State)

_ROWS = types.Tuple((types.int64[::1], types.int32[::1], types.float64[::1]))
_STATE = _StateType(
    [
        ("paths", _ROWS),  # each sender's row of all that it disturbs: starts, receivers, mW
        ("links", _ROWS),  # likewise, of those that can lock on it
        ("carrying", types.boolean[::1]),  # by path
        ("fates", types.int8[::1]),  # by link
        ("receivers", numba.from_dtype(_RECEIVER)[::1]),
        ("on", types.boolean[::1]),
        ("side", types.int64[::1]),
        ("burst", types.float64[::1]),
        ("key", types.uint64[::1]),
        ("noise", types.float64),
        ("threshold", types.float64),
        ("exact", types.boolean),
    ]
)


def within_reach(powers: sparse.csr_array, noise_floor: float) -> sparse.csr_array:
    """Return those of `powers`, in mW, on which a receiver can lock over that noise, in dBm."""
    reach = powers.copy()
    reach.data[reach.data < _LOCK_RATIO * from_decibels(noise_floor)] = 0
    reach.eliminate_zeros()
    reach.sort_indices()
    return reach


class SharedChannel:
    """The one channel. A node has at most one frame on it. Levels are in dBm, and times in ticks.

    The kernels below are its methods `claim`, `begin` and `end`, less their first argument.
    """

    def __init__(
        self,
        powers: sparse.csr_array,
        conditions: LinkState,
        *,
        noise_floor: float,
        cca_threshold: float,
        exact: bool,
        seed: int,
    ) -> None:
        self.reach = within_reach(powers, noise_floor)
        self.fates = np.zeros(self.reach.nnz, np.int8)
        """By link: the `DropReason` of its sender's latest frame, final once that has ended."""
        receivers = np.zeros(powers.shape[0], _RECEIVER)
        self._locks, self._deaf_until = receivers["lock"], receivers["deaf_until"]
        self._locks[:] = _UNLOCKED
        self._deaf_until[:] = receivers["loud_at"] = _LONG_AGO
        state = _new_state(
            (_rows(powers), _rows(self.reach), np.zeros(powers.nnz, bool), self.fates, receivers),
            (conditions.on, conditions.side, conditions.burst, stream_key(seed, Purpose.RECEPTION)),
            (float(from_decibels(noise_floor)), float(from_decibels(cca_threshold)), exact),
        )
        self.claim = partial(specialised(_claim, state, 0, 0), state)
        self.begin = partial(specialised(_begin, state, 0, 0, 0), state)
        self.end = partial(specialised(_end, state, 0, 0, True), state)

    def turn_to_send(self, node: int) -> None:
        """Make a node deaf until after its next frame, with no check of the channel."""
        self._deaf_until[node] = _FOR_EVER

    def switch_off(self, node: int) -> None:
        """Lose what a node is receiving, and leave it ready to listen when it is next on."""
        if self._locks[node] != _UNLOCKED:
            self.fates[self._locks[node]] = DropReason.RECEIVER_DOWN
        self._locks[node], self._deaf_until[node] = _UNLOCKED, _LONG_AGO


def _rows(matrix: sparse.csr_array) -> tuple[np.ndarray, ...]:
    parts = (matrix.indptr, np.int64), (matrix.indices, np.int32), (matrix.data, np.float64)
    return tuple(np.require(part, dtype, ["C", "W"]) for part, dtype in parts)


@kernel
def _new_state(channel: tuple, chances: tuple, rules: tuple) -> _State:
    air = structref.new(_STATE)
    air.paths, air.links, air.carrying, air.fates, air.receivers = channel
    air.on, air.side, air.burst, air.key = chances
    air.noise, air.threshold, air.exact = rules
    return air


@kernel
def _claim(air: Any, node: int, now: int) -> bool:
    """Say whether a check of the channel that ends now finds it clear. If so, turn to send."""
    receiver, since = air.receivers[node], now - CCA_TIME
    loud = receiver.power >= air.threshold or receiver.loud_at >= since
    if loud or receiver.lock != _UNLOCKED or receiver.deaf_until > since:
        return False
    receiver.deaf_until = _FOR_EVER
    return True


@kernel
def _begin(air: Any, sender: int, now: int, ends: int) -> None:
    """Put a frame on the air until `ends`."""
    starts, nodes, powers = air.paths
    receivers, carrying, side = air.receivers, air.carrying, air.side
    for path in range(starts[sender], starts[sender + 1]):
        carrying[path] = side[nodes[path]] == side[sender]
        if carrying[path]:
            receiver = receivers[nodes[path]]
            if receiver.lock != _UNLOCKED:
                _close_stretch(receiver, now, air.noise, air.exact)
            receiver.power += powers[path]
            receiver.arriving += 1
            if receiver.power >= air.threshold:
                receiver.loud_at = now
            # A frame that began in this same instant must be clear enough with this one there.
            if receiver.lock != _UNLOCKED and receiver.began == now:  # noqa: SIM102
                if _sinr(receiver.signal, receiver.power, air.noise) < _LOCK_RATIO:
                    air.fates[receiver.lock], receiver.lock = DropReason.COLLISION.value, _UNLOCKED
    _offer_locks(air, sender, now, ends)


@kernel
def _offer_locks(air: Any, sender: int, now: int, ends: int) -> None:
    """Lock on a new frame wherever that is possible, and elsewhere note why not."""
    starts, nodes, powers = air.links
    receivers, fates, on, side = air.receivers, air.fates, air.on, air.side
    for link in range(starts[sender], starts[sender + 1]):
        node, signal = nodes[link], powers[link]
        receiver = receivers[node]
        locked = receiver.lock != _UNLOCKED
        if not on[node]:
            fate = DropReason.RECEIVER_DOWN
        elif side[node] != side[sender]:
            fate = DropReason.CUT_OFF
        elif now < receiver.deaf_until:
            fate = DropReason.RECEIVER_SENDING
        elif locked and receiver.began < now:
            fate = DropReason.RECEIVER_LOCKED
        elif _sinr(signal, receiver.power, air.noise) < _LOCK_RATIO or (
            locked and not _outdoes(air.key, link, signal, receiver)
        ):
            fate = DropReason.COLLISION
        else:
            if locked:
                fates[receiver.lock] = DropReason.COLLISION.value
            fate = DropReason.RECEIVED
            receiver.lock, receiver.signal, receiver.hazard = link, signal, 0.0
            receiver.began, receiver.judged_until, receiver.ends = now, now, ends
        fates[link] = fate.value


@kernel
def _outdoes(key: Any, link: int, signal: float, receiver: Any) -> bool:
    """Say whether a frame takes the lock from one of the same instant: by power, or else by lot."""
    if signal != receiver.signal:
        return signal > receiver.signal
    ours = next_uniform(seeded(key, link, receiver.began, np.int64(-1)))[0]  # type: ignore[arg-type]
    return ours > next_uniform(seeded(key, receiver.lock, receiver.began, np.int64(-1)))[0]  # type: ignore[arg-type]


@kernel
def _end(air: Any, sender: int, now: int, whole: bool) -> None:
    """Take a frame off the air, `whole` or cut short, and settle its fate on every link."""
    _release_locks(air, sender, now, whole)
    starts, nodes, powers = air.paths
    receivers, carrying = air.receivers, air.carrying
    for path in range(starts[sender], starts[sender + 1]):
        if carrying[path]:
            receiver = receivers[nodes[path]]
            # ns-3 closes no stretch here, and so forgets an interferer that ends first.
            if receiver.lock != _UNLOCKED and (air.exact or receiver.ends == now):
                _close_stretch(receiver, now, air.noise, air.exact)
            receiver.arriving -= 1
            # Starting again from zero keeps rounding from building up.
            receiver.power = receiver.power - powers[path] if receiver.arriving else 0.0
    receivers[sender].deaf_until = now + TURNAROUND_TIME


@kernel
def _release_locks(air: Any, sender: int, now: int, whole: bool) -> None:
    """Decide a frame at each receiver that is locked on it."""
    starts, nodes, _ = air.links
    receivers, fates, side, burst = air.receivers, air.fates, air.side, air.burst
    for link in range(starts[sender], starts[sender + 1]):
        node = nodes[link]
        receiver = receivers[node]
        if receiver.lock != link:
            continue
        _close_stretch(receiver, now, air.noise, air.exact)
        receiver.lock = _UNLOCKED
        if not whole:
            fates[link] = DropReason.NODE_DOWN.value
        elif side[node] != side[sender]:
            fates[link] = DropReason.CUT_OFF.value
        elif receiver.hazard > 0 or burst[node] > 0:
            luck = next_uniform(seeded(air.key, sender, now, np.int64(node)))[0]  # type: ignore[arg-type]
            fates[link] = _verdict(receiver, luck, air.noise, burst[node]).value


@kernel
def _verdict(receiver: Any, luck: float, noise: float, burst: float) -> DropReason:
    """Return a whole frame's fate: a collision only if, with the same luck, noise spares it."""
    survival = math.exp(-receiver.hazard)
    if luck <= survival:
        return DropReason.RECEIVED if luck <= survival * (1 - burst) else DropReason.BURST
    bits = (receiver.ends - receiver.began) / BIT
    alone = math.exp(-bits * bit_hazard(receiver.signal / noise))
    return DropReason.COLLISION if luck <= alone else DropReason.WEAK_SIGNAL


@kernel
def _close_stretch(receiver: Any, now: int, noise: float, exact: bool) -> None:
    bits = (now - receiver.judged_until) / BIT
    hazard = bit_hazard(_sinr(receiver.signal, receiver.power, noise))
    receiver.hazard += (bits if exact else math.ceil(bits)) * hazard
    receiver.judged_until = now


@kernel
def _sinr(signal: float, power: float, noise: float) -> float:
    return signal / (noise + max(power - signal, 0.0))
