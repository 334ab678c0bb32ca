"""A raster's numbers as temperatures: their scale, their unit, and fill that no tag declares."""

import numpy as np

from wsnsim._core.arrays import Bools, Floats
from wsnsim._core.errors import InputError
from wsnsim._core.format import as_typed, counted, listed
from wsnsim._core.settings import LARGEST
from wsnsim.io.rasters.raw import RawRaster, temperature_unit
from wsnsim.io.units import in_celsius

_NINES = (99, 99.9, 99.99, 999, 999.9, 999.99, 9999, 9999.9, 99_999, 999_999)
_FILLS = (*(-nines for nines in _NINES), *_NINES[3:], -32_768, -32_767, 32_767, 65_535)
_HUGE = 1e7
_OUTDOORS = (-90.0, 80.0)
"""°C. About the coldest air and the hottest ground on Earth."""
_KELVIN = (180.0, 355.0)
_OVERRIDE = "field.valid = [lowest, highest] replaces this screening"


def temperatures(
    grid: RawRaster, unit: str | None, scale: float, valid: tuple[float, float] | None
) -> tuple[Floats, str, list[str], list[str]]:
    """Return the temperatures of `grid`, their unit, what was inferred, and warnings."""
    inferred: list[str] = []
    warnings: list[str] = []
    with np.errstate(over="ignore", invalid="ignore"):
        values = np.ascontiguousarray((grid.values * grid.scale + grid.offset) * scale)
    if (grid.scale, grid.offset) != (1, 0):
        inferred.append(f"unpacked with its own scale {grid.scale:g} and offset {grid.offset:g}")
    if valid:
        outside = (values < valid[0]) | (values > valid[1])
        reason = f"outside field.valid = [{valid[0]:g}, {valid[1]:g}]"
        warnings += _drop(values, outside, reason)
    else:
        fill = _customary_fill(grid.values) | (np.abs(values) > LARGEST)
        warnings += _drop(values, fill, f"a usual mark for no data; {_OVERRIDE}")
    if np.isnan(values).all():
        raise InputError("every cell of it is marked as no data; check that it is the right file")
    declared = temperature_unit(grid.unit)
    if unit and declared and unit != declared:
        warnings.append(
            f"it says that it is in {declared}, but field.unit = {as_typed(unit)} holds"
        )
    found = unit or _unit(grid, values, inferred)
    if not valid:
        cold = _cold_island(in_celsius(values, found))
        warnings += _drop(values, cold, f"far colder than all the rest; {_OVERRIDE}")
    warnings += _doubts(grid, values, found, stated=bool(unit), scaled=scale * grid.scale != 1)
    if missing := np.count_nonzero(np.isnan(values)):
        inferred.append(f"no data in {missing:,} of its {values.size:,} values")
    return values, found, inferred, warnings


def _drop(values: Floats, unwanted: Bools, reason: str) -> list[str]:
    """Make the `unwanted` values no data, and return a warning that counts them."""
    lost = np.unique(values[unwanted])
    if not len(lost):
        return []
    shown = listed([f"{value:g}" for value in lost[:4]])
    shown = f"{lost[0]:g} to {lost[-1]:g}" if len(lost) > 3 else shown
    values[unwanted] = np.nan
    if np.isnan(values).all():
        raise InputError(f"no value is left, as all of them ({shown}) are {reason}")
    return [f"left out {counted(int(unwanted.sum()), 'cell')} ({shown}) as {reason}"]


def _customary_fill(raw: Floats) -> Bools:
    """Mark numbers such as −9999, where they stand clear of all the others."""
    with np.errstate(over="ignore"):
        suspect = np.isin(raw.astype(np.float32), np.array(_FILLS, np.float32))
    suspect |= np.abs(raw) > _HUGE
    rest = raw[~suspect & ~np.isnan(raw)]
    if not len(rest):
        return suspect
    margin = max(10.0, 0.25 * np.ptp(rest))
    return suspect & ((raw < rest.min() - margin) | (raw > rest.max() + margin))


def _cold_island(celsius: Floats) -> Bools:
    """Mark values that reach below any on Earth and are cut off from the rest by a wide gap.

    That is how a fill of zero looks once it has been scaled with the data. Real cold shades into
    its surroundings.
    """
    none = np.zeros(celsius.shape, bool)
    if np.nanmin(celsius) >= _OUTDOORS[0]:
        return none
    levels = np.unique(celsius[~np.isnan(celsius)])
    gaps = np.diff(levels) * ((levels[:-1] < -50) & (levels[1:] > _OUTDOORS[0]))
    if not gaps.any():
        return none
    last = gaps.argmax()
    is_wide = gaps[last] > max(30.0, 0.5 * (levels[-1] - levels[last + 1]))
    return celsius <= levels[last] if is_wide else none


def _unit(grid: RawRaster, values: Floats, inferred: list[str]) -> str:
    if declared := temperature_unit(grid.unit):
        inferred.append(f"values are in {declared}, as it states")
        return declared
    if grid.unit.lower() not in ("", "1", "-", "none", "unknown", "deg", "degree", "degrees"):
        raise InputError(
            f"its values are in {as_typed(grid.unit)}, which is not degC, degF or K; choose a "
            "temperature with field.variable, or set field.unit and perhaps field.scale"
        )
    # Zero is the usual fill beside kelvin. Off the map, 200 may well be an oven.
    warm = values[values > 0]
    is_kelvin = len(warm) > 0 and _KELVIN[0] <= warm.min() and warm.max() <= _KELVIN[1]
    if is_kelvin and not grid.crs:
        is_kelvin = np.median(warm) > 260 and len(warm) > np.count_nonzero(values <= 0)
    unit = "K" if is_kelvin else "degC"
    inferred.append(f"it states no unit, so values are taken as {unit}; field.unit overrides that")
    return unit


def _doubts(grid: RawRaster, values: Floats, unit: str, *, stated: bool, scaled: bool) -> list[str]:
    """Refuse or question values that are unlikely to be whole degrees of `unit`."""
    known = values[~np.isnan(values)]
    span = f"its values run from {known.min():g} to {known.max():g}"
    if in_celsius(known.min(), unit) < -273.16:
        raise InputError(
            f"{span} {unit}, which is below absolute zero; set field.scale or field.unit, or "
            "leave cells out with field.valid"
        )
    low, high = in_celsius(np.percentile(known, [5, 95]), unit)
    unearthly = low < _OUTDOORS[0] or high > _OUTDOORS[1]
    assumed = not stated and not temperature_unit(grid.unit)
    if not scaled and (unearthly or (assumed and unit == "K")) and (known % 1 == 0).all():
        doubt = (
            f"{span} and are all whole numbers, so they may be tenths of a degree; if so set "
            'field.scale = 0.1, and if not set field.unit = "degC", "degF" or "K"'
        )
        if grid.crs and not stated:
            raise InputError(doubt)
        if assumed:
            return [doubt]
    if (unearthly and grid.crs) or (unearthly and assumed and high > 3000):
        remedy = "check field.unit, and field.scale (0.1 for tenths of a degree)"
        return [f"{span} {unit}, which is beyond any weather; {remedy}"]
    return []
