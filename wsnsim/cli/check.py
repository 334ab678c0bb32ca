"""`wsnsim check`."""

import typer

from wsnsim import api
from wsnsim.cli.options import ScenarioArgument, SetOption, overrides_from


def check(ctx: typer.Context, scenario: ScenarioArgument, overrides: SetOption = None) -> None:
    """Report connectivity, safe step, channel load and memory."""
    ctx.obj.note(api.check(scenario, overrides=overrides_from(overrides), progress=ctx.obj))
