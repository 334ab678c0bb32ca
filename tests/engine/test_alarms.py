"""Which excursions a base knew of, on cases that are worked by hand.

Sensors stand at x = 0.5, 10.5 and 20.5, and read every 600 s. The first is the base.
"""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import wsnsim
from wsnsim.engine.alarms import AlarmWatch
from wsnsim.plotting.html.run import run_page
from wsnsim.results.runs.events import events
from wsnsim.results.runs.excursions import in_time_by_node
from wsnsim.results.runs.words import describe_run

HALL = {
    "duration": 7_200,
    "site": {"width": 21, "height": 1, "cell": 1},
    "field": {"sd": 0.0},
    "prior": {"sd": 1.0},
    "nodes": {"file": "nodes.csv", "base": "base"},
    "sensing": {"noise": 0.0},
    "timing": {"processing": 600, "stagger": False},
    "radio": {"range": 25.0, "latency": 1.0},
    "protocol": {"kind": "sink"},
    "alarm": {"low": 15.0, "high": 25.0},
    "record": {"every": 7_200, "frames": 2},
}


@pytest.fixture(autouse=True)
def _nodes_file(tmp_path):
    (tmp_path / "nodes.csv").write_text("id,x,y\nbase,0.5,0.5\nmid,10.5,0.5\nfar,20.5,0.5\n")


def door(x=20.5, on=1_000, off=4_000, **more):
    return {"x": x, "y": 0.5, "peak": 10.0, "slope": 4.0, "on": on, "off": off} | more


def run(*sources, scenario=HALL, **keys):
    overrides = {key.replace("__", "."): value for key, value in keys.items()}
    return wsnsim.run(
        scenario, overrides=overrides | ({"field.sources": [*sources]} if sources else {})
    )


def test_a_door_is_known_at_the_next_reading():
    result = run(door())
    assert result.excursions.loc[1].to_dict() == {
        "outcome": "detected",
        "limit": "low",
        "x_m": 20.5,
        "y_m": 0.5,
        "start_s": 1_000,
        "length_s": 3_000,
        "peak_degC": 10,
        "share_of_site": pytest.approx(2 / 21),
        "delay_s": 201,
        "node": "far",
        "nodes_in_time": 1,
    }
    assert result.nodes.alarms.tolist() == [0, 0, 5]
    assert next(describe_run(result)) == (
        "1 of 1 excursion detected in time (100%), with a median delay of 3 min; "
        "0 of 5 alarms false"
    )


def test_each_outcome_and_only_the_judged_count():
    doors = door(x=15.5), door(on=4_100, off=4_900), door(on=6_500, off=9_000), door(x=0.5)
    result = run(
        *doors,
        door(x=5.5, peak=25.4),
        door(x=10.5),
        faults__cuts=[{"nodes": ["mid"], "at": 0, "until": 2_900}],
    )
    table, summary = result.excursions.sort_values(["start_s", "x_m"]), result.summary
    assert table.outcome.tolist() == ["detected", "late", "missed", "brief", "cut off"]
    assert table.delay_s.iloc[[0, 3, 4]].tolist() == [200, 101, 101]
    assert (summary["excursions"], summary["detection"]) == (3, 1 / 3)
    assert summary["excursions_left_out"] == {"brief": 1, "cut_off": 1, "slight": 1}


def test_every_node_that_was_in_time_is_kept():
    wide = door(x=15.5, peak=0.0, slope=2.0)
    assert in_time_by_node(run(wide).data).tolist() == [[False, True, True]]
    failure = [{"nodes": ["mid"], "at": 0}]
    assert in_time_by_node(run(wide, faults__failures=failure).data).tolist() == [
        [False, False, True]
    ]


def test_a_biased_sensor_elsewhere_raises_false_alarms_and_detects_nothing():
    result = run(door(x=15.5), sensing__bias=[0.0, -6.0, 0.0])
    summary, false = result.summary, [e for e in events(result.data) if e.kind == "false alarm"]
    assert (summary["detection"], summary["alarms"], summary["false_alarms"]) == (0, 12, 12)
    # The first waits for a route.
    assert [(e.time, e.node) for e in false[1:]] == [(1 + 600 * k, 1) for k in range(1, 12)]


def test_a_field_that_stands_still_has_its_excursions_from_the_start():
    [row] = run(door(on=None, off=None)).excursions.itertuples()
    assert (row.outcome, row.start_s, row.length_s) == ("detected", 0, 7_200) and row.delay_s < 60


def test_the_records_change_nothing():
    keys = {"field__sd": 3.0, "field__correlation_time": 3_600, "sensing__noise": 0.3}
    few, many = run(**keys), run(**keys, record__every=500)
    assert len(few.excursions) > 1 and few.excursions.equals(many.excursions)


def test_report_on_change_sends_what_is_outside_and_the_return():
    slight = door(peak=14.0, off=3_100)
    result = run(slight, protocol__report_on_change=10.0, protocol__heartbeat=1e6)
    assert result.excursions.delay_s.tolist() == [201] and result.summary["alarms"] == 4
    assert result.summary["readings_reported"] == 2 + 4 + 1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("keys", "delay"),
    [
        ({"protocol__kind": "gossip-kriging"}, 800),
        ({"protocol__kind": "gossip-kriging", "radio__range": 10.0}, 1_400),
        (
            {
                "protocol__kind": "gossip-kriging",
                "nodes__base": ["base", "mid"],
                "radio__range": 10.0,
            },
            800,
        ),
        ({"protocol__kind": "gossip-kriging", "faults__clock_drift": [0, 0, -1e4]}, 800),
        ({"radio__range": 10.0}, 202),
        ({"radio__range": 10.0, "nodes__base": ["base", "mid"]}, 201),
        ({"nodes__base": ["base", "far"]}, 200),
    ],
)
def test_the_delay_follows_the_protocol_and_the_bases(keys, delay):
    result = run(door(off=3_500), **keys)
    assert result.excursions.delay_s.tolist() == [delay]
    assert (result.summary["alarms"], result.summary["false_alarms"]) == (4, 0)


class Stamped(wsnsim.Protocol):
    def update(self):
        self.node.send_to_base([self.node.now, round(self.node.sensor.read()[0])])

    def collect(self, message):
        pass

    def estimate(self):
        return None


class Mute(Stamped):
    def update(self):
        self.node.sensor.read()
        self.node.send_to_base([self.node.battery])


class Explicit(Stamped):
    def collect(self, message):
        self.node.raise_alarm(message.sender, *message.values)


@pytest.mark.parametrize(("protocol", "alarms"), [(Stamped, 5), (Mute, 0), (Explicit, 5)])
def test_a_users_message_is_an_alarm_if_it_holds_the_reading(protocol, alarms):
    summary = run(door(peak=10.2), protocol__kind=protocol).summary
    assert (summary["alarms"], summary["false_alarms"]) == (alarms, 0)
    assert summary["detection"] == bool(alarms)


@pytest.mark.slow
def test_a_protocol_that_tells_no_base_is_warned_of():
    with pytest.warns(wsnsim.WsnsimWarning, match="every excursion will be missed"):
        assert run(door(), protocol__kind="local").summary["detection"] == 0


def test_without_limits_there_are_no_figures():
    result = run(door(), alarm__low=None, alarm__high=None)
    assert result.summary["excursions"] is result.summary["false_alarms"] is None
    with pytest.raises(wsnsim.InputError, match=r"set alarm\.low or alarm\.high"):
        _ = result.excursions


@pytest.mark.slow
def test_a_replay_is_judged_at_its_places_and_a_held_out_one_needs_a_neighbour():
    times = pd.date_range("2024-01-01", periods=19, freq="10min")
    log = pd.DataFrame({"time": times, "base": 20.0, "mid": 20.0, "far": 20.0})
    log.loc[2:6, "far"] = log.loc[10:15, "far"] = log.loc[11:15, "mid"] = 30.0
    log.to_csv("log.csv", index=False)
    field = {"kind": "replay", "file": "log.csv", "holdout": ["far"], "keep_faults": True}
    prior = {"mean": 20.0, "sd": 1.0, "correlation_length": 9.0, "estimator": "snapshot"}
    table = run(scenario=HALL | {"field": field, "prior": prior, "duration": 10_800}).excursions
    assert table.outcome.tolist() == ["missed", "detected"]
    assert table.start_s.tolist() == [930, 5_730] and table.delay_s[2] == 871


@pytest.mark.slow
@pytest.mark.parametrize(("period", "count"), [(7_200, 12), (None, 1)])
def test_a_long_run_keeps_only_what_is_recent(period, count, monkeypatch):
    watches, record = [], AlarmWatch.record
    monkeypatch.setattr(AlarmWatch, "record", lambda watch: watches.append(watch) or record(watch))
    source = door(on=0, off=period and 3_600, period=period)
    summary = run(source, duration="1 day", radio__loss=0.1).summary
    kept = [len(each) for each in (watches[0]._steps, watches[0]._sent, watches[0]._arrived)]
    assert summary["excursions_detected"] == count and summary["alarms"] > 60 and max(kept) < 15


@pytest.mark.slow
def test_a_raster_that_moves_is_judged_in_its_own_unit():
    layers = np.full((3, 2, 21), 70.0)
    layers[1, :, 19:] = 79.0
    times = pd.date_range("2024-01-01", periods=3, freq="3h")
    axes = {"time": times, "y": [0.5, 1.5], "x": np.arange(21) + 0.5}
    xr.DataArray(layers, axes, name="t", attrs={"units": "degF"}).to_netcdf("t.nc")
    scenario = HALL | {"field": {"kind": "raster", "file": "t.nc"}, "alarm": {"high": 75.0}}
    [row] = run(
        scenario=scenario, duration="6 h", prior__estimator="snapshot"
    ).excursions.itertuples()
    assert (row.start_s, row.length_s, row.peak_degF, row.delay_s) == (7_080, 8_520, 79, 121)


@pytest.mark.slow
@pytest.mark.parametrize("sources", [[door()], [door(peak=19.0)]], ids=["one", "none"])
def test_excursions_are_saved_and_drawn(sources, tmp_path):
    result = run(*sources)
    result.save(tmp_path := tmp_path / "out")
    loaded = wsnsim.load_result(tmp_path)
    assert loaded.excursions.equals(result.excursions)
    assert np.array_equal(
        pd.read_csv(tmp_path / "excursions.csv").start_s, result.excursions.start_s
    )
    page = run_page(loaded)
    assert "Permitted: 15 to 25 °C" in page and "data:image/png" in page
    assert ("<td>detected</td>" in page) == bool(len(result.excursions))
