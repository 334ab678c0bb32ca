"""`wsnsim check`."""

from wsnsim import api
from wsnsim.cli.options import ScenarioArgument, SetOption, overrides_from


def check(scenario: ScenarioArgument, overrides: SetOption = None) -> None:
    """Report connectivity, safe step, channel load and memory."""
    print(api.check(scenario, overrides=overrides_from(overrides)))
