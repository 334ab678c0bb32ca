"""What can be said of the pages without a browser: when they are written, and how large."""

import html
import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import shapely
from reports import MARKUP, crowded, small_study, small_sweep
from support import SMALL, run

import wsnsim
from wsnsim.plotting.html.run import run_page
from wsnsim.plotting.html.study import study_page
from wsnsim.plotting.html.sweep import sweep_page
from wsnsim.results.mapping.mapped_log import MappedLog

BOUND = 10_000_000


@pytest.mark.slow
def test_a_report_comes_with_the_pictures_and_goes_with_its_run():
    run(out="out")
    assert not Path("out/report.html").exists()
    assert wsnsim.plot("out")[-1] == Path("out/report.html")
    assert "default-src 'none'" in Path("out/report.html").read_text(encoding="utf-8")
    run({"radio.loss": 0.5}, out="out", force=True)
    assert not Path("out/report.html").exists()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("sizes", "thinned"),
    [
        ((20, 130, 2500, 30), "120 of 130 frames; 18 of 30 recorded nodes' own estimates; 2,000"),
        ((250, 30, 8, 4), "one cell in 4 along each side; 24 of 30 frames."),
    ],
)
def test_a_large_run_is_thinned_to_the_bound_and_says_so(sizes, thinned):
    result = crowded(*sizes)
    long_names = [f"{k}{'🌡' * 99}" for k in range(result.data.sizes["node"])]
    long_names[:30] = map(str, range(min(30, sizes[2])))  # the recorded nodes and the base
    result.data = result.data.assign_coords(node=long_names)
    result.data.attrs["scenario"] *= 1000
    result.data.attrs["outline"] = shapely.Point(10, 10).buffer(10, quad_segs=10_000).wkt
    page = run_page(result)
    assert len(page.encode()) < BOUND
    assert thinned in html.unescape(page)


@pytest.mark.slow
def test_the_node_that_is_asked_for_is_kept_however_many_are_recorded():
    result = crowded(side=40, frames=60, nodes=30, recorded=30)
    for node in 0, 1, 2:
        page = run_page(result, node)
        assert "8 of 30 recorded nodes" in page
        assert str(node) in re.search(r'"mapped":\[(.*?)\]', page)[1].split(",")


@pytest.mark.slow
def test_a_sweep_writes_its_page_and_a_large_one_is_thinned():
    sweep = small_sweep("out")
    assert "3 of 9 runs did not complete" in Path("out/report.html").read_text(encoding="utf-8")

    def copies(table, rows, count):
        picked = table.iloc[np.tile(rows, count)].reset_index(drop=True)
        return picked.assign(case=np.repeat(np.arange(count) + 1, len(rows)))

    large = replace(
        sweep,
        about=sweep.about | {"cases": [{"name": "&" * 500}] * 600},
        runs=copies(sweep.runs, [0, 8], 600),
        summary=copies(sweep.summary, [1], 600),
        curves=copies(sweep.curves, [1] * 400, 70),
    )
    page = sweep_page(large)
    assert len(page.encode()) < BOUND
    assert "60 of 70 cases' curves; 300 of 400 points" in html.unescape(page)
    assert "500 of 600 cases" in page and "This table has 200 of 600 rows" in page


def test_a_sweep_with_no_completed_run_still_has_a_page():
    sweep = small_sweep(variants={"wild": {"protocol.step": 50.0}}, repeats=1)
    assert sweep.runs.stop_detail[0] in html.unescape(sweep._repr_html_())


def test_tables_in_a_notebook_keep_names_as_text():
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(40, 2)), columns=["y", MARKUP]).assign(g=[0, 1] * 20)
    fit = wsnsim.fit(table, "y", [MARKUP], "g", nodes=2, updates=5, runs=2)
    shown = fit._repr_html_()
    assert "<img" not in shown and shown.count(html.escape(MARKUP)) == 1
    prediction = wsnsim.predict(SMALL)
    assert prediction._repr_html_().count("<tr>") == len(prediction.table) + 1


@pytest.mark.slow
def test_the_page_of_a_large_study_is_thinned_to_the_bound_and_says_so():
    small, random = small_study(), np.random.default_rng(0)
    sizes = {"x": 90, "y": 90, "z": 8, "time": 130, "node": 600, "series": 200_000}
    data = small.data.isel({name: np.zeros(size, int) for name, size in sizes.items()})
    names = [*small.data.node.values, *(f"{k}{'🌡' * 99}" for k in range(594))]
    axes = {name: np.arange(float(sizes[name])) for name in ("x", "y", "z", "time")}
    data = data.assign_coords(node=names, **axes).assign_attrs(cell=1.0)
    data.overall_chance[:] = random.random(data.overall_chance.shape) ** 20
    data.series_id.attrs["labels"] = json.dumps(names)
    data["series_id"] = data.series_id.copy(data=np.arange(200_000) * 600 // 200_000)
    data.attrs["walls"] = shapely.MultiLineString(list(random.uniform(0, 90, (3000, 9, 2)))).wkt
    page = study_page(MappedLog(data, {}))
    assert len(page.encode()) < BOUND
    assert "500 of 600 sensors; 120 of 500 sensors' own graphs; 6 of 8 layers" in html.unescape(
        page
    )
