"""The objectives and their surrogates, and the evaluation of a given layout."""

from pathlib import Path

import networkx as nx
import numpy as np
import pytest
import shapely
from layouts import disk, map_error
from oracles.kriging import matern, matern_weights
from oracles.layouts import LENGTH, NOISE, SD, SQUARE, score, sound, variances
from scipy.spatial.distance import cdist

import wsnsim
from wsnsim._core.monitor import Monitor
from wsnsim.field.model import EmpiricalFieldModel
from wsnsim.geometry.site import Site
from wsnsim.placement.baselines import best_grid, error_curve
from wsnsim.placement.constraints import Constraints, Layout, violations
from wsnsim.placement.feasible_region import FeasibleRegion
from wsnsim.placement.graph import components_and_articulations, linked_pairs
from wsnsim.placement.objectives.kriging_variance import KrigingVariance
from wsnsim.placement.objectives.objective import Targets
from wsnsim.placement.objectives.sgn_steady_state import SgnSteadyState
from wsnsim.placement.search.planner import Planner
from wsnsim.radio.base import Endpoints
from wsnsim.workflows.planning.assessment import blind_spots


def points(count, seed=0):
    return np.random.default_rng(seed).uniform(0, 20, (count, 2))


HEATERS = np.maximum(12 - 1.5 * cdist([[5, 5], [15, 12], [15, 12], [50, 50]], SQUARE.centres), 0)
"""At four times: one, another twice, and none."""


def learnt_error():
    places = points(6, 5)
    among = 0.5 * matern(places, places, SD, LENGTH) + np.diag(np.arange(6.0))
    prior = EmpiricalFieldModel(
        0.0,
        SD,
        LENGTH,
        0.2,
        places=places,
        place_means=np.zeros(6),
        place_covariance=among,
        place_nuggets=np.full(6, 0.05),
    )
    return KrigingVariance(prior, Targets.of(SQUARE.centres), NOISE)


def ensemble_error():
    return SgnSteadyState(SQUARE.centres, Targets.of(SQUARE.centres), NOISE, 0.1, 0.01)


@pytest.mark.parametrize("known", [False, True])
def test_the_error_is_that_of_dense_kriging(known):
    layout = Layout.of(points(6), np.arange(6) / 10, np.arange(6) > 0)
    variance = variances(points(6)[1:], SQUARE.centres, known, np.arange(1, 6) / 10)
    weights = np.select([SQUARE.centres[:, 0] < 4, SQUARE.centres[:, 0] < 10], [0, 5], 1)
    zones = [(shapely.box(0, 0, 10, 20), 5.0), (shapely.box(0, 0, 4, 20), 0.0)]
    mean, worst = (
        map_error(SQUARE, kind, known, zones).error(layout) for kind in ("mean", "worst")
    )
    assert mean**2 == pytest.approx(np.average(variance, weights=weights))
    assert worst**2 == pytest.approx((weights * variance).max())


@pytest.mark.parametrize(
    "objective",
    [
        map_error(),
        map_error(known=True),
        map_error(objective="worst"),
        map_error(objective="worst", zones=[(shapely.box(0, 0, 8, 8), 3.0)]),
        map_error(maps=HEATERS),
        map_error(known=True, maps=HEATERS),
        map_error(objective="worst", zones=[(shapely.box(0, 0, 8, 8), 3.0)], maps=HEATERS),
        learnt_error(),
        ensemble_error(),
    ],
)
def test_a_surrogate_agrees_with_its_objective(objective):
    old, new, options = points(2, 1), points(4, 2), points(3, 3)
    surrogate = objective.surrogates(Layout.of(old, 0.5), 4)[1]

    def error(*sensors):
        nodes = np.vstack([old, *sensors])
        return objective.error(Layout.of(nodes, np.where(np.arange(len(nodes)) < 2, 0.5, NOISE)))

    posterior = surrogate.posterior(new[:2])
    posterior.add(new[2])
    posterior.add(new[3])
    assert posterior.error == pytest.approx(error(new), 1e-5)
    assert posterior.score_additions(options) == pytest.approx(
        [error(new, one) for one in options], 1e-5
    )
    fewer = [error(np.delete(new, sensor, 0)) for sensor in range(4)]
    assert posterior.score_removals() == pytest.approx(fewer, 1e-5)

    nudges = 1e-3 * np.eye(8).reshape(8, 4, 2)
    quotients = [
        (surrogate.gradient(new + by)[0] - surrogate.gradient(new - by)[0]) / 2e-3 for by in nudges
    ]
    assert surrogate.gradient(new)[1].ravel() == pytest.approx(
        quotients, abs=2e-3 * np.abs(quotients).max()
    )


def test_a_trend_adds_the_mean_square_of_what_kriging_misses_of_it():
    cells = [3, 27, 50, 68, 95]
    sensors = SQUARE.centres[cells]
    weights = matern_weights(sensors, SQUARE.centres, SD, LENGTH, NOISE)[0]
    missed = HEATERS - HEATERS[:, cells] @ weights
    expected = variances(sensors, SQUARE.centres).mean() + np.mean(missed**2)
    assert map_error(maps=HEATERS).error(Layout.of(sensors, NOISE)) ** 2 == pytest.approx(expected)


def test_coarse_targets_keep_their_centre_of_mass_and_farthest_points_the_corners():
    site = Site(shapely.box(0, 0, 60, 50), 1.0)
    targets = Targets.of(site.centres, [(shapely.box(0, 0, 9, 9), 7.0)])
    merged = targets.coarsen(200)
    assert 150 < len(merged.points) <= 200
    assert merged.weights @ merged.points == pytest.approx(targets.weights @ targets.points)
    assert {(0.5, 49.5), (59.5, 49.5)} < set(map(tuple, targets.farthest_points(20).points))


@pytest.mark.slow
def test_the_ensemble_error_is_the_prediction_under_strong_coupling():
    scenario = {
        "duration": 1.0,
        "site": {"width": 20.0, "height": 20.0, "cell": 2.0},
        "nodes": {"file": "nodes.csv"},
        "sensing": {"kind": "whole-field", "noise": 0.3, "common_gain": 0.1},
        "radio": {"range": 30.0},
        "record": {"every": 1.0, "frames": 2},
        "protocol": {"step": 1e-5, "penalty": 1e5},
    }
    objective = SgnSteadyState(SQUARE.centres, Targets.of(SQUARE.centres), NOISE, 0.1, 1e-5)
    planned = (
        Planner(objective, Constraints(SQUARE, disk(30))).best_layout(6, effort=0.05).layout.points
    )
    layouts, predicted = [planned, points(6), points(6) / 4, points(3)], []
    for nodes in layouts:
        Path("nodes.csv").write_text("x,y\n" + "".join(f"{x},{y}\n" for x, y in nodes))
        predicted.append(wsnsim.predict(scenario).summary["long_run"]["ensemble_error"] / 10)
    closed = [objective.error(Layout.of(nodes, NOISE)) for nodes in layouts]
    assert closed == pytest.approx(predicted, rel=0.01)
    assert np.argsort(closed).tolist() == np.argsort(predicted).tolist()
    assert np.argmin(predicted) == 0


def test_components_and_articulation_points_are_those_of_networkx():
    for seed in range(60):
        network = nx.gnp_random_graph(1 + seed % 15, 0.22, seed)
        labels, cuts = components_and_articulations(
            nx.to_numpy_array(network) + np.eye(len(network)) > 0
        )
        found = {frozenset(np.flatnonzero(labels == label)) for label in labels}
        assert found == set(map(frozenset, nx.connected_components(network)))
        assert set(np.flatnonzero(cuts)) == set(nx.articulation_points(network))


def test_evaluation_finds_blind_spots_components_and_cut_nodes():
    site = Site(shapely.box(0, 0, 100, 4), 2.0)
    nodes = np.array([[30.0, 2], [35, 2], [40, 2], [45, 2], [55, 2]])
    layout = Layout.of(nodes, NOISE, np.arange(5) != 1, base=2)
    network = disk(5).matrix(*[Endpoints.new(nodes)] * 2)
    components, cuts = components_and_articulations(network, layout.base)
    deviation = map_error(site, known=True).deviation(layout, site.centres)
    assert deviation**2 == pytest.approx(variances(nodes[layout.senses], site.centres, known=True))
    assert components.tolist() == [0, 0, 0, 0, 1]
    assert np.flatnonzero(cuts).tolist() == [1]
    assert linked_pairs(network).tolist() == [[0, 1], [1, 2], [2, 3]]
    east, west = blind_spots(site, deviation, np.full(len(deviation), SD))
    assert east["x"] > 60 and west["x"] < 25
    assert east["area"] == 4 * np.sum((deviation >= 0.9 * SD) & (site.centres[:, 0] > 50))
    assert layout.roles == ("sensor", "relay", "base", "sensor", "sensor")


@pytest.mark.slow
def test_the_curve_falls_and_passes_through_the_plan():
    objective, constraints = map_error(), Constraints(SQUARE, disk(9))
    plan = Planner(objective, constraints).best_layout(6, effort=0.05)
    found = error_curve(Planner(objective, constraints), plan.layout, 0, 0.3, Monitor())
    curve = {point.sensors: point for point in found}
    assert curve[6].planned == plan.error
    assert (np.diff([point.planned for point in curve.values()]) < 0).all()
    assert curve[9].planned < curve[9].random
    four = np.array([[5.0, 5], [15, 5], [5, 15], [15, 15]])
    assert 0.99 <= curve[4].grid / score(four, SQUARE.centres) <= 1
    assert curve[9].grid_connected and curve[4].grid_connected == sound(four, 9)


@pytest.mark.parametrize(("count", "turn"), [(30, 0), (15, 0), (7, 0), (30, 35)])
def test_the_grid_of_the_curve_is_no_worse_than_any_plain_one(count, turn):
    def turned(shape):
        return shapely.affinity.rotate(shape, turn, (0, 0))

    site, errors = Site(turned(shapely.box(0, 0, 48, 30)), 1.5), []
    for rows in (rows for rows in range(1, count + 1) if count % rows == 0):
        x, y = np.meshgrid(*((np.arange(k) + 0.5) / k for k in (count // rows, rows)))
        grid = turned(shapely.multipoints(np.column_stack([48 * x.ravel(), 30 * y.ravel()])))
        errors.append(score(shapely.get_coordinates(grid), site.centres))
    constraints = Constraints(site, disk(9))
    best = best_grid(
        FeasibleRegion(constraints), count, map_error(site).surrogates(constraints.fixed, count)[1]
    )
    assert len(best.points) == count and score(best.points, site.centres) <= 1.0001 * min(errors)


@pytest.mark.parametrize(
    ("changes", "fault"),
    [
        ({"links": disk(3.9)}, "radio.range = 3.9 m leaves 3 separate groups"),
        ({"robust": True}, "the loss of the node at (6, 2) splits"),
        ({"spacing": 4.1}, "4 m from another"),
        ({"relays": 0}, "does not allow 1 new relay"),
        ({"site": Site(shapely.box(0, 0, 9, 9), 1.0)}, "(10, 2) is outside"),
        ({"no_mount": (shapely.box(6, 0, 7, 3),)}, "(6, 2) is in design.no_mount"),
        ({"candidates": Layout.of([[6, 2], [10, 3]], ids=(1, 2))}, "(10, 2) is not on one"),
        ({"existing": Layout.of([[2, 3]])}, "not as they were given"),
        ({"existing": Layout.of([[2, 2]], senses=False)}, "not as they were given"),
        ({"existing": Layout.of([[2, 2]], base=0)}, "not design.base"),
    ],
)
def test_the_check_sees_each_kind_of_fault(changes, fault):
    nodes, new = np.array([[2.0, 2], [6, 2], [10, 2]]), np.array([False, True, True])
    layout = Layout.of(nodes, senses=[True, True, False]).with_values(new=new)
    met = {"site": SQUARE, "links": disk(4), "existing": Layout.of(nodes[:1]), "relays": 1}
    met |= {"spacing": 4.0, "candidates": layout.take(new)}
    assert violations(layout, Constraints(**met)) == []
    assert any(fault in found for found in violations(layout, Constraints(**met | changes)))
