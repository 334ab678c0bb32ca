"""`wsnsim fit`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from wsnsim import api
from wsnsim.cli.options import ForceOption, OutOption

_DEFAULTS: Any = api.fit.__kwdefaults__


def fit(
    ctx: typer.Context,
    table: Annotated[Path, typer.Argument(metavar="TABLE", help="A text table with a header row.")],
    response: Annotated[str, typer.Option(metavar="COL", help="The column to explain.")],
    predictors: Annotated[
        str, typer.Option(metavar="A,B", help="Columns; text becomes indicators.")
    ],
    group: Annotated[str, typer.Option(metavar="COL", help="Rows of a group stay on one node.")],
    out: OutOption,
    categorical: Annotated[
        str, typer.Option(metavar="A,B", help="Predictors whose numbers are labels.")
    ] = "",
    nodes: Annotated[int, typer.Option(help="How many to pack the groups into.")] = _DEFAULTS[
        "nodes"
    ],
    step: Annotated[float, typer.Option(help="SGN's step.")] = _DEFAULTS["step"],
    penalty: Annotated[float, typer.Option(help="SGN's penalty.")] = _DEFAULTS["penalty"],
    batch: Annotated[int, typer.Option(help="Rows in a mini-batch.")] = _DEFAULTS["batch"],
    updates: Annotated[int, typer.Option(help="For each node in a run.")] = _DEFAULTS["updates"],
    runs: Annotated[int, typer.Option(help="Runs of SGN to average.")] = _DEFAULTS["runs"],
    level: Annotated[float, typer.Option(help="Of GLS's confidence intervals.")] = _DEFAULTS[
        "level"
    ],
    seed: Annotated[int, typer.Option(help="Fixes the mini-batches.")] = _DEFAULTS["seed"],
    force: ForceOption = False,
) -> None:
    """Fit a regression to a table by SGN, beside GLS."""
    fitted = api.fit(
        table,
        response,
        predictors,
        group,
        out,
        categorical=categorical,
        nodes=nodes,
        step=step,
        penalty=penalty,
        batch=batch,
        updates=updates,
        runs=runs,
        level=level,
        seed=seed,
        force=force,
        progress=ctx.obj,
    )
    ctx.obj.note(f"{fitted}\nSaved in {out}: see coefficients.csv and fit.png")
