"""`wsnsim predict` and `fit`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import wsnsim
from wsnsim.cli.options import (
    ForceOption,
    OutOption,
    ScenarioArgument,
    SetOption,
    call,
)


def predict(
    ctx: typer.Context,
    scenario: ScenarioArgument,
    out: OutOption,
    overrides: SetOption = None,
    target_error: Annotated[
        float | None,
        typer.Option(
            metavar="E", help="Find the step and penalty that reach this ensemble error soonest."
        ),
    ] = None,
    force: ForceOption = False,
) -> None:
    """Work out the expected errors and the bounds, without a run."""
    ctx.obj.note(call(wsnsim.predict, ctx))
    ctx.obj.note(f"Saved in {out}: see prediction.csv and prediction.png")


_FIT: Any = wsnsim.fit.__kwdefaults__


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
    nodes: Annotated[int, typer.Option(help="How many to pack the groups into.")] = _FIT["nodes"],
    step: Annotated[float, typer.Option(help="SGN's step.")] = _FIT["step"],
    penalty: Annotated[float, typer.Option(help="SGN's penalty.")] = _FIT["penalty"],
    batch: Annotated[int, typer.Option(help="Rows in a mini-batch.")] = _FIT["batch"],
    updates: Annotated[int, typer.Option(help="For each node in a run.")] = _FIT["updates"],
    runs: Annotated[int, typer.Option(help="Runs of SGN to average.")] = _FIT["runs"],
    level: Annotated[float, typer.Option(help="Of GLS's confidence intervals.")] = _FIT["level"],
    seed: Annotated[int, typer.Option(help="Fixes the mini-batches.")] = _FIT["seed"],
    force: ForceOption = False,
) -> None:
    """Fit a regression to a table by SGN, beside GLS."""
    fitted = call(wsnsim.fit, ctx)
    ctx.obj.note(f"{fitted}\nSaved in {out}: see coefficients.csv and fit.png")
