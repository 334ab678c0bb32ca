"""The search's model of detection, against closed forms and against runs."""

import math

import numpy as np
import pytest
from scipy import stats

import wsnsim
from wsnsim._core.errors import InputError
from wsnsim.scenario.loading import load
from wsnsim.workflows.planning.build.problem import build_design_problem
from wsnsim.workflows.planning.detection import sample_excursions
from wsnsim.workflows.planning.problem import DesignGoal

DOOR = {"x": 4.5, "y": 0.5, "peak": 10.0, "slope": 2.0, "on": 1_000, "off": 4_000}
HALL = {
    "duration": 7_200,
    "site": {"width": 12, "height": 1, "cell": 1},
    "field": {"sd": 0.0, "sources": [DOOR]},
    "prior": {"sd": 1.0},
    "sensing": {"noise": 0.0},
    "timing": {"processing": 600},
    "radio": {"range": 30.0},
    "protocol": {"kind": "sink"},
    "alarm": {"low": 15.0, "high": 25.0},
    "design": {"effort": 0.25},
}
POINTS = np.array([[4.5, 0.5], [6.9, 0.5], [9.0, 0.5]])
"""At the door, at the edge of its cold air, and beyond."""


@pytest.fixture(autouse=True)
def _small_samples(monkeypatch):
    monkeypatch.setattr("wsnsim.workflows.planning.detection._WORK", 4e4)


def sample(keys=None, number=0):
    problem = build_design_problem(load(HALL, keys), DesignGoal(1, None, False))
    return sample_excursions(problem, number)


@pytest.mark.parametrize(
    ("processing", "period", "chance"),
    [(600, 600, 1), (600, 1_800, 1), (600, 7_200, 0.25), ({"mean": 9.0}, 1_800, 1 - 1 / math.e)],
)
def test_the_chance_is_that_of_reading_in_time(processing, period, chance):
    chances = sample({"timing.processing": processing}).chances(POINTS, period)
    assert chances[0] == pytest.approx([chance, chance, 0], abs=0.02)


@pytest.mark.parametrize(
    ("keys", "chance"),
    [
        ({"sensing.noise": 0.4}, 1 - stats.norm.sf(0.5) ** 3),
        ({"sensing.bias": {"low": 0.0, "high": 0.5}}, 0.4),
        ({"sensing.drift": 20.0}, 0),
        ({"sensing.resolution": 0.25}, 1),
        ({"sensing.resolution": 0.5}, 0),
    ],
)
def test_errors_count_where_the_truth_is_a_fifth_of_a_degree_outside(keys, chance):
    assert sample(keys).chances(POINTS, 600)[0, 1] == pytest.approx(chance, abs=1e-6)


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"alarm.low": 8.0}, "stayed 2 degC or more inside the limits"),
        ({"alarm.low": 10.3}, "never passed a limit by alarm.margin = 0.5"),
        ({"alarm.within": "1 h"}, "none lasted for alarm.within"),
        ({"duration": 1_500}, "the run is shorter than alarm.within"),
    ],
)
def test_an_empty_sample_says_why(keys, cause):
    excursions = sample(keys)
    assert excursions.chances(POINTS, 600).shape == (0, 3) and cause in excursions.why_none


def test_detection_needs_limits():
    with pytest.raises(InputError, match=r"give alarm\.low or alarm\.high"):
        sample({"alarm.low": None, "alarm.high": None})


@pytest.mark.slow
def test_a_long_run_is_sampled_in_every_season():
    keys = {"duration": "1 year", "field.yearly_amplitude": 2.0}
    daily = DOOR | {"peak": 14.5, "period": "1 day"}
    days = sample(keys | {"field.sources": [daily]}).days
    assert 4 <= len(days) <= 8 and (abs(days - 200) > 90).all() and np.ptp(days) > 250


@pytest.mark.slow
def test_patches_that_no_source_causes_are_spread_over_the_site(monkeypatch):
    keys = {"site.width": 40, "field.sd": 2.0, "field.correlation_length": 3.0, "alarm.high": 21.0}
    keys |= {"field.sources": [DOOR | {"peak": 0.0, "slope": 10.0}], "alarm.low": 10.0}
    places = np.column_stack([np.arange(12.5, 35), np.full(23, 0.5)])
    spread = sample(keys)
    monkeypatch.setattr("wsnsim.workflows.planning.detection._COPIES", 0)
    drawn = sample(keys)
    assert len(spread) > 20 * len(drawn) and spread.weights.mean() == pytest.approx(1)
    assert np.mean(spread.weights * spread.signs) == pytest.approx(drawn.signs.mean())
    even, patchy = (each.weights @ each.chances(places, 600) for each in (spread, drawn))
    assert even.min() > 0.5 * even.max() and patchy.min() == 0


@pytest.mark.slow
def test_the_model_agrees_with_runs(monkeypatch, tmp_path):
    monkeypatch.setattr("wsnsim.workflows.planning.detection._WORK", 3e6)
    spells = {"on": None, "off": None, "gap": {"mean": 1_800}, "lasts": 2_400}
    keys = {"field.sd": 1.5, "field.correlation_time": "10 h", "duration": "1 day"}
    keys |= {"field.sources": [DOOR | spells], "sensing.noise": 0.3, "timing.processing": 3_600}
    chances = (excursions := sample(keys)).chances(POINTS[:2], 3_600)
    (nodes := tmp_path / "nodes.csv").write_text("id,x,y\n0,4.5,0.5\n1,6.9,0.5\n")
    keys |= {"nodes.file": str(nodes), "record.every": "1 day", "record.frames": 2}
    runs = [wsnsim.run(HALL, overrides=keys | {"seed": seed}).summary for seed in range(8)]
    judged, detected = (sum(run[k] for run in runs) for k in ("excursions", "excursions_detected"))
    predicted = 1 - np.mean(np.prod(1 - chances, axis=1) * excursions.weights)
    assert judged > 100 and 0.4 < predicted < 0.8
    assert detected / judged == pytest.approx(predicted, abs=0.1)
