"""The 95% intervals of a run or a mapped log, and how often they held the truth."""

import numpy as np

from wsnsim._core.arrays import Floats
from wsnsim.results.runs.metadata import RunMetadata
from wsnsim.results.runs.recording import Recording, Series
from wsnsim.results.storage.variables import Entries

_FREEDOM = 5
"""Errors are taken to be Student's t with so many degrees of freedom."""
_T_DEVIATION = (_FREEDOM / (_FREEDOM - 2)) ** 0.5
HALF_WIDTH = 2.570582 / _T_DEVIATION
"""Of their 95% interval, in standard deviations."""
DEVIATION = "standard deviation of the estimate's difference from a thermometer"


def chance_below(deviations: Floats) -> Floats:
    """Return the chance that an error is less than so many of its standard deviations."""
    from scipy.special import stdtr

    return stdtr(_FREEDOM, deviations * _T_DEVIATION)


def bounds_at(name: str, estimates: Floats, deviations: Floats, unit: str) -> Entries:
    """Return the deviation and the bounds at the places or probes, each (time, `name`)."""
    axes, half = f"time {name}", HALF_WIDTH * deviations
    return {
        f"{name}_deviation": (axes, deviations, unit, DEVIATION),
        f"{name}_lower": (axes, estimates - half, unit, "lower bound of the 95% interval"),
        f"{name}_upper": (axes, estimates + half, unit, "upper bound of the 95% interval"),
    }


def interval_entries(metadata: RunMetadata, records: Series, frames: Series) -> Entries:
    """Return a run's intervals. It has none if its protocol gives plain arrays for maps."""
    site, entries = metadata.site, Entries()
    if (cells := _of_cells(frames)) is not None:
        entries["frame_deviation"] = metadata.estimates("frame_time", cells, DEVIATION)
    if records.deviations is not None and not np.isnan(records.deviations).all():
        for name, pick in ("place", site.at_places), ("probe", site.at_probes):
            if (deviations := pick(records.deviations)).size:
                estimates = pick(records.estimates)
                entries |= bounds_at(name, estimates, deviations, metadata.domain.unit)
    return entries


def coverage(metadata: RunMetadata, recording: Recording, start: int) -> float | None:
    """Return the share of true values that lay in their intervals, from the tick `start` on.

    They are those of the cells at the frames, or in a replay of the held-out places at the records.
    """
    site = metadata.site
    series = recording.records if site.places else recording.frames
    deviations = series.deviations if site.places else _of_cells(series)
    if deviations is None:
        return None
    truth = metadata.truth if series.truths is None else series.truths
    if site.places:
        errors = (site.at_places(series.estimates) - truth)[:, site.is_held_out]
        deviations = site.at_places(deviations)[:, site.is_held_out]
    else:
        cells = np.s_[..., : metadata.domain.size]
        errors, deviations = series.estimates[cells] - truth[cells], deviations[cells]
    excess = (np.abs(errors) - HALF_WIDTH * deviations)[series.ticks >= start]
    known = np.count_nonzero(~np.isnan(excess))
    return np.count_nonzero(excess <= 0) / known if known else None


def _of_cells(frames: Series) -> Floats | None:
    deviations = frames.deviations
    if deviations is None or deviations.shape != frames.estimates.shape:
        return None
    return None if np.isnan(deviations).all() else deviations
