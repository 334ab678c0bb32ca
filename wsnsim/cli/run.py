"""`wsnsim run`."""

from typing import Annotated

import typer

from wsnsim import api
from wsnsim._core.format import listed
from wsnsim.cli.account import account
from wsnsim.cli.options import ForceOption, OutOption, ScenarioArgument, SetOption, overrides_from
from wsnsim.cli.reporting import FAILED, INTERRUPTED, fail

_PICTURES = ("overview.png", "snapshots.png", "network.png", "convergence.gif", "report.html")


def run(
    scenario: ScenarioArgument,
    out: OutOption,
    assignments: SetOption = None,
    no_plots: Annotated[bool, typer.Option("--no-plots", help="Write the data only.")] = False,
    force: ForceOption = False,
) -> None:
    """Simulate, and write data, figures and the animation."""
    overrides = overrides_from(assignments)
    summary = api.run(scenario, out, overrides=overrides, plots=not no_plots, force=force).summary
    if summary["stop_reason"] != "completed":
        status = INTERRUPTED if summary["stop_reason"] == "interrupted" else FAILED
        fail(f"{summary['stop_detail']}. What was recorded is in {out}", status)
    print(*account(summary), sep="\n")
    drawn = [name for name in _PICTURES if not no_plots and (out / name).exists()]
    print(f"Saved in {out}{': see ' + listed(drawn) if drawn else ''}")
