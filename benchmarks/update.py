"""The CPU cost of one node update on `paper-field`, against the fixed baseline and wsnsimpy.

    python benchmarks/update.py [--seconds 2000] [--rounds 5]

Each side is timed as a whole call, set-up and recording included and compilation aside. They take
turns, so that a busy machine slows both, and the figure is the median of the rounds' ratios.
"""

import argparse
import statistics
import time

import plain_simpy
import with_wsnsimpy

import wsnsim

_BASELINE_SECONDS = 300
"""Their cost for an update hardly depends on it, and this makes the turns about as long."""


def microseconds_per_update(seconds: float) -> float:
    began = time.process_time()
    result = wsnsim.run("paper-field", overrides={"duration": seconds}, progress=False)
    return (time.process_time() - began) / result.summary["updates"] * 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=2000, help="simulated by wsnsim")
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()

    microseconds_per_update(5)  # compiles the kernels, or loads them
    rounds = []
    print(f"{'baseline, µs':>14}{'wsnsimpy, µs':>14}{'wsnsim, µs':>14}")
    for _ in range(arguments.rounds):
        baseline = plain_simpy.microseconds_per_update(200, _BASELINE_SECONDS)
        ours = microseconds_per_update(arguments.seconds)
        wsnsimpy = with_wsnsimpy.microseconds_per_update(200, _BASELINE_SECONDS)
        rounds.append((baseline / ours, wsnsimpy / ours))
        print(f"{baseline:14.1f}{wsnsimpy:14.1f}{ours:14.1f}")
    for name, ratios in zip(("the baseline", "wsnsimpy"), zip(*rounds, strict=True), strict=True):
        print(f"An update is {statistics.median(ratios):.1f} times cheaper than in {name}.")


if __name__ == "__main__":
    main()
