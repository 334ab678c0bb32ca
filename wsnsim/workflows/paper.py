"""Runs the paper's experiments, and judges each of its claims by our figures alone."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from wsnsim._core.arrays import Floats
from wsnsim._core.errors import WsnsimError
from wsnsim._core.monitor import Monitor
from wsnsim.field.sensing.linear_model import LinearModel
from wsnsim.results.fit import Fit
from wsnsim.results.prediction import Prediction
from wsnsim.results.reproduction import STUDIES, SUMMARY, Claim, Reproduction, Verdict
from wsnsim.results.result import Result
from wsnsim.results.storage.summary import provenance_of
from wsnsim.results.sweeps.intervals import Estimate, mean_of, ratio_of
from wsnsim.results.sweeps.sweep import CASES, Sweep, plus_minus
from wsnsim.scenario.build.deployment import deploy
from wsnsim.scenario.bundled import bundled_files
from wsnsim.scenario.loading import load
from wsnsim.workflows.prediction.predicting import predict_errors, prepare_prediction
from wsnsim.workflows.regression import CLOSE_TO_GLS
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
_BIRDS = "Morelli et al. 2019, Zenodo record 5017538"
_BIRD_ROWS = 941
_PAPER_ERROR = 55
_PAPER_NORMS = 20.45, 19.31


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
    if force or not (folder / SUMMARY).exists():
        monitor.foretell("Running the paper's studies, which takes minutes.")
    sweeps = {}
    for index, (name, subject) in enumerate(_STUDIES.items()):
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
    trends = [
        _trend_points("size", sweeps, "nodes_mean", scaled=True)[1:],
        _trend_points("edges", sweeps, "radio.keep", scaled=True),
        _trend_points("penalty", sweeps, "protocol.penalty", scaled=True),
        _trend_points("consistency", sweeps, "nodes_mean", scaled=False),
    ]
    points = pd.concat(trends, ignore_index=True)
    claims = [*_judge_field(sweeps["field"], result.data.snapshot_time.values), *_judge_birds(fit)]
    judged = pd.DataFrame([*claims, *_judge_trends(sweeps, points), *_judge_theorems()])
    seeds = {name: len(sweep.about["seeds"]) for name, sweep in sweeps.items()}
    summary = provenance_of(judged.to_json())
    summary |= {"seeds": seeds, "claims": judged.to_dict("records")}
    return Reproduction(judged, points, summary, result, sweeps["field"], fit)


def _run_for_figures(scenario: Path, monitor: Monitor) -> Result:
    """Run the first seed again, keeping the maps of the node nearest to the paper's."""
    nodes = deploy(load(scenario)).metadata.nodes
    node = nodes.ids[np.linalg.norm(nodes.positions - _SHOWN_NODE, axis=1).argmin()]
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
        part, errors = _STUDIES[name], _last_errors(sweeps[name])
        # The first case of Figure 4(a) is its scale, and not one of its points.
        x = points.x[points.part == part].to_numpy()[[first - len(errors), last]]
        error = "The long-run error" if name == "consistency" else "The last error"
        claim = f"{error} falls as {what} from {x[0]:,g} to {x[1]:,g}"
        yield judge_fall(part, claim, errors[first], errors[last], share)


def _last_errors(sweep: Sweep) -> Floats:
    """Return φ at the end, shape (cases, seeds). It is NaN where a run did not complete."""
    runs = sweep.runs
    errors = runs.assign(error=runs.ensemble_error.where(runs.stop_reason == "completed"))
    return errors.pivot(index="case", columns="seed", values="error").to_numpy(float)


def _trend_points(
    name: str, sweeps: dict[str, Sweep], column: str, *, scaled: bool
) -> pd.DataFrame:
    """Return each case's mean φ and its interval, if `scaled` as a share of the first case's."""
    errors, x = _last_errors(sweeps[name]), sweeps[name].summary[column]
    rows = [ratio_of(row, errors[0]) if scaled else mean_of(row) for row in errors]
    table = pd.DataFrame(np.array(rows), columns=Estimate._fields)
    return table.assign(part=_STUDIES[name], x=x)[["part", "x", *Estimate._fields]]


def judge_fall(part: str, claim: str, before: Floats, after: Floats, paper: float | None) -> Claim:
    """Judge that paired errors fall, by the share `paper` if it gives one."""
    change, low, high = (float(ratio) - 1 for ratio in ratio_of(after, before))
    verdict: Verdict = "agrees" if high < 0 else "disagrees" if low > 0 else "not shown"
    if verdict == "agrees" and paper is not None and not low <= -paper <= high:
        verdict = "differs in size"
    measured = f"{change:+.1%}" + ("" if np.isnan(high) else f" ({low:+.1%} to {high:+.1%})")
    note = "Other seeds could turn it round; raise `repeats`." * (verdict == "not shown")
    expected = "it falls" if paper is None else f"{-paper:+.0%}"
    return Claim(part, claim, expected, measured, verdict, note)


def _judge_field(sweep: Sweep, times: Floats) -> Iterator[Claim]:
    """Judge Figures 1 and 2, of which the second shows a node at `times`."""
    curves, unit = sweep.curves.set_index("time"), sweep.about["unit"]
    start, end = curves.iloc[0], mean_of(_last_errors(sweep)[0])
    last = f"{plus_minus(float(end.mean), float(end.high))} {unit}"
    yield Claim(
        "Figure 1",
        "The ensemble's error φ falls over the run",
        "it falls",
        f"from {plus_minus(start.ensemble_error_mean, start.ensemble_error_high)} to {last}",
        _judge_series(np.array([[start.ensemble_error_low, start.ensemble_error_high], end[1:]])),
    )
    is_within = end.low <= _PAPER_ERROR <= end.high
    yield Claim(
        "Figure 1",
        "The last φ",
        f"{_PAPER_ERROR}",
        last,
        "agrees" if is_within else "not shown" if np.isnan(end.low) else "differs in size",
        "φ rests on noise levels that the paper does not give. Ours are assumed, and not tuned.",
    )
    rows = curves.iloc[curves.index.get_indexer(times, method="nearest")]
    yield Claim(
        "Figure 2",
        "A node's own map clears from one picture to the next",
        "noise at 4 s, clearer at 10 and 100, close to the truth at 2,000",
        "RMSE a cell, over all nodes: "
        + ", ".join(
            f"{plus_minus(row.node_rmse_mean, row.node_rmse_high)} {unit} at {row.Index:g} s"
            for row in rows.itertuples()
        ),
        _judge_series(rows[["node_rmse_low", "node_rmse_high"]].to_numpy()),
    )


def _judge_series(intervals: Floats) -> Verdict:
    """Judge that a series falls, given the (low, high) of each member."""
    if (intervals[1:, 1] < intervals[:-1, 0]).all():
        return "agrees"
    return "disagrees" if (intervals[1:, 0] > intervals[:-1, 1]).any() else "not shown"


def _judge_birds(fit: Fit | None) -> Iterator[Claim]:
    """Judge Figure 3 and Table 1, or say that they are skipped."""
    sgn, gls = _PAPER_NORMS
    close = "Figure 3", "SGN's residual norm is close to GLS's", f"{sgn / gls:.2f} times it"
    inside = "Table 1", "SGN's coefficients are inside GLS's 97% intervals", "4 of 8"
    if fit is None:
        note = f"It needs the bird table, which is published as {_BIRDS}; give it with `birds`."
        yield from (Claim(*claim, "", "skipped", note) for claim in (close, inside))
        return
    summary, last, terms = fit.summary, fit.convergence.iloc[-1], len(fit.coefficients)
    note = ""
    if (rows := summary["rows"]) != _BIRD_ROWS:
        note = f"This table has {rows:,} rows and the paper's {_BIRD_ROWS}, so the data differ."
    least, mean, most = (
        last[f"{name}_residual_norm"] / summary["gls_residual_norm"]
        for name in ("least", "mean", "greatest")
    )
    measured = f"{mean:.3f} times it ({least:.3f} to {most:.3f} over {summary['runs']} runs)"
    yield Claim(*close, measured, "agrees" if mean <= CLOSE_TO_GLS else "disagrees", note)
    count = summary["inside_intervals"]
    verdict: Verdict = (
        "agrees" if 2 * count >= terms else "differs in size" if count else "disagrees"
    )
    yield Claim(*inside, f"{count} of {terms}", verdict, note)


def _judge_theorems() -> Iterator[Claim]:
    """Judge each bound on the continuous-time limit, which is what the theorems concern."""
    row = _two_nodes((1, 1), (1, 2), 0.0, 0.01).table.iloc[-1]
    yield Claim(
        "Theorem 1",
        "A bound on the regularity E[V]",
        f"at most {row.theorem_1_a2:.4g}",
        f"exactly {row.regularity_continuous:.4g}",
        "agrees" if row.regularity_continuous <= row.theorem_1_a2 else "disagrees",
        "Two nodes with X = 1, σ = 1 and 2, λ = 1 and Γ = 0.01 start 10 from the truth; this is "
        "after 100 updates. Step (42) of the proof drops a term that grows with U.",
    )
    summary = _two_nodes((1, -2), 0.001, (0.01, 0.0126), 1e-6).summary
    exact = summary["long_run"]["consistency_continuous"]
    for name, claim, note in (
        (
            "theorem_2_a2",
            "A bound on the long-run consistency E[U], as printed",
            "Two nodes with X = 1 and −2, σ = 0.001, Λ = 0.01 and 0.0126, λ = 1 and Γ = 1e-6.",
        ),
        (
            "theorem_2",
            "The same, with the eigenvalue that step (45) needs in place of a₂",
            "That is the second eigenvalue of L x = a diag(q) x. The nodes are the same two.",
        ),
    ):
        bound = summary["bounds"][name]["long_run"]
        figures = f"at most {bound:.3g}", f"exactly {exact:.3g}"
        yield Claim("Theorem 2", claim, *figures, "agrees" if exact <= bound else "disagrees", note)


def _two_nodes(x: Sequence[float], noise: Any, common: Any, step: float) -> Prediction:
    model = LinearModel([[[value]] for value in x], truth=[0.0], noise=noise, common=common)
    scenario = {
        "duration": 100,
        "sensing": {"model": model},
        "timing": {"processing": 1, "stagger": False},
        "protocol": {"step": step, "penalty": 1.0, "start": 10},
    }
    return predict_errors(prepare_prediction(deploy(load(scenario)), None), Monitor())
