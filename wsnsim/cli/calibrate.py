"""`wsnsim calibrate`."""

from typing import Annotated

import typer

from wsnsim import api
from wsnsim.cli import tables
from wsnsim.cli.options import ExcludeOption, LogArgument, NodesOption


def calibrate(
    ctx: typer.Context,
    log: LogArgument,
    nodes: NodesOption,
    out: Annotated[
        str, typer.Option("--out", metavar="MODEL", help="The file to write, or a folder for it.")
    ],
    exclude: ExcludeOption = "",
    force: Annotated[bool, typer.Option("--force", help="Write even if MODEL exists.")] = False,
    columns: tables.ColumnsOption = None,
    node_columns: tables.NodeColumnsOption = None,
    time_format: tables.TimeFormatOption = None,
    unit: tables.UnitOption = None,
    start: tables.StartOption = None,
    end: tables.EndOption = None,
    keep_faults: tables.KeepFaultsOption = False,
    crs: tables.CrsOption = None,
) -> None:
    """Learn a model of the field from a pilot's log."""
    from wsnsim.results.model import model_file, variogram_file

    model = api.calibrate(
        log,
        nodes,
        out,
        exclude=exclude,
        columns=tables.columns_from(columns),
        node_columns=tables.columns_from(node_columns),
        time_format=time_format,
        unit=unit,
        start=start,
        end=end,
        keep_faults=keep_faults,
        crs=crs,
        force=force,
        progress=ctx.obj,
    )
    file = model_file(out)
    ctx.obj.note(f"{model}\nSaved {file} and {variogram_file(file)}")
