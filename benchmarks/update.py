"""The CPU cost of one node update on `paper-field`, against the fixed baseline.

    python benchmarks/update.py [--seconds 400] [--rounds 5]

Each side is timed as a whole call, set-up and recording included and compilation aside. They take
turns, so that a busy machine slows both, and the figure is the median of the rounds' ratios.
"""

import argparse
import statistics
import time

import plain_simpy

import wsnsim


def microseconds_per_update(seconds: float) -> float:
    began = time.process_time()
    result = wsnsim.run("paper-field", overrides={"duration": seconds}, progress=False)
    return (time.process_time() - began) / result.summary["updates"] * 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=400, help="simulated in each round")
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()

    microseconds_per_update(5)  # compiles the kernels, or loads them
    ratios = []
    print(f"{'baseline, µs':>14}{'wsnsim, µs':>14}{'ratio':>8}")
    for _ in range(arguments.rounds):
        theirs = plain_simpy.microseconds_per_update(200, arguments.seconds)
        ours = microseconds_per_update(arguments.seconds)
        ratios.append(theirs / ours)
        print(f"{theirs:14.1f}{ours:14.1f}{ratios[-1]:8.1f}")
    print(f"An update is {statistics.median(ratios):.1f} times cheaper than the baseline's.")


if __name__ == "__main__":
    main()
