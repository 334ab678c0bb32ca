"""How long each radio is on. Cells in which nothing happens are counted, and not played."""

from typing import Any

from wsnsim._core.arrays import Ints
from wsnsim._jit.borrowing import borrowing
from wsnsim.radio.ieee802154.tsch.schedule import (
    BROADCAST,
    TIMESLOT_LENGTH,
    UNICAST,
    cells_before,
)
from wsnsim.radio.ieee802154.tsch.state import IN_STEP, SCANNING


@borrowing
def count_idle_slots(mesh: Any, index: int, asn: int) -> None:
    """Add what a node has spent since it was last counted, and before the slot `asn`."""
    node = mesh.nodes[index]
    if asn <= node.counted:
        return
    if node.state == SCANNING:
        node.scanning += (asn - node.counted) * TIMESLOT_LENGTH
    elif node.state == IN_STEP:
        shared, own = mesh.cells[index, BROADCAST], mesh.cells[index, UNICAST]
        idle = cells_before(shared, asn) - cells_before(shared, node.counted)
        if own.first != shared.first:
            idle += cells_before(own, asn) - cells_before(own, node.counted)
        node.listening += idle * mesh.rules.guard_time
        node.wake_ups += idle
    node.counted = asn


@borrowing
def count_all_idle_slots(mesh: Any, indices: Ints, asn: int) -> None:
    """Call `count_idle_slots` for each of some nodes."""
    for index in indices:
        count_idle_slots(mesh, index, asn)


@borrowing
def wake(mesh: Any, index: int, asn: int) -> None:
    """Wake a node for a slot that is being played. The caller adds the radio's time in it."""
    count_idle_slots(mesh, index, asn)
    mesh.nodes[index].counted = asn + 1
    mesh.nodes[index].wake_ups += 1
