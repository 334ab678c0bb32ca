"""The running time that `check` foretells, against that of the whole call of `wsnsim.run`.

    python benchmarks/running_time.py [CASE ...]

The cases are the bundled scenarios, and extremes in which one part of a run takes most of the
time. Nothing is saved or drawn, and compiling is left out. With no case named, it also measures
how far the progress of a plan strays from the share of its time that has gone.
"""

import sys
import time
import warnings
from typing import Any

import wsnsim
from wsnsim._jit.compile_time import Stopwatch

BUNDLED = "paper-field paper-radio lossy-slow synthetic courtyard greenhouse office warehouse city"
WIDE = {"site.width": 200, "site.height": 200, "site.cell": 10, "nodes.connected": False}
CASES: dict[str, tuple[str, dict[str, Any]]] = {name: (name, {}) for name in BUNDLED.split()} | {
    "keyframes": ("office", {"field.correlation_time": 30}),
    "keyframes-3d": ("warehouse", {"field.correlation_time": 600, "duration": "8 h"}),
    "records": ("office", {"record.every": 5}),
    "records-sgn": ("paper-field", {"record.every": 0.05, "duration": 200}),
    "frames": ("city", {"record.frames": 600, "duration": "4 h"}),
    "filter": ("city", {"nodes.count": 400, "site.cell": 200, "duration": "2 days"}),
    "updates": ("paper-field", WIDE | {"nodes.count": 20_000, "duration": 15}),
    "cells": ("paper-field", {"site.cell": 0.2, "duration": 100}),
    "csma": ("office", {"radio.mac": "csma", "duration": "3 days"}),
    "tsch": ("office", {"duration": "3 days"}),
    "sleepy": ("office", {"radio.mac": "sleepy", "nodes.mains": 12, "duration": "3 days"}),
    "lorawan": ("city", {"duration": "10 days"}),
}


def progress_gap() -> float:
    """Return the largest gap between a plan's progress and the share of its time that has gone."""
    wsnsim.design("courtyard", sensors=2, progress=False)  # to load the libraries and kernels
    reports, began = [], time.process_time()

    def note(done: float) -> None:
        reports.append((time.process_time() - began, done))

    wsnsim.design("courtyard", sensors=12, progress=note)
    return max(abs(done - seconds / reports[-1][0]) for seconds, done in reports)


def main() -> None:
    warnings.simplefilter("ignore", wsnsim.WsnsimWarning)
    print(f"{'case':14}{'check, s':>9}{'foretold':>10}{'taken':>8}{'ratio':>7}  largest part")
    ratios = []
    for name in sys.argv[1:] or CASES:
        scenario, keys = CASES[name]
        brief = wsnsim.load_scenario(scenario, keys | {"duration": 2})
        wsnsim.run(brief, progress=False)  # to load the libraries and most kernels
        checking, running = Stopwatch(time.thread_time), Stopwatch(time.thread_time)
        with checking.running():
            report = wsnsim.check(scenario, overrides=keys)
        with running.running():
            wsnsim.run(scenario, overrides=keys, progress=False)
        taken, parts = running.seconds, report.seconds_by_part
        ratios.append(report.seconds / taken)
        largest = max(parts, key=parts.get)
        print(
            f"{name:14}{checking.seconds:9.1f}{report.seconds:10.1f}{taken:8.1f}{ratios[-1]:7.2f}"
            f"  {largest}, {parts[largest] / report.seconds:.0%}",
            flush=True,
        )
    print(f"The time foretold is {min(ratios):.2f} to {max(ratios):.2f} times that taken.")
    if not sys.argv[1:]:
        print(f"A plan's progress is within {progress_gap():.0%} of the share of its time.")


if __name__ == "__main__":
    main()
