"""The error that a plan promises, beside the RMSE of runs of its scenario over many fields.

python benchmarks/design.py
"""

import tempfile

import numpy as np
from placement import LENGTH, NOISE, SD, SITES, judged

import wsnsim
from wsnsim.world.site import Site

FIELDS = 100


def main() -> None:
    for name in "square", "courtyard":
        outline, sensors, reach = SITES[name]
        scenario = {
            "duration": 60.0,
            "site": {"outline": outline.wkt},
            "field": {"sd": SD, "correlation_length": LENGTH},
            "sensing": {"kind": "point", "noise": NOISE},
            "radio": {"range": reach},
            "record": {"every": 60.0, "frames": 2},
        }
        with tempfile.TemporaryDirectory() as folder:
            plan = wsnsim.design(scenario, folder, sensors=sensors)
            runs = [wsnsim.run(folder, overrides={"seed": seed}).summary for seed in range(FIELDS)]
        rmse = np.sqrt(np.mean([run["node_rmse"] ** 2 for run in runs]))
        score = judged(plan.nodes[["x", "y"]].to_numpy(), Site(outline, 1.0).centres)
        expected = plan.summary["expected_error"]
        print(
            f"{name}: {score:.3f} with a known mean. Expected {expected:.3f}, "
            f"and the nodes' RMSE over {FIELDS} fields is {rmse:.3f}."
        )


if __name__ == "__main__":
    main()
