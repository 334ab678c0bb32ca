"""Made-up fields that change in time."""

import numpy as np
import pytest
from support import SMALL, flat, readings_of, run

import wsnsim

HOUR, DAY = 3600, 86_400
SLOW = {
    "duration": 2 * DAY,
    "site": {"width": 4, "height": 3, "cell": 1},
    "nodes": {"count": 1},
    "sensing": {"kind": "point", "noise": 0},
    "timing": {"processing": 600},
    "record": {"every": HOUR, "frames": 2},
}
HEATER = {"x": 0.5, "y": 0.5, "peak": 30, "slope": 100}


def test_the_daily_cycle():
    field = {"sd": 0, "daily_amplitude": 5, "daily_peak": 14 * HOUR}
    data = run({"field": field, "record.every": 500}, base=SLOW).data
    assert data.truth.dims == ("time", "y", "x")
    expected = 20 + 5 * np.cos(2 * np.pi * (data.time - 14 * HOUR) / DAY)
    assert float(abs(data.truth - expected).max()) < 0.003


@pytest.mark.slow
def test_the_gmrf_keeps_its_deviation_and_forgets_at_its_rate():
    keys = {"field": {"correlation_time": 100, "correlation_length": 1}, "duration": 20_000}
    truth = flat(run(keys | {"record.every": 25, "site.width": 20}, base=SLOW).data.truth) - 20
    assert truth.std() == pytest.approx(2, rel=0.03)
    for lag in 1, 4, 8:
        correlation = (truth[lag:] * truth[:-lag]).mean() / truth.var()
        assert correlation == pytest.approx(np.exp(-lag / 4), abs=0.03)


def test_it_starts_as_the_still_field_and_does_not_depend_on_the_run():
    still, keys = run().data.truth, {"field.correlation_time": 7}
    moving = run(keys).data.truth
    other = run(keys | {"record.every": 2, "duration": 10, "radio.loss": 0.5}).data.truth
    assert (moving[0] == still).all() and (moving[1] != still).all()
    assert (moving[:11:2] == other).all()


@pytest.mark.parametrize(
    ("schedule", "hours"),
    [
        ({"on": 2 * HOUR}, range(2, 49)),
        ({"off": 2 * HOUR}, range(2)),
        ({"on": HOUR, "off": 3 * HOUR, "period": DAY}, [1, 2, 25, 26]),
        ({"on": 22 * HOUR, "off": HOUR, "period": DAY}, [0, 22, 23, 24, 46, 47, 48]),
        ({"on": 23 * HOUR, "period": DAY}, [23, 47]),
    ],
)
def test_sources_switch_at_the_very_instant(schedule, hours):
    field = {"sd": 0, "sources": [HEATER | schedule]}
    truth = run({"field": field, "record.every": 1800}, base=SLOW).data.truth[:, 0, 0]
    assert truth.values.tolist() == [30 if half // 2 in hours else 20 for half in range(97)]


@pytest.mark.slow
def test_sensors_of_either_kind_read_the_truth_of_their_moment():
    field = {"correlation_time": 70, "daily_amplitude": 9, "sources": [HEATER | {"on": 5}]}
    keys = {"field": field, "timing.processing": 1, "timing.stagger": False}
    data = run(keys).data
    exact = keys | {"sensing": {"noise": 1e-9, "common_gain": 0}}
    readings = [reading for _, reading in readings_of(exact)[0]]
    np.testing.assert_allclose(readings, flat(data.truth)[1:], atol=1e-7)
    np.testing.assert_allclose(
        data.ensemble_error, np.linalg.norm(flat(data.estimate - data.truth), axis=1)
    )
    point = {"nodes": {"count": 12, "layout": "grid"}, "sensing": {"kind": "point", "noise": 0}}
    readings = run(keys | point, base=SMALL | {"protocol": {}}).data.reading
    np.testing.assert_allclose(readings, flat(data.truth), rtol=1e-12)


def test_frames_are_spread_over_the_whole_run():
    frames = run({"field.daily_amplitude": 1, "record.frames": 60}, base=SLOW).data.frame_time
    assert np.diff(frames).max() < 2 * DAY / 40


@pytest.mark.parametrize(
    ("field", "message"),
    [
        ({"correlation_time": 1e-6}, "steps of the field, and the limit is"),
        ({"sources": [HEATER | {"on": 5, "off": 2}]}, r"sources\[0\].off = 2 s is not after on"),
        ({"sources": [HEATER | {"on": 5, "period": 2}]}, "period = 2 s is less than on or off"),
    ],
)
def test_bad_input(field, message):
    with pytest.raises(wsnsim.InputError, match=message):
        run({"field": field})


def test_exact_moments_are_refused():
    with pytest.raises(wsnsim.InputError, match="of a field that stands still"):
        wsnsim.predict(SMALL, overrides={"field.daily_amplitude": 1})
