"""The baseline's job as a competent user writes it in wsnsimpy 1.0.1, with the same arithmetic.

Messages take wsnsimpy's own time of flight. Adding the 10 ms of latency would cost it more events.
"""

import time
from collections.abc import Iterator

import numpy as np
from wsnsimpy import wsnsimpy

CELLS, NOISE, COMMON_GAIN, STEP, PENALTY, EVERY = 400, 0.15, 0.05, 0.01, 100.0, 10.0


class Network(wsnsimpy.Simulator):
    def __init__(self, count: int, duration: float) -> None:
        super().__init__(until=duration, timescale=0)
        self.generator = random = np.random.default_rng(0)
        axis = np.arange(20) + 0.5
        self.centres = np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2)
        places = random.uniform(0, 20, (count, 2))
        self.truth, self.start = np.full(CELLS, 180.0), random.uniform(0, 255, CELLS)
        self.common = random.standard_normal((int(duration) + 1, CELLS))
        self.updates, self.records = 0, []
        for place in places.tolist():
            self.add_node(Sensor, place)
        self.env.process(self.record())

    def record(self) -> Iterator[object]:
        while True:
            yield self.timeout(EVERY)
            weights = np.array([node.weight for node in self.nodes])
            errors = np.array([node.estimate for node in self.nodes]) - self.truth
            ensemble = np.linalg.norm(weights @ errors / weights.sum())
            self.records.append((ensemble, np.sqrt(np.mean(errors**2))))


class Sensor(wsnsimpy.Node):
    tx_range = 2.0

    def init(self) -> None:
        self.exposure = COMMON_GAIN * np.linalg.norm(self.sim.centres - self.pos, axis=1)
        variance = NOISE**2 + self.exposure**2
        self.precision, self.weight = 1 / variance, 1 / variance.sum()
        self.estimate, self.heard = self.sim.start.copy(), {}

    def run(self) -> Iterator[object]:
        network, random = self.sim, self.sim.generator
        while True:
            yield self.timeout(random.exponential(1.0))
            common = self.exposure * network.common[int(self.now)]
            reading = network.truth + NOISE * random.standard_normal(CELLS) + common
            gradient = (self.estimate - reading) * self.precision
            for theirs, weight in self.heard.values():
                gradient += PENALTY * weight * (self.estimate - theirs)
            self.estimate = self.estimate - STEP * gradient
            network.updates += 1
            self.send(wsnsimpy.BROADCAST_ADDR, self.estimate, self.weight)

    def on_receive(self, sender: int, estimate: np.ndarray, weight: float) -> None:
        self.heard[sender] = estimate, weight


def microseconds_per_update(count: int, duration: float) -> float:
    began = time.process_time()
    network = Network(count, duration)
    network.run()
    return (time.process_time() - began) / network.updates * 1e6
