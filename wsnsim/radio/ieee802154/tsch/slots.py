"""Plays the slots in which a frame is due, and passes over all others."""

from typing import Any

from wsnsim._core.arrays import Ints
from wsnsim._jit.borrowing import borrowing
from wsnsim.radio.ieee802154.frames import ENHANCED_ACK_AIR_TIME
from wsnsim.radio.ieee802154.phy import LOCK_RATIO
from wsnsim.radio.ieee802154.statistics import DropReason
from wsnsim.radio.ieee802154.tsch.activity import wake
from wsnsim.radio.ieee802154.tsch.reception import decode, faded, lock_sinr
from wsnsim.radio.ieee802154.tsch.schedule import (
    ACK_WAIT,
    BEACON,
    BROADCAST,
    UNICAST,
    cells_before,
    has_cell,
    nth_cell,
)
from wsnsim.radio.ieee802154.tsch.state import (
    ACK_ERROR,
    BACKOFF,
    DATA,
    ENHANCED_BEACON,
    FRAME_ERROR,
    IN_STEP,
    KEEP_ALIVE,
    NEVER,
    NONE,
    OFF,
    SCANNING,
    draw,
)
from wsnsim.radio.ieee802154.tsch.timesync import (
    cells_for,
    clock_offset,
    join,
    lose_time_source,
    plan_beacon,
    plan_frame,
    synchronise,
)


@borrowing
def play(mesh: Any, runs_ahead: bool, asn: int) -> int:
    """Call `_play_until` or `_play_slot`. With an entry for each, all would be compiled twice."""
    return _play_until(mesh, asn) if runs_ahead else _play_slot(mesh, asn)


@borrowing
def _play_until(mesh: Any, horizon: int) -> int:
    """Play the slots before `horizon`, but stop at one with data. Return the next to play."""
    due = mesh.due
    while True:
        control = min(_earliest(due[ENHANCED_BEACON]), _earliest(due[KEEP_ALIVE]))
        data = _earliest(due[DATA])
        if control >= min(horizon, data):
            return min(control, data)
        _play_slot(mesh, control)


@borrowing
def _earliest(slots: Ints) -> int:
    earliest = NEVER
    for index in range(len(slots)):
        earliest = min(earliest, slots[index])
    return earliest


@borrowing
def _span_of(slots: Ints, asn: int) -> range:
    """Return the indices from the first that has `asn` to the last. With no branch, it is quick."""
    first, end = len(slots), 0
    for index in range(len(slots)):
        first = min(first, index if slots[index] == asn else NEVER)
        end = max(end, index + 1 if slots[index] == asn else 0)
    return range(first, end)


@borrowing
def _play_slot(mesh: Any, asn: int) -> int:
    """Play one slot, and return how many nodes sent a frame. They are first in `on_air[0]`."""
    nodes, due, on_air = mesh.nodes, mesh.due, mesh.on_air
    frames = acknowledgements = followers = 0
    for kind in range(len(due)):
        for index in _span_of(due[kind], asn):
            if due[kind, index] == asn and _send(mesh, kind, index, asn):
                on_air[0, frames] = index
                frames += 1
    for index in _span_of(due[ENHANCED_BEACON], asn):
        if due[ENHANCED_BEACON, index] == asn:
            followers += nodes[index].followers
            if nodes[index].followers:
                _expect_beacon(mesh, index, asn)
            plan_beacon(mesh, index, asn + 1)
    if frames == 1 and not followers and _is_unheard_beacon(mesh, on_air[0, 0], asn):
        return frames
    senders = on_air[0, :frames]
    for sender in senders:
        if _spread(mesh, sender, senders, asn):
            on_air[1, acknowledgements] = nodes[sender].to
            acknowledgements += 1
    for sender in senders:
        if nodes[sender].to != NONE:
            _await_acknowledgement(mesh, sender, on_air[1, :acknowledgements], asn)
    for sender in senders:
        _spread_time(mesh, sender, asn)
        if nodes[sender].kind != ENHANCED_BEACON:
            _finish_or_back_off(mesh, sender, asn)
    return frames


@borrowing
def _send(mesh: Any, kind: int, index: int, asn: int) -> bool:
    """Put a frame that is due on the air, unless its node cannot send it."""
    node, frame = mesh.nodes[index], mesh.frames[kind, index]
    if node.state != IN_STEP or node.counted > asn:  # it may be sending another
        if kind != ENHANCED_BEACON:
            plan_frame(mesh, kind, index, asn + 1)
        return False
    node.sent_slot, node.kind, node.to, node.airtime = asn, kind, frame.to, frame.airtime
    node.channel = (asn + cells_for(mesh, kind, index).channel_offset) % mesh.rules.channels
    node.answered = node.acknowledged = False
    wake(mesh, index, asn)
    node.sending += node.airtime
    node.enhanced_beacons += kind == ENHANCED_BEACON
    node.keep_alives += kind == KEEP_ALIVE
    return True


@borrowing
def _expect_beacon(mesh: Any, source: int, asn: int) -> None:
    """Wake those who keep time by a node for its beacon, whether or not that comes."""
    nodes, links = mesh.nodes, mesh.links
    for link in range(mesh.first_link[source], mesh.first_link[source + 1]):
        index = links[link].receiver
        if nodes[index].source == source and nodes[index].counted <= asn:
            nodes[index].beacon_slot = asn
            wake(mesh, index, asn)
            nodes[index].listening += mesh.rules.guard_time


@borrowing
def _is_unheard_beacon(mesh: Any, sender: int, asn: int) -> bool:
    """Say whether a frame is a beacon that meets no node's cell and no scan, as most are."""
    node = mesh.nodes[sender]
    if node.kind != ENHANCED_BEACON or mesh.scanners:
        return False
    return not mesh.listened[asn % len(mesh.listened), mesh.cells[sender, BEACON].channel_offset]


@borrowing
def _spread(mesh: Any, sender: int, senders: Ints, asn: int) -> bool:
    """Decide a frame on each of its sender's links, and say whether it gets an answer."""
    nodes, links, cells, outcomes = mesh.nodes, mesh.links, mesh.cells, mesh.outcomes
    node, partition, channels = nodes[sender], mesh.partition, mesh.rules.channels
    offset, hop = asn % cells[sender, BROADCAST].slotframe, (node.channel - asn) % channels
    for link in range(mesh.first_link[sender], mesh.first_link[sender + 1]):
        index = links[link].receiver
        receiver = nodes[index]
        if receiver.state == OFF or receiver.on_from > asn:
            outcome = DropReason.RECEIVER_DOWN
        elif partition[index] != partition[sender]:
            outcome = DropReason.CUT_OFF
        elif receiver.sent_slot == asn:
            outcome = DropReason.RECEIVER_SENDING
        elif receiver.state == SCANNING:
            outcome = DropReason.OUT_OF_STEP
            if node.kind == ENHANCED_BEACON and node.channel == (index + receiver.joins) % channels:
                outcome = _receive(mesh, link, sender, senders, asn)
        else:
            if receiver.beacon_slot == asn:
                tuned = cells[receiver.source, BEACON].channel_offset
            elif has_cell(cells[index, BROADCAST], offset):
                tuned = cells[index, BROADCAST].channel_offset
            elif has_cell(cells[index, UNICAST], offset):
                tuned = cells[index, UNICAST].channel_offset
            else:
                tuned = NONE
            outcome = DropReason.RECEIVER_LOCKED
            if tuned == hop:
                outcome = _receive(mesh, link, sender, senders, asn)
        outcomes[link] = outcome.value
        if index == node.to and outcome == DropReason.RECEIVED:
            node.answered, node.answer_link = True, links[link].reverse
            receiver.channel = node.channel
            receiver.sending += ENHANCED_ACK_AIR_TIME
    return bool(node.answered)


@borrowing
def _receive(mesh: Any, link: int, sender: int, senders: Ints, asn: int) -> DropReason:
    """Return the outcome of a frame at a receiver that listens on its channel."""
    index = mesh.links[link].receiver
    node, receiver, guard_time = mesh.nodes[sender], mesh.nodes[index], mesh.rules.guard_time
    in_step = receiver.state == IN_STEP
    if in_step and abs(clock_offset(node, asn) - clock_offset(receiver, asn)) > guard_time / 2:
        return DropReason.OUT_OF_STEP
    signal = faded(mesh, mesh.links[link].power, sender, index, asn)
    sinr = lock_sinr(mesh, signal, sender, index, senders, asn)
    if sinr == 0:
        too_weak = signal < LOCK_RATIO * mesh.rules.noise
        return DropReason.WEAK_SIGNAL if too_weak else DropReason.COLLISION
    if in_step:
        if receiver.beacon_slot != asn:
            wake(mesh, index, asn)
            receiver.listening += guard_time
        receiver.listening -= guard_time // 2  # a frame comes in the middle of the wait
        receiver.receiving += node.airtime
    return decode(mesh, index, signal, sinr, node.airtime, FRAME_ERROR, asn)


@borrowing
def _await_acknowledgement(mesh: Any, sender: int, acknowledgers: Ints, asn: int) -> None:
    node = mesh.nodes[sender]
    node.listening += ACK_WAIT
    if node.answered and node.answer_link != NONE:
        signal = faded(mesh, mesh.links[node.answer_link].power, node.to, sender, asn)
        sinr = lock_sinr(mesh, signal, node.to, sender, acknowledgers, asn)
        if sinr > 0:
            node.listening -= ACK_WAIT // 2
            node.receiving += ENHANCED_ACK_AIR_TIME
            outcome = decode(mesh, sender, signal, sinr, ENHANCED_ACK_AIR_TIME, ACK_ERROR, asn)
            node.acknowledged = outcome == DropReason.RECEIVED


@borrowing
def _spread_time(mesh: Any, sender: int, asn: int) -> None:
    """Synchronise whoever has heard from its time source, and let a beacon's hearers join."""
    nodes, links, outcomes = mesh.nodes, mesh.links, mesh.outcomes
    node = nodes[sender]
    for link in range(mesh.first_link[sender], mesh.first_link[sender + 1]):
        index = links[link].receiver
        is_meant = (node.to == NONE) | (node.to == index)
        if not is_meant or outcomes[link] != DropReason.RECEIVED.value:
            continue
        if nodes[index].source == sender:
            synchronise(mesh, index, asn + 1)
        elif nodes[index].state == SCANNING:
            join(mesh, index, asn + 1)
    if node.acknowledged and node.to == node.source:
        synchronise(mesh, sender, asn + 1)


@borrowing
def _finish_or_back_off(mesh: Any, sender: int, asn: int) -> None:
    node = mesh.nodes[sender]
    frame = mesh.frames[node.kind, sender]
    if node.kind == KEEP_ALIVE and node.acknowledged:
        return  # its answer has put the next one in its place
    frame.attempts += 1
    if node.to == NONE or node.acknowledged or frame.attempts > mesh.rules.retries:
        frame.waiting, mesh.due[node.kind, sender] = False, NEVER
        if node.kind == KEEP_ALIVE:
            lose_time_source(mesh, sender, asn + 1)
    else:
        window = 2 ** min(frame.attempts, mesh.rules.max_be)
        backoff = int((1 - draw(mesh, BACKOFF, sender, asn)) * window)
        cells = cells_for(mesh, node.kind, sender)
        mesh.due[node.kind, sender] = nth_cell(cells, cells_before(cells, asn + 1) + backoff)
