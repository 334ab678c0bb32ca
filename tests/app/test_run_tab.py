"""The Run tab, in a real browser."""

import json
import re
import shutil
import tomllib

import psutil
import pytest
import xarray as xr
from gestures import button
from PIL import Image
from playwright.sync_api import expect

import wsnsim

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::wsnsim.WsnsimWarning")]

ROOM = """\
duration = "4 h"  # a morning
site = { width = 12.0, height = 8.0, cell = 2.0 }
field = { mean = 20.0, sd = 0.5, correlation_length = 10.0, correlation_time = "4 h" }
nodes = { count = 6, layout = "grid", base = 0 }
sensing = { kind = "point", noise = 0.1 }
timing = { processing = "5 min" }
radio = { range = 30.0 }
protocol = { kind = "sink" }
record = { every = "1 h", frames = 5, snapshots = ["4 h"] }
"""
ENDLESS_SGN = """\
duration = 1e7
site = { width = 4.0, height = 4.0 }
nodes = { count = 4 }
radio = { range = 30.0 }
record = { every = 2000.0, frames = 5 }
"""


def summary_of(folder):
    return json.loads((folder / "summary.json").read_text())


def test_a_failure_and_a_door_are_run_as_the_command_runs_them(app, open_app, cli):
    wsnsim.run(tomllib.loads(ROOM), "first", plots=False)
    app.write({"scenario.toml": ROOM})
    shutil.copytree("first", app.folder / "runs" / "1")  # as if before a restart
    page = open_app(tab="run")
    readout, card = page.get_by_role("timer"), page.get_by_role("group", name="What if")
    expect(readout).to_contain_text("04:00 · RMS error")

    estimate = page.get_by_role("application", name="Estimate")
    expect(estimate.locator("[data-node]")).to_have_count(6)
    expect(card).to_be_visible()
    estimate.press("n")
    page.keyboard.press("n")
    page.keyboard.press("Enter")
    expect(card.get_by_label("Node", exact=True)).to_have_value("1")
    card.get_by_label("From").fill("05:00")
    page.keyboard.press("Enter")
    expect(card.get_by_role("alert")).to_contain_text("lasts 4 hours")
    card.get_by_label("From").fill("02:30")
    page.keyboard.press("Enter")
    expect(card.get_by_role("listitem")).to_contain_text(["Node 1 is down from 02:30"])
    page.get_by_role("application", name="Truth").click()
    expect(card.get_by_label("x (m)")).not_to_have_value("")
    button(card, "Add").click()
    expect(card.get_by_role("listitem").last).to_contain_text("Air at 10 °C enters")
    expect(page.get_by_text("The scenario has changed since this run")).to_be_visible()
    assert "# a morning" in app.scenario.read_text()

    button(page, "Run").click()
    expect(page.get_by_text("Run 1: RMSE over the run")).to_be_visible()
    expect(readout).to_contain_text("down: 1")
    expect(page.get_by_text("wsnsim run runs/2 --out again")).to_be_visible()
    cli("run", str(app.folder), "--out", "again", "--no-plots")
    again, first = wsnsim.load_result("again"), wsnsim.load_result("first")
    xr.testing.assert_equal(wsnsim.load_result(app.folder / "runs" / "2").data, again.data)
    assert summary_of(app.folder / "runs" / "1") == first.summary
    assert again.summary["mean_rmse"] > first.summary["mean_rmse"]
    expect(page.locator(".view-run .verdict")).to_contain_text(f"{again.summary['mean_rmse']:.4g}")
    page.get_by_role("slider").press("PageDown")
    expect(readout).to_contain_text("00:00")
    expect(readout).not_to_contain_text("down")

    with page.context.expect_page() as opened:
        page.get_by_role("link", name="Open the report").click()
    expect(opened.value.locator("canvas").first).to_be_visible()
    opened.value.close()
    button(page, "Save the animation").click()
    with page.expect_download() as download:
        page.get_by_text("As GIF").click()
    with Image.open(download.value.path()) as film:
        assert film.n_frames > 3
    expect(page.locator(".site-map-bar small").first).to_have_text("0")  # the errors' scale

    (app.folder / "runs" / "1" / "result.nc").write_bytes(b"cut short")
    page.reload()
    expect(page.get_by_text("Run 1: It cannot be compared")).to_contain_text("result.nc")
    expect(readout).to_contain_text("04:00 · RMS error")


def test_sgn_is_watched_through_a_reload_and_a_crash_and_a_stop_keeps_it(app, open_app):
    page = open_app(ENDLESS_SGN, "run")
    readout, has_error = page.get_by_role("timer"), re.compile("RMS error")
    expect(page.get_by_text("Press Run to watch")).to_be_visible()
    button(page, "Run").press("Enter")
    expect(readout).to_have_text(has_error)
    for worker in psutil.Process(app.process.pid).children():
        worker.kill()
    expect(page.get_by_role("alert").filter(has_text="died")).to_be_visible()
    expect(readout).not_to_have_text(has_error)

    app.put("runs/1/result.nc", b"cut short")
    button(page, "Run").click()
    expect(readout).to_have_text(has_error)
    expect(page.get_by_text("Run 1: It cannot be compared")).to_be_visible()
    page.reload()
    expect(readout).to_have_text(has_error)
    expect(readout).not_to_have_text(readout.inner_text())
    button(page, "Stop").click()
    expect(page.locator(".view-run .verdict")).to_contain_text("interrupted")
    (folder,) = (each.parent for each in app.folder.glob("runs/*/summary.json"))
    assert summary_of(folder)["stop_reason"] == "interrupted"
    button(page, "Make the report").click()
    expect(page.get_by_role("link", name="Open the report")).to_be_visible()
