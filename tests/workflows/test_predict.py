"""Exact moments against a known table, a dense recursion and the emulator; and the bounds."""

import json
from dataclasses import replace
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracles.sgn import dense
from scipy import stats
from scipy.linalg import block_diag
from support import LOCK_STEP, SMALL, linear, random_model, run

import wsnsim
from wsnsim.engine.simulation import simulate
from wsnsim.scenario.build.deployment import deploy

pytestmark = pytest.mark.slow


def two_nodes(x, noise, common, step, duration):
    model = {
        "designs": [[[value]] for value in x],
        "truth": [0.0],
        "noise": noise,
        "common": common,
    }
    protocol = {"step": step, "penalty": 1.0, "start": 10}
    return wsnsim.predict(
        linear(model, protocol=protocol, duration=duration, record={"every": 100})
    )


def test_the_two_node_table():
    prediction = two_nodes((1, 1), (1, 2), 0.0, 0.01, 20_000)
    columns = ["regularity", "regularity_continuous", "theorem_1_a2"]
    columns += ["consistency", "consistency_continuous", "theorem_2_a2"]
    found = prediction.table.set_index("time").loc[[100, 20_000], columns]
    assert found.map(lambda value: float(f"{value:.4g}")).values.tolist() == [
        [0.4050, 0.4014, 0.0005179, 9.727, 9.792, 30.33],
        [0.0002411, 0.0002381, 0.0006667, 0.001793, 0.001786, 0.0095],
    ]
    expected = {"a2": 0.5, "a2_weighted": 1.25, "kappa": 0.25, "mu": 1, "c1": 0.001, "c2": 0.00325}
    assert {name: prediction.summary["constants"][name] for name in expected} == pytest.approx(
        expected
    )
    verdicts = prediction.summary["bounds"]
    assert verdicts["theorem_1"]["exceeded_by_continuous_limit"]
    assert verdicts["theorem_2"]["exceeded_from"] is None
    assert "Theorem 1 is exceeded from 1 to" in str(prediction)


def test_theorem_2_fails_with_the_papers_eigenvalue_and_holds_with_the_right_one():
    summary = two_nodes((1, -2), 0.001, (0.01, 0.0126), 1e-6, 100).summary
    paper, right = summary["bounds"]["theorem_2_a2"], summary["bounds"]["theorem_2"]
    assert summary["long_run"]["consistency_continuous"] == pytest.approx(9.06e-9, rel=1e-3)
    assert paper["long_run"] == pytest.approx(1.58e-9, rel=4e-3)
    assert paper["exceeded_in_long_run"] and not right["exceeded_in_long_run"]


@given(st.integers(0, 10_000), st.floats(0.01, 100))
def test_the_bounds_that_should_hold_for_the_limit_do(seed, penalty):
    model = random_model(rows=(4, 6, 5), terms=2, seed=seed)
    scenario = linear(model, duration=500, record={"every": 5}, protocol={"penalty": penalty})
    table = wsnsim.predict(scenario).table
    total = table.consistency_continuous + table.regularity_continuous
    assert (total <= table.total_bound * (1 + 1e-9)).all()
    assert (table.consistency_continuous <= table.theorem_2 * (1 + 1e-9)).all()


def recursion(model, step, period, rounds, starts):
    """Return U and V by carrying the mean and covariance of all errors, and ξ, step by step."""
    q, matrix, own, common = dense(model)
    size, width = common.shape
    mean, covariance = (
        (starts - model["truth"]).ravel(),
        block_diag(np.zeros((size, size)), np.eye(width)),
    )
    drive = np.zeros(size)
    if "responses" in model:
        errors = [
            (y - x @ model["truth"]) / s
            for x, y, s in zip(model["designs"], model["responses"], model["noise"], strict=True)
        ]
        drive, own, common = own @ np.concatenate(errors), 0 * own, 0 * common
    ensemble, found = np.kron(q / q.sum(), np.eye(3)), []
    for k in range(1, rounds + 1):
        if k // period != (k - 1) // period:
            covariance = block_diag(covariance[:size, :size], np.eye(width))
        keep = np.eye(size) - step * (matrix if k > 1 else dense(model, 0)[1])
        move = np.block([[keep, step * common], [np.zeros((width, size)), np.eye(width)]])
        covariance = move @ covariance @ move.T
        covariance[:size, :size] += step**2 * own @ own.T
        mean = keep @ mean + step * drive
        second = covariance[:size, :size] + np.outer(mean, mean)
        u = np.trace(ensemble @ second @ ensemble.T) / 2
        found.append((u, np.repeat(q / q.sum(), 3) @ np.diag(second) / 2 - u))
    return np.array(found)


@pytest.mark.filterwarnings("ignore:protocol.step")
@pytest.mark.parametrize(
    ("step", "period", "fixed", "start"),
    [
        (0.03, 1, False, 0),
        (0.03, 0.25, False, "random"),
        (0.03, 4, False, 0),
        ("overshooting", 3, False, 0),
        (1e-7, 50, False, 0),
        (0.03, 1, False, "first-reading"),
        (0.03, 1, True, 0),
    ],
)
def test_moments_are_those_of_a_dense_recursion(step, period, fixed, start):
    model = random_model(rows=(4, 7, 2, 5), fixed=fixed)
    if step == "overshooting":
        step = 1.9 / np.linalg.eigvals(dense(model)[1]).real.max()
    keys = {"protocol.step": step, "sensing.common_period": period, "protocol.start": start}
    scenario = wsnsim.load_scenario(linear(model, duration=1200), keys)
    starts = wsnsim.run(
        scenario, overrides={"duration": 0, "record.nodes": "all"}
    ).data.node_estimate[0]
    prediction, expected = (
        wsnsim.predict(scenario),
        recursion(model, step, period, 1200, starts.values),
    )
    assert prediction.summary["exact"]
    found = prediction.table[["consistency", "regularity"]].values[1:]
    np.testing.assert_allclose(found, expected, rtol=1e-9, atol=1e-13 * found.max())
    if step > 1e-3:
        long_run = [prediction.summary["long_run"][name] for name in ("consistency", "regularity")]
        np.testing.assert_allclose(long_run, expected[-12:].mean(axis=0), rtol=1e-7)


def many_runs(scenario, count):
    """Return U and V, shape (runs, 2, records), with the layout, field and start kept."""
    config = deploy(scenario).config
    series = [simulate(replace(config, seed=seed)).records for seed in range(count)]
    return np.array([(records.ensemble_error**2 / 2, records.regularity) for records in series])


FIELD = LOCK_STEP | {"sensing.common_gain": 0.2, "sensing.noise": {"low": 0.15, "high": 0.4}}


@pytest.mark.parametrize(
    "scenario",
    [
        wsnsim.load_scenario(SMALL, FIELD | {"duration": 120, "record.every": 15}),
        wsnsim.load_scenario(
            SMALL, FIELD | {"duration": 70, "record.every": 10, "sensing.common_period": 3}
        ),
        wsnsim.load_scenario(
            linear(random_model(), duration=80, record={"every": 10, "frames": 2})
        ),
    ],
    ids=["field", "field with lasting noise", "general X"],
)
def test_the_mean_of_many_runs_is_the_exact_moment(scenario):
    runs, table = many_runs(scenario, 300)[:, :, 1:], wsnsim.predict(scenario).table
    expected, error = table[["consistency", "regularity"]].values[1:].T, stats.sem(runs)
    assert (np.abs(runs.mean(axis=0) - expected) < 3.5 * error).all()
    assert (error < 0.06 * expected).all()


@pytest.mark.parametrize(
    "keys",
    [
        {},
        {"sensing.common_period": 0.1},
        {"sensing.common_period": 7.5},
        {"timing.processing": {"kind": "gamma", "shape": 4}, "timing.speed": [1, 0.5, 2, 1]},
        LOCK_STEP | {"sensing.common_period": 2.5},
        LOCK_STEP | {"sensing.batch": 2},
    ],
)
def test_what_is_approximated_is_near_in_the_long_run_and_said(keys):
    keys = keys | {"protocol.step": 0.01, "radio.latency": 0}
    scenario = wsnsim.load_scenario(
        linear(random_model(), timing={}, duration=30_000, record={"every": 9}), keys
    )
    data, summary = (
        wsnsim.run(scenario).data.sel(time=slice(1000, None)),
        wsnsim.predict(scenario).summary,
    )
    assert summary["approximates"] and not summary["exact"]
    for name in "consistency", "regularity":
        assert float(data[name].mean()) == pytest.approx(summary["long_run"][name], rel=0.12)


def test_batches_of_a_fixed_data_set():
    model = random_model(rows=(30, 20, 2), fixed=True)
    keys = {"sensing.batch": 4, "protocol.step": 0.01}
    scenario = wsnsim.load_scenario(linear(model, duration=30_000, record={"every": 9}), keys)
    data, summary = (
        wsnsim.run(scenario).data.sel(time=slice(1000, None)),
        wsnsim.predict(scenario).summary,
    )
    for name in "consistency", "regularity":
        assert float(data[name].mean()) == pytest.approx(summary["long_run"][name], rel=0.1)
    assert "this data set is fixed" in summary["bounds"]["theorem_2"]["undefined"]


def test_it_says_what_it_leaves_out():
    def left_out(keys):
        return wsnsim.predict(SMALL, overrides=keys).summary["leaves_out"]

    assert left_out(LOCK_STEP | {"radio.latency": 1.0}) == []
    assert left_out(LOCK_STEP | {"radio.latency": 1.5}) == ["the latency of 1.5 s"]
    assert left_out({"radio.loss": 0.2}) == ["the latency of 0.01 s", "the loss of 0.2"]
    assert left_out({"radio.loss": 0.2, "protocol.penalty": 0}) == []


@pytest.mark.filterwarnings("ignore::wsnsim.WsnsimWarning")
@pytest.mark.parametrize(
    ("rows", "keys", "reason"),
    [
        ((4, 4), {"radio.edges": []}, "(a₂ = 0)"),
        ((4,), {}, "(a₂ = 0)"),
        ((4, 4), {"protocol.penalty": 0}, "(λ = 0)"),
        ((4, 1), {}, "(κ = 0)"),
        ((1, 1), {"protocol.kind": "local"}, "(κ = 0) and there is no penalty"),
        ((4, 4), {"timing.speed": [1, 2]}, "one speed"),
        ((4, 4), {"protocol.step": 50.0, "duration": 500}, None),
        ((4, 4), {"duration": 0}, None),
    ],
)
def test_what_is_undefined_is_named_and_no_infinity_is_printed(rows, keys, reason):
    prediction = wsnsim.predict(linear(random_model(rows)), "out", overrides=keys)
    undefined = prediction.summary["bounds"]["theorem_2"]["undefined"]
    assert undefined is None if reason is None else reason in undefined
    assert (prediction.summary["long_run"]["consistency"] is None) == ("protocol.step" in keys)
    text = str(prediction) + Path("out/prediction.csv").read_text()
    assert "inf" not in text.lower() and "nan" not in text.lower()


def test_the_time_to_a_target_and_the_fastest_settings():
    scenario = wsnsim.load_scenario(linear(random_model(), duration=1500), {"protocol.step": 0.002})

    def time_to_target(step, penalty):
        keys = {"protocol.step": step, "protocol.penalty": penalty}
        table = wsnsim.predict(scenario, overrides=keys).table
        missed = table.time[table.ensemble_error > 0.15]
        return missed.iloc[-1] + 1 if missed.iloc[-1] < 1500 else np.inf

    target = wsnsim.predict(scenario, target_error=0.15).summary["target"]
    best = target["recommended"]
    assert target["time"] == pytest.approx(time_to_target(0.002, 20), abs=1)
    assert best["time"] == pytest.approx(time_to_target(best["step"], best["penalty"]), rel=0.03)
    grid = [time_to_target(s, p) for s in np.geomspace(0.003, 0.015, 8) for p in (0, 3, 30, 100)]
    assert best["time"] <= 1.05 * min(grid) < target["time"]


def test_a_target_out_of_reach_is_said_to_be():
    prediction = wsnsim.predict(linear(random_model(fixed=True)), target_error=1e-6)
    assert prediction.summary["target"]["recommended"]["time"] is None
    assert "No step or penalty reaches it" in str(prediction)


def test_the_command(cli):
    scenario = wsnsim.new("s", SMALL)
    outcome = cli("predict", scenario, "--out", "out", "--target-error", 0.3)
    assert outcome.exit_code == 0
    assert (
        "It leaves out the latency" in outcome.stdout and "--set protocol.step=" in outcome.stdout
    )
    table = pd.read_csv("out/prediction.csv")
    assert table.columns[:3].tolist() == ["time", "consistency", "regularity"]
    data = run().data
    assert table.time.tolist() == data.time.values.tolist()
    assert table.consistency[0] == pytest.approx(float(data.consistency[0]))
    assert json.loads(Path("out/prediction.json").read_text())["format"] == 2
    assert Path("out/prediction.png").exists()
    assert cli("predict", scenario, "--out", "out").exit_code == 2


@pytest.mark.filterwarnings("ignore::wsnsim.WsnsimWarning")
@pytest.mark.parametrize(
    ("keys", "target", "complaint"),
    [
        (
            {"nodes.count": 900, "radio.keep": 0.01},
            None,
            "4,500 coupled unknowns, and the limit is 4,000",
        ),
        ({"protocol.kind": "diffusion"}, None, "has no exact moments"),
        ({"radio.edges": nx.DiGraph([(0, 1)]), "radio.keep": 1}, None, "two-way links"),
        ({}, float("nan"), "target error is nan"),
        ({}, 0, "target error is 0"),
    ],
)
def test_what_cannot_be_predicted_is_refused(keys, target, complaint):
    with pytest.raises(wsnsim.InputError, match=complaint):
        wsnsim.predict("synthetic", "out", overrides=keys, target_error=target)
    assert not Path("out").exists()
