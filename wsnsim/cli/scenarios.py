"""`wsnsim new` and `scenarios`."""

from pathlib import Path
from typing import Annotated

import typer

import wsnsim
from wsnsim.cli.options import call


def new(
    ctx: typer.Context,
    name: Annotated[Path, typer.Argument(metavar="NAME", help="The file to write, NAME.toml.")],
    source: Annotated[
        str, typer.Option("--from", metavar="SCENARIO", help="The scenario to start from.")
    ] = "bundled:paper-field",
    force: Annotated[
        bool, typer.Option("--force", help="Overwrite the file if it exists.")
    ] = False,
) -> None:
    """Write a commented scenario to edit."""
    print(f"Wrote {call(wsnsim.new, ctx)}")


def scenarios() -> None:
    """List the bundled scenarios."""
    bundled = wsnsim.scenarios()
    width = max(map(len, bundled))
    for name, description in bundled.items():
        print(f"{name:{width}}  {description}")
