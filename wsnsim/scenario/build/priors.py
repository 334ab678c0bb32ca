"""The prior of a scenario: from a stored model, from its keys, or fitted to its field."""

from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from wsnsim._core.arrays import Floats
from wsnsim._core.units import scale_and_shift
from wsnsim.field.model import EmpiricalCovariance, FieldModel, Matern
from wsnsim.field.truth import GmrfField
from wsnsim.results.model import Model
from wsnsim.scenario.build.diagnostics import Diagnostics
from wsnsim.scenario.build.environment import Environment
from wsnsim.scenario.build.inputs import Inputs
from wsnsim.scenario.schema.config import ScenarioConfig


def choose_prior(
    sections: ScenarioConfig, sources: Inputs, ground: Environment, remarks: Diagnostics
) -> FieldModel:
    """Return the prior that `[prior]` asks for."""
    keys = sections.prior
    if sources.model:
        prior = prior_of(sources.model, ground.unit)
        matern = replace(prior.matern, known_level=keys.known_mean)
        return replace(prior, matern=matern) if isinstance(prior, EmpiricalCovariance) else matern
    given = {"level": keys.mean, "sd": keys.sd, "nugget": keys.nugget}
    given["correlation_length"] = keys.correlation_length
    if isinstance(sections.field, GmrfField):
        matern = _of_gmrf(sections.field, ground, keys.sd, remarks)
    elif keys.sd and keys.correlation_length:
        matern = Matern(sum(ground.plausible) / 2, keys.sd, keys.correlation_length)
    else:
        matern = _fitted(ground, remarks)
    stated = {name: float(value) for name, value in given.items() if value is not None}
    return replace(matern, known_level=keys.known_mean, **stated)


def _of_gmrf(
    field: GmrfField, ground: Environment, stated: float | None, remarks: Diagnostics
) -> Matern:
    sd = stated or field.sd
    if sd < 1e-9:
        sd = float(field.heat(ground.site.centres, field.sources).std()) or 1.0
        remarks.inferred.append(f"prior.sd: {sd:.3g}, as no reading could move a prior with 0")
    return Matern(field.mean, sd, field.correlation_length)


def _fitted(ground: Environment, remarks: Diagnostics) -> Matern:
    from wsnsim.estimation.reml import fit_matern, flat_map_warning

    assert ground.recorded is not None
    points, rows = ground.recorded.sample()
    matern = fit_matern(points, rows)
    remarks.inferred.append(
        f"prior: fitted to field.file, with sd {matern.sd:.3g}, correlation_length "
        f"{matern.correlation_length:.4g} m and nugget {matern.nugget:.3g}"
    )
    remarks.warnings += filter(None, [flat_map_warning(matern, points)])
    return matern


def strange_places_warning(prior: FieldModel, points: Floats) -> str | None:
    """Return a warning if a prior has learnt some places, and no sensor is at any of them."""
    if not isinstance(prior, EmpiricalCovariance) or prior.knows(points).any():
        return None
    nearest = KDTree(prior.places).query(points)[0].min()
    return (
        f"no sensor is at a place that the model has learnt, and the nearest is {nearest:,.3g} m "
        "from one; if they should be, check that the model is of this site, with its positions "
        "given in the same way"
    )


def prior_of(model: Model, unit: str) -> FieldModel:
    """Return the prior of `model` in `unit`, which is degC, degF or K."""
    scale, shift = scale_and_shift(model.unit, unit)
    stored, places = model.matern, model.places
    matern = Matern(
        scale * stored.level + shift,
        scale * stored.sd,
        stored.correlation_length,
        scale**2 * stored.nugget,
    )
    if places is None:
        return matern
    return EmpiricalCovariance(
        matern,
        np.array(places.points),
        scale * np.array(places.means) + shift,
        scale**2 * np.array(places.covariance),
        scale**2 * np.array(places.nuggets),
    )
