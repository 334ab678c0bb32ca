"""The pages in a real browser show the numbers of their results."""

import io
import re
from pathlib import Path

import numpy as np
import pytest
from browsing import column, facts, figure, fits, hover, in_view, pixel, resize, settle
from PIL import Image
from playwright.sync_api import expect
from reports import MARKUP, ODD_NAMES, crowded, odd_names, small_study, small_sweep
from support import SMALL, linear, random_model, run, run_quietly

import wsnsim
from wsnsim.plotting.html.plan import plan_page
from wsnsim.plotting.html.run import run_page
from wsnsim.plotting.html.study import study_page
from wsnsim.plotting.html.sweep import sweep_page

pytestmark = pytest.mark.slow

HOLED = "POLYGON((0 0, 6 0, 6 4, 0 4, 0 0), (2 1, 4 1, 4 3, 2 3, 2 1))"


@pytest.fixture(scope="module")
def result():
    keys = {"site": {"width": 6.0, "height": 3.0, "cell": 1.0}, "radio.loss": 0.3}
    keys |= {"field.sources": [{"x": 5.5, "y": 0.5, "peak": 60.0, "slope": 40.0}]}
    return run(keys | {"record.nodes": [2, 5], "energy.battery": 10.0})


def test_hovering_gives_the_results_own_numbers_at_each_frame(visit, result):
    page, data = visit(run_page(result)), result.data
    for frame, x, y in (0, 0.5, 2.5), (2, 5.5, 0.5), (4, 3.5, 1.5):
        page.fill("#time", str(frame))
        shown = hover(page, "estimate", (6, 3), x, y)
        estimate, truth = data.frame_estimate[frame].sel(x=x, y=y), data.truth.sel(x=x, y=y)
        assert float(data.frame_time[frame]) == figure(page.inner_text("#clock"))
        assert float(shown["estimate"].removesuffix(" °C")) == float(f"{estimate:.5g}")
        assert float(truth) == figure(shown["truth"])
        assert float(estimate - truth) == figure(shown["error"])
        rmse = facts(page, "#details")["all nodes, RMSE"]
        assert float(data.frame_node_rmse[frame]) == figure(rmse)


def test_the_menu_of_layers_changes_the_map_under_the_pointer(visit):
    site = {"width": 6.0, "height": 3.0, "cell": 1.0, "layers": [0.5, 2.0, 4.0]}
    result = run({"site": site, "field.gradient": 3.0, "radio.range": 9.0})
    page = visit(run_page(result))
    for height in 4, 0.5:
        page.select_option("#layer", label=f"z = {height} m")
        shown = hover(page, "estimate", (6, 3), 2.5, 1.5)
        assert float(result.data.truth.sel(x=2.5, y=1.5, z=height)) == figure(shown["truth"])
        assert f"(2.5, 1.5, {height}) m" in page.inner_text("#tip")


def test_a_hot_spot_in_the_south_east_is_drawn_bottom_right(visit, result):
    page = visit(run_page(result))
    page.get_by_role("button", name="Field").click()
    corners = [pixel(page, "network", (6, 3), x, y) for y in (0.5, 2.5) for x in (5.5, 0.5)]
    screen = Image.open(io.BytesIO(page.screenshot())).getchannel("G")
    hot, *rest = (screen.getpixel((int(x), int(y))) for x, y in corners)
    assert hot > 240 and max(rest) < 100


def test_it_plays_and_follows_the_keys_and_the_curve(visit, result):
    page, last = visit(run_page(result)), result.data.sizes["frame_time"] - 1
    slider, cursor = page.locator("#time"), page.locator("#curves .cursor")
    at_end = float(cursor.get_attribute("x1"))
    page.keyboard.press("ArrowLeft")
    assert slider.input_value() == str(last - 1)
    assert float(cursor.get_attribute("x1")) < at_end
    in_view(page.locator("#curves svg")).click(position={"x": 60, "y": 100})
    assert slider.input_value() == "0"
    assert float(result.data.ensemble_error[0]) == figure(facts(page, "#tip")["ensemble, φ"])
    page.keyboard.press("Space")
    expect(slider).to_have_value(str(last))
    assert page.inner_text("#play") == "Play"


def test_a_picked_node_shows_its_own_map_links_traffic_and_battery(visit, result):
    page, data, row = visit(run_page(result, 2)), result.data, result.nodes.loc[5]
    assert page.inner_text("#estimate h2") == "Estimate of node 2"
    page.mouse.click(*pixel(page, "network", (6, 3), row.x_m, row.y_m))
    page.fill("#time", "2")
    own = data.node_estimate.sel(recorded_node=5)[2]
    assert page.inner_text("#estimate h2") == "Estimate of node 5"
    shown = hover(page, "estimate", (6, 3), 1.5, 2.5)
    assert float(own.sel(x=1.5, y=2.5)) == figure(shown["estimate"])

    shown = facts(page, "#details")
    assert float(np.sqrt(((own - data.truth) ** 2).mean())) == figure(shown["own RMSE"])
    assert row.messages_sent == figure(shown["messages sent"])
    assert row.messages_received == figure(shown["messages received"])
    assert 100 - 10 * float(data.frame_node_joules[2, 5]) == figure(shown["battery"])
    table = [line.split("\t") for line in page.locator("#links tbody tr").all_inner_texts()]
    assert {int(other) for other, _, _ in table} == set(result.graph()[5])
    for other, to, back in table:
        link = data.link_nodes.values.tolist().index(sorted([5, int(other)]))
        shares = 100 * data.link_delivery.values[link, :: 1 if int(other) > 5 else -1]
        assert (np.floor(10 * shares + 1e-4) / 10).tolist() == [figure(to), figure(back)]

    page.select_option("#node", label="Node 3")
    assert page.inner_text("#estimate h2") == "Ensemble estimate"
    assert "record.nodes" in page.inner_text("#details")


KINDS = {
    "thermometers": {"sensing.kind": "point", "protocol": {"kind": "sink"}},
    "moving": {"field.daily_amplitude": 3.0, "faults": {"failures": [{"nodes": [0], "at": 1}]}},
    "beacon": {"protocol": {"kind": "beacon"}},
    "diverged": {"protocol.step": 1e12},
    "one record": {"duration": 0, "nodes": {"count": 1}},
}


@pytest.mark.parametrize("kind", KINDS)
def test_every_view_of_every_kind_of_run_opens_on_a_narrow_screen(visit, kind):
    result = run_quietly(KINDS[kind])
    page = visit(run_page(result))
    resize(page, 360, 700)
    page.select_option("#node", label="Node 0")
    drawn = page.evaluate(
        """() => [...document.querySelectorAll(".tabs button")].map((button) => {
          button.click();
          return document.querySelector("#curves svg").innerHTML;
        })"""
    )
    assert not re.search("NaN|Infinity|undefined", "".join(drawn) + page.inner_text("main"))
    assert page.locator("canvas").count() == (1 if kind == "beacon" else 3)
    assert facts(page, "#details")["state"] == ("off" if kind == "moving" else "on")
    assert ("partial run" in page.inner_text("main")) == (kind == "diverged")
    assert fits(page)


def test_a_moving_truth_moves_and_a_hole_has_no_values(visit):
    result = run({"site": {"outline": HOLED, "cell": 1.0}, "field.correlation_time": 5.0})
    page = visit(run_page(result))
    for frame in 0, 3:
        page.fill("#time", str(frame))
        truth = result.data.frame_truth[frame].sel(x=0.5, y=3.5)
        assert float(truth) == figure(hover(page, "error", (6, 4), 0.5, 3.5)["truth"])
    hover(page, "error", (6, 4), 3, 2)
    assert page.is_hidden("#tip")


def test_a_linear_model_shows_its_coefficients(visit):
    result = run(base=linear(random_model()))
    rows = visit(run_page(result)).locator(".terms tbody tr").all_inner_texts()
    shown = [[figure(cell) for cell in row.split()[1:3]] for row in rows]
    assert np.column_stack([result.data.estimate[-1], result.data.truth]).tolist() == shown


def test_a_replay_compares_at_its_places_and_names_stay_text(visit):
    result = odd_names()
    page = visit(run_page(result))
    shown = hover(page, "error", (6, 4), 1, 1)
    assert page.inner_text("#tip strong") == f"Place {MARKUP}"
    assert float(result.data.place_truth[-1].sel(place=MARKUP)) == figure(shown["logged"])
    for name in ODD_NAMES:
        page.select_option("#node", label=f"Node {name}")
        assert page.inner_text("#details h2").startswith(f"Node {name} ")
    assert page.text_content("#scenario") == result.data.attrs["scenario"]
    assert page.locator("img").count() == 0


def test_a_thinned_page_still_has_true_values_at_the_places_that_it_names(visit):
    result = crowded(side=150, frames=3, nodes=2100, recorded=1)
    page = visit(run_page(result))
    shown = hover(page, "estimate", (150, 150), 101, 33)
    x, y = map(float, re.findall(r"[\d.]+", page.inner_text("#tip strong")))
    assert abs(x - 101) < 2.5 and abs(y - 33) < 2.5
    assert float(result.data.frame_estimate[-1].sel(x=x, y=y)) == figure(shown["estimate"])
    assert "one cell in 2 along each side; 2,000 of 2,100 nodes" in page.inner_text("#thinned")


@pytest.mark.filterwarnings("ignore:with .* cells for")
def test_a_plan_has_its_map_curve_and_nodes(visit):
    scenario = {key: SMALL[key] for key in ("site", "radio")} | {"sensing": {"kind": "point"}}
    plan = wsnsim.design(scenario, sensors=3, overrides={"design.effort": 0.01})
    page = visit(plan_page(plan))
    shown = hover(page, "plan", (4, 3), 3.5, 0.5)["expected error"]
    assert float(plan.data.uncertainty.sel(x=3.5, y=0.5)) == figure(shown)
    in_view(page.locator("#budget .ensemble circle").first).hover(force=True)
    assert plan.summary["curve"][0]["planned"] == figure(facts(page, "#tip")["planned"])
    for _ in range(2):
        page.locator("#nodes th button").first.click()
    assert page.locator("#nodes td:first-child").all_inner_texts() == ["2", "1", "0"]
    page.emulate_media(media="print")
    settle(page)
    assert page.locator(".drawing canvas:visible").count() == 1 and fits(page)
    page.emulate_media(media="null")


@pytest.mark.filterwarnings("ignore:with .* cells for")
def test_a_scored_layout_has_no_curve_and_its_names_stay_text(visit):
    scenario = odd_names().data.attrs["scenario"]
    Path("layout.toml").write_text(scenario.replace("inputs/", ""), encoding="utf-8")
    page = visit(plan_page(wsnsim.design("layout.toml", evaluate=True)))
    assert page.locator("#nodes td:first-child").all_inner_texts() == ODD_NAMES
    assert page.locator("#budget, img").count() == 0


def test_a_sweep_has_its_bands_differences_and_losses(visit):
    sweep = small_sweep()
    page = visit(sweep_page(sweep))
    assert page.locator("#bytes .series polygon").count() == 2
    page.locator("#cases button").first.click()
    assert page.locator("#bytes .series polygon").count() == 1

    in_view(page.locator("#time svg")).hover(position={"x": 350, "y": 150})
    [(name, shown)] = facts(page, "#tip").items()
    time = figure(page.inner_text("#tip strong").split()[-1])
    [point] = [row for row in sweep.curves.itertuples() if row.case == 2 and row.time == time]
    band = [point.ensemble_error_mean, point.ensemble_error_low, point.ensemble_error_high]
    assert (name, band) == (f"2 {MARKUP}", list(map(figure, re.findall(r"-?[\d.]+", shown))))

    page.get_by_role("button", name="Last nodes' RMSE").click()
    cells = page.locator("#summary tbody tr:visible").nth(1).inner_text().split("\t")
    by_seed = sweep.runs.pivot(index="seed", columns="case", values="node_rmse")
    assert cells[:2] == [f"2 {MARKUP}", "3 of 3"]
    assert by_seed[2].mean() == figure(cells[2])
    assert (by_seed[2] - by_seed[1]).mean() == figure(cells[4])
    interval = sweep.summary.loc[1, ["node_rmse_diff_low", "node_rmse_diff_high"]].tolist()
    assert interval == list(map(figure, cells[5].split(" to ")))
    reasons = page.locator("#losses td:last-child").all_inner_texts()
    assert reasons == sweep.runs.stop_detail.dropna().tolist() and len(reasons) == 3
    resize(page, 360, 700)
    assert fits(page) and page.locator("img").count() == 0


def test_results_in_one_notebook_do_not_clash(visit, result):
    page = visit(f"<meta charset=utf-8>{result._repr_html_()}{odd_names()._repr_html_()}")
    first, second = (page.frame_locator("iframe").nth(k) for k in range(2))
    first.locator("#time").fill("0")
    expect(first.locator("#clock")).to_have_text("0 s")
    expect(second.locator("#clock")).to_have_text("20 s")
    assert page.locator("img, style, script").count() == 0


def test_a_study_is_explored_by_keyboard_and_fits_a_phone_and_paper(visit):
    result = small_study()
    page = visit(study_page(result))
    expect(page.locator("#findings li").first).to_contain_text("1 of 6 sensors read outside")
    assert column(page, "#dropped", 4) == ["99.00"] and column(page, "#gaps", 4) == ["1 h 40 min"]
    assert sorted(column(page, "#sensors", 1)) == sorted(map(str, result.nodes.index))

    # The page opens on the hottest map, and picking a sensor goes to its height.
    page.select_option("#node", "0")
    page.locator("#time").press("ArrowLeft")
    expect(page.locator("#estimate h2")).to_have_text("Temperature at 2024-07-01 02:50, 1 m up")
    expect(page.locator("#picked")).to_contain_text(": 23.90 °C")
    assert "02:00" in page.locator("#curves text").all_text_contents()
    assert page.locator("#curves .limit").count() == 2

    assert column(page, "#excursions", 6) == ["20 min", "1 h 50 min"]
    for expected in ["20 min", "1 h 50 min"], ["1 h 50 min", "20 min"]:
        page.locator("#excursions th button", has_text="Length").press("Enter")
        assert column(page, "#excursions", 6) == expected

    # The last of the greatest maps is that of the lowest layer.
    in_view(page.locator("#spots canvas").last).hover()
    x, y, z = map(float, re.findall(r"-?[\d.]+", page.locator("#tip strong").inner_text()))
    value = float(page.locator("#tip dd").inner_text().split()[0])
    assert (z, value) == pytest.approx(
        (1, result.data.overall_greatest.sel(x=x, y=y, z=z).item()), abs=0.01
    )

    resize(page, 390, 800)
    expect(page.locator("html")).to_have_js_property("scrollWidth", 390)
    sheets = re.findall(rb"/MediaBox \[0 0 (\d+)\S* (\d+)", page.pdf(prefer_css_page_size=True))
    assert set(sheets) == {(b"594", b"841")} and 3 <= len(sheets) <= 7


def test_a_single_moment_has_its_page(visit):
    page = visit(study_page(small_study(end=1, alarm=None)))
    expect(page.locator("#findings")).to_contain_text("No limits were given")
    expect(page.locator("#play")).to_be_hidden()


@pytest.mark.parametrize("folder", ["", "geojson"])
def test_the_results_of_format_1_have_their_pages(visit, folder):
    stored = Path(__file__).parents[1] / "format1" / folder
    result, plan = wsnsim.load_result(stored / "run"), wsnsim.load_plan(stored / "plan")
    page = visit(run_page(result))
    assert column(page, "#all-nodes", 1) == [*map(str, result.nodes.index)]
    assert "The largest error" in page.inner_text("#findings")
    page.locator("#all-nodes td button").first.click()
    assert page.inner_text("#details h2").startswith(f"Node {result.nodes.index[0]} ")
    page = visit(plan_page(plan))
    page.locator(".drawing canvas").focus()
    assert page.inner_text("#tip strong") == f"Node {plan.nodes.index[0]}"
    page = visit(sweep_page(wsnsim.load_sweep(stored / "sweep")))
    assert "case" in page.inner_text("#verdict").lower()
    if not folder:
        page = visit(study_page(wsnsim.load_result(stored / "map")))
        graphs = page.locator(".graphs svg")
        assert page.locator("#sensors tbody tr").count() == graphs.count() == 6
