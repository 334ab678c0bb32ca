"""LoRaWAN in whole runs: cases worked by hand, random faults, and LoRaSim's deliveries."""

import math
from functools import partial
from pathlib import Path

import lorawan as benchmark
import numpy as np
import pandas as pd
import pytest
from support import Idle, run, run_quietly

import wsnsim
from wsnsim.radio.lorawan.server import NetworkServer

pytestmark = pytest.mark.filterwarnings("ignore:.*with no gateway that hears")

# A node at 10^(k/20) m is heard at 14 − 100 − k dBm, and SF7 needs −124.5.
RADIO = {"kind": "lorawan", "path_loss_1m": 100.0, "path_loss_exponent": 2.0}
SF7, SF12 = 0.056576, 1.318912
"""The seconds of an uplink with 7 bytes for the application."""
WINDOWS = {7: 0.024576, 12: 0.196608}
ACK = {7: 0.041216, 12: 0.991232}
SEND_W, RECEIVE_W = 3 * 25.5e-3, 3 * 4.6e-3


def at_rssi(dbm):
    return 10 ** ((-86 - dbm) / 20)


def star(devices, gateways=(0,), **keys):
    """Return a scenario with nodes on a line, the gateways `g0`, … and the devices `d0`, …."""
    rows = [f"g{k},{x},0,base" for k, x in enumerate(gateways)]
    rows += [f"d{k},{x},0,sensor" for k, x in enumerate(devices)]
    Path("star.csv").write_text("\n".join(["id,x,y,role", *rows]))
    return {
        "duration": 60,
        "site": {"outline": "POLYGON ((-2e3 -1, 2e3 -1, 2e3 1e3, -2e3 1e3, -2e3 -1))", "cell": 1e3},
        "nodes": {"file": "star.csv"},
        "sensing": {"kind": "point"},
        "timing": {"processing": 600},
        "radio": RADIO | {"spreading_factor": 7, "channels": 1},
        "protocol": {"kind": "sink"},
        "record": {"every": 1e7, "frames": 2},
    } | keys


def play(scenario, times, keys=None, confirmed=(), out=None):
    """Let each device send 7 bytes at its `times`. Return the result and the log of events."""
    log = []

    class Script(Idle):
        def start(self):
            for time in times[int(self.node.id[1:])] if self.node.id[0] == "d" else ():
                self.node.after(time, self.send)

        def send(self):
            on_done = partial(self.note, self.node.id) if self.node.id in confirmed else None
            self.node.send_to_base([1.0], size=7, on_done=on_done)

        def note(self, *event):
            log.append((round(self.node.now, 6), *event))

        def collect(self, message):
            self.note(message.sender)

    return run_quietly(keys, out, base=scenario | {"protocol": {"kind": Script}}), log


def heard(*arguments, **options):
    result, log = play(*arguments, **options)
    assert_balanced(result.summary)
    return sorted(event[1] for event in log if len(event) == 2), result.summary["messages_lost"]


def assert_balanced(summary):
    def rest(*keys):
        return sum(sum(v.values()) if isinstance(v := summary[key], dict) else v for key in keys)

    assert summary["messages_sent"] == rest(
        "messages_delivered", "messages_lost", "messages_in_flight"
    )
    assert summary["frames_offered"] == rest("frames_sent", "frames_unsent", "frames_waiting")
    assert summary["frame_attempts"] == rest("frames_received", "frames_lost", "frames_in_flight")
    assert summary["downlinks_needed"] == rest(
        "downlinks_received", "downlinks_lost", "downlinks_in_flight"
    )


# Uplinks


@pytest.mark.parametrize(("sf", "least"), [(7, -124.5), (12, -137.0)])
def test_a_frame_arrives_down_to_the_sensitivity(sf, least):
    scenario = star([at_rssi(least + 0.01), at_rssi(least - 0.01)])
    found = heard(scenario, [[1], [10]], {"radio.spreading_factor": sf})
    assert found == (["d0"], {"weak_signal": 1})


@pytest.mark.parametrize(("sf", "airtime"), [(7, SF7), (12, SF12)])
def test_an_uplink_costs_its_air_time_and_two_empty_windows(sf, airtime):
    result, log = play(star([10]), [[1]], {"radio.spreading_factor": sf})
    assert log == [(1 + airtime, "d0")]
    joules = result.nodes.loc["d0", ["send_J", "receive_J", "listen_J"]].tolist()
    assert joules == pytest.approx([SEND_W * airtime, 0, RECEIVE_W * (WINDOWS[sf] + WINDOWS[12])])


def test_nothing_is_charged_ahead_of_time():
    nodes = play(star([10], duration=2 + SF7 + 0.01), [[1]])[0].nodes
    assert nodes.listen_J["d0"] == pytest.approx(RECEIVE_W * 0.01)


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    ("weaker", "delay", "capture", "arrivals"),
    [
        (6.01, 0.0, True, 1),
        (6.01, -0.03, True, 1),
        (5.99, 0.03, True, 0),
        (20, 0.03, False, 0),
        (0, SF7, False, 2),
        (30, 0.0, False, 1),  # too weak to be noticed
    ],
)
def test_overlapping_frames_follow_times_and_powers(weaker, delay, capture, arrivals, order):
    scenario = star([at_rssi(-100), -at_rssi(-100 - weaker)][::order])
    names, _ = heard(scenario, [[1], [1 + delay]][::order], {"radio.capture": capture})
    assert names == sorted(["d0", "d1"][::order][:arrivals])


@pytest.mark.parametrize(("weaker", "lost"), [(35.9, {}), (36.1, {"collision": 1})])
def test_another_spreading_factor_does_harm_only_if_it_is_much_stronger(weaker, lost):
    # ADR takes the near node to SF7 and 2 dBm. Its frame covers 1 part in 23.3 of the other.
    loud = -137 + weaker + 10 * math.log10(SF12 / SF7) + 1
    radio = RADIO | {"channels": 1, "path_loss_1m": 80.0}
    scenario = star([at_rssi(loud + 12 - 20), at_rssi(-136 - 20)], radio=radio)
    scenario["site"] = {"width": 4e3, "height": 1e3, "cell": 1e3}
    result = play(scenario, [[1.5], [1]])[0]
    assert result.summary["spreading_factors"] == {"SF7": 1, "SF12": 1}
    assert result.summary["messages_lost"] == lost


@pytest.mark.parametrize("order", [1, -1])
def test_a_ninth_frame_finds_no_demodulator(order):
    places, keys = [*range(10, 19)][::order], {"radio.region": "US915", "radio.channels": 64}
    names, lost = heard(star(places, seed=3), [[1]] * 9, keys)
    assert lost == {"no_demodulator": 1}
    assert f"d{places.index(18)}" not in names
    latest = [[1 + x / 1e3] for x in places[::-1]]
    assert f"d{places.index(10)}" not in heard(star(places, seed=3), latest, keys)[0]


# Gateways


def test_an_uplink_is_delivered_once_if_any_gateway_has_it():
    # The first two are drowned at each other's gateway, and the third is heard by both.
    result, log = play(star([5, 45, 25], gateways=(0, 50)), [[1], [1], [5]])
    assert [name for _, name in log] == ["d0", "d1", "d2"]
    assert result.summary["messages_delivered"] == 3
    assert result.summary["delivery_ratio"] == 1
    assert result.summary["components"] == 1


@pytest.mark.parametrize("reboot", [False, True])
def test_the_map_outlives_the_first_gateway(reboot):
    failure = {"nodes": ["g0"], "at": 3_000, "until": 6_000, "reboot": reboot}
    scenario = star([-70, 25, 60], gateways=(0, 50), duration=9_000, record={"every": 600})
    result = run({"faults.failures": [failure]}, base=scenario)
    assert result.summary["messages_lost"] == {"receiver_down": 5}
    assert result.nodes.delivery.tolist()[3:] == [1, 1]
    assert result.summary["split_time"] == 3_000
    assert np.isfinite(result.data.ensemble_rmse).all()


def test_a_gateway_hears_nothing_while_it_answers():
    answer = 2 + SF7
    times = [[1], [answer - SF7], [answer + 5], [answer + ACK[7]]]
    assert heard(star([10] * 4), times, confirmed=["d0"]) == (["d0", "d1", "d2", "d3"], {})
    for start in answer - SF7 + 1e-6, answer + ACK[7] - 1e-6:
        found = heard(star([10, 10]), [[1], [start]], confirmed=["d0"])
        assert found == (["d0"], {"receiver_sending": 1})


# Limits


@pytest.mark.parametrize(("channels", "second"), [(3, 100 * SF7), (8, SF7 + 2 + WINDOWS[12])])
def test_a_sub_band_rests_for_99_times_a_frame(channels, second):
    _, log = play(star([10]), [[1, 1]], {"radio.channels": channels})
    assert [time for time, _ in log] == pytest.approx([1 + SF7, 1 + second + SF7])


@pytest.mark.parametrize("keys", [{"radio.duty_cycle": False}, {"radio.region": "US915"}])
def test_without_a_duty_cycle_a_node_waits_only_for_its_windows(keys):
    window = 7 * 0.008192 if "radio.region" in keys else WINDOWS[12]
    _, log = play(star([10]), [[1, 1]], keys)
    assert log[1][0] - log[0][0] == pytest.approx(2 + window + SF7)


def test_a_node_that_offers_too_much_is_warned_and_keeps_to_one_percent():
    scenario = star([10], duration=20_000, timing={"processing": 60, "stagger": False})
    with pytest.warns(wsnsim.WsnsimWarning) as caught:
        result = run({"radio.spreading_factor": 12}, base=scenario)
    before, after = (str(each.message) for each in caught)
    assert "up to 2.5% of the time, and EU868 allows 1%" in before
    assert "as the region limits" in after
    assert result.nodes.send_J["d0"] / SEND_W / 20_000 == pytest.approx(0.01, rel=0.005)
    assert [*result.summary["messages_lost"]] == ["duty_cycle"]


# Confirmed uplinks


def test_an_answer_comes_in_the_first_window_or_else_in_the_second():
    # The gateway's sub-band rests for 4.1 s after the first answer, and the other for 9.9 s.
    result, log = play(star([10] * 3), [[1], [2.5], [3]], confirmed=["d0", "d1", "d2"])
    answers = {name: time for time, name, *done in log if done == [True]}
    assert answers["d0"] == pytest.approx(1 + SF7 + 1 + ACK[7])
    assert answers["d1"] == pytest.approx(2.5 + SF7 + 2 + ACK[12])
    assert answers["d2"] == pytest.approx(3 + 100 * SF7 + SF7 + 1 + ACK[7])
    assert result.summary["downlinks_lost"] == {"gateway_busy": 1}
    assert (result.summary["retransmissions"], result.summary["messages_delivered"]) == (1, 3)
    joules = result.nodes.loc[["d0", "d1"], ["receive_J", "listen_J"]].to_numpy() / RECEIVE_W
    assert joules.ravel() == pytest.approx([ACK[7], 0, ACK[12], WINDOWS[7]])


def test_a_confirmed_uplink_is_given_up_after_its_retries():
    result, log = play(star([at_rssi(-130)]), [[1]], {"radio.retries": 2}, confirmed=["d0"])
    assert log == [(pytest.approx(1 + 201 * SF7 + 2 + WINDOWS[12], abs=2e-3), "d0", False)]
    assert result.summary["frames_lost"] == {"weak_signal": 3}
    assert result.summary["messages_lost"] == {"weak_signal": 1}


def test_retries_repair_a_collision():
    keys = {"radio.confirmed": True, "radio.duty_cycle": False}
    assert heard(star([10, 10]), [[1], [1]], keys) == (["d0", "d1"], {})


def test_a_node_that_fails_stops_its_frame():
    keys = {"faults.failures": [{"nodes": ["d0"], "at": 1.02}]}
    assert heard(star([10, 10]), [[1], [1.02]], keys) == (["d1"], {"node_down": 1})
    result = play(star([10, 10]), [[1], []], keys)[0]
    assert result.nodes.send_J["d0"] == pytest.approx(SEND_W * 0.02)


# ADR


@pytest.mark.parametrize("start", ["settled", "slowest"])
def test_adr_spends_spare_decibels_on_speed_and_then_on_power(start):
    # With 15 dB in hand, SF12 needs −122 dBm, and each 2.5 dB more is a step.
    places = [at_rssi(dbm) for dbm in (-130, -119.4, -112, -109.4, -104.4, -86)]
    scenario = star(places, duration=80 * 600, radio=RADIO | {"adr_start": start})
    nodes = run(base=scenario).nodes[1:]
    assert nodes.spreading_factor.tolist() == [12, 11, 8, 7, 7, 7]
    assert nodes.tx_power_dBm.tolist() == [14, 14, 14, 14, 10, 2]


@pytest.mark.parametrize("start", ["settled", "slowest"])
def test_under_fading_adr_counts_on_the_best_of_20_and_stays_there(start):
    # That is 5.6 dB above the mean, so there are 6.6 dB to spare at SF12.
    radio = RADIO | {"fading": 3.0, "adr_start": start}
    summary = run(base=star([at_rssi(-121)], duration=500 * 600, radio=radio)).summary
    assert summary["spreading_factors"] == {"SF10": 1}
    assert summary["downlinks_needed"] == 7 + (start == "slowest")


def test_a_projected_lifetime_leaves_out_the_settling():
    def lifetime(keys):
        scenario = star([at_rssi(-109)], duration=200 * 60, timing={"processing": 60}, radio=RADIO)
        return run_quietly(keys | {"radio.duty_cycle": False}, base=scenario).summary["lifetime"]

    fixed = lifetime({"radio.spreading_factor": 7})
    assert lifetime({"radio.spreading_factor": 12}) < fixed / 5
    assert [lifetime({}), lifetime({"radio.adr_start": "slowest"})] == pytest.approx(
        [fixed] * 2, rel=0.01
    )


def test_a_node_whose_gateway_fails_backs_off_until_another_hears_it():
    # The second gateway hears it at −126 dBm, so it needs full power and then SF8.
    scenario = star([2], gateways=(0, 102), duration=200 * 600, radio=RADIO)
    result = run({"faults.failures": [{"nodes": ["g0"], "at": 0}]}, base=scenario)
    assert result.summary["messages_lost"] == {"receiver_down": 64 + 32 + 32}
    assert result.nodes.spreading_factor["d0"] == 8


# Refusals


class Chatter(Idle):
    def update(self):
        self.node.broadcast([1.0])


class Whisperer(Idle):
    needs_neighbours = False

    def update(self):
        if self.node.id == "d0":
            self.node.send("d1", [1.0])


class Talker(Idle):
    def collect(self, message):
        self.node.send(message.sender, [1.0])

    def update(self):
        self.node.send_to_base([1.0], size=self.settings.size)

    class Settings(wsnsim.Protocol.Settings):
        size: int = 1


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        *[
            ({"protocol": {"kind": kind}}, "on LoRaWAN a node reaches only gateways")
            for kind in ("sgn", "diffusion", "gossip-kriging", Chatter, Whisperer)
        ],
        ({"protocol": {"kind": Talker}}, "a gateway cannot send"),
        ({"protocol": {"kind": Talker, "size": 243}}, "243 bytes .* SF7 carries 242 in EU868"),
        (
            {"protocol": {"kind": "beacon", "payload": 52}, "radio.spreading_factor": "adr"},
            "carries 51 in EU868; lower protocol.payload, or set radio.spreading_factor = 9",
        ),
        ({"radio.region": "US915", "radio.spreading_factor": 11}, "not allowed .* use 7 to 10"),
        ({"radio.spreading_factor": 6}, 'use 7 to 12, or "adr"'),
        ({"radio.channels": 17}, "use 16 or fewer"),
        ({"radio.tx_power": 17}, "use 16 or less"),
        ({"energy": {"wake_period": 10, "wake_window": 1}}, "no meaning on LoRaWAN"),
    ],
)
def test_what_it_cannot_carry_is_refused_with_the_reason(keys, message):
    with pytest.raises(wsnsim.InputError, match=message):
        run(keys, base=star([10, 20], duration=1_300))


def test_nodes_out_of_reach_get_a_remedy_that_works():
    with pytest.warns(wsnsim.WsnsimWarning, match="leaves 1 node .* radio.spreading_factor = 10"):
        assert wsnsim.check(star([10, at_rssi(-131)])).components == 2
    keys = {"radio.spreading_factor": 10}
    assert wsnsim.check(star([10, at_rssi(-131)]), overrides=keys).components == 1


# Whole networks


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(8))
def test_messages_frames_and_joules_balance_under_random_faults(seed):
    random = np.random.default_rng(seed)
    pick = lambda *choices: choices[random.integers(len(choices))]  # noqa: E731
    times = sorted(random.uniform(0, 400, 4).tolist())
    episodes = [{"at": times[k], "until": times[k + 1]} for k in range(3)]
    scenario = star(random.uniform(-150, 250, 12), gateways=(0, 100), seed=seed, duration=400)
    keys = {
        "radio": RADIO
        | {"region": pick("EU868", "US915"), "spreading_factor": pick(7, 10, "adr")}
        | {"confirmed": pick(True, False), "duty_cycle": pick(True, False), "fading": 4.0}
        | {"channels": pick(1, 8), "adr_start": pick("settled", "slowest"), "queue": pick(1, 4)},
        "timing": {"processing": {"mean": pick(3.0, 10.0)}},
        "protocol": pick({"kind": "sink"}, {"kind": "beacon", "payload": 11}),
        "energy": {"battery": {"low": 0.02, "high": 2.0}},
        "faults": {"mean_uptime": 60, "mean_downtime": 5, "reboot": pick(True, False)}
        | {"burst_gap": 50, "burst_length": 10, "burst_loss": 0.5}
        | {"cuts": [{"nodes": ["g1", "d0", "d1"], **episodes[0]}]}
        | {"failures": [{"nodes": ["g0"], **episodes[1]}, {"nodes": ["g1"], **episodes[2]}]},
        "record": {"every": 20, "frames": 20, "trace": True},
    }
    result = run_quietly(keys, "out", base=scenario)
    summary, nodes, events = result.summary, result.nodes, pd.read_csv("out/trace.csv")
    assert_balanced(summary)
    fates = events[events.event.isin(["deliver", "lose", "out-of-range"])]
    assert fates.message.is_unique
    assert len(fates) == summary["messages_sent"] - summary["messages_in_flight"]
    assert summary["messages_delivered"] == (fates.event == "deliver").sum() > 0
    assert summary["readings_delivered"] in (None, summary["messages_delivered"])

    assert (np.diff(result.data.frame_node_joules, axis=0) >= -1e-12).all()
    assert (result.data.node_joules >= 0).all()
    assert (nodes.total_J[2:] <= result.data.node_battery[2:] * (1 + 1e-9)).all()
    # With all currents alike and nothing else charged, joules are the time on.
    level = {f"{state}_current": 1.0 for state in ("send", "listen", "sleep")} | {"voltage": 1.0}
    result = run_quietly(keys | {"energy": level}, "level", base=scenario)
    events, states = pd.read_csv("level/trace.csv"), ["send_J", "receive_J", "listen_J", "sleep_J"]
    for name, joules in result.nodes[states].sum(axis=1).items():
        changes = events[(events.node == name) & events.event.isin(["fail", "rejoin", "reboot"])]
        edges = np.array([0, *changes.time_s, 400])
        is_on = np.array([True, *(changes.event != "fail")])
        assert 1_000 * joules == pytest.approx(np.diff(edges) @ is_on)


@pytest.mark.parametrize("confirmed", [False, True])
def test_the_shortcut_for_an_uplink_that_is_alone_changes_nothing(confirmed, monkeypatch):
    scenario = star(np.linspace(-300, 400, 12), gateways=(0, 100), duration=600)
    keys = {
        "radio": RADIO | {"fading": 6.0, "confirmed": confirmed, "duty_cycle": False},
        "timing": {"processing": {"mean": 10.0}},
        "faults": {"mean_uptime": 20, "mean_downtime": 3},
        "faults.failures": [{"nodes": ["g0"], "at": t, "until": t + 3} for t in range(5, 600, 9)],
        "record.trace": True,
    }
    quick = run_quietly(keys, "quick", base=scenario)
    begin = NetworkServer.begin
    monkeypatch.setattr(NetworkServer, "begin", lambda it, up: (begin(it, up), it.catch_up()))
    plain = run_quietly(keys, "plain", base=scenario)
    assert Path("quick/trace.csv").read_text() == Path("plain/trace.csv").read_text()
    assert quick.summary["frames_lost"] == plain.summary["frames_lost"]
    assert {"collision", "weak_signal", "receiver_down"} <= plain.summary["frames_lost"].keys()
    assert quick.nodes.equals(plain.nodes)


def test_a_battery_runs_out_within_a_frame():
    keys = {"radio.spreading_factor": 12, "energy.battery": SEND_W * 0.5, "energy.sleep_current": 0}
    summary = play(star([10]), [[1]], keys)[0].summary
    assert summary["first_death"] == pytest.approx(1.5, abs=1e-3)
    assert summary["messages_lost"] == {"node_down": 1}


def test_fading_loses_the_share_of_frames_that_the_links_foretell():
    scenario = star([at_rssi(-124.5 + 4)], duration=20_000, timing={"processing": 10})
    summary = run({"radio.fading": 4.0}, base=scenario).summary
    assert summary["delivery_ratio"] == pytest.approx((1 + math.erf(0.5**0.5)) / 2, abs=0.025)


@pytest.mark.parametrize("capture", [False, True])
def test_each_frame_has_the_fate_that_a_comparison_of_all_pairs_gives(capture):
    random = np.random.default_rng(5)
    starts, levels = random.uniform(1, 100, 60), random.uniform(-125, -100, 60)
    overlaps = SF12 - abs(starts - starts[:, None]) - np.diag(np.full(60, np.inf))
    fatal = (overlaps > 3 * 0.032768) & (levels[:, None] - levels < 6) if capture else overlaps > 0
    keys = {"radio.spreading_factor": 12, "radio.capture": capture}
    names, _ = heard(star(at_rssi(levels), duration=110), starts[:, None].tolist(), keys)
    assert names == sorted(f"d{k}" for k in np.flatnonzero(~fatal.any(axis=1)))
    assert 5 < len(names) < 40


@pytest.mark.slow
def test_delivery_is_that_of_lorasim():
    row = benchmark.ROWS[14]
    assert (row["case"], row["nodes"]) == ("sf12cr48_3ch_capture", "100")
    gap, error = benchmark.lorasim_gap(row, Path.cwd())
    assert error < 0.01
    assert abs(gap) <= benchmark.TOLERANCE + 3 * error


@pytest.mark.slow
def test_a_plan_puts_each_sensor_within_reach_of_a_gateway():
    scenario = star(
        [], gateways=(100, 300), duration=3_600, design={"effort": 0.02, "robust": True}
    )
    scenario["site"] = {"width": 400, "height": 100, "cell": 20}
    scenario["field"] = {"correlation_length": 150}
    with pytest.warns(wsnsim.WsnsimWarning, match="out of reach"):
        plan = wsnsim.design(scenario, sensors=6)
    assert set(plan.links.a) == {"g0", "g1"}
    assert plan.links.b.nunique() == 6
    assert 50 < plan.links.distance_m.max() <= at_rssi(-124.5)
    assert "The base stations are g0" in str(plan)
    assert plan.summary["verified"]["delivery"] == 1
