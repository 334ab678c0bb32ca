"""The site of a scenario and the truth on it, for each kind of field."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import compress

import numpy as np
import shapely

from wsnsim._core import limits
from wsnsim._core.arrays import Floats
from wsnsim._core.clock import LONGEST, Calendar, all_to_ticks
from wsnsim._core.errors import InputError
from wsnsim._core.format import counted, listed, round_number
from wsnsim.field.covariates import Covariate
from wsnsim.field.interpolator import Keyframes, lazy_keyframes
from wsnsim.field.truth import GmrfField
from wsnsim.geometry.heights import as_layers, default_layers, heights_of, usual_height
from wsnsim.geometry.rooms import Rooms
from wsnsim.geometry.site import GridPurpose, Outline, Site, default_site, wkt
from wsnsim.io.geo.outline import suggest_metres
from wsnsim.io.logs.log import Log
from wsnsim.io.rasters.raster import Raster
from wsnsim.scenario.build.covariates import followed_covariates
from wsnsim.scenario.build.inputs import Diagnostics, Inputs, Replay
from wsnsim.scenario.build.stored_model import learnt_heights
from wsnsim.scenario.schema.config import ScenarioConfig
from wsnsim.scenario.schema.site import SiteSection
from wsnsim.scenario.spaces import barriers_among

_DEFAULT_SIDE = 20.0
_SAMPLED_CELLS, _SAMPLED_TIMES = 200, 600


@dataclass(frozen=True)
class RecordedField:
    """What is known of a truth that comes from a file."""

    sample: Callable[[], tuple[Floats, Floats]]
    """Returns some points and rows of values there, to fit a prior to."""
    log: Callable[[], tuple[Floats, Log]]
    """Returns the same points and their values in time, to fit its dynamics to."""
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
    walls: tuple[shapely.Geometry, ...] = ()
    """Those that divide rooms."""
    covariates: tuple[Covariate, ...] = ()
    """Those that a made-up truth follows."""
    keyframes_at: Callable[[Floats], Iterator[tuple[int, Floats]]] | None = None
    """The truth at any points, if its cells would not give it there: with heights, or rooms."""
    has_outline: bool = True
    """Whether the scenario gives the site's edge. If not, it only bounds the files' points."""

    @cached_property
    def rooms(self) -> Rooms | None:
        """What the walls make of the site, if it has any."""
        return Rooms.enclosed_by(self.walls, self.site.outline) if self.walls else None


def build_environment(
    config: ScenarioConfig, inputs: Inputs, diagnostics: Diagnostics
) -> Environment:
    """Build the site and its field."""
    with suggest_metres(inputs.assumed_degrees):
        environment = _build(config, inputs, diagnostics)
        walls = [feature.geometry for feature in inputs.floor_plan if inputs.assumed_degrees]
        if walls and not shapely.intersects(walls, environment.site.outline).any():
            section = "site" if config.site.walls else "radio"
            raise InputError(f"{section}.walls lies wholly outside the site")
    return replace(environment, has_outline=bool(inputs.outline or config.site.width))


def _build(config: ScenarioConfig, inputs: Inputs, diagnostics: Diagnostics) -> Environment:
    crs = inputs.projection.crs or config.site.crs
    section, field = config.site.model_copy(update={"crs": crs}), config.field
    stated = inputs.outline
    if section.width and section.height:
        stated = shapely.box(0, 0, section.width, section.height)
    if heights := _choose_layers(config, inputs, diagnostics):
        section = section.model_copy(update={"layers": heights})
    walls = barriers_among(inputs.floor_plan)
    if inputs.raster:
        from wsnsim.scenario.build.raster_site import lay_raster

        site, layers = lay_raster(inputs, stated, section, diagnostics)
        section = section.model_copy(update={"cell": site.cell})
        site = replace(site, layers=heights)
        return replace(_from_raster(site, section, inputs.raster, layers), walls=walls)
    purpose: GridPurpose = "point sensing" if config.sensing.kind == "point" else "whole field"
    site, section = _build_site(section, stated, inputs, purpose)
    if inputs.replay:
        return replace(_from_replay(site, section, inputs.replay), walls=walls)
    assert isinstance(field, GmrfField)
    steps = field.keyframes_in(config.duration)
    cause, remedy = f"duration = {config.duration:g} s", f"they come {field.cause_of_keyframes}"
    limits.require_at_most(limits.KEYFRAMES, steps, cause, "steps of the field", remedy)
    diagnostics.warnings += [
        f"field.sources[{index}] heats no cell; put it nearer a cell's centre, with a peak above "
        f"field.mean = {field.mean:g}"
        for index, source in enumerate(field.sources)
        if not source.heat(site.centres, field.mean).any()
    ]
    rooms = None
    if field.across_walls < 1:
        rooms = Rooms.enclosed_by(walls, site.outline) if walls else None
        if not rooms or len(rooms) < 2:
            raise InputError(
                f"field.across_walls = {field.across_walls:g}, but no walls divide the site into "
                "rooms; give them as site.walls, or remove the key"
            )
        diagnostics.inferred.append(f"field.across_walls: the walls make {len(rooms):,} rooms")
    named = field.covariates or ()
    followed = followed_covariates(named, inputs.covariates, inputs.projection, site.centres)
    keyframes = partial(field.keyframes, site, config.seed, rooms, covariates=followed)
    parts = site, section, field.unit, keyframes, field.moves, field.plausible
    keyframes_at = keyframes if heights or rooms else None
    return Environment(*parts, walls=walls, covariates=followed, keyframes_at=keyframes_at)


def _choose_layers(
    config: ScenarioConfig, inputs: Inputs, diagnostics: Diagnostics
) -> tuple[float, ...]:
    """Return the heights that are mapped, which on a flat site are none."""
    if not inputs.has_heights:
        return ()
    ceiling, stated = config.site.ceiling, config.site.layers
    tables = filter(
        None, [inputs.replay.nodes if inputs.replay else inputs.nodes, inputs.candidates]
    )
    sensors = [nodes.take(~nodes.has_role("relay") & ~nodes.has_role("base")) for nodes in tables]
    listed_heights = (config.nodes.heights or ()) + config.design.all_heights
    heights = np.append(heights_of(each.positions for each in sensors), listed_heights)
    if ceiling and (heights > ceiling).any():
        diagnostics.warnings.append(
            f"site.ceiling = {ceiling:g} m, but there are sensors up to {heights.max():g} m; "
            "check their unit, or raise it"
        )
    if not len(heights):
        heights = np.append(learnt_heights(inputs.model), heights_of(_positions_in(inputs)))
    key = getattr(config.field, "needs_heights", None)
    if key and not (ceiling or stated or heights.any()):
        raise InputError(
            f"field.{key} needs a site with heights; give site.ceiling, nodes.heights, or a column "
            "z in nodes.file"
        )
    if stated:
        return as_layers(stated)
    # A raster is the same at every height, so one layer shows it all.
    layers = (usual_height(heights),) if inputs.raster else default_layers(heights, ceiling)
    shown = listed([f"{height:g}" for height in layers])
    diagnostics.inferred.append(
        f"site.layers: the map has {counted(len(layers), 'layer')}, at {shown} m"
    )
    return layers


def _positions_in(inputs: Inputs) -> list[Floats]:
    tables = inputs.nodes, inputs.probes, inputs.replay and inputs.replay.nodes, inputs.candidates
    return [inputs.base_point, *(nodes.positions for nodes in tables if nodes)]


def _build_site(
    section: SiteSection, outline: Outline | None, inputs: Inputs, purpose: GridPurpose
) -> tuple[Site, SiteSection]:
    """Return the site, and its section with the defaults filled in."""
    if outline is None and not (inputs.nodes or inputs.candidates):
        outline = shapely.box(0, 0, _DEFAULT_SIDE, _DEFAULT_SIDE)
        section = section.model_copy(update={"width": _DEFAULT_SIDE, "height": _DEFAULT_SIDE})
    site = default_site(outline, np.vstack(_positions_in(inputs)), section.cell, purpose)
    site = replace(site, layers=section.layers or ())
    fitted = {"outline": wkt(site.outline)} if outline is None else {}
    return site, section.model_copy(update={"cell": site.cell, **fitted})


def _from_raster(site: Site, section: SiteSection, raster: Raster, layers: Floats) -> Environment:
    def sample() -> tuple[Floats, Floats]:
        cells = np.random.default_rng(0).permutation(layers.shape[1])[:_SAMPLED_CELLS]
        return site.flat.centres[cells], layers[:, cells]

    def as_log() -> tuple[Floats, Log]:
        points, rows = sample()
        return points, Log.from_rows(raster.seconds, rows, raster.unit)

    seconds = raster.seconds[raster.seconds <= 2 * LONGEST]
    interval = float(np.median(np.diff(seconds))) if len(seconds) > 1 else 0.0
    calendar = Calendar(raster.start) if raster.start else None
    recorded = RecordedField(sample, as_log, float(seconds[-1]), interval, calendar)
    keyframes = lazy_keyframes(
        all_to_ticks(seconds), lambda some: np.tile(layers[some], site.layer_count)
    )
    plausible = layers.min(), layers.max()
    return Environment(site, section, raster.unit, keyframes, len(seconds) > 1, plausible, recorded)


def _from_replay(site: Site, section: SiteSection, replay: Replay) -> Environment:
    log = replay.log
    times = np.union1d(0.0, log.times[log.times <= 2 * LONGEST])
    # A keyframe within each pause is NaN for the sensors whose gap is too long to interpolate.
    pauses = np.flatnonzero(np.diff(times) > 2 * log.interval)
    times = np.union1d(times, (times[pauses] + times[pauses + 1]) / 2)
    times = times[np.unique(all_to_ticks(times), return_index=True)[1]]

    def sample() -> tuple[Floats, Floats]:
        used = [name not in replay.held_out for name in log.ids]
        return replay.nodes.positions[used], log.rows_as_read(_SAMPLED_TIMES)[:, used]

    def in_use() -> tuple[Floats, Log]:
        used = [name not in replay.held_out for name in log.ids]
        return replay.nodes.positions[used], log.select(tuple(compress(log.ids, used)))

    recorded = RecordedField(sample, in_use, float(times[-1]), log.interval, log.calendar)
    keyframes = lazy_keyframes(all_to_ticks(times), lambda some: log.at(times[some]))
    plausible = log.values.min(), log.values.max()
    return Environment(site, section, log.unit, keyframes, len(times) > 1, plausible, recorded)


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
