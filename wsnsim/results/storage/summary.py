"""The JSON summary of a piece of work, which begins with its provenance."""

import hashlib
import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from wsnsim._core.version import VERSION
from wsnsim.results.storage.versions import FORMAT


def provenance_of(*inputs: object) -> dict[str, Any]:
    """Return the start of a summary. Its fingerprint is that of all the `inputs` of the work."""
    digest = hashlib.sha256(f"{VERSION} {FORMAT}".encode())
    for part in inputs:
        content = part if isinstance(part, bytes) else repr(part).encode()
        digest.update(hashlib.sha256(content).digest())
    return {"format": FORMAT, "version": VERSION, "fingerprint": digest.hexdigest()[:16]}


def repeats(summary_file: Path, provenance: Mapping[str, Any]) -> bool:
    """Say whether the summary in a file is of work with the same `provenance`."""
    try:
        return json.loads(summary_file.read_bytes())["fingerprint"] == provenance["fingerprint"]
    except (OSError, ValueError, KeyError, TypeError):
        return False


def to_json(summary: Mapping[str, Any]) -> bytes:
    """Return the contents of a summary's file."""
    return f"{json.dumps(summary, indent=2, allow_nan=False)}\n".encode()


def finite(value: float) -> float | None:
    """Return a number for a summary, where undefined is None."""
    return float(value) if math.isfinite(value) else None
