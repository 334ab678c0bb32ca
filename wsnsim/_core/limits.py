"""The sizes past which input is refused, and the memory that there is for the work.

The guide to scenarios lists the sizes for users.
"""

import os
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from wsnsim._core.errors import InputError
from wsnsim._core.format import byte_size

NODES = 1_000_000
CELLS = 4_000_000
LATTICE = 50_000_000
"""Cells of the padded lattice on which a GMRF is drawn."""
LINKS = 20_000_000
SURVEYED_LINKS = 1_000_000
"""Ordered pairs that a survey tries, or foretells."""
RECORDS = 1_000_000
FRAMES = 5_000
SOURCES = 1_000
TOPICS = 4_096
FAULTS = 1_000_000
"""Expected random failures in a run. The same limit holds for bursts."""
KEYFRAMES = 10_000_000
"""Steps of a synthetic field that moves."""
UPDATES = 10_000_000_000
TERMS = 1_000
DESIGN_VALUES = 10_000_000
"""In the design matrices of all nodes together."""
MODES = 4_000
"""Nodes × terms in one block of the exact moments."""
MODE_RECORDS = 20_000_000
MOMENT_WORK = 500_000_000_000
"""Blocks × modes² × (modes + records + 1,000)."""
THERMOMETERS = 5_000
"""Kriging holds a matrix of their square."""
COVARIATES = 30
LOG_SENSORS = 50_000
PLANNED_NODES = 1_000
"""In a plan: new sensors, relays and existing nodes together."""
CANDIDATES = 10_000
EFFORT = 1_000
RUNS = 100_000
"""In a sweep."""
CASES = 10_000
RASTER_VALUES = 50_000_000
LOG_VALUES = 100_000_000
TABLE_CHARACTERS = 100_000_000
"""In a table other than a log."""
TEXT_BYTES = 500_000_000
"""The size of any file that a user brings, packed or unpacked."""


def require_at_most(limit: float, amount: float, cause: str, what: str, remedy: str) -> None:
    """Refuse an `amount` of `what` that is past its `limit`."""
    if amount > limit:
        shown = f"{amount:,.0f}" if amount < 1e15 else f"{amount:.1e}"
        raise InputError(f"{cause} gives {shown} {what}, and the limit is {limit:,.0f}; {remedy}")


_PROGRAM = 400e6
"""The bytes for Python, the libraries and a picture being drawn."""

_ROOT = Path("/")


class _Ulimit(NamedTuple):
    name: str
    command: str
    measure: str
    """The field of psutil's `memory_info` that the limit applies to."""
    reserved: float
    """What the libraries reserve and do not use, once all are loaded, with one thread."""


_ULIMITS = (
    _Ulimit("RLIMIT_AS", "ulimit -v", "vms", 380e6),
    _Ulimit("RLIMIT_DATA", "ulimit -d", "data", 30e6),
)


class MemoryLimit(NamedTuple):
    """A number of bytes, and the words with which a message names what sets it."""

    size: float
    source: str


def shared_memory() -> MemoryLimit:
    """Return the memory that this process and its workers have between them."""
    import psutil

    installed = MemoryLimit(psutil.virtual_memory().total, "this machine has")
    of_job = (MemoryLimit(size, "this job or container may use") for size in _cgroup_limits())
    return min([installed, *of_job])


def require_memory_to_start() -> None:
    """Call before NumPy loads, since under too low a `ulimit` its BLAS hangs or exits."""
    for cap, size in _ulimits():
        if size < _PROGRAM + cap.reserved:
            raise InputError(
                f"wsnsim needs {byte_size(_PROGRAM + cap.reserved)} of memory to start, and "
                f"`{cap.command}` allows {byte_size(size)}; raise it"
            )
        if "OMP_NUM_THREADS" not in os.environ:  # each thread would reserve 80 MB
            os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def require_memory(parts: dict[str, float], work: str = "the run") -> float:
    """Return the program's and the `parts`' bytes together, or refuse more than there are.

    Each part is keyed by its cause and remedy.
    """
    total, limit = _PROGRAM + sum(parts.values()), min([shared_memory(), *_process_limits()])
    if total > limit.size:
        raise InputError(
            f"{work} needs about {byte_size(total)} of memory and {limit.source} "
            f"{byte_size(limit.size)}. Most is for {max(parts, key=parts.__getitem__)}"
        )
    return float(total)


def _cgroup_limits() -> Iterator[int]:
    """Yield the limits of this process's control group and those above it, in version 1 or 2."""
    for controllers, group in re.findall(r"(?m)^\d+:([^:\n]*):/(.*)", _text("proc/self/cgroup")):
        if controllers and "memory" not in controllers.split(","):
            continue
        tree, name = ("memory", "memory.limit_in_bytes") if controllers else ("", "memory.max")
        for level in PurePosixPath(group), *PurePosixPath(group).parents:
            if (limit := _text("sys/fs/cgroup", tree, level, name).strip()).isdecimal():
                yield int(limit)


def _process_limits() -> Iterator[MemoryLimit]:
    """Yield what `ulimit` leaves. It also counts what libraries have reserved and do not use."""
    import psutil

    for cap, size in _ulimits():
        held = psutil.Process().memory_info()
        reserved = max(cap.reserved, getattr(held, cap.measure, 0) - held.rss)
        yield MemoryLimit(max(0, size - reserved), f"`{cap.command}` leaves it")


def _ulimits() -> list[tuple[_Ulimit, int]]:
    if os.name != "posix":
        return []
    import resource

    sizes = ((cap, resource.getrlimit(getattr(resource, cap.name))[0]) for cap in _ULIMITS)
    return [(cap, size) for cap, size in sizes if size != resource.RLIM_INFINITY]


def _text(*path: str | PurePosixPath) -> str:
    try:
        return _ROOT.joinpath(*path).read_text(errors="replace")
    except OSError:
        return ""
