"""Made-up pilots: logs drawn from a known field."""

from pathlib import Path

import numpy as np
import pandas as pd
from oracles.kriging import matern


def draw(sensors, times, *, offsets=0.0, seed=0):
    """Return points on 60 × 30 m, and rows with sd 2, length 25 m, nugget 0.09 and a cycle."""
    random = np.random.default_rng(seed)
    points = random.uniform(0, (60, 30), (sensors, 2))
    root = np.linalg.cholesky(matern(points, points, 2, 25) + 0.09 * np.eye(sensors))
    rows = random.normal(size=(times, sensors)) @ root.T + offsets * random.normal(size=sensors)
    return points, rows + 20 + 5 * np.sin(np.arange(times) / 12)[:, None]


def write(points, rows, *, axes=("x", "y"), ids=None):
    """Write log.csv, with a row every ten minutes from 1 July 2024, and positions.csv."""
    ids = pd.Index(ids or range(1, len(points) + 1), name="id")
    times = pd.date_range("2024-07-01", periods=len(rows), freq="10min", name="time")
    pd.DataFrame(rows, times, list(ids)).to_csv("log.csv", date_format="%Y-%m-%dT%H:%M:%S")
    pd.DataFrame(points, ids, list(axes)).to_csv("positions.csv")
    return Path("log.csv"), Path("positions.csv")
