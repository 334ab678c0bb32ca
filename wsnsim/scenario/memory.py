"""Estimates the memory that a run needs, and refuses one that this machine cannot hold."""

from wsnsim.base import limits
from wsnsim.base.clock import to_seconds
from wsnsim.base.errors import InputError
from wsnsim.base.wording import byte_size, counted
from wsnsim.engine.recorder import Timetable
from wsnsim.engine.timing import Pace
from wsnsim.radio.channel import Channel
from wsnsim.radio.links import Links
from wsnsim.results.space import Grid, Space

_PROGRAM = 350e6
"""Python, the libraries and a picture being drawn."""
_NODE = 7e3
"""A node's objects and random streams."""
_MAPS_A_NODE = 4
"""Its estimate, precision and exposure, and its newest message."""
_MAPS_A_WINDOW = 16
"""What a node keeps to estimate its noise."""


def require_room(nodes: int, space: Space) -> None:
    """Refuse nodes whose state alone is too large, before any is placed."""
    _total(_state(nodes, space, _MAPS_A_NODE))


def estimate_memory(
    space: Space, links: Links, pace: Pace, radio: Channel, timetable: Timetable, windows: bool
) -> float:
    """Return the bytes that a run of SGN would need. Other protocols may need more or less."""
    size = space.size
    flying = pace.rates * min(radio.latency.mean, to_seconds(timetable.records[-1]))
    # After losses, a sender's receivers hold different messages of it.
    held = (flying + links.degrees * radio.loss / 2).sum()
    messages = 8 * size * held + links.matrix.nnz * (400 + 32 * flying.max())
    copied = space.inside.size if isinstance(space, Grid) and space.inside.size > size else 0
    frames = len(timetable.frames) * (1 + len(timetable.nodes))
    return _total(
        _state(len(pace.rates), space, _MAPS_A_NODE + windows * _MAPS_A_WINDOW)
        | {
            "messages; shorten radio.latency, or have fewer links": messages,
            "records; raise record.every": 8 * (size + copied) * len(timetable.records),
            "frames; lower record.frames, or list fewer record.nodes": 8 * (size + copied) * frames,
        }
    )


def _state(nodes: int, space: Space, maps: int) -> dict[str, float]:
    what = f"{counted(nodes, 'node')} with {counted(space.size, space.noun)} each"
    remedy = "raise site.cell or lower" if isinstance(space, Grid) else "lower"
    return {f"{what}; {remedy} nodes.count": nodes * (_NODE + 8 * space.size * maps)}


def _total(parts: dict[str, float]) -> float:
    """Add up the needs, each keyed by its cause and remedy."""
    total, available = _PROGRAM + sum(parts.values()), limits.machine_memory()
    if total > available:
        raise InputError(
            f"the run needs about {byte_size(total)} of memory and this machine has "
            f"{byte_size(available)}. Most is for {max(parts, key=parts.__getitem__)}"
        )
    return float(total)
