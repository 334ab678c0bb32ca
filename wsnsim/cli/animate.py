"""`wsnsim animate`."""

from pathlib import Path
from typing import Annotated

import typer

from wsnsim import api
from wsnsim.cli.options import RunArgument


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
