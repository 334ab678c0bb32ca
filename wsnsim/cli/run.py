"""`wsnsim run`."""

from typing import Annotated, Any

import typer

from wsnsim import api
from wsnsim.base.wording import byte_size, counted, in_unit
from wsnsim.cli.options import ForceOption, OutOption, ScenarioArgument, SetOption, overrides_from
from wsnsim.cli.reporting import FAILED, INTERRUPTED, fail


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
    print(_account(summary))
    pictures = "" if no_plots else ": see overview.png, snapshots.png and convergence.gif"
    print(f"Saved in {out}{pictures}")


def _account(summary: dict[str, Any]) -> str:
    ratio = summary["delivery_ratio"]
    delivery = "" if ratio is None else f", {ratio:.1%} delivered"
    return (
        f"{counted(summary['nodes'], 'node')}, {counted(summary['links'], 'link')}, "
        f"{summary['stop_time']:g} s simulated in {summary['cpu_seconds']:.1f} s of CPU\n"
        f"{counted(summary['updates'], 'update')}, {counted(summary['messages_sent'], 'message')} "
        f"of {byte_size(summary['bytes_sent'])} in all{delivery}\n{_errors(summary)}"
    )


def _errors(summary: dict[str, Any]) -> str:
    def shown(key: str) -> str:
        return "unknown" if summary[key] is None else in_unit(summary[key], summary["unit"])

    if summary["prior"] is None:
        noun = "cell" if summary["cells"] else "term"
        return (
            f"Ensemble error {shown('ensemble_error')}, nodes' RMSE {shown('node_rmse')} a {noun}"
        )
    text = (
        f"RMSE at the end: ensemble {shown('ensemble_rmse')}, nodes {shown('node_rmse')}, "
        f"centralised kriging {shown('kriging_rmse')}"
    )
    if summary["holdout_rmse"] is not None:
        text += (
            f"\nRMSE where held out, over all records: ensemble {shown('holdout_rmse')}, "
            f"centralised kriging {shown('kriging_holdout_rmse')}"
        )
    return text
