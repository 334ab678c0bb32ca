"""A scenario as text, for a front end that edits it."""

from pathlib import Path

from wsnsim._core.errors import error_context
from wsnsim.io.text import InputFile
from wsnsim.results.storage.atomic import replacing, require_writable
from wsnsim.scenario.drafts import edit_draft, inputs_of, load_draft, read_draft, upgrade_of
from wsnsim.scenario.loading import Scenario
from wsnsim.scenario.plugins import names_code

__all__ = [
    "Scenario",
    "edit_draft",
    "inputs_of",
    "load_draft",
    "names_code",
    "read_draft",
    "read_file",
    "require_writable",
    "upgrade_of",
    "write_file",
]


def read_file(path: Path) -> bytes:
    """Read one of the user's files, within the limit of size."""
    with error_context(str(path)):
        return InputFile.read(path).content


def write_file(path: Path, content: bytes) -> None:
    """Write one of the user's files, whole or not at all."""
    require_writable(path.parent)
    with replacing(path) as staged:
        staged.write_bytes(content)
        if path.exists():
            staged.chmod(path.stat().st_mode)
