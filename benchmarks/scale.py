"""How time and memory grow with the nodes and the duration.

    python benchmarks/scale.py

Memory is the peak of a process that does one run (Linux and macOS). Times are CPU, and each ratio
is the median of rounds in which the two sides take turns.
"""

import statistics
import tempfile
import time
import warnings
from collections.abc import Callable
from typing import Any

from peaks import alone, peak_megabytes

import wsnsim

warnings.simplefilter("ignore", wsnsim.WsnsimWarning)  # large random layouts are not connected


def network(count: int, duration: float) -> dict[str, Any]:
    """Return the paper's model on a site that grows to keep its degree and its 400 cells."""
    side = 20 * (count / 200) ** 0.5
    return {
        "duration": duration,
        "site": {"width": side, "height": side, "cell": side / 20},
        "nodes": {"count": count},
        "sensing": {"noise": 0.15, "common_gain": 1 / side},
        "radio": {"range": 2.0},
        "protocol": {"step": 0.01},
        "record": {"every": 10.0},
    }


def seconds(scenario: Any, **overrides: Any) -> float:
    began = time.process_time()
    wsnsim.run(scenario, overrides=overrides, progress=False)
    return time.process_time() - began


def microseconds_per_update(count: int) -> float:
    summary = wsnsim.run(network(count, 200), progress=False).summary
    return summary["cpu_seconds"] / summary["updates"] * 1e6


def compared(small: Callable[[], float], large: Callable[[], float]) -> tuple[float, float]:
    """Return the small figure, and how many times that the large one is."""
    rounds = [(small(), large(), small()) for _ in range(3)]
    ratios = [2 * middle / (before + after) for before, middle, after in rounds]
    return statistics.median(before for before, _, _ in rounds), statistics.median(ratios)


def _peak(scenario: Any, plots: bool, overrides: dict[str, Any]) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as out:
        result = wsnsim.run(scenario, out, overrides=overrides, plots=plots, progress=False)
    return peak_megabytes(), result.data.nbytes / 1e6


def megabytes(scenario: Any, plots: bool = False, **overrides: Any) -> tuple[float, float]:
    """Return the peak memory of a run, and the size of its records."""
    return alone(_peak, scenario, plots, overrides)


def main() -> None:
    # Memory comes first, as on Linux a child starts from its parent's peak.
    megabytes("paper-field", duration=5)  # compiles the kernels
    print(f"paper-field with pictures peaks at {megabytes('paper-field', True)[0]:.0f} MB.")
    (short, few), (long, many) = (megabytes("paper-field", duration=d) for d in (2_000, 20_000))
    print(f"Ten times its duration adds {long - short:.0f} MB, for {many - few:.0f} MB of records.")
    peak = megabytes(network(100_000, 20), True)[0]
    print(f"100,000 nodes for 20 s, with pictures, peak at {peak:,.0f} MB.")

    seconds(network(200, 5))
    _, ratio = compared(*(lambda d=d: seconds("paper-field", duration=d) for d in (500, 5_000)))
    print(f"Ten times the duration takes {ratio:.1f} times the time.")
    small, ratio = compared(*(lambda n=n: seconds(network(n, 0)) for n in (2_000, 20_000)))
    print(f"Set-up takes {small:.2f} s for 2,000 nodes, and {ratio:.1f} times that for 20,000.")
    small, ratio = compared(*(lambda n=n: microseconds_per_update(n) for n in (200, 10_000)))
    print(f"An update takes {small:.1f} µs at 200 nodes, and {ratio:.2f} times that at 10,000.")


if __name__ == "__main__":
    main()
