"""`wsnsim calibrate` and `map`, and their options for reading a log."""

from pathlib import Path
from typing import Annotated, Any

import typer

from wsnsim import api
from wsnsim._core.errors import InputError
from wsnsim._core.format import as_typed
from wsnsim.cli.options import ExcludeOption, ForceOption, LogArgument, NodesOption, OutOption


def _option(name: str, metavar: str, text: str) -> Any:
    return typer.Option(name, metavar=metavar, help=text, rich_help_panel="Reading the files")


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


def columns_from(text: str | None) -> dict[str, Any] | None:
    """Read ROLE=COLUMN pairs. Digits are a column's number, and + joins the parts of a time."""
    if text is None:
        return None
    given: dict[str, str] = {}
    role = ""
    for part in text.split(","):
        name, equals, column = part.partition("=")
        if equals and name.strip().lower() not in given:
            role = name.strip().lower()
            given[role] = column
        elif role and not equals:
            given[role] += "," + part  # a heading may hold a comma
        else:
            raise InputError(
                f"{as_typed(text)} does not name columns; give each role once, as in id=1,time=Date"
            )
    columns = {
        role: [_column(part) for part in (names.split("+") if role == "time" else [names])]
        for role, names in given.items()
    }
    return {role: parts[0] if len(parts) == 1 else parts for role, parts in columns.items()}


def _column(text: str) -> int | str:
    text = text.strip()
    return int(text) if text.isdecimal() and len(text) < 10 else text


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

    model = api.calibrate(
        log,
        nodes,
        out,
        exclude=exclude,
        columns=columns_from(columns),
        node_columns=columns_from(node_columns),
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
    result = api.map_log(
        log,
        nodes,
        out,
        model=model,
        outline=outline,
        cell=cell,
        exclude=exclude,
        columns=columns_from(columns),
        node_columns=columns_from(node_columns),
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
