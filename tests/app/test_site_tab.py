"""The Site tab, in a real browser."""

import io
import json
from functools import partial

import pytest
import shapely
from browsing import press
from gestures import Pointer, enter, eventually, stored, take
from PIL import Image
from playwright.sync_api import expect

import wsnsim

pytestmark = pytest.mark.slow

HALL = """# A hall of our own.
duration = 600

[site]
width = 60.0  # paced out
height = 40.0

[nodes]
count = 6

[sensing]
kind = "point"

[radio]
kind = "802.15.4"
environment = "hall"
"""
BOUNDS = 0, 0, 60, 40


def chosen(page, name):
    expect(page.get_by_role("combobox", name="Shape")).to_have_value(name)


def test_every_kind_of_shape_is_drawn_on_the_grid_and_undone(app, open_app):
    page, key = open_app(HALL), partial(stored, app)
    mouse = Pointer(page, *BOUNDS)
    take(page, "Wall", "type a length")
    mouse.click((10.1, 4.9), (29.9, 5.2))
    page.mouse.move(*mouse.pixel(30.2, 20.1))
    expect(page.locator(".length")).to_have_text(["20 m", "15 m"])
    mouse.click((30.2, 20.1), (30.2, 20.1))
    chosen(page, "Wall 1")
    take(page, "Rack", "both ends")
    mouse.click((40, 10), (55, 10))
    chosen(page, "Rack 1")
    take(page, "Heater", "where it stands")
    mouse.click((50, 30))
    chosen(page, "Heat source 1")
    take(page, "Zone", "more weight")
    mouse.click((5, 25), (15, 35), (15, 35))
    chosen(page, "Zone 1")
    take(page, "Barred area", "no node there")
    mouse.click((20, 25), (30, 25), (25, 35), (20, 25))
    chosen(page, "Barred area 1")

    assert key("site.walls") == "MULTILINESTRING ((10 5, 30 5, 30 20), (40 10, 55 10))"
    assert key("design.mount") == [
        "walls",
        {"name": "Rack 1", "shape": "LINESTRING (40 10, 55 10)"},
    ]
    assert [(it["x"], it["y"]) for it in key("field.sources")] == [(50, 30)]
    assert shapely.from_wkt(key("design.zones")[0]["area"]).equals(shapely.box(5, 25, 15, 35))
    assert key("design.no_mount") == ["POLYGON ((20 25, 30 25, 25 35, 20 25))"]
    drawn = app.scenario.read_text()
    assert "width = 60.0  # paced out" in drawn
    wsnsim.check(app.scenario)

    press(page, *["Control+z"] * 5)
    expect(page.locator("path.shape")).to_have_count(1)
    assert app.scenario.read_text() == HALL
    press(page, *["Control+Shift+z"] * 5)
    expect(page.locator("path.shape")).to_have_count(6)
    assert app.scenario.read_text() == drawn


def test_shapes_are_chosen_moved_reshaped_and_deleted_with_the_mouse(app, open_app):
    page = open_app(HALL + 'walls = "MULTILINESTRING((10 10, 30 10), (41 0, 53 40))"\n')
    mouse = Pointer(page, *BOUNDS)

    def first_wall():
        return shapely.from_wkt(stored(app, "radio.walls")).geoms[0].wkt

    def expect_wall(corners, *lengths):
        eventually(first_wall, f"LINESTRING ({corners})")
        expect(page.get_by_label("x1 (m)")).to_have_value(corners.split()[0])
        expect(page.locator(".site-map-handle")).to_have_count(2 * corners.count(",") + 1)
        expect(page.get_by_label("Length (m)").first).to_have_value(lengths[0])

    mouse.click((15, 10))
    chosen(page, "Wall 1")
    mouse.drag((15, 10), (17.1, 20.1))
    expect_wall("12 20, 32 20", "20")
    mouse.drag((32, 20), (46.8, 20.2))  # onto the slanted wall, and level with its other end
    expect_wall("12 20, 47 20", "35")
    mouse.drag((29.5, 20), (12, 30))  # the handle in its middle makes a corner
    expect_wall("12 20, 12 30, 47 20", "10")
    page.mouse.dblclick(*mouse.pixel(12, 30))
    expect_wall("12 20, 47 20", "35")
    enter(page, "Length (m)", 8.25)
    expect_wall("12 20, 20.25 20", "8.25")

    page.get_by_label("Type").click()
    page.get_by_role("option", name="concrete wall").click()
    eventually(lambda: stored(app, "radio.wall_loss"), {"wall": 5, "concrete wall": 5})
    enter(page, "Loss (dB)", 12)
    eventually(lambda: stored(app, "radio.wall_loss"), {"wall": 5, "concrete wall": 12})
    page.get_by_role("button", name="Delete this shape").click()
    expect(page.locator("path.shape")).to_have_count(2)
    assert stored(app, "radio.wall_loss") == 5


def test_a_site_is_drawn_and_edited_by_keyboard_alone(app, open_app):
    page, key = open_app(HALL), partial(stored, app)
    chosen(page, "Outline")
    enter(page, "Width (m)", 50)
    eventually(lambda: key("site.width"), 50)
    enter(page, "Ceiling (m)", 6)
    eventually(lambda: key("site.ceiling"), 6)

    page.get_by_role("button", name="Rack", exact=True).press("Enter")
    expect(page.locator(".site-map-cursor")).to_be_visible()
    expect(page.locator("output")).to_contain_text(") m")
    x, y = map(float, page.locator("output").inner_text().strip("() m").split(","))
    press(page, "Enter", "ArrowLeft", *"12.25", "Enter")
    chosen(page, "Rack 1")
    press(page, "Escape")
    expect(page.get_by_text("Click a shape to change it")).to_be_visible()
    press(page, "d")
    chosen(page, "Rack 2")
    press(page, "ArrowUp", "ArrowUp", "d")
    chosen(page, "Rack 3")
    racks = [shapely.from_wkt(it["shape"]).bounds for it in key("design.mount")[1:]]
    gap = racks[1][1] - y
    assert racks == [(x - 12.25, y + k * gap, x, y + k * gap) for k in range(3)]
    press(page, "p")
    chosen(page, "Rack 2")
    press(page, "Delete")
    eventually(lambda: [it["name"] for it in key("design.mount")[1:]], ["Rack 1", "Rack 3"])


def test_an_outline_that_crosses_itself_is_refused_and_the_old_one_stays(app, open_app):
    page = open_app(HALL)
    mouse = Pointer(page, *BOUNDS)
    take(page, "Outline", "replaces the present")
    mouse.click((5, 5), (30, 30), (30, 5), (5, 30), (5, 5))
    expect(page.get_by_text("edges that do not cross")).to_be_visible()
    assert app.scenario.read_text() == HALL
    mouse.click((5, 5), (30, 5), (5, 30), (5, 5))
    eventually(lambda: stored(app, "site.outline"), "POLYGON ((5 5, 30 5, 5 30, 5 5))")


def test_a_picture_is_scaled_by_two_points_and_outlives_a_reload(app, open_app):
    page = open_app(HALL)
    mouse = Pointer(page, *BOUNDS)
    Image.new("RGB", (600, 300), "grey").save(png := io.BytesIO(), "PNG")
    file = {"name": "floor.png", "mimeType": "image/png", "buffer": png.getvalue()}
    page.locator(".view-site input[type=file]").set_input_files(file)
    expect(page.get_by_text("Click two points of the picture")).to_be_visible()
    mouse.click((10, 10), (40, 10))  # half of its width
    enter(page, "Distance between the two points (m)", "12,0")
    expect(page.get_by_text("The picture is to scale")).to_be_visible()
    expect(page.get_by_text("replaces the present outline")).to_be_visible()
    bounds = json.loads((app.folder / "edited/backdrop.json").read_text())["bounds"]
    assert bounds == pytest.approx([0, 0, 24, 12], abs=0.15)

    page.reload()
    (left, top), (right, bottom) = mouse.pixel(0, 12), mouse.pixel(24, 0)
    box = page.get_by_alt_text("The picture of the floor plan").bounding_box()
    assert [*box.values()] == pytest.approx([left, top, right - left, bottom - top], abs=4)


def test_a_scenario_with_no_site_says_what_to_do(open_app):
    page = open_app(wsnsim.load_scenario("synthetic").path.read_text())
    expect(page.get_by_text("There is no site to draw")).to_be_visible()
    page.get_by_role("button", name="Open Settings").click()
    expect(page.get_by_role("tab", name="Settings")).to_have_attribute("aria-selected", "true")
