"""Two plans side by side."""

from types import SimpleNamespace

from wsnsim.results.layers import MapLayers, Scale
from wsnsim.results.plans.comparison import compare_figures, compare_maps

YEAR = 31_557_600
SMALL = {
    "unit": "degC",
    "sensors": 10,
    "relays": 1,
    "cost": 1200.0,
    "expected_error": 0.62,
    "worst_error": 0.9,
    "blind_spots": [{}, {}],
    "reliable_links": 12,
    "cut_nodes": [3],
    "verified": {"lifetime": 2 * YEAR, "delivery": 0.97, "detection": None},
}
MET = {"name": "error", "required": 0.5, "figure": 0.4, "low": 0.3, "high": 0.45, "passed": True}


def rows(first, second):
    return {name: cells for name, *cells in compare_figures(first, second)}


def test_each_figure_has_its_difference_from_the_first_plan_to_the_second():
    verified = {"lifetime": 4.5 * YEAR, "delivery": 0.995, "requirements": [MET]}
    large = SMALL | {"sensors": 25, "cost": 3578.0, "expected_error": 0.41, "verified": verified}
    table = rows(SMALL, large)
    assert table["Requirements"] == ["none stated", "1 of 1 met", ""]
    assert table["Sensors"] == ["10", "25", "+15"]
    assert table["Relays"] == ["1", "1", "same"]
    assert table["Cost of the new nodes"] == ["1,200", "3,578", "+2,378"]
    assert table["Expected error"] == ["0.62 degC", "0.41 degC", "−0.21 degC"]
    assert table["Least battery life"] == ["2 years", "4.5 years", "+2.5 years"]
    assert table["Delivery"] == ["97%", "99.5%", "+2.5 points"]
    assert "Detection" not in table and "Requirements" not in rows(SMALL, SMALL)


def test_there_is_no_difference_from_what_was_not_measured_or_has_another_unit():
    stopped = SMALL | {"expected_error": None, "verified": None}
    assert rows(SMALL, stopped)["Expected error"] == ["0.62 degC", "not measured", ""]
    unproven = SMALL | {"verified": {"requirements": [MET, MET | {"passed": False}]}}
    assert rows(SMALL, unproven)["Requirements"][1] == "1 of 2 met, 1 not proven"
    assert rows(SMALL, SMALL | {"unit": "degF"})["Expected error"] == ["0.62 degC", "0.62 degF", ""]


def test_maps_of_one_unit_share_a_scale_that_holds_both():
    def ends(*scales):
        maps = [MapLayers(Scale("expected error", *scale)) for scale in scales]
        plans = [SimpleNamespace(map_layers=lambda _, each=each: each) for each in maps]
        return [(each.scale.low, each.scale.high) for each in compare_maps(*plans)]

    assert ends(("degC", 0.1, 0.5), ("degC", 0.2, 0.9)) == [(0.1, 0.9), (0.1, 0.9)]
    assert ends(("degC", 0.1, 0.5), ("degF", 0.2, 0.9)) == [(0.1, 0.5), (0.2, 0.9)]
