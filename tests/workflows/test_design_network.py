"""The network of a plan: its bases, relays and radio settings, and what is predicted of them."""

import re
from pathlib import Path

import numpy as np
import pytest
from scipy import stats
from support import run_quietly

import wsnsim
from wsnsim._core.monitor import Monitor
from wsnsim._core.time_text import YEAR
from wsnsim.placement.constraints import violations
from wsnsim.placement.feasible_region import FeasibleRegion, PartialLayout
from wsnsim.workflows.planning.build.problem import build_design_problem
from wsnsim.workflows.planning.export import deploy_layout
from wsnsim.workflows.planning.network.fitting import NetworkFitter
from wsnsim.workflows.planning.network.settings import periods, strongest, with_period
from wsnsim.workflows.planning.network.standing import gateway_warning
from wsnsim.workflows.planning.problem import DesignGoal

pytestmark = pytest.mark.slow

MESH = {"path_loss_1m": 50.0, "path_loss_exponent": 4.0, "tx_power": 0.0}
"""It reaches about 13 m."""
LORA = {"kind": "lorawan", "path_loss_1m": 100.0, "path_loss_exponent": 4.0}
"""It reaches about 19 m at SF12, and 9 m at SF7."""
CHAIN = {"hub": (1, 5), "r1": (11, 5), "r2": (21, 5), "a": (31, 5), "b": (31, 8), "c": (31, 2)}
HOPS = [("hub", "r1"), ("r1", "r2"), *(("r2", name) for name in "abc")]
SLOW_TSCH = MESH | {"mac": "tsch", "slotframe": 301}
HUNGRY = {"send_current": 500.0, "self_discharge": 0.0}
"""So that sending is most of the drain."""


def scenario(places, radio, design=(), **keys):
    rows = [f"{name},{x},{y}" for name, (x, y) in places.items()]
    Path("places.csv").write_text("\n".join(["id,x,y", *rows]))
    return {
        "duration": "2 h",
        "site": {"width": 40, "height": 10, "cell": 5},
        "timing": {"processing": 60},
        "radio": radio,
        "design": {"candidates": "places.csv", "lifetime": 1, **dict(design)},
    } | keys


def fitter_for(keys, sensors):
    """Return a fitter for sensors on the candidates whose ids are these letters."""
    goal = DesignGoal(None, None, False)
    problem = strongest(build_design_problem(wsnsim.load_scenario(keys), goal))
    region = FeasibleRegion(problem.constraints)
    ids = problem.constraints.candidates.take(region.candidates)
    places = ids.rows(sensors)
    layout = region.layout(PartialLayout.of_sensors(region.places[places], places), problem.noise)
    return NetworkFitter(problem, layout, Monitor())


def run_of(network, **overrides):
    for name, content in deploy_layout(network.problem, network.layout).export().items():
        Path("plan", name).parent.mkdir(parents=True, exist_ok=True)
        Path("plan", name).write_bytes(content)
    record = {"record.frames": 2, "record.every": "1 h"}
    return run_quietly(record | overrides, base="plan/scenario.toml")


@pytest.mark.parametrize(
    "radio",
    [
        {"range": 12},
        {"kind": "measured", "file": "links.csv"},
        {"kind": "graph", "edges": HOPS},
        MESH | {"mac": "csma"},
        MESH | {"mac": "sleepy"},
        MESH | {"mac": "tsch"},
    ],
    ids=["disk", "measured", "graph", "csma", "sleepy", "tsch"],
)
def test_relays_lead_to_the_base_on_every_mesh_and_a_run_bears_out_the_prediction(radio):
    rows = [f"{a},{b},0.95\n{b},{a},0.95" for a, b in HOPS]
    Path("links.csv").write_text("\n".join(["sender,receiver,delivery", *rows]))
    keys = scenario(CHAIN, radio, {"base": "hub"})
    network = fitter_for(keys, "abc").fit(120.0, None, 0.9)
    assert network.meets and not violations(network.layout, network.problem.constraints)
    assert network.layout.take(network.layout.has_role("relay")).ids == ("r1", "r2")
    summary = run_of(network).summary
    assert summary["protocol"] == "sink" and summary["readings_reported"] == pytest.approx(
        180, 0.03
    )
    assert summary["readings_delivered"] >= 0.98 * summary["readings_reported"]
    assert network.lifetime == pytest.approx(summary["lifetime"], rel=0.05)


def test_a_relay_pays_for_what_it_carries():
    keys = scenario(CHAIN, SLOW_TSCH, {"base": "hub"}, energy=HUNGRY)
    alone, busy = (fitter_for(keys, sensors).fit(30.0, None, None) for sensors in ("a", "abc"))
    assert busy.lifetime < 0.7 * alone.lifetime
    for network in alone, busy:
        summary = run_of(network).summary
        assert summary["first_to_die"] in ("r1", "r2")
        assert network.lifetime == pytest.approx(summary["lifetime"], rel=0.05)


def test_a_base_takes_the_load_off_a_relay_if_one_is_allowed():
    design = {"base": "hub", "prices": {"base": 50}}
    keys = scenario(CHAIN | {"roof": (38, 5)}, SLOW_TSCH, design, energy=HUNGRY)
    fitter = fitter_for(keys, "abc")
    aim = 1.3 * fitter.fit(60.0, None, None).lifetime
    short = fitter.fit(60.0, aim, None)
    assert not short.meets and "raise design.bases" in short.remedy
    assert fitter.fit(480.0, aim, None).meets
    keys["design"]["bases"] = 1
    mended = fitter_for(keys, "abc").fit(60.0, aim, None)
    assert mended.meets and mended.layout.new_bases == 1 and mended.layout.new_relays == 0
    assert run_of(mended).summary["lifetime"] > aim


STAR = {"a": (5, 5), "b": (35, 5), "west": (8, 5), "middle": (20, 5), "east": (32, 5)}


def test_a_longer_life_on_lorawan_buys_a_gateway_for_a_faster_rate():
    fitter = fitter_for(scenario(STAR, LORA), "ab")
    cheap, lasting = (fitter.fit(300.0, years * YEAR, None) for years in (0.5, 4))
    assert cheap.meets and cheap.layout.ids[2:] == ("middle",)
    assert lasting.meets and lasting.layout.ids[2:] == ("west", "east")
    for network in cheap, lasting:
        summary = run_of(network, duration="12 h").summary
        assert network.lifetime == pytest.approx(summary["lifetime"], rel=0.05)


def test_a_crowded_gateway_is_relieved_by_adr_where_one_far_sensor_needs_the_slowest_rate():
    ring = {
        name: (5 + 2 * np.cos(k), 5 + 2 * np.sin(k)) for k, name in enumerate("abcdefghijklmnopqrs")
    }
    places = {"hub": (5, 5), **ring, "z": (23, 5)}
    keys = scenario(places, LORA | {"channels": 1}, {"base": "hub", "bases": 1})
    keys["timing"] = {"processing": {"kind": "uniform", "low": 250, "high": 350}}
    fitter = fitter_for(keys, [*ring, "z"])
    lax, strict = (fitter.fit(300.0, None, delivery) for delivery in (0.5, 0.97))
    assert [each.settings["radio.spreading_factor"] for each in (lax, strict)] == [12, "adr"]
    slowest, adapted = (run_of(each).summary["delivery_ratio"] for each in (lax, strict))
    assert strict.meets and slowest < 0.9 and adapted > 0.97


@pytest.mark.parametrize("metres", [3.0, 12.0])
def test_a_plan_says_in_how_many_builds_a_gateway_misses_a_sensor(metres):
    radio = LORA | {"spreading_factor": 12, "shadowing": 8.0}
    keys = scenario({"hub": (1, 5), "a": (1 + metres, 5)}, radio, {"base": "hub"})
    fitter = fitter_for(keys, "a")
    warning = gateway_warning(deploy_layout(fitter._problem, fitter._given))
    # SF12 needs -137 dBm of 14. The margin is 32 dB at 3 m, and one deviation at 12 m.
    poor = stats.norm.sf((14 - 100 - 40 * np.log10(metres) + 137) / 8)
    if poor < 0.001:
        assert warning is None
    else:
        share = re.match(r"with 1 gateway, some sensor has a poor link in (\d+)% of", warning)[1]
        assert int(share) / 100 == pytest.approx(poor, abs=0.05)


def test_a_stated_setting_is_kept_and_the_duty_cycle_bounds_the_period():
    fitter = fitter_for(scenario(STAR, LORA | {"spreading_factor": 12}, {"bases": 1}), "ab")
    # A frame of 1.48 s may be sent once in 148 s.
    assert [fitter.fit(period, None, None).meets for period in (120.0, 150.0)] == [False, True]
    network = fitter.fit(300.0, 9 * YEAR, None)
    assert "radio.spreading_factor" not in network.settings
    assert network.problem.scenario.sections.radio.spreading_factor == 12
    assert not network.meets and "leave radio.spreading_factor to the plan" in network.remedy


def test_the_power_is_lowered_where_that_spares_the_battery():
    radio = {"mac": "sleepy", "path_loss_1m": 50.0, "path_loss_exponent": 4.0}
    keys = scenario(STAR, radio, {"base": "west"}, energy={"self_discharge": 0.0})
    network = fitter_for(keys, "a").fit(5.0, None, None)
    # At 3 m the loss is 69 dB, and a link needs about -94 dBm.
    assert network.settings == {"timing.processing": 5.0, "radio.tx_power": -20.0}
    assert network.lifetime == pytest.approx(run_of(network).summary["lifetime"], rel=0.05)


def test_a_period_keeps_the_shape_of_the_timing_and_lengthens_a_short_run():
    timing = {"processing": {"kind": "uniform", "low": 30, "high": 90}}
    keys = scenario(STAR, LORA, timing=timing)
    problem = build_design_problem(wsnsim.load_scenario(keys), DesignGoal(None, None, False))
    assert periods(problem)[0] == 60 and periods(problem)[-1] == 3 * 3600
    sections = with_period(problem, 3600.0).scenario.sections
    assert (sections.timing.processing.low, sections.timing.processing.high) == (1800, 5400)
    assert sections.duration == 12 * 3600


WIDE = {
    "duration": "1 h",
    "site": {"width": 70, "height": 10, "cell": 5},
    "field": {"correlation_length": 20},
    "timing": {"processing": 300},
    "design": {"effort": 0.02, "bases": 2},
}


@pytest.mark.parametrize(
    ("radio", "goal"), [(LORA, {"sensors": 5}), ({"range": 9}, {"target_error": 1.3})]
)
def test_two_bases_are_placed_for_a_number_of_sensors_or_an_error(radio, goal):
    plan = wsnsim.design(WIDE | {"radio": radio}, **goal)
    bases = plan.nodes[plan.nodes.role == "base"]
    assert bases.index.tolist() == plan.summary["bases"]
    assert len(bases) == 2 and bases.x.min() < 35 < bases.x.max()
    assert plan.summary["components"] == 1 and plan.summary["verified"]["delivery"] > 0.9
    routes = plan.data.route_nodes.values
    assert sorted(routes[:, 0]) == np.flatnonzero(plan.nodes.role != "base").tolist()


def test_a_refusal_names_the_bases_that_would_do():
    places = {f"p{x}": (x, 5) for x in (1, 3, 5, 65, 67, 69)}
    keys = scenario(places, LORA | {"tx_power": 16}) | WIDE
    keys["design"] = {"candidates": "places.csv", "effort": 0.02, "bases": 1}
    with pytest.raises(wsnsim.InputError, match=r"this would do: design\.bases = 2"):
        wsnsim.design(keys, sensors=4)
    with pytest.raises(wsnsim.InputError, match=r"design\.bases = 0, but readings must reach"):
        wsnsim.design(keys, sensors=4, overrides={"design.bases": 0})


def test_the_city_is_copied_with_its_files_and_its_truth_follows_the_raster():
    copy = wsnsim.new("mine", "city")
    assert "../" not in copy.read_text(encoding="utf-8")
    keys = {"duration": 0, "field.sd": 0.0, "prior.sd": 1.0, "site.cell": 100.0}
    result = run_quietly(keys, base=copy)
    assert result.summary["nodes"] >= 102 and len(result.summary["bases"]) == 2
    built = np.loadtxt("mine-inputs/built.asc", skiprows=5)[::-1]
    truth = result.data.truth.values.reshape(-1, *built.shape)[0]
    assert truth - truth.mean() == pytest.approx(0.04 * (built - built.mean()), abs=0.1)
    with pytest.raises(wsnsim.InputError, match="did you mean built"):
        wsnsim.check(copy, overrides={"field.covariates": {"build": 1.0}})


@pytest.mark.slow
@pytest.mark.parametrize(
    ("radio", "width"),
    [({"mac": "tsch"}, 40.0), ({"kind": "lorawan"}, 2_000.0), ({"range": 6.0}, 30.0)],
    ids=["tsch", "lorawan", "relays"],
)
@pytest.mark.filterwarnings("ignore::wsnsim.WsnsimWarning")
def test_a_copy_by_new_leaves_a_plan_the_choices_that_its_source_did(radio, width):
    source = {
        "duration": "2 h",
        "site": {"width": width, "height": width / 5, "cell": width / 10},
        "prior": {"mean": 20.0, "sd": 1.0, "correlation_length": 2 * width},
        "sensing": {"kind": "point", "noise": 0.1},
        "radio": radio,
        "protocol": {"kind": "sink"},
        "design": {"error": 0.35, "delivery": 0.8, "effort": 0.02},
    }
    plan, copied = wsnsim.design(source), wsnsim.design(wsnsim.new("mine", source))
    assert plan.summary["settings"] and copied.summary["settings"] == plan.summary["settings"]
    assert copied.nodes.equals(plan.nodes)
