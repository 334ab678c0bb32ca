"""`wsnsim calibrate` and `map`, and their options for reading a log."""

from pathlib import Path
from typing import Annotated, Any

import typer

import wsnsim
from wsnsim.cli.options import ForceOption, OutOption, call


def _option(name: str, metavar: str, text: str) -> Any:
    return typer.Option(name, metavar=metavar, help=text, rich_help_panel="Reading the files")


LogArgument = Annotated[
    list[str], typer.Argument(metavar="LOG...", help="The log: files, a folder or a pattern.")
]
NodesOption = Annotated[
    Path, typer.Option("--nodes", metavar="POSITIONS", help="A table of each sensor's position.")
]
ExcludeOption = Annotated[str, typer.Option(metavar="A,B", help="Ids of sensors to leave out.")]
ColumnsOption = Annotated[
    str | None,
    _option(
        "--columns",
        "ROLE=COLUMN,...",
        "The log's columns, by heading or number: time=8,id=1,value=9. Join several as time=2+3.",
    ),
]
NodeColumnsOption = Annotated[
    str | None,
    _option(
        "--node-columns",
        "ROLE=COLUMN,...",
        "The columns of the positions: id, and x and y or lon and lat, as in id=A,lat=B,lon=C.",
    ),
]
TimeFormatOption = Annotated[
    str | None,
    _option(
        "--time-format",
        "FORMAT",
        "A pattern such as '%d/%m/%Y %H:%M', or day-first, month-first, epoch, epoch-ms, seconds, "
        "minutes, hours, days or excel.",
    ),
]
UnitOption = Annotated[str | None, _option("--unit", "UNIT", "The log's unit: degC, degF or K.")]
StartOption = Annotated[
    str | None,
    _option("--start", "TIME", "Read from this ISO time, or these seconds after the first row."),
]
EndOption = Annotated[str | None, _option("--end", "TIME", "Read up to, but not at, this time.")]
KeepFaultsOption = Annotated[
    bool, _option("--keep-faults", "", "Keep impossible values, spikes and stuck readings.")
]
CrsOption = Annotated[
    str | None, _option("--crs", "CRS", "A map system such as EPSG:32632, or plain metres.")
]


def calibrate(
    ctx: typer.Context,
    log: LogArgument,
    nodes: NodesOption,
    out: Annotated[
        str, typer.Option("--out", metavar="MODEL", help="The file to write, or a folder for it.")
    ],
    exclude: ExcludeOption = "",
    force: Annotated[bool, typer.Option("--force", help="Write even if MODEL exists.")] = False,
    columns: ColumnsOption = None,
    node_columns: NodeColumnsOption = None,
    time_format: TimeFormatOption = None,
    unit: UnitOption = None,
    start: StartOption = None,
    end: EndOption = None,
    keep_faults: KeepFaultsOption = False,
    crs: CrsOption = None,
) -> None:
    """Learn a model of the field from a pilot's log."""
    from wsnsim.results.model import model_file, variogram_file

    model = call(wsnsim.calibrate, ctx)
    file = model_file(out)
    ctx.obj.note(f"{model}\nSaved {file} and {variogram_file(file)}")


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
    columns: ColumnsOption = None,
    node_columns: NodeColumnsOption = None,
    time_format: TimeFormatOption = None,
    unit: UnitOption = None,
    start: StartOption = None,
    end: EndOption = None,
    keep_faults: KeepFaultsOption = False,
    crs: CrsOption = None,
) -> None:
    """Draw heatmaps and an animation straight from a log."""
    result = call(wsnsim.map_log, ctx)
    ctx.obj.note(
        f"{result}\nSaved in {out}" + ("" if no_plots else ": see overview.png and map.gif")
    )
