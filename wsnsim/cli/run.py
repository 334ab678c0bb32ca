"""`wsnsim run`."""

from typing import Annotated

import typer

from wsnsim import api
from wsnsim._core.format import listed
from wsnsim.cli.account import account
from wsnsim.cli.options import ForceOption, OutOption, ScenarioArgument, SetOption, overrides_from
from wsnsim.cli.terminal import FAILED, INTERRUPTED

_PICTURES = ("overview.png", "snapshots.png", "network.png", "convergence.gif", "report.html")


def run(
    ctx: typer.Context,
    scenario: ScenarioArgument,
    out: OutOption,
    overrides: SetOption = None,
    no_plots: Annotated[bool, typer.Option("--no-plots", help="Write the data only.")] = False,
    force: ForceOption = False,
) -> None:
    """Simulate, and write data, figures and the animation."""
    summary = api.run(
        scenario,
        out,
        overrides=overrides_from(overrides),
        plots=not no_plots,
        force=force,
        progress=ctx.obj,
    ).summary
    if summary["stop_reason"] != "completed":
        status = INTERRUPTED if summary["stop_reason"] == "interrupted" else FAILED
        ctx.obj.fail(f"{ctx.obj.early_stop}. What was recorded is in {out}", status)
    print(*account(summary), sep="\n")
    drawn = [name for name in _PICTURES if not no_plots and (out / name).exists()]
    ctx.obj.note(f"Saved in {out}{': see ' + listed(drawn) if drawn else ''}")
