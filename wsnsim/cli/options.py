"""Arguments that several commands take."""

import tomllib
from pathlib import Path
from typing import Annotated, Any

import typer

from wsnsim.base.errors import InputError

ScenarioArgument = Annotated[
    str, typer.Argument(metavar="SCENARIO", help="A scenario file, or the name of a bundled one.")
]
RunArgument = Annotated[Path, typer.Argument(metavar="DIR", help="The folder of a saved run.")]
OutOption = Annotated[Path, typer.Option("--out", metavar="DIR", help="The folder to write to.")]
ForceOption = Annotated[bool, typer.Option("--force", help="Write even if DIR holds other work.")]
LogArgument = Annotated[
    list[str], typer.Argument(metavar="LOG...", help="The log: files, a folder or a pattern.")
]
NodesOption = Annotated[
    Path, typer.Option("--nodes", metavar="POSITIONS", help="A table of each sensor's position.")
]
ExcludeOption = Annotated[str, typer.Option(metavar="A,B", help="Ids of sensors to leave out.")]
SetOption = Annotated[
    list[str] | None,
    typer.Option(
        "--set", metavar="KEY=VALUE", help="Change a key, as in radio.loss=0.2. Repeatable."
    ),
]


def overrides_from(assignments: list[str] | None) -> dict[str, Any]:
    """Read KEY=VALUE pairs. A value is TOML, or else plain text. An empty one removes the key."""
    overrides = {}
    for assignment in assignments or []:
        key, equals, text = (part.strip() for part in assignment.partition("="))
        if not equals or not all(key.split(".")):
            raise InputError(f"--set {assignment}: write it as KEY=VALUE, such as radio.loss=0.2")
        try:
            overrides[key] = tomllib.loads(f"value = {text}")["value"]
        except (ValueError, RecursionError):
            overrides[key] = text or None
    return overrides
