"""A sweep's folder: whether the runs in it are this sweep's, and making it ready for more."""

import json
import shutil
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from wsnsim.base.errors import InputError
from wsnsim.base.wording import counted, listed
from wsnsim.results.files import claim, require_writable, write_all
from wsnsim.results.folder import FIGURE_FORMATS
from wsnsim.results.journal import ABOUT, RUNS, Journal, read_about
from wsnsim.results.sweep import TABLES
from wsnsim.studies.sweep.cases import CASES, Case

_DERIVED = [
    "report.html",
    *(f"{name}.csv" for name in TABLES),
    *(f"{name}.{kind}" for name in ("curves", "summary") for kind in FIGURE_FORMATS),
]


def prepare(folder: Path, about: Mapping[str, Any], cases: Sequence[Case], force: bool) -> Journal:
    """Write what is asked for, and return the runs that are already done.

    A sweep may grow by cases and seeds. Anything else would leave runs behind, and needs `force`.
    """
    is_sweep = (folder / ABOUT).is_file()
    claim(folder, force=force or is_sweep)
    if force:
        (folder / RUNS).unlink(missing_ok=True)
    journal = Journal(folder)
    if is_sweep and len(journal) and (change := next(_changes(read_about(folder), about), None)):
        raise InputError(
            f"{folder} holds {counted(len(journal), 'run')} of another sweep: {change}. Choose "
            "another folder, or start afresh with --force (force=True in Python)"
        )
    for name in _DERIVED:
        (folder / name).unlink(missing_ok=True)
    if is_sweep:
        shutil.rmtree(folder / CASES, ignore_errors=True)
    write_all(folder, {ABOUT: f"{json.dumps(about, indent=1)}\n".encode()})
    for number, case in enumerate(cases, 1):
        files = {name: data for name, data in case.files(number).items() if _is_new(folder, name)}
        for name in files:
            require_writable((folder / name).parent)
        write_all(folder, files)
    return journal


def _is_new(folder: Path, name: str) -> bool:
    """Say whether to write a file. A copied input is named after its contents."""
    return name.split("/")[1].isdigit() or not (folder / name).exists()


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
