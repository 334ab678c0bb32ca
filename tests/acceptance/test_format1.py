"""What version 0.1.0 stored still opens, with the same values. No new run's noise is pinned."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest
import xarray as xr

import wsnsim
from wsnsim.results.storage.versions import migrate


@pytest.fixture(autouse=True)
def _copies():
    shutil.copytree(Path(__file__).parents[1] / "format1", ".", dirs_exist_ok=True)


def stored(path):
    return json.loads(Path(path).read_text(encoding="utf-8"))


def assert_holds(table, file):
    """Later versions may add columns."""
    old = pd.read_csv(file)
    pd.testing.assert_frame_equal(
        table[old.columns].fillna(float("nan")), old, check_dtype=False, rtol=1e-9
    )


@pytest.mark.slow
@pytest.mark.parametrize("folder", ["run", "map"])
def test_a_result_opens_whole_and_is_drawn(folder):
    result, plain = wsnsim.load_result(folder), xr.load_dataset(f"{folder}/result.nc")
    for name in plain.variables:
        xr.testing.assert_equal(result.data[name], plain[name])
    assert result.summary.items() >= stored(f"{folder}/summary.json").items()
    assert_holds(result.nodes.reset_index(), f"{folder}/nodes.csv")
    drawn = [*wsnsim.plot(folder), wsnsim.animate(folder, "old.gif")]
    assert "overview.png" in [path.name for path in drawn]
    assert all(path.stat().st_size > 5_000 for path in drawn)


def test_the_runs_values():
    result = wsnsim.load_result("run")
    assert (result.summary["updates"], result.summary["bytes_sent"]) == (63, 7240)
    assert result.data.estimate.sel(time=12, y=5, x=15) == pytest.approx(26.26784779)
    assert result.graph().number_of_edges() == 15


def test_a_model_opens_whole():
    model, old = wsnsim.load_model("model"), stored("model/model.json")
    assert model.model_dump(mode="json", exclude_unset=True) == old
    assert model.matern.correlation_length == pytest.approx(112.848261)


@pytest.mark.slow
@pytest.mark.parametrize("scenario", ["scenario.toml", "run/scenario.toml"])
def test_a_scenario_runs_and_means_what_it_did(scenario):
    new, old = wsnsim.run(scenario), wsnsim.load_result("run")
    for key in "protocol", "stop_reason", "stop_time", "nodes", "base", "links", "cells", "prior":
        assert new.summary[key] == old.summary[key]
    for name in "node_x", "node_noise", "node_battery", "nodes_on":
        xr.testing.assert_allclose(new.data[name], old.data[name])


@pytest.mark.slow
def test_a_sweep_opens_whole_and_is_drawn():
    sweep = wsnsim.load_sweep("sweep")
    for name in "runs", "summary", "curves":
        assert_holds(getattr(sweep, name), f"sweep/{name}.csv")
    assert sweep.summary.ensemble_rmse_mean.tolist() == pytest.approx([2.666, 2.672], abs=1e-3)
    assert "sink, radio.loss=0.2" in wsnsim.plot("sweep")[-1].read_text(encoding="utf-8")


def test_a_sweep_is_not_continued_with_the_runs_of_another_version():
    journal = Path("sweep/runs.jsonl").read_bytes()
    with pytest.raises(wsnsim.InputError, match="the version of wsnsim changed"):
        wsnsim.sweep("study.toml", "sweep", repeats=3)
    assert Path("sweep/runs.jsonl").read_bytes() == journal


@pytest.mark.slow
def test_a_study_asks_for_what_it_did():
    with ThreadPoolExecutor(1) as executor:
        new, old = wsnsim.sweep("study.toml", executor=executor), wsnsim.load_sweep("sweep")
    columns = ["case", "variant", "radio.loss", "seed", "stop_reason", "stop_time", "protocol"]
    pd.testing.assert_frame_equal(new.runs[columns], old.runs[columns])
    assert (new.about["baseline"], new.about["target_error"]) == (2, 5.0)


@pytest.mark.slow
def test_a_plan_runs_with_the_uncertainty_that_it_stored():
    old, result = stored("plan/design.json"), wsnsim.run("plan")
    assert (result.summary["nodes"], result.summary["links"]) == (8, 24)
    # The expected error of format 1 was kriging's own deviation.
    deviation = result.data.kriging_sd.values
    assert deviation == pytest.approx(xr.load_dataset("plan/uncertainty.nc").uncertainty.values)
    assert (deviation**2).mean() == pytest.approx(old["expected_error"] ** 2)
    scored = wsnsim.design("plan/scenario.toml", evaluate=True)
    assert scored.summary.keys() >= old.keys()
    assert_holds(scored.nodes.reset_index(), "plan/positions.csv")


@pytest.mark.slow
def test_what_is_saved_from_format_1_has_format_2():
    result = wsnsim.run("run", out="again", plots=False)
    assert result.summary["format"] == result.data.format == 2
    for path in "again/scenario.toml", wsnsim.new("copy", "scenario.toml"):
        assert "\nformat = 2 " in Path(path).read_text(encoding="utf-8")


def test_migrations_run_from_the_stored_format_on():
    steps = {1: lambda content: content | {"score": content["error"]}}
    assert migrate("it", {"format": 1, "error": 3}, steps) == {"format": 2, "error": 3, "score": 3}
    assert migrate("it", {"format": 2, "error": 3}, steps) == {"format": 2, "error": 3}
    with pytest.raises(wsnsim.InputError, match=r"it has format 3.*upgrade wsnsim"):
        migrate("it", {"format": 3}, steps)
