"""One run of a sweep, on whichever worker gets it. Only plain data goes back."""

import pickle
import threading
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from wsnsim._core.errors import WsnsimError
from wsnsim._core.version import VERSION
from wsnsim.results.result import Result
from wsnsim.results.runs.curves import full_curve
from wsnsim.results.storage.summary import finite
from wsnsim.results.sweeps.journal import COSTS, ERRORS
from wsnsim.scenario.build.deployment import deploy
from wsnsim.workflows.simulation.running import run_deployment

Outcome = dict[str, Any]
POINTS = 1_000
"""The most that are kept of a run's curves."""

_LEFT_OUT = {"format", "version", "seed", "inferred", "bases", "field_moves"}
_ONE_AT_A_TIME = threading.Lock()
"""Threads would gain nothing, and the limit on BLAS threads is the whole process's."""
_thread_pools = cache(ThreadpoolController)


def run_task(version: str, payload: bytes) -> Outcome:
    """Run a pickled scenario, and return its summary and curves, or why it failed."""
    if version != VERSION:
        raise WsnsimError(f"a worker has wsnsim {VERSION}, not {version}; install the same on all")
    # One thread, since the last digits of a matrix product depend on how many compute it.
    with _ONE_AT_A_TIME, _thread_pools().limit(limits=1):
        try:
            result = run_deployment(deploy(pickle.loads(payload)))
        except (Exception, SystemExit) as error:
            kind = "" if isinstance(error, WsnsimError) else f"{type(error).__name__}: "
            return failure("; ".join([f"{kind}{error}", *getattr(error, "__notes__", ())]))
    if result.summary["stop_reason"] == "interrupted":
        raise WsnsimError("a worker was interrupted")
    return {"summary": dict(_flatten(result.summary)), "curves": _curves(result)}


def failure(reason: str) -> Outcome:
    """Return the outcome of a run that gave no result."""
    return {"summary": {"stop_reason": "failed", "stop_detail": reason}, "curves": {}}


def _flatten(summary: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    for name, value in summary.items():
        if name == "warnings":
            yield name, "; ".join(value) or None
        elif isinstance(value, dict) and name != "prior":
            yield from ((f"{name}_{part}", figure) for part, figure in value.items())
        elif name not in _LEFT_OUT and not isinstance(value, dict):
            yield name, value


def _curves(result: Result) -> dict[str, list[float | None]]:
    names = [name for name in (*ERRORS, *COSTS[1:]) if name in result.data]
    times, values = zip(*(full_curve(result, name) for name in names), strict=True)
    lines = {"time": times[0], **dict(zip(names, values, strict=True))}
    kept = np.arange(count := len(lines["time"]))
    if count > POINTS:  # some evenly spaced, and some ever closer towards the start
        spaced = np.linspace(0, count - 1, POINTS // 2), np.geomspace(1, count - 1, POINTS // 2)
        kept = np.unique(np.concatenate(spaced).round().astype(int))
    return {name: [finite(value) for value in line[kept]] for name, line in lines.items()}
