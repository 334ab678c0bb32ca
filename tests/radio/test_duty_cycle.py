"""What fits the wake windows, how sending is spread over them, and what `check` foretells."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from medium_bench import MS, PAIR, SECOND, Bench
from support import at, run, run_quietly, trace_of

import wsnsim
from wsnsim.energy.duty_cycle import DutyCycle

BYTE = 32e-6
"""Seconds on the air. A frame has 17 bytes besides its payload."""


def pair(kind, window, payload=108):
    """Return a scenario in which A sends B a message of 4 ms each second, and they wake in 10."""
    Path("links.txt").write_text("A B 1\nB A 1\n")
    radio = {"disk": {"range": 2}, "graph": {}, "measured": {"file": "links.txt"}}[kind]
    return at({"A": (0, 0), "B": (1, 0)}, 2) | {
        "duration": 2000,
        "radio": radio | {"kind": kind, "latency": 0},
        "timing": {"processing": 1},
        "energy": {"wake_period": 10, "wake_window": window},
        "protocol": {"kind": "beacon", "payload": payload, "senders": ["A"]},
    }


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["disk", "graph", "measured"])
@pytest.mark.parametrize(("window", "fitting"), [(0.001, 0), (0.0079, 1), (0.02, 5)])
def test_only_the_frames_that_fit_a_window_arrive_and_are_paid_for(kind, window, fitting):
    with pytest.warns(wsnsim.WsnsimWarning) as caught:
        result = run(base=pair(kind, window))
    assert result.summary["messages_delivered"] == pytest.approx(199 * fitting, abs=fitting)
    assert result.summary["messages_lost"]["no_airtime"] == pytest.approx(
        2000 - 200 * fitting, abs=20
    )
    seconds = result.nodes.send_J["A"] / (3 * 0.0195)
    assert seconds == pytest.approx(200 * fitting * 0.004, abs=20 * 0.004 * bool(fitting))
    before, after = (str(each.message) for each in caught)
    assert "lengthen it to over 0.04 s" in before and "did not fit the time awake" in after


def test_traffic_that_just_fits_all_arrives():
    assert run(base=pair("disk", 0.0401)).summary["delivery_ratio"] == 1


def test_a_long_message_goes_over_several_windows():
    keys = {"timing.processing": 95, "timing.stagger": False, "duration": 180}
    summary = run(keys, base=pair("disk", 0.01, payload=600)).summary
    air = (600 + 4 + 5 * 5 + 6 * 17) * BYTE
    assert summary["latency_mean"] == pytest.approx(120 + (air - 0.02) - 95)


def test_a_window_as_long_as_its_period_is_no_duty_cycle():
    keys = {"protocol.payload": 100_000, "duration": 20}
    assert run(keys, base=pair("disk", 10)).summary["delivery_ratio"] == 1


@pytest.mark.slow
@settings(max_examples=8)
@given(
    seed=st.integers(0, 99),
    window=st.sampled_from([0.005, 0.03, 0.2]),
    protocol=st.sampled_from([{"kind": "sink"}, {"kind": "beacon", "payload": 100}]),
)
def test_no_node_receives_for_longer_than_it_has_been_awake(
    tmp_path_factory, seed, window, protocol
):
    keys = {"seed": seed, "protocol": protocol, "timing.processing.mean": 0.1, "duration": 4}
    keys |= {"energy": {"wake_period": 1, "wake_window": window}, "radio.latency": 0}
    run_quietly(keys | {"record.trace": True}, out := tmp_path_factory.mktemp("run"))
    rows, busy = trace_of(out), np.zeros(8)
    sizes = {row["message"]: int(row["bytes"]) for row in rows if row["event"] == "send"}
    for row in (row for row in rows if row["event"] == "deliver"):
        busy[int(row["node"])] += (sizes[row["message"]] + 17) * BYTE
        periods, phase = divmod(float(row["time_s"]), 1)
        assert phase <= window + 1e-9 and busy.max() <= periods * window + phase + 1e-9
    assert busy.any()


@pytest.mark.parametrize("early", [0, 300 * MS])
def test_frames_that_wait_for_a_window_start_evenly_over_it(early):
    bench = Bench(PAIR, duty_cycle=DutyCycle(SECOND, 400 * MS))
    for period in range(1, 401):
        bench.at(period * SECOND - early, bench.send, 0, None, 50, period)
    bench.run()
    periods, phases = np.divmod([time for time, _ in bench.captured], SECOND)
    assert periods.tolist() == list(range(1, 401))
    assert np.histogram(phases, 4, (0, 400 * MS))[0] == pytest.approx([100] * 4, abs=30)


def test_a_frame_that_is_offered_while_awake_goes_at_once():
    bench = Bench(PAIR, duty_cycle=DutyCycle(SECOND, 400 * MS))
    bench.at(10 * MS, bench.send, 0, None, 50, 0)
    bench.run()
    assert bench.captured[0][0] < 13 * MS


def test_holding_back_does_not_overfill_the_queue():
    bench = Bench(PAIR, queue=16, duty_cycle=DutyCycle(20 * SECOND, 10 * SECOND))
    for second in range(400):
        bench.at(second * SECOND + MS, bench.send, 0, None, 50, second)
    bench.run()
    assert len(bench.delivered) == 400


WAREHOUSE = {
    "duration": 86_400,
    "site": {"width": 60, "height": 40, "cell": 10},
    "field": {"kind": "gmrf", "correlation_length": 50},
    "nodes": {"count": 20, "layout": "grid", "base": 0},
    "sensing": {"kind": "point"},
    "timing": {"processing": 300},
    "radio": {
        "kind": "802.15.4",
        "walls": f"MULTILINESTRING({', '.join(f'(6 {y}, 54 {y})' for y in range(10, 35, 6))})",
        "wall_loss": 6,
        "shadowing": 4,
    },
    "energy": {"profile": "nrf52840", "wake_period": 300, "wake_window": 1},
    "protocol": {"kind": "sink"},
    "record": {"every": 86_400, "frames": 2},
}


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::wsnsim.WsnsimWarning")
@pytest.mark.parametrize(
    ("keys", "least", "most"),
    [
        ({}, 0.9, 1),
        ({"timing.stagger": False}, 0.9, 1),
        ({"protocol.kind": "gossip-kriging"}, 0.9, 1),
        ({"energy.wake_window": 0.03}, 0.1, 0.6),
        ({"radio": {"range": 13, "loss": 0.1}}, 0.9, 1),
        ({"radio": {"range": 13}, "energy": {"wake_period": 60, "wake_window": 0.001}}, 0, 0),
    ],
)
def test_check_foretells_the_readings_that_reach_the_base(keys, least, most):
    result = run(keys, "out", WAREHOUSE)
    share = result.summary["readings_delivered"] / result.summary["readings_reported"]
    report = wsnsim.check("out/scenario.toml")
    assert least <= share <= most and report.delivery == pytest.approx(share, abs=0.05)
    assert f"about {int(1000 * report.delivery) / 10:g}% will reach the base" in str(report)


def test_the_forecast_of_a_long_run_is_the_product_of_the_hops():
    keys = {"protocol": {"kind": "gossip-kriging"}, "timing": {"processing": 1}, "duration": 1e6}
    line = at({k: (k, 0) for k in range(5)}, 1, **keys)
    report = wsnsim.check(line, overrides={"radio.loss": 0.1, "nodes.base": 0})
    assert report.delivery == pytest.approx(np.mean(0.9 ** np.arange(1, 5)), abs=0.06)


def test_there_is_no_forecast_without_readings_or_for_a_huge_network():
    assert "readings" not in str(wsnsim.check("courtyard"))
    keys = {"nodes.count": 300, "energy.wake_window": 200}
    report = wsnsim.check(WAREHOUSE | {"radio": {"range": 100}}, overrides=keys)
    assert report.delivery is None and "a run counts what arrives" in str(report)
