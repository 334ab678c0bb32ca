"""What is too large is refused before it is built, by limits that the docs state."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pilots
import pytest

import wsnsim
from wsnsim._core import limits
from wsnsim.scenario.build import nodes as placing

MANY = {"nodes.count": 200_000, "nodes.connected": False, "site.cell": 10}


def test_the_docs_state_every_limit_and_no_other():
    page = (Path(__file__).parents[2] / "docs/guides/scenarios.md").read_text(encoding="utf-8")
    cells = re.findall(r"(?m)^\|.*\|(.*)\|$", page.partition("## Size limits")[2])
    text = " ".join(cells).replace(" MB", ",000,000").replace("10⁹ s; ±10¹²", "")
    stated = [int(number.replace(",", "")) for number in re.findall(r"\d[\d,]*", text)]
    sizes = [value for name, value in vars(limits).items() if re.fullmatch("[A-Z][A-Z_]*", name)]
    assert sorted(stated) == sorted(sizes)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({}, r"radio.range = 2 m gives [\d,]+ links"),
        (
            {"radio.kind": "802.15.4", "radio.shadowing": 0},
            r"radio.tx_power = 0 dBm, which interferes up to 324 m",
        ),
        ({"record.every": 1e-6}, "record.every = 1e-06 s .* records"),
        ({"duration": 1e6}, r"duration = 1e\+06 s .* updates"),
        ({"faults.burst_gap": 10}, "faults.burst_gap gives .* episodes"),
        ({"sensing.kind": "point"}, "nodes.count gives 200,000 thermometers"),
    ],
)
def test_a_refusal_comes_before_any_node_is_placed(overrides, message, monkeypatch):
    monkeypatch.setattr(placing, "LAYOUTS", {})
    monkeypatch.setattr(limits, "shared_memory", lambda: limits.MemoryLimit(1e12, ""))
    with pytest.raises(wsnsim.InputError, match=message):
        wsnsim.check("paper-field", overrides=MANY | overrides)


@pytest.mark.parametrize("layout", ["random", "grid", "hex", "poisson-disk"])
def test_the_sample_refuses_no_network_within_the_limit(layout, monkeypatch):
    scenario = {"nodes": {"count": 900, "layout": layout}, "radio": {"range": 2.95}}
    links = wsnsim.check(scenario).links
    monkeypatch.setattr(limits, "LINKS", links + 100)
    assert wsnsim.check(scenario).links == links
    monkeypatch.setattr(limits, "LINKS", links // 2)
    monkeypatch.setattr(placing, "LAYOUTS", {})
    with pytest.raises(wsnsim.InputError, match="links, and the limit"):
        wsnsim.check(scenario)


@pytest.mark.slow
def test_a_refusal_loads_no_tables_or_pictures():
    probe = """
import sys, wsnsim
try:
    wsnsim.run("paper-field", overrides={"record.every": 1e-6})
except wsnsim.InputError:
    print({"pandas", "xarray", "matplotlib", "scipy.optimize"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", probe], text=True) == "set()\n"


@pytest.fixture
def job(monkeypatch):
    """Return a function that makes up a system's files, by default a job with 450 MB."""
    monkeypatch.setattr(limits, "_ROOT", Path("system"))

    def write(groups="0::/job/step", limit="job/memory.max", size=450_000_000):
        files = {"proc/self/cgroup": groups, "sys/fs/cgroup/job/step/memory.max": "max"}
        for name, text in (files | {f"sys/fs/cgroup/{limit}": size}).items():
            Path("system", name).parent.mkdir(parents=True, exist_ok=True)
            Path("system", name).write_text(f"{text}\n")

    return write


@pytest.mark.parametrize(
    ("groups", "limit"),
    [
        ("0::/job/step", "job/memory.max"),
        ("0::/", "memory.max"),
        ("5:cpu,cpuacct:/other\n4:memory:/job\n0::/", "memory/job/memory.limit_in_bytes"),
        ("4:memory:/as/the/host/sees/it", "memory/memory.limit_in_bytes"),
    ],
)
def test_the_limit_of_a_job_or_container_counts(job, groups, limit):
    job(groups, limit)
    assert wsnsim.check("paper-field").nodes == 200
    with pytest.raises(wsnsim.InputError, match=r"container may use 450 MB.*raise site\.cell"):
        wsnsim.check("paper-field", overrides={"site.cell": 0.1})


def test_the_other_commands_have_estimates_of_their_own(job):
    job()
    with pytest.raises(wsnsim.InputError, match=r"prediction needs .* nodes\.count"):
        wsnsim.predict("synthetic", overrides={"nodes.count": 250})
    with pytest.raises(wsnsim.InputError, match=r"plan needs .* site\.cell"):
        wsnsim.design("paper-field", sensors=900, overrides={"site.cell": 0.1})
    points, rows = pilots.draw(4, 600)
    with pytest.raises(wsnsim.InputError, match=r"mapping needs .* raise `cell`"):
        wsnsim.map_log(*pilots.write(points, np.round(rows, 1)), keep_faults=True, cell=0.25)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="it sets Linux's caps")
@pytest.mark.parametrize(
    ("cap", "message"),
    [
        ("-v 200000", "needs 780 MB of memory to start, and `ulimit -v` allows 205 MB"),
        ("-v 1000000", "`ulimit -v` leaves it"),
        ("-d 600000", "`ulimit -d` leaves it"),
    ],
)
def test_the_command_under_ulimit(cap, message):
    script = f'ulimit {cap}; exec "$0" -m wsnsim check paper-field --set site.cell=0.07'
    ended = subprocess.run(["sh", "-c", script, sys.executable], capture_output=True, text=True)
    assert ended.returncode == 2 and message in ended.stderr
