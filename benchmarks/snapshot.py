"""Stores the arrays of every bundled scenario, two plans and a map, or compares with those stored.

    python benchmarks/snapshot.py FILE.npz

Run it before a change that should move no number, and again afterwards. Runs are cut short.
"""

import sys
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

import wsnsim

_DURATIONS = {"greenhouse": 7_200.0, "office": 10_800.0, "paper-radio": 5.0}


def _outputs() -> Iterator[tuple[str, xr.Dataset]]:
    for name in wsnsim.scenarios():
        yield name, wsnsim.run(name, overrides={"duration": _DURATIONS.get(name, 20.0)}).data
    for name in "greenhouse", "office":
        quick = {"design.effort": 0.05, "duration": 1_800.0}
        plan = wsnsim.design(name, sensors=8, overrides=quick)
        yield f"plan-{name}", plan.data.assign(points=(("n", "xy"), plan.nodes[["x", "y"]].values))
    random = np.random.default_rng(0)
    points = random.uniform(0, 40, (12, 2))
    rows = 20 + random.normal(size=(60, 2)) @ points.T / 20 + random.normal(0, 0.1, (60, 12))
    with tempfile.TemporaryDirectory() as folder:
        log, nodes = Path(folder, "log.csv"), Path(folder, "nodes.csv")
        pd.DataFrame(rows, pd.Index(600 * np.arange(60), name="time")).add_prefix("s").to_csv(log)
        pd.DataFrame(points, columns=["x", "y"]).add_prefix("s", 0).to_csv(nodes, index_label="id")
        yield "map", wsnsim.map_log(log, nodes).data


def main(file: Path) -> int:
    warnings.simplefilter("ignore", wsnsim.WsnsimWarning)
    arrays = {
        f"{name}.{key}": variable.values
        for name, data in _outputs()
        for key, variable in data.variables.items()
        if variable.dtype.kind in "biuf"
    }
    if not file.exists():
        np.savez_compressed(file, allow_pickle=False, **arrays)
        print(f"Stored {len(arrays)} arrays.")
        return 0
    stored, changed = np.load(file), 0
    for key in stored:
        old, new = stored[key], arrays.get(key, np.empty(0))
        if not np.array_equal(old, new, equal_nan=True):
            changed += 1
            by = np.nanmax(np.abs(1.0 * old - new)) if old.shape == new.shape else "its shape"
            print(f"{key} differs by {by}")
    print(f"{changed} of {len(stored)} arrays differ.")
    return int(changed > 0)


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
