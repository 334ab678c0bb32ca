"""Processing times, latency and loss, measured in runs, against SciPy's distributions."""

from itertools import islice

import numpy as np
import pytest
import simpy
from scipy import stats
from support import LOCK_STEP, Idle, at, readings_of, run, run_quietly, trace_of

from wsnsim._core.delays import Constant, Gamma
from wsnsim._core.streams import Purpose, stream
from wsnsim.engine.config import NodeTiming
from wsnsim.engine.timetable import Timetable

DELAYS = [
    ({"kind": "exponential", "mean": 0.5}, stats.expon(scale=0.5)),
    ({"kind": "uniform", "low": 0.2, "high": 0.8}, stats.uniform(0.2, 0.6)),
    ({"kind": "gamma", "mean": 0.6, "shape": 3}, stats.gamma(3, scale=0.2)),
    (
        {"kind": "lognormal", "mean": 0.5, "sigma": 0.8},
        stats.lognorm(0.8, scale=0.5 / np.exp(0.32)),
    ),
]


@pytest.mark.parametrize(("delay", "distribution"), DELAYS)
def test_processing_times_follow_their_distribution_and_the_nodes_speed(delay, distribution):
    keys = {"timing.processing": delay, "timing.speed": {"default": 1, "nodes": {1: 4}}}
    taken = readings_of(keys | {"nodes.count": 2, "duration": 1500, "record.every": None})
    for node, speed in (0, 1), (1, 4):
        gaps = np.diff([time for time, _ in taken[node]])
        assert stats.kstest(gaps * speed, distribution.cdf).pvalue > 0.001


@pytest.mark.slow
@pytest.mark.parametrize(("delay", "distribution"), DELAYS)
def test_latency_and_loss_are_drawn_for_each_receiver(delay, distribution):
    keys = LOCK_STEP | {"radio.latency": delay, "radio.loss": 0.25, "record.trace": True}
    summary = run(keys | {"duration": 600}, "out", at({1: (0, 0), 2: (1, 0), 3: (0, 1)}, 2)).summary
    sent, latencies = {}, {}
    for row in trace_of("out"):
        if row["event"] == "send":
            sent[row["message"]] = float(row["time_s"])
        elif row["event"] == "deliver":
            latencies.setdefault(row["message"], []).append(
                float(row["time_s"]) - sent[row["message"]]
            )
    assert stats.kstest(np.concatenate([*latencies.values()]), distribution.cdf).pvalue > 0.001
    assert summary["delivery_ratio"] == pytest.approx(0.75, abs=0.025)
    both = np.array([pair for pair in latencies.values() if len(pair) == 2])
    assert len(both) / len(sent) == pytest.approx(0.75**2, abs=0.04)
    assert (both[:, 0] != both[:, 1]).all()


def test_total_loss_equals_no_messages():
    deaf = run({"radio.loss": 1})
    assert deaf.summary["delivery_ratio"] == 0
    assert deaf.data.estimate.equals(run({"protocol.penalty": 0}).data.estimate)


@pytest.mark.slow
def test_a_staggered_node_starts_at_a_uniform_time_within_one_mean():
    taken = readings_of({"timing.processing": 2.0, "nodes.count": 400, "duration": 4})
    starts = [updates[0][0] - 2 for updates in taken.values()]
    assert len(starts) == 400
    assert stats.kstest(starts, stats.uniform(0, 2).cdf).pvalue > 0.001


def test_nodes_that_share_a_table_of_times_each_follow_their_own_stream():
    speeds = np.array([1.0, 4.0, 0.5])
    timing = NodeTiming(Gamma(mean=2.0, shape=0.7), speeds, stagger=True, drifts=np.zeros(3))
    timetable = Timetable(timing, seed=7, end=0)  # so that it runs out again and again
    ticks, nodes = np.hstack([*islice(timetable.stretches(), 600)])
    assert (np.diff(ticks) >= 0).all()
    for node, speed in enumerate(speeds):
        random = stream(7, Purpose.PROCESSING, node)
        idle, seconds = 2 * random.random(), random.gamma(0.7, 2 / 0.7, 100)
        seconds[0] += idle
        found = np.diff(ticks[nodes == node][:100], prepend=0)
        np.testing.assert_allclose(found, 1e9 * seconds / speed, rtol=0, atol=1)


def test_the_longest_processing_times_do_not_overflow_into_the_run():
    timing = NodeTiming(Constant(value=1e9), np.array([1e-3, 1e2]), False, np.zeros(2))
    ticks, nodes = np.hstack([*islice(Timetable(timing, seed=0, end=10**18).stretches(), 5)])
    assert nodes.all()
    assert ticks.tolist() == [k * 10**16 for k in range(1, len(ticks) + 1)]


def test_updates_and_timers_of_one_instant_go_in_the_order_that_plain_simpy_gives():
    speeds, found, expected = [1, 4, 2, 1, 0.5], [], []

    class Ticking(Idle):
        def update(self):
            node = self.node
            found.append((node.now, node.id, "update"))
            node.after(1, lambda: found.append((node.now, node.id, "timer")))

    def process(node):
        while True:
            yield env.timeout(1 / speeds[node])
            expected.append((env.now, node, "update"))
            env.timeout(1).callbacks.append(lambda _: expected.append((env.now, node, "timer")))

    env = simpy.Environment()
    for node in range(len(speeds)):
        env.process(process(node))
    env.run(40.1)
    keys = {"timing.speed": {"default": 1, "nodes": dict(enumerate(speeds))}, "nodes.count": 5}
    run_quietly(LOCK_STEP | keys | {"duration": 40, "protocol": {"kind": Ticking}})
    assert found == expected
