"""The Plan tab, in a real browser."""

import tomllib

import pandas as pd
import pytest
from gestures import button
from playwright.sync_api import expect

import wsnsim

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::wsnsim.WsnsimWarning")]

ROOM = """\
duration = "1 h"
site = { width = 12.0, height = 8.0, cell = 2.0 }
field = { mean = 20.0, sd = 1.0, correlation_length = 10.0 }
nodes = { file = "nodes.csv" }
sensing = { kind = "point", noise = 0.1 }
prior = { estimator = "snapshot" }
timing = { processing = "5 min" }
radio = { range = 30.0 }
protocol = { kind = "sink" }

[design]
effort = 0.005
"""
NODES = {"nodes.csv": "id,x,y,pinned\ndoor,1,1,1\ndesk,2,1,0\n"}


def test_plans_keep_a_pinned_node_and_are_compared_printed_and_taken(app, open_app, cli):
    page = open_app(ROOM, "plan", NODES)
    verdict = page.locator(".view-plan .notice.verdict")
    expect(page.get_by_text("There is no plan yet")).to_be_visible()
    expect(page.get_by_text("The plan keeps 1 pinned node")).to_be_visible()
    page.get_by_label("New sensors").fill("2")
    page.keyboard.press("Enter")
    expect(verdict).to_contain_text("Placed 2 new sensors, and kept 1 existing node")
    cli("design", str(app.folder), "--sensors", "2", "--out", "again")
    first = wsnsim.load_plan(app.folder / "plans" / "1")
    assert first == wsnsim.load_plan("again")
    assert (
        first.nodes.loc["door", ["x", "y"]].tolist() == [1, 1] and "desk" not in first.nodes.index
    )

    page.get_by_role("radio", name="The cheapest plan").press("Enter")
    button(page, "Plan").click()
    expect(page.get_by_role("alert").filter(has_text="No requirement is stated")).to_be_visible()
    page.get_by_role("textbox", name="Largest error").fill("0.6")
    page.get_by_role("textbox", name="Least delivery").fill("99")
    button(page, "Plan").click()
    expect(page.get_by_text('"Least delivery" is not saved')).to_be_visible()
    button(page, "Reset: Least delivery").click()
    button(page, "Plan").click()
    expect(verdict).to_contain_text("The plan meets its requirement")
    second = wsnsim.load_plan(app.folder / "plans" / "2")
    assert wsnsim.load_plan(app.folder / "plans" / "1") == first

    page.reload()
    with page.context.expect_page() as opened:
        page.get_by_role("link", name="Installer's sheet").click()
    expect(opened.value.locator("#nodes tbody tr")).to_have_count(len(second.nodes))
    opened.value.close()
    button(page, "Use this plan").click()
    expect(page.get_by_text("now has the nodes of Plan 2")).to_be_visible()
    file = app.folder / tomllib.loads(app.scenario.read_text())["nodes"]["file"]
    taken = pd.read_csv(file, index_col="id")
    assert taken[["x", "y"]].to_numpy().tolist() == second.nodes[["x", "y"]].to_numpy().tolist()
    assert taken.index[taken.pinned > 0].tolist() == ["door"]
    assert (app.folder / "nodes.csv").read_text() == NODES["nodes.csv"]

    page.get_by_label("Compare with").click()
    page.get_by_role("option", name="Plan 1").click()
    expect(page.get_by_role("application")).to_have_count(2)
    sensors = [str(each.summary["sensors"]) for each in (first, second)]
    expect(page.get_by_role("row", name="Sensors").get_by_role("cell")).to_contain_text(sensors)


def test_a_refusal_says_why_and_a_search_outlives_a_reload_and_keeps_its_best(app, open_app):
    page = open_app(ROOM.replace("0.005", "100.0") + "spacing = 3.0\n", "plan", NODES)
    page.get_by_label("New sensors").fill("90")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert").filter(has_text="design.spacing")).to_be_visible()

    page.get_by_label("New sensors").fill("4")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Trying 5 sensors")).to_be_visible()
    page.reload()
    expect(page.get_by_role("application", name="The layout so far")).to_be_visible()
    button(page, "Stop and keep the best").click()
    expect(button(page, "Use this plan")).to_be_visible()
    expect(page.locator(".notice:visible", has_text="The design was cut short")).to_have_count(1)
    plan = wsnsim.load_plan(app.folder / "plans" / "1")
    assert plan.is_cut_short and plan.summary["sensors"] == 5
