"""Kriges the rows of a survey's log into maps."""

import math
from pathlib import Path

import numpy as np

from wsnsim.base.arrays import Floats
from wsnsim.base.errors import InputError, blaming, tell, warn
from wsnsim.base.machine import require_memory
from wsnsim.base.progress import Progress
from wsnsim.base.wording import counted, listed, round_number
from wsnsim.formats.log import Log
from wsnsim.results import folder, report
from wsnsim.results.mapped import MappedLog, Maps, Sensors, to_dataset
from wsnsim.results.model import MODEL, Model, model_file, parse_model, variogram_file
from wsnsim.results.space import Grid
from wsnsim.scenario.field_stage import grid_of
from wsnsim.scenario.priors import prior_of, strange_places_warning
from wsnsim.scenario.sources import model_in
from wsnsim.studies.calibration import Calibration, Pilot, calibrate_pilot
from wsnsim.studies.survey import Survey, read_file
from wsnsim.theory.kriging import Kriging, Mapper, by_pattern
from wsnsim.world.prior import SAME_PLACE, Prior
from wsnsim.world.site import Site, outline_around

_MOST_VALUES = 25_000_000
"""In all the maps together."""
_BYTES_A_VALUE = 20
_MOST_ROWS = 20_000
_MOST_WORK = 3e11
"""Patterns of gaps × sensors² × (cells + sensors), which is what the deviations cost."""
_MOST_CELLS_ACROSS = 200
_MARGIN = 0.05
_LONE_SENSOR_SIDE = 20.0


def read_model(path: str | Path) -> Model:
    """Return the model in a file, or in a folder's model.json."""
    file = read_file(model_file(path))
    with blaming(str(file.path)):
        return parse_model(file.content)


def map_survey(
    survey: Survey,
    model: Model | None,
    out: Path | None,
    *,
    plots: bool,
    force: bool,
    progress: Progress,
) -> MappedLog:
    """Map a survey, calibrating on it if there is no `model`. Write the data into `out`, if any."""
    site = _site(survey)
    moved = model and model_in(survey.frame, model, stated=bool(survey.settings.crs))
    source = model or Pilot.of(survey)
    times, readings = _rows(survey.log, site)
    maps_of = f"{counted(len(times), 'map')} of {site.inside.size:,} cells"
    cause = f"{maps_of}; raise --cell, or use a part (--start, --end)"
    require_memory({cause: _BYTES_A_VALUE * len(times) * site.inside.size}, "mapping")
    start = report.heading(*survey.inputs, model and model.to_json())
    if out:
        survey.spare([out / name for name in (folder.DATA, "nodes.csv", "summary.json")])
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
    grid = grid_of(site, survey.log.unit, survey.frame)
    maps = _krige(Kriging(prior, survey.points), site, grid, times, readings)
    progress(1.0)
    result = MappedLog(
        to_dataset(start, grid, _sensors(survey), maps, survey.log.start, source, warnings),
        {MODEL: source.to_json()},
    )
    if out:
        _save(result, source, out, calibration if plots else None)
    return result


def _save(result: MappedLog, model: Model, out: Path, calibration: Calibration | None) -> None:
    """Write the data, and leave no variogram of another model beside it."""
    file = out / MODEL
    is_same_model = file.is_file() and file.read_bytes() == model.to_json()
    result.save(out, force=True)
    if calibration:
        calibration.draw(file)
    elif not is_same_model:
        variogram_file(file).unlink(missing_ok=True)


def _site(survey: Survey) -> Site:
    outline, cell = survey.outline, survey.settings.cell
    if outline is None:
        low, high = survey.points.min(axis=0), survey.points.max(axis=0)
        side = float(np.max(high - low))
        margin = _MARGIN * side if side > SAME_PLACE else _LONE_SENSOR_SIDE / 2
        cell = cell or round_number((side + 2 * margin) / _MOST_CELLS_ACROSS)
        outline = outline_around(np.array([low - margin, high + margin]), cell)
    west, south, east, north = outline.bounds
    cell = cell or round_number(max(east - west, north - south) / _MOST_CELLS_ACROSS)
    try:
        return Site(outline, cell)
    except InputError as error:
        raise InputError(str(error).removeprefix("site.")) from None


def _rows(log: Log, site: Site) -> tuple[Floats, Floats]:
    """Return as many times as keep the size and the work modest, and the readings then."""
    if not len(log.values):
        raise InputError("no sensor has a reading left to map; check the ids and the times")
    sensors = len(log.ids)
    most = min(_MOST_ROWS, _MOST_VALUES // sensors)
    times, readings = log.rows(most)
    is_thinned = len(times) == most < len(log.times)
    read = ~np.isnan(readings).all(axis=1)
    if not read.any():
        raise InputError("the sensors' readings are too far apart in time to map; use a part")
    times, readings = times[read], readings[read]
    if not np.isin(times, log.times).all():
        tell("the sensors do not read together, so their readings are interpolated to even times")
    affordable = max(2, _MOST_WORK / sensors**2 / (len(site.centres) + sensors))
    step = math.ceil(len(times) / (_MOST_VALUES // site.inside.size))
    while len(list(by_pattern(np.isnan(readings[::step])))) > affordable:
        step = math.ceil(1.25 * step)
    if step > 1 or is_thinned:
        tell(
            f"mapping {len(times[::step]):,} of the log's {len(log.times):,} times, evenly spread, "
            "to keep the result modest; for more, use a part (--start, --end) or larger cells"
        )
    return times[::step], readings[::step]


def _doubts(survey: Survey, site: Site, prior: Prior) -> list[str]:
    doubts = []
    if outside := [survey.log.ids[k] for k in np.flatnonzero(~site.covers(survey.points))]:
        doubts.append(
            f"the outline leaves out {counted(len(outside), 'sensor')}, whose readings are used "
            f"all the same: {listed(outside)}"
        )
    return [*doubts, *filter(None, [strange_places_warning(prior, survey.points)])]


def _sensors(survey: Survey) -> Sensors:
    degrees = survey.frame.unproject(survey.points).round(9) if survey.frame.crs else None
    counts = {name: column.to_numpy(np.int64) for name, column in survey.faults.items()}
    return Sensors(survey.log.ids, survey.points, degrees, counts)


def _krige(kriging: Kriging, site: Site, grid: Grid, times: Floats, readings: Floats) -> Maps:
    def stored(values: Floats) -> np.ndarray:
        return grid.spread(values).astype(np.float32)

    return Maps(
        times,
        readings,
        stored(Mapper(kriging, site.centres)(kriging.fit(readings))),
        stored(kriging.deviation(~np.isnan(readings), site.centres)),
    )
