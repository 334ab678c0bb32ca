"""Any linear model, on any graph, against plain NumPy."""

from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracles.sgn import dense
from scipy import stats
from support import (
    LOCK_STEP,
    Idle,
    flat,
    linear,
    random_model,
    readings_of,
    run,
    run_quietly,
)

import wsnsim


def taken_by(scenario, overrides=None):
    """Return each update's reading and its rows, by node."""
    taken = {}

    class Reader(Idle):
        def update(self):
            sensor = self.node.sensor
            taken.setdefault(self.node.id, []).append((sensor.read(), sensor.rows()))

    run(overrides, base=scenario | {"protocol": {"kind": Reader}})
    return taken


@pytest.mark.slow
@pytest.mark.parametrize("batch", [None, 4])
@pytest.mark.parametrize("fixed", [False, True])
def test_a_run_is_the_recursion_on_the_same_readings(fixed, batch):
    model = random_model(fixed=fixed)
    keys = {"sensing.batch": batch, "record.nodes": "all"}
    result, taken = run(keys, base=linear(model)), taken_by(linear(model), keys)
    variances = [s**2 + c**2 for s, c in zip(model["noise"], model["common"], strict=True)]
    q = np.array([1 / (v.mean() * min(batch or 99, len(v))) for v in variances])
    w = np.zeros((4, 3))
    for k in range(30):
        gradients = []
        for i, x in enumerate(model["designs"]):
            y, rows = taken[i][k]
            pull = sum(q[j] * (w[i] - w[j]) for j in (i - 1, i + 1) if 0 <= j < 4)
            gradients.append(x[rows].T @ ((x[rows] @ w[i] - y) / variances[i][rows]) + 20 * pull)
        w = w - 0.03 * np.array(gradients)
    np.testing.assert_allclose(result.data.node_estimate[-1], w, rtol=1e-12)
    np.testing.assert_allclose(result.data.node_weight, q)


@pytest.mark.slow
def test_fresh_readings_follow_the_model_with_unequal_rows():
    model = random_model()
    taken = taken_by(linear(model, duration=6000, record={}))
    y = np.hstack([[reading for reading, _ in taken[i]] for i in range(4)])
    exposure = np.vstack([np.eye(len(c), 7) * c[:, None] for c in model["common"]])
    expected = np.diag(np.repeat(model["noise"] ** 2, (4, 7, 3, 5))) + exposure @ exposure.T
    scale = np.sqrt(np.diag(expected))
    assert (
        np.abs((y.mean(axis=0) - np.vstack(model["designs"]) @ model["truth"]) / scale).max() < 0.05
    )
    assert np.abs((np.cov(y.T) - expected) / np.outer(scale, scale)).max() < 0.07


@pytest.mark.slow
def test_batches_are_uniform_without_replacement_and_a_small_node_reads_all_it_has():
    model = random_model(rows=(7, 2), fixed=True)
    taken = taken_by(linear(model, duration=8400, record={}), {"sensing.batch": 3})
    for node in 0, 1:
        assert all((y == model["responses"][node][rows]).all() for y, rows in taken[node])
    assert {tuple(rows) for _, rows in taken[1]} == {(0, 1)}
    batches, counts = np.unique([rows for _, rows in taken[0]], axis=0, return_counts=True)
    assert len(batches) == 7 * 6 * 5 and all(len(set(rows)) == 3 for rows in batches)
    assert stats.chisquare(counts).pvalue > 0.001


@pytest.mark.slow
@given(st.integers(0, 10_000), st.lists(st.integers(1, 6), min_size=1, max_size=6), st.booleans())
def test_lemma_1(seed, rows, in_step):
    model = random_model(rows, seed=seed)
    keys = {"seed": seed, "duration": 5, "record.nodes": "all", "protocol.step": None}
    rough = {"timing.processing": {"kind": "exponential"}, "radio.loss": 0.3}
    data = run_quietly(keys | ({} if in_step else rough), base=linear(model)).data
    q, errors = dense(model)[0], data.node_estimate.values[-1] - model["truth"]
    weighted = q @ (errors**2).sum(axis=1) / (2 * q.sum())
    assert float(data.consistency[-1] + data.regularity[-1]) == pytest.approx(weighted, rel=1e-12)


def test_diffusion_is_adapt_then_combine():
    keys = LOCK_STEP | {"protocol.kind": "diffusion", "record.nodes": "all", "duration": 20.5}
    keys |= {"sensing.common_gain": 0}
    result, readings = run_quietly(keys), readings_of(keys)
    near = nx.to_numpy_array(result.graph()) + np.eye(8)
    w = np.tile(flat(result.data.estimate[0]), (8, 1))
    for k in range(20):
        adapted = w - 0.01 * (w - [readings[i][k][1] for i in range(8)]) / 0.15**2
        w = near @ adapted / near.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(flat(result.data.node_estimate[-1]), w, rtol=1e-13)
    assert result.summary["bytes_sent"] == 8 * 20 * 12 * 8


@pytest.mark.slow
def test_diffusion_converges_on_a_linear_model_with_random_clocks_and_loss():
    scenario = linear(random_model(), protocol={"kind": "diffusion", "step": 0.005}, timing={})
    data = run({"duration": 1500, "radio.loss": 0.3}, base=scenario).data
    assert data.node_rmse[-1] < 0.06 * data.node_rmse[0]


def edges_of(result):
    return {frozenset(edge) for edge in result.graph().edges}


@pytest.mark.slow
def test_a_kept_fraction_of_the_complete_graph():
    def kept(fraction):
        return edges_of(run_quietly({"radio.keep": fraction, "duration": 0}, base="synthetic"))

    assert [len(kept(fraction)) for fraction in (0, 0.1, 0.6, 1)] == [0, 19, 114, 190]
    assert kept(0.1) < kept(0.6)
    assert (
        wsnsim.check(
            "synthetic", overrides={"radio.keep": 0.12, "nodes.connected": True}
        ).components
        == 1
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    "graph",
    [
        nx.grid_2d_graph(2, 3),
        nx.florentine_families_graph(),
        nx.MultiGraph([(9, 3), (3, 9), (3, 3), (3, 5)]),
    ],
)
def test_any_networkx_graph(graph):
    result = run({"radio.edges": graph, "radio.keep": 1, "duration": 3}, "out", base="synthetic")
    name = str if not isinstance(next(iter(graph)), int) else int
    assert edges_of(result) == {
        frozenset(map(name, edge)) for edge in graph.edges() if len(set(edge)) > 1
    }
    assert run(base="out/scenario.toml").data.equals(result.data)


def test_a_directed_graph_has_one_way_links_and_keeps_a_lone_node():
    graph = nx.DiGraph([("a", "b")])
    graph.add_node("c")
    with pytest.warns(wsnsim.WsnsimWarning, match="the graph has 2 separate groups"):
        result = run({"radio.edges": graph, "duration": 5}, base=linear(random_model((3, 3, 3))))
    assert result.nodes.messages_received.to_dict() == {"a": 0, "b": 4, "c": 0}


@pytest.mark.parametrize(
    "text",
    [
        "a b\nb c\n",
        "note,target,source\nx,b,a\ny,c,b\n",
        "Source;Target\r\na;b\r\n\r\nc;b\r\n",
        "# my net\na b {}\nb c {}\n",
        '"from","to"\n"a","b"\n"b","c"\n',
    ],
)
def test_an_edge_list_names_the_nodes(text):
    Path("edges.txt").write_text(text, newline="")
    scenario = {"duration": 1, "sensing": {"kind": "synthetic"}, "radio": {"edges": "edges.txt"}}
    assert edges_of(run(base=scenario)) == {frozenset("ab"), frozenset("bc")}


def test_ids_in_an_edge_list_may_hold_spaces_and_accents_in_either_form():
    Path("edges.txt").write_text("hall,bu\u0308ro 2\nb\xfcro 2,loft\n", encoding="utf-8")
    scenario = {"duration": 0, "sensing": {"kind": "synthetic"}, "radio": {"edges": "edges.txt"}}
    assert run(base=scenario).nodes.neighbours.to_dict() == {"hall": 1, "büro 2": 2, "loft": 1}


def test_an_edge_list_with_weights_is_refused():
    Path("edges.txt").write_text("0 1 0.5\n")
    with pytest.raises(wsnsim.InputError, match=r"line 1 has 3 values.*no weights"):
        wsnsim.check("synthetic", overrides={"radio.edges": "edges.txt"})


def test_a_field_on_a_graph():
    result = run({"radio": {"edges": nx.cycle_graph(8)}})
    assert (result.summary["links"], result.summary["cells"]) == (8, 12)


@pytest.mark.slow
def test_a_model_from_arrays_is_stored_with_its_run_and_drawn_without_a_map():
    model = random_model(fixed=True, truth=None, ids=list("wxyz"), terms=3)
    scenario = linear(model | {"terms": ["$a", "b", "c"]}, radio={})
    result = run(out="out", base=scenario, plots=True)
    assert result.data.estimate.dims == ("time", "term")
    assert result.data.term.values.tolist() == ["$a", "b", "c"]
    assert result.nodes.index.tolist() == list("wxyz") and "x_m" not in result.nodes
    assert (result.summary["reference"], result.summary["cells"]) == ("gls", None)
    np.testing.assert_allclose(result.data.truth, wsnsim.yardsticks(scenario).gls)
    assert run(base="out").data.equals(wsnsim.load_result("out").data)
    assert Path("out/convergence.gif").stat().st_size > 10_000


@pytest.mark.slow
def test_a_larger_synthetic_network_holds_the_smaller_and_does_better():
    keys = {"record.nodes": [0], "protocol.penalty": 0}
    small, large = (run(keys | {"nodes.count": count}, base="synthetic").data for count in (5, 60))
    assert small.node_estimate.equals(large.node_estimate)
    assert set(small.truth.values) <= set(range(1, 10))
    assert large.ensemble_error[-1] < small.ensemble_error[-1]


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        ({"designs": []}, "designs is empty"),
        ({"designs": [np.ones((2, 3)), np.ones((2, 2))]}, r"designs\[1\] has shape \(2, 2\)"),
        ({"designs": [[["a"]]]}, "not an array of numbers"),
        ({"truth": [1, np.nan, 3]}, "truth has a value that is NaN"),
        ({"truth": [1, 2]}, "truth has shape .* 3 terms"),
        ({"truth": None}, "give responses for a fixed data set"),
        ({"noise": [1, 0, 1, 1]}, "noise has 0"),
        ({"common": [1, 2]}, "common must have an entry for each of 4 nodes"),
        ({"responses": [[1.0]] * 4}, r"responses\[0\] has shape .* 4 rows"),
        ({"ids": "aabc"}, "ids must be a different"),
    ],
)
def test_a_wrong_model_is_explained(changes, complaint):
    with pytest.raises(wsnsim.InputError, match=complaint):
        wsnsim.LinearModel(**random_model() | changes)


def test_terms_that_the_data_cannot_fix_are_warned_of():
    model = random_model(rows=(1, 1))
    with pytest.warns(wsnsim.WsnsimWarning, match="X has rank 2 for 3 terms"):
        assert run(base=linear(model)).data.centralised_gls_error.isnull().all()
