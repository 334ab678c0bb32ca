"""A sweep's folder: whether the runs in it are this sweep's, and making it ready for more."""

import errno
import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from wsnsim._core.errors import InputError
from wsnsim._core.format import counted, listed
from wsnsim.results.runs.folder import FIGURE_FORMATS, REPORT
from wsnsim.results.storage.atomic import list_as_own
from wsnsim.results.storage.output import claim, protect, replace_work
from wsnsim.results.sweeps.journal import ABOUT, RUNS, Journal, read_about
from wsnsim.results.sweeps.sweep import CASES, TABLES
from wsnsim.scenario.loading import input_paths
from wsnsim.workflows.sweeps.cases import Case

_LOCK = ".lock"
DATA_FILES = (ABOUT, RUNS, *(f"{name}.csv" for name in TABLES))
_DERIVED = [
    REPORT,
    *(f"{name}.csv" for name in TABLES),
    *(f"{name}.{kind}" for name in ("curves", "summary") for kind in FIGURE_FORMATS),
]


@contextmanager
def prepared(
    folder: Path, about: Mapping[str, Any], cases: Sequence[Case], force: bool
) -> Iterator[Journal]:
    """Write what is asked for, yield the runs that are already done, and keep other sweeps out.

    A sweep may grow by cases and seeds. Anything else would leave runs behind, and needs `force`.
    """
    files: dict[str, bytes] = {}
    for number, case in enumerate(cases, 1):
        files |= case.files(number)
    inputs = {path for case in cases for path in input_paths(case.scenario)}
    protect(folder, dict.fromkeys(DATA_FILES) | files, inputs)
    claim(folder, force=force or (folder / ABOUT).is_file())
    with _locked(folder):
        yield _ready(folder, about, cases, files, force)


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Hold a lock, where the system has them. It ends with the process, however that ends."""
    if os.name != "posix":
        yield
        return
    import fcntl

    with (folder / _LOCK).open("ab") as file:
        try:
            fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)  # unlike flock, no worker inherits it
        except OSError as error:
            if error.errno in {errno.EACCES, errno.EAGAIN}:
                raise InputError(
                    f"another sweep is running in {folder}; wait for it, or choose another folder"
                ) from None
        yield


def _ready(
    folder: Path,
    about: Mapping[str, Any],
    cases: Sequence[Case],
    files: Mapping[str, bytes],
    force: bool,
) -> Journal:
    """Nothing is removed until the new files are written, so a full disk costs no earlier sweep."""
    asked, is_sweep = f"{json.dumps(about, indent=1)}\n".encode(), (folder / ABOUT).is_file()
    journal = None if force else Journal(folder)
    if is_sweep and journal and (change := next(_changes(read_about(folder), about), None)):
        raise InputError(
            f"{folder} holds {counted(len(journal), 'run')} of another sweep: {change}. Choose "
            "another folder, or start afresh with --force (force=True in Python)"
        )
    is_same = is_sweep and (folder / ABOUT).read_bytes() == asked
    keys = ((case.fingerprint, seed) for case in cases for seed in about["seeds"])
    outdated = [] if is_same and journal and all(map(journal.is_final, keys)) else _DERIVED

    def keep(name: str) -> bool:
        is_stale = force or name in outdated or name.startswith(f"{CASES}/")
        return name == _LOCK or not is_stale

    replace_work(folder, {**files, ABOUT: asked}, keep)
    list_as_own(folder, {name: folder / name for name in (RUNS, _LOCK)})
    return Journal(folder) if journal is None else journal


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
