"""What plans promise, beside what their runs give and how many of their builds are connected.

    python benchmarks/design.py [SITE ...]

Runs and builds use none of the planner's code, and seeds that it has not seen. The
two real sites need the folder of data in WSNSIM_DATA.
"""

import os
import sys
import tempfile
import time
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from placement import LENGTH, NOISE, SD, SITES

import wsnsim
from wsnsim.scenario.build.deployment import deploy

FIELDS, BUILDS = 20, 200
_FIRST_SEED = 5_000

WAREHOUSE = {
    "duration": 86_400.0,
    "site": {"width": 60.0, "height": 40.0},
    "field": {
        "sd": 1.5,
        "correlation_length": 25.0,
        "correlation_time": 21_600.0,
        "daily_amplitude": 1.5,
        "sources": [
            {"x": 15.0, "y": 0.0, "peak": 30.0, "slope": 1.5, "on": 36_000.0, "off": 39_600.0},
            {"x": 45.0, "y": 0.0, "peak": 8.0, "slope": 1.5, "on": 18_000.0, "off": 21_600.0},
        ],
    },
    "sensing": {"kind": "point", "noise": 0.2},
    "timing": {"processing": 300.0},
    "radio": {
        "kind": "802.15.4",
        "walls": f"MULTILINESTRING({', '.join(f'(6 {y}, 54 {y})' for y in range(10, 35, 6))})",
        "wall_loss": 6.0,
        "shadowing": 4.0,
    },
    "energy": {
        "profile": "nrf52840",
        "battery": 21_600.0,
        "wake_period": 300.0,
        "wake_window": 1.0,
    },
    "protocol": {"kind": "sink"},
    "design": {"base": {"x": 1.0, "y": 1.0}, "robust": True},
}
COURTYARD = {
    "duration": 120.0,
    "site": {"outline": SITES["courtyard"][0].wkt, "cell": 4.0},
    "field": {"sd": SD, "correlation_length": LENGTH},
    "sensing": {"kind": "point", "noise": NOISE, "bias": {"low": -1.0, "high": 1.0}},
    "radio": {"range": 7.0},
    "record": {"every": 10.0},
}


def westport(data: Path) -> dict[str, Any]:
    return {
        "duration": 21_600.0,
        "site": {"outline": data / "outlines" / "westport-house-outline.geojson"},
        "field": {"sd": 1.0, "correlation_length": 15.0, "correlation_time": 7_200.0},
        "sensing": {"kind": "point", "noise": 0.1},
        "timing": {"processing": 120.0},
        "radio": {
            "kind": "802.15.4",
            "tx_power": -10.0,
            "shadowing": 4.0,
            "walls": data / "outlines" / "westport-house-floor-2.geojson",
            "wall_loss": {"wall": 5.0, "window": 2.0, "door": 2.0},
        },
        "protocol": {"kind": "sink"},
    }


def bern(data: Path) -> dict[str, Any]:
    loggers = data / "bern" / "loggers.csv"
    return {
        "field": {"kind": "replay", "file": data / "bern" / "heatwave_2018.csv"},
        "nodes": {"file": loggers},
        "radio": {"range": 2_500.0},
        "design": {"candidates": loggers},
    }


def rmse_of_runs(folder: Path, fields: int) -> float:
    """Return the RMS over time and over so many fields."""
    seeds = range(_FIRST_SEED, _FIRST_SEED + fields)
    runs = (wsnsim.run(folder, overrides={"seed": seed}, progress=False) for seed in seeds)
    return float(np.sqrt(np.mean([run.summary["mean_rmse"] ** 2 for run in runs])))


def connected_share(folder: Path, tolerance: float, builds: int) -> float:
    """Move each node by the whole tolerance, and count the groups of a run on a new seed."""
    planned, random = pd.read_csv(folder / "positions.csv"), np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as scratch:
        moved, connected = Path(scratch, "moved.csv"), 0
        for seed in range(_FIRST_SEED, _FIRST_SEED + builds):
            turns = random.uniform(0, 2 * np.pi, len(planned))
            x, y = planned.x + tolerance * np.cos(turns), planned.y + tolerance * np.sin(turns)
            planned[["id", "role"]].assign(x=x, y=y).to_csv(moved, index=False)
            changes = {"seed": seed} | ({"nodes.file": moved} if tolerance else {})
            connected += (
                deploy(wsnsim.load_scenario(folder, changes)).config.topology.links.components == 1
            )
    return connected / builds


def main() -> None:
    sites = {"greenhouse": ("greenhouse", 15), "office": ("office", 12)}
    sites |= {"warehouse": (WAREHOUSE, 20), "courtyard": (COURTYARD, 30)}
    if data := os.environ.get("WSNSIM_DATA"):
        sites |= {"westport": (westport(Path(data)), 20), "bern": (bern(Path(data)), 30)}
    warnings.simplefilter("ignore", wsnsim.WsnsimWarning)
    for name in sys.argv[1:] or sites:
        scenario, sensors = sites[name]
        with tempfile.TemporaryDirectory() as folder:
            start = time.process_time()
            plan = wsnsim.design(scenario, folder, sensors=sensors, progress=False).summary
            seconds, constraints = time.process_time() - start, plan["constraints"]
            is_replay = constraints["candidates"] is not None
            rmse = rmse_of_runs(Path(folder), 3 if is_replay else FIELDS)
            tolerance = 0.0 if is_replay else constraints["tolerance"]
            share = connected_share(Path(folder), tolerance, 3 if is_replay else BUILDS)
        print(
            f"{name}: {sensors} sensors in {seconds:.0f} s. Expected {plan['expected_error']:.3f}, "
            f"and runs give {rmse:.3f}. {share:.1%} of builds are connected, where the plan says "
            f"{plan['verified']['connected']:.1%}; its trials gave {plan['verified']['error']:.3f}."
        )


if __name__ == "__main__":
    main()
