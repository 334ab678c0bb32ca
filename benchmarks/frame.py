"""The CPU cost of an 802.15.4 frame, in baseline updates, at 200 and 1,000 nodes.

    python benchmarks/frame.py

Each node of ns-3's layouts broadcasts 50 bytes five times a second. The whole call is timed.
"""

import statistics
import time

import ns3
import plain_simpy

import wsnsim


def microseconds_per_frame(nodes: int, frames: int) -> float:
    scenario = {
        "duration": frames / (5 * nodes),
        "nodes": {"file": ns3.FOLDER / "positions" / f"speed{nodes}.csv"},
        "timing": {"processing": {"kind": "exponential", "mean": 0.2}},
        "radio": {
            "kind": "802.15.4",
            "path_loss_1m": ns3.PROPAGATION.path_loss_1m,
            "path_loss_exponent": ns3.PROPAGATION.path_loss_exponent,
            "noise_floor": ns3.NOISE_FLOOR,
            "cca_threshold": ns3.CCA_THRESHOLD,
            "queue": ns3.QUEUE,
        },
        "protocol": {"kind": "beacon", "payload": 50},
    }
    began = time.process_time()
    summary = wsnsim.run(scenario, progress=False).summary
    return (time.process_time() - began) / summary["frames_sent"] * 1e6


def main() -> None:
    microseconds_per_frame(200, 1000)  # compiles the kernels, or loads them
    print(f"{'baseline update, µs':>20}{'frame at 200, µs':>20}{'at 1,000, µs':>16}")
    shares, growths = [], []
    for _ in range(5):
        baseline = plain_simpy.microseconds_per_update(200, 200)
        small, large = (microseconds_per_frame(nodes, 100_000) for nodes in (200, 1000))
        shares.append(small / baseline)
        growths.append(large / small)
        print(f"{baseline:20.1f}{small:20.1f}{large:16.1f}")
    print(f"A frame costs {statistics.median(shares):.2f} baseline updates,", end=" ")
    print(f"and {statistics.median(growths):.2f} times as much at 1,000 nodes.")


if __name__ == "__main__":
    main()
