"""The error over a whole run, and where it is the headline."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from support import SMALL, at, run

import wsnsim
from wsnsim.results.runs.words import describe_run

MOVING = SMALL | {"field": {"correlation_time": 5.0}}
THERMOMETERS = {"sensing": {"kind": "point"}, "protocol": {"kind": "gossip-kriging"}}
SLOW = {"duration": 72_000, "timing.processing": 600, "record.every": 1200}


@pytest.mark.parametrize(
    ("keys", "warm_up"), [({}, 2), (THERMOMETERS, 2), (SLOW | {"field": {}}, 3600)]
)
def test_it_is_the_rms_of_the_stored_maps_errors_after_the_warm_up(keys, warm_up):
    result = run(keys, base=MOVING)
    errors = (result.data.estimate - result.data.truth).sel(time=slice(warm_up, None))
    assert result.summary["mean_rmse"] == pytest.approx(float(np.sqrt((errors**2).mean())))


@pytest.mark.slow
def test_a_replay_is_scored_at_its_places_and_each_record_counts_once():
    scenario = at({"a": (0, 0), "b": (3, 0), "c": (0, 3)}, 5.0, **THERMOMETERS)
    rows = [f"{t},{20 + t / 9},{22 - t / 7},{21 + t / 50 if t < 30 else ''}\n" for t in range(61)]
    Path("log.csv").write_text("time,a,b,c\n" + "".join(rows))
    keys = {"field": {"kind": "replay", "file": "log.csv"}, "duration": 60, "record.every": 1}
    result = run(keys | {"prior": {"mean": 21, "sd": 2, "correlation_length": 5}}, base=scenario)
    data = result.data.sel(time=slice(6, None))
    squares = ((data.place_estimate - data.place_truth) ** 2).mean("place")
    assert data.place_truth.isnull().any()
    assert result.summary["mean_rmse"] == pytest.approx(float(np.sqrt(squares.mean())))


def test_a_run_that_estimates_nothing_has_none():
    result = run({"protocol": {"kind": "beacon"}}, base=MOVING)
    assert result.summary["mean_rmse"] is None
    assert "RMSE" not in "".join(describe_run(result))


@pytest.mark.slow
@pytest.mark.parametrize(("scenario", "key"), [(MOVING, "mean_rmse"), (SMALL, "ensemble_rmse")])
def test_it_is_the_headline_where_the_field_moves(scenario, key):
    result = run(THERMOMETERS, base=scenario)
    assert f"{result.summary[key]:.4g} degC" in next(describe_run(result))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("times", "error"), [(["", 5.0], "mean_rmse"), ([""], "ensemble_error")], ids=["moves", "still"]
)
def test_a_sweep_compares_it_if_any_field_moves(times, error):
    with ThreadPoolExecutor(1) as executor:
        vary = {"field.correlation_time": times}
        sweep = wsnsim.sweep(SMALL, "out", vary=vary, target_error=9, executor=executor)
    alone = run(base=MOVING if error == "mean_rmse" else SMALL).summary
    assert str(sweep).splitlines()[2].split()[2] == error
    assert f"{alone[error]:.4g}" in str(sweep).splitlines()[-1]
    assert sweep.runs.mean_rmse.iloc[-1] == alone["mean_rmse"]
    assert sweep.runs.time_to_target.notna().all()
    assert "RMSE over the run" in Path("out/report.html").read_text(encoding="utf-8")
