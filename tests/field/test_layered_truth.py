"""Made-up truths with heights, rooms and seasons, against closed forms."""

from dataclasses import replace

import numpy as np
import pytest
import shapely
from scipy import special

from wsnsim._core.clock import to_ticks
from wsnsim._core.errors import InputError
from wsnsim._core.time_text import DAY
from wsnsim.field.interpolator import values_at
from wsnsim.field.random_field import unit_sampler
from wsnsim.field.truth import GmrfField
from wsnsim.geometry.rooms import Rooms
from wsnsim.geometry.site import Site

OUTLINE = shapely.box(0, 0, 8, 4)
SITE = Site(OUTLINE, 1.0, layers=(1.0, 3.0))
TWO_ROOMS = Rooms.enclosed_by([shapely.LineString([(4, 0), (4, 4)])], OUTLINE)


def matern(metres, length):
    scaled = np.sqrt(8) * np.maximum(np.abs(metres), 1e-12) / length
    return scaled * special.k1(scaled)


def first_map(field, points, seed=1, rooms=None, site=SITE):
    return next(field.keyframes(site, seed, rooms, np.array(points, float)))[1]


def exact_covariance(model, site, points, monkeypatch):
    """Return the covariance of a sampler, which is linear in the normals that it draws."""
    state = {"next": 0, "lit": 0}

    def one_lit_cell(plan):
        first, state["next"] = state["next"], state["next"] + len(plan.centres)
        return (first + np.arange(len(plan.centres)) == state["lit"]).astype(float)

    monkeypatch.setattr(type(model), "sampler", lambda _, plan: lambda _: one_lit_cell(plan))
    sample, columns = unit_sampler(model, site, points, 1), []
    while not columns or state["lit"] < state["next"]:
        state["next"] = 0
        columns.append(sample())
        state["lit"] += 1
    return np.transpose(columns) @ columns


def test_the_correlation_up_a_mast_is_the_matern_with_the_vertical_length(monkeypatch):
    heights = np.linspace(-2, 6, 41)
    mast = np.column_stack([np.full((41, 2), 0.5), heights])
    one_cell = Site(shapely.box(0, 0, 1, 1), 1.0)
    covariance = exact_covariance(GmrfField(vertical_length=3).model, one_cell, mast, monkeypatch)
    assert np.allclose(covariance.diagonal(), 1)
    assert np.abs(covariance - matern(heights[:, None] - heights, 3)).max() < 0.05


@pytest.mark.slow
def test_a_wall_leaves_its_share_of_the_correlation():
    model = replace(GmrfField(correlation_length=4, across_walls=0.3).model, rooms=TWO_ROOMS)
    sample = unit_sampler(model, SITE.flat, np.array([[2.5, 1.5], [3.5, 1.5], [4.5, 1.5]]), 1)
    covariance, beside = np.cov([sample() for _ in range(2_000)], rowvar=False), matern(1, 4)
    assert covariance.diagonal() == pytest.approx(1, abs=0.1)
    assert covariance[1, [0, 2]] == pytest.approx([beside, 0.3 * beside], abs=0.1)


def test_the_truth_at_a_point_does_not_depend_on_the_others():
    field, point = GmrfField(across_walls=0.5, vertical_length=2), [6.2, 1.1, 2.3]
    alone = first_map(field, [point], rooms=TWO_ROOMS)
    among = first_map(field, [[1, 1, -4], point, [7, 3, 9]], rooms=TWO_ROOMS)
    assert among[1] == pytest.approx(alone[0], abs=1e-12)
    assert first_map(field, [point], seed=2, rooms=TWO_ROOMS) != pytest.approx(alone, abs=1e-3)


def test_a_gradient_and_sources_with_and_without_a_height():
    sources = [
        {"x": 1, "y": 1, "z": 4, "peak": 30, "slope": 1},
        {"x": 7, "y": 3, "peak": 15, "slope": 5},
    ]
    field = GmrfField(sd=0, gradient=0.5, sources=sources)
    points = [[1, 1, 4], [4, 1, 0], [1, 1, -20], [7, 3, 30]]
    assert first_map(field, points) == pytest.approx([30 + 2, 25, 20 - 10, 15 + 15])


def test_seasons_add_to_the_daily_cycle():
    field = GmrfField(sd=0, yearly_amplitude=10, yearly_peak="10 days", daily_amplitude=3)
    days = np.array([0, 10, 10.625, 20.125])
    truth = values_at(lambda: field.keyframes(SITE, 1), np.array([to_ticks(d * DAY) for d in days]))
    yearly, daily = np.cos(2 * np.pi * (days - 10) / 365.25), np.cos(2 * np.pi * (days - 15 / 24))
    assert truth[:, 0] == pytest.approx(20 + 10 * yearly + 3 * daily)


def test_seasons_alone_move_a_field_in_few_steps():
    field = GmrfField(sd=0, yearly_amplitude=10)
    winter = np.array([to_ticks((200 + 365.25 / 2) * DAY)])
    assert field.moves and field.keyframes_in(365 * DAY) < 100
    assert values_at(lambda: field.keyframes(SITE, 1), winter) == pytest.approx(10, abs=0.01)


def test_too_many_levels_are_refused():
    mast = [[1, 1, z] for z in range(1_000)]
    with pytest.raises(InputError, match=r"field.vertical_length = 0.01 m gives .* lengthen it"):
        first_map(GmrfField(vertical_length=0.01), mast, site=Site(OUTLINE, 0.05))
