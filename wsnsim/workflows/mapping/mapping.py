"""Kriges the rows of a survey's log into maps."""

import math
from pathlib import Path

import numpy as np
import pandas as pd

from wsnsim._core.arrays import Floats
from wsnsim._core.errors import InputError, tell, warn
from wsnsim._core.format import counted, listed
from wsnsim._core.memory import require_memory
from wsnsim._core.progress import Progress
from wsnsim.estimation.kriging import Kriging, Mapper, by_pattern
from wsnsim.field.model import FieldModel
from wsnsim.geometry.site import Site, default_site
from wsnsim.io.logs.log import Log
from wsnsim.results.model import MODEL, Model
from wsnsim.results.runs import folder
from wsnsim.results.runs.mapped import STATISTICS, MappedLog, Maps, Sensors, to_dataset
from wsnsim.results.runs.metadata import Grid
from wsnsim.results.storage import summary as report
from wsnsim.scenario.build.field_problem import grid_of
from wsnsim.scenario.build.inputs import project_model
from wsnsim.scenario.build.priors import prior_of, strange_places_warning
from wsnsim.workflows.calibration.calibrating import Pilot, calibrate_pilot
from wsnsim.workflows.mapping.extremes import TELLING, scan
from wsnsim.workflows.observations import Observations

_MOST_VALUES = 25_000_000
"""In all the maps together."""
_BYTES_A_VALUE = 20
_MOST_ROWS = 20_000
_MOST_WORK = 3e11
"""Patterns of gaps × sensors² × (cells + sensors), which is what the deviations cost."""


def map_survey(
    survey: Observations,
    model: Model | None,
    out: Path | None,
    *,
    force: bool,
    progress: Progress,
) -> MappedLog:
    """Map a survey, calibrating on it if there is no `model`. Write the data into `out`, if any."""
    site = _site(survey)
    moved = model and project_model(model, survey.projection, stated=bool(survey.options.crs))
    source = model or Pilot.of(survey)
    every, times = _rows(survey.log, site)
    maps_of = f"{counted(len(times), 'map')} of {site.inside.size:,} cells"
    cause = f"{maps_of}; raise --cell, or use a part (--start, --end)"
    require_memory({cause: _BYTES_A_VALUE * len(times) * site.inside.size}, "mapping")
    start = report.heading(*survey.inputs, model and model.to_json())
    if out:
        report.claim_for(out / "summary.json", start, force=force)
    calibration, warnings = None, list(survey.warnings)
    if isinstance(source, Pilot):
        calibration = calibrate_pilot(source, lambda done: progress(0.7 * done))
        source = calibration.model
        warnings += calibration.warnings
        tell(str(source))
    prior = prior_of(moved or source, survey.log.unit)
    for doubt in _doubts(survey, site, prior):
        warn(doubt)
        warnings.append(doubt)
    grid = grid_of(site, survey.log.unit, survey.projection)
    kriging, begun = Kriging(prior, survey.nodes.positions), 0.7 if calibration else 0.0
    maps = _krige(
        kriging, site, grid, survey.log, (every, times), lambda d: progress(begun + (1 - begun) * d)
    )
    progress(1.0)
    files = {MODEL: source.to_json()}
    result = MappedLog(
        to_dataset(start, grid, _sensors(survey), maps, survey.log.calendar, source, warnings),
        files,
        learnt_model=calibration.model if calibration else None,
    )
    if out:
        folder.write(out, result.data, result.nodes, files, afresh=force)
    return result


def _site(survey: Observations) -> Site:
    try:
        return default_site(survey.outline, survey.nodes.positions, survey.options.cell, "picture")
    except InputError as error:
        raise InputError(str(error).removeprefix("site.")) from None


def _rows(log: Log, site: Site) -> tuple[Floats, Floats]:
    """Return the times of all rows, and as many of them as keep the size and the work modest."""
    if not len(log.values):
        raise InputError("no sensor has a reading left to map; check the ids and the times")
    every, sensors = log.row_times, len(log.ids)
    if not log.in_step:
        tell("the sensors do not read together, so their readings are interpolated to even times")
        every = np.union1d(every, log.seconds[[log.values.argmin(), log.values.argmax()]])
    most = min(_MOST_ROWS, _MOST_VALUES // max(sensors, site.inside.size))
    step = 1 if len(every) <= most else math.ceil(len(every) / max(most - TELLING, 1))
    present = ~np.isnan(log.at(every[::step]))
    times, present = every[::step][present.any(axis=1)], present[present.any(axis=1)]
    affordable = max(2, _MOST_WORK / sensors**2 / (len(site.centres) + sensors))
    further = 1
    while len(list(by_pattern(present[::further]))) > affordable:
        further = math.ceil(1.25 * further)
    return times if step == 1 else every, times[::further]


def _doubts(survey: Observations, site: Site, prior: FieldModel) -> list[str]:
    doubts = []
    if outside := [survey.log.ids[k] for k in np.flatnonzero(~site.covers(survey.nodes.positions))]:
        doubts.append(
            f"the outline leaves out {counted(len(outside), 'sensor')}, whose readings are used "
            f"all the same: {listed(outside)}"
        )
    return [*doubts, *filter(None, [strange_places_warning(prior, survey.nodes.positions)])]


def _sensors(survey: Observations) -> Sensors:
    degrees = (
        survey.projection.unproject(survey.nodes.positions).round(9)
        if survey.projection.crs
        else None
    )
    counts = {name: column.to_numpy(np.int64) for name, column in survey.faults.items()}
    log = survey.log
    each = pd.Series(log.values).groupby(log.sensor).agg(list(STATISTICS))
    statistics = {name: each[name].reindex(range(len(log.ids))).to_numpy() for name in each}
    return Sensors(log.ids, survey.nodes.positions, degrees, counts, statistics)


def _krige(
    kriging: Kriging,
    site: Site,
    grid: Grid,
    log: Log,
    rows: tuple[Floats, Floats],
    progress: Progress,
) -> Maps:
    """Map the chosen times of `rows`, and those of the rest that hold the log's extremes."""
    (every, times), cells = rows, site.centres
    scanned = scan(kriging, cells, log, every, progress) if len(times) < len(every) else None
    if scanned:
        times = np.union1d(times, every[scanned.rows])
        tell(
            f"storing the maps of {len(times):,} of the log's {len(every):,} times, evenly spread "
            "and at its extremes; for more, use a part (--start, --end) or larger cells"
        )
    readings, nugget = log.at(times), kriging.prior.nugget_at(cells)
    estimates = grid.spread(Mapper(kriging, cells)(kriging.fit(readings))).astype(np.float32)
    deviations = kriging.deviation(~np.isnan(readings), cells)
    # A map is held against thermometers, and the nugget is the part of those that is not smooth.
    np.hypot(deviations, np.sqrt(nugget), out=deviations)
    if scanned:
        variance = scanned.variance + nugget.mean()
    else:
        variance = np.einsum("ij,ij->", deviations, deviations) / deviations.size
    return Maps(
        times, readings, estimates, grid.spread(deviations).astype(np.float32), math.sqrt(variance)
    )
