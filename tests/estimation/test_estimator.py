"""Snapshot kriging, and that maps and protocols take whatever estimator is chosen."""

import numpy as np
import pytest
from oracles.kriging import ordinary_kriging
from pilots import draw, write
from support import LOCK_STEP, at, readings_of, run

import wsnsim
from wsnsim.estimation import Estimator, SnapshotKriging
from wsnsim.field.kriging import Kriging
from wsnsim.field.model import FieldModel
from wsnsim.results.model import Model

FIELD = FieldModel(20.0, 2.0, 25.0, 0.09)
POINTS, ROWS = draw(6, 4)
TARGETS = draw(9, 1, seed=3)[0]


class RunningMean(Estimator):
    """Kriges the mean of all the distinct readings that it has had of each node."""

    def __init__(self, kriging):
        super().__init__(kriging)
        self.readings = [{} for _ in kriging.points]

    def update(self, time, node, value):
        for when, index, reading in np.broadcast(time, node, value):
            if not np.isnan(reading):
                self.readings[index][when] = reading

    def posterior(self, time):
        means = [np.mean([*each.values()]) if each else np.nan for each in self.readings]
        return self.kriging.condition(means)


@pytest.mark.slow
def test_the_newest_reading_counts_whatever_the_order():
    estimator = SnapshotKriging(Kriging(FIELD, POINTS))
    for time in 1, 3, 3, 0, 2:
        estimator.update(time, np.arange(5), ROWS[time, :5])
    estimator.update(4.0, 0, np.nan)
    estimator.update([6.0, 5.0], [5, 5], [ROWS[3, 5], 99.0])
    estimator.copy().update(9.0, 1, 99.0)
    mean, variance = ordinary_kriging(POINTS[1:], ROWS[3, 1:], TARGETS, 2, 25, 0.09)
    np.testing.assert_allclose(estimator.posterior(6.0).mean(TARGETS), mean)
    np.testing.assert_allclose(estimator.posterior(6.0).std(TARGETS) ** 2, variance)


def test_readings_of_unknown_nodes_are_refused():
    estimator = SnapshotKriging(Kriging(FIELD, POINTS))
    for node in -1, 6:
        with pytest.raises(IndexError, match="a node's index"):
            estimator.update(0.0, node, 20.0)
    with pytest.raises(ValueError, match="a value for each node"):
        estimator.update(0.0, [0, 1], 20.0)


def test_replaying_a_log_at_once_is_replaying_it_row_by_row():
    rows, times = np.where(np.eye(4, 6), np.nan, ROWS), np.arange(4.0)
    quick, plain = (SnapshotKriging(Kriging(FIELD, POINTS)) for _ in range(2))
    expected = Estimator.replay(plain, times, rows).mean(TARGETS)
    np.testing.assert_allclose(quick.replay(times, rows).mean(TARGETS), expected)
    np.testing.assert_allclose(quick.posterior(3.0).mean(TARGETS), expected[-1])


def test_a_map_uses_an_estimator_with_memory(monkeypatch):
    model = Model(unit="degC", matern=FIELD.matern)
    means = ROWS.cumsum(axis=0) / np.arange(1, 5)[:, None]
    expected = wsnsim.map_log(*write(POINTS, means), model=model, cell=5).data.estimate
    monkeypatch.setattr("wsnsim.estimation.SnapshotKriging", RunningMean)
    found = wsnsim.map_log(*write(POINTS, ROWS), model=model, cell=5).data.estimate
    np.testing.assert_allclose(found, expected, rtol=1e-6)


@pytest.mark.parametrize("kind", ["sink", "gossip-kriging"])
def test_a_protocol_gives_its_estimator_every_reading(kind, monkeypatch):
    made = []

    def new_estimator(facts):
        made.append(RunningMean(facts.kriging))
        return made[-1]

    monkeypatch.setattr("wsnsim.engine.facts.NetworkConstants.new_estimator", new_estimator)
    scenario = at({1: (1, 1), 2: (4, 2)}, 5, duration=8, sensing={"kind": "point", "noise": 0.5})
    keys = LOCK_STEP | {"protocol.kind": kind, "nodes.base": 1, "record.every": 8}
    run(keys, base=scenario)
    for held, taken in zip(
        made[0].readings,
        readings_of(keys, scenario).values(),
        strict=True,
    ):
        # The first and the last may have found no route, or be on their way.
        assert {time: value[0] for time, value in taken[1:-1]}.items() <= held.items()
        assert len(taken) == 8
