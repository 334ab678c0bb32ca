"""The forms' model of a scenario: which keys there are, typed text, and changes that wait."""

import re
import tomllib

import pytest

import wsnsim
from wsnsim.api.keys import KINDS, describe_sections
from wsnsim.api.starting import bundled_project
from wsnsim.app.forms.draft import Draft
from wsnsim.app.forms.text import default_text, fit, number_of, text_of, value_of


def keys_of(written, changes=None):
    return {key.name: key for it in describe_sections(written, changes) for key in it.keys}


def saved(project):
    return tomllib.loads(project.path.read_text())


@pytest.mark.parametrize(
    "written",
    [
        {},
        {"radio": {"mac": "tsch"}, "alarm": {"low": 2}},
        {"radio": {"kind": "lorawan"}},
        {"radio": {"mac": "sleepy"}, "field": {"unit": "degF"}},
        {"sensing": {"kind": "synthetic"}, "protocol": {"kind": "diffusion"}},
    ],
)
def test_the_keys_are_those_that_new_writes_and_their_defaults_change_nothing(written):
    keys = keys_of(written)
    lines = wsnsim.new("all", written).read_text().replace("\n# ", "\n").splitlines()[1:]
    section, in_file = "", set()
    for line in filter(None, lines):
        if line[0] == "[":
            section = line[1 : line.index("]")] + "."
        else:
            in_file.add(section + line.partition(" = ")[0])
    assert keys.keys() - {"site.guess_degrees"} == in_file
    assert keys["protocol.kind"].value == wsnsim.load_scenario(written).kind

    stated = {name: key.default for name, key in keys.items() if key.value is None}
    stated = {name: it for name, it in stated.items() if it is not None and name not in KINDS}
    bare, full = (wsnsim.load_scenario(written, it).sections for it in (None, stated))
    assert dict(bare) | {"protocol": None} == dict(full) | {"protocol": None}


def test_units_follow_the_field_and_defaults_the_sensing():
    keys = keys_of(
        {"field": {"unit": "degF"}, "sensing": {"kind": "point"}}, {"protocol.kind": "sgn"}
    )
    assert (default_text(keys["field.mean"]), keys["sensing.drift"].unit) == ("20 °F", "°F/day")
    assert default_text(keys["protocol.penalty"]) == "0.1"
    assert keys["radio.loss"].shapes[0].bounds == {"ge": 0, "le": 1}


@pytest.mark.parametrize(
    "written",
    [
        {"radio": 3, "field": [], "protocol": "sink"},
        {"radio": {"kind": ["disk"], "mac": {}}, "sensing": {"kind": 7}},
        {"field": {"kind": "wind", "unit": [1]}, "protocol": {"kind": "missing:Class"}},
    ],
)
def test_a_broken_scenario_is_described(written):
    assert {"duration", "radio.kind", "protocol.kind"} <= keys_of(written).keys()


@pytest.mark.parametrize(
    ("name", "text", "value"),
    [
        ("duration", "2 days 14:00", "2 days 14:00"),
        ("duration", "1e-09 s", 1e-9),
        ("field.mean", "-2.5", -2.5),
        ("seed", "9223372036854775807", 2**63 - 1),
        ("site.outline", "[[0, 0], [4.5, 0], [0, 3]]", [[0, 0], [4.5, 0], [0, 3]]),
        ("site.layers", "0.5, 3", [0.5, 3.0]),
        ("nodes.ids", '7, 007, "hall, east", 5" pipe', [7, "007", "hall, east", '5" pipe']),
        ("record.snapshots", "10 s, 1 h", [10.0, "1 h"]),
        ("energy.send_current", "0, 6.4\n8, 16.4", [[0.0, 6.4], [8.0, 16.4]]),
    ],
)
def test_a_value_is_shown_as_it_was_typed(name, text, value):
    shape = fit(value, keys_of({})[name].shapes)[0]
    assert (value_of(text, shape), text_of(value, shape)) == (value, text)


@pytest.mark.parametrize(
    ("name", "short", "full"),
    [
        ("design.mount", "walls", ["walls"]),
        ("design.base", [1, 2], {"x": 1, "y": 2}),
        ("radio.wall_loss", 4, {"wall": 4}),
        ("timing.processing", {"kind": "constant", "value": 5}, 5),
    ],
)
def test_a_short_form_is_edited_in_full(name, short, full):
    key = keys_of({"radio": {"mac": "csma"}})[name]
    assert fit(short, key.shapes, key.example)[1] == full


def test_keys_that_need_each_other_are_saved_together_past_a_bad_one(project):
    draft = Draft(project)
    draft.set("radio.loss", 2.0)
    draft.set("energy.wake_period", "10 s")
    assert draft.errors.keys() == {"radio.loss", "energy.wake_period", "energy.wake_window"}
    draft.set("seed", 5)
    assert saved(project)["seed"] == 5 and "energy" not in saved(project)
    draft.set("energy.wake_window", 0.5)
    assert saved(project)["energy"] == {"wake_period": "10 s", "wake_window": 0.5}
    assert draft.pending == {"radio.loss": 2.0} and draft.errors.keys() == {"radio.loss"}
    project.undo()
    draft.follow()
    assert "energy" not in saved(project) and not draft.pending and not draft.errors


def test_a_new_kind_gets_its_own_defaults_and_keeps_what_was_chosen(project):
    project.change({"radio.mac": "csma", "radio.noise_floor": -95.4, "radio.queue": 9})
    Draft(project).set("radio.kind", "lorawan")
    assert saved(project)["radio"] == {"kind": "lorawan", "queue": 9}


def test_going_back_to_the_saved_kind_forgets_the_keys_of_the_other(project):
    draft, before = Draft(project), saved(project)
    draft.set("field.kind", "raster")
    draft.set("field.scale", 0.1)
    assert "field.sd" not in draft.keys and "field.file" in draft.errors
    draft.discard("field.kind")
    assert saved(project) == before and not draft.pending and not draft.errors


def test_a_change_on_disk_is_not_overwritten(project):
    draft = Draft(project)
    draft.set("radio.loss", 2.0)
    project.path.write_text("seed = 77\n")
    with pytest.raises(wsnsim.InputError, match="changed on disk"):
        draft.set("seed", 5)
    assert saved(project) == {"seed": 77} and draft.keys["seed"].value == 77


def start_from(project, name):
    text, files = bundled_project(name)
    project.write({project.path.name: text} | {f"{name}/{it}": files[it] for it in files})
    return Draft(project)


def comments_of(project):
    return re.findall(r"#.*", project.path.read_text())


def meaning_of(project):
    return repr(project.scenario.sections).replace("\\n", " ").split()  # WKT is shown on one line


def retyped(value, shapes, example=None):
    """Return what the controls report if each is filled in again with the text that it shows."""
    shape, value = fit(value, shapes, example)
    if shape.type == "table":
        parts = {key.name: key.shapes for key in shape.keys}
        return {name: retyped(it, parts[name]) for name, it in value.items()}
    if shape.type == "mapping":
        return {name: retyped(it, shape.items) for name, it in value.items()}
    if shape.type == "list" and shape.items[0].type in ("table", "file"):
        return [retyped(it, shape.items) for it in value]
    return value if shape.type in ("choice", "boolean") else value_of(text_of(value, shape), shape)


@pytest.mark.parametrize("name", wsnsim.scenarios())
def test_typing_a_bundled_scenario_again_changes_nothing(project, name):
    draft = start_from(project, name)
    before, comments = meaning_of(project), comments_of(project)
    stated = {
        f"{section}.{key}"
        for section, keys in saved(project).items()
        if isinstance(keys, dict)
        for key in keys
    }
    assert stated <= draft.keys.keys()
    keys = [draft.keys[it] for it in stated]
    draft.pending = {key.name: retyped(key.value, key.shapes, key.example) for key in keys}
    draft.set("seed", saved(project).get("seed"))
    assert not draft.errors and not draft.pending
    assert meaning_of(project) == before
    assert comments_of(project) == comments


@pytest.mark.parametrize(
    ("name", "kind"),
    [(name, kind) for name in ("radio.kind", "radio.mac", "protocol.kind") for kind in KINDS[name]],
)
def test_every_radio_and_protocol_can_be_chosen(project, name, kind):
    draft, comments = start_from(project, "warehouse"), comments_of(project)
    draft.set(name, kind)
    if kind == "measured":
        assert draft.errors.keys() == {"radio.kind", "radio.file"}
        draft.set("radio.file", project.store("links.csv", b"sender,receiver,delivery\n0,1,0.9\n"))
    section, key = name.split(".")
    assert not draft.errors and saved(project)[section][key] == kind
    assert all(comment in project.path.read_text() for comment in comments)


def test_a_reset_key_leaves_its_comment_but_a_removed_entry_does_not(project):
    text = (
        'seed = 4 # lucky\n[field]\nsd = 1.0  # measured\nmean = 9.0\nunit = "K"\n'
        "[[field.sources]]\nx = 1 # door\ny = 1\npeak = 9\nslope = 1\n"
        '[record]\nnodes = ["#1"]\ntrace = true # why\n'
    )
    project.write({project.path.name: text})
    gone = "seed", "field.sd", "field.mean", "field.sources", "record.nodes", "record.trace"
    project.change(dict.fromkeys(gone))
    assert project.path.read_text() == (
        '# seed = 4 # lucky\n[field]\n# sd = 1.0  # measured\nunit = "K"\n'
        "[record]\n# trace = true # why\n"
    )


def test_kinds_that_need_each_other_are_chosen_one_by_one(project):
    draft = start_from(project, "paper-field")
    draft.set("protocol.kind", "sink")
    assert "needs thermometers" in str(draft.errors["protocol.kind"])
    draft.set("sensing.kind", "point")
    assert not draft.errors and project.scenario.kind == "sink"


@pytest.mark.parametrize(
    ("text", "number"),
    [("−2.5", -2.5), ("2,5", 2.5), ("0,125", 0.125), ("1,000", None), ("1,2,3", None), ("", None)],
)
def test_a_comma_is_a_decimal_mark_unless_it_could_mark_thousands(text, number):
    assert number_of(text) == number
