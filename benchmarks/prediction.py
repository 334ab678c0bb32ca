"""What `predict` costs against simulating, and how far off it is for clocks that are not in step.

    python benchmarks/prediction.py

Each case is run many times with its layout, truth and start kept. "Early" is the worst gap in φ
over the first half of the records, and the long run is the mean over the second half.
"""

import time
from dataclasses import replace
from typing import Any

import numpy as np
import plain_simpy

import wsnsim
from wsnsim.engine.simulation import simulate
from wsnsim.scenario.build.deployment import deploy

SMALL = {
    "duration": 300,
    "site": {"width": 6, "height": 6},
    "nodes": {"count": 20, "connected": True},
    "radio": {"range": 2},
    "protocol": {"step": 0.01, "penalty": 5},
    "record": {"every": 5, "frames": 2},
}
LINEAR = {
    "duration": 600,
    "nodes": {"count": 10, "connected": True},
    "sensing": {"kind": "synthetic", "feature_mean": 0, "feature_sd": 1, "noise": 0.1},
    "radio": {"keep": 0.4},
    "protocol": {"step": 0.0001, "start": 0},
    "record": {"every": 10, "frames": 2},
}
CASES: dict[str, tuple[Any, dict[str, Any], int]] = {
    "paper-field": ("paper-field", {}, 3),
    "20 nodes": (SMALL, {}, 100),
    "2 nodes": (SMALL, {"nodes.count": 2, "radio.range": 9}, 400),
    "20 nodes, common period 0.1 s": (SMALL, {"sensing.common_period": 0.1}, 100),
    "20 nodes, common period 10 s": (SMALL, {"sensing.common_period": 10}, 100),
    "20 nodes, constant, staggered": (SMALL, {"timing.processing": 1}, 100),
    "20 nodes, lognormal, sigma 1": (
        SMALL,
        {"timing.processing": {"kind": "lognormal", "sigma": 1}},
        100,
    ),
    "20 nodes, speeds 0.5 to 2": (SMALL, {"timing.speed": {"low": 0.5, "high": 2}}, 100),
    "10 nodes, general X": (LINEAR, {}, 200),
    "10 nodes, batches of 1": (LINEAR, {"sensing.batch": 1, "protocol.step": 0.00001}, 200),
    "courtyard, 4 m cells": ("courtyard", {"site.cell": 4}, 30),
}


def gaps(scenario: wsnsim.Scenario, runs: int) -> tuple[float, float, float]:
    """Return the prediction's relative errors: in φ early and late, and in √V late."""
    config = deploy(scenario).config
    records = [simulate(replace(config, seed=seed)).records for seed in range(runs)]
    squares = np.mean([(series.ensemble_error**2, series.regularity) for series in records], axis=0)
    table = wsnsim.predict(scenario, progress=False).table
    predicted, half = np.array([2 * table.consistency, table.regularity]), len(table) // 2
    early = np.sqrt(predicted[0, :half] / squares[0, :half]) - 1
    late = np.sqrt(predicted[:, half:].mean(axis=1) / squares[:, half:].mean(axis=1)) - 1
    return early[np.abs(early).argmax()], *late


def main() -> None:
    began = time.process_time()
    wsnsim.predict("paper-field", progress=False)
    ours = time.process_time() - began
    began = time.process_time()
    plain_simpy.microseconds_per_update(200, 2000)
    theirs = time.process_time() - began
    print(f"predict takes {ours:.1f} s of CPU, {theirs / ours:.1f} times less than the baseline.")

    print(f"{'':32}{'runs':>6}{'φ early':>10}{'φ late':>10}{'√V late':>10}")
    for name, (source, overrides, runs) in CASES.items():
        found = gaps(wsnsim.load_scenario(source, overrides), runs)
        print(f"{name:32}{runs:6}" + "".join(f"{gap:+10.1%}" for gap in found))


if __name__ == "__main__":
    main()
