"""Reading, overriding and writing scenarios, and what a wrong one is told."""

import re
import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest
from support import SMALL, at, run

import wsnsim

WRONG = [
    ("duratoin = 5", "duratoin is not a known key; did you mean duration?"),
    ("[raido]", "raido is not a known key; did you mean radio?"),
    ("[radio]\nrnage = 2", "radio.rnage is not a known key; did you mean range?"),
    (
        "[radio]\nwalls = 2",
        'of the kind "disk"; set kind = "802.15.4" or "lorawan", or use one of kind',
    ),
    ("[radio]\nfloors = 2", "radio.floors is not a known key; "),
    ("step = 1", "step is not a known key; did you mean protocol.step?"),
    ("[radio]\nkind = 'grahp'", 'radio.kind = "grahp" is unknown; did you mean graph?'),
    ("[radio]\nedges = [[0, 100]]", "radio.edges: no node has the id 100"),
    ("[radio]\nedges = [[0, 1, 2]]", "radio.edges = [[0, 1, 2]] is not allowed; use a file"),
    ("[radio]\nkeep = 0\n[nodes]\nconnected = true", "the graph was not connected"),
    ("[sensing]\nkind = 'synthetic'\n[site]\ncell = 1", "site has no meaning with sensing.kind"),
    ("[sensing]\nkind = 'synthetic'\n[radio]\nkind = 'disk'", "which has no map; use"),
    ("[sensing]\nkind = 'synthetic'\nrows = 9999999", "values of X, and the limit is"),
    ("[sensing]\nkind = 'synthetic'\nbatch = 0", "sensing.batch = 0 is too small"),
    ("[sensing]\nkind = 'linear'", "sensing.model is missing"),
    ("[sensing]\nmodel = 'wrong.toml'", "it is not a model that wsnsim stored"),
    ("[nodes]\nids = [1, 1]", "nodes.ids has a name twice"),
    ("radio = 2", "radio = 2 is not a table"),
    ('[radio]\nrange = "2 m"', 'radio.range = "2 m" is not a number'),
    ("[radio]\nrange = true", "radio.range = true is not a number"),
    ("[radio]\nrange = -1", "radio.range = -1 is too small; use 0 or more"),
    ("[radio]\nloss = 20", "radio.loss = 20 is too large; use 1 or less"),
    ("[radio]\nlatency = -0.1", "radio.latency.value = -0.1 is too small"),
    ("[radio]\nlatency = nan", "radio.latency.value = nan is not a finite number"),
    ('[radio]\nlatency = "slow"', 'radio.latency = "slow" is not a time'),
    ("duration = inf", "duration = inf is not a finite number"),
    ("seed = 1.5", "seed = 1.5 is not a whole number"),
    ("seed = -1", "seed = -1 is too small"),
    ("format = 3\n[future]", "format = 3, but this version reads formats up to 2; upgrade wsnsim"),
    ("[timing]\nprocessing = 0", "timing.processing takes no time"),
    ('[timing]\nprocessing = { kind = "gama" }', 'kind = "gama" is unknown; did you mean gamma?'),
    ('[timing]\nprocessing = { kind = "constant", mean = 1 }', "processing.mean is not a known"),
    ('[timing]\nprocessing = { kind = "uniform", low = 2, high = 1 }', "low = 2 is above high"),
    ('[timing]\nprocessing = { kind = "uniform", low = 2 }', "timing.processing.high is missing"),
    ("[timing]\nstagger = 1", "timing.stagger = 1 is not true or false"),
    ("[timing]\nspeed = [1, 2]", "timing.speed lists 2 values for 100 nodes"),
    ("[sensing]\nnoise = 0", "sensing.noise = 0 is too small; use 1e-09 or more"),
    ("[sensing]\nnoise = [1, nan]", "sensing.noise[1] = nan is not a finite number"),
    ("[sensing]\nnoise = { nodes = { 1 = 2 } }", "sensing.noise.nodes leaves out 0, 2, 3"),
    ("[sensing]\nnoise = { default = 1, nodes = { a = 2 } }", "no node has the id a"),
    ('[field]\nunit = "degc"', 'field.unit = "degc" is unknown; did you mean degC?'),
    ("[field]\nlimits = [30, 10]", "field.limits = [30, 10] must be [lowest, highest]"),
    ("[field]\nlimits = [0]", "field.limits[1] is missing"),
    ("[field]\nlimits = [0, 10]", "field.mean = 20 is outside field.limits"),
    ("[field]\nsources = [{ x = 1, y = 1, peak = 30 }]", "field.sources[0].slope is missing"),
    ("[field]\ncorrelation_length = 1e6", "cells in the padded lattice, and the limit is"),
    ("[site]\nwidth = 5", "site.height is missing"),
    ('[site]\nwidth = 5\noutline = "a.wkt"', "site.outline is given with site.width"),
    ("[site]\ncell = 0.0001", "40,000,000,000 cells, and the limit is 4,000,000"),
    ("[site]\ncell = 100", "site.cell = 100 m leaves no cell's centre in the site"),
    ("[site]\ncell = 0.01\n[nodes]\ncount = 1000000", "raise site.cell or lower nodes.count"),
    ("[nodes]\ncount = 0", "nodes.count = 0 is too small"),
    ("[nodes]\ncount = 20000\n[radio]\nrange = 50", "links, and the limit is 20,000,000"),
    ('[nodes]\nlayout = "poisson"', "did you mean poisson-disk?"),
    ('[nodes]\nfile = "gone.csv"', "gone.csv: there is no such file"),
    ('[nodes]\nfile = "."', "cannot be read"),
    ('[nodes]\nfile = "a.csv"\ncount = 5', "nodes.count is given with nodes.file"),
    ('[protocol]\nkind = "sng"', 'protocol.kind = "sng" is unknown; did you mean sgn?'),
    ("[protocol]\nkind = [3]", "protocol.kind = [3] is unknown"),
    ('[protocol]\nkind = "absent:Thing"', "there is no module absent; put absent.py beside"),
    ('[protocol]\nkind = "json:Thing"', "json has no Thing"),
    ('[protocol]\nkind = "json:JSONDecoder"', "is not a protocol; subclass wsnsim.Protocol"),
    ('[protocol]\nkind = "local"\npenalty = 1', "protocol.penalty is not a known key"),
    ("[protocol]\nstep = 0", "protocol.step = 0 is too small; use more than 0"),
    ('[protocol]\nstart = "zero"', 'protocol.start = "zero" is not allowed; use "random"'),
    ("[protocol]\nstart = nan", "protocol.start = nan is not allowed"),
    ("[record]\nevery = 1e-6", "1,000,000,000 records, and the limit is 1,000,000"),
    ("[record]\nnodes = [100]", "record.nodes: no node has the id 100"),
    ("[record]\nnodes = 3", "record.nodes = 3 is not allowed; use a list of ids"),
    ("[timing]\nprocessing = 1e-8", "updates, and the limit is"),
    ("[radio\n", "it is not valid TOML"),
]


@pytest.mark.slow
@pytest.mark.parametrize(("text", "message"), WRONG)
def test_a_wrong_scenario_gets_one_message_before_any_work(cli, text, message):
    Path("wrong.toml").write_text(text)
    outcome = cli("run", "wrong.toml", "--out", "out")
    assert outcome.exit_code == 2
    assert outcome.stderr.startswith("error: wrong.toml: ")
    assert message in outcome.stderr
    assert outcome.stderr.count("\n") == 1
    assert not Path("out").exists()


def test_an_unknown_scenario_suggests_a_bundled_one():
    with pytest.raises(wsnsim.InputError, match="did you mean paper-field"):
        wsnsim.load_scenario("paperfield")


@pytest.mark.slow
@pytest.mark.parametrize("name", ["paper-field", "lossy-slow", "courtyard", "synthetic"])
def test_a_bundled_scenario_is_sound_and_new_copies_it(name):
    assert name in wsnsim.scenarios()
    short = {"duration": 3}
    assert run(short, base=wsnsim.new("mine", name)).data.equals(run(short, base=name).data)


@pytest.mark.slow
def test_every_key_has_a_default():
    Path("least.toml").write_text("seed = 1")
    assert run({"duration": 2}, base="least.toml").summary["nodes"] == 100


@pytest.mark.parametrize("command", ["run", "sweep", "design"])
@pytest.mark.parametrize("content", [b"", b" \r\n\t\n", b"# to do\n", b"\xef\xbb\xbf"])
def test_an_empty_scenario_is_refused_with_the_cause(cli, command, content):
    Path("empty.toml").write_bytes(content)
    outcome = cli(command, "empty.toml", "--out", "out")
    assert outcome.exit_code == 2 and not Path("out").exists()
    assert "empty.toml: the file is empty, or has only comments; write" in outcome.stderr


def test_new_comments_every_key_and_overwrites_nothing(cli):
    assert cli("new", "mine").stdout == "Wrote mine.toml\n"
    text = Path("mine.toml").read_text(encoding="utf-8")
    assert all(" # " in line for line in text.splitlines() if re.match(r"\w+ = ", line))
    assert cli("new", "mine.toml", "--from", "courtyard").exit_code == 2
    assert Path("mine.toml").read_text(encoding="utf-8") == text


def test_paths_start_from_the_scenario_but_in_an_override_from_here():
    Path("site").mkdir()
    Path("site/nodes.csv").write_text("1,0,0\n")
    Path("nodes.csv").write_text("1,0,0\n2,1,0\n")
    Path("site/s.toml").write_text('[nodes]\nfile = "nodes.csv"', encoding="utf-8-sig")
    assert wsnsim.check("site/s.toml").nodes == 1
    assert wsnsim.check("site/s.toml", overrides={"nodes.file": "nodes.csv"}).nodes == 2
    assert wsnsim.check(wsnsim.new("elsewhere/copy", "site/s.toml")).nodes == 1


@pytest.mark.slow
def test_set_reads_toml_or_plain_text(cli):
    sets = [
        "duration=1",
        "nodes.layout=hex",
        "radio.latency={kind='gamma', mean=2}",
        "protocol.step=",
    ]
    outcome = cli("run", "paper-field", "--out", "out", "--no-plots", *(f"--set={s}" for s in sets))
    used = tomllib.loads(Path("out/scenario.toml").read_text(encoding="utf-8"))
    assert (outcome.exit_code, used["duration"], used["nodes"]["layout"]) == (0, 1, "hex")
    assert used["radio"]["latency"] == {"kind": "gamma", "mean": 2, "shape": 2}
    assert used["protocol"]["step"] != 0.01
    for wrong in "duration", "=3", "duration.x=3", "radio.range=nan":
        assert cli("check", "paper-field", "--set", wrong).exit_code == 2


@pytest.mark.parametrize(
    ("assignment", "dropped"),
    [
        ("protocol.kind=local", "protocol.penalty"),
        ("radio.keep=0.1", "radio.range, radio.kind"),
        ("timing.processing.kind=constant", "timing.processing.mean"),
        ("site.outline=POLYGON((0 0, 20 0, 20 20, 0 20, 0 0))", "site.width, site.height"),
        ("nodes.file=one.csv", "nodes.count, nodes.layout, nodes.connected, nodes.connect_range"),
    ],
)
def test_an_override_drops_the_keys_that_it_outdates_with_a_note(cli, assignment, dropped):
    Path("one.csv").write_text("1,2,3")
    outcome = cli("check", "paper-field", "--set", assignment, "--set", "protocol.step=")
    assert outcome.exit_code == 0
    assert outcome.stderr == f"warning: setting {assignment.split('=')[0]} drops {dropped}\n"


def test_a_table_as_an_override_changes_only_its_own_keys():
    assert wsnsim.check("paper-field", overrides={"radio": {"loss": 0.2}}).links == 580


def test_a_field_scenario_can_be_turned_into_a_linear_one(cli):
    outcome = cli(
        "check", "paper-field", "--set", "sensing.kind=synthetic", "--set", "protocol.step="
    )
    assert "200 nodes, 19,900 links" in outcome.stdout
    assert "drops sensing.common_gain, site, field" in outcome.stderr


def test_an_override_is_never_dropped_in_silence():
    with pytest.raises(wsnsim.InputError, match=r"protocol\.penalty is not a known key"):
        wsnsim.load_scenario("paper-field", {"protocol.penalty": 5, "protocol.kind": "local"})


def test_a_loaded_scenario_keeps_the_files_as_they_were():
    scenario = wsnsim.load_scenario(at({1: (0, 0), 2: (1, 0)}, 1))
    Path("nodes.txt").unlink()
    assert wsnsim.check(scenario, overrides={"seed": 4}).nodes == 2


def test_noise_by_node():
    def noise(setting):
        return run({"sensing.noise": setting, "duration": 0}).nodes.noise_degC.to_numpy()

    assert noise({"default": 1, "nodes": {"2": 3}}).tolist() == [1, 1, 3, 1, 1, 1, 1, 1]
    assert noise(np.arange(1, 9)).tolist() == [1, 2, 3, 4, 5, 6, 7, 8]
    spread = noise({"low": 1, "high": 2})
    assert len(set(spread)) == 8 and ((spread > 1) & (spread < 2)).all()


MODULE = """
import numpy as np, wsnsim
class Flat(wsnsim.Protocol):
    class Settings(wsnsim.Protocol.Settings):
        level: float = {level}
    def estimate(self):
        return np.full(len(self.node.facts.cells), self.settings.level)
"""


@pytest.mark.slow
def test_a_users_protocol_declares_its_keys_and_is_found_beside_its_scenario():
    for folder, level in ("a", 1), ("b", 2):
        Path(folder).mkdir()
        Path(folder, "mine.py").write_text(MODULE.format(level=level))
        Path(folder, "s.toml").write_text('duration = 1\n[protocol]\nkind = "mine:Flat"')
        np.testing.assert_allclose(run(base=f"{folder}/s.toml").data.estimate, level)
    run({"protocol.level": 9}, "out", base="a/s.toml")
    np.testing.assert_allclose(run(base="out/scenario.toml").data.estimate, 9)
    with pytest.raises(wsnsim.InputError, match=r"protocol\.levle .* did you mean level"):
        run({"protocol.levle": 9}, base="a/s.toml")


@pytest.mark.slow
def test_a_users_kernel_helpers_and_settings_are_never_stale():
    source = """
import enum, numpy as np, wsnsim
class Mode(enum.Enum):
    SUM = "sum"
@wsnsim.kernel
def level():
    return LEVEL
class Lazy(wsnsim.Protocol):
    class Settings(wsnsim.Protocol.Settings):
        gains: tuple[float, float] = (1.0, 2.0)
        mode: Mode = Mode.SUM
    def estimate(self):
        global LEVEL
        from lazy_helper import LEVEL
        return np.full(400, level() * self.settings.gains[1])
"""
    Path("proj").mkdir()
    Path("proj/lazy.py").write_text(source)
    Path("proj/s.toml").write_text('duration = 0\n[protocol]\nkind = "lazy:Lazy"')
    for level, scenario, out in (
        (1, "proj/s.toml", "out"),
        (10, "proj/../proj/s.toml", None),
        (100, "out", None),
    ):
        Path("proj/lazy_helper.py").write_text(f"LEVEL = {level}")
        sys.modules.pop("lazy_helper", None)
        np.testing.assert_allclose(run(out=out, base=scenario).data.estimate, 2 * level)


def test_a_module_that_does_not_import_is_explained():
    Path("broken.py").write_text("import not_installed_anywhere")
    with pytest.raises(wsnsim.InputError, match="importing broken raised ModuleNotFoundError"):
        wsnsim.load_scenario({"protocol": {"kind": "broken:Thing"}})


@pytest.mark.slow
def test_check_foretells_the_run():
    scenario = wsnsim.load_scenario(SMALL, {"duration": 500, "timing.speed": {"low": 1, "high": 3}})
    report, summary = wsnsim.check(scenario), wsnsim.run(scenario).summary
    assert (report.nodes, report.links, report.cells) == (8, summary["links"], 12)
    assert report.updates == pytest.approx(summary["updates"], rel=0.04)
    assert report.bytes_per_second * 500 == pytest.approx(summary["bytes_sent"], rel=0.04)
