"""Estimates the memory that a run needs, and refuses one that this machine cannot hold."""

from wsnsim.base import limits
from wsnsim.base.clock import to_seconds
from wsnsim.base.errors import InputError
from wsnsim.base.wording import byte_size, counted
from wsnsim.engine.recorder import Timetable
from wsnsim.engine.timing import Pace
from wsnsim.radio.disk import DiskRadio
from wsnsim.radio.links import Links
from wsnsim.world.site import Site

_PROGRAM = 350e6
"""Python, the libraries and a picture being drawn."""
_NODE = 7e3
"""A node's objects and random streams."""
_MAPS_A_NODE = 4
"""Its estimate, precision and exposure, and its newest message."""


def require_room(nodes: int, site: Site) -> None:
    """Refuse nodes whose state alone is too large, before any is placed."""
    _total(_state(nodes, site))


def estimate_memory(
    site: Site, links: Links, pace: Pace, radio: DiskRadio, timetable: Timetable
) -> float:
    """Return the bytes that a run of SGN would need. Other protocols may need more or less."""
    nodes, cells, grid = len(pace.rates), len(site.centres), site.inside.size
    flying = pace.rates * min(radio.latency.mean, to_seconds(timetable.records[-1]))
    # After losses, a sender's receivers hold different messages of it.
    held = (flying + links.degrees * radio.loss / 2).sum()
    a_map = 8 * (cells if cells == grid else cells + grid)
    frames = len(timetable.frames) * (1 + len(timetable.nodes))
    return _total(
        _state(nodes, site)
        | {
            "messages; shorten radio.latency or radio.range": 8 * cells * held
            + links.matrix.nnz * (400 + 32 * flying.max()),
            "records; raise record.every": a_map * len(timetable.records),
            "frames; lower record.frames, or list fewer record.nodes": a_map * frames,
        }
    )


def _state(nodes: int, site: Site) -> dict[str, float]:
    cells = len(site.centres)
    what = f"{counted(nodes, 'node')} with {counted(cells, 'cell')} each"
    return {
        f"{what}; raise site.cell or lower nodes.count": nodes * (_NODE + 8 * cells * _MAPS_A_NODE)
    }


def _total(parts: dict[str, float]) -> float:
    """Add up the needs, each keyed by its cause and remedy."""
    total, available = _PROGRAM + sum(parts.values()), limits.machine_memory()
    if total > available:
        raise InputError(
            f"the run needs about {byte_size(total)} of memory and this machine has "
            f"{byte_size(available)}. Most is for {max(parts, key=parts.__getitem__)}"
        )
    return float(total)
