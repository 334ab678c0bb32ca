"""GLS against statsmodels, SGD against a plain loop, and the fixed point against a run."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy.linalg import block_diag
from support import SMALL, Idle, distances, flat, linear, random_model, run

import wsnsim


def stacked(model):
    width = max(map(len, model["designs"]))
    exposure = np.vstack([np.eye(len(c), width) * c[:, None] for c in model["common"]])
    own = block_diag(
        *(s**2 * np.eye(len(c)) for s, c in zip(model["noise"], model["common"], strict=True))
    )
    return np.vstack(model["designs"]), own + exposure @ exposure.T


def assert_agrees(found, reference, level):
    low, high = reference.conf_int(1 - level).T
    for name, expected in {"gls": reference.params, "gls_low": low, "gls_high": high}.items():
        np.testing.assert_allclose(np.ravel(found[name]), expected, rtol=1e-9)


@pytest.mark.parametrize("level", [0.5, 0.97])
def test_gls_with_known_covariance(level):
    model = random_model(fixed=True)
    x, omega = stacked(model)
    reference = sm.GLS(np.concatenate(model["responses"]), x, sigma=omega).fit(
        cov_type="fixed scale"
    )
    assert_agrees(wsnsim.yardsticks(linear(model), level=level), reference, level)


def test_gls_of_a_field():
    readings = []

    class Reader(Idle):
        def start(self):
            readings.append(self.node.sensor.read())

    exposure = 0.05 * distances(run({"protocol": {"kind": Reader}}))[0]
    common = np.vstack([np.diag(row) for row in exposure])
    omega, x = 0.15**2 * np.eye(96) + common @ common.T, np.tile(np.eye(12), (8, 1))
    reference = sm.GLS(np.concatenate(readings), x, sigma=omega).fit(cov_type="fixed scale")
    found = wsnsim.yardsticks(SMALL)
    assert found.gls.dims == ("y", "x")
    assert_agrees(found, reference, 0.95)


def test_gls_keeps_its_digits_when_the_common_noise_dwarfs_the_rest():
    model = wsnsim.LinearModel([[[1.0]]], [[3.0]], noise=1e-9, common=2.0)
    found = wsnsim.yardsticks({"sensing": {"model": model}})
    assert (found.gls.item(), found.gls_high.item()) == pytest.approx((3, 3 + 2 * 1.959964))


@pytest.mark.slow
def test_a_run_on_a_fixed_data_set_ends_at_the_fixed_point():
    scenario = linear(random_model(fixed=True), duration=3000, record={"nodes": "all"})
    found, data = wsnsim.yardsticks(scenario), run(base=scenario).data
    np.testing.assert_allclose(data.node_estimate[-1], found.fixed_point, rtol=1e-9)
    np.testing.assert_allclose(data.estimate[-1], found.fixed_point_ensemble, rtol=1e-9)
    np.testing.assert_allclose(found.sgd[-1], found.gls, rtol=1e-9)


def test_a_large_penalty_gives_the_minimiser_of_the_weighted_losses_which_is_not_gls():
    model = random_model(fixed=True, common=[np.zeros(count) for count in (4, 7, 3, 5)])
    found = wsnsim.yardsticks(linear(model, protocol={"penalty": 1e8}))
    rows = np.array([4, 7, 3, 5])
    weights = np.repeat(1 / (rows * model["noise"] ** 4), rows)
    expected = sm.WLS(np.concatenate(model["responses"]), stacked(model)[0], weights).fit().params
    np.testing.assert_allclose(found.fixed_point_ensemble, expected, rtol=1e-5)
    assert np.abs(found.gls - expected).max() > 0.01


def test_a_fixed_point_that_is_not_unique_is_not_a_number():
    scenario = linear(random_model(rows=(1, 5), fixed=True), protocol={"penalty": 0})
    assert wsnsim.yardsticks(scenario).fixed_point.isnull().all()


@pytest.mark.slow
def test_the_centralised_lines_are_the_errors_of_plain_sgd_and_gls():
    model, random = random_model(), np.random.default_rng(0)
    x, omega = stacked(model)
    gain, scenario = x.T @ np.linalg.inv(omega), linear(model)
    data = run(base=scenario).data
    step = wsnsim.yardsticks(scenario).sgd_step
    assert step == pytest.approx(min(0.03, 1 / np.linalg.eigvalsh(gain @ x)[-1]))

    w, total = np.zeros((4000, 3)), 0
    for k in range(1, 31):
        y = random.multivariate_normal(x @ model["truth"], omega, 4000)
        w, total = w - step * (w @ x.T - y) @ gain.T, total + y
        fitted = np.linalg.solve(gain @ x, gain @ total.T / k).T
        for name, estimates in {"sgd": w, "gls": fitted}.items():
            rms = np.sqrt(((estimates - model["truth"]) ** 2).sum(axis=1).mean())
            assert float(data[f"centralised_{name}_error"][k]) == pytest.approx(rms, rel=0.03)

    path = wsnsim.yardsticks(scenario, overrides={"duration": 20_000, "record.every": 7}).sgd[20:]
    rms = np.sqrt(((path.values - model["truth"]) ** 2).sum(axis=1).mean())
    assert rms == pytest.approx(float(data.centralised_sgd_error[-1]), rel=0.04)


def test_error_plots_show_the_centralised_lines():
    result = run()
    lines = {line.get_label(): line for line in wsnsim.draw_error(result).lines}
    assert lines["centralised GLS, φ"].get_ydata()[-1] == result.data.centralised_gls_error[-1]
    assert lines["centralised SGD, φ"].get_ydata()[0] == pytest.approx(
        np.linalg.norm(flat(result.data.estimate[0] - result.data.truth))
    )
