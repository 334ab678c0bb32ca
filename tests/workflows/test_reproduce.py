"""`reproduce`, on the bundled studies made small, and its verdicts on made-up figures."""

import shutil
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tomlkit
from support import run

import wsnsim
from wsnsim.results.storage.ownership import LEDGER
from wsnsim.scenario.bundled import bundled_files
from wsnsim.workflows.paper import judge_fall
from wsnsim.workflows.sweeps.study import read_study

FIELD = {"duration": 100.0, "site.cell": 4.0, "nodes.count": 12, "radio.range": 9.0}
FIELD |= {"nodes.connect_range": 9.0, "record.snapshots": [4.0, 100.0]}


@pytest.mark.parametrize("name", bundled_files("studies"))
def test_a_bundled_study_is_sound(name):
    study = read_study(name, {}, {}, {}, {})
    assert len({case.fingerprint for case in study.cases}) == len(study.cases)
    assert len(study.seeds) > 1


@pytest.mark.parametrize(
    ("factors", "paper", "verdict"),
    [
        ([0.84, 0.85, 0.86], 0.15, "agrees"),
        ([0.49, 0.5, 0.51], None, "agrees"),
        ([0.49, 0.5, 0.51], 0.15, "differs in size"),
        ([0.5, 0.9, 1.3], 0.15, "not shown"),
        ([0.5], 0.15, "not shown"),
        ([1.19, 1.2, 1.21], 0.15, "disagrees"),
    ],
)
def test_a_verdict_follows_from_the_interval(factors, paper, verdict):
    before = np.array([3.0, 5.0, 4.0])[: len(factors)]
    assert judge_fall("", "", before, before * factors, paper).verdict == verdict


@pytest.mark.slow
def test_the_figures_and_the_page_with_and_without_birds(monkeypatch):
    small = {}
    for name, path in bundled_files("studies").items():
        table = tomllib.loads(path.read_text(encoding="utf-8"))
        table["set"] = table.get("set", {}) | (FIELD if "seeds" in name else {"duration": 5.0})
        small[name] = Path(f"{name}.toml")
        small[name].write_text(tomlkit.dumps(table), encoding="utf-8")
    monkeypatch.setattr("wsnsim.workflows.paper.bundled_files", lambda _: small)
    monkeypatch.setitem(wsnsim.fit.__kwdefaults__, "runs", 1)

    with ThreadPoolExecutor(1) as executor:
        done = wsnsim.reproduce("out", repeats=2, executor=executor)
    verdicts = done.claims.groupby("part").verdict.apply(list)
    assert verdicts["Figure 3"] == verdicts["Table 1"] == ["skipped"]
    assert verdicts["Theorem 1"] == ["disagrees"]
    assert verdicts["Theorem 2"] == ["disagrees", "agrees"]
    assert "Zenodo record 5017538" in str(done)
    page = Path("out/report.html").read_text(encoding="utf-8").partition("<body")[2]
    assert "Zenodo record 5017538; give it with <code>birds</code>" in page and "`" not in page
    assert " °F at 4 s" in page and " degF" not in page
    assert page.count('<img tabindex="0"') == 4
    drawn = {path.stem for path in Path("out").glob("*.png")}
    assert drawn == {"figure-1", "figure-2", "figure-4", "lemma-2"}
    errors = pd.read_csv("out/studies/size/runs.csv").groupby("variant").ensemble_error.mean()
    last = done.points[done.points.part == "Figure 4(a)"].iloc[-1]
    assert last.x == 150
    assert last["mean"] == pytest.approx(errors["150 nodes"] / errors["5 nodes, no penalty"])
    assert "nodes go from 5 to 150" in str(done) and "λ goes from 99 to 9,999" in str(done)

    random = np.random.default_rng(0)
    birds = pd.DataFrame({"<b>": random.normal(size=600), "species": np.arange(600) % 15})
    birds["FID"] = 2 * birds["<b>"] + random.normal(size=600)
    # The executor is shut, so no run can be done again.
    done = wsnsim.reproduce("out", birds=birds, predictors=["<b>"], repeats=2, executor=executor)
    row = done.claims.set_index("part").loc["Figure 3"]
    assert row.verdict == "agrees" and "600 rows" in row.note
    assert Path("out/figure-3.png").exists()
    assert pd.read_csv("out/table-1.csv").gls[1] == pytest.approx(2, abs=0.15)
    assert "<td>&lt;b&gt;</td>" in Path("out/report.html").read_text(encoding="utf-8")

    shutil.copytree("out", "unlisted", ignore=shutil.ignore_patterns(LEDGER))
    for folder in Path("out"), Path("unlisted"):
        (folder / "studies/size/notes.txt").touch()
        run(out=folder, force=True)
        left = {path.name for path in folder.rglob("*")} - {LEDGER, "studies", "size", "notes.txt"}
        assert left == {"result.nc", "summary.json", "nodes.csv", "scenario.toml"}
        assert (folder / "studies/size/notes.txt").exists()


def test_a_wrong_bird_table_or_a_full_folder_is_refused_before_any_run(cli):
    Path("birds.csv").write_text("distance,species\n1,a\n")
    outcome = cli("reproduce", "--out", "out", "--birds", "birds.csv")
    assert outcome.exit_code == 2 and "FID" in outcome.output
    assert not Path("out/studies").exists()
    assert "holds other work" in cli("reproduce", "--out", ".").output
