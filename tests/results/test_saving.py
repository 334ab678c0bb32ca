"""Plans, sweeps, models and the other results: saved, loaded again, and drawn from either."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pilots
import pytest

import wsnsim
from wsnsim.field.model import FieldModel

pytestmark = pytest.mark.filterwarnings("ignore::wsnsim.WsnsimWarning")

FORMAT_1 = Path(__file__).parents[1] / "format1"
SMALL = {
    "duration": 1,
    "site.cell": 2,
    "nodes.count": 6,
    "nodes.connected": False,
    "radio.range": 30,
}
ODD_IDS = ["007", "=a", "NA", "b,c"]


def names(paths):
    return [path.name for path in paths]


def plan_of(ids):
    points = {"x": [0.1 + 0.2, 8, 12, 19], "y": [1, 9, 3, 15]}
    pd.DataFrame({"id": ids, **points}).to_csv("nodes.csv", index=False)
    scenario = {
        "duration": 60,
        "site": {"width": 20, "height": 20, "cell": 2},
        "nodes": {"file": "nodes.csv"},
        "sensing": {"kind": "point"},
        "radio": {"range": 30},
        "protocol": {"kind": "sink"},
        "design": {"effort": 0.02},
    }
    return wsnsim.design(scenario, evaluate=True)


def sweep_of(out=None, **options):
    vary = {"radio.loss": [0, 0.5]}
    return wsnsim.sweep(
        "paper-field", out, vary=vary, repeats=2, overrides=SMALL, workers=1, plots=False, **options
    )


@pytest.mark.slow
@pytest.mark.parametrize("ids", [[4, 2, 9, 1], ODD_IDS])
def test_a_plan_is_saved_later_and_runs(ids):
    plan = plan_of(ids)
    Path("nodes.csv").unlink()
    plan.save("plan")
    loaded = wsnsim.load_plan("plan")
    assert isinstance(loaded, wsnsim.Plan)
    assert loaded == plan
    assert repr(loaded) == repr(plan)
    loaded.save("copy")
    assert wsnsim.run("copy").nodes.x_m.tolist() == plan.nodes.x.tolist()


@pytest.mark.slow
def test_a_plan_replaces_other_work_only_by_force():
    plan, other = plan_of([1, 2, 3, 4]), plan_of(ODD_IDS)
    assert plan != other
    plan.save("plan")
    assert names(wsnsim.plot("plan")) == ["plan.png", "report.html"]
    plan.save("plan")
    assert Path("plan/plan.png").exists()
    with pytest.raises(wsnsim.InputError, match="other work"):
        other.save("plan")
    other.save("plan", force=True)
    assert not Path("plan/plan.png").exists()
    assert wsnsim.load_plan("plan") == other


def test_a_damaged_plan_is_refused():
    with pytest.raises(wsnsim.InputError, match=r"design\.json does not exist"):
        wsnsim.load_plan(".")
    shutil.copytree(FORMAT_1 / "plan", "plan")
    Path("plan/positions.csv").write_text("id,x,y,role\n1,0,0,sensor\n")
    with pytest.raises(wsnsim.InputError, match=r"damaged or was edited \(positions\.csv has 1"):
        wsnsim.load_plan("plan")


@pytest.mark.slow
def test_a_sweep_is_saved_later_and_resumes(caplog):
    sweep = sweep_of()
    sweep.save("sweep")
    assert isinstance(sweep, wsnsim.Sweep)
    assert wsnsim.load_sweep("sweep") == sweep
    assert wsnsim.run("sweep/cases/2").summary["node_rmse"] == sweep.runs.node_rmse[2]
    with caplog.at_level("INFO", "wsnsim"):
        assert sweep_of("sweep") == sweep
    assert "4 of 4 runs" in caplog.text

    stored = wsnsim.load_sweep("sweep")
    stored.save("copy")
    assert wsnsim.load_sweep("copy") == sweep
    shutil.rmtree("sweep")
    with pytest.raises(wsnsim.InputError, match="no longer holds"):
        stored.save("late")


@pytest.mark.slow
def test_a_model_is_saved_later_and_drawn():
    log, nodes = pilots.write(*pilots.draw(6, 40))
    model = wsnsim.calibrate(log, nodes)
    model.save("lab.model")
    assert wsnsim.load_model("lab.model") == model
    assert sum(model.variogram.pairs) == 6 * 5 // 2
    assert names(wsnsim.plot("lab.model")) == ["lab-variogram.png"]
    assert names(wsnsim.plot(model, "figures", format="svg")) == ["model-variogram.svg"]
    other = wsnsim.load_model(FORMAT_1 / "model")
    assert isinstance(other, wsnsim.Model)
    with pytest.raises(wsnsim.InputError, match="other work"):
        other.save("lab.model")
    with pytest.raises(wsnsim.InputError, match="is an input"):
        model.save(nodes, force=True)


def test_the_drawn_variogram_is_that_of_the_field():
    field, along = FieldModel(20.0, 2.0, 25.0, 0.09), np.linspace(0, 90, 7)
    covariance = field.covariance(np.zeros((1, 2)), np.column_stack([along, 0 * along]))[0]
    expected = field.nugget + covariance[0] - covariance
    assert field.matern.semivariance(along) == pytest.approx(expected)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "load", "pictures"),
    [
        ("plan", wsnsim.load_plan, ["plan.svg", "budget.svg", "report.html"]),
        ("geojson/plan", wsnsim.load_plan, ["plan.svg", "budget.svg", "report.html"]),
        ("sweep", wsnsim.load_sweep, ["curves.svg", "summary.svg", "tradeoff.svg", "report.html"]),
        ("model", wsnsim.load_model, ["model-variogram.svg"]),
    ],
)
def test_format_1_is_loaded_saved_and_drawn(name, load, pictures):
    old = load(FORMAT_1 / name)
    old.save("copy/")
    assert load("copy") == old
    assert names(wsnsim.plot("copy", format="svg")) == pictures
    if isinstance(old, wsnsim.Plan):
        stored = json.loads((FORMAT_1 / name / "design.json").read_text())
        assert stored.items() <= old.summary.items()
        assert len(old.links) == stored["links"]
        assert "did not check their margins" in repr(old)


@pytest.mark.slow
def test_a_prediction_is_saved_later():
    prediction = wsnsim.predict("paper-field", overrides=SMALL)
    prediction.save("later")
    wsnsim.predict("paper-field", "at-once", overrides=SMALL)
    for name in "prediction.csv", "prediction.json":
        assert Path("later", name).read_bytes() == Path("at-once", name).read_bytes()


def test_what_cannot_be_drawn_is_refused():
    with pytest.raises(wsnsim.InputError, match=r"dict cannot be drawn.*a plan, a sweep"):
        wsnsim.plot({}, "figures")
    with pytest.raises(wsnsim.InputError, match=r"holds none of .*design\.json.*file of a model"):
        wsnsim.plot(".")
    with pytest.raises(wsnsim.InputError, match="leave `node` out"):
        wsnsim.plot(FORMAT_1 / "plan", "figures", node=1)


@pytest.mark.slow
def test_a_sweep_is_not_saved_over_the_plan_that_it_ran():
    plan_of([1, 2, 3, 4]).save("plan")
    before = {path: path.read_bytes() for path in Path("plan").rglob("*") if path.is_file()}
    sweep = wsnsim.sweep("plan", executor=ThreadPoolExecutor(1))
    with pytest.raises(wsnsim.InputError, match="is an input"):
        sweep.save("plan", force=True)
    assert {path: path.read_bytes() for path in before} == before


def test_a_plan_of_format_1_promises_nothing_of_runs():
    text = repr(wsnsim.load_plan(FORMAT_1 / "plan" / "design.json"))
    assert "Kriging's deviation" in text
    assert "over a run" not in text


def test_a_plan_is_not_taken_for_a_scenario_nor_a_date_for_seconds():
    with pytest.raises(wsnsim.InputError, match=r"a Plan is not a scenario.*save it"):
        wsnsim.run(wsnsim.load_plan(FORMAT_1 / "plan"))
    for time in "2024-01-01", np.datetime64("2024-01-01"):
        with pytest.raises(wsnsim.InputError, match="not in seconds from the start"):
            wsnsim.draw_map(wsnsim.load_result(FORMAT_1 / "map"), time=time)
