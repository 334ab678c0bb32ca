"""What the pages say in words and tables, and how they tell times and names."""

import io
import itertools
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from browsing import column, facts, figure, fits, hover, in_view, pixel, resize, settle
from PIL import Image
from reports import small_study, small_sweep
from support import SMALL, run, run_quietly

import wsnsim
from wsnsim.geometry.matern import Matern
from wsnsim.plotting.html.plan import plan_page
from wsnsim.plotting.html.run import run_page
from wsnsim.plotting.html.study import study_page
from wsnsim.plotting.html.sweep import sweep_page

pytestmark = pytest.mark.slow

WRITTEN = """() => {
  const fillText = CanvasRenderingContext2D.prototype.fillText;
  window.written = [];
  CanvasRenderingContext2D.prototype.fillText = function (text, x, y, most) {
    const width = Math.min(this.measureText(text).width, most ?? Infinity);
    if (this.font.startsWith("bold")) written.push([this.canvas, text, x, y - 9, x + width, y]);
    fillText.call(this, text, x, y, most);
  };
}"""
"""Keeps the box of each name that is written on any map from now on."""


@pytest.fixture(scope="module")
def office():
    return run_quietly(base="office")


@pytest.fixture(scope="module")
def office_page(office):
    return run_page(office)


def rows_of(page, table):
    headings = page.locator(f"{table} th").all_text_contents()
    rows = page.locator(f"{table} tbody tr").evaluate_all(
        "(rows) => rows.map((row) => [...row.cells].map((cell) => cell.textContent))"
    )
    return pd.DataFrame(rows, columns=headings)


def sort(page, table, heading):
    page.locator(f"{table} th button", has_text=heading).click()
    return rows_of(page, table)


def frame_labels(page):
    return page.locator("#time").evaluate(
        """(slider) => Array.from({ length: Number(slider.max) + 1 }, (_, frame) => {
          slider.value = frame;
          slider.dispatchEvent(new Event("input"));
          return document.querySelector("#clock").textContent;
        })"""
    )


def test_the_weakest_battery_is_named_and_rounding_ties_no_nodes(visit, office, office_page):
    page, lives = visit(office_page), office.data.node_lifetime.to_series().dropna().sort_values()
    assert facts(page, ".figures")["Least battery life"].endswith(f"node {lives.index[0]}")
    assert f"That of node {lives.index[1]} would follow" in page.inner_text("#findings")
    rows = sort(page, "#all-nodes", "Battery life")
    assert rows["Battery life (days)"].duplicated().any()
    assert rows.Node.tolist() == [*map(str, lives.index), "10"]  # the base is on the mains
    assert rows["Order to run out"].tolist()[:-1] == [str(k + 1) for k in range(len(lives))]
    rows = sort(page, "#all-nodes", "Battery life")
    assert rows.Node.tolist() == [*map(str, lives.index[::-1]), "10"]


def test_batteries_that_are_truly_equal_are_said_to_be(visit):
    result = run({"energy.battery": 1e4})
    result.data.node_lifetime[:] = [9e6] * 3 + [1e7] * 5
    assert "would last 104 days, and so would 2 others" in visit(run_page(result)).inner_text(
        "main"
    )


def test_the_largest_error_has_its_place_and_time_and_can_be_opened(visit, office, office_page):
    data = office.data
    errors = pd.concat(
        (data[f"{k}estimate"] - data[f"{k}truth"]).sel({f"{k}time": slice(2160, None)}).to_series()
        for k in ("", "frame_")
    )
    (time, y, x), error = errors.index[errors.abs().argmax()], errors.iloc[errors.abs().argmax()]
    assert time == 7200 and error < 0  # the server room has just come on
    page = visit(office_page)
    said = f"at 02:00: the estimate at ({x}, {y}) m was {-error:.3g} °C too low"
    assert said in page.inner_text("#findings")
    page.get_by_role("button", name="Show it").click()
    assert page.inner_text("#clock") == "02:00"
    assert page.inner_text("#tip strong") == f"({x}, {y}) m"
    assert error == figure(facts(page, "#tip")["error"])


def test_an_outage_is_told_and_is_not_blamed_on_the_radio(visit, office, office_page):
    page, data = visit(office_page), office.data
    assert "Node 13 was off for 2 h, from 02:30 to 04:30" in page.inner_text("#findings")
    assert rows_of(page, "#events")[["Time", "Event", "Node"]].to_numpy().tolist() == [
        ["02:00", "Warm source came on", "–"],
        ["02:30", "Node failed", "13"],
        ["04:30", "Node rebooted", "13"],
    ]
    links = rows_of(page, "#all-links").set_index("Link")
    assert len(links) == data.link_heard.sum()
    counts = links[["Messages", "Collided", "Too weak"]].replace(",", "", regex=True).astype(int)
    by_radio = 100 * (1 - (counts.Collided + counts["Too weak"]) / counts.Messages)
    assert by_radio.tolist() == [*map(figure, links["Delivered (%)"])]
    noted = links.Note[links.Note != "–"]
    assert len(noted) and all(link.endswith("→ 13") for link in noted.index)
    assert noted.str.endswith("more lost while node 13 was off").all()
    assert sort(page, "#all-links", "Length")["Length (m)"].astype(float).is_monotonic_increasing

    page.locator("#events button", has_text="02:30").click()
    page.locator("#events button", has_text="13").first.click()
    shown = facts(page, "#details")
    assert (shown["state"], shown["off for"]) == ("off", "2 h")
    assert "These shares leave out the 2 h that it was off" in page.inner_text("#details")


def test_readings_and_single_hops_are_not_confused(visit, office, office_page):
    page, summary = visit(office_page), office.summary
    assert summary["readings_delivered"] == summary["readings_reported"]
    assert facts(page, ".figures")["Readings delivered"] == "100%"
    hops = f"{int(1000 * summary['link_delivery_ratio']) / 10:g}%"
    assert re.findall(f"{hops} .*?\\.", page.inner_text("main")) == [
        f"{hops} of single hops arrived."
    ]


def test_frames_have_distinct_labels_and_the_times_of_a_clock(visit, office_page):
    page = visit(office_page)
    labels = frame_labels(page)
    assert sorted(set(labels)) == labels and (labels[0], labels[-1]) == ("00:00", "06:00")
    page.locator("#curves svg").focus()
    page.keyboard.press("Home")
    page.keyboard.press("ArrowRight")
    assert re.fullmatch(r"time: 00:0\d(:\d\d)?", page.inner_text("#tip strong"))


def test_frames_within_one_minute_get_their_seconds(visit):
    keys = {"duration": "3 h", "timing.processing": 600, "field.correlation_time": 3600}
    result = run(keys | {"record": {"every": 1800, "frames": 2, "snapshots": [7200, 7220]}})
    labels = frame_labels(visit(run_page(result)))
    assert {"02:00:00", "02:00:20"} < set(labels) and len(set(labels)) == len(labels)


def test_a_click_on_a_spike_says_which_time_it_opened(visit):
    door = {"x": 1.5, "y": 1.5, "peak": 90.0, "slope": 5.0, "on": "00:58", "off": "01:02"}
    keys = {"duration": "3 h", "timing.processing": 600, "field.sources": [door]}
    result = run(keys | {"record": {"every": 300, "frames": 2, "snapshots": [4500]}})
    assert 3600 not in result.data.frame_time
    page = visit(run_page(result))
    top = page.locator("#curves .ensemble path").evaluate(
        r"""(path) => path.getAttribute("d").slice(1).split("L")
          .map((point) => point.split(",").map(Number)).sort((a, b) => a[1] - b[1])[0]"""
    )
    page.click("#curves svg", position=dict(zip("xy", top, strict=True)))
    assert page.inner_text("#opened") == "Opened 01:15, as this page has no map of 01:00."
    assert page.inner_text("#clock") == "01:15"
    page.keyboard.press("ArrowLeft")
    assert not page.inner_text("#opened")


@pytest.mark.parametrize(
    ("day", "change", "hours"),
    [
        ("2024-03-31", "forward 1 hour at 2024-03-31 02:00", ["01:00", "03:00", "04:00", "05:00"]),
        (
            "2024-10-27",
            "back 1 hour at 2024-10-27 03:00",
            ["01:00", "02:00", "02:00 (again)", "03:00"],
        ),
    ],
)
@pytest.mark.parametrize("kind", ["run", "study"])
def test_times_follow_the_clock_across_summer_time(visit, kind, day, change, hours):
    times = pd.date_range(f"{day} 01:00", periods=19, freq="10min", tz="Europe/Berlin")
    rows = 20 + np.random.default_rng(0).normal(0, 0.3, (19, 4))
    pd.DataFrame(rows, pd.Index(times.map(pd.Timestamp.isoformat), name="time"), [*"abcd"]).to_csv(
        "log.csv"
    )
    Path("nodes.csv").write_text("id,x,y\na,1,1\nb,5,1\nc,1,3\nd,5,3\n")
    if kind == "run":
        scenario = {"field": {"kind": "replay", "file": "log.csv"}, "nodes": {"file": "nodes.csv"}}
        scenario |= {"radio": {"range": 9.0}, "timing": {"processing": 600}}
        record = {"every": 600, "frames": 2, "snapshots": [3600, 7200]}
        page = visit(run_page(run_quietly(base=scenario | {"record": record})))
    else:
        model = wsnsim.Model(unit="degC", matern=Matern(20, 2, 25, 0.09))
        page = visit(study_page(wsnsim.map_log("log.csv", "nodes.csv", model=model, cell=1)))
    assert f"clocks went {change}" in page.inner_text("header")
    expected = [f"{day} {hour}" for hour in hours]
    assert [label for label in frame_labels(page) if label[14:16] == "00"] == expected

    # The curve is on true time, so it neither folds back nor leaps an hour.
    line = page.locator("#curves .ensemble path").get_attribute("d")
    steps = np.diff([float(x) for x in re.findall(r"[ML]([\d.]+),", line)])
    assert steps == pytest.approx([steps[0]] * len(steps)) and steps[0] > 0
    page.locator("#curves svg").focus()
    page.keyboard.press("End")
    for label in expected[:0:-1]:
        assert page.inner_text("#tip strong").endswith(label)
        for _ in range(6):
            page.keyboard.press("ArrowLeft")
    ticks = page.locator("#curves text").all_text_contents()
    assert [tick for tick in ticks if tick.endswith(":00")] == [hour[:5] for hour in hours]


@pytest.fixture(scope="module")
def plan(tmp_path_factory):
    """Six nodes in a huddle, and one near the corner of four cells."""
    file = tmp_path_factory.mktemp("plan") / "nodes.csv"
    huddle = [f"logger-{k},{3 + k % 3 / 4},{3 + k // 3 / 4}\n" for k in range(6)]
    file.write_text("id,x,y\ncorner,12.1,6.1\n" + "".join(huddle))
    scenario = {"site": {"width": 16.0, "height": 10.0, "cell": 1.0}, "radio": {"range": 12.0}}
    scenario |= {"nodes": {"file": str(file)}, "sensing": {"kind": "point"}}
    return wsnsim.design(scenario, evaluate=True, overrides={"design.effort": 0.01})


def open_plan(visit, plan):
    page = visit(plan_page(plan))
    in_view(page.locator("#plan"))
    page.get_by_role("button", name="Map alone").click()
    at = np.array(pixel(page, "plan", (16, 10), 12.1, 6.1))
    page.get_by_role("button", name="With network").click()
    settle(page)
    return page, at


def test_a_planned_node_has_one_figure_and_names_its_neighbours(visit, plan):
    (page, at), tips = open_plan(visit, plan), set()
    around = plan.data.uncertainty.sel(x=[11.5, 12.5], y=[5.5, 6.5]).values.ravel()
    assert np.ptp(around) > 0.001
    for step in itertools.product((-5, 5), repeat=2):
        page.mouse.move(*at + step)
        tips.add(page.inner_text("#tip"))
    [tip] = tips
    assert around[-1] == figure(facts(page, "#tip")["expected error"])
    nearest = plan.links.query("a == 'corner'").nsmallest(4, "distance_m").b
    assert re.findall(r"logger-\d(?= \()", tip) == nearest.tolist() and "and 2 more" in tip


def test_a_node_of_a_run_names_its_neighbours(visit):
    result = run()
    page, node = visit(run_page(result)), result.nodes.loc[5]
    named = hover(page, "network", (4, 3), node.x_m, node.y_m)["neighbours"]
    assert {*map(int, named.split(", "))} == set(result.graph()[5])


def test_picked_links_stand_out_from_any_colour_under_them(visit, plan):
    page, at = open_plan(visit, plan)
    hop = plan.nodes.loc[plan.installation.sends_to["corner"] or "logger-0"]
    x, y = map(int, pixel(page, "plan", (16, 10), (12.1 + hop.x) / 2, (6.1 + hop.y) / 2))

    def greys_across():
        clip = {"x": x, "y": y - 8, "width": 1, "height": 16}
        return np.asarray(Image.open(io.BytesIO(page.screenshot(clip=clip))).convert("L"), int)

    assert greys_across().min() > 70
    page.mouse.click(*at)
    page.mouse.move(0, 0)
    picked = greys_across().ravel()
    core = picked.argmax()
    assert picked[core] > 240 and max(picked[:core].min(), picked[core:].min()) < 70


@pytest.mark.parametrize("width", [1100, 390])
def test_no_name_on_a_map_covers_another(visit, plan, width):
    page = visit(plan_page(plan))
    resize(page, width, 900)
    page.evaluate(WRITTEN)
    page.keyboard.press("Escape")  # which draws every map
    for canvas in page.locator("canvas").all():
        written = canvas.evaluate("(own) => written.filter(([canvas]) => canvas === own)")
        boxes = {name: box for _, name, *box in written}
        assert set(boxes) == set(plan.nodes.index)
        for a, b in itertools.combinations(boxes.values(), 2):
            assert a[2] <= b[0] or b[2] <= a[0] or a[3] <= b[1] or b[3] <= a[1]


def test_the_same_sheets_are_printed_from_a_window_of_any_width(tab, visit):
    source, sheets = study_page(small_study()), []
    for width in 1600, 800, 320:
        resize(tab, width, 800)
        sheets.append(visit(source).pdf(prefer_css_page_size=True).count(b"/MediaBox"))
    assert len(set(sheets)) == 1


def test_a_sweep_opens_with_its_verdict(visit):
    sweep = small_sweep(variants={"slow": {"protocol.step": 1e-4}, "fast": {}}, repeats=6)
    assert "Case 2 (fast), at" in (said := visit(sweep_page(sweep)).inner_text("#verdict"))
    assert "is clearly best" in said
    sweep = small_sweep(variants={"one": {}, "same": {"record.frames": 2}})
    assert visit(sweep_page(sweep)).inner_text("#verdict").startswith("No case is clearly best")


def test_on_a_phone_a_sweep_keeps_numbers_whole_and_names_with_their_figures(visit):
    vary = {
        "timing.processing": [612.125],
        "radio.loss": [0.0625, 0.125],
        "protocol.step": [0.0125],
    }
    scenario = SMALL | {"duration": "3 h", "record": {"every": 1800}}
    scenario["field"] = {"correlation_time": 3600}
    with ThreadPoolExecutor(1) as executor:
        page = visit(sweep_page(wsnsim.sweep(scenario, vary=vary, repeats=2, executor=executor)))
    resize(page, 390, 800)
    broken = page.evaluate(
        r"""() => {
          const walker = document.createTreeWalker(document.querySelector("main"), 4), found = [];
          for (let text; (text = walker.nextNode()); ) {
            for (const { 0: digits, index } of text.data.matchAll(/\d[\d.,]*\d/g)) {
              const range = new Range();
              range.setStart(text, index);
              range.setEnd(text, index + digits.length);
              if (range.getClientRects().length > 1) found.push(digits);
            }
          }
          return found;
        }"""
    )
    assert broken == [] and fits(page)
    pane = page.locator("#summary .scroll:visible")
    assert pane.evaluate("(pane) => pane.scrollWidth <= pane.clientWidth")
    assert "radio.loss=0.0625" in column(page, "#summary", 1)[0]
    assert "02:00" in page.locator("#time text").all_text_contents()
