"""`wsnsim design`."""

from typing import Annotated

import typer

import wsnsim
from wsnsim.cli.options import (
    ForceOption,
    OutOption,
    ScenarioArgument,
    SetOption,
    call,
)
from wsnsim.cli.terminal import INTERRUPTED


def design(
    ctx: typer.Context,
    scenario: ScenarioArgument,
    out: OutOption,
    sensors: Annotated[
        int | None, typer.Option(metavar="K", help="Find the best places for so many new sensors.")
    ] = None,
    target_error: Annotated[
        float | None, typer.Option(metavar="E", help="Find the fewest sensors for this error.")
    ] = None,
    evaluate: Annotated[
        bool, typer.Option("--evaluate", help="Score the scenario's own layout.")
    ] = False,
    overrides: SetOption = None,
    force: ForceOption = False,
) -> None:
    """Plan how many sensors to use, and where."""
    plan = call(wsnsim.design, ctx)
    ctx.obj.note(plan)
    if plan.is_cut_short:
        ctx.obj.fail(f"interrupted. The best plan so far is in {out}", INTERRUPTED)
    ctx.obj.note(f"Saved in {out}: see report.html, and run {out / 'scenario.toml'}")
