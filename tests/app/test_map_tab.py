"""From loggers' files to a study, in a real browser."""

import json
import shlex

import numpy as np
import pandas as pd
import pytest
from gestures import enter
from playwright.sync_api import expect

import wsnsim

pytestmark = pytest.mark.slow

LOGS = "files from your loggers"
MEANS = {"attic": 24.0, "cellar": 16.0, "pantry": 19.0, "porch": 21.0}
POSITIONS = "id;x;y\nAttic;2;3\nCellar;18,5;3\nshelf 3;9;12\n"


def export(mean, unit="°C"):
    """Six readings that swing by one degree, as a logger's program might save them."""
    values = mean + np.array([0, 1, 0, -1, 0, 0])
    values = values * 1.8 + 32 if unit == "°F" else values
    rows = (f"17/06/2025 1{k}:00;{value:.1f};55" for k, value in enumerate(values))
    return "\n".join([f"Time;Temp ({unit});RH (%)", *rows]).replace(".", ",")


def row_of(page, logger):
    return page.get_by_role("row").filter(has=page.get_by_role("cell", name=logger, exact=True))


def click_the_map(page):
    page.locator('.site-map:not([data-shown="0"]) .leaflet-container').click()


def test_dropped_files_are_matched_and_placed_and_give_the_commands_study(
    app, open_app, drop, cli, monkeypatch
):
    page = open_app(files={}, tab="map")
    logs = {f"{k}.csv": export(it, "°F" if k == "porch" else "°C") for k, it in MEANS.items()}
    drop(page, LOGS, logs | {"where.csv": POSITIONS, "notes.txt": "Door left open on Monday."})
    expect(page.get_by_text("2 of 4 loggers placed")).to_be_visible()
    expect(row_of(page, "logs/porch.csv")).to_contain_text("°F")
    expect(row_of(page, "logs/notes.txt")).to_contain_text("skipped")
    expect(row_of(page, "cellar")).to_contain_text("15.0 to 17.0 °C")
    expect(row_of(page, "cellar")).to_contain_text("Cellar (by spelling): 18.5, 3")

    page.get_by_label("Or a listed position").click()
    page.get_by_role("option", name="shelf 3").click()
    expect(page.get_by_text("Click the map to place porch")).to_be_visible()
    click_the_map(page)
    expect(page.get_by_text("4 of 4 loggers placed")).to_be_visible()
    page.reload()
    expect(row_of(page, "pantry")).to_contain_text("9, 12")
    page.get_by_label("Highest permitted").fill("24,5")
    page.get_by_role("button", name="Make the study").click()  # with the limit not yet saved
    expect(page.frame_locator("iframe").get_by_text("Temperature mapping study")).to_be_visible()

    ours = wsnsim.load_result(app.folder / "studies/1")
    table = pd.read_csv(app.folder / "studies/1/nodes.csv", index_col="id")
    assert table.mean_degC.tolist() == pytest.approx([*MEANS.values()])
    assert table.hours_above.tolist() == [1, 0, 0, 0]
    assert table.loc["porch", ["x_m", "y_m"]].tolist() == pytest.approx([15, 10], abs=1.5)
    assert (app.folder / "logs/where.csv").read_text() == POSITIONS
    page.get_by_text("The same from the command line").click()
    monkeypatch.chdir(app.folder)
    assert cli(*shlex.split(page.locator(".command").inner_text())[1:], "--no-plots").exit_code == 0
    assert wsnsim.load_result("my-study").data.estimate.equals(ours.data.estimate)


def test_a_file_that_needs_its_columns_stated_says_so_and_is_then_read(app, open_app, drop):
    page = open_app(files={}, tab="map")
    rows = (f"{1750000000 + 60 * k} {n} {20 + n} {30 + k}" for k in range(4) for n in (1, 2))
    drop(page, LOGS, {"<b>x.txt": "\n".join(rows)})
    expect(page.get_by_role("alert")).to_contain_text("no header")
    for label, column in ("Time column", "1"), ("Logger column", "2"), ("Temperature column", "3"):
        page.get_by_label(label).fill(column)
    page.keyboard.press("Enter")
    expect(page.get_by_text("8 readings of 2 loggers")).to_be_visible()
    page.get_by_label("x (m)").fill("1")
    page.get_by_label("y (m)").fill("2,5")
    page.keyboard.press("Enter")
    expect(page.get_by_text("1 of 2 loggers placed")).to_be_visible()
    expect(page.get_by_label("x (m)")).to_be_focused()
    assert (app.folder / "logger-positions.csv").read_text().split() == ["id,x,y", "1,1.0,2.5"]

    page.get_by_label("Lowest permitted").fill("cold")
    page.get_by_role("button", name="Make the study").click()
    expect(page.locator(".q-notification")).to_contain_text("cold")
    assert not (app.folder / "studies").exists()
    page.get_by_role("button", name="Undo").click()
    expect(page.get_by_text("0 of 2 loggers placed")).to_be_visible()


def test_loggers_on_one_mast_have_their_names_apart_and_a_covariate_is_taken(app, open_app):
    places = "id,x,y,z,shade\nlow,5,5,1,0\nhigh,5,5,4,1\nfar,20,9,1,3\n"
    files = {f"{name}.csv": export(20) for name in ("low", "high", "far")}
    draft = json.dumps({"log": [*files], "nodes": "at.csv"})
    page = open_app(tab="map", files=files | {"at.csv": places, "study.json": draft})
    expect(page.locator("[data-node]")).to_have_count(3)
    low, high = page.locator("[data-node=low], [data-node=high]").evaluate_all(
        """(nodes) => nodes.map((it) => it.getBoundingClientRect().y +
          parseFloat(getComputedStyle(it, "::after").translate.split(" ")[1] ?? 0))"""
    )
    assert abs(low - high) >= 11  # the size of their letters

    page.get_by_text("Covariates", exact=True).click()
    enter(page, "Columns or rasters", "shade")
    expect(page.locator(".command")).to_contain_text("--covariates shade")


def test_loggers_are_placed_on_the_site_that_was_drawn(app, open_app):
    files = {"a.csv": export(20), "study.json": '{"log": ["a.csv"]}'}
    page = open_app(
        'site.outline = "POLYGON((100 50, 140 50, 140 70, 100 70, 100 50))"', "map", files
    )
    page.get_by_role("button", name="Use the outline drawn in Site").click()
    expect(page.get_by_text("The study has no outline")).to_be_hidden()
    expect(page.get_by_text("Click the map to place a")).to_be_visible()
    click_the_map(page)
    expect(page.get_by_text("1 of 1 logger placed")).to_be_visible()
    placed = pd.read_csv(app.folder / json.loads((app.folder / "study.json").read_text())["nodes"])
    assert [placed.x[0], placed.y[0]] == pytest.approx([120, 60], abs=2)  # near its middle
