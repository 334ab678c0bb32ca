"""The compiled normal sampler, and the noise in readings."""

import numpy as np
import pytest
from scipy import integrate, stats
from support import LOCK_STEP, Idle, distances, flat, readings_of, run, run_quietly

from wsnsim._core.streams import Purpose, stream_key
from wsnsim._jit import normals

KEY = stream_key(1, Purpose.OWN_NOISE)


def draw(count, *labels):
    out = np.empty(count)
    normals.fill_normal(out, KEY, *labels)
    return out


def test_the_bits_are_numpys_sfc64():
    reference = np.random.SFC64(5)
    state = tuple(reference.state["state"]["state"])
    for expected in reference.random_raw(100):
        bits, state = normals.next_bits(tuple(map(np.uint64, state)))
        assert bits == expected


def test_the_ziggurats_layers_have_equal_areas():
    edges, heights = normals._EDGES, normals._HEIGHTS
    tail = integrate.quad(lambda x: np.exp(-x * x / 2), edges[1], np.inf, epsabs=1e-16)[0]
    np.testing.assert_allclose(
        edges[1:-1] * np.diff(heights[1:]), edges[1] * heights[1] + tail, 1e-8
    )


@pytest.mark.slow
def test_draws_are_normal_into_the_tails():
    cuts = np.concatenate([[-np.inf], np.linspace(-4.6, 4.6, 185), [np.inf]])
    counts, tail = np.zeros(len(cuts) - 1), []
    for block in range(30):
        draws = draw(1_000_000, block, 0, 0)
        counts += np.histogram(draws, cuts)[0]
        tail.extend(np.abs(draws[np.abs(draws) > 4.1]))
    assert stats.chisquare(counts, np.diff(stats.norm.cdf(cuts)) * counts.sum()).pvalue > 0.001
    assert stats.kstest(tail, stats.truncnorm(4.1, np.inf).cdf).pvalue > 0.001


@pytest.mark.parametrize("label", range(3))
def test_neighbouring_labels_give_unrelated_draws(label):
    labels = np.zeros((20_000, 3), int)
    labels[:, label] = np.arange(20_000)
    draws = np.array([draw(4, *row) for row in labels])
    assert stats.kstest(draws[:, 0], "norm").pvalue > 0.001
    correlations = np.corrcoef(np.hstack([draws[1:], draws[:-1]]).T)
    assert np.abs(correlations - np.eye(8)).max() < 4 / np.sqrt(20_000)


@pytest.mark.slow
def test_readings_have_the_covariance_of_the_model():
    noise = np.array([0.1, 0.2, 0.4])
    keys = LOCK_STEP | {"nodes.count": 3, "sensing.noise": noise, "sensing.common_gain": 0.2}
    result = run(keys | {"duration": 0})
    taken = readings_of(keys | {"duration": 8000, "record.every": None})
    errors = np.hstack([[y for _, y in taken[node]] - flat(result.data.truth) for node in range(3)])
    exposure = np.vstack([np.diag(0.2 * metres) for metres in distances(result)[0]])
    expected = np.diag(np.repeat(noise**2, 12)) + exposure @ exposure.T
    deviations = np.sqrt(np.diag(expected))
    assert np.abs(errors.mean(axis=0) / deviations).max() < 0.05
    assert np.abs((np.cov(errors.T) - expected) / np.outer(deviations, deviations)).max() < 0.06


@pytest.mark.slow
def test_common_noise_is_shared_within_a_period_and_new_in_the_next():
    keys = {"sensing.noise": 1e-9, "sensing.common_period": 2.5, "protocol.step": None}
    result = run(keys | {"duration": 0})
    by_period = {}
    for node, taken in readings_of(keys).items():
        for time, reading in taken:
            common = (reading - flat(result.data.truth)) / (0.05 * distances(result)[0][node])
            np.testing.assert_allclose(by_period.setdefault(time // 2.5, common), common, atol=1e-4)
    assert len({round(common[0], 3) for common in by_period.values()}) == 8


def test_extra_readings_are_fresh_and_disturb_no_other():
    firsts = []

    class Eager(Idle):
        def update(self):
            first, second = self.node.sensor.read(), self.node.sensor.read()
            assert (first != second).all()
            if self.node.id == 0:
                firsts.append(first)

    run_quietly({"protocol.kind": Eager})
    np.testing.assert_array_equal(firsts, [reading for _, reading in readings_of({})[0]])
