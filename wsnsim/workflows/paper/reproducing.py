"""Runs the bundled scenario and studies of the paper, and judges its claims."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from wsnsim._core.errors import WsnsimError
from wsnsim._core.monitor import Monitor
from wsnsim.results.fit import Fit
from wsnsim.results.reproduction import (
    STUDIES,
    Claim,
    Reproduction,
)
from wsnsim.results.result import Result
from wsnsim.results.storage.summary import provenance_of
from wsnsim.results.sweeps.sweep import CASES, Sweep
from wsnsim.scenario.build.deployment import deploy
from wsnsim.scenario.bundled import bundled_files
from wsnsim.scenario.loading import load
from wsnsim.workflows.paper import claims
from wsnsim.workflows.paper.theorems import judge_theorems
from wsnsim.workflows.simulation.running import run_deployment
from wsnsim.workflows.sweeps.study import read_study
from wsnsim.workflows.sweeps.sweeping import run_study, warn_of_losses
from wsnsim.workflows.sweeps.workers import Backend

_STUDIES = {
    "field": "the field of Figures 1 and 2",
    "size": "Figure 4(a)",
    "edges": "Figure 4(b)",
    "penalty": "Figure 4(c)",
    "consistency": "Lemma 2",
}
_SHOWN_NODE = (10.0, 7.0)
"""Where the node of the paper's Figure 2 stands."""
PARTS = tuple(f"{STUDIES}{name}/" for name in _STUDIES)
"""The folders of the sweeps."""


def reproduce_paper(
    folder: Path,
    fit: Fit | None,
    repeats: int | None,
    backend: Backend,
    monitor: Monitor,
    *,
    force: bool,
) -> Reproduction:
    """Do the runs that the sweeps under `folder` lack, and judge the paper's claims."""
    sweeps = {}
    for index, (name, subject) in enumerate(_STUDIES.items()):
        monitor.note(f"Running {subject}.")
        file = bundled_files("studies")["paper-seeds" if name == "field" else f"paper-{name}"]
        study = read_study(file, {}, {}, {}, {"repeats": repeats})
        step = monitor.part(0.19 * index, 0.19 * (index + 1))
        sweep = run_study(study, folder / STUDIES / name, backend, step, force=force, quiet=True)
        step.checkpoint(0)
        warn_of_losses(sweep, monitor)
        if not sweep.summary.completed.all():
            raise WsnsimError(f"a case of {subject} has no completed run; see the warning above")
        sweeps[name] = sweep
    first_case = folder / STUDIES / "field" / CASES / "1"
    result = _run_for_figures(first_case, monitor.part(0.95, 1, "simulating"))
    points = pd.concat(
        [
            claims.trend_points("Figure 4(a)", sweeps["size"], "nodes_mean", scaled=True)[1:],
            claims.trend_points("Figure 4(b)", sweeps["edges"], "radio.keep", scaled=True),
            claims.trend_points("Figure 4(c)", sweeps["penalty"], "protocol.penalty", scaled=True),
            claims.trend_points("Lemma 2", sweeps["consistency"], "nodes_mean", scaled=False),
        ],
        ignore_index=True,
    )
    judged = pd.DataFrame(
        [
            *claims.judge_field(sweeps["field"], result.data.snapshot_time.values),
            *claims.judge_birds(fit),
            *_judge_trends(sweeps, points),
            *judge_theorems(),
        ]
    )
    seeds = {name: len(sweep.about["seeds"]) for name, sweep in sweeps.items()}
    summary = provenance_of(judged.to_json()) | {
        "seeds": seeds,
        "claims": judged.to_dict("records"),
    }
    return Reproduction(judged, points, summary, result, sweeps["field"], fit)


def _run_for_figures(scenario: Path, monitor: Monitor) -> Result:
    """Run the first seed again, keeping the maps of the node nearest to the paper's."""
    metadata = deploy(load(scenario)).metadata
    node = metadata.nodes.ids[
        np.linalg.norm(metadata.nodes.positions - _SHOWN_NODE, axis=1).argmin()
    ]
    result = run_deployment(deploy(load(scenario, {"record.nodes": [node]})), monitor)
    monitor.checkpoint(0)
    return result


def _judge_trends(sweeps: dict[str, Sweep], points: pd.DataFrame) -> Iterator[Claim]:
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
        yield claims.judge_fall(part, said, errors[first], errors[last], share)
