"""Arguments that several commands take."""

import re
import tomllib
from pathlib import Path
from typing import Annotated, Any

import typer

from wsnsim._core.errors import InputError

ScenarioArgument = Annotated[
    str,
    typer.Argument(
        metavar="SCENARIO",
        help="A scenario file, the folder of a plan or a run, or a bundled name.",
    ),
]
RunArgument = Annotated[Path, typer.Argument(metavar="DIR", help="The folder of a saved run.")]
OutOption = Annotated[Path, typer.Option("--out", metavar="DIR", help="The folder to write to.")]
ForceOption = Annotated[
    bool, typer.Option("--force", help="Replace what wsnsim wrote in DIR. Other files stay.")
]
LogArgument = Annotated[
    list[str], typer.Argument(metavar="LOG...", help="The log: files, a folder or a pattern.")
]
NodesOption = Annotated[
    Path, typer.Option("--nodes", metavar="POSITIONS", help="A table of each sensor's position.")
]
ExcludeOption = Annotated[str, typer.Option(metavar="A,B", help="Ids of sensors to leave out.")]
WorkersOption = Annotated[
    int | None, typer.Option(metavar="W", help="Local processes. By default, one a core.")
]
SchedulerOption = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
]
AfreshOption = Annotated[
    bool, typer.Option("--force", help="Start afresh, even if DIR holds other work.")
]
SetOption = Annotated[
    list[str] | None,
    typer.Option(
        "--set", metavar="KEY=VALUE", help="Change a key, as in radio.loss=0.2. Repeatable."
    ),
]


def overrides_from(assignments: list[str] | None) -> dict[str, Any]:
    """Read KEY=VALUE pairs. A value is TOML, or else plain text. An empty one removes the key."""
    pairs = (_split("--set", each, "KEY=VALUE", "0.2") for each in assignments or [])
    return {key: _value(text) for key, text in pairs}


def values_from(assignments: list[str] | None) -> dict[str, list[Any]]:
    """Read KEY=A,B pairs, with values as for --set. A comma in brackets or quotes parts nothing."""
    varied: dict[str, list[Any]] = {}
    for assignment in assignments or []:
        key, text = _split("--vary", assignment, "KEY=A,B", "0,0.2")
        texts, depth = [""], 0
        for token in re.findall(r""""[^"]*"|'[^']*'|.""", text, re.DOTALL):
            depth += (token in "[{(") - (token in ")}]")
            if token == "," and not depth:
                texts.append("")
            else:
                texts[-1] += token
        if not all(each.strip() for each in texts):
            raise InputError(f'--vary {assignment} has an empty value; write "" for the default')
        varied.setdefault(key, []).extend(_value(each.strip()) for each in texts)
    return varied


def _split(flag: str, assignment: str, form: str, example: str) -> tuple[str, str]:
    key, equals, text = (part.strip() for part in assignment.partition("="))
    if not equals or not all(key.split(".")):
        raise InputError(f"{flag} {assignment}: write it as {form}, such as radio.loss={example}")
    return key, text


def _value(text: str) -> Any:
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except (ValueError, RecursionError):
        return text or None
