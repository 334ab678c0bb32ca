"""Runs the examples of a page of the manual, in their order and in the current folder.

A block with a `title` is saved under that name. Other Python is run, and other TOML is checked as a
scenario. A `console` block's commands must succeed, and print the lines that follow them.
"""

import re
import shlex
import sys
import tomllib
from pathlib import Path

from typer.testing import CliRunner

import wsnsim
from wsnsim.cli import app

BLOCK = re.compile(r'^```(python|toml|console|csv)(?: title="(\S+)")?\n(.*?)^```', re.M | re.S)
COMMAND = re.compile(r"^\$ wsnsim (.*)\n((?:[^$].*\n)*)", re.M)


def run_command(command: str) -> list[str]:
    """Run `wsnsim COMMAND`, which must succeed, and return the lines that it prints."""
    outcome = CliRunner().invoke(app, shlex.split(command), catch_exceptions=False)
    assert outcome.exit_code == 0, outcome.output
    return outcome.output.splitlines()


def run_examples(page: Path) -> None:
    names = {"__name__": "example"}
    for language, file, body in BLOCK.findall(page.read_text(encoding="utf-8")):
        if file:
            Path(file).write_text(body, encoding="utf-8")
            sys.modules.pop(Path(file).stem, None)
        elif language == "python":
            exec(compile(body, f"<{page.name}>", "exec"), names)
        elif language == "toml":
            wsnsim.check(tomllib.loads(body))
        else:
            for command, expected in COMMAND.findall(body):
                printed = run_command(command)
                assert set(expected.splitlines()) <= set(printed), "\n".join(printed)
