"""The site of a scenario and the truth on it, for each kind of field."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import shapely

from wsnsim._core import limits
from wsnsim._core.arrays import Floats, Ints
from wsnsim._core.clock import LONGEST, TICKS_PER_SECOND, Calendar
from wsnsim._core.errors import InputError
from wsnsim._core.format import round_number
from wsnsim.field.interpolator import Keyframes, lazy_keyframes
from wsnsim.field.truth import GmrfField
from wsnsim.geometry.site import GridPurpose, Outline, Site, default_site, wkt
from wsnsim.io.geo.outline import suggest_metres
from wsnsim.io.rasters.raster import Raster
from wsnsim.scenario.build.inputs import Diagnostics, Inputs, Replay
from wsnsim.scenario.schema.config import ScenarioConfig
from wsnsim.scenario.schema.site import SiteSection

_DEFAULT_SIDE = 20.0
_SAMPLED_CELLS, _SAMPLED_TIMES = 200, 600


@dataclass(frozen=True)
class RecordedField:
    """What is known of a truth that comes from a file."""

    sample: Callable[[], tuple[Floats, Floats]]
    """Returns some points and rows of values there, to fit a prior to."""
    span: float
    interval: float
    """The seconds from the first value to the last, and the usual ones from one to the next."""
    calendar: Calendar | None


@dataclass(frozen=True)
class Environment:
    """A site, and the truth at its cells or, in a replay, at the logged places."""

    site: Site
    section: SiteSection
    """With every default filled in."""
    unit: str
    keyframes: Keyframes
    moves: bool
    plausible: tuple[float, float]
    """The range that a node may assume before it has read anything."""
    recorded: RecordedField | None = None


def build_environment(
    config: ScenarioConfig, inputs: Inputs, diagnostics: Diagnostics
) -> Environment:
    """Build the site and its field."""
    with suggest_metres(inputs.assumed_degrees):
        environment = _build(config, inputs, diagnostics)
        walls = [feature.geometry for feature in inputs.floor_plan if inputs.assumed_degrees]
        if walls and not shapely.intersects(walls, environment.site.outline).any():
            raise InputError("radio.walls lies wholly outside the site")
    return environment


def _build(config: ScenarioConfig, inputs: Inputs, diagnostics: Diagnostics) -> Environment:
    crs = inputs.projection.crs or config.site.crs
    section, field = config.site.model_copy(update={"crs": crs}), config.field
    stated = inputs.outline
    if section.width and section.height:
        stated = shapely.box(0, 0, section.width, section.height)
    if inputs.raster:
        from wsnsim.scenario.build.raster_site import lay_raster

        site, layers = lay_raster(inputs, stated, section, diagnostics)
        section = section.model_copy(update={"cell": site.cell})
        return _from_raster(site, section, inputs.raster, layers)
    purpose: GridPurpose = "point sensing" if config.sensing.kind == "point" else "whole field"
    site, section = _build_site(section, stated, inputs, purpose)
    if inputs.replay:
        return _from_replay(site, section, inputs.replay)
    assert isinstance(field, GmrfField)
    steps = field.keyframes_in(config.duration)
    cause, remedy = f"duration = {config.duration:g} s", "shorten it, or slow the field down"
    limits.require_at_most(limits.KEYFRAMES, steps, cause, "steps of the field", remedy)
    diagnostics.warnings += [
        f"field.sources[{index}] heats no cell; put it nearer a cell's centre, with a peak above "
        f"field.mean = {field.mean:g}"
        for index, source in enumerate(field.sources)
        if not source.heat(site.centres, field.mean).any()
    ]
    keyframes = partial(field.keyframes, site, config.seed)
    return Environment(site, section, field.unit, keyframes, field.moves, field.plausible)


def _build_site(
    section: SiteSection, outline: Outline | None, inputs: Inputs, purpose: GridPurpose
) -> tuple[Site, SiteSection]:
    """Return the site, and its section with the defaults filled in."""
    tables = inputs.nodes, inputs.probes, inputs.replay and inputs.replay.nodes, inputs.candidates
    points = np.vstack([inputs.base_point, *(nodes.positions for nodes in tables if nodes)])
    if outline is None and not (inputs.nodes or inputs.candidates):
        outline = shapely.box(0, 0, _DEFAULT_SIDE, _DEFAULT_SIDE)
        section = section.model_copy(update={"width": _DEFAULT_SIDE, "height": _DEFAULT_SIDE})
    site = default_site(outline, points, section.cell, purpose)
    fitted = {"outline": wkt(site.outline)} if outline is None else {}
    return site, section.model_copy(update={"cell": site.cell, **fitted})


def _from_raster(site: Site, section: SiteSection, raster: Raster, layers: Floats) -> Environment:
    def sample() -> tuple[Floats, Floats]:
        cells = np.random.default_rng(0).permutation(layers.shape[1])[:_SAMPLED_CELLS]
        return site.centres[cells], layers[:, cells]

    seconds = raster.seconds[raster.seconds <= 2 * LONGEST]
    interval = float(np.median(np.diff(seconds))) if len(seconds) > 1 else 0.0
    calendar = Calendar(raster.start) if raster.start else None
    recorded = RecordedField(sample, float(seconds[-1]), interval, calendar)
    keyframes = lazy_keyframes(_ticks(seconds), layers[: len(seconds)].__getitem__)
    plausible = layers.min(), layers.max()
    return Environment(site, section, raster.unit, keyframes, len(seconds) > 1, plausible, recorded)


def _from_replay(site: Site, section: SiteSection, replay: Replay) -> Environment:
    log = replay.log
    times = np.union1d(0.0, log.times[log.times <= 2 * LONGEST])
    # A keyframe within each pause is NaN for the sensors whose gap is too long to interpolate.
    pauses = np.flatnonzero(np.diff(times) > 2 * log.interval)
    times = np.union1d(times, (times[pauses] + times[pauses + 1]) / 2)
    times = times[np.unique(_ticks(times), return_index=True)[1]]

    def sample() -> tuple[Floats, Floats]:
        used = [name not in replay.held_out for name in log.ids]
        return replay.nodes.positions[used], log.rows_as_read(_SAMPLED_TIMES)[:, used]

    recorded = RecordedField(sample, float(times[-1]), log.interval, log.calendar)
    keyframes = lazy_keyframes(_ticks(times), lambda some: log.at(times[some]))
    plausible = log.values.min(), log.values.max()
    return Environment(site, section, log.unit, keyframes, len(times) > 1, plausible, recorded)


def _ticks(seconds: Floats) -> Ints:
    return np.rint(seconds * TICKS_PER_SECOND).astype(np.int64)


def recorded_defaults(
    config: ScenarioConfig, recorded: RecordedField | None, diagnostics: Diagnostics
) -> dict[str, object]:
    """Return the duration and timing that suit a recorded field, where they are not given."""
    if recorded is None or not recorded.span:
        return {}
    duration = min(recorded.span, LONGEST)
    if "duration" in config.model_fields_set:
        if config.duration > duration:
            diagnostics.warnings.append(
                f"duration = {config.duration:.12g} s is past the end of field.file, so the run "
                f"ends at {duration:.12g} s"
            )
        duration = min(duration, config.duration)
    defaults: dict[str, object] = {"duration": duration, "timing": config.timing}
    if "processing" not in config.timing.model_fields_set:
        mean = round_number(max(1, min(duration / 2_000, recorded.interval / 15)))
        defaults["timing.processing"] = config.timing.processing.model_copy(update={"mean": mean})
    return defaults
