"""Nodes that estimate their own noise."""

import numpy as np
import pytest
from support import SMALL, Idle, linear, random_model, run

import wsnsim

ESTIMATED = {"protocol.covariance": "estimated"}


def test_it_is_the_papers_fading_rule_with_weights_learnt_from_messages():
    model = random_model(rows=(30, 40), fixed=True, noise=None, common=0.0)
    keys = {"sensing.batch": 5, "record.nodes": "all"}
    protocol = {"step": 0.001, "penalty": 100.0, "start": 0, "covariance": "estimated"}
    result = run(keys, base=linear(model, protocol=protocol))

    batches = [[], []]

    class Reader(Idle):
        def start(self):
            for _ in range(15):
                self.update()

        def update(self):
            self.node.sensor.read()
            batches[self.node.id].append(self.node.sensor.rows())

    run(keys, base=linear(model, protocol={"kind": Reader}))
    x, y = model["designs"], model["responses"]

    def variances(i, last, w):
        window = np.array(batches[i][last - 15 : last])
        return np.full(5, ((y[i][window] - x[i][window] @ w) ** 2).mean())

    w = np.zeros((2, 3))
    diagonal = [variances(i, 15, w[i]) for i in (0, 1)]
    traces = np.sum(diagonal, axis=1)
    for k in range(30):
        before, told = w.copy(), 1 / traces
        for i in 0, 1:
            rows = batches[i][15 + k]
            gradient = x[i][rows].T @ ((x[i][rows] @ before[i] - y[i][rows]) / diagonal[i])
            w[i] -= 0.001 * (gradient + 100 * told[1 - i] * (before[i] - before[1 - i]))
            new = variances(i, 16 + k, before[i])
            diagonal[i] = 0.9 * diagonal[i] + 0.1 * new
            traces[i] = 0.9 * traces[i] + 0.1 * new.sum()
    np.testing.assert_allclose(result.data.node_estimate[-1], w, rtol=1e-11)
    np.testing.assert_allclose(result.data.node_weight, 1 / traces, rtol=1e-11)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["sgn", "local", "diffusion"])
def test_in_a_field_nodes_learn_their_weights_and_do_about_as_well(kind):
    base = SMALL | {"duration": 400, "protocol": {"kind": kind, "step": 0.003}}
    keys = {"sensing.noise": np.geomspace(0.1, 1, 8)} | (
        {"protocol.penalty": 2} if kind == "sgn" else {}
    )
    known, learnt = run(keys, base=base).data, run(keys | ESTIMATED, base=base).data
    ratio = (learnt.node_weight / known.node_weight).values
    assert (np.abs(ratio - 1) < 0.3).all() and (ratio != 1).all()
    late = slice(200, None)
    assert float(learnt.ensemble_error[late].mean()) == pytest.approx(
        float(known.ensemble_error[late].mean()), rel=0.3
    )


@pytest.mark.slow
def test_no_step_diverges_since_each_node_shortens_its_own():
    data = run(ESTIMATED | {"protocol.step": 1e6, "duration": 200}).data
    assert data.node_rmse[-1] < 0.3


def test_a_node_with_one_row_does_not_take_over():
    model = random_model(rows=(200, 1, 200), fixed=True, noise=None, common=0.0)
    keys = ESTIMATED | {"sensing.batch": 10, "duration": 2000, "protocol.step": 0.002}
    result = run(keys, base=linear(model, record={}))
    assert result.data.node_weight[1] < 3 * result.data.node_weight[0]
    assert result.summary["ensemble_error"] < 0.3


def test_a_data_set_without_noise_has_it_estimated():
    base = linear(random_model(fixed=True, noise=None, common=0.0))
    assert 'covariance = "estimated"' in run(base=base).data.attrs["scenario"]
    with pytest.raises(wsnsim.InputError, match=r'set protocol\.covariance = "estimated"'):
        run({"protocol.covariance": "known"}, base=base)


def test_with_no_step_nodes_find_a_data_set_with_little_noise():
    model = random_model(rows=(30, 30, 30), noise=None, common=0.0)
    random = np.random.default_rng(1)
    model["responses"] = [x @ model["truth"] + random.normal(0, 1e-3, 30) for x in model["designs"]]
    scenario = linear(model, protocol={"start": 0, "penalty": 1}, duration=500)
    assert run(base=scenario).summary["ensemble_error"] < 1e-2
    with pytest.raises(wsnsim.InputError, match=r"give a protocol\.step under"):
        wsnsim.predict(scenario)
