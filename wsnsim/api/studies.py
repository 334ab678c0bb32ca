"""Plans of where to put sensors."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from wsnsim.api.arguments import Overrides, folder_of
from wsnsim.api.drawing import plot
from wsnsim.api.opening import load_for
from wsnsim.api.progress import Progress, monitor_for

if TYPE_CHECKING:
    from wsnsim.results.plan import Plan
    from wsnsim.scenario.loading import Source


def design(
    scenario: Source,
    out: str | Path | None = None,
    *,
    sensors: int | None = None,
    target_error: float | None = None,
    evaluate: bool = False,
    overrides: Overrides = None,
    force: bool = False,
    progress: Progress = None,
) -> Plan:
    """Place so many new `sensors`, or the fewest for a `target_error`, or `evaluate` a layout.

    Given a folder `out`, write the positions, the pictures and a scenario that runs there.
    """
    from wsnsim.results.plan import FILES, SUMMARY
    from wsnsim.results.storage.output import protect
    from wsnsim.scenario.build.deployment import copies_of
    from wsnsim.scenario.loading import input_paths
    from wsnsim.workflows.planning.goal import DesignGoal
    from wsnsim.workflows.planning.planning import plan_for

    question = DesignGoal(sensors, target_error, evaluate)
    folder = folder_of(out)
    loaded = load_for(folder, SUMMARY, scenario, overrides)
    if folder:
        # Apart from the copies, since a plan does not keep a copy of every input, as a run does.
        protect(folder, FILES, input_paths(loaded))
        protect(folder, copies_of(loaded)[0])
    with monitor_for(progress) as monitor:
        plan = plan_for(loaded, question, folder, force, monitor.part(0, 1, "designing"))
    if folder:
        plot(plan, folder)
    return plan
