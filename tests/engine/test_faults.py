"""Nodes that fail, areas that are cut off, bursts of loss, drifting clocks and batteries."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import Idle, at, run, run_quietly, trace_of

import wsnsim
from wsnsim.results.runs.words import describe_run

RADIOS = [{"range": 10}, {"kind": "802.15.4", "shadowing": 0, "tx_power": -22}]
"""Both reach 10 m, and not 20."""


def chain(radio=RADIOS[0], **keys):
    scenario = at({"A": (0, 0), "B": (10, 0), "C": (20, 0)}, 10, protocol={"kind": "beacon"})
    return scenario | {"radio": radio, "duration": 10, "timing": {"processing": 1}, **keys}


def events(result):
    data = result.data
    return list(
        zip(
            *(data[f"event_{key}"].values.tolist() for key in ("time", "node", "kind")), strict=True
        )
    )


@pytest.mark.parametrize("field", [{}, {"field.correlation_time": "6 h"}])
def test_a_split_in_a_long_run_is_told_by_the_clock(field):
    day = {"duration": "1 day", "timing.processing": "1 h"} | field
    result = run(day | {"faults.failures": [{"nodes": ["B"], "at": 36_000}]}, base=chain())
    *lines, work = describe_run(result)
    assert "The network split at 10:00" in lines
    assert "1 day simulated" in work and repr(result).endswith("completed at 24:00>")


@pytest.mark.parametrize("radio", RADIOS)
def test_a_chain_splits_when_its_middle_fails(radio):
    failure = {"faults.failures": [{"nodes": ["B"], "at": 5, "until": 8}], "record.every": 1}
    result = run(failure, base=chain(radio))
    assert result.summary["split_time"] == 5 and events(result) == [
        (5, "B", "fail"),
        (8, "B", "rejoin"),
    ]
    assert result.data.components.values.tolist() == [1] * 5 + [2] * 3 + [1] * 3
    assert result.nodes.updates.tolist() == [9, 6, 9]
    assert result.summary["messages_lost"]["receiver_down"] == 6
    assert (
        run({"faults.failures": [{"nodes": ["A"], "at": 5}]}, base=chain(radio)).summary[
            "split_time"
        ]
        is None
    )


@pytest.mark.slow
def test_a_scenario_with_a_node_killed_gives_the_same_result_twice():
    keys = {"faults.failures": [{"nodes": [3], "at": 5}], "faults.mean_uptime": 30}
    scenario = wsnsim.load_scenario("paper-field", keys | {"duration": 10})
    assert run(base=scenario).data.equals(run(base=scenario).data)


@pytest.mark.parametrize(
    ("failure", "expected"),
    [
        ({"until": 6}, [(0, "start"), (2, 1, 1), (6, 2, 1), (8, 3, 1), (10, 4, 1)]),
        (
            {"until": 6, "reboot": True},
            [(0, "start"), (2, 1, 1), (6, "start"), (8, 1, 0), (10, 2, 0)],
        ),
        (
            {"reboot": True},
            [(0, "start"), (2, 1, 1), (3, "start"), (5, 1, 0), (7, 2, 0), (9, 3, 0)],
        ),
    ],
)
def test_a_node_rejoins_with_its_state_mail_and_timers_and_reboots_without(failure, expected):
    log = []

    class Counting(Idle):
        def start(self):
            self.count = 0
            if self.node.id == "A":
                self.node.broadcast([1.0])
            elif self.node.id == "B":
                log.append((self.node.now, "start"))
                self.node.after(2, self.tick)

        def tick(self):
            self.count += 1
            log.append((self.node.now, self.count, len(self.node.mailbox.values())))
            self.node.after(2, self.tick)

    keys = {"faults.failures": [{"nodes": ["B"], "at": 3, **failure}], "protocol.kind": Counting}
    result = run(keys, base=chain())
    assert log == expected and (result.summary["split_time"] is None) == ("until" not in failure)


@pytest.mark.slow
def test_a_message_on_its_way_is_lost_if_it_arrives_during_an_outage():
    keys = {"radio.latency": 2, "timing.stagger": False, "protocol.senders": ["A"]}
    keys |= {"faults.failures": [{"nodes": ["B"], "at": 4, "until": 6}], "record.trace": True}
    summary = run(keys, "out", chain()).summary
    rows = [(row["event"], float(row["time_s"])) for row in trace_of("out") if row["peer"] == "A"]
    assert rows == [("lose" if time in (4, 5) else "deliver", time) for time in range(3, 11)]
    assert (summary["messages_delivered"], summary["messages_lost"]["receiver_down"]) == (6, 2)
    assert summary["latency_mean"] == 2


@pytest.mark.slow
def test_random_failures_keep_nodes_off_for_their_share_of_the_time_but_not_the_base():
    keys = {"faults": {"mean_uptime": 30, "mean_downtime": 10}, "duration": 4000, "nodes.base": 0}
    keys |= {"protocol": {"kind": "beacon"}, "timing.processing": 1000, "record.every": 5}
    data = run(keys).data
    assert float(data.nodes_on.mean() - 1) / 7 == pytest.approx(0.75, abs=0.03)
    assert 0 not in data.event_node.values


@pytest.mark.parametrize("radio", RADIOS)
def test_an_area_is_cut_off_but_talks_within_itself(radio):
    area = "POLYGON((5 -1, 25 -1, 25 1, 5 1, 5 -1))"
    result = run({"faults.cuts": [{"area": area, "at": 0, "until": 100}]}, base=chain(radio))
    assert result.data.link_delivery.values.tolist() == [[0, 0], [1, 1]]
    assert result.summary["split_time"] == 0 and result.summary["messages_lost"]["cut_off"] >= 18


@pytest.mark.slow
@pytest.mark.parametrize("radio", RADIOS)
def test_losses_come_in_bursts(radio):
    heard = []

    class Listener(Idle):
        def update(self):
            if self.node.id == "A":
                self.node.broadcast([self.node.now])

        def receive(self, message):
            if self.node.id == "B":
                heard.append(round(message.values[0]))

    keys = {"protocol.kind": Listener, "timing.stagger": False}
    run(keys | {"faults.bursts": [{"at": 2.5, "until": 5.5}]}, base=chain(radio))
    assert heard == [1, 2, 6, 7, 8, 9]
    heard.clear()
    run(
        keys | {"faults": {"burst_gap": 30, "burst_length": 10}, "duration": 8000},
        base=chain(radio),
    )
    gaps = np.diff(heard) - 1
    assert len(heard) / 8000 == pytest.approx(0.75, abs=0.05) and 8 < gaps[gaps > 0].mean() < 13


@pytest.mark.slow
def test_a_clock_40_ppm_fast_gains_144_ms_in_an_hour():
    seen = {}

    class Watch(Idle):
        def start(self):
            self.node.after(3600.144, lambda: seen.update({self.node.id: self.node.now}))

    keys = {"faults.clock_drift": [40, 0, -40], "protocol.kind": Watch, "record.trace": True}
    run(
        keys | {"duration": 3601, "timing": {"processing": 3600.144, "stagger": False}},
        "out",
        chain(),
    )
    true = {(row["event"], row["node"]): float(row["time_s"]) for row in trace_of("out")}
    assert true["timer", "A"] == true["update", "A"] == 3600 and true["timer", "B"] == 3600.144
    assert seen == pytest.approx(dict.fromkeys("ABC", 3600.144), abs=1e-8)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["sgn", "diffusion", "gossip-kriging", "sink"])
def test_protocols_forget_a_node_that_has_failed(kind):
    keys = {"faults.failures": [{"nodes": ["C"], "at": 4}], "duration": 400, "nodes.base": "A"}
    keys |= {"protocol": {"kind": kind}, "site.cell": 5}
    if kind in {"sgn", "diffusion"}:
        keys["protocol"] |= {"step": 0.001, "start": 500}
        keys["sensing"] = {"common_gain": 0}
    else:
        keys["sensing"] = {"bias": [0, 0, 100]}
        keys["prior"] = {"estimator": "snapshot"}  # a filter never forgets a field that stays still
    assert run(keys, base=chain()).summary["node_rmse"] < 4
    assert run(keys | {"protocol.timeout": 1000}, base=chain()).summary["node_rmse"] > 20


@pytest.mark.slow
def test_a_network_that_has_all_died_is_a_result_and_can_be_drawn():
    result = run(
        {"energy.battery": {"low": 0.3, "high": 0.9}, "record.frames": 3}, "out", plots=True
    )
    assert result.summary["nodes_on"] == 0 and result.summary["node_rmse"] is None
    assert result.summary["stop_reason"] == "completed" and np.isfinite(result.data.node_rmse[4])


TEN_MILLIWATTS = {"voltage": 2, "listen_current": 5, "send_current": 20, "sleep_current": 0.5}
TEN_MILLIWATTS |= {"wake_charge": 0, "sense_charge": 0, "compute_charge": 0, "self_discharge": 0}


@pytest.mark.parametrize("radio", RADIOS)
def test_one_joule_at_ten_milliwatts_lasts_100_s(radio):
    keys = {"energy": TEN_MILLIWATTS | {"battery": 1}, "protocol.senders": [], "duration": 150}
    result = run(keys, base=chain(radio))
    assert result.data.event_time.values == pytest.approx([100] * 3, abs=1e-8)
    assert result.summary["first_death"] == result.summary["lifetime"] == pytest.approx(100)
    assert result.data.frame_node_joules.max() <= 1 and result.summary["joules"] == pytest.approx(3)
    short = run(keys | {"duration": 7}, base=chain(radio)).summary
    assert short["lifetime"] == pytest.approx(100) and short["first_death"] is None


@pytest.mark.slow
@pytest.mark.parametrize("radio", RADIOS)
def test_joules_are_the_time_in_each_state_times_its_power(radio):
    keys = {"energy": TEN_MILLIWATTS | {"wake_period": 2, "wake_window": 0.5}, "duration": 10.5}
    keys |= {"protocol.senders": ["B"], "protocol.payload": 200, "timing.stagger": False}
    result = run(keys | {"faults.failures": [{"nodes": ["C"], "at": 4.25}]}, base=chain(radio))
    # Two fragments, with headers of 4 and 5 bytes, and 17 bytes around each.
    sending = 10 * (200 + 9 + 2 * 17) * 32e-6
    expected = [
        [0, 0.03, 0.0075],
        [0.04 * sending, 0.01 * (3 - sending), 0.0075],
        [0, 0.0125, 0.003],
    ]
    nodes = result.nodes
    np.testing.assert_allclose(
        np.c_[nodes.send_J, nodes.receive_J + nodes.listen_J, nodes.sleep_J], expected
    )
    assert nodes.receive_J.tolist() == pytest.approx([0.01 * sending, 0, 0.004 * sending])
    # Half wait a second for the window, and on 802.15.4 all then wait for their moment in it.
    low, high = (0.5, 0.6) if "range" in radio else (0.6, 0.9)
    assert low < result.summary["latency_mean"] < high


@pytest.mark.parametrize("duration", [3, 10, 10.5, 27])
def test_the_lifetime_does_not_depend_on_where_in_a_wake_period_the_run_ends(duration):
    energy = TEN_MILLIWATTS | {"wake_period": 10, "wake_window": 1, "battery": 19}
    result = run({"energy": energy, "protocol.senders": [], "duration": duration}, base=chain())
    assert result.summary["lifetime"] == pytest.approx(19 / (0.1 * 0.01 + 0.9 * 0.001))


def test_a_battery_runs_out_at_the_right_instant_asleep_or_after_an_outage():
    energy = TEN_MILLIWATTS | {
        "wake_period": 10,
        "wake_window": 1,
        "battery": [0.015, 0.024, 0.024],
    }
    keys = {"energy": energy, "protocol.senders": [], "duration": 50}
    result = run(keys | {"faults.failures": [{"nodes": ["C"], "at": 5, "until": 25}]}, base=chain())
    assert result.nodes.lifetime_s.tolist() == pytest.approx([6, 10.5, 30.5], abs=1e-6)


def test_the_profiles_draw_what_their_data_sheets_say():
    keys = {
        "protocol.payload": 108,
        "timing.stagger": False,
        "duration": 10.5,
        "protocol.senders": ["A"],
    }
    for profile, power, send, listen in (
        ("telosb", 0, 19.5, 21.8),
        ("cc2420", -10, 11.2, 18.8),
        ("nrf52840", 0, 6.4, 6.53),
    ):
        radio = {"kind": "802.15.4", "shadowing": 0, "tx_power": power}
        node = run(keys | {"energy.profile": profile}, base=chain(radio)).nodes.loc["A"]
        assert (node.send_J, node.listen_J) == pytest.approx(
            (3e-3 * send * 0.04, 3e-3 * listen * 10.46)
        )


@pytest.mark.slow
@settings(max_examples=25)
@given(
    seed=st.integers(0, 99),
    radio=st.sampled_from(
        [{"range": 2, "loss": 0.2}, {"kind": "802.15.4", "shadowing": 0, "tx_power": -44}]
    ),
    protocol=st.sampled_from([{"kind": "sink"}, {"kind": "beacon", "payload": 300}]),
    period=st.sampled_from([0.01, 0.3]),
    cycle=st.sampled_from([{}, {"wake_period": 0.4, "wake_window": 0.05}]),
    reboot=st.booleans(),
)
def test_messages_frames_and_joules_balance(seed, radio, protocol, period, cycle, reboot):
    faults = {"mean_uptime": 2, "mean_downtime": 0.5, "reboot": reboot, "burst_gap": 2}
    faults["cuts"] = [{"nodes": [0, 1, 2], "at": 1, "until": 2}]
    energy = TEN_MILLIWATTS | cycle | {"battery": {"low": 0.005, "high": 0.08}}
    keys = {"seed": seed, "radio": radio, "protocol": protocol, "faults": faults, "energy": energy}
    keys |= {"duration": 3, "timing.processing.mean": period, "nodes": {"count": 8}}
    result = run_quietly(keys)
    summary, data = result.summary, result.data

    if protocol["kind"] == "beacon" and "range" in radio:
        attempts = int((result.nodes.neighbours * result.nodes.messages_sent).sum())
        outcomes = summary["messages_delivered"] + sum(summary["messages_lost"].values())
        assert attempts == outcomes + summary["messages_in_flight"]
    if "kind" in radio:
        unsent = sum(summary["frames_unsent"].values()) + summary["frames_waiting"]
        assert summary["frames_offered"] == summary["frames_sent"] + unsent
        outcomes = summary["frames_received"] + sum(summary["frames_lost"].values())
        assert summary["frame_attempts"] == outcomes + summary["frames_in_flight"]
    assert min(summary["messages_lost"].values()) >= 0

    time_on = dict.fromkeys(range(8), 3.0)
    off = set()
    for time, node, kind in events(result) if "event" in data.dims else ():
        if (kind in {"fail", "battery"}) != (node in off):
            time_on[node] += (3 - time) * (1 if node in off else -1)
            off ^= {node}
    nodes = result.nodes
    awake = nodes.send_J / 0.04 + (nodes.receive_J + nodes.listen_J) / 0.01
    seconds = (awake + nodes.sleep_J / 0.001).values
    # The disk radio pays for a whole message at once, even its last.
    whole = [True] * 8 if "kind" in radio else (data.node_lifetime > 3).values
    np.testing.assert_allclose(seconds[whole], np.array([*time_on.values()])[whole], atol=1e-6)
    assert not (data.node_joules.sum("state") > data.node_battery * (1 + 1e-12)).any()
    assert summary["joules"] == pytest.approx(float(data.joules[-1]))


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        (
            {"faults.failures": [{"nodes": ["Z"], "at": 1}]},
            r"failures\[0\].nodes: no node has the id Z; the ids are A, B, C",
        ),
        ({"faults.failures": [{"at": 1}]}, r"failures\[0\].nodes is missing"),
        ({"faults.cuts": [{"nodes": ["A"], "at": 5, "until": 1}]}, "is before at"),
        (
            {"faults.cuts": [{"nodes": ["A"], "at": "22:00", "until": "02:00"}]},
            "2 hours .* next day",
        ),
        (
            {"faults.cuts": [{"area": "POLYGON((50 50,90 50,90 90,50 50))", "at": 1}]},
            "no node is in it",
        ),
        ({"faults.mean_downtime": 5}, "faults.mean_uptime is missing"),
        ({"faults.burst_gap": 1e-7, "faults.burst_length": 1e-7}, "episodes, and the limit is"),
        ({"energy.wake_period": 5}, "energy.wake_window is missing"),
        ({"protocol.senders": ["Z"]}, "protocol.senders: no node has the id Z"),
    ],
)
def test_bad_input(keys, message):
    with pytest.raises(wsnsim.InputError, match=message):
        run(keys, base=chain())
