"""Processing times, latency and loss, measured in runs, against SciPy's distributions."""

import numpy as np
import pytest
from scipy import stats
from support import LOCK_STEP, at, readings_of, run, trace_of

from wsnsim._core.delays import Gamma
from wsnsim._core.streams import Purpose, stream
from wsnsim.engine.config import NodeTiming, ProcessingTimes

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
    times = ProcessingTimes(timing, seed=7, end=0)  # so that it runs out again and again
    places, found = [times.first_place(node) for node in range(3)], np.zeros((3, 100))
    for k, node in np.ndindex(100, 3):
        if not times.ticks[places[node]]:
            places[node] = times.renew(places[node])
        found[node, k] = times.ticks[places[node]]
        places[node] += 1
    for node, speed in enumerate(speeds):
        random = stream(7, Purpose.PROCESSING, node)
        idle, seconds = 2 * random.random(), random.gamma(0.7, 2 / 0.7, 100)
        seconds[0] += idle
        np.testing.assert_allclose(found[node], 1e9 * seconds / speed, rtol=0, atol=1)
