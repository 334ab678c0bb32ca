"""`wsnsim sweep` and `reproduce`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import wsnsim
from wsnsim.cli.options import OutOption, SetOption, call
from wsnsim.cli.terminal import FAILED, INTERRUPTED

WorkersOption = Annotated[
    int | None, typer.Option(metavar="W", help="Local processes. By default, one a core.")
]
SchedulerOption = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
]
AfreshOption = Annotated[
    bool, typer.Option("--force", help="Start afresh, even if DIR holds other work.")
]


def sweep(
    ctx: typer.Context,
    scenario: Annotated[
        str,
        typer.Argument(
            metavar="SCENARIO", help="A scenario or a study: a file, or the name of a bundled one."
        ),
    ],
    out: OutOption,
    vary: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=A,B", help="Try each value. Repeatable, for all combinations."),
    ] = None,
    repeats: Annotated[
        int | None, typer.Option(metavar="R", help="Seeds for each case, from the scenario's up.")
    ] = None,
    overrides: SetOption = None,
    target_error: Annotated[
        float | None,
        typer.Option(metavar="E", help="Give the time, bytes and joules to reach this error."),
    ] = None,
    error: Annotated[
        str | None, typer.Option(metavar="NAME", help="Which error to compare, such as node_rmse.")
    ] = None,
    baseline: Annotated[
        str | None,
        typer.Option(metavar="CASE", help="The name or number of the case to compare with."),
    ] = None,
    workers: WorkersOption = None,
    scheduler: SchedulerOption = None,
    no_plots: Annotated[bool, typer.Option("--no-plots", help="Write the tables only.")] = False,
    force: AfreshOption = False,
) -> None:
    """Run many cases on the same seeds, and compare them. The same command resumes."""
    done = call(wsnsim.sweep, ctx)
    if ctx.obj.early_stop:
        ctx.obj.fail(ctx.obj.early_stop, INTERRUPTED)
    ctx.obj.note(done)
    if (done.runs.stop_reason == "failed").all():
        ctx.obj.fail(f"every run failed; {out / 'runs.csv'} has the reasons", FAILED)
    ctx.obj.note(f"Saved in {out}: see {'summary.csv and runs.csv' if no_plots else 'report.html'}")


_BIRDS: Any = wsnsim.reproduce.__kwdefaults__
_PREDICTORS, _GROUP = ",".join(_BIRDS["predictors"]), _BIRDS["group"]


def reproduce(
    ctx: typer.Context,
    out: OutOption,
    birds: Annotated[
        Path | None, typer.Option(metavar="TABLE", help="The bird table, for Figure 3 and Table 1.")
    ] = None,
    response: Annotated[
        str, typer.Option(metavar="COL", help="Its column of flight distances.")
    ] = _BIRDS["response"],
    predictors: Annotated[str, typer.Option(metavar="A,B", help="Its predictors.")] = _PREDICTORS,
    group: Annotated[str, typer.Option(metavar="COL", help="Its column of species.")] = _GROUP,
    repeats: Annotated[
        int | None, typer.Option(metavar="R", help="Seeds for every study, in place of its own.")
    ] = None,
    workers: WorkersOption = None,
    scheduler: SchedulerOption = None,
    force: AfreshOption = False,
) -> None:
    """Redraw the paper's figures, and judge its claims. The same command resumes."""
    done = call(wsnsim.reproduce, ctx)
    ctx.obj.note(f"{done}\nSaved in {out}: see report.html")
