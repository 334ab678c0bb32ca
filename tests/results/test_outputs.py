"""What a run leaves on disk, also when it goes wrong."""

import json
import os
import re
import shutil
import signal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from support import SMALL, Idle, at, run, run_quietly, trace_of

import wsnsim
from wsnsim.protocols.gradient.sgn import Sgn
from wsnsim.results.storage.atomic import writing
from wsnsim.results.storage.ownership import LEDGER

pytestmark = pytest.mark.slow


def contents(folder):
    files = (path for path in Path(folder).iterdir() if path.name != LEDGER)
    return {path.name: path.read_bytes() for path in files if path.is_file()}


def draw(path):
    with writing(Path(path)) as staged:
        staged.write_text("drawn earlier")


def test_the_files_open_without_wsnsim():
    result = run(out="out")
    assert set(contents("out")) == {"result.nc", "summary.json", "nodes.csv", "scenario.toml"}
    assert Path("out/result.nc").read_bytes().startswith(b"\x89HDF")
    with xr.open_dataset("out/result.nc") as data:
        assert data.identical(result.data)
        assert data.time.dtype == float
        assert (data.truth.dims, data.estimate.dims) == (("y", "x"), ("time", "y", "x"))
        assert data.x.values.tolist() == [0.5, 1.5, 2.5, 3.5]
        assert (data.estimate.units, data.x.units, data.time.units) == ("degC", "m", "s")
        assert (data.format, data.version) == (2, wsnsim.__version__)
        assert data.scenario == Path("out/scenario.toml").read_text(encoding="utf-8")
    summary = json.loads(Path("out/summary.json").read_text())
    assert summary == result.summary
    assert summary["ensemble_error"] == result.data.ensemble_error[-1]
    assert summary["cpu_seconds"] > 0
    nodes = pd.read_csv("out/nodes.csv", index_col="id")
    pd.testing.assert_frame_equal(nodes, result.nodes)
    assert np.sqrt((nodes.rmse_degC**2).mean()) == pytest.approx(summary["node_rmse"])
    assert nodes.neighbours.to_dict() == dict(result.graph().degree)


def test_the_stored_scenario_gives_the_same_result_anywhere():
    scenario = at({"a": (0.1, 0.2), "b": (1.3, 0.7), "c": (2, 2)}, 2, sensing={"noise": [1, 2, 3]})
    first = run({"radio.loss": 0.2}, "first", base=scenario)
    Path("nodes.txt").unlink()
    shutil.move("first", "moved")
    again = run(out="again", base="moved/scenario.toml")
    assert again.data.equals(first.data)
    assert again.data.scenario == first.data.scenario
    wsnsim.load_result("moved").save("copy")
    assert run(base="copy/scenario.toml").data.equals(first.data)


def test_other_work_is_not_overwritten_without_force():
    Path("notes").mkdir()
    Path("notes/thesis.txt").write_text("mine")
    run({"record.trace": True}, "out")
    draw("out/convergence.gif")
    before = contents("out")
    for folder in "notes", "out":
        with pytest.raises(wsnsim.InputError, match=r"holds other work.*`force`"):
            run({"seed": 2}, folder)
    assert contents("out") == before

    for folder in "notes", "out":
        run({"seed": 2}, folder, force=True)
    assert Path("notes/thesis.txt").read_text() == "mine"
    assert set(contents("out")) == {"result.nc", "summary.json", "nodes.csv", "scenario.toml"}
    assert run({"seed": 2}, "out").summary["seed"] == 2  # the same work again


def test_a_repeat_loses_nothing(monkeypatch):
    keys = {"record.trace": True}
    run(keys, "out")
    draw("out/overview.pdf")
    before = contents("out")

    def interrupt(self):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Sgn, "update", interrupt)
        assert run_quietly(keys, "out").summary["stop_reason"] == "interrupted"
    assert contents("out") == before
    run(keys, "out")
    wsnsim.load_result("out").save("out", force=True)
    assert set(contents("out")) == set(before)

    run_quietly({"protocol.kind": Idle}, "own")
    with pytest.raises(wsnsim.InputError, match="holds other work"):  # its code may have changed
        run_quietly({"protocol.kind": Idle}, "own")


def test_a_tilde_is_the_home_folder(monkeypatch):
    monkeypatch.setenv("HOME", str(Path("home").absolute()))
    run(out="~/out")
    assert Path("home/out/result.nc").exists()


def test_an_overflow_reports_no_error_figure():
    summary = run_quietly(
        {
            "protocol.step": 1e12,
            "record.frames": 2,
            "record.every": 500,
            "record.snapshots": [0],
            "duration": 500,
        }
    ).summary
    assert (summary["stop_reason"], summary["ensemble_error"]) == ("diverged", None)


def test_a_run_does_not_overwrite_the_scenario_that_it_was_given():
    source = wsnsim.new("scenario", SMALL)
    text = source.read_bytes()
    with pytest.raises(wsnsim.InputError, match=r"scenario\.toml is an input"):
        run(out=".", base=source, force=True)
    assert source.read_bytes() == text


def test_an_unwritable_folder_is_refused_before_the_work_starts():
    class Tripwire(Idle):
        def start(self):
            pytest.fail("the run began")

    Path("file").touch()
    for out in "file", "file/out":
        with pytest.raises(wsnsim.InputError, match="not a folder that can be written to"):
            run({"protocol.kind": Tripwire}, out)


def test_a_failed_write_leaves_the_earlier_run_whole(monkeypatch):
    run(out="out")
    draw("out/overview.png")
    before = contents("out")

    def fill_the_disk(self, **_):
        raise OSError(28, "full")

    monkeypatch.setattr(xr.Dataset, "to_netcdf", fill_the_disk)
    with pytest.raises(wsnsim.WsnsimError, match=r"result\.nc could not be written \(No space"):
        run({"seed": 2, "record.trace": True}, "out", force=True)
    assert contents("out") == before


def test_a_trace_is_streamed_and_needs_a_folder():
    sizes = []

    class Watcher(Idle):
        def estimate(self):
            sizes.append(sum(path.stat().st_size for path in Path("out").rglob("*")))
            return super().estimate()

    run_quietly({"protocol.kind": Watcher, "record.trace": True, "timing.processing": 0.01}, "out")
    assert len(set(sizes)) > 10
    with pytest.raises(wsnsim.InputError, match="needs a folder"):
        run({"record.trace": True})


def test_ids_stay_text_in_a_spreadsheet():
    run({"record.trace": True}, "out", base=at({"=1+1": (0, 0), "@x": (1, 0), "b": (2, 0)}, 1))
    assert pd.read_csv("out/nodes.csv").id.tolist() == ["'=1+1", "'@x", "b"]
    assert {row["node"] for row in trace_of("out")} == {"'=1+1", "'@x", "b"}
    reread = run(base={"duration": 0, "nodes": {"file": "out/nodes.csv"}})
    assert reread.nodes.index.tolist() == ["=1+1", "@x", "b"]


@pytest.mark.parametrize("step", [0.08, 1e12])
def test_divergence_stops_the_run_keeps_the_records_and_names_a_safe_step(cli, step):
    scenario = wsnsim.new("s", wsnsim.load_scenario(SMALL, {"duration": 500}))
    outcome = cli("run", scenario, "--out", "out", "--set", f"protocol.step={step}")
    result = wsnsim.load_result("out")
    assert (outcome.exit_code, result.summary["stop_reason"]) == (1, "diverged")
    assert result.summary["stop_time"] < 50
    assert np.isfinite(result.data.estimate).all()
    assert Path("out/overview.png").exists()
    safe = re.search(r"error: .* protocol.step = (\S+) is safe", outcome.stderr)[1]
    assert run({"protocol.step": float(safe)}, base=scenario).summary["node_rmse"] < 0.2


def test_ctrl_c_keeps_the_partial_result():
    class Impatient(Idle):
        def start(self):
            if self.node.id == 0:
                self.node.after(7.5, lambda: os.kill(os.getpid(), signal.SIGINT))

    scenario = SMALL | {"protocol": {"kind": Impatient}}
    with pytest.warns(wsnsim.WsnsimWarning, match="interrupted at 7.5 s"):
        run({"record.trace": True}, "out", base=scenario)
    result = wsnsim.load_result("out")
    assert result.summary["stop_reason"] == result.data.stop_reason == "interrupted"
    assert result.data.time.values.tolist() == [0, 1, 2, 3, 4, 5, 6, 7, 7.5]
    assert trace_of("out")[-1]["time_s"] == "7.500000000"
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_what_is_not_a_result_is_refused():
    result = run(out="out")
    result.data.assign_attrs(format=3).to_netcdf("later.nc", engine="h5netcdf")
    xr.Dataset({"a": 1}).to_netcdf("other.nc", engine="h5netcdf")
    Path("cut.nc").write_bytes(Path("out/result.nc").read_bytes()[:5000])
    complaints = {
        "later.nc": "format 3.*upgrade",
        "other.nc": "not a wsnsim result",
        "cut.nc": "damaged",
        "absent": "does not exist",
    }
    for path, complaint in complaints.items():
        with pytest.raises(wsnsim.InputError, match=complaint):
            wsnsim.load_result(path)
