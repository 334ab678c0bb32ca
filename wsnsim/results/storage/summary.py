"""Outputs that are a summary and some tables: predictions and fits."""

from __future__ import annotations

import hashlib
import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wsnsim._core.version import VERSION
from wsnsim.results.storage.csv import to_csv
from wsnsim.results.storage.output import claim, replace_work
from wsnsim.results.storage.versions import FORMAT

if TYPE_CHECKING:
    import pandas as pd


def heading(*inputs: object) -> dict[str, Any]:
    """Return the start of a summary. Its fingerprint is that of all the `inputs` of the work."""
    digest = hashlib.sha256(f"{VERSION} {FORMAT}".encode())
    for part in inputs:
        digest.update(
            hashlib.sha256(part if isinstance(part, bytes) else repr(part).encode()).digest()
        )
    return {"format": FORMAT, "version": VERSION, "fingerprint": digest.hexdigest()[:16]}


def claim_for(summary_file: Path, start: Mapping[str, Any], *, force: bool) -> None:
    """Claim a summary's folder, which may hold nothing but work with the same `heading`."""
    claim(summary_file.parent, force=force or repeats(summary_file, start))


def repeats(summary_file: Path, start: Mapping[str, Any]) -> bool:
    """Say whether the summary in a file is of work with the same `heading`."""
    try:
        return json.loads(summary_file.read_bytes())["fingerprint"] == start["fingerprint"]
    except (OSError, ValueError, KeyError, TypeError):
        return False


def save(
    summary_file: Path, summary: Mapping[str, Any], tables: Mapping[str, pd.DataFrame]
) -> None:
    """Write a summary, and each table beside it as NAME.csv, in place of any other work."""
    files = {f"{name}.csv": to_csv(table) for name, table in tables.items()}
    is_same = repeats(summary_file, summary)
    replace_work(
        summary_file.parent, files | {summary_file.name: to_json(summary)}, lambda _: is_same
    )


def to_json(summary: Mapping[str, Any]) -> bytes:
    """Return the contents of a summary's file."""
    return f"{json.dumps(summary, indent=2, allow_nan=False)}\n".encode()


def finite(value: float) -> float | None:
    """Return a figure for a summary, where undefined is None."""
    return float(value) if math.isfinite(value) else None
