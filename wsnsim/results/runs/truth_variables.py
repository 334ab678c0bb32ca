"""The variables of result.nc for the truth, for places and probes, and for thermometers."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from wsnsim._core.arrays import Floats
from wsnsim._core.clock import TICKS_PER_SECOND
from wsnsim.results.runs.metadata import Entries, RunMetadata, positions_of
from wsnsim.results.runs.recording import Series
from wsnsim.results.storage.summary import finite

_LONGEST_WARM_UP = 3600 * TICKS_PER_SECOND


@dataclass(frozen=True)
class KrigingBaseline:
    """Centralised kriging of each thermometer's newest reading, laid out as estimates are."""

    records: Floats
    frames: Floats
    deviation: Floats
    """At the last record."""


def point_coordinates(metadata: RunMetadata) -> Entries:
    """Return the ids of the places and probes."""
    both = {"place": metadata.site.places, "probe": metadata.site.probes}
    return {name: (name, np.array(at.ids), None, f"{name} id") for name, at in both.items() if at}


def truth_entries(metadata: RunMetadata, records: Series, frames: Series) -> Entries:
    """Return the truth where it is known, and the estimates at the places and probes."""
    site, unit, meaning = metadata.site, metadata.domain.unit, "what errors are taken from"
    entries: Entries = {}
    if places := site.places:
        entries |= positions_of("place", places.positions, places.values.get("degrees"))
        entries["place_held_out"] = ("place", _held_out(metadata), None, "kept out of the network")
        own = site.at_places(frames.node_estimates)
        entries["node_place_estimate"] = ("frame_time recorded_node place", own, unit, "a node's")
        for prefix, series in ("", records), ("frame_", frames):
            axes, estimate = f"{prefix}time place", site.at_places(series.estimates)
            entries[f"{prefix}place_truth"] = (axes, _truths(metadata, series), unit, meaning)
            entries[f"{prefix}place_estimate"] = (axes, estimate, unit, "ensemble estimate")
    elif records.truths is None or frames.truths is None:
        entries["truth"] = metadata.estimates("", metadata.truth.copy(), meaning)
    else:
        entries["truth"] = metadata.estimates("time", records.truths, meaning)
        entries["frame_truth"] = metadata.estimates("frame_time", frames.truths, meaning)
    if probes := site.probes:
        entries |= positions_of("probe", probes.positions, probes.values.get("degrees"))
        estimate = site.at_probes(records.estimates)
        entries["probe_estimate"] = ("time probe", estimate, unit, "ensemble estimate")
    return entries


def kriging_entries(
    metadata: RunMetadata, records: Series, frames: Series, kriged: KrigingBaseline
) -> Entries:
    """Return the readings, the centralised baseline, and the errors as RMSEs."""
    site, unit, meaning = metadata.site, metadata.domain.unit, "centralised kriging"
    entries: Entries = {
        "reading": ("time node", records.readings, unit, "a thermometer's newest"),
        "kriging_estimate": metadata.estimates("time", kriged.records, meaning),
        "kriging_sd": metadata.estimates("", kriged.deviation, "its deviation, at the last record"),
    }
    for name, pick in ("place", site.at_places), ("probe", site.at_probes):
        if pick(kriged.deviation).size:
            entries[f"{name}_kriging"] = (f"time {name}", pick(kriged.records), unit, meaning)
            entries[f"{name}_kriging_sd"] = (name, pick(kriged.deviation), unit, "its deviation")
    for prefix, series, maps in ("", records, kriged.records), ("frame_", frames, kriged.frames):
        errors = {
            "ensemble_rmse": _errors(metadata, series, series.estimates),
            "kriging_rmse": _errors(metadata, series, maps),
        }
        if site.held_out:
            errors["holdout_rmse"] = errors["ensemble_rmse"][:, _held_out(metadata)]
        for name, values in errors.items():
            entries[prefix + name] = (f"{prefix}time", _rms(values, 1), unit, "RMSE")
    return entries


def kriging_summary(
    metadata: RunMetadata, records: Series, kriged: KrigingBaseline | None
) -> dict[str, Any]:
    """Return the summary's RMSEs: at the last record, and for the held-out places over all.

    The record at time 0 is not among those, as it shows only what nodes guess before they read.
    """
    names = "ensemble_rmse", "kriging_rmse", "holdout_rmse", "kriging_holdout_rmse"
    if kriged is None:
        return dict.fromkeys(names)
    errors = [_errors(metadata, records, maps) for maps in (records.estimates, kriged.records)]
    held_out = _held_out(metadata) if metadata.site.places else slice(0)
    parts = [each[-1] for each in errors] + [each[1:, held_out] for each in errors]
    return {name: finite(_rms(part, None)) for name, part in zip(names, parts, strict=True)}


def warm_up(end: int) -> int:
    """Return the ticks of a run's start: its first tenth or first hour, whichever is shorter."""
    return min(end // 10, _LONGEST_WARM_UP)


def mean_rmse(metadata: RunMetadata, records: Series) -> float | None:
    """Return the RMS over time of the ensemble's RMSE, after the warm-up, where it is known."""
    is_warm = records.ticks >= warm_up(records.ticks[-1])
    scored = (~np.isnan(metadata.truth if records.truths is None else records.truths)).sum(-1)
    return finite(_rms((records.ensemble_error / np.sqrt(scored))[is_warm], None))


def _held_out(metadata: RunMetadata) -> np.ndarray:
    assert metadata.site.places
    return np.array([name in metadata.site.held_out for name in metadata.site.places.ids])


def _truths(metadata: RunMetadata, series: Series) -> Floats:
    times = len(series.ticks)
    return np.tile(metadata.truth, (times, 1)) if series.truths is None else series.truths


def _errors(metadata: RunMetadata, series: Series, maps: Floats) -> Floats:
    site = metadata.site
    scored = site.at_places(maps) if site.places else maps[:, : metadata.domain.size]
    return scored - (metadata.truth if series.truths is None else series.truths)


def _rms(errors: Floats, axis: int | None) -> Any:
    """Return the RMS of the errors that are known, or NaN if none is."""
    with np.errstate(invalid="ignore", over="ignore"):
        return np.sqrt(np.nansum(errors**2, axis) / (~np.isnan(errors)).sum(axis))
