"""Point sensing, centralised kriging, and SGN with the prior shared among the nodes."""

from pathlib import Path

import numpy as np
import pytest
from oracles.kriging import ordinary_kriging
from scipy.interpolate import RegularGridInterpolator
from support import at, flat, points_of, readings_of, run, run_quietly

import wsnsim

POINT = {
    "duration": 30.0,
    "site": {"width": 9.0, "height": 6.0},
    "field": {"sd": 3.0, "correlation_length": 8.0},
    "nodes": {"count": 12, "connected": True},
    "sensing": {"kind": "point", "noise": 0.3},
    "radio": {"range": 3.0},
    "record": {"every": 1.0, "frames": 3},
}


def truth_at_nodes(result):
    data = result.data
    x, y = np.clip(points_of(result), 0.5, (8.5, 5.5)).T
    return RegularGridInterpolator((data.y, data.x), data.truth.values)(np.column_stack([y, x]))


def test_an_exact_thermometer_interpolates_between_cells():
    result = run({"sensing.noise": 0}, base=POINT)
    np.testing.assert_allclose(result.data.reading[-1], truth_at_nodes(result), rtol=1e-13)


@pytest.mark.slow
def test_bias_drift_and_resolution():
    bias, drift = np.linspace(-1, 1, 12), 8640.0
    keys = {"sensing.noise": 0, "sensing.bias": bias, "sensing.drift": drift}
    truth = truth_at_nodes(run(base=POINT))
    for resolution in 0, 0.5:
        for node, taken in readings_of(keys | {"sensing.resolution": resolution}, POINT).items():
            times, values = np.array([(time, reading[0]) for time, reading in taken]).T
            exact = truth[node] + bias[node] + 0.1 * times
            expected = np.round(exact * 2) / 2 if resolution else exact
            np.testing.assert_allclose(values, expected, rtol=1e-12)


@pytest.mark.slow
def test_noise_is_fresh_with_its_deviation_or_else_fixed():
    keys, truth = {"duration": 400}, truth_at_nodes(run(base=POINT))
    taken = readings_of(keys, POINT)
    errors = np.array([each[0] - truth[node] for node in taken for _, each in taken[node]])
    assert abs(errors.mean()) < 0.02 and errors.std() == pytest.approx(0.3, rel=0.04)
    fixed = readings_of({"sensing.fixed": True}, POINT)
    assert all(len({each[0] for _, each in fixed[node]}) == 1 for node in fixed)
    assert np.std([fixed[node][0][1][0] - truth[node] for node in fixed]) > 0.1


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["gossip-kriging", "sink"])
def test_with_fixed_readings_the_network_reaches_centralised_kriging_which_is_dense_algebra(kind):
    noise = np.linspace(0.1, 0.6, 12)
    keys = {"sensing.fixed": True, "sensing.noise": noise, "prior.nugget": 0.2, "duration": 60}
    Path("probes.csv").write_text("id,x,y\nb,0.1,5.9\na,4.321,2.7\n")
    keys |= {"protocol.kind": kind, "radio.loss": 0.3, "record.probes": "probes.csv"}
    result = run(keys, base=POINT)
    data, points = result.data, np.vstack([points_of(result, "cell"), points_of(result, "probe")])
    mean, variance = ordinary_kriging(
        points_of(result), data.reading.values[-1], points, 3, 8, noise**2 + 0.2
    )
    for estimate in data.estimate[-1], data.kriging_estimate[-1], data.node_estimate[-1, 0]:
        np.testing.assert_allclose(flat(estimate), mean[:-2], rtol=1e-9)
    np.testing.assert_allclose(flat(data.kriging_sd) ** 2, variance[:-2], rtol=1e-8)
    np.testing.assert_allclose(data.probe_estimate[-1], mean[-2:], rtol=1e-9)
    np.testing.assert_allclose(data.probe_kriging_sd**2, variance[-2:], rtol=1e-8)
    assert data.probe.values.tolist() == ["b", "a"] and data.regularity[-1] < 1e-20
    rmse = np.sqrt(np.mean((mean[:-2] - flat(data.truth)) ** 2))
    for name in "kriging_rmse", "ensemble_rmse", "node_rmse":
        assert result.summary[name] == pytest.approx(rmse)


def test_kriged_maps_are_scored_some_cells_at_a_time(monkeypatch):
    monkeypatch.setattr("wsnsim.field.kriging._CHUNK_VALUES", 500)
    sensing = {"kind": "point", "noise": {"low": 0.1, "high": 0.5}}
    data = run({"sensing": sensing, "protocol": {}, "record.nodes": "all"}).data
    maps, weights = data.node_estimate.values[-1], data.node_weight.values
    mean = np.average(maps, 0, weights)
    scatter = np.average(((maps - mean) ** 2).sum(axis=(1, 2)), 0, weights)
    np.testing.assert_allclose(data.estimate[-1], mean)
    assert data.regularity[-1] == pytest.approx(scatter / 2) and scatter > 1e-6
    assert data.node_rmse[-1] == pytest.approx(np.sqrt(np.mean((maps - data.truth.values) ** 2)))


@pytest.mark.slow
def test_two_readings_at_one_spot_under_a_known_mean():
    scenario = at({1: (2.5, 2.5), 2: (2.5, 2.5)}, 1, field={"mean": 0, "sd": 0})
    scenario |= {"prior": {"sd": 1, "known_mean": True}, "duration": 20}
    scenario["sensing"] = {"noise": 1, "fixed": True}
    noise = run(base=scenario).data.reading.values[-1]
    data = run({"sensing.bias": [1, 3] - noise}, base=scenario).data.sel(x=2.5, y=2.5)
    assert float(data.estimate[-1]) == pytest.approx(4 / 3)
    assert float(data.kriging_sd) ** 2 == pytest.approx(1 / 3)


@pytest.mark.slow
def test_exact_sensors_at_one_spot_are_averaged():
    scenario = at({1: (2.5, 2.5), 2: (2.5, 2.5)}, 1, sensing={"noise": 0, "bias": [-1, 1]})
    data = run({"duration": 20}, base=scenario).data.sel(x=2.5, y=2.5)
    assert float(data.estimate[-1]) == pytest.approx(float(data.truth), abs=1e-4)


@pytest.mark.slow
def test_a_thermometer_on_a_hot_spot_reads_hot():
    scenario = at({"hot": (25, 2), "cool": (2, 8)}, 30, site={"width": 30, "height": 10})
    scenario["field"] = {"sd": 0, "sources": [{"x": 25, "y": 2, "peak": 50, "slope": 4}]}
    data = run({"sensing.kind": "point", "duration": 20}, base=scenario).data
    assert data.reading[-1, 0] > 45 and data.reading[-1, 1] < 21
    assert data.estimate[-1].sel(x=25.5, y=2.5) > 40 > data.estimate[-1].sel(x=25.5, y=9.5)


def test_a_thermometer_beside_a_hole_reads_only_the_site():
    outline = "POLYGON((0 0,10 0,10 10,0 10,0 0),(4 4,6 4,6 6,4 6,4 4))"
    scenario = at({0: (4, 5)}, 1, site={"outline": outline}, sensing={"kind": "point", "noise": 0})
    data = run(base=scenario).data
    assert float(data.reading[-1, 0]) == pytest.approx(float(data.truth.sel(x=3.5)[4:6].mean()))


@pytest.mark.slow
def test_the_uncertainty_map_is_the_error_over_many_fields():
    Path("nodes.csv").write_text("0,1,1\n1,8,2\n2,4,5\n3,5,1\n")
    base = POINT | {"nodes": {"file": "nodes.csv"}, "radio": {"range": 9}, "duration": 0}
    results = [run({"seed": seed, "site.cell": 0.5}, base=base) for seed in range(60)]
    measured = np.sqrt(np.mean([result.summary["kriging_rmse"] ** 2 for result in results]))
    assert measured == pytest.approx(
        np.sqrt(np.mean(results[0].data.kriging_sd.values ** 2)), rel=0.1
    )


def precision_of(rows, columns, sd, length):
    """Return the GMRF's precision, scaled by the variance in the middle of a large lattice."""

    def path(size):
        steps = np.diff(np.eye(size), axis=0)
        return steps.T @ steps

    shift = 8 / length**2
    laplacian = np.kron(path(rows), np.eye(columns)) + np.kron(np.eye(rows), path(columns))
    waves = 2 - 2 * np.cos(2 * np.pi * np.arange(400) / 400)
    variance = np.mean(1 / (shift + np.add.outer(waves, waves)) ** 2)
    return variance / sd**2 * np.linalg.matrix_power(shift * np.eye(rows * columns) + laplacian, 2)


@pytest.mark.slow
@pytest.mark.parametrize("known", [False, True])
def test_sgn_steps_on_its_reading_and_its_share_of_the_prior(known):
    Path("nodes.csv").write_text("0,0.5,0.5\n1,2,1.5\n2,3.5,2.25\n")
    design = np.zeros((3, 12))
    design[0, 0], design[1, [5, 6]], design[2, [7, 11]] = 1, 0.5, (0.25, 0.75)
    scenario = POINT | {
        "site": {"width": 4, "height": 3, "cell": 1},
        "nodes": {"file": "nodes.csv"},
    }
    scenario["protocol"] = {"step": 0.01, "penalty": 0.5, "start": "random"}
    keys = {"timing.processing": 1, "timing.stagger": False, "radio.range": 2}
    keys |= {"record.nodes": "all", "prior.known_mean": known, "prior.nugget": 0.01}
    data = run(keys, base=scenario).data

    prior, ones = precision_of(3, 4, 3, 8), np.ones(12)
    if not known:
        prior -= np.outer(prior @ ones, prior @ ones) / (ones @ prior @ ones)
    w, coupling = flat(data.node_estimate[0]), np.array([[1, -1, 0], [-1, 2, -1], [0, -1, 1]])
    for k, readings in enumerate(data.reading.values[1:]):
        own = design * ((design * w).sum(axis=1) - readings)[:, None] / 0.1
        w = w - 0.01 * (own + (w - 20) @ prior / 3 + (k > 0) * 0.5 / 0.1 * coupling @ w)
    np.testing.assert_allclose(flat(data.node_estimate[-1]), w, rtol=1e-9)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["sgn", "diffusion"])
def test_by_default_descent_gains_steadily_on_kriging(kind):
    keys = {"protocol.kind": kind, "duration": 3000, "record.every": 300, "sensing.fixed": True}
    data = run(keys, base=POINT).data
    gaps = ((data.estimate - data.kriging_estimate[-1]) ** 2).mean(["y", "x"]).values ** 0.5
    assert (np.diff(gaps) < 0).all() and gaps[-1] < 0.5 * gaps[0]


@pytest.mark.slow
def test_relays_pass_readings_on_and_take_none():
    Path("nodes.csv").write_text("id,x,y,role\na,0,0,sensor\nr,3,0,relay\nb,6,0,base\n")
    scenario = {"duration": 30, "nodes": {"file": "nodes.csv"}, "radio": {"range": 3}}
    for kind in "gossip-kriging", "sink", "sgn":
        result = run({"protocol.kind": kind, "sensing.kind": "point"}, "out", scenario, force=True)
        data = result.data
        assert result.summary["base"] == "b" and data.recorded_node.values.tolist() == ["b"]
        assert np.isnan(data.reading[-1]).values.tolist() == [False, True, True]
        assert np.isfinite(data.estimate).all() and result.nodes.role.tolist()[1] == "relay"
    with pytest.raises(wsnsim.InputError, match="makes node r a relay"):
        run(base=scenario)


def test_probes_of_a_whole_field_are_interpolated():
    Path("probes.txt").write_text("7 1.0 1.5\n3 2.5 0.5\n")
    data = run({"record.probes": "probes.txt"}).data
    expected = [data.estimate[:, 1, :2].mean("x"), data.estimate[:, 0, 2]]
    np.testing.assert_allclose(data.probe_estimate.T, expected, rtol=1e-13)


@pytest.mark.slow
def test_other_keys_imply_thermometers_and_those_gossip():
    for keys in {"prior.nugget": 0.1}, {"sensing.bias": 0.1}, {"protocol.kind": "gossip-kriging"}:
        summary = run_quietly(keys, base={"duration": 1, "nodes": {"count": 3}}).summary
        assert summary["protocol"] == "gossip-kriging" and summary["prior"]["sd"] == 2


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"sensing.kind": "whole-field", "protocol.kind": "sink"}, "needs thermometers"),
        ({"protocol.covariance": "estimated"}, "is not for thermometers"),
        ({"sensing.noise": -1}, "sensing.noise = -1 is too small"),
        ({"nodes.base": "hub"}, "nodes.base: no node has the id hub"),
        ({"nodes.count": 6000}, "6,000 thermometers, and the limit is 5,000"),
        ({"prior.file": "none.json"}, "prior.file = .*none.json: there is no such file"),
        ({"record.probes": "far.csv"}, r"record.probes has 1 probe outside the site"),
    ],
)
def test_bad_input(keys, message):
    Path("far.csv").write_text("a,1,1\nb,50,1\n")
    with pytest.raises(wsnsim.InputError, match=message):
        run(keys, base=POINT)


def test_exact_moments_are_refused():
    with pytest.raises(wsnsim.InputError, match="run it, which for thermometers gives kriging"):
        wsnsim.predict(POINT, overrides={"protocol.kind": "sgn"})
