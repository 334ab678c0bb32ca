"""Covariates on a site: from their files to a stored model, and from that to functions of place."""

import math
import os
from collections.abc import Collection, Iterable, Sequence

import numpy as np

from wsnsim._core.arrays import Floats
from wsnsim._core.errors import InputError, error_context
from wsnsim._core.format import also, as_typed, counted, listed, percent, suggestion
from wsnsim.field.covariates import Covariate, GridValues, PlaceValues
from wsnsim.field.model import FieldModel
from wsnsim.geometry.nodes import Nodes
from wsnsim.geometry.projection import DEGREES, Projection
from wsnsim.io.covariates import CovariateSources
from wsnsim.io.rasters.raster import Raster
from wsnsim.results.covariates import MOST_SIDE, StoredColumn, StoredCovariate, StoredRaster
from wsnsim.results.model import Model

_MARGIN = 0.5
"""A raster is kept this far around a site, as a share of the site's longer side."""
_LEAST_SIDE, _MOST_SIDE = 200, 2 * MOST_SIDE
"""Cells along the longer side of the grid on which a raster is looked up."""
_AGREEMENT = 0.05
"""How far a column's values at one place may differ, as a share of its range."""
_MESH = 9
"""Points along a side of a grid that are projected exactly. A spline places the rest."""


def gather_covariates(
    sources: CovariateSources, model: Model | None, projection: Projection, site: Floats
) -> list[StoredCovariate]:
    """Return the covariates of a site that the points `site` span.

    With a `model` they are the model's. Its columns are then known at the tables' places too,
    and a raster that is named takes the place of the stored one.
    """
    known = {each.name: each for each in model.covariates} if model else {}
    named = [*sources.columns, *sources.rasters]
    if model and (new := [name for name in named if name not in known]):
        raise InputError(
            f"the model was learnt without {listed(new)}; calibrate again with the covariates, or "
            "leave them out"
        )
    gathered = []
    for name in known or named:
        covariate = known.get(name)
        values = covariate.model_dump(include={"centre", "variance"}) if covariate else {}
        with error_context(f"the covariate {name}"):
            if name in sources.rasters:
                values["raster"] = _crop(sources.rasters[name], projection, site)
            elif covariate and covariate.raster:
                values["raster"] = covariate.raster
            else:
                values["column"] = _join(
                    name, sources.tables, covariate.column if covariate else None
                )
        gathered.append(StoredCovariate(name=name, **values))
    return gathered


def to_covariates(
    stored: Iterable[StoredCovariate], projection: Projection, scale: float = 1.0
) -> tuple[Covariate, ...]:
    """Return stored covariates as functions of place, for temperatures `scale` times theirs."""
    return tuple(
        Covariate(
            each.name,
            _lay(each.raster, projection) if each.raster else _table(each.column),
            scale**2 * each.variance,
            centre=each.centre,
        )
        for each in stored
    )


def followed_covariates(
    names: Collection[str], sources: CovariateSources, projection: Projection, cells: Floats
) -> tuple[Covariate, ...]:
    """Return the rasters that a made-up field follows, centred on the `cells`."""
    followed = []
    for name in names:
        if name not in sources.rasters:
            others = suggestion(name, sources.rasters) if sources.rasters else "list its file there"
            raise InputError(
                f"field.covariates has {name}, which is not a raster of prior.covariates; {others}"
            )
        at = _lay(_crop(sources.rasters[name], projection, cells), projection)
        if np.isnan(values := at(cells)).all():
            raise InputError(
                f"field.covariates: the raster {name} does not cover the site; give one that does, "
                "and check its coordinate system"
            )
        followed.append(Covariate(name, at, 0.0, centre=float(np.nanmean(values))))
    return tuple(followed)


def unknown_at_sensors(covariates: Sequence[Covariate], sensors: Nodes) -> str | None:
    """Say which of the sensors lack a covariate, if any do."""
    for covariate in covariates:
        if ids := sensors.take(np.isnan(covariate.at(sensors.positions))).ids:
            which = f"{counted(len(ids), 'sensor')} ({listed(ids, 5)})"
            if isinstance(covariate.at, PlaceValues):
                return (
                    f"the covariate {covariate.name} is missing at {which}; give each a number in "
                    "that column of the positions, or leave out the sensor or the covariate"
                )
            return (
                f"the raster {covariate.name} does not cover {which}, or has no data there; give "
                "one that covers the site, and check its coordinate system"
            )
    return None


def require_fit_to_learn(covariates: Sequence[Covariate], sensors: Nodes) -> None:
    """Refuse a covariate that a sensor lacks, or that is the same at all of them."""
    if fault := unknown_at_sensors(covariates, sensors):
        raise InputError(fault)
    for covariate in covariates:
        values = covariate.at(sensors.positions)
        if np.ptp(values) <= 1e-6 * np.abs(values).max():
            raise InputError(
                f"the covariate {covariate.name} is constant, {values[0]:g} at every sensor, so "
                "its effect cannot be learnt; leave it out"
            )


def unknown_on_site(prior: FieldModel, cells: Floats) -> list[str]:
    """Return a warning on the columns, and one on the rasters, that a map of `cells` lacks."""
    columns, rasters, warnings = [], {}, []
    for covariate in prior.covariates:
        if not (share := np.isnan(covariate.at(cells)).mean()):
            continue
        if isinstance(covariate.at, PlaceValues):
            columns.append(covariate.name)
        else:
            rasters[covariate.name] = max(share, 0.01)
    if columns:
        warnings.append(
            f"the gridded map does without the covariate {columns[0]}, as a column gives it only "
            f"at the listed positions; for the map to use it, give it as a raster{also(columns)}"
        )
    if names := sorted(rasters, key=lambda name: -rasters[name]):
        others = [f"{name} at {percent(rasters[name], 0)}" for name in names]
        warnings.append(
            f"the raster {names[0]} does not cover {percent(rasters[names[0]], 0)} of the site, or "
            "has no data there, so the map does without it there; name one that covers "
            f"more{also(others)}"
        )
    return warnings


def _table(column: StoredColumn | None) -> PlaceValues:
    assert column is not None
    return PlaceValues(np.array(column.points), np.array(column.values))


def _join(name: str, tables: Sequence[Nodes], stored: StoredColumn | None) -> StoredColumn:
    """Return a column as all the `tables` that have it give it, and elsewhere as `stored`."""
    having = [table for table in tables if np.isfinite(table.values.get(name, np.nan)).any()]
    if not (having or stored):
        others = list(dict.fromkeys(heading for table in tables for heading in table.values))
        remedy = suggestion(name, others) if others else "add one, or name a raster file"
        if os.path.isdir(name):  # noqa: PTH112
            remedy = f"for the folder of rasters, write {name}/"
        raise InputError(f"the positions have no column of numbers {as_typed(name)}; {remedy}")
    widths = [table.positions.shape[1] for table in having]
    widths += [len(stored.points[0])] if stored else []
    known = PlaceValues(np.empty((0, min(widths))), np.empty(0))
    for table in having:
        known = known.extend(table.positions, values := table.values[name])
        differs = np.abs(known(table.positions) - values) > _AGREEMENT * np.ptp(known.values)
        if differs.any():
            raise InputError(
                f"{listed(table.take(differs).ids, 5)} and another position are at one place, "
                "but have different values; give them the same, or their own heights or places"
            )
    if stored:
        known = known.extend(np.array(stored.points), np.array(stored.values))
    return StoredColumn(points=known.points.tolist(), values=known.values.tolist())


def _crop(raster: Raster, projection: Projection, site: Floats) -> StoredRaster:
    """Return the part of a raster around a site, averaged over blocks if it has too many cells."""
    assert raster.x is not None and raster.y is not None
    crs, low, high = raster.crs or projection.crs, site[:, :2].min(axis=0), site[:, :2].max(axis=0)
    margin = _MARGIN * np.max(high - low)
    window = _to_raster(_mesh(low - margin, high + margin), projection, crs)
    axes, values = [raster.x, raster.y], raster.values[0].T
    for k, axis in enumerate(axes):
        first, last = np.searchsorted(axis, [window[:, k].min(), window[:, k].max()])
        kept = np.arange(max(min(first, len(axis) - 1) - 1, 0), min(max(last, 1) + 1, len(axis)))
        starts = np.arange(0, len(kept), math.ceil(len(kept) / MOST_SIDE))
        axes[k] = _block_means(axis[kept], starts, 0)
        values = _block_means(values.take(kept, k), starts, k)
    return StoredRaster.pack(crs, axes[0], axes[1], values.T)


def _block_means(values: Floats, starts: np.ndarray, axis: int) -> Floats:
    counts = np.add.reduceat(~np.isnan(values), starts, axis, np.int64)
    return np.add.reduceat(np.nan_to_num(values), starts, axis) / np.where(counts, counts, np.nan)


def _lay(raster: StoredRaster, projection: Projection) -> GridValues:
    """Resample a raster in the site's own metres, in which it is quick to look up.

    The new cells are half as wide or less, so they blur it very little.
    """
    from scipy.interpolate import RectBivariateSpline
    from scipy.ndimage import map_coordinates

    # With a cell of no data all round, the values reach to the edge of the outer cells.
    x, y = (np.pad(axis, 1, "reflect", reflect_type="odd") for axis in (raster.x, raster.y))
    values = np.pad(raster.unpack().T, 1, constant_values=np.nan)
    outer = _mesh(np.array([x[0], y[0]]), np.array([x[-1], y[-1]]))
    outer = projection.project(outer, raster.crs) if projection.crs else outer
    low, sides = outer.min(axis=0), np.ptp(outer, axis=0)
    cell = np.min(sides / [len(x) - 1, len(y) - 1])
    cell = max(cell / max(2, math.ceil(_LEAST_SIDE * cell / sides.max())), sides.max() / _MOST_SIDE)
    east, north = (start + np.arange(0, side + cell, cell) for start, side in np.c_[low, sides])
    mesh = _mesh(low, np.array([east[-1], north[-1]]))
    knots, indices = (mesh[::_MESH, 0], mesh[:_MESH, 1]), []
    for axis, own in zip((x, y), _to_raster(mesh, projection, raster.crs).T, strict=True):
        along = RectBivariateSpline(*knots, own.reshape(_MESH, _MESH))(east, north)
        indices.append(np.interp(along, axis, np.arange(len(axis))))
    # Cells with no data have no weight, so a sensor beside one still has a value.
    sums, weights = (
        map_coordinates(layer, indices, np.float64, 1)
        for layer in (np.nan_to_num(values), 1.0 - np.isnan(values))
    )
    return GridValues(low, cell, sums / np.where(weights > 1e-6, weights, np.nan))


def _mesh(low: Floats, high: Floats) -> Floats:
    east, north = np.linspace(low, high, _MESH).T
    return np.column_stack([np.repeat(east, _MESH), np.tile(north, _MESH)])


def _to_raster(points: Floats, projection: Projection, crs: str | None) -> Floats:
    """Return `points` in a raster's system. Plain metres are taken to be the raster's own."""
    if crs is None or (projection.crs is None and crs != DEGREES):
        return points
    return projection.unproject(points, crs)
