"""Sets the share of readings that `check` foretells against long runs of random scenarios."""

import sys
import time
import warnings

import numpy as np

import wsnsim

CASES, ROUNDS, INTERVAL = 48, 1000, 60.0
RADIOS = (
    {"kind": "802.15.4", "tx_power": 0, "shadowing": 4},
    {"kind": "802.15.4", "tx_power": -15, "shadowing": 4},
    {"kind": "disk", "range": 22, "loss": 0.1},
    {"kind": "graph", "keep": 0.3, "loss": 0.05},
)


def scenario(case: int) -> dict:
    random = np.random.default_rng(case)
    window = [None, 0.03, 0.1, 0.3, 1.0][random.integers(5)]
    period = INTERVAL * random.choice([0.25, 1])
    timing = [INTERVAL, {"kind": "uniform", "low": 50, "high": 70}, {"mean": INTERVAL}]
    return {
        "seed": case,
        "duration": ROUNDS * INTERVAL,
        "site": {"width": 60, "height": 40, "cell": 10},
        "field": {"kind": "gmrf", "correlation_length": 50},
        "nodes": {"count": int(random.integers(10, 31))},
        "sensing": {"kind": "point"},
        "timing": {"processing": timing[random.integers(3)]},
        "radio": RADIOS[case % len(RADIOS)],
        "energy": {"wake_period": float(period), "wake_window": window} if window else {},
        "protocol": {"kind": "sink" if case % 3 else "gossip-kriging"},
        "record": {"every": ROUNDS * INTERVAL, "frames": 2},
    }


def main(first: int) -> None:
    warnings.simplefilter("ignore", wsnsim.WsnsimWarning)
    errors = []
    print("case radio    protocol       nodes channel foretold   run  CPU s of check")
    for case in range(first, first + CASES):
        keys, started = scenario(case), time.process_time()
        report = wsnsim.check(keys)
        seconds = time.process_time() - started
        summary = wsnsim.run(keys, plots=False).summary
        share = summary["readings_delivered"] / summary["readings_reported"]
        errors.append(100 * abs(report.delivery - share))
        print(
            f"{case:4} {keys['radio']['kind']:8} {keys['protocol']['kind']:14} {report.nodes:5} "
            f"{report.channel_share:7.0%} {report.delivery:8.1%} {share:6.1%} {seconds:5.1f}",
            flush=True,
        )
    print(f"Points off: mean {np.mean(errors):.1f}, most {max(errors):.1f}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 0)
