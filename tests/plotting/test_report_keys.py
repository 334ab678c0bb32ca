"""The pages by keyboard, and after the browser's Back."""

import functools
import re

import pytest
from browsing import facts, figure, press
from playwright.sync_api import expect
from reports import small_study, small_sweep
from support import SMALL, run, run_quietly

import wsnsim
from wsnsim.plotting.html.plan import plan_page
from wsnsim.plotting.html.run import run_page
from wsnsim.plotting.html.study import study_page
from wsnsim.plotting.html.sweep import sweep_page

pytestmark = pytest.mark.slow

TIP = "`${spoken.textContent} at pixel ${tip.checkVisibility() && tip.style.translate}`"
"""What a screen reader is told, and where the tip is shown."""


@pytest.fixture(scope="module")
def result():
    return run({"record.nodes": [2, 5]})


def small_plan():
    scenario = {key: SMALL[key] for key in ("site", "radio")} | {"sensing": {"kind": "point"}}
    return wsnsim.design(scenario, sensors=3, overrides={"design.effort": 0.01})


PAGES = {
    "run": lambda: run_page(run({"record.nodes": [2, 5]})),
    "plan": lambda: plan_page(small_plan()),
    "study": lambda: study_page(small_study()),
    "sweep": lambda: sweep_page(small_sweep()),
}


@functools.cache
def page_of(kind):
    return PAGES[kind]()


@pytest.mark.filterwarnings("ignore:with .* cells for")
@pytest.mark.parametrize("kind", PAGES)
def test_tab_reaches_every_map_and_chart_and_the_keys_read_its_values(visit, kind):
    page = visit(page_of(kind))
    page.evaluate("document.querySelectorAll('details').forEach((each) => (each.open = true))")
    views = page.locator("canvas, svg").all()
    assert len(views) >= 3
    for view in views:
        view.focus()
        press(page, "Shift+Tab", "Tab")
        assert view.evaluate("(view) => view.matches(':focus-visible') && view.ariaLabel")
        tips = {page.evaluate(TIP)}
        for key in "ArrowLeft", "ArrowRight", "ArrowDown":
            press(page, key)
            tips.add(page.evaluate(TIP))
        assert len(tips) > 1 and all(re.search(r": .*\d.* at pixel \d", each) for each in tips)


def test_tab_reaches_the_picture_of_excursions(visit):
    door = {"x": 1.5, "y": 1.5, "peak": 90.0, "slope": 5.0, "on": 5}
    keys = {"sensing.kind": "point", "protocol": {"kind": "sink"}, "field.sources": [door]}
    page = visit(run_page(run_quietly(keys | {"alarm": {"high": 40.0, "within": 5}})))
    page.locator("#events td button").last.focus()
    press(page, "Tab")
    expect(page.get_by_role("img", name="each excursion began")).to_be_focused()


def test_the_keys_read_the_results_own_numbers(visit, result):
    page, data = visit(run_page(result)), result.data
    page.focus("#error canvas")
    press(page, "Shift+ArrowLeft", "Shift+ArrowDown", "ArrowRight", "ArrowUp", "ArrowUp")
    assert page.inner_text("#tip strong") == "(1.5, 2.5) m"
    shown = facts(page, "#tip")
    assert float(data.truth.sel(x=1.5, y=2.5)) == figure(shown["truth"])
    assert float(data.estimate[-1].sel(x=1.5, y=2.5)) == figure(shown["estimate"])
    page.focus("#curves svg")
    press(page, "Home", "ArrowRight")
    time = figure(page.inner_text("#tip strong").split()[-1])
    [error] = {
        value
        for prefix in ("", "frame_")
        for at, value in data[f"{prefix}ensemble_error"].to_series().items()
        if at == time and at > 0
    }
    assert error == figure(facts(page, "#tip")["ensemble, φ"])
    assert page.inner_text("#clock") == "20 s"  # reading moves no frame, and Enter does
    press(page, "Home", "Enter")
    assert page.inner_text("#clock") == "0 s"


def test_space_and_the_arrows_act_on_what_the_keys_gave_the_focus(visit, result):
    page = visit(run_page(result))
    frame, links = page.input_value("#time"), page.locator("#network .tabs button").last
    page.focus("#time")
    press(page, "Tab", "ArrowRight")
    assert page.inner_text("#estimate h2") == "Estimate of node 2"
    press(page, "Tab", "Tab", "Tab", "Space")
    expect(links).to_have_attribute("aria-pressed", "true")
    assert (page.input_value("#time"), page.inner_text("#play")) == (frame, "Play")


@pytest.mark.parametrize("kind", ["run", "study"])
def test_a_control_that_was_only_clicked_leaves_the_keys_to_the_player(visit, kind):
    page = visit(page_of(kind))
    page.fill("#time", "2")
    page.click("#node")
    press(page, "ArrowDown", "Enter")  # in its open list
    node = page.input_value("#node")
    press(page, "ArrowLeft")
    assert (page.input_value("#time"), page.input_value("#node")) == ("1", node) != ("1", "")
    expect(page.locator("#time")).to_be_focused()

    curve = page.locator("#curves .legend button").first
    curve.click()
    press(page, "Space")
    expect(page.locator("#time")).not_to_have_value("1")
    expect(curve).to_have_attribute("aria-pressed", "false")


def test_closing_a_panel_gives_the_focus_back(visit, result):
    page = visit(run_page(result))
    page.focus("#network canvas")
    press(page, "n", "Enter")
    assert page.inner_text("#details h2").startswith("Node 0 ")
    page.get_by_role("button", name="Close").press("Enter")
    expect(page.locator("#network canvas")).to_be_focused()

    name = page.locator("#all-nodes td button").nth(3)
    name.press("Enter")
    expect(page.locator("#details")).to_be_focused()
    page.locator("#links button").first.press("Enter")  # a neighbour replaces the panel
    expect(page.locator("#details")).to_be_focused()
    press(page, "Escape")
    expect(name).to_be_focused()
    assert page.inner_text("#details h2").startswith("The network")


@pytest.mark.parametrize("kind", ["run", "study"])
def test_after_back_the_maps_show_what_the_controls_say(visit, kind):
    page = visit(page_of(kind))

    def state():
        controls = [each.input_value() for each in page.locator("input, select").all()]
        drawn = page.locator("#estimate canvas").evaluate("(canvas) => canvas.toDataURL()")
        return controls, page.inner_text("#clock"), page.inner_text("#estimate h2"), drawn

    opening = state()
    page.select_option("#node", index=2)
    page.fill("#time", "1")
    chosen = state()
    page.goto("about:blank")
    page.go_back()
    assert state() == chosen != opening
    page.reload()
    assert state() == opening
