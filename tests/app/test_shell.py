"""The page around the tabs, in a real browser."""

import io
import re
import socket
import tomllib

import psutil
import pytest
from PIL import Image
from playwright.sync_api import expect

pytestmark = pytest.mark.slow

TABS = "site", "nodes", "settings", "plan", "run", "map"


def test_a_bundled_scenario_starts_an_empty_folder_and_undo_takes_it_back(app, open_app):
    page = open_app(files={})
    page.get_by_role("button", name="An office floor").click()
    expect(page.get_by_role("button", name="An office floor")).to_be_hidden()
    assert "office" in app.scenario.read_text()
    page.keyboard.press("Control+z")
    expect(page.get_by_role("button", name="An office floor")).to_be_visible()
    assert not app.scenario.exists()


def test_starting_over_keeps_the_old_site_and_fits_the_new(app, open_app):
    page = open_app(text := "[site]\nwidth = 3000.0\nheight = 2000.0\ncell = 100.0\n")
    scale = page.locator(".leaflet-control-scale")
    expect(scale).to_have_text(re.compile(r"^\d00 m"))
    page.get_by_role("button", name="Start over").click()
    page.get_by_role("button", name="Start drawing").click()
    expect(scale).to_have_text(re.compile(r"^\d m"))
    assert (app.folder / "earlier/1/scenario.toml").read_text() == text


def test_files_are_confirmed_before_they_start_a_site(app, open_app, drop):
    page = open_app(files={})
    files = {"hall.wkt": "POLYGON((0 0, 9 0, 9 9, 0 9, 0 0))", "at.csv": "id,x,y\na,1,1\nb,8,1\n"}
    drop(page, "choose files", files)
    page.get_by_role("button", name="Start with these files").click()
    expect(page.get_by_role("button", name="Start over")).to_be_visible()
    keys = tomllib.loads(app.scenario.read_text())
    assert (keys["site"]["outline"], keys["nodes"]) == (
        "inputs/hall.wkt",
        {"file": "inputs/at.csv"},
    )


def test_a_loggers_file_leads_from_the_start_to_the_map(open_app, drop):
    page = open_app(files={})
    drop(page, "choose files", {"log.csv": "time,a,b\n0,20,21\n60,21,22\n"})
    page.get_by_role("button", name="Start with these files").click()
    expect(page.get_by_text("4 readings of 2 loggers")).to_be_visible()


def test_a_dropped_scenario_stays_as_written_and_finds_its_files(app, open_app, drop):
    page, text = open_app(files={}), '# Hall 3\nnodes.file = "data/at.csv"  # measured\n'
    drop(page, "choose files", {"hall.toml": text, "at.csv": "id,x,y\na,1,1\n"})
    expect(page.get_by_role("button", name="Start over")).to_be_visible()
    assert app.scenario.read_text() == text and (app.folder / "data/at.csv").exists()


def test_a_picture_starts_a_site_that_asks_for_its_scale(open_app, drop):
    page = open_app(files={})
    Image.new("RGB", (60, 20), "grey").save(picture := io.BytesIO(), "PNG")
    drop(page, "choose a picture", {"floor.png": b"no picture"})
    expect(page.get_by_text("cannot be read as a picture")).to_be_visible()
    drop(page, "choose a picture", {"floor.png": picture.getvalue()})
    expect(page.get_by_text("Click two points of the picture")).to_be_visible()
    expect(page.locator(".leaflet-image-layer[src*='files/']")).to_have_js_property(
        "naturalWidth", 60
    )


def test_the_start_works_by_keyboard_in_the_dark_on_a_phone(app, open_app):
    page = open_app(files={})
    page.emulate_media(color_scheme="dark")
    page.set_viewport_size({"width": 390, "height": 700})
    expect(page.locator("body")).to_have_css("background-color", "rgb(17, 20, 24)")
    for name in TABS:
        expect(page.get_by_role("tab", name=name)).to_be_in_viewport(ratio=1)
    reached = []
    while "Start drawing" not in reached:
        assert len(reached) < 20
        page.keyboard.press("Tab")
        reached.append(page.evaluate("document.activeElement.innerText"))
    assert sum("Drop or choose" in text for text in reached) == 2
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="Start over")).to_be_visible()
    assert tomllib.loads(app.scenario.read_text())["site"] == {"width": 30, "height": 20}


def test_no_tab_runs_a_protocols_code_until_it_is_allowed(app, open_app):
    code = "import pathlib, wsnsim\npathlib.Path(__file__).with_name('ran').touch()\n1 / 0"
    page = open_app('protocol.kind = "unseen:Mine"', files={"unseen.py": code})
    for name in TABS:
        page.get_by_role("tab", name=name).click()
        expect(page).to_have_url(re.compile(f"tab={name}$"))
    expect(page.get_by_role("alert").first).to_contain_text("That is Python code")
    assert not (app.folder / "ran").exists()
    page.get_by_role("button", name="Allow this code").click()
    expect(page.get_by_role("alert").first).to_contain_text("ZeroDivisionError")
    assert (app.folder / "ran").exists()


def test_a_change_on_disk_is_announced_and_can_be_undone(app, open_app):
    page = open_app("seed = 1\n", "map")
    app.put("scenario.toml", "seed = -1\n")
    expect(page.get_by_text("scenario.toml changed on disk")).to_be_visible()
    expect(page.get_by_text("scenario.toml has a fault")).to_be_visible()
    page.get_by_role("button", name="Undo").click()
    expect(page.get_by_text("scenario.toml has a fault")).to_be_hidden()
    assert app.scenario.read_text() == "seed = 1\n"


def test_another_start_has_the_work_and_ctrl_c_ends_its_workers(open_app, drop, second_app):
    page = open_app(files={"multiprocessing.py": "raise SystemExit('it ran')"}, tab="map")
    log = "time,id,x,y,temp\n0,a,1,1,20\n0,b,5,2,21\n0,c,3,6,23\n"
    drop(page, "from your loggers", {"log.csv": log})
    expect(page.get_by_text("3 of 3 loggers placed")).to_be_visible()
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with second_app("--port", str(port)) as again:
        assert again.address.startswith(f"http://127.0.0.1:{port}/?token=")
        with page.context.new_page() as other:
            other.goto(f"{again.address}&tab=map")
            expect(other.get_by_text("3 of 3 loggers placed")).to_be_visible()
            other.get_by_role("button", name="Make the study").click()
            stop = other.get_by_role("button", name="Stop", exact=True)
            expect(stop.or_(other.locator("iframe")).first).to_be_visible()  # it may have ended
            children = psutil.Process(again.process.pid).children()
            workers = [each for each in children if "wsnsim.app.worker" in each.cmdline()]
    assert workers and not any(each.is_running() for each in workers)
    assert (again.process.returncode, again.log.read_text()) == (0, "")
