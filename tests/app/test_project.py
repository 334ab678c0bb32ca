"""A project's files: editing, undo, changes on disk, and what it refuses to read and run."""

import os
import tomllib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import wsnsim
from wsnsim.api.editing import upgrade_of
from wsnsim.app.folder import find_scenario
from wsnsim.scenario.editing import edit

BY_HAND = """\
# Hall 3, as measured on Monday.
duration = "1 h"   # short

[site]
width   = 8.0   # wall to wall
height  = 6.0

[[field.sources]]   # the oven
x = 1.0
y = 1.0
peak = 30.0
slope = 1.0

[[field.sources]]   # the door
x = 7.0   # east
y = 5.0
peak = 10.0
slope = 1.0

[nodes]
count = 4

[design]
mount = [
  "walls",   # brick
  { name = "A", shape = "LINESTRING(1 1, 5 1)" },   # steel
]
"""
PROTOCOL = """\
import pathlib, wsnsim
pathlib.Path(__file__).with_name("ran").touch()
class Mine(wsnsim.Protocol):
    def update(self, node): pass
    def estimate(self, node): pass
"""


def put(project, text):
    project.path.write_bytes(text.encode())
    project.check_disk()


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_change_touches_only_its_own_value(project, line_end):
    put(project, text := BY_HAND.replace("\n", line_end))
    sources = project.get("field.sources")
    sources[1]["x"] = 6.5
    project.change({"site.width": 9.0, "field.sources": sources})
    expected = text.replace("= 8.0", "= 9.0").replace("x = 7.0", "x = 6.5")
    assert project.path.read_bytes().decode() == expected


def test_the_other_members_of_a_list_keep_their_comments(project):
    put(project, BY_HAND)
    mounts = [*project.get("design.mount"), "LINESTRING(1 3, 5 3)"][1:]
    project.change({"field.sources": project.get("field.sources")[1:], "design.mount": mounts})
    text = project.path.read_text()
    assert [word in text for word in ("oven", "brick", "door", "steel")] == [0, 0, 1, 1]
    assert tomllib.loads(text)["design"]["mount"] == mounts


_VALUES = st.recursive(
    st.integers(-9, 9) | st.booleans() | st.text(max_size=5),
    lambda it: st.lists(it, max_size=3) | st.dictionaries(st.sampled_from("xy"), it, min_size=1),
    max_leaves=5,
)
_KEYS = "field.sources field.sd design.mount faults.failures timing.processing alarm.low"
_LAYOUTS = [BY_HAND, "field.sd = 1\nalarm = { low = 1 }  # x", "[timing.processing]\nx = 1\n"]


@pytest.mark.parametrize("text", _LAYOUTS, ids=["by hand", "dotted", "subtable"])
@given(key=st.sampled_from(_KEYS.split()), value=st.none() | _VALUES)
def test_any_layout_takes_any_value(text, key, value):
    section, name = key.split(".")
    expected = tomllib.loads(text)
    expected.get(section, {}).pop(name, None)
    if value is not None:
        expected.setdefault(section, {})[name] = value
    found = tomllib.loads(edit(text, {key: value}, Path())[0])
    assert {k: v for k, v in found.items() if v} == {k: v for k, v in expected.items() if v}


def test_a_refused_change_writes_nothing(project):
    before = project.path.read_bytes()
    with pytest.raises(wsnsim.InputError) as refusal:
        project.change({"radio.loss": 2, "nodes.file": "n.csv"}, {"n.csv": "id,x,y\na,1,1\n"})
    assert refusal.value.key == "radio.loss"
    assert (project.path.read_bytes(), project.can_undo) == (before, False)
    assert os.listdir(project.folder) == ["scenario.toml"]  # noqa: PTH208


def test_keys_and_files_are_undone_and_redone_as_one_step(project):
    before, table = project.path.read_bytes(), project.folder / "n.csv"
    notes = project.change({"nodes.file": "n.csv"}, {"n.csv": "id,x,y\na,1,1\n"})
    assert notes == ("setting nodes.file drops nodes.count",)
    project.change({}, {"n.csv": "id,x,y\na,1,1\nb,2,2\n"})
    assert wsnsim.check(project.scenario).nodes == 2
    project.undo()
    assert wsnsim.check(project.scenario).nodes == 1
    project.undo()
    assert (project.path.read_bytes(), table.exists(), project.can_undo) == (before, False, False)
    project.redo()
    project.redo()
    assert wsnsim.check(project.scenario).nodes == 2
    assert not project.check_disk()


@pytest.mark.parametrize("name", ["scenario.toml", "n.csv"])
@pytest.mark.parametrize("step", ["change", "undo", "start_over"])
def test_a_change_on_disk_is_never_overwritten_unseen(project, name, step):
    project.change({"nodes.file": "n.csv"}, {"n.csv": "id,x,y\na,1,1\n"})
    file = project.folder / name
    ours, theirs = file.read_text(), file.read_text().replace("a,1", "a,2").replace("60", "90")
    file.write_text(theirs)
    with pytest.raises(wsnsim.InputError, match=f"{name} changed on disk"):
        getattr(project, step)(*[{"seed": 2}, {"n.csv": ours}] * (step == "change"))
    assert (file.read_text(), project.changed_on_disk) == (theirs, [name])
    project.undo()
    assert file.read_text() == ours
    project.redo()
    assert file.read_text() == theirs


def test_faults_are_mended_one_at_a_time_and_broken_toml_is_left_alone(project):
    put(project, "seed = -1\n[radio]\nloss = 2\n")
    with pytest.raises(wsnsim.InputError, match="seed = -2"):
        project.change({"seed": -2})
    project.change({"seed": 3})
    assert project.problem.key == "radio.loss"
    project.change({"radio.loss": 0.1})
    assert project.scenario and not project.problem
    put(project, "[radio\n")
    with pytest.raises(wsnsim.InputError, match="not valid TOML"):
        project.change({"seed": 3})
    assert project.path.read_text() == "[radio\n"


def test_updating_format_1_changes_no_setting(project):
    put(project, 'format = 1  # old\n[radio]\nkind = "802.15.4"\n[energy]\nprofile = "nrf52840"\n')
    old = project.scenario.sections
    project.change(upgrade_of(project.scenario, project.keys))
    assert project.path.read_text().startswith("format = 2  # old\n")
    assert project.scenario.sections == old
    assert not upgrade_of(project.scenario, project.keys)


def test_starting_over_leaves_a_whole_project_behind(project):
    project.change({"nodes.file": "edited/n.csv"}, {"edited/n.csv": "id,x,y\na,1,1\nb,2,2\n"})
    project.change({"site.outline": project.store("a.wkt", b"POLYGON((0 0,9 0,0 9,0 0))")})
    earlier = project.start_over()
    assert not project.exists and not (project.folder / "edited/n.csv").exists()
    assert wsnsim.check(earlier).nodes == 2
    project.undo()
    assert wsnsim.check(project.scenario).nodes == 2


@pytest.mark.parametrize(
    "line",
    [
        'nodes.file = "../secret.csv"',
        'nodes.file = "{outside}/secret.csv"',
        'nodes.file = "link.csv"',
        'nodes.file = "linked/secret.csv"',
        'site.outline = "../secret.dxf#WALLS"',
        'site.outline = "plan.shp"',
        'prior.covariates = ["../*.csv"]',
        'prior.file = "linked"',
        'field = {{ kind = "replay", file = "../*.nothing" }}',
        'field = {{ kind = "replay", file = "." }}',
        'design.no_mount = ["../secret.csv"]',
    ],
)
def test_no_key_reads_outside_the_folder(project, line):
    outside = project.folder.parent
    (outside / "secret.csv").write_text("id,x,y\na,1,1\n")
    (project.folder / "plan.shp").touch()
    for name in "link.csv", "plan.dbf":
        (project.folder / name).symlink_to(outside / "secret.csv")
    (project.folder / "linked").symlink_to(outside)
    put(project, line.format(outside=outside))
    assert "outside the project's folder" in str(project.problem)


def test_nothing_is_written_outside_the_folder(project):
    (outside := project.folder.parent / "outside").mkdir()
    for name in "inputs", "runs":
        (project.folder / name).symlink_to(outside)
    for attempt in (
        lambda: project.change({}, {"../outside/a": "x"}),
        lambda: project.write({str(outside / "a"): "x"}),
        lambda: project.store("a", b"x"),
        lambda: project.new_output("runs"),
    ):
        with pytest.raises(wsnsim.InputError, match="outside the project's folder"):
            attempt()
    assert project.store("../../outside/a", b"x", "logs") == "logs/a"
    assert not any(outside.iterdir())


def test_an_output_with_a_link_in_it_is_neither_read_nor_written(project):
    (project.new_output("plans") / "design.json").symlink_to(project.folder.parent / "secret")
    (project.new_output("plans") / ".ledger").symlink_to(project.folder.parent / "victim")
    assert (project.outputs("plans"), project.new_output("plans").name) == ([], "3")


def test_an_upload_replaces_nothing_and_keeps_its_name(project):
    names = [project.store("attic.csv", content, "logs") for content in (b"1", b"2", b"1")]
    assert names == ["logs/attic.csv", "logs/2/attic.csv", "logs/attic.csv"]


def test_a_protocols_code_runs_only_with_consent(project):
    (project.folder / "mine.py").write_text(PROTOCOL)
    project.change({"protocol.kind": "mine:Mine"})
    for attempt in lambda: project.trial({"seed": 2}), lambda: wsnsim.check(project.path):
        with pytest.raises(wsnsim.InputError, match="has not been run"):
            attempt()
    assert (project.code_to_allow, project.scenario) == ("mine:Mine", None)
    assert not (project.folder / "ran").exists()
    project.allow_code("mine:Mine")
    assert project.scenario and (project.folder / "ran").exists()
    put(project, 'protocol.kind = "other:Mine"')
    assert project.code_to_allow == "other:Mine"


def test_the_scenario_of_a_folder_is_its_only_one_or_is_named(tmp_path):
    assert find_scenario(tmp_path / "new").name == "scenario.toml"
    (tmp_path / "hall.toml").touch()
    assert find_scenario(tmp_path).name == "hall.toml"
    (tmp_path / "yard.toml").touch()
    with pytest.raises(wsnsim.InputError, match="several scenarios"):
        find_scenario(tmp_path)
    assert find_scenario(tmp_path / "yard.toml").name == "yard.toml"
