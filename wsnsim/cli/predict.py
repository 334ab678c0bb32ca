"""`wsnsim predict`."""

from typing import Annotated

import typer

from wsnsim import api
from wsnsim.cli.options import ForceOption, OutOption, ScenarioArgument, SetOption, overrides_from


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
    ctx.obj.note(
        api.predict(
            scenario,
            out,
            overrides=overrides_from(overrides),
            target_error=target_error,
            force=force,
            progress=ctx.obj,
        )
    )
    ctx.obj.note(f"Saved in {out}: see prediction.csv and prediction.png")
