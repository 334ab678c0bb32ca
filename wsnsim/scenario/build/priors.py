"""The prior of a scenario: from a stored model, from its keys, or fitted to its field."""

import math
from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from wsnsim._core.arrays import Floats
from wsnsim._core.errors import InputError, error_context
from wsnsim._core.format import suggestion
from wsnsim._core.units import scale_and_shift
from wsnsim.estimation.colocation import group_by_place
from wsnsim.field.covariates import Covariate, standardise
from wsnsim.field.model import EmpiricalFieldModel, FieldModel
from wsnsim.field.truth import GmrfField
from wsnsim.geometry.projection import Projection
from wsnsim.geometry.site import Site
from wsnsim.scenario.build.covariates import (
    gather_covariates,
    require_fit_to_learn,
    to_covariates,
    unknown_at_sensors,
    unknown_on_site,
)
from wsnsim.scenario.build.dynamics import with_dynamics
from wsnsim.scenario.build.environment import Environment
from wsnsim.scenario.build.inputs import Diagnostics, Inputs
from wsnsim.scenario.build.stored_model import to_field_model
from wsnsim.scenario.schema.config import ScenarioConfig
from wsnsim.scenario.schema.prior import MATERN_KEYS

_USUAL_GRADIENT = 0.5
"""In °C for each metre. Its sign and size are then for the readings to show."""
_MOST_ANCHORS = 300


def choose_prior(
    sections: ScenarioConfig, inputs: Inputs, environment: Environment, diagnostics: Diagnostics
) -> FieldModel:
    """Return the prior that `[prior]` asks for."""
    keys, site = sections.prior, environment.site
    model, projection = inputs.model, inputs.projection
    projection = Projection(model.crs) if model and model.crs else projection
    with error_context("prior.covariates"):
        stored = gather_covariates(inputs.covariates, model, projection, site.centres)
    if model:
        prior = to_field_model(model.model_copy(update={"covariates": stored}), environment.unit)
    else:
        covariates = to_covariates(stored, projection)
        prior = _without_file(sections, covariates, inputs, environment, diagnostics)
    if inputs.nodes:
        sensors = inputs.nodes.take(inputs.nodes.has_role("sensor"))
        diagnostics.warnings += filter(None, [unknown_at_sensors(prior.covariates, sensors)])
        prior = prior.anchored_at(sensors.positions)
    diagnostics.warnings += unknown_on_site(prior, site.centres)
    if keys.gradient_sd is None:
        prior = with_unknown_gradient(prior, site.centres, environment.unit)
    prior = replace(prior, known_mean=keys.known_mean)
    return with_dynamics(prior, sections, inputs, environment, diagnostics)


def keys_of(prior: FieldModel) -> dict[str, object]:
    """Return the keys of `[prior]` that state a prior, so that it is not fitted again."""
    keys = {key.replace("level", "mean"): value for key, value in prior.parameters.items()}
    deviations = {each.name: math.sqrt(each.variance) for each in prior.covariates}
    return keys | {"covariate_sd": deviations or None}


def with_unknown_gradient(prior: FieldModel, cells: Floats, unit: str) -> FieldModel:
    """Return a prior that leaves the gradient open, if it knows nothing of the `cells`' heights."""
    if cells.shape[1] < 3 or prior.gradient_sd:
        return prior
    height = np.ptp(cells[:, 2]) or np.inf
    usual = _USUAL_GRADIENT * scale_and_shift("degC", unit)[0]
    return replace(prior, gradient_sd=float(max(usual, 2 * prior.sd / height)))


def _without_file(
    sections: ScenarioConfig,
    covariates: tuple[Covariate, ...],
    inputs: Inputs,
    environment: Environment,
    diagnostics: Diagnostics,
) -> FieldModel:
    keys, field = sections.prior, sections.field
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
        prior = _fit_to_recording(covariates, inputs, environment, diagnostics)
    stated = keys.model_dump(include=set(MATERN_KEYS), exclude_none=True)
    rooms = environment.rooms
    if stated.get("across_walls", 1) < 1 and not rooms:
        raise InputError("prior.across_walls needs walls that make rooms; give site.walls")
    prior = replace(prior, rooms=rooms, **stated)
    return _with_covariates(prior, covariates, keys.covariate_sd or {}, inputs, environment.site)


def _with_covariates(
    prior: FieldModel,
    covariates: tuple[Covariate, ...],
    stated: dict[str, float],
    inputs: Inputs,
    site: Site,
) -> FieldModel:
    """Give the prior all the `covariates`. Those neither fitted nor `stated` share its variance."""
    names = [each.name for each in covariates]
    for name in sorted(stated.keys() - names):
        remedy = suggestion(name, names) if names else "name it in prior.covariates too"
        raise InputError(f"prior.covariate_sd has {name}, which is not a covariate; {remedy}")
    if not covariates:
        return prior
    cells = site.centres[np.random.default_rng(0).permutation(len(site.centres))[:_MOST_ANCHORS]]
    listed = [table.positions for table in inputs.covariates.tables]
    points, fitted = np.vstack([*listed, cells]), {each.name: each for each in prior.covariates}
    terms = []
    for covariate in covariates:
        if np.isnan(covariate.at(points)).all():
            raise InputError(
                f"prior.covariates: the raster {covariate.name} does not cover the site; give one "
                "that does, and check its coordinate system"
            )
        term = standardise(covariate, points)
        if not term.variance:
            fault = f"{covariate.name} is constant over the site, so it says nothing of the field"
            raise InputError(f"prior.covariates: {fault}; leave it out")
        term = replace(term, variance=term.variance * prior.sd**2 / len(covariates))
        term = fitted.get(term.name, term)
        terms.append(
            replace(term, variance=stated[term.name] ** 2) if term.name in stated else term
        )
    prior = replace(prior, covariates=tuple(terms))
    prior = prior.anchored_at(points[group_by_place(points)[0]], most=_MOST_ANCHORS)
    if prior.anchors is None:
        raise InputError("prior.covariates: no place has all of them; fill in the missing values")
    return prior


def _fit_to_recording(
    covariates: tuple[Covariate, ...],
    inputs: Inputs,
    environment: Environment,
    diagnostics: Diagnostics,
) -> FieldModel:
    from wsnsim.estimation.reml import bound_notes, fit_matern, flat_map_warning

    assert environment.recorded is not None
    points, rows = environment.recorded.sample()
    if replay := inputs.replay:
        with error_context("prior.covariates"):
            used = [name not in replay.held_out for name in replay.nodes.ids]
            require_fit_to_learn(covariates, replay.nodes.take(used))
    # Of a raster's cells no column is known, and another raster may lack a few.
    covariates = tuple(each for each in covariates if np.isnan(each.at(points)).mean() < 0.5)
    known = ~np.isnan(sum((each.at(points) for each in covariates), np.zeros(len(points))))
    points, rows = points[known], rows[:, known]
    matern = fit_matern(points, rows, 1.0, covariates, environment.rooms)
    diagnostics.inferred.append(
        f"prior: fitted to field.file, with sd {matern.sd:.3g}, correlation_length "
        f"{matern.correlation_length:.4g} m and nugget {matern.nugget:.3g}"
    )
    if flat := flat_map_warning(matern, points):
        diagnostics.warnings.append(flat)
    else:
        diagnostics.inferred += [f"prior: {note}" for note in bound_notes(matern, points)]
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
