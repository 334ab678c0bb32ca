"""The battery life and delivery that the planner predicts, beside those of whole runs.

    python benchmarks/network.py [NAME ...]

Sensors stand on a grid, and the planner chooses the rest of the network. The prediction is at a
period between those of its trials, and the runs are on seeds that it has not seen.
"""

import sys
import time

import numpy as np

import wsnsim
from wsnsim._core.monitor import Monitor
from wsnsim._core.time_text import DAY
from wsnsim.placement.feasible_region import FeasibleRegion
from wsnsim.scenario.build.deployment import deploy
from wsnsim.workflows.planning.build.problem import build_design_problem
from wsnsim.workflows.planning.export import deploy_layout
from wsnsim.workflows.planning.margins import FadeMargins
from wsnsim.workflows.planning.network.fitting import NetworkFitter
from wsnsim.workflows.planning.network.settings import strongest
from wsnsim.workflows.planning.problem import DesignGoal
from wsnsim.workflows.simulation.running import run_deployment

SENSORS, SEEDS, REPORTS = 15, range(5_000, 5_008), 150
FLOOR = {"width": 90.0, "height": 40.0, "cell": 10.0}
TOWN = {"width": 3_000.0, "height": 2_000.0, "cell": 250.0}
INDOORS = {"path_loss_exponent": 3.5, "shadowing": 3.0, "fading": 3.0}
LORAWAN = {"kind": "lorawan", "environment": "city", "shadowing": 5.0}
WINDOWS = {"wake_period": 30.0, "wake_window": 0.2}
CASES = {
    "disk": (FLOOR, 30.0, {"range": 17.0, "loss": 0.05}, WINDOWS),
    "csma": (FLOOR, 30.0, INDOORS | {"mac": "csma"}, WINDOWS),
    "sleepy": (FLOOR, 10.0, INDOORS | {"mac": "sleepy"}, {}),
    "tsch": (FLOOR, 30.0, INDOORS | {"mac": "tsch"}, {}),
    "lorawan-adr": (TOWN, 300.0, LORAWAN | {"spreading_factor": "adr"}, {}),
    "lorawan-sf12": (TOWN, 300.0, LORAWAN | {"spreading_factor": 12}, {}),
}


def compare(name: str) -> None:
    site, period, radio, energy = CASES[name]
    scenario = {
        "duration": REPORTS * period,
        "site": site,
        "timing": {"processing": {"kind": "uniform", "low": period, "high": 3 * period}},
        "radio": radio,
        "energy": {"cell": "aa", "self_discharge": 0.0, **energy},
        "record": {"every": REPORTS * period, "frames": 2},
        "design": {"delivery": 0.5},
    }
    problem = build_design_problem(wsnsim.load_scenario(scenario), DesignGoal(None, None, False))
    problem = FadeMargins(strongest(problem)).problem
    region, start = FeasibleRegion(problem.constraints), time.process_time()
    sensors = region.layout(region.square_grid(SENSORS), problem.noise)
    network = NetworkFitter(problem, sensors, Monitor()).fit(period, None, None)
    seconds, planned = time.process_time() - start, deploy_layout(network.problem, network.layout)
    lives, deliveries = [], []
    for seed in SEEDS:
        deployment = deploy(planned.deployment.scenario.with_keys({"seed": seed}), planned.inputs)
        summary = run_deployment(deployment, Monitor()).summary
        lives.append(summary["lifetime"] / DAY)
        deliveries.append(summary["readings_delivered"] / summary["readings_reported"])
    layout = network.layout
    print(
        f"{name}: {layout.new_relays} relays, {layout.new_bases} bases and {network.settings} in "
        f"{seconds:.1f} s. Life {network.lifetime / DAY:,.0f} days, and in runs {min(lives):,.0f} "
        f"to {max(lives):,.0f}, median {np.median(lives):,.0f}. Delivery {network.delivery:.1%}, "
        f"and in runs {min(deliveries):.1%} to {max(deliveries):.1%}."
    )


if __name__ == "__main__":
    for case in sys.argv[1:] or CASES:
        compare(case)
