"""The hidden list, in each folder written to, of the files that wsnsim wrote there.

A line is a file's path from the folder and the SHA-256 of its content, as a JSON array. Lines are
appended before the files take their places, so that neither a kill nor a second writer leaves a
file unlisted. A path that ends in a slash is a part of the work that has a list of its own.
"""

import hashlib
import json
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path, PurePosixPath

LEDGER = ".wsnsim-files"

_BY_NAME = {"result.nc", "uncertainty.nc", "sweep.json", "runs.jsonl", ".lock"}
"""Nobody edits these, so a changed one has grown or is damaged. To read a lock would release it."""


def digest(name: str, file: Path) -> str:
    """Return what tells the content of `file`, which is or will be at `name`, from another's."""
    if name.endswith("/") or PurePosixPath(name).name in _BY_NAME:
        return ""
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


def lines(files: Mapping[str, Path]) -> bytes:
    """Return the entries for `files`. Each starts a line, even after one that was cut short."""
    entries = (json.dumps([name, digest(name, file)]) for name, file in files.items())
    return "".join(f"\n{entry}" for entry in entries).encode()


def append(folder: Path, files: Mapping[str, Path]) -> None:
    """Add `files`, by their names in `folder`, to its list."""
    entries = lines(files)
    # In a shared folder the list may be another user's. Unlisted files are merely never replaced.
    with suppress(PermissionError), (folder / LEDGER).open("ab") as ledger:
        ledger.write(entries)


def read(folder: Path) -> dict[str, set[str]]:
    """Return the digests of all that wsnsim wrote under each name in `folder`."""
    entries = defaultdict(set)
    with suppress(OSError, ValueError):
        for line in (folder / LEDGER).read_bytes().splitlines():
            with suppress(ValueError, TypeError):
                name, content = map(str, json.loads(line))
                entries[name].add(content)
    return dict(entries)
