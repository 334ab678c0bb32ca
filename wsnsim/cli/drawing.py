"""`wsnsim plot` and `animate`."""

from pathlib import Path
from typing import Annotated

import typer

import wsnsim
from wsnsim.cli.options import call

RunArgument = Annotated[Path, typer.Argument(metavar="DIR", help="The folder of a saved run.")]


def plot(
    result: RunArgument,
    out: Annotated[
        Path | None,
        typer.Option("--out", metavar="DIR", help="Write here, not beside the saved work."),
    ] = None,
    node: Annotated[
        str | None,
        typer.Option("--node", metavar="ID", help="The recorded node for the snapshots."),
    ] = None,
    format: Annotated[str, typer.Option("--format", help="png, pdf or svg.")] = "png",
) -> None:
    """Draw the figures of a saved run, mapped log, plan, sweep or model."""
    for path in wsnsim.plot(result, out, node=node, format=format):
        print(f"Wrote {path}")


def animate(
    ctx: typer.Context,
    result: RunArgument,
    out: Annotated[Path, typer.Option("--out", metavar="FILE", help="A .gif or .mp4 file.")],
    node: Annotated[
        str | None, typer.Option("--node", metavar="ID", help="Show a recorded node's own map.")
    ] = None,
    fps: Annotated[float, typer.Option("--fps", help="Frames a second.")] = 8,
) -> None:
    """Animate a saved run as a GIF or an MP4."""
    print(f"Wrote {call(wsnsim.animate, ctx)}")
