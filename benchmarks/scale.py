"""The peak memory of `paper-field`, and how set-up time and memory grow.

    python benchmarks/scale.py

Each run has a process of its own. Peak memory is that of the wsnsim process (Linux and macOS).
"""

import resource
import sys
import tempfile
import time
import timeit
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import Any

import wsnsim


def peak_megabytes() -> float:
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6


def memory(overrides: dict[str, Any], plots: bool) -> float:
    with tempfile.TemporaryDirectory() as out:
        wsnsim.run("paper-field", out, overrides=overrides, plots=plots, progress=False)
    return peak_megabytes()


def set_up_seconds(count: int) -> float:
    """Time a run of no duration, the best of three, at the paper's degree and number of cells."""
    side = 20 * (count / 200) ** 0.5
    scenario = {
        "duration": 0,
        "site": {"width": side, "height": side, "cell": side / 20},
        "nodes": {"count": count, "layout": "hex"},
        "radio": {"range": 2.0},
    }
    wsnsim.run({"duration": 0, "nodes": {"count": 1}})  # loads the kernels
    return min(
        timeit.repeat(lambda: wsnsim.run(scenario), timer=time.process_time, number=1, repeat=3)
    )


def alone(function: Any, *arguments: Any) -> float:
    with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def main() -> None:
    alone(memory, {"duration": 5}, False)  # compiles the kernels
    print(f"paper-field with pictures peaks at {alone(memory, {}, True):.0f} MB.")

    few, many = (
        alone(memory, {"timing.processing.mean": mean, "duration": 200}, False) for mean in (1, 0.1)
    )
    print(f"Ten times the messages take {many / few:.2f} times the memory.")

    small, large = (alone(set_up_seconds, count) for count in (2_000, 20_000))
    print(f"Set-up takes {small:.2f} s for 2,000 nodes, {large / small:.1f} times that for 20,000.")


if __name__ == "__main__":
    main()
