"""The prior of a scenario: from a stored model, from its keys, or fitted to its field."""

from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from wsnsim._core.arrays import Floats
from wsnsim._core.units import scale_and_shift
from wsnsim.field.model import EmpiricalFieldModel, FieldModel
from wsnsim.field.truth import GmrfField
from wsnsim.results.model import Model
from wsnsim.scenario.build.environment import Environment
from wsnsim.scenario.build.inputs import Diagnostics, Inputs
from wsnsim.scenario.schema.config import ScenarioConfig


def choose_prior(
    sections: ScenarioConfig, inputs: Inputs, environment: Environment, diagnostics: Diagnostics
) -> FieldModel:
    """Return the prior that `[prior]` asks for."""
    keys, field = sections.prior, sections.field
    if inputs.model:
        return replace(to_field_model(inputs.model, environment.unit), known_mean=keys.known_mean)
    if isinstance(field, GmrfField):
        prior = field.model
        if (keys.sd or field.sd) < 1e-9:
            sd = float(field.heat(environment.site.centres, field.sources).std()) or 1.0
            note = f"prior.sd: {sd:.3g}, as no reading could move a prior with 0"
            diagnostics.inferred.append(note)
            prior = replace(prior, sd=sd)
    elif keys.sd and keys.correlation_length:
        prior = FieldModel(sum(environment.plausible) / 2, keys.sd, keys.correlation_length)
    else:
        prior = _fit_to_recording(environment, diagnostics)
    stated = keys.model_dump(include={"mean", "sd", "correlation_length", "nugget"})
    stated = {name: float(value) for name, value in stated.items() if value is not None}
    return replace(prior, known_mean=keys.known_mean, **stated)


def _fit_to_recording(environment: Environment, diagnostics: Diagnostics) -> FieldModel:
    from wsnsim.estimation.reml import fit_matern, flat_map_warning

    assert environment.recorded is not None
    points, rows = environment.recorded.sample()
    matern = fit_matern(points, rows)
    diagnostics.inferred.append(
        f"prior: fitted to field.file, with sd {matern.sd:.3g}, correlation_length "
        f"{matern.correlation_length:.4g} m and nugget {matern.nugget:.3g}"
    )
    diagnostics.warnings += filter(None, [flat_map_warning(matern, points)])
    return matern


def unknown_places_warning(prior: FieldModel, points: Floats) -> str | None:
    """Return a warning if a prior has learnt some places, and no sensor is at any of them."""
    if not isinstance(prior, EmpiricalFieldModel) or prior.is_place(points).any():
        return None
    nearest = KDTree(prior.places).query(points)[0].min()
    return (
        f"no sensor is at a place that the model has learnt, and the nearest is {nearest:,.3g} m "
        "from one; if they should be, check that the model is of this site, with its positions "
        "given in the same way"
    )


def to_field_model(model: Model, unit: str) -> FieldModel:
    """Return a stored model in `unit`, which is degC, degF or K."""
    scale, shift = scale_and_shift(model.unit, unit)
    matern, places = model.matern, model.places
    mean, sd, nugget = scale * matern.level + shift, scale * matern.sd, scale**2 * matern.nugget
    stationary = mean, sd, matern.correlation_length, nugget
    if places is None:
        return FieldModel(*stationary)
    return EmpiricalFieldModel(
        *stationary,
        places=np.array(places.points),
        place_means=scale * np.array(places.means) + shift,
        place_covariance=scale**2 * np.array(places.covariance),
        place_nuggets=scale**2 * np.array(places.nuggets),
    )
