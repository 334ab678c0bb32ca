"""From a file, a bundled name or a mapping to a validated scenario."""

import os
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from wsnsim.base.errors import InputError, blaming
from wsnsim.base.settings import Settings
from wsnsim.base.wording import suggestion
from wsnsim.engine.protocol import Protocol
from wsnsim.formats.outline import is_wkt
from wsnsim.formats.text import InputFile
from wsnsim.results.folder import INPUTS, SCENARIO
from wsnsim.scenario.bundled import bundled_files
from wsnsim.scenario.objects import spell_out_graph, store_model
from wsnsim.scenario.overrides import Table, anchor_files, override, plain
from wsnsim.scenario.plugins import find_protocol, name_of
from wsnsim.scenario.sections import FILE_KEYS, FORMAT, Sections, require_known_format
from wsnsim.scenario.validation import validated


@dataclass(frozen=True, repr=False)
class Scenario:
    """A validated scenario, with the files that it names. It never changes.

    Get one from `load_scenario`, and give it to `run`, `check` or `load_scenario` again.
    """

    origin: str
    """What messages call it."""
    path: Path | None
    """Its file, if it came from one."""
    given: Table
    """Its keys as written, overrides included."""
    sections: Sections
    kind: str
    protocol: type[Protocol]
    protocol_settings: Settings
    files: Mapping[str, InputFile]
    """By the key that names each."""
    notes: tuple[str, ...]

    def __repr__(self) -> str:
        return f"<Scenario {self.origin}>"


Source = Scenario | str | os.PathLike[str] | Mapping[str, Any]


def load(source: Source, overrides: Mapping[str, Any] | None = None) -> Scenario:
    """Read and validate a scenario. Paths in `overrides` start from the current folder."""
    if isinstance(source, Scenario) and not overrides:
        return source
    origin, path, table = _opened(source)
    folder = path.parent if path else Path.cwd()
    held = [*source.files.values()] if isinstance(source, Scenario) else []
    folders = [folder, folder / INPUTS, Path.cwd()]
    with blaming(origin):
        require_known_format(table.get("format", FORMAT))
        anchor_files(table, folder)
        notes = override(
            table,
            overrides or {},
            lambda kind: find_protocol(kind, folders)[0].Settings.model_fields,
        )
        require_known_format(table.get("format", FORMAT))
        held += store_model(table)
        spell_out_graph(table)
        anchor_files(table, Path.cwd())
        sections = validated(Sections, table)
        keys = dict(sections.protocol)
        kind = keys.pop("kind", "sgn")
        protocol, module = find_protocol(kind, folders)
        settings = validated(protocol.Settings, keys, "protocol")
        files = _named_files(sections, held) | ({"protocol.kind": module} if module else {})
    return Scenario(
        origin, path, table, sections, name_of(kind), protocol, settings, files, tuple(notes)
    )


def _opened(source: Source) -> tuple[str, Path | None, Table]:
    if isinstance(source, Scenario):
        return source.origin, source.path, plain(source.given)
    if isinstance(source, Mapping):
        return "scenario", None, plain(source)
    origin, bundled = os.fspath(source), bundled_files()
    path = Path(os.path.expanduser(origin))  # noqa: PTH111
    with blaming(origin):
        if not os.path.isfile(path):  # noqa: PTH113  (Path's raises on a name that is too long)
            if origin in bundled:
                path = bundled[origin]
            elif os.path.isfile(f"{origin}.toml"):  # noqa: PTH113
                origin += ".toml"
                path = Path(origin)
            elif os.path.isfile(path / SCENARIO):  # noqa: PTH113
                path /= SCENARIO
            elif not os.path.exists(path):  # noqa: PTH110
                remedy = suggestion(path.stem, bundled)
                raise InputError(
                    f"there is no such file or bundled scenario; check the path, or {remedy}"
                )
        text = InputFile.read(path).text()
        try:
            return origin, path.absolute(), tomllib.loads(text)
        except (ValueError, RecursionError) as error:
            hint = "; put a Windows path in 'single quotes'" if "\\" in text else ""
            hint += "; replace its no-break spaces with plain ones" if "\xa0" in text else ""
            raise InputError(f"it is not valid TOML: {error}; correct that line{hint}") from None


def _named_files(sections: Sections, held: Iterable[InputFile]) -> dict[str, InputFile]:
    """Read the files that the keys name, but for those already `held`."""
    files, known = {}, {file.path: file for file in held}
    for key in FILE_KEYS:
        section, name = key.split(".")
        path = getattr(getattr(sections, section), name, None)
        if isinstance(path, str) and not is_wkt(path):
            with blaming(f"{key} = {path}"):
                files[key] = known.get(Path(path)) or InputFile.read(Path(path))
    return files
