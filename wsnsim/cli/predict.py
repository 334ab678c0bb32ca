"""`wsnsim predict`."""

from typing import Annotated

import typer

from wsnsim import api
from wsnsim.cli.options import ForceOption, OutOption, ScenarioArgument, SetOption, overrides_from


def predict(
    scenario: ScenarioArgument,
    out: OutOption,
    assignments: SetOption = None,
    target_error: Annotated[
        float | None,
        typer.Option(
            metavar="E", help="Find the step and penalty that reach this ensemble error soonest."
        ),
    ] = None,
    force: ForceOption = False,
) -> None:
    """Work out the expected errors and the bounds, without a run."""
    overrides = overrides_from(assignments)
    print(api.predict(scenario, out, overrides=overrides, target_error=target_error, force=force))
    print(f"Saved in {out}: see prediction.csv and prediction.png")
