"""The docs' examples run, their links lead somewhere, and their tables are complete."""

import re
import shlex
from pathlib import Path

import pytest
from examples import BLOCK, run_examples
from support import run_quietly

import wsnsim

ROOT = Path(__file__).parents[2]
PAGES = {
    path.relative_to(ROOT).as_posix().removeprefix("docs/"): (
        path,
        path.read_text(encoding="utf-8"),
    )
    for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
}
REPLAY = {
    "site": {},
    "field": {"kind": "replay", "file": "log.csv", "holdout": ["b"]},
    "nodes": {"file": "nodes.csv"},
    "record.probes": "nodes.csv",
    "radio": {"kind": "802.15.4", "walls": "SRID=4326;LINESTRING(10 59.9999, 10.0001 60.0001)"},
    "faults": {"failures": [{"nodes": ["a"], "at": 1, "reboot": True}]},
    "protocol": {},
}


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:setting protocol.kind drops")
@pytest.mark.parametrize("page", [name for name, (_, text) in PAGES.items() if BLOCK.search(text)])
def test_the_examples_run(page, monkeypatch):
    monkeypatch.syspath_prepend(Path.cwd())
    run_examples(PAGES[page][0])


@pytest.mark.slow
def test_the_readme_gives_a_plan_that_its_next_command_runs(cli):
    """The tutorial plans the same warehouse, so this only judges the layout that it comes with."""
    design, run = re.findall(r"^wsnsim ((?:design|run) [^#\n]*)", PAGES["README.md"][1], re.M)
    assert cli(*shlex.split(f"{design} --evaluate --set design.robust=false")).exit_code == 0
    assert cli(*shlex.split(f"{run} --no-plots")).exit_code == 0
    plan, day = wsnsim.load_plan("out/plan").summary, wsnsim.load_result("out/day").summary
    assert day["components"] == 1 and day["excursions"] > 0
    assert day["lifetime"] == pytest.approx(plan["verified"]["lifetime"], rel=0.05)


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    path, text = PAGES[page]
    for target, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", text):
        file = path.parent / target if target else path
        assert file.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text(encoding="utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w-]", "", h.lower().replace(" ", "-")) for h in headings]


def test_the_architecture_names_only_files_that_exist():
    paths = re.findall(r"`(\w+/[\w/]*(?:\.py)?)`", PAGES["architecture.md"][1])
    folders = [ROOT, *(ROOT / "wsnsim" / name for name in ("", "scenario", "protocols"))]
    assert len(paths) > 40
    missing = {path for path in paths if not any((folder / path).exists() for folder in folders)}
    assert missing == {"wsnsim/bundled"}  # only in the wheel


@pytest.mark.slow
@pytest.mark.parametrize("keys", [{}, REPLAY, {"field.daily_amplitude": 1}])
def test_the_results_page_has_every_variable_and_figure(keys):
    Path("log.csv").write_text("time,a,b\n0,20,21\n20,22,20\n")
    Path("nodes.csv").write_text("id,lon,lat\na,10,60\nb,10.0001,60\n")
    result, text = run_quietly(keys), PAGES["reference/results.md"][1]
    names = [*result.data.data_vars, *result.data.attrs, *result.summary]
    assert [name for name in names if f"`{name}`" not in text] == []
