"""A sweep's folder: whether the runs in it are this sweep's, and making it ready for more."""

import json
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import filelock

from wsnsim._core.errors import InputError
from wsnsim._core.format import counted, listed
from wsnsim._core.monitor import Monitor
from wsnsim.results.runs.folder import FIGURE_FORMATS, REPORT
from wsnsim.results.storage.atomic import list_as_own
from wsnsim.results.storage.output import prepare_output, replace_work
from wsnsim.results.sweeps.journal import MANIFEST, RUNS, Journal, read_manifest
from wsnsim.results.sweeps.sweep import CASES, TABLES
from wsnsim.workflows.sweeps.study import Study

_LOCK = ".lock"
_TABLE_FILES = [f"{name}.csv" for name in TABLES]
DATA_FILES = (MANIFEST, RUNS, *_TABLE_FILES)
_FIGURES = [
    f"{name}.{kind}" for name in ("curves", "summary", "tradeoff") for kind in FIGURE_FORMATS
]
_DERIVED = [REPORT, *_TABLE_FILES, *_FIGURES]
"""What more runs make out of date."""


@contextmanager
def open_journal(
    folder: Path, manifest: Mapping[str, Any], study: Study, force: bool, monitor: Monitor
) -> Iterator[Journal]:
    """Write the manifest, yield the runs that are already done, and keep other sweeps out.

    A sweep may grow by cases and seeds. Anything else would leave runs behind, and needs `force`.
    """
    files: dict[str, bytes] = {}
    for number, case in enumerate(study.cases, 1):
        files |= case.files(number)
    targets = dict.fromkeys(DATA_FILES) | files
    prepare_output(folder, targets, study.sources, force=force or (folder / MANIFEST).is_file())
    with ExitStack() as held:
        try:
            with suppress(NotImplementedError):  # on a disk without locks
                held.enter_context(filelock.FileLock(folder / _LOCK, blocking=False))
        except filelock.Timeout:
            raise InputError(
                f"another sweep is running in {folder}; wait for it, or choose another folder"
            ) from None
        is_sweep = (folder / MANIFEST).is_file()
        journal = None if force else Journal(folder, monitor)
        old = read_manifest(folder) if is_sweep and journal else manifest
        if journal and (change := next(_changes(old, manifest), None)):
            raise InputError(
                f"{folder} holds {counted(len(journal), 'run')} of another sweep: {change}; choose "
                "another folder, or start afresh with `force`"
            )
        content = f"{json.dumps(manifest, indent=1)}\n".encode()
        is_same = is_sweep and (folder / MANIFEST).read_bytes() == content
        keys = ((case.fingerprint, seed) for case in study.cases for seed in manifest["seeds"])
        outdated = [] if is_same and journal and all(map(journal.is_final, keys)) else _DERIVED

        def keep(name: str) -> bool:
            return name == _LOCK or not (force or name in outdated or name.startswith(f"{CASES}/"))

        # Nothing is removed until the new files are written, so a full disk costs no earlier sweep.
        replace_work(folder, {**files, MANIFEST: content}, keep)
        list_as_own(folder, {name: folder / name for name in (RUNS, _LOCK)})
        yield Journal(folder, monitor) if journal is None else journal


def _changes(old: Mapping[str, Any], new: Mapping[str, Any]) -> Iterator[str]:
    by_name = {case["name"]: case for case in new["cases"]}
    kept = {case["fingerprint"] for case in new["cases"]}
    for case in old["cases"]:
        if case["fingerprint"] in kept:
            continue
        if case["name"] not in by_name:
            yield f"it has the case {case['name']}, and this one has not"
            continue
        before, now = case["parts"], by_name[case["name"]]["parts"]
        changed = [part for part in before | now if before.get(part) != now.get(part)]
        files = [part for part in changed if part.startswith("the ")]
        yield f"{listed(files or changed)} changed since then"
    if dropped := sorted(set(old["seeds"]) - set(new["seeds"])):
        yield f"it has seeds that this one has not ({listed(dropped, 3)})"
