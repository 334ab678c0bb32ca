"""How time and memory grow with the nodes and the duration, beside the fixed baseline.

    python benchmarks/scale.py [memory] [time] [update] [million]

With no part named, it measures all. `million` needs 8 GB and some minutes. Memory is the peak of a
process that does one run (Linux and macOS). Times are CPU, and each ratio is the median of rounds
in which the sides take turns.
"""

import argparse
import statistics
import tempfile
import time
import warnings
from collections.abc import Callable
from typing import Any

import plain_simpy
from peaks import alone, peak_megabytes

import wsnsim

warnings.simplefilter("ignore", wsnsim.WsnsimWarning)  # large random layouts are not connected


def network(count: int, duration: float, across: int = 20) -> dict[str, Any]:
    """Return the paper's model on a site that grows to keep its degree and its `across`² cells."""
    side = 20 * (count / 200) ** 0.5
    return {
        "duration": duration,
        "site": {"width": side, "height": side, "cell": side / across},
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


def microseconds_per_update(count: int, duration: float) -> float:
    """Time a whole call, with its set-up and records, as the baseline does."""
    began = time.process_time()
    summary = wsnsim.run(network(count, duration), progress=False).summary
    return (time.process_time() - began) / summary["updates"] * 1e6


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


def _million() -> tuple[float, float, int]:
    scenario = network(1_000_000, 5, across=5) | {"record": {}}
    with tempfile.TemporaryDirectory() as out:
        updates = wsnsim.run(scenario, out, progress=False).summary["updates"]
    return peak_megabytes(), time.process_time(), updates


def memory() -> None:
    print(f"paper-field with pictures peaks at {megabytes('paper-field', True)[0]:.0f} MB.")
    (short, few), (long, many) = (megabytes("paper-field", duration=d) for d in (2_000, 20_000))
    print(f"Ten times its duration adds {long - short:.0f} MB, for {many - few:.0f} MB of records.")
    peak = megabytes(network(100_000, 20), True)[0]
    print(f"100,000 nodes for 20 s, with pictures, peak at {peak:,.0f} MB.")


def million() -> None:
    peak, spent, updates = alone(_million)
    print(
        f"1,000,000 nodes of 25 cells, saved and drawn, peak at {peak:,.0f} MB, and take "
        f"{spent:.0f} s for {updates:,} updates."
    )


def growth() -> None:
    seconds(network(200, 5))
    _, ratio = compared(*(lambda d=d: seconds("paper-field", duration=d) for d in (500, 5_000)))
    print(f"Ten times the duration takes {ratio:.1f} times the time.")
    small, ratio = compared(*(lambda n=n: seconds(network(n, 0)) for n in (2_000, 20_000)))
    print(f"Set-up takes {small:.2f} s for 2,000 nodes, and {ratio:.1f} times that for 20,000.")


def update() -> None:
    """The baseline runs for a shorter time, so that the turns are about as long."""
    seconds(network(200, 5))
    print(f"{'µs an update:':14}{'200 nodes':>20}{'10,000 nodes':>20}")
    print(" " * 14 + f"{'baseline':>10}{'wsnsim':>10}" * 2)
    ratios = []
    for _ in range(3):
        small = plain_simpy.microseconds_per_update(200, 200), microseconds_per_update(200, 2_000)
        large = (
            plain_simpy.microseconds_per_update(10_000, 20),
            microseconds_per_update(10_000, 100),
        )
        print(" " * 14 + "".join(f"{each:10.1f}" for each in (*small, *large)))
        ratios.append((small[0] / small[1], large[0] / large[1], small[0] / large[1]))
    few, many, across = map(statistics.median, zip(*ratios, strict=True))
    print(f"At 200 nodes an update is {few:.1f} times cheaper than in the baseline.")
    print(f"At 10,000 it is {many:.1f} times cheaper, and {across:.1f} than the baseline's at 200.")


def main() -> None:
    # Memory comes first, as on Linux a child starts from its parent's peak.
    parts = {"memory": memory, "million": million, "time": growth, "update": update}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="part", help=", ".join(parts))
    chosen = parser.parse_args().parts or parts
    if unknown := set(chosen) - set(parts):
        parser.error(f"there is no part {unknown.pop()!r}; choose from {', '.join(parts)}")
    megabytes("paper-field", duration=5)  # compiles the kernels
    for name, part in parts.items():
        if name in chosen:
            part()


if __name__ == "__main__":
    main()
