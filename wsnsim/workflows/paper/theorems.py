"""The paper's two theorems against the exact moments of two nodes."""

from collections.abc import Iterator, Sequence
from typing import Any

from wsnsim._core.monitor import Monitor
from wsnsim.field.sensing.linear_model import LinearModel
from wsnsim.results.prediction import Prediction
from wsnsim.results.reproduction import Claim
from wsnsim.scenario.build.deployment import deploy
from wsnsim.scenario.loading import load
from wsnsim.workflows.prediction.predicting import predict_errors, prepare_prediction


def judge_theorems() -> Iterator[Claim]:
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
