"""Runs and plans for a front end that shows them before, while and after they are computed."""

import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from wsnsim._core.monitor import Monitor
from wsnsim.api.drawing import plot
from wsnsim.api.planning import design
from wsnsim.api.running import run
from wsnsim.plotting.html.run_findings import describe_outages, largest_error
from wsnsim.results.result import Result
from wsnsim.results.runs.folder import SCENARIO
from wsnsim.results.runs.frames import RunFrame
from wsnsim.results.runs.words import describe_run
from wsnsim.scenario.build.deployment import deploy
from wsnsim.scenario.loading import Scenario, Source
from wsnsim.workflows.simulation.watching import RunWatcher


@dataclass(frozen=True)
class NextRun:
    """What a run of a scenario would start from."""

    frame: RunFrame
    """The truth at time 0 and the nodes, with no estimate."""
    _stated: tuple[str, dict[str, bytes]]

    @classmethod
    def of(cls, scenario: Scenario) -> "NextRun":
        """Build a scenario without running it."""
        deployment = deploy(scenario)
        frame = RunWatcher(deployment, Monitor()).before_the_start()
        return cls(frame, (deployment.metadata.scenario, deployment.inputs))

    def repeats(self, folder: Path) -> bool:
        """Say whether the run in `folder` had these settings and files. [design] plays no part."""
        text, inputs = self._stated
        try:
            texts = text, (folder / SCENARIO).read_text("utf-8")
            ours, theirs = (tomllib.loads(each) | {"design": None} for each in texts)
            return ours == theirs and all((folder / k).read_bytes() == inputs[k] for k in inputs)
        except (OSError, ValueError):
            return False


class RunAccount(NamedTuple):
    """A stored run in sentences."""

    answer: str
    """How well the network did its job, or why the run ended early."""
    details: list[str]

    @classmethod
    def of(cls, result: Result) -> "RunAccount":
        """Word a run as the command does, and add what its page says of outages and errors."""
        lines = list(filter(None, [result.summary["stop_detail"]]))
        for line in describe_run(result):
            if line.startswith(" "):  # which goes on from the one before
                lines[-1] += f"; {line.strip()}"
            else:
                lines.append(line)
        worst = largest_error(result, result.data.frame_time.values)
        found = [*describe_outages(result), *([worst["words"]] if worst else [])]
        return cls(lines[0], [*found, *lines[1:]])


def run_and_report(scenario: Source, out: Path, progress: Monitor) -> None:
    """Run as `run` does, but leave the animation until it is asked for."""
    result = run(scenario, out, plots=False, progress=progress.part(0, 0.9))
    if not progress.cancelled:
        progress.part(0.9, 1, "drawing the report")
        plot(result, out)


def draw_report(folder: Path, progress: Monitor) -> None:
    """Write the figures and the report of a run that has none, such as one that was stopped."""
    progress.part(0, 1, "drawing the report")
    plot(folder)


def plan_into(scenario: Source, out: Path, progress: Monitor, **goal: Any) -> None:
    """Plan as `design` does, and leave the plan in its folder alone."""
    design(scenario, out, progress=progress, **goal)
