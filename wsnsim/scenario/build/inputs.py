"""Reads the files that a field's scenario names, and brings them into one frame."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import shapely

from wsnsim._core.arrays import Floats, NodeId
from wsnsim._core.errors import InputError, error_context
from wsnsim._core.format import as_typed, listed
from wsnsim._core.per_node import known_ids
from wsnsim.geometry.degrees import DEGREES, Unnamed, means_metres
from wsnsim.geometry.projection import Projection
from wsnsim.geometry.site import Outline, require_valid
from wsnsim.io.geo.outline import Feature, read_outline, suggesting_metres
from wsnsim.io.geo.positions import Positions, read_positions
from wsnsim.io.logs.id_matching import match_ids
from wsnsim.io.logs.log import Log
from wsnsim.io.rasters.raster import Raster, read_raster
from wsnsim.io.text import InputFile
from wsnsim.results.model import Model, parse_model
from wsnsim.scenario.build.diagnostics import Diagnostics
from wsnsim.scenario.loading import Scenario
from wsnsim.scenario.schema.field import RasterField, ReplayField


@dataclass(frozen=True)
class Replay:
    """A log of the places that have both a position and readings, in their order."""

    log: Log
    points: Floats
    held_out: frozenset[NodeId]


@dataclass(frozen=True)
class Inputs:
    """What the files hold. All but the raster is in the frame's metres."""

    frame: Projection
    outline: Outline | None
    nodes: Positions | None
    """Without any that are held out."""
    probes: Positions | None
    raster: Raster | None
    replay: Replay | None
    model: Model | None
    floor_plan: tuple[Feature, ...]
    candidates: Positions | None
    station: Floats
    """The point of `design.base`, if it is one."""
    assumed: bool = False
    """Whether the outline or the walls are in degrees only because they are GeoJSON."""


def read_inputs(scenario: Scenario, remarks: Diagnostics) -> Inputs:
    """Read every file, and project each once."""
    sections, keys = scenario.sections, scenario.sections.field

    def read(key: str, reader: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        if (file := scenario.file(key)) is None:
            return None
        with error_context(f"{key} = {file.path}"):
            found = reader(file, *arguments, **options)
        remarks.add(key, found)
        return found

    def read_shape(key: str, text: str | None, **options: Any) -> Any:
        if text is None or scenario.file(key):
            return read(key, read_outline, **options)
        with error_context(f"{key} = {as_typed(text)}"):
            remarks.add(key, found := read_outline(text, **options))
        return found

    site, walls = sections.site, getattr(sections.radio, "walls", None) or None
    in_metres = means_metres(site.crs)
    unnamed: Unnamed = "metres" if in_metres else "guess" if site.guess_degrees else "degrees"
    model = read("prior.file", _read_model)
    raster = None
    if isinstance(keys, RasterField):
        raster = read("field.file", read_raster, keys, scenario.file("field.prj"))
    plan = read_shape("site.outline", site.outline, unnamed=unnamed)
    on_earth = not in_metres and bool(site.crs or _any_placed(model, raster, plan))
    # A site that is given in plain metres says that what lies on it is in those too.
    on_site: Unnamed = unnamed if in_metres or on_earth else "guess"
    floor = read_shape("radio.walls", walls, enclosing=False, unnamed=on_site)
    options = {
        "prefer_degrees": on_earth or _any_placed(floor),
        "unnamed": on_site if plan or site.width or raster else unnamed,
    }
    nodes = read("nodes.file", read_positions, sections.nodes.columns, **options)
    probes = read("record.probes", read_positions, sections.record.columns, **options)
    candidates = nodes
    if not lists_its_nodes(scenario):
        candidates = read("design.candidates", read_positions, sections.design.columns, **options)
    if on_site != unnamed and _any_placed(nodes, probes, candidates) and not _any_placed(floor):
        floor = read_shape("radio.walls", walls, enclosing=False, unnamed=unnamed)
    assumed = any(shape and shape.assumed for shape in (plan, floor))

    located = {
        "site.outline": plan and (plan.crs, shapely.get_coordinates(plan.shape)),
        "radio.walls": floor and (floor.crs, shapely.get_coordinates(floor.shape)),
        "nodes.file": nodes and (nodes.crs, nodes.points),
        "record.probes": probes and (probes.crs, probes.points),
        "design.candidates": candidates and (candidates.crs, candidates.points),
    }
    stated = site.crs or (model and model.crs)
    # Only the site has to be flat, and not all of a raster that it is a part of.
    is_placed = (plan and plan.crs) or (stated and not in_metres and (plan or site.width))
    if raster and raster.x is not None and not (raster.crs and is_placed):
        located["field.file"] = raster.crs, _corners(raster)
    with suggesting_metres(assumed):
        frame = Projection.choose(stated, {key: place for key, place in located.items() if place})
    if site.guess_degrees and not in_metres:
        frame = replace(frame, unnamed="guess")
    if frame.crs and not sections.site.crs:
        remarks.inferred.append(f"site.crs: x and y are metres in {frame.crs}")
    nodes, probes, candidates = (
        places and replace(places, points=frame.project(places.points, places.crs), crs=frame.crs)
        for places in (nodes, probes, candidates)
    )
    outline = plan and frame.project_shape(plan.shape, plan.crs)
    if outline is not None:
        file = scenario.file("site.outline")
        with error_context(
            f"site.outline = {file.path if file else as_typed(sections.site.outline)}"
        ):
            require_valid(outline)
    replay = None
    if isinstance(keys, ReplayField):
        replay, nodes = _replay(keys, scenario.files["field.file"], nodes, probes, remarks)
    features = tuple(
        Feature(frame.project_shape(feature.geometry, floor.crs), feature.type)
        for feature in (floor.features if floor else ())
    )
    model = model and model_in(frame, model, stated=bool(stated))
    station = sections.design.base_point(frame)
    return Inputs(
        frame, outline, nodes, probes, raster, replay, model, features, candidates, station, assumed
    )


def lists_its_nodes(scenario: Scenario) -> bool:
    """Say whether `design.candidates` is `nodes.file`, or a copy of it."""
    nodes, candidates = scenario.file("nodes.file"), scenario.file("design.candidates")
    return bool(nodes and candidates and nodes.content == candidates.content)


def _any_placed(*parts: Any) -> bool:
    return any(part and part.crs for part in parts)


def _read_model(file: InputFile) -> Model:
    return parse_model(file.content)


def _corners(raster: Raster) -> Floats:
    assert raster.x is not None and raster.y is not None
    if raster.crs == DEGREES and np.ptp(raster.x) > 90:  # whose corners may be close, at the poles
        raise InputError(
            f"field.file spans {np.ptp(raster.x):.0f}° of longitude, which no flat map holds; give "
            "the outline of a smaller site, in longitude and latitude, as site.outline"
        )
    return np.array([(x, y) for x in raster.x[[0, -1]] for y in raster.y[[0, -1]]])


def model_in(frame: Projection, model: Model, *, stated: bool) -> Model:
    """Return the model with its places in `frame`. Plain metres are in one that was `stated`."""
    if model.places is None or frame.crs in (None, model.crs):
        return model
    if model.crs is None and not stated:
        raise InputError(
            "the model has its places in plain metres, and the site is tied to the Earth; name the "
            "system of those metres (--crs, or site.crs), or calibrate with these positions"
        )
    points = frame.project(np.array(model.places.points), model.crs).tolist()
    return model.model_copy(update={"places": model.places.model_copy(update={"points": points})})


def _replay(
    keys: ReplayField,
    files: Sequence[InputFile],
    nodes: Positions | None,
    probes: Positions | None,
    remarks: Diagnostics,
) -> tuple[Replay, Positions]:
    """Return the replay, and the nodes of its network. One with no readings only relays."""
    from wsnsim.io.logs.reading import read_log

    if nodes is None:
        raise InputError('field.kind = "replay" needs the sensors\' positions; give nodes.file')
    with error_context("field.file"):
        remarks.add("field.file", reading := read_log(files, keys))
    # A held-out sensor may have its position among the probes alone.
    places = dict(zip(nodes.ids, nodes.points, strict=True))
    missing = set(map(str, keys.holdout)) - set(map(str, places))
    if missing and probes and probes.numbered:
        raise InputError(
            f"field.holdout names {listed(sorted(missing), 5)}, which nodes.file lacks, and "
            "record.probes has no ids to find them by; give it a column headed id"
        )
    for name, point in zip(probes.ids, probes.points, strict=True) if probes else ():
        if str(name) in missing:
            places[name] = point
    held_out = frozenset(known_ids(keys.holdout, "field.holdout", list(places)))
    with error_context("field.file and nodes.file"):
        log, warnings = match_ids(reading.log, tuple(places))
    remarks.warnings += warnings

    logged = tuple(log.ids[index] for index in np.unique(log.sensor))
    if silent := held_out.difference(logged):
        names = listed([name for name in places if name in silent])
        raise InputError(
            f"field.holdout: the log has no readings for {names}; remove from the list"
        )
    if held_out.issuperset(logged):
        raise InputError("field.holdout leaves no sensor with readings in the network; list fewer")
    roles = nodes.roles or ("sensor",) * len(nodes.ids)
    kept, heard = [k for k, name in enumerate(nodes.ids) if name not in held_out], set(logged)
    network = Positions(
        tuple(nodes.ids[k] for k in kept),
        nodes.points[kept],
        nodes.crs,
        tuple(
            "relay" if roles[k] == "sensor" and nodes.ids[k] not in heard else roles[k]
            for k in kept
        ),
    )
    return Replay(log.of(logged), np.array([places[name] for name in logged]), held_out), network
