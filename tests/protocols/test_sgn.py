"""SGN and `local` against slow, obvious implementations of equations (8) and (9)."""

import numpy as np
import pytest
from support import LOCK_STEP, SMALL, distances, flat, readings_of, run, run_quietly, trace_of

import wsnsim

NOISE = np.linspace(0.15, 0.5, 8)
STEP, PENALTY, REACH, GAIN = 0.01, 2.0, 2.0, 0.05


def model(result):
    to_cells, to_nodes = distances(result)
    variance = NOISE[:, None] ** 2 + (GAIN * to_cells) ** 2
    return variance, 1 / variance.sum(axis=1), (to_nodes <= REACH) & ~np.eye(8, dtype=bool)


@pytest.mark.parametrize("latency", [0.0, 0.01, 1.0])
@pytest.mark.parametrize("kind", ["sgn", "local"])
def test_equal_clocks_give_the_recursion(kind, latency):
    keys = LOCK_STEP | {"sensing.noise": NOISE, "radio.latency": latency, "protocol.kind": kind}
    result = run_quietly(keys)
    readings = readings_of(keys)
    variance, q, linked = model(result)
    truth = flat(result.data.truth)
    laplacian = np.diag(linked @ q) - linked * q
    penalty = PENALTY if kind == "sgn" else 0

    w = np.tile(flat(result.data.estimate[0]), (8, 1))
    for k in range(20):
        y = np.array([readings[node][k][1] for node in range(8)])
        w = w - STEP * ((w - y) / variance + penalty * laplacian @ w)
        ensemble, record = q @ w / q.sum(), result.data.sel(time=k + 1)
        np.testing.assert_allclose(flat(record.estimate), ensemble, rtol=1e-13)
        expected = {
            "ensemble_error": np.linalg.norm(ensemble - truth),
            "consistency": ((ensemble - truth) ** 2).sum() / 2,
            "regularity": q @ ((w - ensemble) ** 2).sum(axis=1) / (2 * q.sum()),
            "node_rmse": np.sqrt(((w - truth) ** 2).mean()),
        }
        assert {name: float(record[name]) for name in expected} == pytest.approx(
            expected, rel=1e-10
        )


ROUGH = {
    "sensing.noise": NOISE,
    "timing.speed": {"low": 0.5, "high": 3.0},
    "radio.latency": {"kind": "exponential", "mean": 1.5},
    "radio.loss": 0.3,
    "record.nodes": "all",
    "duration": 40.0,
}


@pytest.mark.slow
@pytest.mark.parametrize("seed", [1, 2, 3])
def test_replaying_the_trace_gives_the_same_estimates(seed):
    keys = ROUGH | {"seed": seed, "record.trace": True}
    result = run(keys, "out")
    readings = {node: iter(taken) for node, taken in readings_of(keys).items()}
    variance, q, linked = model(result)

    w = [flat(result.data.estimate[0]).copy() for _ in range(8)]
    sent, heard, overtaken = {}, [{} for _ in range(8)], 0
    rows = trace_of("out")
    for row in rows:
        i = int(row["node"])
        if row["event"] == "update":
            time, y = next(readings[i])
            assert time == float(row["time_s"])
            pull = sum(q[j] * (w[i] - sent[number]) for j, number in heard[i].items())
            w[i] = w[i] - STEP * ((w[i] - y) / variance[i] + PENALTY * pull)
        elif row["event"] == "send":
            sent[int(row["message"])] = w[i]
        elif row["event"] == "deliver":
            j, number = int(row["peer"]), int(row["message"])
            assert linked[i, j]
            overtaken += number < heard[i].get(j, 0)
            heard[i][j] = max(number, heard[i].get(j, 0))

    assert overtaken > 50
    np.testing.assert_allclose(flat(result.data.node_estimate[-1]), w, rtol=1e-13)
    events = [row["event"] for row in rows]
    summary = result.summary
    assert summary["updates"] == summary["messages_sent"] == events.count("send")
    assert summary["messages_delivered"] == events.count("deliver")
    assert summary["messages_lost"]["channel"] == events.count("lose")
    attempts = linked.sum(axis=1) @ result.data.node_sent.values
    assert (
        attempts == events.count("deliver") + events.count("lose") + summary["messages_in_flight"]
    )


@pytest.mark.slow
def test_tracing_changes_nothing():
    plain, traced = run(ROUGH), run(ROUGH | {"record.trace": True}, "out")
    assert plain.data.equals(traced.data)


@pytest.mark.slow
def test_the_step_picked_is_half_the_stability_bound():
    result = run({"protocol.step": None, "sensing.noise": NOISE, "duration": 300.0}, "out")
    variance, q, linked = model(result)
    bound = 2 / (1 / variance.min(axis=1) + 2 * PENALTY * linked @ q).max()
    report = wsnsim.check("out/scenario.toml")
    assert report.step_limit == pytest.approx(bound)
    assert 0.45 * bound < report.step <= 0.5 * bound
    assert result.summary["node_rmse"] < 0.2


def test_the_step_picked_holds_on_a_harsh_network():
    result = run(ROUGH | {"protocol.step": None, "protocol.penalty": 1e4, "duration": 400.0})
    assert result.summary["stop_reason"] == "completed"
    assert (np.diff(result.data.node_rmse.values[::40]) < 0).all()


def test_a_step_past_the_bound_is_a_warning_only():
    keys = {"protocol.penalty": 15.0}
    limit = wsnsim.check(wsnsim.load_scenario(SMALL, keys | {"protocol.step": None})).step_limit
    with pytest.warns(wsnsim.WsnsimWarning, match=r"may diverge.* is safe"):
        result = run(keys | {"protocol.step": 1.01 * limit})
    assert result.summary["stop_reason"] == "completed"


def test_starts():
    limited = {"field.limits": [0, 100], "site.cell": 0.1, "duration": 0, "record.nodes": "all"}
    limited["protocol.step"] = None
    random = run(limited).data.node_estimate.values[0]
    assert (random == random[0]).all()
    assert 0 <= random.min() < 1 and 99 < random.max() <= 100
    unlimited = run(limited | {"field.limits": None}).data.estimate.values
    assert 14 <= unlimited.min() < 14.1 and 25.9 < unlimited.max() <= 26
    assert (run(limited | {"protocol.start": 7}).data.node_estimate == 7).all()
    first = run(limited | {"protocol.start": "first-reading", "sensing.common_gain": 0})
    assert first.summary["node_rmse"] == pytest.approx(0.15, rel=0.03)
