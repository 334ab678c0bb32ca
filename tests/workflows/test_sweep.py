"""What a sweep works out, stores and refuses. The runs are done in a thread."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support import SMALL, Idle, at

import wsnsim
from wsnsim.cli.options import values_from
from wsnsim.plotting.figures.sweep import tradeoff_figure
from wsnsim.results.sweeps.intervals import ratio_of


class Counting(ThreadPoolExecutor):
    taken = 0

    def submit(self, *arguments):
        self.taken += 1
        return super().submit(*arguments)


def sweep(scenario=SMALL, out="out", **options):
    """Return the sweep, and how many runs it took."""
    with Counting(1) as executor:
        done = wsnsim.sweep(scenario, out, executor=executor, **{"plots": False, **options})
    return done, executor.taken


@pytest.mark.slow
def test_each_row_is_the_run_alone_and_the_summary_is_scipys():
    losses, target = [0.0, 0.5], 3.0
    done, _ = sweep(
        SMALL | {"seed": 42}, vary={"radio.loss": losses}, repeats=5, target_error=target
    )
    runs, summary = pd.read_csv("out/runs.csv"), pd.read_csv("out/summary.csv")
    assert runs.seed.tolist() == [42, 43, 44, 45, 46] * 2
    assert runs.ensemble_error.nunique() == 10

    alone = [
        wsnsim.run(SMALL, overrides={"seed": seed, "radio.loss": loss})
        for loss, seed in zip(runs["radio.loss"], runs.seed, strict=True)
    ]
    assert done.runs.ensemble_error.tolist() == [run.summary["ensemble_error"] for run in alone]
    for run, row in zip(alone, runs.itertuples(), strict=True):
        data = run.data
        hits = [
            (float(data[f"{axis}time"][k]), float(data[f"{axis}bytes_sent"][k]))
            for axis in ("", "frame_")
            for k in np.flatnonzero(data[f"{axis}ensemble_error"] <= target)
        ]
        assert (row.time_to_target, row.bytes_to_target) == min(hits)
        assert 0 < row.time_to_target < 20

    clear, lossy = runs.ensemble_error.to_numpy().reshape(2, 5)
    row = summary.iloc[1]
    interval = stats.ttest_1samp(lossy, 0).confidence_interval()
    paired = stats.ttest_rel(lossy, clear).confidence_interval()
    assert (row.ensemble_error_low, row.ensemble_error_high) == pytest.approx(interval)
    assert (row.ensemble_error_diff_low, row.ensemble_error_diff_high) == pytest.approx(paired)
    band = done.curves.query("case == 2 and time == 7").iloc[0]
    at_7 = [float(run.data.node_rmse.sel(time=7)) for run in alone[5:]]
    expected = stats.ttest_1samp(at_7, 0).confidence_interval()
    assert (band.node_rmse_low, band.node_rmse_high) == pytest.approx(expected)


def test_one_repeat_has_no_interval_and_a_target_may_never_be_reached():
    done, _ = sweep(out=None, target_error=1e-6)
    row = done.summary.iloc[0]
    assert row.ensemble_error_mean > 0 and np.isnan(row.ensemble_error_low)
    assert row.reached == 0 and np.isnan(row.time_to_target_mean)
    assert "no intervals" in str(done)


@pytest.mark.slow
def test_the_interval_of_a_ratio_covers_it():
    random = np.random.default_rng(0)
    shared = random.gamma(9, size=(1000, 10))
    pairs = zip(0.8 * shared * random.gamma(25, 1 / 25, shared.shape), shared, strict=True)
    covered = [low <= 0.8 <= high for _, low, high in (ratio_of(*pair) for pair in pairs)]
    assert 0.92 < np.mean(covered) < 0.97


class Fragile(Idle):
    def update(self):
        if self.node.id == 0 and self.node.now > 5:
            raise ValueError("out of ideas")


@pytest.mark.slow
def test_a_diverged_or_failed_run_is_a_row_and_only_a_failed_one_is_tried_again():
    variants = {"fine": {}, "wild": {"protocol.step": 5.0}, "broken": {"protocol.kind": Fragile}}
    for expected in 6, 2:
        with pytest.warns(wsnsim.WsnsimWarning) as caught:
            done, taken = sweep(variants=variants, repeats=2, plots=expected == 6)
        assert taken == expected
    assert done.runs.stop_reason.tolist() == ["completed"] * 2 + ["diverged"] * 2 + ["failed"] * 2
    assert "is safe" in done.runs.stop_detail[2]
    assert "ValueError: out of ideas" in done.runs.stop_detail[4]
    assert (
        done.summary[["completed", "diverged", "failed"]].values.tolist()
        == (2 * np.eye(3)).tolist()
    )
    assert done.summary.ensemble_error_mean.isna().tolist() == [False, True, True]
    assert any("2 of 6 runs failed" in str(warning.message) for warning in caught)


@pytest.mark.slow
def test_a_sweep_resumes_grows_and_opens_half_done():
    whole, _ = sweep(out="whole", vary={"radio.loss": [0.0, 0.2]}, repeats=3)
    assert sweep(vary={"radio.loss": [0.2]}, repeats=3)[1] == 3
    journal = Path("out/runs.jsonl")
    journal.write_bytes(journal.read_bytes()[:-100])
    assert len(wsnsim.load_sweep("out").runs) == 2
    assert sweep(vary={"radio.loss": [0.0, 0.2]}, repeats=3)[1] == 4
    for name in "runs", "summary", "curves":
        assert Path(f"out/{name}.csv").read_bytes() == Path(f"whole/{name}.csv").read_bytes()
        pd.testing.assert_frame_equal(getattr(wsnsim.load_sweep("out"), name), getattr(whole, name))
    again, taken = sweep(vary={"radio.loss": [0.0, 0.2]}, repeats=3, target_error=3, baseline=0.2)
    assert taken == 0 and again.summary.reached.tolist() == [3, 3]
    assert again.summary.ensemble_error_diff[0] == pytest.approx(
        -whole.summary.ensemble_error_diff[1]
    )


@pytest.mark.slow
def test_a_change_is_noticed_and_nothing_is_lost():
    scenario = at({"a": (0, 0), "b": (1, 0)}, 2)
    first, _ = sweep(scenario, repeats=2)
    kept = Path("out/runs.jsonl").read_bytes()
    for changed, options, words in (
        (scenario | {"duration": 4}, {"repeats": 2}, "duration changed"),
        (scenario, {"repeats": 1}, r"seeds that this one has not \(2\)"),
        (scenario, {"repeats": 2, "vary": {"radio.loss": [0.5]}}, "has the case as given"),
    ):
        with pytest.raises(wsnsim.InputError, match=words):
            sweep(changed, **options)
    at({"a": (0, 0), "b": (1.5, 0)}, 2)
    with pytest.raises(wsnsim.InputError, match=r"the file of nodes\.file changed.*`force`"):
        sweep(scenario, repeats=2)
    assert Path("out/runs.jsonl").read_bytes() == kept
    second, taken = sweep(scenario, repeats=2, force=True)
    assert taken == 2 and second.runs.ensemble_error[0] != first.runs.ensemble_error[0]


def test_an_edit_to_a_notebooks_protocol_is_noticed():
    def defined(value):
        names = {"__name__": "__main__", "Idle": Idle}
        exec(f"class Mine(Idle):\n def update(self): self.seen = {value}", names)
        return SMALL | {"protocol": {"kind": names["Mine"]}}

    assert [sweep(defined(1))[1] for _ in range(2)] == [1, 0]
    with pytest.raises(wsnsim.InputError, match="the protocol's code changed"):
        sweep(defined(2))


STUDY = """
scenario = "site.toml"
repeats = 2
baseline = "mine"

[set]
duration = 5

[vary]
nodes.file = ["near.csv", "far.csv"]

[variants.'=cmd|$x^$']
protocol.kind = "sgn"
protocol.penalty = 3.0

[variants.mine]
protocol = { kind = "mine:Mine", level = 2.0 }
"""
MINE = """
import wsnsim
class Mine(wsnsim.Protocol):
    class Settings(wsnsim.Protocol.Settings):
        level: float = 0.0
    def update(self): pass
    def estimate(self): return self.node.facts.guess + self.settings.level
"""


@pytest.mark.slow
def test_a_study_file_with_its_own_files_and_each_case_runs_alone():
    Path("work").mkdir()
    files = {"study.toml": STUDY, "mine.py": MINE, "site.toml": "[radio]\nrange = 5.0"}
    files |= {"near.csv": "a,0,0\nb,1,0\n", "far.csv": "a,0,0\nb,4,0\n"}
    for name, text in files.items():
        Path("work", name).write_text(text)
    with pytest.raises(wsnsim.InputError, match="did you mean mine, nodes"):
        sweep("work/study.toml", baseline="mine, nodes.file=nea.csv")
    done, _ = sweep("work/study.toml", plots=True)
    assert done.about["baseline"] == 3
    assert done.summary["nodes.file"].tolist() == ["near.csv", "far.csv"] * 2
    assert pd.read_csv("out/runs.csv").variant[0] == "'=cmd|$x^$"
    shutil.rmtree("work")
    for row in done.runs.query("seed == 2").itertuples():
        alone = wsnsim.run(f"out/cases/{row.case}", overrides={"seed": 2})
        assert alone.summary["ensemble_error"] == row.ensemble_error
    assert [path.name for path in wsnsim.plot("out", format="svg")][:2] == [
        "curves.svg",
        "summary.svg",
    ]


@pytest.mark.slow
def test_listed_seeds_and_python_objects():
    graphs = [nx.path_graph(3), nx.complete_graph(3)]
    vary = {"seed": np.array([7, 3]), "radio.edges": graphs, "timing.processing": [{"mean": 2.0}]}
    done, _ = sweep({"duration": 5, "sensing": {"kind": "synthetic"}}, vary=vary)
    assert done.runs.seed.tolist() == [7, 3, 7, 3]
    assert done.runs.links.tolist() == [2, 2, 3, 3]
    assert done.summary["radio.edges"].tolist() == ["Graph 1", "Graph 2"]


def test_values_are_split_at_bare_commas():
    given = ["a.b=1, 2.5,sgn", 'c.d=[0,1],{kind="x,y", n=2},""', "a.b=POINT(1 2, 3 4)"]
    assert values_from(given) == {
        "a.b": [1, 2.5, "sgn", "POINT(1 2, 3 4)"],
        "c.d": [[0, 1], {"kind": "x,y", "n": 2}, ""],
    }


MANY = ",".join(map(str, range(1, 401)))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--vary", "radio.loss=0,1.5"], "case radio.loss=1.5: courtyard: radio.loss = 1.5"),
        (["--vary", "radio.range=6,0.5"], "case radio.range=0.5"),
        (["--vary", "radio.los=0"], "did you mean loss?"),
        (["--vary", "radio.loss"], "KEY=A,B"),
        (["--vary", "radio.loss=0,,1"], "empty value"),
        (["--vary", "radio.loss=0,1,0,2"], "decimals with a point"),
        (["--vary", "radio.loss=0,0.1", "--set", "radio.loss=0"], "both set and varied"),
        (["--vary", "seed=1,2", "--repeats", "5"], "seeds are listed"),
        (["--vary", f"duration={MANY}", "--vary", f"radio.range={MANY}"], "160,000 runs"),
        (["--repeats", "1000000000000"], "1,000,000,000,000 runs"),
        (["--repeats", "0"], "--repeats 0 is too small"),
        (["--workers", "0"], "1 or more"),
        (["--workers", "2", "--scheduler", "x"], "not both"),
        (["--error", "holdout_rmse"], "not measured in every case"),
        (["--target-error", "nan"], "not a finite number"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(cli, words, message):
    outcome = cli("sweep", "courtyard", "--out", "out", *words)
    assert outcome.exit_code == 2 and message in outcome.output
    assert not Path("out").exists()


@pytest.mark.slow
def test_other_work_a_later_format_and_damage():
    Path("out").mkdir()
    Path("out/thesis.tex").touch()
    with pytest.raises(wsnsim.InputError, match="holds other work"):
        sweep()
    sweep(force=True, repeats=2)
    assert Path("out/thesis.tex").exists()
    journal = Path("out/runs.jsonl")
    journal.write_bytes(b"\0" + journal.read_bytes())
    with pytest.warns(wsnsim.WsnsimWarning, match="line 1 is damaged"):
        assert sweep(repeats=2)[1] == 1
    about = json.loads(Path("out/sweep.json").read_text())
    for text, words in (json.dumps(about | {"format": 3}), "upgrade wsnsim"), ("[", "damaged"):
        Path("out/sweep.json").write_text(text)
        with pytest.raises(wsnsim.InputError, match=words):
            wsnsim.load_sweep("out")


@pytest.mark.slow
def test_beacons_are_compared_by_delivery_and_drawn():
    scenario = SMALL | {"protocol": {"kind": "beacon"}, "record": {"every": 0.2}}
    done, _ = sweep(scenario, vary={"radio.loss": [0.0, 1.0]}, plots=True)
    heads, _, lossy = str(done).splitlines()[2:]
    assert "link_delivery_ratio" in heads and lossy.split()[-2:] == ["0", "-1"]
    assert Path("out/curves.png").exists()


def test_the_baseline_is_the_first_case_whatever_the_names():
    done, _ = sweep(variants={2: {}, 1: {}}, vary={"timing.stagger": [True]})
    assert done.about["baseline"] == 1
    assert done.about["cases"][0]["name"] == "2, timing.stagger=true"


def test_listed_seeds_win_over_a_studys_repeats():
    done, _ = sweep({"scenario": SMALL, "repeats": 5}, vary={"seed": [7, 9]})
    assert done.runs.seed.tolist() == [7, 9]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"vary": ["radio.loss"]}, "vary = .* is not a mapping"),
        ({"variants": [{"radio.loss": 0.1}]}, "variants = .* is not a mapping"),
        ({"variants": {1: {}, "1": {}}}, "empty or twice"),
        ({"vary": {"nodes.count": np.array(3)}}, "is not a list"),
        ({"vary": {"nodes.count": [10**400]}}, "is too large"),
        ({"vary": {"radio": [{"loss": 0.1}]}, "overrides": {"radio.loss": 0}}, "set and varied"),
    ],
)
def test_bad_arguments_from_python(options, message):
    with pytest.raises(wsnsim.InputError, match=message):
        sweep(**options)


@pytest.mark.slow
def test_the_front_holds_the_cases_that_no_other_beats_in_error_and_cost():
    with ThreadPoolExecutor(1) as executor:
        vary = {"energy.listen_current": [1, 2, 4, 8]}
        done = wsnsim.sweep(SMALL, vary=vary, repeats=1, executor=executor)
    assert "days of battery" in str(done)
    done.summary[f"{done.about['error']}_mean"] = [0.5, 0.3, 0.4, 0.1]
    days = done.summary.lifetime_mean / 86_400
    assert days.is_monotonic_decreasing
    by_life, by_joules, _ = (ax.lines[0].get_xydata() for ax in tradeoff_figure(done).axes)
    assert by_life.tolist() == [[days[3], 0.1], [days[1], 0.3], [days[0], 0.5]]
    assert by_joules[:, 1].tolist() == [0.5, 0.3, 0.1]
