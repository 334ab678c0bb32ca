"""How long `wsnsim run` takes by the clock, with all its pictures: at first, and from then on.

    python benchmarks/command.py [--rounds 5] [--first-rounds 2] [SCENARIO ...]

The unit is the life of a fresh Python process that only imports the five large libraries, as
`UNIT` does. Each command is a fresh process too, and writes to a new folder. It is timed until it
and all that it started have let go of its output. A first run has no compiled kernels and no list
of fonts, but has the bytecode that pip writes as it installs. The sides take turns,
and each figure is the median of the rounds' ratios.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial

UNIT = "import scipy, pandas, matplotlib.pyplot, xarray, numba"


def seconds(*words: str, **variables: str) -> float:
    """Return how long Python takes with these arguments, in an empty folder."""
    with tempfile.TemporaryDirectory() as folder:
        began = time.perf_counter()
        command, environment = [sys.executable, *words], os.environ | variables
        subprocess.run(command, cwd=folder, env=environment, stdout=subprocess.PIPE, check=True)
        return time.perf_counter() - began


def run_seconds(scenario: str, caches: str) -> float:
    words = "-m", "wsnsim", "run", scenario, "--out", "out"
    return seconds(*words, NUMBA_CACHE_DIR=caches, MPLCONFIGDIR=caches)


def measure(scenario: str, rounds: int, first_rounds: int) -> None:
    with tempfile.TemporaryDirectory() as root:
        first = []
        for index in range(first_rounds):
            caches = f"{root}/{index}"
            first.append((run_seconds(scenario, caches), run_seconds(scenario, caches)))
        unit = partial(seconds, "-c", UNIT, MPLCONFIGDIR=caches)
        warm = [(run_seconds(scenario, caches), unit()) for _ in range(rounds)]
    report(f"A warm run of {scenario}", "the unit", warm)
    report(f"A first run of {scenario}", "a warm one", first)


def report(what: str, against: str, pairs: list[tuple[float, float]]) -> None:
    own, other = map(statistics.median, zip(*pairs, strict=True))
    ratios = [first / second for first, second in pairs]
    print(
        f"{what} takes {own:.2f} s, and {against} {other:.2f} s: {statistics.median(ratios):.2f} "
        f"times as long ({min(ratios):.2f} to {max(ratios):.2f}).",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenarios", nargs="*", default=["greenhouse", "paper-field"])
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--first-rounds", type=int, default=2)
    arguments = parser.parse_args()
    for scenario in arguments.scenarios:
        measure(scenario, arguments.rounds, arguments.first_rounds)


if __name__ == "__main__":
    main()
