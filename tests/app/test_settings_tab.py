"""The Settings tab, in a browser."""

import pytest
from browsing import press
from gestures import eventually, stored
from playwright.sync_api import expect

pytestmark = pytest.mark.slow

SMALL = """# Mine
duration = 60  # a minute

[site]
width = 4.0
height = 3.0

[nodes]
count = 4
"""


def field(page, key):
    return page.locator(f'[data-key="{key}"]:visible')


def find(page, key):
    page.get_by_label("Search all settings").fill(key)
    expect(page.get_by_text("Common settings")).to_be_hidden()
    expect(field(page, key)).to_be_visible()
    return field(page, key)


def enter(box, text):
    box.fill(text)
    box.press("Enter")


def choose(page, place, option):
    place.locator(".q-select").first.click()
    page.get_by_role("option", name=option, exact=True).click()


@pytest.fixture
def wait_for(app):
    """Wait until the scenario's file has a value for a dotted key."""
    return lambda key, value: eventually(lambda: stored(app, key), value)


def test_values_are_saved_refused_reset_and_undone(open_app, app, wait_for):
    page = open_app(SMALL, "settings")
    duration, loss = field(page, "duration"), field(page, "radio.loss")
    expect(duration.locator("input")).to_have_value("1 min")
    enter(duration.locator("input"), "1 h 30 min")
    wait_for("duration", "1 h 30 min")
    expect(duration.locator("input")).to_be_focused()
    assert "# Mine" in app.scenario.read_text() and "# a minute" in app.scenario.read_text()

    enter(loss.locator("input"), "<b>2</b>")
    expect(loss.get_by_role("alert")).to_contain_text('"<b>2</b>" is not a number')
    enter(loss.locator("input"), "0.25")
    wait_for("radio.loss", 0.25)
    expect(loss.get_by_role("alert")).to_be_hidden()
    loss.get_by_role("button", name="Reset").click()
    wait_for("radio.loss", None)
    expect(loss.locator("input")).to_have_value("")
    expect(loss.locator("input")).to_be_focused()
    page.get_by_role("button", name="Undo").click()
    expect(loss.locator("input")).to_have_value("0.25")

    choose(page, field(page, "radio.kind"), "802.15.4")
    expect(page.get_by_text("drops radio.loss")).to_be_visible()
    expect(field(page, "radio.tx_power")).to_contain_text("dBm")
    expect(loss).to_be_hidden()


def test_delays_tables_and_files_need_no_toml(open_app, app, wait_for):
    page = open_app(SMALL + "\n[timing]\nprocessing = 5\n", "settings")
    choose(page, field(page, "timing.processing"), "Gamma")
    enter(page.get_by_label("Update interval: Shape"), "4")
    wait_for("timing.processing", {"kind": "gamma", "mean": 5, "shape": 4})

    failures = find(page, "faults.failures")
    failures.get_by_role("button", name="Add").click()
    enter(page.get_by_label("Failures 1: From"), "30 s")
    expect(failures.get_by_role("alert")).to_contain_text("nodes is missing")
    enter(page.get_by_label("Failures 1: Nodes"), "1, 2")
    wait_for("faults.failures", [{"at": 30, "nodes": [1, 2]}])
    failures.get_by_role("button", name="Remove").click()
    wait_for("faults.failures", None)
    expect(failures.get_by_role("button", name="Add")).to_be_focused()

    page.get_by_label("Search all settings").fill("")
    choose(page, field(page, "field.kind"), "raster")
    expect(field(page, "field.file").get_by_role("alert")).to_contain_text("is missing")
    field(page, "field.file").get_by_role("button", name="Choose a file").click()
    grid = {"name": "grid.csv", "mimeType": "text/csv", "buffer": b"20,21,22,23\n" * 3}
    page.locator(".q-dialog input[type=file]").set_input_files(grid)
    wait_for("field", {"kind": "raster", "file": "inputs/grid.csv"})
    assert (app.folder / "inputs/grid.csv").read_bytes() == grid["buffer"]


def test_the_keyboard_alone_finds_a_key_and_goes_through_the_radios(open_app, wait_for):
    page = open_app(SMALL, "settings")
    page.get_by_label("Search all settings").press_sequentially("radio.")
    expect(page.get_by_text("Common settings")).to_be_hidden()
    menu = field(page, "radio.kind").get_by_role("combobox")
    for _ in range(5):
        if not menu.evaluate("it => it === document.activeElement"):
            page.keyboard.press("Tab")
    for kind, own in ("graph", "keep"), ("802.15.4", "cca_threshold"), ("lorawan", "region"):
        expect(menu).to_be_focused()
        page.keyboard.press("ArrowDown")
        option = page.get_by_role("option", name=kind)
        place = option.evaluate("it => [...it.parentElement.children].indexOf(it)")
        # Not by its first letter, which Quasar joins to any that was typed in the last 1.5 s.
        press(page, "Home", *["ArrowDown"] * place)
        expect(menu).to_have_attribute("aria-activedescendant", option.get_attribute("id"))
        page.keyboard.press("Enter")
        wait_for("radio.kind", kind)
        expect(field(page, f"radio.{own}")).to_be_visible()
        expect(page.get_by_role("listbox")).to_be_hidden()


def test_a_broken_scenario_is_mended_and_then_checked(open_app, wait_for):
    page = open_app(SMALL + "base = 9\ncolour = 1\n", "settings")
    page.get_by_role("button", name="Remove nodes.colour").click()
    base = field(page, "nodes.base")  # only building finds this, and its section then unfolds
    expect(base.get_by_role("alert")).to_contain_text("no node has the id 9")
    enter(base.get_by_label("Base station", exact=True), "3")
    expect(page.get_by_text("The scenario can be run")).to_be_visible()
    page.get_by_role("button", name="Check the scenario").click()
    expect(page.get_by_text("4 nodes, 6 links")).to_be_visible()  # the diagonal is the range
