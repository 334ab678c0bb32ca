"""The peak memory and CPU time of mapping 100 sensors on ever more cells.

    python benchmarks/mapping.py

The log is made up: 200 rows, with 2% gaps. Each map has a process of its own.
"""

import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from peaks import alone, peak_megabytes

import wsnsim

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


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_pilot(folder)
        wsnsim.calibrate(folder / "log.csv", folder / "nodes.csv", folder)
        for cell in 2, 1:
            print(alone(measure, folder, cell))


if __name__ == "__main__":
    main()
