"""A scenario whose text is being edited, and need not be on disk or valid yet."""

from collections.abc import Mapping
from itertools import chain
from pathlib import Path
from typing import Any

from wsnsim._core.errors import error_context
from wsnsim.io.text import InputFile
from wsnsim.results.storage.versions import FORMAT
from wsnsim.scenario.editing import edit
from wsnsim.scenario.loading import Scenario, load, read_source


def read_draft(path: Path, content: bytes) -> dict[str, Any]:
    """Return the keys of a scenario as they are written, without validating them."""
    return read_source(path, {}, [InputFile(path, content)])[2]


def edit_draft(
    path: Path, content: bytes, changes: Mapping[str, Any]
) -> tuple[bytes, tuple[str, ...]]:
    """Return a scenario with changed keys, and notes on the keys that those displaced."""
    read_draft(path, content)
    with error_context(str(path)):
        text, notes = edit(InputFile(path, content).text() if content else "", changes, path.parent)
    return (text.replace("\n", "\r\n") if b"\r\n" in content else text).encode(), notes


def load_draft(
    path: Path, contents: Mapping[Path, bytes], earlier: Scenario | None = None
) -> Scenario:
    """Validate the scenario at `path` as if the files had these `contents`.

    Other files that an `earlier` scenario has read are not read again.
    """
    read = chain(*earlier.files.values()) if earlier else ()
    kept = [file for file in read if all(part.path not in contents for part in file.on_disk)]
    return load(path, known=[*kept, *(InputFile(*each) for each in contents.items())])


def inputs_of(scenario: Scenario) -> dict[Path, bytes]:
    """Return the files that a scenario names, as they were when it was loaded."""
    files = chain(*scenario.files.values())
    return {part.path: part.content for file in files for part in file.on_disk}


def upgrade_of(scenario: Scenario, keys: Mapping[str, Any]) -> dict[str, Any]:
    """Return the changes that bring the `keys` of a scenario to the current format.

    They state the defaults that it has kept from its own format, so no result changes.
    """
    if keys.get("format", FORMAT) == FORMAT:
        return {}
    sections = {name: table for name, table in scenario.given.items() if isinstance(table, dict)}
    return {"format": FORMAT} | {
        f"{name}.{key}": value
        for name, table in sections.items()
        for key, value in table.items()
        if key not in keys.get(name, ())
    }
