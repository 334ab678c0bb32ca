"""`wsnsim map`."""

from pathlib import Path
from typing import Annotated

import typer

from wsnsim import api
from wsnsim.cli import tables
from wsnsim.cli.options import ExcludeOption, ForceOption, LogArgument, NodesOption, OutOption


def map(
    ctx: typer.Context,
    log: LogArgument,
    nodes: NodesOption,
    out: OutOption,
    model: Annotated[
        Path | None,
        typer.Option("--model", metavar="MODEL", help="From `calibrate`; by default, of this log."),
    ] = None,
    outline: Annotated[
        str | None, typer.Option(metavar="FILE", help="The site, as GeoJSON or WKT.")
    ] = None,
    cell: Annotated[
        float | None, typer.Option(metavar="M", help="A cell's side, in metres.")
    ] = None,
    exclude: ExcludeOption = "",
    no_plots: Annotated[bool, typer.Option("--no-plots", help="Write the data only.")] = False,
    force: ForceOption = False,
    columns: tables.ColumnsOption = None,
    node_columns: tables.NodeColumnsOption = None,
    time_format: tables.TimeFormatOption = None,
    unit: tables.UnitOption = None,
    start: tables.StartOption = None,
    end: tables.EndOption = None,
    keep_faults: tables.KeepFaultsOption = False,
    crs: tables.CrsOption = None,
) -> None:
    """Draw heatmaps and an animation straight from a log."""
    result = api.map_log(
        log,
        nodes,
        out,
        model=model,
        outline=outline,
        cell=cell,
        exclude=exclude,
        columns=tables.columns_from(columns),
        node_columns=tables.columns_from(node_columns),
        time_format=time_format,
        unit=unit,
        start=start,
        end=end,
        keep_faults=keep_faults,
        crs=crs,
        plots=not no_plots,
        force=force,
        progress=ctx.obj,
    )
    ctx.obj.note(
        f"{result}\nSaved in {out}" + ("" if no_plots else ": see overview.png and map.gif")
    )
