"""Sites, layouts and links, against counting and all pairs."""

import json
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.spatial.distance import pdist, squareform
from support import at, run, run_quietly

import wsnsim
from wsnsim.geometry.layouts import LAYOUTS
from wsnsim.geometry.site import Site
from wsnsim.radio.propagation.neighbours import joining_range, links_within

HOLED = "POLYGON((0 0, 10 0, 10 10, 0 10, 0 0), (4 4, 6 4, 6 6, 4 6, 4 4))"


def lay_out(layout, outline, count, seed=0):
    return LAYOUTS[layout](Site(outline, 0.25), count, np.random.default_rng(seed))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_hole_is_not_scored_and_holds_no_sensor(layout):
    keys = {"site": {"outline": HOLED}, "nodes.count": 300, "nodes.layout": layout}
    result = run(keys | {"duration": 1, "protocol.step": None})
    data = result.data
    assert result.summary["cells"] == data.truth.count() == data.estimate[-1].count() == 96
    assert data.truth.sel(x=slice(4, 6), y=slice(4, 6)).isnull().all()
    assert not ((abs(data.node_x - 5) < 1) & (abs(data.node_y - 5) < 1)).any()
    error = np.sqrt(np.nansum((data.estimate[-1] - data.truth) ** 2))
    assert result.summary["ensemble_error"] == pytest.approx(error)


def test_a_point_on_the_outline_is_inside_and_one_in_a_hole_is_not():
    slanted = "POLYGON((0 0, 9 0, 9 3, 0 0))"
    edge = at({1: (0, 0), 2: (0.3, 0.1), 3: (2.1, 0.7), 4: (9, 1)}, 9, site={"outline": slanted})
    assert run(base=edge).summary["nodes"] == 4
    with pytest.raises(
        wsnsim.InputError, match=r"1 node outside .*\(pond\), the first at \(5, 5\)"
    ):
        run(base=at({"bank": (4, 5), "pond": (5, 5)}, 9, site={"outline": HOLED}))


@pytest.mark.parametrize(
    ("outline", "complaint"),
    [
        ("POLYGON((0 0, 10 10, 10 0, 0 10, 0 0))", r"self-intersection at \(5, 5\)"),
        ("POLYGON((0 0, 10 0, 10 10))", "not WKT or GeoJSON"),
        ("POLYGON((0 0, 10 0, nan 10, 0 0))", "not a finite number"),
        ("LINESTRING(0 0, 1 1)", "holds no polygon"),
        ("POLYGON EMPTY", "holds no polygon"),
        ("nowhere.wkt", "no such file"),
    ],
)
def test_a_bad_outline_is_refused(outline, complaint):
    with pytest.raises(wsnsim.InputError, match=f"site.outline = .*{complaint}"):
        wsnsim.check({"site": {"outline": outline}})


def test_an_outline_is_the_same_as_text_or_in_a_file():
    geometry = json.loads(shapely.to_geojson(shapely.from_wkt(HOLED)))
    feature = {"type": "Feature", "properties": {}, "geometry": geometry}
    Path("a.geojson").write_text(
        json.dumps({"type": "FeatureCollection", "features": [feature], "crs": "metres"})
    )
    Path("b.wkt").write_text(HOLED + "\r\n", encoding="utf-16")
    keys = {"nodes.connected": False, "duration": 0}
    results = [run_quietly(keys | {"site": {"outline": o}}) for o in (HOLED, "a.geojson", "b.wkt")]
    assert all(result.data.equals(results[0].data) for result in results)

    Path("a.geojson").write_text(
        json.dumps({"type": "FeatureCollection", "features": [feature] * 2})
    )
    twice = run_quietly(keys | {"site": {"outline": "a.geojson", "crs": "metres"}})
    assert twice.summary["cells"] == 96
    assert "site.outline: the outline is the union of 2 polygons" in twice.summary["inferred"]


def test_a_ten_by_ten_grid_at_its_own_spacing_has_180_links():
    keys = {"site": {"width": 1, "height": 1}, "nodes": {"count": 100, "layout": "grid"}}
    assert wsnsim.check(keys | {"radio": {"range": 0.1}}).links == 180


@pytest.mark.parametrize("offset", [(0, 0), (500_000, 5_400_000)])
def test_a_utm_offset_changes_no_link(offset):
    points = {
        10 * i + j: (offset[0] + i * 0.1, offset[1] + j * 0.1) for i in range(10) for j in range(10)
    }
    assert wsnsim.check(at(points, 0.1)).links == 180


def test_hex_nodes_have_six_neighbours_at_one_distance():
    points = lay_out("hex", shapely.box(0, 0, 20, 20), 150)
    apart = squareform(pdist(points))
    inner = np.abs(points - 10).max(axis=1) < 6
    assert (np.isclose(apart, pdist(points).min()).sum(axis=1)[inner] == 6).all()


def test_poisson_disk_nodes_keep_their_distance():
    assert pdist(lay_out("poisson-disk", shapely.box(0, 0, 30, 10), 300)).min() >= 0.75


def test_random_nodes_are_uniform():
    x, y = lay_out("random", shapely.Polygon([(0, 0), (10, 0), (10, 5)]), 4000).T
    assert stats.kstest((x / 10) ** 2, "uniform").pvalue > 0.001
    assert stats.kstest(y / (x / 2), "uniform").pvalue > 0.001


@pytest.mark.slow
@given(
    st.lists(st.floats(1, 20), min_size=3, max_size=9),
    st.integers(1, 120),
    st.sampled_from([*LAYOUTS]),
)
def test_every_layout_puts_just_the_count_inside(radii, count, layout):
    angles = np.linspace(0, 2 * np.pi, len(radii), endpoint=False)
    star = shapely.Polygon(np.column_stack([radii * np.cos(angles), radii * np.sin(angles)]))
    points = lay_out(layout, star, count)
    assert len(np.unique(points, axis=0)) == len(points) == count
    assert star.covers(shapely.MultiPoint(points))


POINTS = st.lists(st.tuples(st.integers(0, 12), st.integers(0, 12)), min_size=1, max_size=30)


@given(POINTS, st.integers(0, 8))
def test_links_are_all_pairs_within_range(points, reach):
    pairs = [(i, j) for i in range(len(points)) for j in range(i + 1, len(points))]
    near = [
        [i, j] for i, j in pairs if np.square(np.subtract(points[i], points[j])).sum() <= reach**2
    ]
    links = links_within(0.1 * np.array(points), 0.1 * reach)
    graph = nx.empty_graph(len(points))
    graph.add_edges_from(near)
    assert links.pairs.tolist() == near
    assert links.components == nx.number_connected_components(graph)


@given(POINTS, st.booleans())
def test_the_joining_range_is_the_least_that_connects(points, in_a_line):
    points = np.array(points, float) * (1, 0 if in_a_line else 1)
    ranges = np.unique([0, *pdist(points)])
    least = next(reach for reach in ranges if links_within(points, reach).components == 1)
    assert joining_range(points) == pytest.approx(least)


@pytest.mark.slow
def test_connected_on_request_or_told_the_range_that_would_do():
    keys = {"duration": 0, "nodes.connected": False}
    assert run_quietly(keys, base="paper-field").summary["components"] > 1
    assert run({"duration": 0}, base="paper-field").summary["components"] == 1
    with pytest.raises(wsnsim.InputError, match="none of 2,000 layouts was connected") as caught:
        run({"radio.range": 0.2})
    enough = float(str(caught.value).split("; ")[1].split()[0])
    assert run({"radio.range": enough, "duration": 0}).summary["components"] == 1
