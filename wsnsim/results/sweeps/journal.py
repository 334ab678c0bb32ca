"""A stored sweep: what was asked for, and a line for each run as it finished.

A run is known by its case's fingerprint and its seed. The tables are worked out from these two
files, so a sweep that was cut short opens like any other.
"""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from wsnsim._core.errors import InputError
from wsnsim._core.monitor import Monitor
from wsnsim.results.storage.atomic import write_errors
from wsnsim.results.storage.versions import FORMAT, require_format

MANIFEST = "sweep.json"
RUNS = "runs.jsonl"
ERRORS = ("ensemble_rmse", "ensemble_error", "node_rmse", "holdout_rmse")
"""The errors that have a curve in time."""
COSTS = ("time", "bytes_sent", "joules")
FINAL = ("completed", "diverged")
"""The stop reasons that another try would not change."""

_KEYS = {"scenario", "unit", "error", "target_error", "baseline", "seeds", "cases"}

Key = tuple[str, int]


class Journal:
    """The runs in a folder. Only their offsets in the file are kept in memory."""

    def __init__(self, folder: Path, monitor: Monitor) -> None:
        self._path, self._end = folder / RUNS, 0
        self._offsets: dict[Key, int] = {}
        self._is_final: dict[Key, bool] = {}
        if not self._path.is_file():
            return
        with self._path.open("rb") as file:
            for number, line in enumerate(file, 1):
                if not line.endswith(b"\n"):  # cut short by a kill
                    break
                try:
                    self._index(json.loads(line))
                except (ValueError, KeyError, TypeError):
                    place = f"{self._path}, line {number}"
                    monitor.warn(f"{place} is damaged, so its run counts as not done")
                self._end += len(line)

    def __len__(self) -> int:
        return len(self._offsets)

    def is_final(self, key: Key) -> bool:
        """Say whether a run need not be repeated. One that failed is worth another try."""
        return self._is_final.get(key, False)

    def get(self, key: Key) -> dict[str, Any] | None:
        """Return a run's `summary` and `curves`, if it is here."""
        if key not in self._offsets:
            return None
        with self._path.open("rb") as file:
            file.seek(self._offsets[key])
            return json.loads(file.readline())

    def add(self, key: Key, outcome: Mapping[str, Any]) -> None:
        """Put a run on the disk before returning."""
        run = {"case": key[0], "seed": key[1], **outcome}
        line = f"{json.dumps(run, separators=(',', ':'), allow_nan=False)}\n".encode()
        with write_errors(self._path), self._path.open("ab") as file:
            file.truncate(self._end)
            file.write(line)
            file.flush()
            os.fsync(file.fileno())
        self._index(run)
        self._end += len(line)

    def _index(self, run: Mapping[str, Any]) -> None:
        key = run["case"], run["seed"]
        self._is_final[key] = run["summary"]["stop_reason"] in FINAL
        self._offsets[key] = self._end


def read_manifest(folder: Path) -> dict[str, Any]:
    """Return what the sweep in `folder` was asked to do."""
    file = folder / MANIFEST
    if not file.is_file():
        raise InputError(f"{file} does not exist; name a folder that `wsnsim sweep` wrote")
    try:
        manifest = json.loads(file.read_bytes())
        stored = manifest["format"]
    except (OSError, ValueError, KeyError, TypeError):
        manifest, stored = {}, FORMAT
    require_format(file, stored)
    if not manifest.keys() >= _KEYS:
        raise InputError(f"{file} is damaged or is not a sweep's; start afresh with `force`")
    return {"curve": manifest["error"]} | manifest  # version 0.1.0 compared only errors with curves
