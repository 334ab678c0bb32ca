"""How good the map of a layout is, by each measure that a plan reports."""

import math
from dataclasses import dataclass, replace

import numpy as np

from wsnsim._core.arrays import Floats
from wsnsim._core.monitor import Monitor
from wsnsim.placement.evaluation import BlindSpot, blind_spots
from wsnsim.placement.layout import Layout
from wsnsim.workflows.planning.export import PlannedScenario
from wsnsim.workflows.planning.problem import DesignProblem
from wsnsim.workflows.planning.run_error import ExpectedRmse
from wsnsim.workflows.planning.whole_field import long_run


@dataclass(frozen=True, eq=False)
class Accuracy:
    """Errors, in the field's unit."""

    method: str
    expected_error: float | None
    """What runs give, without the zones' weights. None if that was not measured."""
    fresh_error: float | None
    """The same, if every reading reached the map at once."""
    score: float
    mean_error: float
    worst_error: float
    """These three are taken at the objective's targets."""
    deviation: Floats
    """At each cell."""
    blind_spots: tuple[BlindSpot, ...] = ()


def of_thermometers(objective: ExpectedRmse, layout: Layout, measured: bool) -> Accuracy:
    """Score a layout whose readings are kriged. Unless `measured`, take them all to be fresh."""
    problem, under_prior = objective.problem, objective.under_prior
    site, fresh = problem.environment.site, objective.fresh_errors(layout)
    errors, kriged = (
        fresh.plus(objective.network * measured),
        under_prior.deviation(layout, site.centres),
    )
    targets, squares = objective.at_targets(layout, errors)
    return Accuracy(
        "kriging",
        math.sqrt(errors.mean_square) if measured else None,
        math.sqrt(fresh.mean_square),
        targets.error(squares, under_prior.objective),
        targets.error(squares, "mean"),
        math.sqrt(squares.max()),
        kriged if problem.inputs.replay else np.sqrt(errors.squares),
        blind_spots(site, kriged, np.sqrt(under_prior.prior.variance(site.centres))),
    )


def of_whole_field(
    problem: DesignProblem, planned: PlannedScenario, layout: Layout, monitor: Monitor
) -> Accuracy:
    """Score a layout by SGN's ensemble error in the long run."""
    deployment = planned.deployment
    layout = replace(layout, noise=deployment.metadata.nodes.values["noise"] ** 2)
    errors = long_run(problem, deployment, layout, monitor)
    if errors.doubt:
        planned.warnings.append(
            f"the error is only the closed form's for strong coupling, as {errors.doubt}"
        )
    return Accuracy(
        "closed form" if errors.doubt else "predict",
        errors.error,
        None,
        errors.score(problem),
        math.sqrt(np.mean(errors.deviation**2)),
        float(errors.deviation.max()),
        errors.deviation,
    )
