"""A raster's numbers as temperatures: their scale, their unit, and fill that no tag declares."""

import numpy as np

from wsnsim._core.arrays import Bools, Floats
from wsnsim._core.errors import InputError
from wsnsim._core.format import as_typed, counted, listed
from wsnsim._core.settings import LARGEST
from wsnsim._core.units import convert
from wsnsim.io.rasters.raw import RawRaster
from wsnsim.io.units import temperature_unit

_NINES = (99, 99.9, 99.99, 999, 999.9, 999.99, 9999, 9999.9, 99_999, 999_999)
_FILLS = (*(-nines for nines in _NINES), *_NINES[3:], -32_768, -32_767, 32_767, 65_535)
_HUGE = 1e7
_OUTDOORS = (-90.0, 80.0)
"""°C. About the coldest air and the hottest ground on Earth."""
_KELVIN = (180.0, 355.0)
_OVERRIDE = "field.valid = [lowest, highest] replaces this screening"


def to_temperatures(
    raw: RawRaster, unit: str | None, scale: float, valid: tuple[float, float] | None
) -> None:
    """Unpack and screen the values of `raw`, and make its `unit` one of degC, degF and K."""
    packed = raw.values
    with np.errstate(over="ignore", invalid="ignore"):
        values = raw.values = np.ascontiguousarray((packed * raw.scale + raw.offset) * scale)
    if np.isnan(values).all():
        raise InputError("every cell of it is marked as no data; check that it is the right file")
    if (raw.scale, raw.offset) != (1, 0):
        raw.inferred.append(f"unpacked with its own scale {raw.scale:g} and offset {raw.offset:g}")
    if valid:
        reason = f"outside field.valid = [{valid[0]:g}, {valid[1]:g}]"
        _drop(raw, (values < valid[0]) | (values > valid[1]), reason)
    else:
        fill = _customary_fill(packed) | (np.abs(values) > LARGEST)
        _drop(raw, fill, f"a usual mark for no data; {_OVERRIDE}")
    declared = temperature_unit(raw.unit)
    if unit and declared and unit != declared:
        raw.warnings.append(f'it says that it is in {declared}, but field.unit = "{unit}" holds')
    if declared and not unit:
        raw.inferred.append(f"values are in {declared}, as it states")
    raw.unit = unit or declared or _guess_unit(raw)
    if not valid:
        cold = _isolated_cold(convert(values, raw.unit))
        _drop(raw, cold, f"far colder than all the rest; {_OVERRIDE}")
    _check_range(
        raw, stated=bool(unit), assumed=not (unit or declared), scaled=scale * raw.scale != 1
    )
    if missing := np.count_nonzero(np.isnan(values)):
        raw.inferred.append(f"no data in {missing:,} of its {values.size:,} values")


def _drop(raw: RawRaster, unwanted: Bools, reason: str) -> None:
    """Make the `unwanted` values no data, with a warning that counts them."""
    if not len(lost := np.unique(raw.values[unwanted])):
        return
    shown = f"{lost[0]:g} to {lost[-1]:g}" if len(lost) > 3 else listed([f"{v:g}" for v in lost])
    raw.values[unwanted] = np.nan
    if np.isnan(raw.values).all():
        raise InputError(f"no value is left, as all of them ({shown}) are {reason}")
    raw.warnings.append(f"left out {counted(int(unwanted.sum()), 'cell')} ({shown}) as {reason}")


def _customary_fill(packed: Floats) -> Bools:
    """Mark numbers such as −9999, where they stand clear of all the others."""
    with np.errstate(over="ignore"):
        suspect = np.isin(packed.astype(np.float32), np.array(_FILLS, np.float32))
    suspect |= np.abs(packed) > _HUGE
    rest = packed[~suspect & ~np.isnan(packed)]
    if not len(rest):
        return suspect
    margin = max(10.0, 0.25 * np.ptp(rest))
    return suspect & ((packed < rest.min() - margin) | (packed > rest.max() + margin))


def _isolated_cold(celsius: Floats) -> Bools:
    """Mark values that reach below any on Earth and are cut off from the rest by a wide gap.

    That is how a fill of zero looks once it has been scaled with the data. Real cold shades into
    its surroundings.
    """
    none = np.zeros(celsius.shape, bool)
    if np.nanmin(celsius) >= _OUTDOORS[0]:
        return none
    distinct = np.unique(celsius[~np.isnan(celsius)])
    gaps = np.diff(distinct) * ((distinct[:-1] < -50) & (distinct[1:] > _OUTDOORS[0]))
    if not gaps.any():
        return none
    last = gaps.argmax()
    is_wide = gaps[last] > max(30.0, 0.5 * (distinct[-1] - distinct[last + 1]))
    return celsius <= distinct[last] if is_wide else none


def _guess_unit(raw: RawRaster) -> str:
    if raw.unit.lower() not in ("", "1", "-", "none", "unknown", "deg", "degree", "degrees"):
        raise InputError(
            f"its values are in {as_typed(raw.unit)}, which is not degC, degF or K; choose a "
            "temperature with field.variable, or set field.unit and perhaps field.scale"
        )
    # Zero is the usual fill beside kelvin. Off the map, 200 may well be an oven.
    values = raw.values
    warm = values[values > 0]
    is_kelvin = len(warm) > 0 and _KELVIN[0] <= warm.min() and warm.max() <= _KELVIN[1]
    if is_kelvin and not raw.crs:
        is_kelvin = np.median(warm) > 260 and len(warm) > np.count_nonzero(values <= 0)
    unit = "K" if is_kelvin else "degC"
    raw.inferred.append(
        f"it states no unit, so values are taken as {unit}; field.unit overrides that"
    )
    return unit


def _check_range(raw: RawRaster, *, stated: bool, assumed: bool, scaled: bool) -> None:
    """Refuse or question values that are unlikely to be whole degrees of their unit."""
    known, unit = raw.values[~np.isnan(raw.values)], raw.unit
    span = f"its values run from {known.min():g} to {known.max():g}"
    if convert(known.min(), unit) < -273.16:
        raise InputError(
            f"{span} {unit}, which is below absolute zero; set field.scale or field.unit, or "
            "leave cells out with field.valid"
        )
    low, high = convert(np.percentile(known, [5, 95]), unit)
    is_extreme = low < _OUTDOORS[0] or high > _OUTDOORS[1]
    if not scaled and (is_extreme or (assumed and unit == "K")) and (known % 1 == 0).all():
        message = (
            f"{span} and are all whole numbers, so they may be tenths of a degree; if so set "
            'field.scale = 0.1, and if not set field.unit = "degC", "degF" or "K"'
        )
        if raw.crs and not stated:
            raise InputError(message)
        if assumed:
            raw.warnings.append(message)
            return
    if (is_extreme and raw.crs) or (is_extreme and assumed and high > 3000):
        remedy = "check field.unit, and field.scale (0.1 for tenths of a degree)"
        raw.warnings.append(f"{span} {unit}, which is beyond any weather; {remedy}")
