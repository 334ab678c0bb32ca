"""How a sweep gains from a second worker, and how its memory grows with its runs.

    python benchmarks/sweep.py

Each sweep is the whole command, with its start-up, in a process of its own.
"""

import subprocess
import sys
import tempfile
import time

import psutil

FIELD = ["paper-field", "--vary", "radio.loss=0,0.2", "--repeats", "10"]
SMALL = ["synthetic", "--vary", "nodes.count=4,5", "--set", "duration=50"]


def sweep(*words: str) -> tuple[float, float, float]:
    """Return the seconds, and the peak megabytes of the command and of its largest worker."""
    peaks: dict[int, int] = {}
    with tempfile.TemporaryDirectory() as out:
        command = [sys.executable, "-m", "wsnsim", "sweep", *words, "--out", out, "--no-plots"]
        start = time.perf_counter()
        process = psutil.Popen(command, stdout=subprocess.DEVNULL)
        while process.poll() is None:
            try:
                for each in process, *process.children():
                    peaks[each.pid] = max(peaks.get(each.pid, 0), each.memory_info().rss)
            except psutil.NoSuchProcess:
                continue
            time.sleep(0.2)
        seconds = time.perf_counter() - start
    if process.returncode:
        raise SystemExit(process.returncode)
    return seconds, peaks.pop(process.pid) / 1e6, max(peaks.values()) / 1e6


def main() -> None:
    sweep(*FIELD, "--repeats", "1", "--set", "duration=5")  # compiles the kernels
    one, two = (sweep(*FIELD, "--workers", count)[0] for count in "12")
    print(f"20 runs take {one:.1f} s on one worker, and are {one / two:.2f} times as fast on two.")

    few, many = (sweep(*SMALL, "--workers", "2", "--repeats", count) for count in ("100", "1000"))
    for place, name in (1, "The command"), (2, "A worker"):
        ratio = many[place] / few[place]
        print(f"{name}: {many[place]:.0f} MB at most for 2,000 runs, {ratio:.2f} times 200's.")


if __name__ == "__main__":
    main()
