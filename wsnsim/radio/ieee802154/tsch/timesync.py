"""Staying in step: clocks that drift, time sources, keep-alives, leaving and joining."""

import math
from typing import Any

from wsnsim._core.arrays import Ints
from wsnsim._jit.borrowing import borrowing
from wsnsim.radio.ieee802154.frames import air_time
from wsnsim.radio.ieee802154.tsch.activity import count_idle_slots
from wsnsim.radio.ieee802154.tsch.schedule import (
    BEACON,
    BROADCAST,
    TIMESLOT_LENGTH,
    UNICAST,
    next_cell,
)
from wsnsim.radio.ieee802154.tsch.state import (
    BEACON_GAP,
    DATA,
    ENHANCED_BEACON,
    IN_STEP,
    KEEP_ALIVE,
    KEEP_ALIVE_GAP,
    NEVER,
    NONE,
    OFF,
    SCANNING,
    draw,
)

_KEEP_ALIVE_AIR_TIME = air_time(0)
_KEEP_ALIVE_JITTER = 0.1


@borrowing
def clock_offset(node: Any, asn: int) -> float:
    """Return the ticks by which a node is early for a slot."""
    return node.offset + node.drift * (asn - node.synchronised) * TIMESLOT_LENGTH


@borrowing
def cells_for(mesh: Any, kind: int, index: int) -> Any:
    """Return the cells in which a node's frame of that kind may go."""
    if kind == ENHANCED_BEACON:
        return mesh.cells[index, BEACON]
    to = mesh.frames[kind, index].to
    return mesh.cells[index, BROADCAST] if to == NONE else mesh.cells[to, UNICAST]


@borrowing
def plan_frame(mesh: Any, kind: int, index: int, asn: int) -> None:
    """Give a waiting frame its first cell from `asn` on."""
    can_go = mesh.frames[kind, index].waiting and mesh.nodes[index].state == IN_STEP
    mesh.due[kind, index] = next_cell(cells_for(mesh, kind, index), asn) if can_go else NEVER


@borrowing
def load_frame(mesh: Any, kind: int, index: int, to: int, airtime: int, asn: int) -> int:
    """Make a new frame wait for its first cell from `asn` on, and return the slot of that."""
    frame = mesh.frames[kind, index]
    frame.waiting, frame.to, frame.airtime, frame.attempts = True, to, airtime, 0
    plan_frame(mesh, kind, index, asn)
    return mesh.due[kind, index]


@borrowing
def plan_beacon(mesh: Any, index: int, asn: int) -> None:
    """Give a node's next beacon a slot from `asn` on. In a shared cell, it is drawn at random."""
    cells, gap = mesh.cells[index, BEACON], mesh.rules.beacon_gap
    if gap:
        share = draw(mesh, BEACON_GAP, index, asn) + (0.5 if asn else 0.0)
        asn += max(int(share * gap) - cells.slotframe // 2, 0)
    mesh.due[ENHANCED_BEACON, index] = next_cell(cells, asn)


@borrowing
def synchronise(mesh: Any, index: int, asn: int) -> None:
    """Set a node's clock by its time source's, which puts off its next keep-alive."""
    node = mesh.nodes[index]
    node.offset = clock_offset(mesh.nodes[node.source], asn)
    node.synchronised, node.unanswered = asn, 0
    # Without the jitter, all who last heard the same beacon would call in the same cell.
    share = 1 - _KEEP_ALIVE_JITTER * draw(mesh, KEEP_ALIVE_GAP, index, asn)
    _load_keep_alive(mesh, index, asn + int(share * mesh.rules.keep_alive_slots))


@borrowing
def start(mesh: Any, in_step: Ints, asn: int) -> None:
    """Begin a run with these nodes in step. Each must come after its way to a root."""
    for index in range(len(mesh.nodes)):
        plan_beacon(mesh, index, asn)
    for index in in_step:
        join(mesh, index, asn)


@borrowing
def switch(mesh: Any, index: int, on: bool, asn: int) -> None:
    """Switch a node on or off from the slot `asn` on. Only a root keeps its time meanwhile."""
    leave(mesh, index, SCANNING if on else OFF, asn)
    mesh.nodes[index].on_from, mesh.frames[DATA, index].waiting = asn, False
    if on and mesh.nodes[index].is_root:
        join(mesh, index, asn)


@borrowing
def join(mesh: Any, index: int, asn: int) -> None:
    """Put a node in step from the slot `asn` on, if it is a root or can have a time source."""
    node = mesh.nodes[index]
    if not (node.is_root or _change_source(mesh, index)):
        return
    _set_state(mesh, index, IN_STEP, asn)
    if not node.is_root:
        node.joins += asn > 0
        synchronise(mesh, index, asn)
    plan_frame(mesh, DATA, index, asn)


@borrowing
def leave(mesh: Any, index: int, state: int, asn: int) -> None:
    """Put a node in a `state` other than in step, from the slot `asn` on."""
    _set_state(mesh, index, state, asn)
    _set_uplink(mesh, index, NONE)
    mesh.due[KEEP_ALIVE, index] = mesh.due[DATA, index] = NEVER


@borrowing
def lose_time_source(mesh: Any, index: int, asn: int) -> None:
    """After a failed keep-alive, try the next best source. After a second, scan for a beacon."""
    node = mesh.nodes[index]
    node.unanswered += 1
    if node.unanswered > 1:
        node.desyncs += 1
        leave(mesh, index, SCANNING, asn)
        return
    _change_source(mesh, index)
    _load_keep_alive(mesh, index, asn)


@borrowing
def _set_state(mesh: Any, index: int, state: int, asn: int) -> None:
    node = mesh.nodes[index]
    count_idle_slots(mesh, index, asn)
    mesh.scanners += int(state == SCANNING) - int(node.state == SCANNING)
    node.state = state


@borrowing
def _set_uplink(mesh: Any, index: int, link: int) -> None:
    node = mesh.nodes[index]
    if node.source != NONE:
        mesh.nodes[node.source].followers -= 1
    node.uplink, node.source = link, NONE if link == NONE else mesh.links[link].receiver
    if node.source != NONE:
        mesh.nodes[node.source].followers += 1


@borrowing
def _change_source(mesh: Any, index: int) -> bool:
    """Take the other neighbour with the cheapest way to a root, and say whether there is one."""
    node, links, partition = mesh.nodes[index], mesh.links, mesh.partition
    old, least = node.source, math.inf
    for link in range(mesh.first_link[index], mesh.first_link[index + 1]):
        neighbour = links[link].receiver
        if neighbour != old and partition[neighbour] == partition[index]:
            cost = links[link].cost + _cost_to_root(mesh, neighbour, index)
            if cost < least:
                least = cost
                _set_uplink(mesh, index, link)
    return least < math.inf


@borrowing
def _cost_to_root(mesh: Any, index: int, avoided: int) -> float:
    """Return the cost of a node's chain of time sources, which must not hold the `avoided`."""
    nodes, cost = mesh.nodes, 0.0
    while nodes[index].state == IN_STEP and index != avoided:
        if nodes[index].is_root:
            return cost
        cost += mesh.links[nodes[index].uplink].cost
        index = nodes[index].source
    return math.inf


@borrowing
def _load_keep_alive(mesh: Any, index: int, asn: int) -> None:
    load_frame(mesh, KEEP_ALIVE, index, mesh.nodes[index].source, _KEEP_ALIVE_AIR_TIME, asn)
