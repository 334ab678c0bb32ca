"""Runs the bundled scenario and studies of the paper, and judges its claims."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from wsnsim._core.errors import WsnsimError, tell
from wsnsim._core.monitor import Monitor
from wsnsim._core.progress import progress_bar
from wsnsim.results.fit import Fit
from wsnsim.results.reproduction import BIRD_FILES, FILES, Claim, Reproduction, holds_reproduction
from wsnsim.results.result import Result
from wsnsim.results.storage import summary as report
from wsnsim.results.storage.atomic import list_as_own
from wsnsim.results.storage.output import claim, protect
from wsnsim.results.sweeps.sweep import Sweep
from wsnsim.scenario.build.deployment import deploy
from wsnsim.scenario.bundled import bundled_files
from wsnsim.scenario.loading import load
from wsnsim.workflows.paper import claims
from wsnsim.workflows.paper.theorems import of_the_theorems
from wsnsim.workflows.simulation.running import run_deployment
from wsnsim.workflows.sweeps.folder import DATA_FILES
from wsnsim.workflows.sweeps.study import study_of
from wsnsim.workflows.sweeps.sweeping import Where, sweep_study, warn_of_losses

_STUDIES = {
    "field": "the field of Figures 1 and 2",
    "size": "Figure 4(a)",
    "edges": "Figure 4(b)",
    "penalty": "Figure 4(c)",
    "consistency": "Lemma 2",
}
_PARTS = tuple(f"studies/{name}/" for name in _STUDIES)
_SHOWN_NODE = (10.0, 7.0)
"""Where the node of the paper's Figure 2 stands."""


@dataclass(frozen=True)
class RunOptions:
    """How and where the sweeps run."""

    repeats: int | None
    where: Where
    force: bool
    progress: bool | None


def claim_folder(folder: Path, inputs: Collection[Path], *, birds: bool, force: bool) -> None:
    """Refuse a folder that holds anything but an earlier reproduction, whole or not."""
    protect(folder, FILES + BIRD_FILES * birds, inputs)
    for part in _PARTS:
        protect(folder / part, DATA_FILES)
    claim(folder, force=force or holds_reproduction(folder))
    list_as_own(folder, {part: folder / part for part in _PARTS})


def reproduce_paper(folder: Path, fit: Fit | None, effort: RunOptions) -> Reproduction:
    """Do all that a claimed `folder` lacks, and write the tables."""
    sweeps = {name: _swept(name, folder, effort) for name in _STUDIES}
    result = _pictured_run(folder / "studies" / "field" / "cases" / "1", effort.progress)
    points = pd.concat(
        [
            claims.points_of("Figure 4(a)", sweeps["size"], "nodes_mean", scaled=True)[1:],
            claims.points_of("Figure 4(b)", sweeps["edges"], "radio.keep", scaled=True),
            claims.points_of("Figure 4(c)", sweeps["penalty"], "protocol.penalty", scaled=True),
            claims.points_of("Lemma 2", sweeps["consistency"], "nodes_mean", scaled=False),
        ],
        ignore_index=True,
    )
    judged = pd.DataFrame(
        [
            *claims.of_the_field(sweeps["field"], result.data.snapshot_time.values),
            *claims.of_the_birds(fit),
            *_trends(sweeps, points),
            *of_the_theorems(),
        ]
    )
    seeds = {name: len(sweep.about["seeds"]) for name, sweep in sweeps.items()}
    summary = report.heading(judged.to_json()) | {
        "seeds": seeds,
        "claims": judged.to_dict("records"),
    }
    reproduction = Reproduction(judged, points, summary, result, sweeps["field"], fit)
    reproduction.save(folder, force=effort.force)
    return reproduction


def _swept(name: str, folder: Path, effort: RunOptions) -> Sweep:
    tell(f"Running {_STUDIES[name]}.")
    file = bundled_files("studies")[f"paper-{name}" if name != "field" else "paper-seeds"]
    study = study_of(file, {}, {}, {}, {"repeats": effort.repeats})
    sweep = sweep_study(
        study,
        folder / "studies" / name,
        effort.where,
        force=effort.force,
        progress=effort.progress,
        quiet=True,
    )
    warn_of_losses(sweep)
    if not sweep.summary.completed.all():
        raise WsnsimError(f"a case of {_STUDIES[name]} has no completed run; see the warning above")
    return sweep


def _pictured_run(scenario: Path, progress: bool | None) -> Result:
    """Run the first seed again, keeping the maps of the node nearest to the paper's."""
    metadata = deploy(load(scenario)).metadata
    node = metadata.nodes.ids[
        np.linalg.norm(metadata.nodes.positions - _SHOWN_NODE, axis=1).argmin()
    ]
    with progress_bar("simulating", progress) as show:
        result = run_deployment(
            deploy(load(scenario, {"record.nodes": [node]})), None, Monitor(show)
        )
    if result.summary["stop_reason"] == "interrupted":
        raise KeyboardInterrupt
    return result


def _trends(sweeps: dict[str, Sweep], points: pd.DataFrame) -> Iterator[Claim]:
    for name, first, last, what, share in (
        ("size", 1, -1, "the nodes go", 0.15),
        ("edges", 0, -1, "the share of edges kept goes", 0.20),
        ("penalty", 0, 1, "λ goes", 0.02),
        ("penalty", 1, -1, "λ goes", None),
        ("consistency", 0, -1, "the nodes go", None),
    ):
        part, errors = _STUDIES[name], claims.last_errors(sweeps[name])
        # The first case of Figure 4(a) is its scale, and not one of its points.
        x = points.x[points.part == part].to_numpy()[[first - len(errors), last]]
        error = "The long-run error" if name == "consistency" else "The last error"
        said = f"{error} falls as {what} from {x[0]:,g} to {x[1]:,g}"
        yield claims.fall(part, said, errors[first], errors[last], share)
