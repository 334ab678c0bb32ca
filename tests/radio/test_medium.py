"""IEEE 802.15.4 on a shared channel: cases worked by hand, the balance, and ns-3's tables."""

import itertools
import shutil
import subprocess
from pathlib import Path

import ns3
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from medium_bench import MS, NOISE, PAIR, SECOND, US, Bench

from wsnsim.energy.duty_cycle import DutyCycle
from wsnsim.radio.ieee802154 import frames
from wsnsim.radio.ieee802154.csma_ca import min_wake_window
from wsnsim.radio.ieee802154.fragmentation import fragments
from wsnsim.radio.ieee802154.phy import bit_error_rate, packet_reception_ratio
from wsnsim.radio.propagation.path_loss import Propagation

FRAME = frames.air_time(50)


def occurring(counts):
    return {reason: int(count.sum()) for reason, count in counts.items() if count.any()}


@pytest.mark.parametrize("order", [(0, 2), (2, 0)])
@pytest.mark.parametrize("interference", ["exact", "ns-3"])
@pytest.mark.parametrize(
    ("first_snr", "second_snr", "lag", "arrive", "lost"),
    [
        pytest.param(40, 20, MS, [0], {"receiver_locked": 1}, id="the stronger first"),
        pytest.param(20, 40, MS, [], {"receiver_locked": 1, "collision": 1}, id="the weaker first"),
        pytest.param(20, 40, 0, [1], {"collision": 1}, id="together"),
        pytest.param(20, 23, 0, [1], {"collision": 1}, id="together and close in power"),
        pytest.param(20, 40, FRAME, [0, 1], {}, id="touching"),
        pytest.param(40, 20, FRAME - 1, [0], {"receiver_locked": 1}, id="overlapping by a tick"),
    ],
)
def test_hidden_senders_fare_by_time_and_power(
    first_snr, second_snr, lag, arrive, lost, interference, order
):
    bench = Bench({(order[0], 1): first_snr, (order[1], 1): second_snr}, interference=interference)
    bench.start_at(10 * MS, order[0])
    bench.start_at(10 * MS + lag, order[1])
    counts = bench.run()
    assert [time for time, _ in bench.captured] == [10 * MS, 10 * MS + lag]
    assert bench.delivered == [(order[k], [1]) for k in arrive]
    assert occurring(counts.frames.lost) == occurring(counts.messages.lost) == lost


@pytest.mark.slow
@pytest.mark.parametrize("interference", ["exact", "ns-3"])
def test_the_order_of_offers_within_an_instant_changes_nothing(interference):
    random = np.random.default_rng(0)
    links = {link: random.choice([-8, 0, 3, 3, 20]) for link in itertools.permutations(range(8), 2)}
    outcomes = []
    for order in (range(8), range(7, -1, -1), random.permutation(8).tolist()):
        bench = Bench(links, interference=interference)
        for beat, node in itertools.product(range(40), order):
            to = None if beat % 2 else (node + 1) % 8
            bench.at(beat * 32 * MS, bench.send, node, to, 13, (beat, node))
        lost = occurring(bench.run().frames.lost)
        outcomes.append((sorted(bench.captured), sorted(bench.delivered), lost))
    assert outcomes[0] == outcomes[1] == outcomes[2]
    assert lost["collision"] > 50


def test_a_sender_hears_nothing():
    bench = Bench(PAIR)
    bench.start_at(10 * MS, 0)
    bench.start_at(10 * MS + 100 * US, 1)
    assert occurring(bench.run().frames.lost) == {"receiver_sending": 2}
    assert bench.delivered == []


@pytest.mark.slow
@pytest.mark.parametrize("interference", ["exact", "ns-3"])
def test_an_interferer_that_ends_first_harms_only_the_bits_that_it_covers(interference):
    bench = Bench({(0, 1): 20, (2, 1): 22}, interference=interference)
    for trial in range(1, 801):
        bench.start_at(trial * 20 * MS, 0, size=116, draw=trial)
        bench.start_at(trial * 20 * MS + MS, 2, size=0, draw=trial)
    survival = (1 - bit_error_rate(10**2 / (1 + 10**2.2))) ** (17 * 8)
    expected = pytest.approx(survival, abs=0.05) if interference == "exact" else 1
    assert bench.run().frames.received.sum() / 800 == expected
    assert 0.3 < survival < 0.7


@pytest.mark.slow
def test_noise_and_bursts_each_take_their_share():
    bench = Bench({(0, 1): -1}, queue=2000)
    bench.link_state.burst[1] = 0.25
    for _ in range(2000):
        bench.send(0, None, 50, None)
    weak = 1 - packet_reception_ratio(-1, 50)
    expected = {"weak_signal": 2000 * weak, "burst": 2000 * (1 - weak) * 0.25}
    assert occurring(bench.run().frames.lost) == pytest.approx(expected, abs=60)


def test_a_one_way_link_delivers_once_though_nothing_is_acknowledged():
    model, positions = Propagation(40, 3), np.array([[0.0, 0], [15, 0]])
    tx_power = NOISE - 5 + model.median_loss(np.array([40, 10]))
    powers = model.powers(positions, tx_power, NOISE - 20)
    bench = Bench({link: 10 * np.log10(powers[link]) - NOISE for link in PAIR})
    bench.send(0, 1, 50, "there")
    bench.at(SECOND, bench.send, 1, 0, 50, "back")
    counts = bench.run()
    assert bench.medium.links.nnz == 1
    assert bench.delivered == [("there", [1])]
    assert counts.nodes["retransmissions"].tolist() == [3, 3]
    assert counts.nodes["acknowledgements"].tolist() == [0, 4]
    assert counts.frames.received.tolist() == [4]
    assert occurring(counts.nodes["unacknowledged"]) == {"out_of_retries": 2}
    assert counts.nodes["out_of_range"].tolist() == [0, 1]


def test_a_unicast_is_acknowledged_after_a_turnaround():
    bench = Bench({**PAIR, (0, 2): 30})
    bench.start_at(10 * MS, 0, to=1)
    counts = bench.run()
    assert [time for time, _ in bench.captured] == [10 * MS, 10 * MS + FRAME + 192 * US]
    assert bench.delivered == [(0, [1])]
    assert [bench.medium.macs[node].sending_ticks for node in range(3)] == [FRAME, 352 * US, 0]
    assert counts.frames.tried.tolist() == [1, 0, 0]
    assert counts.nodes["acknowledgements"].tolist() == [0, 1, 0]
    assert not counts.nodes["retransmissions"].any()


def test_lost_acknowledgements_bring_retries_but_no_duplicates():
    bench = Bench(PAIR, queue=1000)
    bench.link_state.burst[0] = 0.5
    for number in range(300):
        bench.send(0, 1, 200, number)
    counts = bench.run()
    numbers = [number for number, _ in bench.delivered]
    assert numbers == sorted(set(numbers))
    # A message is lost if all four answers to its first fragment are.
    assert 300 - len(numbers) == counts.nodes["frames_unsent"]["abandoned"][0]
    assert 300 - len(numbers) == pytest.approx(300 / 16, abs=12)
    assert counts.nodes["retransmissions"][0] / counts.nodes["frames_sent"][0] == pytest.approx(
        7 / 8, abs=0.13
    )


@pytest.mark.parametrize(("size", "milliseconds"), [(7, 2.4), (8, 2.88)])
def test_a_saturated_sender_has_the_standards_throughput(size, milliseconds):
    bench = Bench(PAIR, queue=2000)
    for _ in range(2000):
        bench.send(0, None, size, None)
    bench.run()
    assert bench.env.now / MS / 2000 == pytest.approx(milliseconds, abs=0.05)


def test_a_message_that_does_not_fit_the_queue_is_dropped_whole():
    bench = Bench(PAIR, queue=16)
    for name, size in ("a", 1400), ("b", 300), ("c", 200), ("d", 0):
        bench.send(0, None, size, name)
    counts = bench.run()
    assert bench.delivered == [("a", [1]), ("c", [1])]
    assert occurring(counts.nodes["frames_unsent"]) == {"queue_full": 4}
    assert occurring(counts.messages.lost) == {"queue_full": 2}


def test_a_jammed_sender_abandons_the_rest_of_its_message():
    bench = Bench({(0, 1): 30} | {(jammer, 0): 30 for jammer in range(2, 10)})
    for jammer, _ in itertools.product(range(2, 10), range(30)):
        bench.send(jammer, None, 116, None)
    bench.at(10 * MS, bench.send, 0, None, 300, "jammed")
    counts = bench.run()
    assert occurring(counts.nodes["frames_unsent"]) == {"access_failure": 1, "abandoned": 2}
    assert counts.messages.lost["access_failure"][0] == 1


@pytest.mark.parametrize(("node", "reason"), [(0, "node_down"), (1, "receiver_down")])
def test_switching_off_for_an_instant_loses_the_frame_on_the_air(node, reason):
    bench = Bench(PAIR)
    bench.start_at(10 * MS, 0)
    bench.run(11 * MS)
    assert bench.medium.macs[0].sending_ticks == MS
    bench.switch(node, False)
    bench.switch(node, True)
    bench.at(SECOND, bench.send, 0, None, 50, "later")
    assert occurring(bench.run().messages.lost) == {reason: 1}
    assert bench.delivered == [("later", [1])]
    assert bench.medium.macs[0].sending_ticks == FRAME + (MS if node == 0 else FRAME)


def test_a_receiver_that_restarts_between_fragments_has_lost_the_first():
    bench = Bench({(0, 1): 30, (0, 2): 30})
    bench.start_at(10 * MS, 0, size=200)
    bench.run(10 * MS + frames.air_time(116) + 1)
    bench.switch(1, False)
    bench.switch(1, True)
    counts = bench.run()
    assert bench.delivered == [(0, [2])]
    assert occurring(counts.frames.lost) == {}
    assert occurring(counts.messages.lost) == {"fragment": 1}


def test_a_frame_from_another_side_neither_arrives_nor_interferes():
    bench = Bench({(0, 1): 10, (2, 1): 60, (2, 0): 60})
    bench.link_state.partition[2] = 1
    bench.start_at(10 * MS, 2)
    bench.start_at(11 * MS, 0)
    assert occurring(bench.run().frames.lost) == {"cut_off": 2}
    assert bench.captured[1][0] == 11 * MS
    assert bench.delivered == [(0, [1])]


@pytest.mark.parametrize(("period", "lost"), [(SECOND, {}), (61 * SECOND, {"fragment": 1})])
def test_the_least_window_carries_a_frame_and_fragments_wait_a_minute(period, lost):
    bench = Bench(PAIR, duty_cycle=DutyCycle(period, min_wake_window()))
    for _ in range(20):
        bench.send(0, 1, 116, None)
    bench.send(0, 1, 216, None)
    assert occurring(bench.run().messages.lost) == lost
    assert [time // period for time, _ in bench.captured[::2]] == list(range(22))


def assert_balanced(bench, offered):
    counts, reach = bench.medium.statistics(), bench.medium.links
    accounted = (
        counts.nodes["frames_sent"]
        + sum(counts.nodes["frames_unsent"].values())
        + counts.frames_waiting
    )
    assert counts.nodes["frames_offered"].tolist() == accounted.tolist()
    assert counts.nodes["frames_offered"].sum() == sum(
        len(fragments(size)) for _, _, size in offered
    )
    for part in counts.frames, counts.messages:
        assert np.array_equal(part.tried, part.received + sum(part.lost.values()) + part.in_flight)
    meant = sum(reach[[sender]].nnz if to is None else 1 for sender, to, _ in offered)
    assert counts.messages.tried.sum() + counts.nodes["out_of_range"].sum() == meant
    assert counts.messages.received.sum() == sum(len(nodes) for _, nodes in bench.delivered)

    data = [frame for _, frame in bench.captured if len(frame) > 5]
    assert len(data) == (counts.nodes["frames_sent"] + counts.nodes["retransmissions"]).sum()
    assert len(bench.captured) - len(data) == counts.nodes["acknowledgements"].sum()
    tried = np.zeros(reach.shape, int)
    for frame in data:
        tried[frame[7], slice(None) if frame[5] == 0xFF else frame[5]] += 1
    assert counts.frames.tried.tolist() == tried[reach.nonzero()].tolist()
    return counts


@pytest.mark.slow
@given(
    seed=st.integers(0, 2**32),
    duty_cycle=st.sampled_from([None, DutyCycle(20 * MS, 8 * MS), DutyCycle(30 * MS, 30 * MS - 1)]),
    interference=st.sampled_from(["exact", "ns-3"]),
    queue=st.sampled_from([1, 4, 32]),
)
def test_everything_balances_at_any_moment(seed, duty_cycle, interference, queue):
    random = np.random.default_rng(seed)
    links = {link: random.uniform(-12, 20) for link in itertools.permutations(range(5), 2)}
    bench = Bench(links, queue=queue, interference=interference, duty_cycle=duty_cycle, seed=seed)
    offered = []
    for step in range(150):
        # Times on the radio's own lattice make ties common.
        bench.env.run(bench.env.now + 32 * US * int(random.integers(1, 80)))
        node, to, choice = *random.integers(5, size=2).tolist(), random.random()
        if choice < 0.75:
            offered.append((node, to if choice < 0.4 else None, int(random.choice([0, 50, 300]))))
            bench.send(*offered[-1], step)
        elif choice < 0.92:
            bench.switch(node, False)
            bench.switch(node, choice < 0.88)
        else:
            state = bench.link_state
            state.partition[node], state.burst[to] = random.random(2) ** 3 * [2, 1]
        if step % 50 == 0:
            assert (assert_balanced(bench, offered).frames_waiting <= queue).all()
    bench.run()
    counts = assert_balanced(bench, offered)
    assert not (counts.frames_waiting.any() or counts.messages.in_flight.any())
    assert len({message for message, _ in bench.delivered}) == len(bench.delivered)
    for time, frame in bench.captured if duty_cycle else ():
        assert time % duty_cycle.period + (len(frame) + 6) * 32 * US <= duty_cycle.awake


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("tshark"), reason="tshark is not installed")
def test_tshark_reads_a_capture():
    bench = Bench(PAIR)
    for to, size in (None, 0), (None, 50), (1, 116), (1, 300), (None, 2047):
        bench.send(0, to, size, None)
    bench.run()
    with Path("air.pcap").open("wb") as file:
        write = frames.start_pcap(file)
        for time, frame in bench.captured:
            write(time, frame)

    def read(field, *options):
        command = ["tshark", "-n", "-r", "air.pcap", "-T", "fields", "-e", field, *options]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()

    sound = read("frame.time_epoch", "-Y", "wpan.fcs_ok == 1 && !_ws.malformed")
    assert sound == [f"{time / SECOND:.9f}" for time, _ in bench.captured]
    sizes = read("6lowpan.frag.size", "-d", "wpan.panid==1,6lowpan")
    assert sizes == ["300"] * 3 + ["2047"] * 20


def test_the_delivery_ratio_is_that_of_ns3s_single_link():
    for row in ns3.rows("link"):
        ratio = packet_reception_ratio(float(row["snr_db"]), int(row["msdu_bytes"]))
        assert ratio == pytest.approx(float(row["pdr_mean"]), abs=0.01)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("table", "index"),
    [("link", 10), ("clique", 4), ("clique", 21), ("hidden", 5), ("hidden", 15), ("grid", 4)],
)
def test_rows_of_ns3s_tables_are_met(table, index):
    row = ns3.rows(table)[index]
    gaps = list(ns3.gaps(row, ns3.Experiment(row, "ns-3").measure(5000)))
    assert gaps
    assert [gap for gap in gaps if not gap.passes] == []
