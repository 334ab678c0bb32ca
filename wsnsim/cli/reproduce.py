"""`wsnsim reproduce`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from wsnsim import api
from wsnsim.cli.options import AfreshOption, OutOption, SchedulerOption, WorkersOption

_DEFAULTS: Any = api.reproduce.__kwdefaults__
_PREDICTORS = ",".join(_DEFAULTS["predictors"])


def reproduce(
    ctx: typer.Context,
    out: OutOption,
    birds: Annotated[
        Path | None, typer.Option(metavar="TABLE", help="The bird table, for Figure 3 and Table 1.")
    ] = None,
    response: Annotated[
        str, typer.Option(metavar="COL", help="Its column of flight distances.")
    ] = _DEFAULTS["response"],
    predictors: Annotated[str, typer.Option(metavar="A,B", help="Its predictors.")] = _PREDICTORS,
    group: Annotated[str, typer.Option(metavar="COL", help="Its column of species.")] = _DEFAULTS[
        "group"
    ],
    repeats: Annotated[
        int | None, typer.Option(metavar="R", help="Seeds for every study, in place of its own.")
    ] = None,
    workers: WorkersOption = None,
    scheduler: SchedulerOption = None,
    force: AfreshOption = False,
) -> None:
    """Redraw the paper's figures, and judge its claims. The same command resumes."""
    done = api.reproduce(
        out,
        birds=birds,
        response=response,
        predictors=predictors,
        group=group,
        repeats=repeats,
        workers=workers,
        scheduler=scheduler,
        force=force,
        progress=ctx.obj,
    )
    ctx.obj.note(f"{done}\nSaved in {out}: see report.html")
