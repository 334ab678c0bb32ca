"""All that the kernels of TSCH share. Times are in ticks, or where a name says so, in slots."""

from typing import Any, NamedTuple

import numba
import numpy as np
from numba import types
from numba.experimental import structref

from wsnsim._jit.borrowing import borrowing
from wsnsim._jit.compiled import kernel
from wsnsim._jit.normals import next_uniform, seed_state
from wsnsim.radio.ieee802154.tsch.schedule import CELLS
from wsnsim.radio.propagation.fading import Fading

NEVER = 2**62
NONE = -1
"""No node, link or channel. A frame to no node is a broadcast."""


def _codes(count: int) -> Any:
    """Return NumPy's integers, since Numba compiles a kernel anew for each of Python's."""
    return np.arange(count, dtype=np.int64)


OFF, SCANNING, IN_STEP = _codes(3)
"""A node's states. One that is scanning listens all the time, for a beacon to join by."""

ENHANCED_BEACON, KEEP_ALIVE, DATA = KINDS = _codes(3)
"""The frames that a node can have waiting, one of each. In one slot, the first of them goes."""

BACKOFF, BEACON_GAP, KEEP_ALIVE_GAP, CAPTURE, FRAME_ERROR, ACK_ERROR = _codes(6)
"""What a random draw is for."""


def _fields(dtype: type, names: str) -> list[tuple[str, type]]:
    return [(name, dtype) for name in names.split()]


NODE = np.dtype(
    [
        ("state", np.int64),
        ("on_from", np.int64),  # its first whole slot since it was switched on
        ("is_root", np.int64),  # it keeps the network's time, and so needs no time source
        ("uplink", np.int64),  # the link to its time source
        ("source", np.int64),
        ("followers", np.int64),  # how many have it as their source
        ("unanswered", np.int64),  # keep-alives that have failed since it was last synchronised
        ("synchronised", np.int64),  # the slot in which it last was
        ("offset", np.float64),  # by how much its slots were early then
        ("drift", np.float64),  # the share by which they have gained since
        ("beacon_slot", np.int64),  # the latest in which it expected a beacon from its source
        # What it last sent, and in which slot.
        *_fields(np.int64, "sent_slot kind to channel airtime"),
        # Whether its addressee answered that, by which link, and whether the answer arrived.
        *_fields(np.int64, "answered answer_link acknowledged"),
        # The radio's time before the slot `counted`.
        *_fields(np.int64, "counted sending receiving listening scanning wake_ups"),
        *_fields(np.int64, "enhanced_beacons keep_alives joins desyncs"),
    ]
)
FRAME = np.dtype(_fields(np.int64, "waiting to airtime attempts"))
LINK = np.dtype(
    [
        ("receiver", np.int64),
        ("reverse", np.int64),  # the link the other way
        ("power", np.float64),  # mW
        ("cost", np.float64),  # of keeping time by it; infinite if it is too poor
    ]
)


class Rules(NamedTuple):
    """What is the same for all nodes."""

    channels: int = 0
    retries: int = 0
    max_be: int = 0
    """After its nth failure a frame lets up to 2^BE − 1 cells pass. BE is n, or at most this."""
    guard_time: int = 0
    keep_alive_slots: int = 0
    beacon_gap: int = 0
    """The mean slots between a node's beacons, or 0 if they have cells of their own."""
    noise: float = 0.0
    """In mW."""


@structref.register
class _MeshType(types.StructRef):
    pass


class Mesh(structref.StructRefProxy):
    """A handle on the state. Only kernels look inside."""


structref.define_boxing(_MeshType, Mesh)

_MESH = _MeshType(
    [
        ("rules", numba.typeof(Rules())),
        ("nodes", numba.from_dtype(NODE)[::1]),
        ("cells", numba.from_dtype(CELLS)[:, ::1]),
        ("listened", types.boolean[:, ::1]),  # by slot offset and channel offset: by any node
        ("scanners", types.int64),  # how many nodes are scanning
        ("frames", numba.from_dtype(FRAME)[:, ::1]),  # by kind and node
        ("due", types.int64[:, ::1]),  # the slot of each of those
        ("on_air", types.int64[:, ::1]),  # who sends a frame in this slot, and who acknowledges
        ("first_link", types.int64[::1]),  # by sender
        ("links", numba.from_dtype(LINK)[::1]),
        ("outcomes", types.int8[::1]),  # by link, of its sender's latest frame
        # The CSR rows of the mW between all nodes.
        ("paths", types.Tuple((types.int64[::1], types.int32[::1], types.float64[::1]))),
        ("fading", numba.typeof(Fading())),
        ("partition", types.int64[::1]),
        ("burst", types.float64[::1]),
        ("key", types.uint64[::1]),
    ]
)


def new_mesh(*arrays: tuple) -> Mesh:
    """Return a handle on these arrays, in which all nodes are scanning."""
    return _new_mesh(arrays)


@kernel
def _new_mesh(arrays: tuple) -> Mesh:
    nodes, links, chance = arrays
    mesh = structref.new(_MESH)
    mesh.rules, mesh.nodes, mesh.cells, mesh.listened, mesh.frames, mesh.due, mesh.on_air = nodes
    mesh.scanners = len(mesh.nodes)
    mesh.first_link, mesh.links, mesh.outcomes, mesh.paths, mesh.fading = links
    mesh.partition, mesh.burst, mesh.key = chance
    return mesh


@borrowing
def draw(mesh: Any, purpose: int, node: int, asn: int) -> float:
    """Return a draw from (0, 1] that depends on the seed and these three alone."""
    return next_uniform(seed_state(mesh.key, purpose, node, asn))[0]
