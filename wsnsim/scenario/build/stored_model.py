"""Fits a model that `calibrate` stored to a site: to its coordinates, its heights and its unit."""

from dataclasses import asdict
from typing import Any

import numpy as np
import shapely
from scipy.spatial import KDTree

from wsnsim._core.arrays import Floats
from wsnsim._core.errors import InputError
from wsnsim._core.units import scale_and_shift
from wsnsim.field.model import EmpiricalFieldModel, FieldModel
from wsnsim.geometry.heights import at_heights, heights_of
from wsnsim.geometry.projection import Projection
from wsnsim.geometry.rooms import Rooms
from wsnsim.geometry.site import wkt
from wsnsim.results.model import Model
from wsnsim.scenario.build.covariates import to_covariates


def learnt_heights(model: Model | None) -> Floats:
    """Return the z of each place that a model has learnt. A flat one has none."""
    points = model and (model.places.points if model.places else model.anchors)
    return heights_of([np.array(points)] if points else [])


def project_model(model: Model, projection: Projection, *, stated: bool) -> Model:
    """Return the model with all its points projected. Plain metres need a `stated` projection."""
    if projection.crs in (None, model.crs) or not (model.places or model.anchors or model.rooms):
        return model
    if model.crs is None and not stated:
        raise InputError(
            "the model has its places in plain metres, and the site is tied to the Earth; name the "
            "system of those metres (`crs`, or site.crs), or calibrate with these positions"
        )

    def move(points: list[list[float]]) -> list[list[float]]:
        return projection.project(np.array(points), model.crs).tolist()

    def moved(table: Any) -> Any:
        return table and table.model_copy(update={"points": move(table.points)})

    covariates = [it.model_copy(update={"column": moved(it.column)}) for it in model.covariates]
    rooms = [wkt(projection.project_shape(shapely.from_wkt(it), model.crs)) for it in model.rooms]
    update = {"crs": projection.crs, "places": moved(model.places), "rooms": rooms}
    update |= {"covariates": covariates, "anchors": model.anchors and move(model.anchors)}
    return model.model_copy(update=update)


def with_heights(model: Model, points: Floats) -> Model:
    """Return a model whose places have a z. If they had none, it is that of the nearest point."""

    def lift(listed: list[list[float]]) -> list[list[float]]:
        nearest = KDTree(points[:, :2]).query((places := np.array(listed))[:, :2])[1]
        return at_heights(places, points[nearest, 2]).tolist()

    places = model.places and model.places.model_copy(update={"points": lift(model.places.points)})
    anchors = model.anchors and lift(model.anchors)
    return model.model_copy(update={"places": places, "anchors": anchors})


def to_field_model(model: Model, unit: str) -> FieldModel:
    """Return a stored model in `unit`, which is degC, degF or K."""
    scale, shift = scale_and_shift(model.unit, unit)
    matern, places = model.matern, model.places
    in_degrees = "mean", "sd", "gradient", "gradient_sd", "profile_sd"
    numbers = asdict(matern) | {key: scale * getattr(matern, key) for key in in_degrees}
    numbers |= {"mean": numbers["mean"] + shift, "nugget": scale**2 * matern.nugget}
    parametric = FieldModel(
        **numbers,
        covariates=to_covariates(model.covariates, Projection(model.crs), scale),
        anchors=np.array(model.anchors) if model.anchors else None,
        rooms=Rooms(tuple(shapely.from_wkt(model.rooms))) if model.rooms else None,
        dynamics=tuple(model.dynamics or ()),
    )
    if places is None:
        return parametric
    return EmpiricalFieldModel.extending(
        parametric,
        places=np.array(places.points),
        place_means=scale * np.array(places.means) + shift,
        place_covariance=scale**2 * np.array(places.covariance),
        place_nuggets=scale**2 * np.array(places.nuggets),
    )
