"""Ways to start and end sooner, for a process that is wsnsim's own and runs nobody else's code."""

import atexit
import gc
import sys
from typing import Any

_MODULES: dict[str, Any] = sys.modules
_LASTING_OBJECTS = 700_000
"""More than our imports make. Looking for garbage among those would take a fifth of their time."""


def take_shortcuts() -> None:
    """Spare this process about a second and a half of work that would change nothing."""
    if _skip_first_collection not in gc.callbacks:
        gc.set_threshold(_LASTING_OBJECTS)
        gc.callbacks.append(_skip_first_collection)
    atexit.register(gc.freeze)  # we close what we open, so exit need not look for garbage
    _MODULES.setdefault("dask", None)  # or xarray would load it, to see that it has no work


def _skip_first_collection(_: str, collection: dict[str, int]) -> None:
    """Move what start-up has made to the oldest generation, without looking through it."""
    is_full = collection["generation"] == 2  # as that at exit is, when all must stay frozen
    if gc.get_threshold()[0] == _LASTING_OBJECTS and not is_full:
        gc.set_threshold(50_000)  # at the usual 700, collecting would still show
        gc.freeze()
        gc.unfreeze()


def give_up_shortcuts() -> None:
    """Call before using Dask, or before a user's code, which may need it or leave files open."""
    atexit.unregister(gc.freeze)
    if "dask" in _MODULES and _MODULES["dask"] is None:
        del _MODULES["dask"]
