"""The Nodes tab, in a real browser."""

import pandas as pd
import pytest
from browsing import press
from gestures import Pointer, enter, eventually, take
from playwright.sync_api import expect

import wsnsim

pytestmark = pytest.mark.slow

HALL = """duration = 1800

[site]
width = 60.0
height = 20.0
ceiling = 6.0
cell = 4.0
layers = [1.0, 5.0]

[nodes]
file = "nodes.csv"  # as installed

[sensing]
kind = "point"

[timing]
processing = 300

[radio]
kind = "802.15.4"
tx_power = -20.0
path_loss_exponent = 3.0
walls = "LINESTRING(40 0, 40 20)"
wall_loss = 30.0

[protocol]
kind = "sink"

[design]
effort = 0.01
"""
NODES = """id,x,y,z,role,room
0,5,10,1,base,Office
1,11,10,1,sensor,Store
2,17,10,5,sensor,Store
3,20,15,5,sensor,Dock
"""


@pytest.fixture
def page(open_app):
    page = open_app(HALL, "nodes", {"nodes.csv": NODES})
    expect(page.get_by_text("Connected by")).to_be_visible()
    expect(page.locator("[data-node]")).to_have_count(4)  # the map waits for its styles
    return page


def nodes_of(app, *columns):
    path = app.folder / "edited/nodes.csv"
    return path.exists() and pd.read_csv(path).fillna("")[[*columns]].round(1).values.tolist()


def test_the_map_and_a_split_follow_a_drag_and_end_with_the_figures_of_design(app, page):
    mouse, error = Pointer(page, 0, 0, 60, 20), page.locator(".figure")
    before = error.inner_text()
    raster = "document.querySelector('.leaflet-raster-pane canvas').toDataURL()"
    painted = page.evaluate(raster)
    mouse.drag((20, 15), (50, 15), drop=False)  # behind the wall
    expect(page.get_by_text("The network is split, which cuts off 1 node (3)")).to_be_visible()
    expect(error).not_to_have_text(before)
    assert page.evaluate(raster) != painted
    assert app.scenario.read_text() == HALL
    page.mouse.move(*mouse.pixel(22, 7))
    page.mouse.up()
    expect(page.get_by_label("x (m)")).not_to_have_value("20")
    expect(page.locator(".site-map")).to_have_attribute("aria-busy", "false")

    assert nodes_of(app, "x", "y", "z")[3] == pytest.approx([22, 7, 5], abs=0.21)
    assert nodes_of(app, "room") == [["Office"], ["Store"], ["Store"], ["Dock"]]
    assert (app.folder / "nodes.csv").read_text() == NODES
    assert "# as installed" in app.scenario.read_text()
    plan = wsnsim.design(app.scenario, evaluate=True, progress=False)
    summary, own = plan.summary, plan.links[plan.links.b == 3]
    expect(error).to_have_text(f"{summary['fresh_error']:#.3g} °C")
    words = page.get_by_text(f"Connected by {summary['links']} links in a run")
    expect(words).to_contain_text(f"to rely on for {summary['reliable_links']} pair")
    assert len(own)
    assert {f"{it:.0f} dB" for it in own.margin_db} <= {*page.locator(".margin").all_inner_texts()}

    press(page, "Control+z")
    expect(error).to_have_text(before)
    assert app.scenario.read_text() == HALL


def test_nodes_are_placed_at_any_height_and_on_the_walls_but_not_outside(app, page):
    mouse = Pointer(page, 0, 0, 60, 20)
    take(page, "Add relays", "Click the map to add one")
    enter(page, "At height (m)", 2.4)
    mouse.click((30, 20.8))
    expect(page.get_by_text("Node 4", exact=True)).to_be_visible()
    assert nodes_of(app, "y", "z", "role")[4] == [20, 2.4, "relay"]
    mouse.click((30, 26))
    expect(page.get_by_text("is outside the site")).to_be_visible()
    enter(page, "Height (m)", 7)
    expect(page.get_by_text("use 0 to 6 m")).to_be_visible()
    expect(page.get_by_label("Height (m)", exact=True)).to_have_value("2.4")
    page.get_by_role("button", name="Delete this node").click()
    expect(page.locator("[data-node]")).to_have_count(4)
    assert nodes_of(app, "id") == [[0], [1], [2], [3]]


def test_nodes_are_picked_moved_pinned_added_and_deleted_by_keyboard_alone(app, page):
    page.get_by_role("application").focus()
    press(page, "n", "n", "ArrowRight", "Shift+ArrowUp", "PageUp", "PageUp", "k")
    expect(page.locator("output")).to_have_text("Node 1, a sensor at (11.5, 15, 1.2) m")
    eventually(lambda: nodes_of(app, "pinned"), [[1], [0], [1], [1]])
    press(page, "n", "Delete")
    expect(page.locator("[data-node]")).to_have_count(3)
    page.get_by_role("button", name="Add sensors").press("Enter")
    expect(page.get_by_text("Click the map to add one")).to_be_visible()
    expect(page.get_by_role("application")).to_be_focused()
    press(page, "Enter")
    expect(page.locator("[data-node]")).to_have_count(4)

    page.get_by_role("checkbox", name="Pin 4").press("Space")
    expect(page.get_by_text("4 nodes, 3 pinned")).to_be_visible()
    page.get_by_role("button", name="Delete the unpinned").press("Enter")
    eventually(lambda: nodes_of(app, "id"), [[0], [3], [4]])


def test_a_node_that_the_outline_has_left_outside_can_be_dragged_back(app, open_app):
    page = open_app(HALL, "nodes", {"nodes.csv": NODES.replace("20,15", "20,45")})
    expect(page.locator(".notice.error")).to_contain_text("outside")
    Pointer(page, 0, 0, 60, 20).drag((20, 45), (20, 12))
    expect(page.get_by_text("Connected by")).to_be_visible()
