"""Lays a raster on the site, which is by default the raster's own extent."""

import math
from dataclasses import replace

import numpy as np
import shapely
from scipy import ndimage

from wsnsim._core import limits
from wsnsim._core.arrays import Bools, Floats
from wsnsim._core.errors import InputError
from wsnsim._core.format import round_number, round_up, significant
from wsnsim.geometry.interpolation import bilinear
from wsnsim.geometry.site import Outline, Site
from wsnsim.scenario.build.inputs import Diagnostics, Inputs
from wsnsim.scenario.schema.site import SiteSection

_MOST_BY_DEFAULT = 40_000
"""Cells. A finer raster is sampled more coarsely, unless `site.cell` is given."""


def lay_raster(
    inputs: Inputs, stated: Outline | None, section: SiteSection, diagnostics: Diagnostics
) -> tuple[Site, Floats]:
    """Return the site less where the raster has no data, and its layers, shape (layers, cells)."""
    raster, projection = inputs.raster, inputs.projection
    assert raster is not None
    x, y = raster.x, raster.y
    if x is None or y is None:
        x, y = _spread_pixels(raster.values.shape[1:], stated, section.cell, diagnostics)
    spacings = np.concatenate([np.diff(x), np.diff(y)])
    pixel_size = float(spacings[0]) if len(spacings) else section.cell or 1.0
    (west, east), (south, north) = _pixel_edges(x, pixel_size), _pixel_edges(y, pixel_size)
    extent = shapely.box(west, south, east, north)
    is_reprojected = raster.crs not in (None, projection.crs)

    def on_site(shape: Outline) -> Outline:
        dense = shapely.segmentize(shape, shape.length / 200)
        return projection.project_shape(dense, raster.crs) if is_reprojected else shape

    def on_raster(points: Floats) -> Floats:
        return projection.unproject(points, raster.crs or "") if is_reprojected else points

    outline = on_site(extent) if stated is None else stated
    pixel = math.sqrt((outline if stated is None else extent).area / len(x) / len(y))
    if stated is not None and is_reprojected:  # the rest of the raster may be too far to project
        middle = on_raster(shapely.get_coordinates(stated.centroid))[0]
        patch = shapely.box(*middle - pixel / 2_000, *middle + pixel / 2_000)
        pixel = 1_000 * math.sqrt(on_site(patch).area)
    site = Site(outline, section.cell or _default_cell(outline, pixel, is_reprojected, diagnostics))
    size = len(raster.values) * len(site.centres)
    cause = f"field.file with site.cell = {site.cell:g} m"
    limits.require_at_most(limits.LOG_VALUES, size, cause, "values", "use larger cells")

    points = on_raster(site.centres)
    layers = _resample(raster.values, x, y, points)
    layers[:, ~shapely.intersects_xy(extent, *points.T)] = np.nan
    for places in filter(None, (inputs.candidates, inputs.probes, inputs.nodes)):
        # A coarse cell may have no data at its centre, and yet some where a node stands in it.
        points, cells = on_raster(places.positions[:, :2]), site.cells_at(places.positions)
        values = _nearest_pixels(raster.values, x, y, points)
        has_data = shapely.intersects_xy(extent, *points.T) & ~np.isnan(values).any(axis=0)
        filled = has_data & (cells >= 0) & np.isnan(layers[:, cells]).any(axis=0)
        layers[:, cells[filled]] = values[:, filled]
    lost = np.isnan(layers).any(axis=0)
    if lost.all():
        unit = f"in {raster.crs}" if is_reprojected else "m"
        raise InputError(
            "field.file has no data in the site, or none in every layer; it spans x from "
            f"{west:.10g} to {east:.10g} {unit} and y from {south:.10g} to {north:.10g} {unit}, so "
            "move the site or leave it out"
        )
    if lost.any():
        lines = diagnostics.inferred if stated is None else diagnostics.warnings
        lines.append(f"field.file has no data for {lost.sum():,} cells, which the site leaves out")
        on_grid = np.zeros(site.shape, bool)
        on_grid[site.inside] = lost
        site = replace(site, outline=_without_cells(site, on_grid), within=site.bounds)
        layers = layers[:, site.inside[replace(site, outline=outline).inside]]
    return site, layers


def _spread_pixels(
    shape: tuple[int, ...], stated: Outline | None, cell: float | None, diagnostics: Diagnostics
) -> tuple[Floats, Floats]:
    """Return the centres of a grid that has no coordinates: over the site, or a cell apart."""
    rows, columns = shape
    size = cell or 1.0
    west, south, east, north = stated.bounds if stated else (0, 0, columns * size, rows * size)
    across, up = (east - west) / columns, (north - south) / rows
    diagnostics.inferred.append(
        f"field.file: its values are {across:.4g} m apart in x and {up:.4g} m in y, from the "
        f"corner ({west:g}, {south:g})"
    )
    if not 0.8 < across / up < 1.25:
        diagnostics.warnings.append(
            f"field.file has {columns:,} columns and {rows:,} rows, so it is stretched to fill the "
            "site; check that its rows run from north to south"
        )
    return west + across * (np.arange(columns) + 0.5), south + up * (np.arange(rows) + 0.5)


def _default_cell(
    outline: Outline, pixel: float, is_reprojected: bool, diagnostics: Diagnostics
) -> float:
    least = math.sqrt(outline.envelope.area / _MOST_BY_DEFAULT)
    if pixel >= least * (1 - 1e-9):
        cell = round_up(pixel, 2) if is_reprojected else significant(pixel, 10)
        return min(cell, round_up(math.sqrt(outline.area) / 2))
    cell = round_number(least)
    diagnostics.inferred.append(f"site.cell: pixels of {pixel:.3g} m are sampled every {cell:g} m")
    return cell


def _pixel_edges(centres: Floats, size: float) -> tuple[float, float]:
    """Return where a row of pixels begins and ends. A lone one is `size` wide."""
    first, last = np.diff(centres)[[0, -1]] if len(centres) > 1 else (size, size)
    return float(centres[0] - first / 2), float(centres[-1] + last / 2)


def _resample(layers: Floats, x: Floats, y: Floats, points: Floats) -> Floats:
    """Interpolate `layers`, shape (layers, y, x), at `points` among the pixels that have data.

    The result, shape (layers, points), is NaN where those have under half of the weight.
    """
    rows, columns, weights = bilinear(x, y, points)
    values = np.empty((len(layers), len(points)))
    for layer, out in zip(layers, values, strict=True):
        around = layer[rows, columns]
        total = (weights * ~np.isnan(around)).sum(axis=1)
        out[:] = np.nansum(weights * around, axis=1) / np.where(total >= 0.5, total, np.nan)
    return values


def _nearest_pixels(layers: Floats, x: Floats, y: Floats, points: Floats) -> Floats:
    """Return the values of the pixel that each of `points` is in, shape (layers, points)."""
    rows, columns, weights = bilinear(x, y, points)
    most = np.arange(len(points)), weights.argmax(axis=1)
    return layers[:, rows[most], columns[most]]


def _without_cells(site: Site, lost: Bools) -> Outline:
    """Return the site's outline less the cells that are `lost`, shape (rows, columns).

    The outline also runs through cells whose centres are off the site. Beside lost cells those
    would be left as slivers, so they go too, unless they are the rim of a cell that stays.
    """
    west, south = np.array(site.bounds[:2]) - site.cell
    lost, kept = np.pad(lost, 1), np.pad(site.inside & ~lost, 1)
    lost |= ndimage.binary_dilation(lost, np.ones((5, 5))) & ~ndimage.binary_dilation(kept)
    steps = np.diff(np.pad(lost, ((0, 0), (1, 1))).astype(np.int8), axis=1)
    (rows, starts), ends = np.nonzero(steps == 1), np.nonzero(steps == -1)[1]
    left, right = west + site.cell * starts, west + site.cell * ends
    runs = shapely.box(left, south + site.cell * rows, right, south + site.cell * (rows + 1))
    parts = shapely.get_parts(site.outline.difference(shapely.union_all(runs)))
    return shapely.MultiPolygon([part for part in parts if part.area > 1e-6 * site.cell**2])
