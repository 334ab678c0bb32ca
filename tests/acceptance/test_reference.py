"""The generated reference is up to date, and complete by the schema, the commands and `__all__`."""

import inspect
import re

import pytest
import reference
from pydantic import BaseModel

import wsnsim
from wsnsim.cli import app
from wsnsim.protocols import BUILT_IN
from wsnsim.scenario.schema.config import MACS, RADIOS, ScenarioConfig
from wsnsim.scenario.schema.field import FIELDS
from wsnsim.scenario.schema.sensing import SENSINGS


def page(name):
    return (reference.FOLDER / f"{name}.md").read_text(encoding="utf-8")


def test_the_pages_are_up_to_date():
    for path, text in reference.pages().items():
        assert path.read_text(encoding="utf-8") == text, "run `make reference`"


def test_every_key_is_there_with_a_meaning():
    sections = [(name, type(it)) for name, it in ScenarioConfig() if isinstance(it, BaseModel)]
    sections += [("protocol", kind.Settings) for kind in BUILT_IN.values()]
    sections += [("sensing", kind) for kind in SENSINGS.values()]
    sections += [("field", kind) for kind in FIELDS.values()]
    sections += [("radio", kind) for kind in (RADIOS | MACS).values()]
    keys = {f"{name}.{key}" for name, section in sections for key in section.model_fields}
    listed = re.findall(r"(?m)^\| `([a-z]+\.\w+)` .*\| [A-Z].*\. \|$", page("scenario"))
    assert set(listed) == keys | {"protocol.kind"}


@pytest.mark.parametrize(
    "name", [it.name or it.callback.__name__ for it in app.registered_commands]
)
def test_every_option_of_the_help_is_there(cli, name):
    flags = set(
        re.findall(r"(?m)^  (--[\w-]+)", cli(name, "--help").stdout.partition("Options:")[2])
    )
    part = page("commands").partition(f"## `wsnsim {name}`")[2].partition("\n## ")[0]
    usage, own = part.split("```")[1], re.findall(r"(?m)^\| `(--[\w-]+)", part)
    assert {*re.findall(r"--[\w-]+", usage), *own} == flags
    assert all(f"| `{flag}" in page("commands") for flag in flags)


def test_every_public_name_is_there_with_its_parameters():
    text = page("python")
    assert sorted(re.findall(r"(?m)^### (?:Class )?`(\w+)`", text)) == wsnsim.__all__
    for name in wsnsim.__all__:
        if inspect.isfunction(member := getattr(wsnsim, name)):
            call = re.search(rf"```text\n{name}\((.*?)\)\n```", text, re.S)[1]
            named = re.findall(r"(?:^|,\s+)\*?(\w+)", call)
            assert named == list(inspect.signature(member).parameters)
