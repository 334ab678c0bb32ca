"""The peak memory and CPU time of mapping large sites, long logs and many sensors.

    python benchmarks/mapping.py

The logs are made up, with 2% gaps. The long ones have a memory, and a sensor in ten that is off for
a week. Each map has a process of its own.
"""

import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from peaks import alone, peak_megabytes
from scipy.signal import lfilter

import wsnsim
from wsnsim.plotting.html.study import study_page

SITE = "POLYGON((0 0, 1000 0, 1000 1000, 0 1000, 0 0))"


def write_pilot(folder: Path) -> None:
    random = np.random.default_rng(0)
    points = random.uniform(0, 1000, (100, 2))
    waves = np.cos(points @ random.normal(0, 0.005, (2, 30)) + random.uniform(0, 7, 30))
    rows = 20 + random.normal(0.3, 0.3, (200, 30)) @ waves.T + random.normal(0, 0.2, (200, 100))
    rows[random.random(rows.shape) < 0.02] = np.nan
    pd.DataFrame(rows, pd.Index(600 * np.arange(200), name="seconds")).to_csv(folder / "log.csv")
    pd.DataFrame(points, columns=["x", "y"]).rename_axis("id").to_csv(folder / "nodes.csv")


def measure(folder: Path, cell: float) -> str:
    log, nodes, start = folder / "log.csv", folder / "nodes.csv", time.process_time()
    out = folder / f"cells-of-{cell}"
    summary = wsnsim.map_log(log, nodes, out, model=folder, outline=SITE, cell=cell).summary
    return (
        f"{summary['cells']:,} cells: {summary['times']} maps with their pictures in "
        f"{time.process_time() - start:.0f} s, peaking at {peak_megabytes():.0f} MB."
    )


def write_long_log(folder: Path, sensors: int, days: int) -> None:
    random, count = np.random.default_rng(0), 144 * days
    points = random.uniform(0, 1000, (sensors, 2))
    waves = np.cos(points @ random.normal(0, 0.005, (2, 30)) + random.uniform(0, 7, 30))
    changes = random.normal(0, 0.06, (count, 30)) @ waves.T
    rows = lfilter([1], [1, -0.98], changes + random.normal(0, 0.05, changes.shape), axis=0)
    rows += 20 + 5 * np.sin(2 * np.pi * np.arange(count) / 144)[:, None]
    rows[random.random(rows.shape) < 0.02] = np.nan
    for sensor, first in enumerate(random.integers(count, size=sensors // 10)):
        rows[first : first + 7 * 144, sensor] = np.nan
    index = pd.Index(600 * np.arange(count), name="seconds")
    pd.DataFrame(rows.round(2), index).to_csv(folder / "log.csv")
    pd.DataFrame(points, columns=["x", "y"]).rename_axis("id").to_csv(folder / "nodes.csv")


def measure_long_log(folder: Path, options: dict[str, Any]) -> str:
    """Calibrate and map, with no pictures. Then make the page."""
    files, start = (folder / "log.csv", folder / "nodes.csv"), time.process_time()
    result = wsnsim.map_log(*files, progress=False, **options)
    mapped, size = time.process_time(), len(study_page(result).encode())
    return (
        f"{result.summary['times']} maps in {mapped - start:.0f} s, peaking at "
        f"{peak_megabytes():.0f} MB; a page of {size / 1e6:.1f} MB in "
        f"{time.process_time() - mapped:.1f} s."
    )


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_pilot(folder)
        wsnsim.calibrate(folder / "log.csv", folder / "nodes.csv", folder)
        for cell in 2, 1:
            print(alone(measure, folder, cell))
        for sensors, days in (100, 365), (1_000, 7):
            alone(write_long_log, folder, sensors, days)
            for options in {"estimator": "snapshot"}, {}, {"alarm": (15, 25)}:
                figures = alone(measure_long_log, folder, options)
                print(f"{sensors:,} sensors for {days} days, {options}: {figures}")


if __name__ == "__main__":
    main()
