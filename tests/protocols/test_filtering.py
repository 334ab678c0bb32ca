"""The Kalman filter through runs and maps: sources, cycles, clocks, and the fallbacks."""

import numpy as np
import pytest
from pilots import draw, write
from support import run_quietly as run

import wsnsim
from wsnsim.field.truth import GmrfField
from wsnsim.scenario.build.dynamics import split_heat

pytestmark = pytest.mark.slow

HEATER = {"x": 4.0, "y": 4.0, "peak": 28.0, "slope": 1.5, "on": 1_800.0}
ROOM = {
    "duration": 7_200,
    "site": {"width": 12, "height": 12, "cell": 1},
    "field": {"sd": 0.3, "correlation_length": 12, "correlation_time": 20_000},
    "nodes": {"count": 9, "layout": "grid"},
    "sensing": {"kind": "point", "noise": 0.1},
    "timing": {"processing": 120},
    "radio": {"range": 6},
    "protocol": {"kind": "sink"},
    "record": {"every": 700},
}
SNAPSHOT = {"prior.estimator": "snapshot"}


def error(keys):
    return run(keys, base=ROOM).summary["mean_rmse"]


def test_the_terms_of_overlapping_sources_add_up_to_their_heat():
    others = [{"x": 6.0, "peak": 30.0}, {"y": 7.0, "on": 0.0, "off": 3e3}, {"x": 5.0, "peak": 15.0}]
    field = GmrfField(sources=[HEATER, *(HEATER | other for other in others)])
    points = np.random.default_rng(0).uniform(0, 12, (300, 2))
    terms = split_heat(field, points)
    for now in np.array([0, 2_000, 4_000]) * 10**9:
        on = [term for term in terms if all(source.is_on(now) for source in term.sources)]
        expected = field.heat(points, [source for source in field.sources if source.is_on(now)])
        found = sum(term.strength * term.shape(points) for term in on)
        np.testing.assert_allclose(found, expected, atol=1e-9)


@pytest.mark.parametrize("more", [{}, {"site.ceiling": 3.0}], ids=["flat", "heights"])
def test_a_stated_source_adds_little_error(more):
    heated = more | {"field.sources": [HEATER]}
    assert error(heated) < 1.2 * error(more) < 0.7 * error(heated | SNAPSHOT)


def test_a_source_that_no_sensor_feels_is_not_known():
    keys = {"field.sources": [HEATER | {"radius": 1.0}], "nodes.count": 1}
    data, plain = run(keys, base=ROOM).data, run({"nodes.count": 1}, base=ROOM).data
    assert (data.truth[-1] - plain.truth[-1]).max() > 5
    np.testing.assert_allclose(data.estimate, plain.estimate, atol=1e-4)


@pytest.mark.parametrize("known_mean", [False, True])
def test_the_daily_cycle_is_carried_on_between_reports(known_mean):
    keys = {"timing.processing": 7_200, "duration": 86_400, "prior.known_mean": known_mean}
    calm, sunny = (
        float(run(keys | more, base=ROOM).data.ensemble_rmse.sel(time=slice(3e4, None)).mean())
        for more in ({}, {"field.daily_amplitude": 8})
    )
    assert sunny < 1.2 * calm


@pytest.mark.parametrize("kind", ["sink", "gossip-kriging"])
def test_drifting_clocks_and_more_records_do_no_harm(kind):
    keys = {"protocol.kind": kind, "field.daily_amplitude": 4}
    assert error(keys | {"faults.clock_drift": 2_000}) < 1.05 * error(keys)
    few, many = (run(keys | {"record.every": every}, base=ROOM).data for every in (7_200, 90))
    np.testing.assert_allclose(few.estimate[-1], many.estimate[-1], atol=1e-6)


def test_gossip_among_many_nodes_kriges_snapshots_and_says_so():
    keys = {"protocol.kind": "gossip-kriging", "nodes.count": 100, "duration": 300}
    with_note, chosen = run(keys, base=ROOM), run(keys | SNAPSHOT, base=ROOM)
    assert "snapshot kriging, as 100 nodes are too many" in str(with_note.summary["inferred"])
    np.testing.assert_array_equal(with_note.data.estimate, chosen.data.estimate)


def test_a_map_fills_a_gap_from_both_sides_unless_it_is_told_not_to_or_the_model_is_old():
    points, steps = draw(8, 200)
    rows = 20 + np.cumsum(steps - steps.mean(axis=0), axis=0) / 5
    logged = rows.copy()
    for sensor in range(8):
        logged[30 + 20 * sensor : 37 + 20 * sensor, sensor] = np.nan
    files, options = write(points, logged), {"cell": 4.0, "keep_faults": True}
    model = wsnsim.calibrate(*files, keep_faults=True)
    model.save("model.json")
    assert wsnsim.load_model("model.json").dynamics == model.dynamics != []

    def maps(**more):
        return wsnsim.map_log(*files, **options | {"model": model} | more).data

    smoothed, snapshots = maps(), maps(estimator="snapshot")
    whole = wsnsim.map_log(*write(points, rows), model=model, **options).data.estimate
    errors = [float(((each.estimate - whole) ** 2).mean()) for each in (smoothed, snapshots)]
    assert errors[0] < errors[1] / 2
    np.testing.assert_allclose(smoothed.estimate[:30], snapshots.estimate[:30], atol=1e-4)
    write(points, logged)
    old = maps(model=model.model_copy(update={"dynamics": None}))
    np.testing.assert_array_equal(old.estimate, snapshots.estimate)
    with pytest.raises(wsnsim.InputError, match=r"estimator.*kalman"):
        maps(estimator="kriging")
