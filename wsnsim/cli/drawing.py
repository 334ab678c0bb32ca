"""`wsnsim plot` and `animate`."""

from pathlib import Path
from typing import Annotated

import typer

from wsnsim import api
from wsnsim.cli.options import RunArgument


def plot(
    folder: RunArgument,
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
    for path in api.plot(folder, out, node=node, format=format):
        print(f"Wrote {path}")


def animate(
    ctx: typer.Context,
    folder: RunArgument,
    out: Annotated[Path, typer.Option("--out", metavar="FILE", help="A .gif or .mp4 file.")],
    node: Annotated[
        str | None, typer.Option("--node", metavar="ID", help="Show a recorded node's own map.")
    ] = None,
    fps: Annotated[float, typer.Option("--fps", help="Frames a second.")] = 8,
) -> None:
    """Animate a saved run as a GIF or an MP4."""
    print(f"Wrote {api.animate(folder, out, node=node, fps=fps, progress=ctx.obj)}")
