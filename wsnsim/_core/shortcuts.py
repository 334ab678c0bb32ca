"""Ways to start and end sooner, for a process that is wsnsim's own and runs nobody else's code."""

import atexit
import gc
import sys
from typing import Any

_MODULES: dict[str, Any] = sys.modules


def take_shortcuts() -> None:
    """Spare this process about a second and a half of work that would change nothing."""
    if _collect_sooner not in gc.callbacks:
        gc.set_threshold(700_000)  # more objects than all our imports make, and keep
        gc.callbacks.append(_collect_sooner)
    atexit.register(gc.freeze)  # we close what we open, so exit need not look for garbage
    _MODULES.setdefault("dask", None)  # or xarray would load it, to see that it has no work


def _collect_sooner(*_: object) -> None:
    gc.set_threshold(50_000)


def give_up_shortcuts() -> None:
    """Call before using Dask, or before a user's code, which may need it or leave files open."""
    atexit.unregister(gc.freeze)
    if "dask" in _MODULES and _MODULES["dask"] is None:
        del _MODULES["dask"]
