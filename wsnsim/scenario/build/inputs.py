"""Reads the files that a field's scenario names, and gathers what there is to say of them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from wsnsim._core.arrays import Floats, NodeId
from wsnsim._core.errors import InputError, error_context
from wsnsim._core.format import listed
from wsnsim._core.settings import known_ids
from wsnsim.geometry.heights import at_heights, has_z, heights_of, usual_height
from wsnsim.geometry.nodes import Nodes
from wsnsim.geometry.projection import Projection
from wsnsim.geometry.site import Outline
from wsnsim.io.covariates import CovariateSources, read_covariates
from wsnsim.io.geo.features import Feature
from wsnsim.io.logs.log import Log
from wsnsim.io.rasters.raster import Raster
from wsnsim.io.rasters.reading import read_raster
from wsnsim.io.text import InputFile
from wsnsim.results.model import Model, parse_model
from wsnsim.scenario.build.site import LoadedSite, SiteFile, load_site
from wsnsim.scenario.build.stored_model import learnt_heights, project_model, with_heights
from wsnsim.scenario.loading import Scenario
from wsnsim.scenario.schema.config import ScenarioConfig
from wsnsim.scenario.schema.field import RasterField, ReplayField


@dataclass
class Diagnostics:
    """Notes and warnings that are gathered while a scenario is built, and issued if it is valid."""

    inferred: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def add(self, key: str, reading: Any) -> None:
        """Keep what a reader had to say of the file that `key` names."""
        self.inferred += [f"{key}: {line}" for line in getattr(reading, "inferred", ())]
        self.warnings += [f"{key}: {line}" for line in getattr(reading, "warnings", ())]


@dataclass(frozen=True)
class Replay:
    """The log of the sensors that have both a position and readings."""

    log: Log
    nodes: Nodes
    """In the order of the log's ids."""
    held_out: frozenset[NodeId]


@dataclass(frozen=True)
class Inputs:
    """What the files hold. All but the raster is in the projection's metres."""

    projection: Projection
    outline: Outline | None
    nodes: Nodes | None
    """Without any that are held out."""
    probes: Nodes | None
    raster: Raster | None
    replay: Replay | None
    model: Model | None
    covariates: CovariateSources
    floor_plan: tuple[Feature, ...]
    features: tuple[Feature, ...]
    """All that the files of the outline and of the walls hold."""
    candidates: Nodes | None
    candidates_lack_z: bool
    """Whether their file gives them no height, whichever they have been given since."""
    base_point: Floats
    """The point of `design.base` as one row, or no row if that is not a point."""
    has_heights: bool
    """Whether all the points have a z."""
    level: float | None
    """On a flat site, the one z that its files give to all points, if they give any."""
    assumed_degrees: bool
    """Whether the outline or the walls are in degrees only because they are GeoJSON."""


def read_inputs(scenario: Scenario, diagnostics: Diagnostics) -> Inputs:
    """Read every file, and project each once."""
    config, field = scenario.sections, scenario.sections.field
    model = raster = replay = None
    if file := scenario.file("prior.file"):
        with error_context(f"prior.file = {file.path}"):
            model = parse_model(file.content)
    if isinstance(field, RasterField) and (file := scenario.file("field.file")):
        with error_context(f"field.file = {file.path}"):
            raster = read_raster(file, field, scenario.file("field.prj"))
        diagnostics.add("field.file", raster)

    def source(key: str, text: str | None = None) -> SiteFile | None:
        content = scenario.file(key) or text
        return None if content is None else SiteFile(key, content)

    tables = {"nodes.file": config.nodes.columns, "record.probes": config.record.columns}
    if not (among_nodes := lists_its_nodes(scenario)):
        tables["design.candidates"] = config.design.columns
    crs = config.site.crs or (model.crs if model else None)
    stated = _stated_heights(config, model)
    site = load_site(
        [SiteFile(key, file, tables[key]) for key in tables if (file := scenario.file(key))],
        source("site.outline", config.site.outline),
        source("site.walls", config.site.walls) or source("radio.walls", config.radio.floor_plan),
        crs=crs,
        raster=raster,
        has_size=bool(config.site.width),
        guess_degrees=bool(config.site.guess_degrees),
        has_heights=stated is not None,
        default_height=stated or 0.0,
    )
    positions = [nodes.positions for nodes in site.nodes.values()]
    base_point = config.design.base_point(site.projection)
    if has_heights := stated is not None or any(map(has_z, positions)):
        heights = heights_of(positions)
        base_point = at_heights(base_point, usual_height(heights) if len(heights) else stated or 0)
    taken_at_one_height = "design.candidates: it has no column z"
    diagnostics.inferred += [
        line
        for line in site.inferred
        if not (config.design.heights and line.startswith(taken_at_one_height))
    ]
    diagnostics.warnings += site.warnings
    if site.projection.crs and not config.site.crs:
        diagnostics.inferred.append(f"site.crs: x and y are metres in {site.projection.crs}")
    nodes = site.nodes.get("nodes.file")
    if isinstance(field, ReplayField):
        replay, nodes = _read_replay(field, scenario.files["field.file"], site, diagnostics)
    with error_context("prior.covariates"):
        rasters, listings = scenario.files.get("prior.covariates", ()), list(site.nodes.values())
        covariates = read_covariates(config.prior.covariates, rasters, listings)
    diagnostics.add("prior.covariates", covariates)
    model = model and project_model(model, site.projection, stated=bool(crs))
    if model and has_heights:
        model = with_heights(model, np.vstack(positions or [np.array([0.0, 0.0, stated or 0.0])]))
    return Inputs(
        projection=site.projection,
        outline=site.outline,
        nodes=nodes,
        probes=site.nodes.get("record.probes"),
        raster=raster,
        replay=replay,
        model=model,
        covariates=covariates,
        floor_plan=site.walls,
        candidates=site.nodes.get("nodes.file" if among_nodes else "design.candidates"),
        candidates_lack_z="design.candidates" in site.without_z,
        features=site.features,
        base_point=base_point,
        has_heights=has_heights,
        level=site.level,
        assumed_degrees=site.assumed_degrees,
    )


def _stated_heights(config: ScenarioConfig, model: Model | None) -> float | None:
    """Return a height in the midst of those that the keys or the model have, if they have any."""
    site, learnt = config.site, learnt_heights(model)
    if site.ceiling:
        return site.ceiling / 2
    if heights := site.layers or config.nodes.heights or config.design.all_heights or tuple(learnt):
        return usual_height(np.array(heights))
    is_raised = getattr(config.design.base, "z", None) is not None
    return 0.0 if is_raised or getattr(config.field, "needs_heights", None) else None


def lists_its_nodes(scenario: Scenario) -> bool:
    """Say whether `design.candidates` is `nodes.file`, or a copy of it."""
    nodes, candidates = scenario.file("nodes.file"), scenario.file("design.candidates")
    return bool(nodes and candidates and nodes.digest == candidates.digest)


def _read_replay(
    field: ReplayField, files: Sequence[InputFile], site: LoadedSite, diagnostics: Diagnostics
) -> tuple[Replay, Nodes]:
    """Return the replay, and the nodes of its network. One with no readings only relays."""
    from wsnsim.estimation.quality_control import screen
    from wsnsim.io.logs.reading import read_log

    if (nodes := site.nodes.get("nodes.file")) is None:
        raise InputError('field.kind = "replay" needs the sensors\' positions; give nodes.file')
    places = _with_held_out_probes(nodes, field, site)
    held_out = frozenset(known_ids(field.holdout, "field.holdout", places.ids))
    with error_context("field.file"):
        reading = read_log(files, field, places.ids, screen=screen)
    diagnostics.add("field.file", reading)
    log = reading.log.select(places.ids)
    logged = places.take(np.unique(log.sensor))
    if silent := [name for name in places.ids if name in held_out and name not in logged]:
        raise InputError(f"field.holdout: the log has no readings for {listed(silent)}; list fewer")
    if held_out.issuperset(logged.ids):
        raise InputError("field.holdout leaves no sensor with readings in the network; list fewer")
    roles = tuple(
        "relay" if role == "sensor" and name not in logged else role
        for name, role in zip(nodes.ids, nodes.all_roles, strict=True)
    )
    network = replace(nodes, roles=roles).take([name not in held_out for name in nodes.ids])
    return Replay(log.select(logged.ids), logged, held_out), network


def _with_held_out_probes(nodes: Nodes, field: ReplayField, site: LoadedSite) -> Nodes:
    """Return `nodes`, and then the held-out sensors whose positions are among the probes alone."""
    missing = set(map(str, field.holdout)) - set(map(str, nodes.ids))
    if missing and "record.probes" in site.without_ids:
        raise InputError(
            f"field.holdout names {listed(sorted(missing), 5)}, which nodes.file lacks, and "
            "record.probes has no ids to find them by; give it a column headed id"
        )
    probes = site.nodes.get("record.probes", nodes)
    probes = probes.take([str(name) in missing for name in probes.ids])
    return Nodes(nodes.ids + probes.ids, np.vstack([nodes.positions, probes.positions]))
