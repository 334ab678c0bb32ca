"""The CPU cost of a reading in a month of `city`, in baseline updates.

    python benchmarks/month.py [ROUNDS]

The whole call is timed: set-up, the field, the radio, the estimate and the records. The baseline
is timed before and after each round. The figure is the median of the rounds' ratios.
"""

import statistics
import sys
import time

import plain_simpy

import wsnsim


def microseconds_per_reading(duration: str) -> float:
    began = time.process_time()
    summary = wsnsim.run("city", overrides={"duration": duration}, progress=False).summary
    return (time.process_time() - began) / summary["readings_taken"] * 1e6


def main(rounds: int = 5) -> None:
    microseconds_per_reading("1 day")  # compiles the kernels, or loads them
    print(f"{'baseline update, µs':>20}{'reading, µs':>14}{'ratio':>8}")
    after, ratios = plain_simpy.microseconds_per_update(200, 200), []
    for _ in range(rounds):
        before, reading = after, microseconds_per_reading("30 days")
        after = plain_simpy.microseconds_per_update(200, 200)
        baseline = (before + after) / 2
        ratios.append(reading / baseline)
        print(f"{baseline:20.1f}{reading:14.1f}{ratios[-1]:8.2f}", flush=True)
    print(f"A reading costs {statistics.median(ratios):.2f} baseline updates.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
