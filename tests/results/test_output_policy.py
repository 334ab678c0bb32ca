"""No command costs the user an input or a file of their own, and --force leaves no stale file."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pilots
import pytest
from matplotlib.figure import Figure
from support import SMALL, run

import wsnsim
from wsnsim.results.storage.atomic import writing
from wsnsim.results.storage.ownership import LEDGER

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::wsnsim.WsnsimWarning")]

FORMAT_1 = Path(__file__).parents[1] / "format1"
SITE = {
    "duration": 5.0,
    "site": SMALL["site"],
    "sensing": {"kind": "point"},
    "design": {"effort": 0.01},
    "record": {"frames": 2},
}
PLACES = "id,x,y\na,0.5,0.5\nb,2,1.5\nc,3.5,2\n"
RUN = {"result.nc", "summary.json", "nodes.csv", "scenario.toml"}
REFUSED = "will not be replaced.*move or delete"


def contents(folder="."):
    files = (path for path in Path(folder).rglob("*") if path.is_file() and path.name != LEDGER)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def put(path, text="mine"):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)
    return str(path)


def placed(file):
    return SITE | {"nodes": {"file": str(file)}}


def swept(out, scenario=SMALL, **options):
    with ThreadPoolExecutor(1) as executor:
        wsnsim.sweep(scenario, out, executor=executor, **options)


def fitted(out, table=None, **options):
    x = np.arange(12.0)
    table = pd.DataFrame({"y": x + np.sin(x), "x": x, "g": x % 2}) if table is None else table
    wsnsim.fit(table, "y", ["x"], "g", out, nodes=2, updates=5, runs=1, **options)


def pilot():
    return pilots.write(*pilots.draw(5, 3))


WRITERS = {
    "run": lambda out, **o: wsnsim.run(
        placed(put("places.csv", PLACES)), out, overrides={"record.trace": True}, **o
    ),
    "design": lambda out, **o: wsnsim.design(SITE, out, sensors=2, **o),
    "map": lambda out, **o: wsnsim.map_log(*pilot(), out, **o),
    "sweep": lambda out, **o: swept(out, placed(put("places.csv", PLACES)), **o),
    "predict": lambda out, **o: wsnsim.predict(SMALL, out, **o),
    "fit": fitted,
}


@pytest.fixture(scope="module")
def fresh(tmp_path_factory):
    """A folder with what each command writes into a new folder of its name."""
    root = tmp_path_factory.mktemp("fresh")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(root)
        for name, write in WRITERS.items():
            write(name)
    return root


@pytest.fixture
def no_computing(monkeypatch):
    """Fail the test if any command gets as far as its long computation."""
    for name in (
        "api.running.simulate",
        "api.planning.make_plan",
        "workflows.mapping.mapping.map_observations",
        "workflows.calibration.learn_model",
        "workflows.prediction.predicting.predict_errors",
        "workflows.regression.fit_regression",
        "workflows.sweeps.sweeping.dispatch",
    ):
        monkeypatch.setattr(f"wsnsim.{name}", lambda *_, **__: pytest.fail("the work began"))


@pytest.mark.parametrize("command", WRITERS)
def test_each_file_of_the_users_that_is_in_the_way_stops_the_command(command, fresh, no_computing):
    for number, name in enumerate(contents(fresh / command).keys() - {".lock"}):
        put(f"{number}/{name}")
        with pytest.raises(wsnsim.InputError, match=f"{Path(name).name} .*{REFUSED}"):
            WRITERS[command](str(number), force=True)
        assert contents(str(number)) == {name: b"mine"}


@pytest.mark.parametrize("listed", [True, False])
@pytest.mark.parametrize("command", WRITERS)
def test_force_removes_all_of_the_earlier_work_and_nothing_else(command, listed, fresh):
    shutil.copytree(fresh / command, "out")
    if not listed:  # as in format 1
        Path("out", LEDGER).unlink()
    names = {name for other in WRITERS for name in contents(fresh / other)}
    names |= {"inputs/notes.txt", "cases/1/notes.txt", "overview.pdf", "positions.geojson"}
    mine = names - contents("out").keys() - RUN
    for name in mine:
        put(f"out/{name}")
    run(out="out", force=True)
    assert contents("out").keys() == RUN | mine
    assert {contents("out")[name] for name in mine} == {b"mine"}


@pytest.mark.parametrize("command", WRITERS)
def test_every_command_clears_a_run_and_a_sweep(command, fresh):
    shutil.copytree(fresh / ("sweep" if command == "run" else "run"), "out")
    WRITERS[command]("out", force=True)
    assert contents("out").keys() == contents(fresh / command).keys()
    assert all(any(path.iterdir()) for path in Path("out").rglob("*") if path.is_dir())


@pytest.mark.parametrize("kind", ["run", "plan", "map", "sweep"])
def test_force_clears_a_folder_of_format_1(kind):
    shutil.copytree(FORMAT_1 / kind, "out")
    mine = {put(f"out/{name}") for name in ("overview.png", "links.csv", "trace.csv", "inputs/a")}
    if kind != "map":
        put("out/report.html", "<title>Old · wsnsim</title>")
    drawn = {"run": "network.pdf", "plan": "plan.png", "map": "overview.svg", "sweep": "curves.png"}
    Figure().savefig(Path("out", drawn[kind]))
    run(out="out", force=True)
    assert contents("out").keys() == RUN | {name.removeprefix("out/") for name in mine}


def test_force_clears_animations_and_spares_copies_models_and_other_folders(fresh):
    shutil.copytree(fresh / "run", "out")
    shutil.copytree(fresh / "run", "out/other")
    shutil.copy("out/overview.png", "out/best.png")
    wsnsim.animate("out", "out/talk.mp4")
    wsnsim.calibrate(*pilot(), "out/")
    wsnsim.new("out/site", SMALL)
    WRITERS["run"]("out", force=True, plots=False)  # the very same run
    kept = {"best.png", "model.json", "model-variogram.png", "site.toml"}
    assert {name for name in contents("out") if not name.startswith("other/")} == (
        RUN | {"trace.csv", "suspects.csv", "inputs/places.csv"} | kept
    )
    assert contents("out/other") == contents(fresh / "run")


@pytest.mark.parametrize("command", WRITERS)
def test_a_repeat_without_force_removes_nothing(command, fresh, monkeypatch):
    monkeypatch.chdir(fresh)  # the same inputs, by the same paths
    shutil.copytree(command, out := fresh / f"repeated-{command}")
    with writing(out / "talk.mp4") as staged:
        staged.write_text("animated earlier")
    WRITERS[command](out, **({"plots": False} if command in {"run", "map", "sweep"} else {}))
    assert contents(out).keys() == {"talk.mp4", *contents(command)}


def test_a_corrected_plan_survives_the_same_command(fresh, no_computing):
    shutil.copytree(fresh / "design", "out")
    put("out/positions.csv", PLACES)
    for force in False, True:
        with pytest.raises(wsnsim.InputError, match=r"positions\.csv has been changed since"):
            WRITERS["design"]("out", force=force)
    assert Path("out/positions.csv").read_text() == PLACES


def test_a_damaged_result_is_replaced(fresh):
    shutil.copytree(fresh / "run", "out")
    put("out/result.nc", "half")
    run(out="out", force=True)
    assert wsnsim.load_result("out").summary["nodes"] == 8


def linked(make):
    return lambda file: make(Path(file).absolute(), "link.csv") or "link.csv"


@pytest.mark.parametrize("spell", [str, linked(os.symlink), linked(os.link)])
@pytest.mark.parametrize("own", [True, False])
@pytest.mark.parametrize(("command", "name"), [("run", "nodes.csv"), ("design", "positions.csv")])
def test_an_input_is_not_overwritten(command, name, own, spell, fresh, no_computing):
    shutil.copytree(fresh / command, "out") if own else put(f"out/{name}", PLACES)
    scenario, before = placed(spell(f"out/{name}")), contents("out")
    options = {"evaluate": True} if command == "design" else {}
    with pytest.raises(wsnsim.InputError, match=f"{name} is an input"):
        getattr(wsnsim, command)(scenario, "out", force=True, **options)
    assert contents("out") == before


def test_an_input_is_not_removed_with_the_earlier_work(fresh, no_computing):
    shutil.copytree(fresh, ".", dirs_exist_ok=True)
    Path("alias").symlink_to("design")
    before = contents()
    for call in (
        lambda: wsnsim.run("design", "design", force=True),
        lambda: wsnsim.run(placed("design/positions.csv"), "alias", force=True),
        lambda: wsnsim.run("run", "run", overrides={"seed": 5}, force=True),
        lambda: wsnsim.run("sweep/cases/1", "sweep", force=True),
        lambda: wsnsim.design("design", "design", sensors=1, force=True),
        lambda: wsnsim.design(placed("run/inputs/places.csv"), "run", evaluate=True, force=True),
        lambda: wsnsim.predict(
            SMALL | {"nodes": {"file": "design/positions.csv"}}, "design", force=True
        ),
        lambda: swept("design", "design", force=True),
        lambda: wsnsim.map_log(pilot()[0], "map/nodes.csv", "map", force=True),
        lambda: wsnsim.run(SITE | {"prior": {"file": "map"}}, "map", force=True),
        lambda: wsnsim.calibrate(*pilot(), pilot()[0], force=True),
        lambda: wsnsim.fit("fit/residuals.csv", "gls", ["sgn"], "node", "fit", nodes=2, force=True),
        lambda: wsnsim.reproduce("fit", birds="fit/residuals.csv", force=True),
        lambda: wsnsim.new("run/scenario", "run", force=True),
    ):
        with pytest.raises(wsnsim.InputError, match=r"is an input.*write elsewhere"):
            call()
    assert contents() == before


def test_saving_a_result_spares_what_it_came_from(fresh):
    shutil.copytree(fresh / "run", "out")
    shutil.copytree(fresh / "map", "map")
    before = contents("out"), contents("map")
    for result, out in (
        (wsnsim.run(placed("out/nodes.csv")), "out"),
        (wsnsim.map_log(pilot()[0], "map/nodes.csv"), "map"),
    ):
        with pytest.raises(wsnsim.InputError, match=r"nodes\.csv is an input"):
            result.save(out, force=True)
    assert (contents("out"), contents("map")) == before


def test_the_users_own_inputs_folder_stays_theirs():
    for _ in range(2):
        wsnsim.run(placed(put("inputs/places.csv", PLACES)), ".", plots=False, force=True)
    run(out=".", force=True)
    assert Path("inputs/places.csv").read_text() == PLACES


def test_work_is_repeated_from_its_own_copies(fresh):
    shutil.copytree(fresh, ".", dirs_exist_ok=True)
    wsnsim.run("run", "run", plots=False)
    assert contents("run").keys() == contents(fresh / "run").keys()
    wsnsim.map_log(*pilot(), "map", model="map", plots=False, force=True)
    pictures = {"overview.png", "map.gif", "report.html"}
    assert contents("map").keys() == contents(fresh / "map").keys() - pictures


def test_pictures_replace_only_pictures_of_wsnsim(fresh):
    for _ in range(2):
        wsnsim.animate(fresh / "run", "day.gif")
        wsnsim.plot(fresh / "map", ".")
    Path("link.gif").symlink_to("day.gif")
    pilot()
    for name in "holiday.gif", "overview.png", "report.html", "notes.json", "a-variogram.png":
        put(name)
    before = contents()
    for call in (
        lambda: wsnsim.animate(fresh / "run", "holiday.gif"),
        lambda: wsnsim.animate(fresh / "map", "link.gif"),
        *(lambda kind=kind: wsnsim.plot(fresh / kind, ".") for kind in ("run", "map", "sweep")),
        lambda: wsnsim.calibrate(*pilot(), "notes.json", force=True),
        lambda: wsnsim.calibrate(*pilot(), "a.json", force=True),
    ):
        with pytest.raises(wsnsim.InputError, match=REFUSED):
            call()
    assert contents() == before


def test_a_list_that_is_cut_short_or_a_linked_folder_costs_nothing(fresh):
    shutil.copytree(fresh / "run", "out")
    Path("out/inputs").rename("elsewhere")
    Path("out/inputs").symlink_to(Path("elsewhere").absolute())
    with Path("out", LEDGER).open("a") as ledger:
        ledger.write('\n["overvi')
    wsnsim.animate("out", "out/talk.gif")
    run(out="out", force=True)
    assert {path.name for path in Path("out").iterdir()} == RUN | {"inputs", LEDGER}
    assert Path("elsewhere/places.csv").read_text() == PLACES


@pytest.mark.slow
def test_a_sweep_that_grows_keeps_no_figure_of_its_earlier_runs():
    with ThreadPoolExecutor(1) as executor:
        given = {"vary": {"radio.loss": [0, 0.2]}, "executor": executor}
        wsnsim.sweep(SMALL, "grown", **given)
        assert len([*Path("grown").glob("*.png")]) == 3
        wsnsim.sweep(SMALL, "grown", repeats=2, plots=False, **given)
    assert not [*Path("grown").glob("*.png")]
