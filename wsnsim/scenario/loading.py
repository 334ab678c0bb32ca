"""From a file, a bundled name or a mapping to a validated scenario."""

import hashlib
import os
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any

from wsnsim._core.errors import InputError, error_context
from wsnsim._core.format import counted, listed
from wsnsim._core.settings import Settings, parse_settings
from wsnsim.engine.interface import Protocol
from wsnsim.field.sensing.linear_model import LinearModel
from wsnsim.io.covariates import raster_paths
from wsnsim.io.geo.features import is_geojson, is_wkt
from wsnsim.io.geo.gis import read_with_sides
from wsnsim.io.ids import as_ids
from wsnsim.io.npz import pack
from wsnsim.io.rasters.raster import prj_beside
from wsnsim.io.text import InputFile
from wsnsim.results.model import MODEL, Model
from wsnsim.results.plan import SUMMARY
from wsnsim.results.runs.folder import DATA, INPUTS, SCENARIO
from wsnsim.results.storage.versions import FORMAT, migrate
from wsnsim.results.survey import SURVEY, Survey
from wsnsim.results.sweeps.journal import MANIFEST
from wsnsim.scenario.bundled import bundled_files
from wsnsim.scenario.names import find_scenario
from wsnsim.scenario.overrides import Table, override, plain, resolve_paths
from wsnsim.scenario.plugins import find_protocol, protocol_in, protocol_name
from wsnsim.scenario.schema.config import (
    FILE_KEYS,
    ScenarioConfig,
    require_known_format,
    scenario_errors,
    usual_protocol,
)
from wsnsim.scenario.schema.design import AREA_KEYS
from wsnsim.scenario.schema.faults import EPISODE_KEYS, Episode
from wsnsim.scenario.schema.field import RasterField

IN_MEMORY = Path("<memory>")
"""Where the file of a model that was passed as an object is said to be."""


@dataclass(frozen=True, repr=False)
class Scenario:
    """A validated scenario, with the files that it names. It never changes.

    Get one from `load_scenario`, and give it to any function that takes a scenario. It has no
    public attributes.

    Examples
    --------
    >>> scenario = wsnsim.load_scenario("paper-field", {"nodes.count": 250})
    >>> wsnsim.check(scenario).nodes
    250
    """

    origin: str
    """What messages call it."""
    path: Path | None
    """Its file, if it came from one."""
    given: Table
    """Its keys as written, overrides included."""
    sections: ScenarioConfig
    kind: str
    """The name of its protocol."""
    protocol: type[Protocol]
    protocol_settings: Settings
    files: Mapping[str, Sequence[InputFile]]
    """By the key that names them. Only a log has more than one."""
    notes: tuple[str, ...]
    """Warnings of keys that an override has dropped."""
    inferred: tuple[str, ...]
    """Notes of keys that were worked out from a graph, or kept from an earlier format."""

    def __repr__(self) -> str:
        return f"<Scenario {self.origin}>"

    def file(self, key: str) -> InputFile | None:
        """Return the file that `key` names, if it names one."""
        return self.files[key][0] if key in self.files else None

    def area_of(self, episode: Episode) -> InputFile | str:
        """Return the file that an episode names as its area, or else the text of that."""
        files = {str(it.path): it for key in EPISODE_KEYS for it in self.files.get(key, ())}
        return files[episode.file] if episode.file else str(episode.area)

    def with_keys(self, changes: Mapping[str, Any]) -> "Scenario":
        """Return a copy whose `sections` have other values, by dotted or top-level key."""
        return replace(self, sections=self.sections.with_keys(changes))

    def __reduce__(self) -> tuple[Any, ...]:
        # A protocol's own file is in `files`, since another process could not import it.
        protocol = None if self.file("protocol.kind") else self.protocol
        return _unpickle, (vars(self) | {"protocol": protocol, "protocol_settings": None},)


def _unpickle(fields: dict[str, Any]) -> Scenario:
    bare = Scenario(**fields)
    file = bare.file("protocol.kind")
    protocol = protocol_in(file, bare.kind) if file else bare.protocol
    keys = {key: value for key, value in bare.sections.protocol.items() if key != "kind"}
    settings = parse_settings(protocol.Settings, keys, "protocol")
    return replace(bare, protocol=protocol, protocol_settings=settings)


Source = Scenario | str | os.PathLike[str] | Mapping[str, Any]


def load(
    source: Source,
    overrides: Mapping[str, Any] | None = None,
    *,
    known: Iterable[InputFile] = (),
    modules: Sequence[Path] = (),
) -> Scenario:
    """Read and validate a scenario. Paths in `overrides` start from the current folder.

    The `known` files are not read again. A protocol is also looked for in the folders `modules`.
    """
    if isinstance(source, Scenario) and not overrides:
        return source
    loaded = [*known, *chain(*source.files.values() if isinstance(source, Scenario) else ())]
    origin, path, table = read_source(source, bundled_files(), loaded)
    folder = path.parent if path else Path.cwd()
    folders = [folder, folder / INPUTS, *modules, Path.cwd()]
    with scenario_errors(origin):
        if path and not table:
            raise InputError(
                "the file is empty, or has only comments; write a scenario with `wsnsim new NAME`, "
                "or add a key such as seed = 1 to run with the defaults"
            )
        resolve_paths(table, folder)
        written = table.get("format")
        table = _upgrade(table, path)
        notes = override(
            table,
            overrides or {},
            lambda kind: find_protocol(kind, folders, loaded)[0].Settings.model_fields,
        )
        is_format_1 = 1 in (written, table.get("format"))  # an override may state a format too
        table = _upgrade(table)
        loaded += _models_to_files(table)
        inferred = _graph_to_edges(table) + (_keep_propagation(table) if is_format_1 else ())
        if is_format_1:
            _keep_energy(table)
        resolve_paths(table, Path.cwd())
        sections = _with_prj(parse_settings(ScenarioConfig, table))
        keys = dict(sections.protocol)
        is_point = sections.sensing.kind == "point"
        kind = keys.pop("kind", usual_protocol(keys, sections.sensing.kind, type(sections.radio)))
        protocol, module = find_protocol(kind, folders, loaded)
        settings = parse_settings(protocol.Settings, keys, "protocol")
        kind = protocol_name(kind)
        _require_compatible(kind, protocol, settings, is_point)
        files = _read_files(sections, loaded) | ({"protocol.kind": [module]} if module else {})
    if is_format_1:  # for an override that chooses the radio later
        table["format"] = 1
    return Scenario(origin, path, table, sections, kind, protocol, settings, files, notes, inferred)


def read_source(
    source: Source, bundled: Mapping[str, Path], known: Iterable[InputFile] = ()
) -> tuple[str, Path | None, Table]:
    """Return what messages call a source, its file if it has one, and its keys as written."""
    if isinstance(source, Scenario):
        return source.origin, source.path, plain(source.given)
    if isinstance(source, Mapping):
        return "scenario", None, plain(source)
    if not isinstance(source, str | os.PathLike):
        raise InputError(
            f"a {type(source).__name__} is not a scenario; give a file, a name or a dictionary. "
            "For a plan or a run, save it and give its folder"
        )
    file = next((each for each in known if each.path == source), None)
    origin, path = (str(source), file.path) if file else find_scenario(os.fspath(source), bundled)
    with error_context(origin):
        text = (file or InputFile.read(path)).text()
        try:
            return origin, path.absolute(), tomllib.loads(text)
        except (ValueError, RecursionError) as error:
            hint = "; put a Windows path in 'single quotes'" if "\\" in text else ""
            hint += "; replace its no-break spaces with plain ones" if "\xa0" in text else ""
            raise InputError(f"it is not valid TOML: {error}; correct that line{hint}") from None


def _with_prj(sections: ScenarioConfig) -> ScenarioConfig:
    """Name the .prj beside a raster, so that it is read and copied as any other input is."""
    field = sections.field
    if not isinstance(field, RasterField) or field.crs or field.prj:
        return sections
    prj = prj_beside(Path(field.file))
    return sections.with_files({"field.prj": [str(prj)]}) if prj else sections


def _require_compatible(kind: str, protocol: type[Protocol], settings: Any, is_point: bool) -> None:
    if protocol.needs_thermometers and not is_point:
        raise InputError(f'protocol.kind = "{kind}" needs thermometers; set sensing.kind = "point"')
    if is_point and getattr(settings, "covariance", None) == "estimated":
        raise InputError(
            'protocol.covariance = "estimated" is not for thermometers; remove it, and give '
            "sensing.noise"
        )


def _read_files(
    sections: ScenarioConfig, loaded: Iterable[InputFile]
) -> dict[str, list[InputFile]]:
    """Read the files that the keys name, but for those already `loaded`."""
    files: dict[str, list[InputFile]] = {}
    known = {file.path: file for file in loaded}
    for key in FILE_KEYS:
        for path in _paths(sections, key):
            with error_context(f"{key} = {path}"):
                files.setdefault(key, []).append(known.get(path) or read_with_sides(path))
    return files


def _paths(sections: ScenarioConfig, key: str) -> list[Path]:
    name, value = key.partition(".")[2], sections.value(key)
    if key == "field.file" and sections.field.kind == "replay":
        from wsnsim.io.logs.reading import log_paths

        with error_context(key):
            return log_paths([value] if isinstance(value, str) else value)
    if key == "prior.covariates":
        with error_context(key):
            return raster_paths(value)
    if key in EPISODE_KEYS:
        return list(map(Path, sections.faults.files(name)))
    if key in AREA_KEYS:
        return [Path(area) for area in sections.design.areas(name) if not is_wkt(area)]
    if not isinstance(value, str) or (name in {"outline", "walls"} and is_wkt(value)):
        return []
    inner = {"prior.file": MODEL, "radio.survey": SURVEY}.get(key)
    return [Path(value, inner) if inner and os.path.isdir(value) else Path(value)]  # noqa: PTH112


def input_paths(scenario: Scenario) -> list[Path]:
    """Return the scenario's own file, and those that it names."""
    named = [part.path for file in chain(*scenario.files.values()) for part in file.on_disk]
    return [scenario.path, *named] if scenario.path else named


def _upgrade(table: Table, path: Path | None = None) -> Table:
    """Return a scenario's keys in the current format. One that states no format is current.

    One that wsnsim stored at `path` with a run, a plan or a sweep goes on meaning what it did.
    """
    table = {"format": FORMAT} | table
    require_known_format(table["format"])
    return migrate("it", table, {1: _keep_guessing_degrees} if path and _is_stored(path) else {})


def _is_stored(path: Path) -> bool:
    folder = path.resolve().parent
    outputs = folder / DATA, folder / SUMMARY, folder.parent.parent / MANIFEST
    return path.name == SCENARIO and any(map(os.path.isfile, outputs))


def _keep_guessing_degrees(table: Table) -> Table:
    """Format 1 told the degrees of GeoJSON from metres by their size."""
    site = table.get("site", {})
    if isinstance(site, dict) and _may_name_geojson(table):
        return table | {"site": {"guess_degrees": True} | site}
    return table


def _keep_propagation(table: Table) -> tuple[str, ...]:
    """State the figures that format 1 gave to 802.15.4, and return a note of them."""
    radio = table.get("radio")
    if not isinstance(radio, dict) or radio.get("kind") != "802.15.4":
        return ()
    if radio.keys() & {"environment", "survey"}:
        return ()
    figures = {"path_loss_1m": 40.07, "path_loss_exponent": 3.0, "shadowing": 0.0}
    table["radio"] = figures | radio
    kept = listed([f"{key} = {table['radio'][key]}" for key in figures])
    return (
        f"format = 1, so [radio] keeps its old propagation: {kept}. Real links are often worse; "
        "see radio.environment and radio.survey",
    )


def _keep_energy(table: Table) -> None:
    """Format 1 charged for the radio's time alone, and its batteries did not age."""
    if not isinstance(energy := table.get("energy", {}), dict):
        return
    old: Table = {"wake_charge": 0.0, "compute_charge": 0.0}
    old |= {} if "thermometer" in energy else {"sense_charge": 0.0}
    old |= {} if "cell" in energy else {"self_discharge": 0.0}
    if energy.get("profile") == "nrf52840":
        old["send_current"] = [[0.0, 6.4], [8.0, 16.4]]
    table["energy"] = old | energy


def _may_name_geojson(value: Any, key: str = "") -> bool:
    if isinstance(value, dict):
        return any(_may_name_geojson(member, name) for name, member in value.items())
    if isinstance(value, list):
        return any(_may_name_geojson(member, key) for member in value)
    if key not in ("outline", "walls", "no_mount", "area") or not isinstance(value, str):
        return False
    return is_geojson(value) or INPUTS in Path(value).parts  # a stored copy, not a user's own file


def _models_to_files(table: Table) -> list[InputFile]:
    """Replace a model or a survey that is given as an object by a file, and return those."""
    sensing, prior, files = table.get("sensing"), table.get("prior"), []
    if isinstance(sensing, dict) and isinstance(sensing.get("model"), LinearModel):
        files.append(_in_memory("model.npz", pack(sensing["model"].to_arrays())))
        sensing["model"] = str(files[-1].path)
    if isinstance(prior, dict) and isinstance(prior.get("file"), Model):
        files.append(_in_memory(MODEL, prior["file"].to_json()))
        prior["file"] = str(files[-1].path)
    if isinstance(radio := table.get("radio"), dict) and isinstance(radio.get("survey"), Survey):
        files.append(_in_memory(SURVEY, radio["survey"].to_json()))
        radio["survey"] = str(files[-1].path)
    return files


def _in_memory(name: str, content: bytes) -> InputFile:
    folder = IN_MEMORY / hashlib.sha256(content).hexdigest()[:8]
    return InputFile((folder / name).absolute(), content)


def _graph_to_edges(table: Table) -> tuple[str, ...]:
    """Replace a networkx graph at `radio.edges` by its edges, and name the nodes after its own.

    Return a note if that changes their number.
    """
    radio, nodes = table.get("radio"), table.get("nodes", {})
    graph = radio.get("edges") if isinstance(radio, dict) and isinstance(nodes, dict) else None
    if radio is None or graph is None or not hasattr(graph, "is_directed"):
        return ()
    ids = dict(zip(graph, as_ids(graph), strict=True))
    if not ids or len(set(ids.values())) < len(ids):
        raise InputError("radio.edges has no nodes, or two whose labels print alike; relabel them")
    radio["edges"] = [[ids[first], ids[second]] for first, second in graph.edges()]
    radio["directed"] = graph.is_directed()
    names = list(ids.values())
    count = nodes.pop("count", len(names))
    if not (isinstance(nodes.get("ids"), list) and {*map(str, nodes["ids"])} == {*map(str, names)}):
        nodes["ids"] = sorted(names) if isinstance(names[0], int) else names
    table["nodes"] = nodes
    note = f"the graph's {counted(len(names), 'node')} take the place of nodes.count"
    return () if count == len(names) else (note,)
