"""`wsnsim run`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from wsnsim import api
from wsnsim.base.wording import counted
from wsnsim.cli.options import ScenarioArgument, SetOption, overrides_from
from wsnsim.cli.reporting import FAILED, INTERRUPTED, fail


def run(
    scenario: ScenarioArgument,
    out: Annotated[Path, typer.Option("--out", metavar="DIR", help="The folder to write to.")],
    assignments: SetOption = None,
    no_plots: Annotated[bool, typer.Option("--no-plots", help="Write the data only.")] = False,
    force: Annotated[
        bool, typer.Option("--force", help="Write even if DIR holds other work.")
    ] = False,
) -> None:
    """Simulate, and write data, figures and the animation."""
    overrides = overrides_from(assignments)
    summary = api.run(scenario, out, overrides=overrides, plots=not no_plots, force=force).summary
    if summary["stop_reason"] != "completed":
        status = INTERRUPTED if summary["stop_reason"] == "interrupted" else FAILED
        fail(f"{summary['stop_detail']}. What was recorded is in {out}", status)
    print(_account(summary))
    pictures = "" if no_plots else ": see overview.png, snapshots.png and convergence.gif"
    print(f"Saved in {out}{pictures}")


def _account(summary: dict[str, Any]) -> str:
    unit, ratio = summary["unit"], summary["delivery_ratio"]
    delivery = "" if ratio is None else f", {ratio:.1%} delivered"
    return (
        f"{counted(summary['nodes'], 'node')}, {counted(summary['links'], 'link')}, "
        f"{summary['stop_time']:g} s simulated in {summary['cpu_seconds']:.1f} s of CPU\n"
        f"{counted(summary['updates'], 'update')}, "
        f"{counted(summary['messages_sent'], 'message')}{delivery}\n"
        f"Ensemble error {summary['ensemble_error']:.4g} {unit}, "
        f"nodes' RMSE {summary['node_rmse']:.4g} {unit} a cell"
    )
