"""A raster on a site's own grid."""

import numpy as np
import shapely
from scipy import ndimage

from wsnsim._core.arrays import Bools, Floats
from wsnsim.geometry.interpolation import bilinear
from wsnsim.geometry.site import Outline, Site


def pixel_edges(centres: Floats, size: float) -> tuple[float, float]:
    """Return where a row of pixels begins and ends. A lone one is `size` wide."""
    first, last = np.diff(centres)[[0, -1]] if len(centres) > 1 else (size, size)
    return float(centres[0] - first / 2), float(centres[-1] + last / 2)


def resample(layers: Floats, x: Floats, y: Floats, points: Floats) -> Floats:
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


def nearest(layers: Floats, x: Floats, y: Floats, points: Floats) -> Floats:
    """Return the values of the pixel that each of `points` is in, shape (layers, points)."""
    rows, columns, weights = bilinear(x, y, points)
    most = np.arange(len(points)), weights.argmax(axis=1)
    return layers[:, rows[most], columns[most]]


def without_cells(site: Site, lost: Bools) -> Outline:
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
