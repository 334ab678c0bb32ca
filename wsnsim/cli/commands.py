"""The commands. Each declares its options, calls its function in the library, and prints."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Exit, Option, Typer

import wsnsim
from wsnsim._core.version import VERSION
from wsnsim.cli.options import call, option, switch
from wsnsim.cli.summary import answer_with_plan, saved_with_pictures
from wsnsim.cli.terminal import FAILED, INTERRUPTED, Command

app = Typer(
    help="Emulate wireless sensor networks that estimate a temperature field.",
    epilog="To begin, try `wsnsim app`, or `wsnsim run office --out day`.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
command = app.command(cls=Command)

_FIT: Any = wsnsim.fit.__kwdefaults__
_BIRDS: Any = wsnsim.reproduce.__kwdefaults__
_PREDICTORS = ",".join(_BIRDS["predictors"])

_SCENARIO = "A file, the folder of a plan or a run, or a name from `wsnsim scenarios`."
_STUDY = "A scenario or a study: a file, or the name of a bundled one."
_COLUMNS = (
    "The log's columns, by heading or number: time=8,id=1,value=9. Join several as time=2+3. "
    "id=file takes the id from the file's name."
)
_NODE_COLUMNS = (
    "The columns of the positions: id, and x and y or lon and lat, as in id=A,lat=B,lon=C."
)
_TIME_FORMAT = (
    "A pattern such as '%d/%m/%Y %H:%M', or day-first, month-first, year-first, epoch, epoch-ms, "
    "seconds, minutes, hours, days or excel."
)
_OUTLINE = (
    "The site, as DXF, a GIS file, corners or WKT. By default, the sensors' bounds and 5% around. "
    "Sensors outside it still count, with a warning."
)
_CELL = "A cell's side in metres. By default, a round size for 80 to 200 along the longer side."
_HEIGHTS = "The layers' heights in metres. By default, the sensors' levels if they differ."
_ESTIMATOR = (
    "kalman fills each gap from all readings before and after it. snapshot maps each time on its "
    "own."
)
_VARY = (
    'Try each value, written as for --set, with "" for the default. Repeat it for all '
    "combinations. --vary seed=1,5 lists the seeds."
)
_REPEATS = (
    "How many seeds each case runs on, by default 1. They count up from the scenario's. On one "
    "seed, cases share the field, layout, clocks and noise as far as their keys allow."
)
_ERROR = (
    "The error to compare: mean_rmse, ensemble_rmse, ensemble_error, node_rmse or holdout_rmse. "
    "The beacon protocol has none, so its link_delivery_ratio is printed."
)
_BASELINE = (
    "The case to compare with, by its name, number, variant or first value. By default, the first."
)

Scenario = Annotated[str, Argument(metavar="SCENARIO", help=_SCENARIO)]
Out = Annotated[Path, option("DIR", "The folder to write to.")]
Overrides = Annotated[
    list[str] | None,
    option("KEY=VALUE", "Change a key, as in radio.loss=0.2. Repeatable.", "--set"),
]
NoPlots = Annotated[bool, switch("--no-plots", "Write the data only.")]
Force = Annotated[bool, switch("--force", "Replace what wsnsim wrote in DIR. Other files stay.")]

# For reading a log.
Log = Annotated[
    list[str], Argument(metavar="LOG...", help="Log files, a folder, a zip or a pattern.")
]
Positions = Annotated[Path, option("POSITIONS", "A table of each sensor's position.")]
Covariates = Annotated[
    str, option("A,B", "What the temperature may follow: columns of the positions, or rasters.")
]
Walls = Annotated[str | None, option("FILE", "The walls between rooms, as DXF, a GIS file or WKT.")]
Exclude = Annotated[str, option("A,B", "Sensors to leave out, by either file's ids.")]
Columns = Annotated[str | None, option("ROLE=COLUMN,...", _COLUMNS)]
NodeColumns = Annotated[str | None, option("ROLE=COLUMN,...", _NODE_COLUMNS)]
TimeFormat = Annotated[str | None, option("FORMAT", _TIME_FORMAT)]
TimeZone = Annotated[
    str | None,
    option("ZONE", "The zone of times that name none, as in Europe/Berlin, UTC or +02:00."),
]
Unit = Annotated[
    str | None, option("UNIT", "The unit of readings that name none: degC, degF or K.", "--unit")
]
Start = Annotated[
    str | None, option("TIME", "Read from this ISO time, or these seconds after the first row.")
]
End = Annotated[str | None, option("TIME", "Read up to, but not at, this time.")]
KeepFaults = Annotated[
    bool,
    switch("--keep-faults", "Report impossible values, spikes and stuck readings, but use them."),
]
Crs = Annotated[str | None, option("CRS", "A map system such as EPSG:32632, or metres.", "--crs")]

# For many runs.
Workers = Annotated[
    int | None, option("W", "Local processes: one a core, or fewer if memory would not hold them.")
]
Scheduler = Annotated[str | None, option("ADDRESS", "Run on this Dask scheduler's workers.")]
Afresh = Annotated[bool, switch("--force", "Start afresh, even if DIR holds other work.")]


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"wsnsim {VERSION}")
        raise Exit


_VERSION = Option("--version", callback=_show_version, help="Show the version and exit.")


@app.callback()
def _options(version: Annotated[bool, _VERSION] = False) -> None:
    pass


@command
def run(
    ctx: Context,
    scenario: Scenario,
    out: Out,
    overrides: Overrides = None,
    no_plots: NoPlots = False,
    force: Force = False,
) -> None:
    """Simulate a scenario, and write its data and pictures."""
    from wsnsim.results.runs.words import describe_run

    ctx.obj.holds_warnings = False
    result = call(wsnsim.run, ctx)
    summary = result.summary
    if summary["stop_reason"] != "completed":
        status = INTERRUPTED if summary["stop_reason"] == "interrupted" else FAILED
        ctx.obj.fail(f"{summary['stop_detail']}. What was recorded is in {out}", status)
    ctx.obj.answer(*describe_run(result))
    ctx.obj.release(saved_with_pictures(out, no_plots))


@command
def new(
    ctx: Context,
    name: Annotated[Path, Argument(metavar="NAME", help="The file to write, NAME.toml.")],
    source: Annotated[
        str, option("SCENARIO", "The scenario to start from.", "--from")
    ] = "bundled:paper-field",
    force: Annotated[bool, switch("--force", "Overwrite the file if it exists.")] = False,
) -> None:
    """Write a commented scenario to edit.

    A bundled scenario's files are copied to `NAME-inputs/`.
    """
    print(f"Wrote {call(wsnsim.new, ctx)}")


@command
def scenarios() -> None:
    """List the bundled scenarios."""
    bundled = wsnsim.scenarios()
    width = max(len(name) for name in bundled)
    for name, description in bundled.items():
        print(f"{name:{width}}  {description}")


@command
def check(ctx: Context, scenario: Scenario, overrides: Overrides = None) -> None:
    """Say if a scenario is ready, and its running time and memory."""
    ctx.obj.answer(call(wsnsim.check, ctx))


@command
def plot(
    result: Annotated[
        Path,
        Argument(metavar="DIR", help="The folder of a run, map, plan, survey, sweep or model."),
    ],
    out: Annotated[Path | None, option("DIR", "Write here, not beside the saved work.")] = None,
    node: Annotated[str | None, option("ID", "Draw the maps of a node in `record.nodes`.")] = None,
    format: Annotated[str, option("FORMAT", "png, pdf or svg.", "--format")] = "png",
) -> None:
    """Draw the figures and the report of saved work again."""
    for path in wsnsim.plot(result, out, node=node, format=format):
        print(f"Wrote {path}")


@command
def animate(
    ctx: Context,
    result: Annotated[Path, Argument(metavar="DIR", help="The folder of a run or a map.")],
    out: Annotated[Path, option("FILE", "A .gif or .mp4 file.")],
    node: Annotated[str | None, option("ID", "Show the map of a node in `record.nodes`.")] = None,
    z: Annotated[
        float | None, option("M", "Show the layer at this height, not the middle one.", "--z")
    ] = None,
    fps: Annotated[float, option("N", "Frames a second, from 0.1 to 50.")] = 8,
) -> None:
    """Animate a saved run as a GIF or an MP4."""
    print(f"Wrote {call(wsnsim.animate, ctx)}")


@command
def predict(
    ctx: Context,
    scenario: Scenario,
    out: Out,
    overrides: Overrides = None,
    target_error: Annotated[
        float | None,
        option("E", "Find the step and penalty that reach this ensemble error soonest."),
    ] = None,
    force: Force = False,
) -> None:
    """Work out SGN's expected errors and bounds, without a run."""
    ctx.obj.answer(call(wsnsim.predict, ctx))
    ctx.obj.release(f"Saved in {out}: see prediction.csv and prediction.png")


@command
def fit(
    ctx: Context,
    table: Annotated[Path, Argument(metavar="TABLE", help="A text table with a header row.")],
    response: Annotated[str, option("COL", "The column to explain.")],
    predictors: Annotated[
        str, option("A,B", "The columns that explain it. Text becomes indicators.")
    ],
    group: Annotated[str, option("COL", "The column whose groups each stay on one node.")],
    out: Out,
    categorical: Annotated[str, option("A,B", "Predictors whose numbers are labels.")] = "",
    nodes: Annotated[int, option("N", "The most nodes to pack the groups into.")] = _FIT["nodes"],
    step: Annotated[float, option("X", "SGN's step, for standardised data.")] = _FIT["step"],
    penalty: Annotated[float, option("X", "SGN's penalty, likewise.")] = _FIT["penalty"],
    batch: Annotated[int, option("N", "Rows in a mini-batch.")] = _FIT["batch"],
    updates: Annotated[int, option("N", "Updates of each node in a run.")] = _FIT["updates"],
    runs: Annotated[int, option("N", "Runs of SGN to average.")] = _FIT["runs"],
    level: Annotated[float, option("P", "The confidence of the intervals.")] = _FIT["level"],
    seed: Annotated[int, option("N", "Fixes the mini-batches.")] = _FIT["seed"],
    force: Force = False,
) -> None:
    """Fit a regression to a table, by SGN and by least squares."""
    ctx.obj.answer(call(wsnsim.fit, ctx))
    ctx.obj.release(f"Saved in {out}: see coefficients.csv and fit.png")


@command
def calibrate(
    ctx: Context,
    log: Log,
    nodes: Positions,
    out: Annotated[str, option("MODEL", "The file to write, or a folder for it.")],
    covariates: Covariates = "",
    walls: Walls = None,
    exclude: Exclude = "",
    force: Annotated[bool, switch("--force", "Replace other work, but never an input.")] = False,
    columns: Columns = None,
    node_columns: NodeColumns = None,
    time_format: TimeFormat = None,
    time_zone: TimeZone = None,
    unit: Unit = None,
    start: Start = None,
    end: End = None,
    keep_faults: KeepFaults = False,
    crs: Crs = None,
) -> None:
    """Learn a model of the field from a pilot's log."""
    from wsnsim.results.model import model_file, variogram_file

    ctx.obj.answer(call(wsnsim.calibrate, ctx))
    ctx.obj.release(f"Saved {model_file(out)} and {variogram_file(model_file(out))}")


@command
def map(
    ctx: Context,
    log: Log,
    nodes: Positions,
    out: Out,
    alarm: Annotated[
        str | None, option("LOW,HIGH", "The permitted temperatures, such as 2,8 or ,25.")
    ] = None,
    model: Annotated[
        Path | None,
        option(
            "MODEL",
            "A file or folder from `calibrate`. By default, one is learnt from this log.",
            "--model",
        ),
    ] = None,
    outline: Annotated[str | None, option("FILE", _OUTLINE)] = None,
    cell: Annotated[float | None, option("M", _CELL)] = None,
    at: Annotated[
        Path | None, option("POSITIONS", "Also estimate at these points, with 95% bounds.")
    ] = None,
    at_columns: Annotated[
        str | None, option("ROLES", "Their columns, as for --node-columns.")
    ] = None,
    heights: Annotated[str | None, option("M,M", _HEIGHTS)] = None,
    estimator: Annotated[str, option("NAME", _ESTIMATOR)] = "kalman",
    covariates: Covariates = "",
    walls: Walls = None,
    exclude: Exclude = "",
    no_plots: NoPlots = False,
    force: Force = False,
    columns: Columns = None,
    node_columns: NodeColumns = None,
    time_format: TimeFormat = None,
    time_zone: TimeZone = None,
    unit: Unit = None,
    start: Start = None,
    end: End = None,
    keep_faults: KeepFaults = False,
    crs: Crs = None,
) -> None:
    """Map a temperature log, and report on it as a mapping study."""
    ctx.obj.answer(call(wsnsim.map_log, ctx), "")
    ctx.obj.release(saved_with_pictures(out, no_plots))


@command
def survey(
    ctx: Context,
    links: Annotated[
        Path, Argument(metavar="LINKS", help="A table of measured delivery, frame counts or RSSI.")
    ],
    out: Out,
    nodes: Annotated[
        Path | None, option("POSITIONS", "Each node's position, unless LINKS has distances.")
    ] = None,
    at: Annotated[Path | None, option("POSITIONS", "Foretell the links among these nodes.")] = None,
    radio: Annotated[
        str | None, option("KIND", "802.15.4 or lorawan. By default, inferred.")
    ] = None,
    tx_power: Annotated[float | None, option("DBM", "The power at which the survey sent.")] = None,
    sent: Annotated[int | None, option("N", "The frames sent on each link.")] = None,
    listed_only: Annotated[
        bool, switch("--listed-only", "A pair that is not listed was not tried.")
    ] = False,
    walls: Annotated[str | None, option("FILE", "A floor plan, as DXF, a GIS file or WKT.")] = None,
    floor_height: Annotated[
        float | None, option("M", "The metres from one storey to the next.")
    ] = None,
    force: Force = False,
    columns: Annotated[
        str | None, option("ROLE=COLUMN,...", "The columns of LINKS, as in sender=1,rssi=Level.")
    ] = None,
    node_columns: NodeColumns = None,
    crs: Crs = None,
) -> None:
    """Fit path loss, shadowing and wall losses to measured links."""
    ctx.obj.answer(call(wsnsim.survey, ctx))
    ctx.obj.release(f"Saved in {out}: see survey.png, and name the folder as radio.survey")


@command
def design(
    ctx: Context,
    scenario: Scenario,
    out: Out,
    sensors: Annotated[int | None, option("K", "Find the best places for K new sensors.")] = None,
    target_error: Annotated[
        float | None, option("E", "Find the fewest sensors for this error.")
    ] = None,
    evaluate: Annotated[bool, switch("--evaluate", "Score the scenario's own layout.")] = False,
    overrides: Overrides = None,
    force: Force = False,
) -> None:
    """Plan the cheapest deployment that meets the requirements."""
    plan = call(wsnsim.design, ctx)
    answer_with_plan(plan.summary, ctx.obj)
    if plan.is_cut_short:
        ctx.obj.fail(f"interrupted. The best plan so far is in {out}", INTERRUPTED)
    ctx.obj.release(f"Saved in {out}: see report.html, and run {out / 'scenario.toml'}")
    if not (plan.passed or evaluate):
        raise Exit(FAILED)


@command
def sweep(
    ctx: Context,
    scenario: Annotated[str, Argument(metavar="SCENARIO", help=_STUDY)],
    out: Out,
    vary: Annotated[list[str] | None, option("KEY=A,B", _VARY)] = None,
    repeats: Annotated[int | None, option("R", _REPEATS)] = None,
    overrides: Overrides = None,
    target_error: Annotated[
        float | None, option("E", "Give the time, bytes and joules to reach this error.")
    ] = None,
    error: Annotated[str | None, option("NAME", _ERROR)] = None,
    baseline: Annotated[str | None, option("CASE", _BASELINE)] = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    no_plots: NoPlots = False,
    force: Afresh = False,
) -> None:
    """Run many cases on the same seeds, and compare them. The same command resumes."""
    ctx.obj.holds_warnings = False
    done = call(wsnsim.sweep, ctx)
    ctx.obj.answer(done)
    if (done.runs.stop_reason == "failed").all():
        ctx.obj.fail(f"every run failed; {out / 'runs.csv'} has the reasons", FAILED)
    see = "summary.csv and runs.csv" if no_plots else "report.html"
    ctx.obj.release(f"Saved in {out}: see {see}")


@command
def reproduce(
    ctx: Context,
    out: Out,
    birds: Annotated[Path | None, option("TABLE", "The birds of Figure 3 and Table 1.")] = None,
    response: Annotated[str, option("COL", "Its column of flight distances.")] = _BIRDS["response"],
    predictors: Annotated[str, option("A,B", "Its predictors.")] = _PREDICTORS,
    group: Annotated[str, option("COL", "Its column of species.")] = _BIRDS["group"],
    repeats: Annotated[
        int | None,
        option("R", "Seeds for every study. By default 10, as in the paper, and 4 for the field."),
    ] = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    force: Afresh = False,
) -> None:
    """Redraw the SGN paper's figures, and judge its claims. The same command resumes."""
    ctx.obj.answer(call(wsnsim.reproduce, ctx))
    ctx.obj.release(f"Saved in {out}: see report.html")


@app.command("app", cls=Command)
def serve(
    ctx: Context,
    folder: Annotated[
        Path,
        Argument(
            metavar="[FOLDER]", help="The project's folder or scenario. By default, this folder."
        ),
    ] = Path(),
    no_browser: Annotated[bool, switch("--no-browser", "Only print the address.")] = False,
    port: Annotated[int, option("N", "The port to listen on. 0 takes any free one.")] = 0,
) -> None:
    """Draw a site, plan it and watch it run, in your browser. Ctrl-C stops the app."""
    wsnsim.serve(folder, browser=not no_browser, port=port)
