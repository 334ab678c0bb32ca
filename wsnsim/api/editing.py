"""A scenario as text, for a front end that edits it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from wsnsim._core.errors import error_context
from wsnsim.io.text import InputFile
from wsnsim.results.storage.atomic import replacing, require_writable
from wsnsim.scenario.editing import edit
from wsnsim.scenario.loading import Scenario, load, read_source
from wsnsim.scenario.plugins import names_code

__all__ = [
    "Scenario",
    "edit_draft",
    "load_draft",
    "names_code",
    "read_draft",
    "require_writable",
    "write_file",
]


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
    path: Path, contents: Mapping[Path, bytes], overrides: Mapping[str, Any] | None = None
) -> Scenario:
    """Validate the scenario at `path` as if the files had these `contents`."""
    return load(path, overrides, known=[InputFile(*each) for each in contents.items()])


def write_file(path: Path, content: bytes) -> None:
    """Write one of the user's files, whole or not at all."""
    require_writable(path.parent)
    with replacing(path) as staged:
        staged.write_bytes(content)
        if path.exists():
            staged.chmod(path.stat().st_mode)
