"""A sweep from start to end: validate every case, do the runs that are missing, make the tables."""

import pickle
import warnings
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cloudpickle

from wsnsim._core.errors import InputError, WsnsimError
from wsnsim._core.format import as_typed, counted, suggestion
from wsnsim._core.monitor import Monitor
from wsnsim._core.version import VERSION
from wsnsim.results.storage.versions import FORMAT
from wsnsim.results.sweeps.journal import ERRORS, Journal, Key
from wsnsim.results.sweeps.sweep import Sweep, case_names, read_sweep, write_tables
from wsnsim.scenario.build.deployment import deploy
from wsnsim.workflows.sweeps.folder import open_journal
from wsnsim.workflows.sweeps.study import Case, Study, case_errors, format_label
from wsnsim.workflows.sweeps.workers import Backend, Workers, connect, dispatch, start_workers

_MOST_NOTES, _MOST_WARNINGS = 20, 5
_NO_STREAMS = "a sweep writes no trace or pcap; run the case alone for those"


@dataclass
class _Findings:
    """What building every case showed."""

    units: set[str]
    errors: dict[str, bool]
    """Whether all the cases record each error."""
    field_moves: bool = False
    memory: float = 0.0
    """The most that one run needs."""


def run_study(
    study: Study,
    folder: Path,
    backend: Backend,
    monitor: Monitor,
    *,
    force: bool,
    quiet: bool = False,
) -> Sweep:
    """Do the runs that the journal in `folder` lacks, adding each at once, and write the tables.

    If cancelled, return the runs so far. `quiet` drops the notes and warnings on cases and runs.
    """
    cases, seeds, baseline = study.cases, study.seeds, _baseline(study)
    with ExitStack() as stack:
        # The worker pools warn of large tasks and of lost workers, both of which are handled.
        stack.enter_context(warnings.catch_warnings())
        warnings.filterwarnings("ignore", "Sending large graph|A worker stopped while")
        workers: Workers | None = None
        if backend.scheduler is not None:  # first, so that a wrong address fails at once
            workers = stack.enter_context(connect(backend.scheduler, monitor))
        found = _check_cases(cases, seeds[0], monitor.part(0, 0.02, "checking", quiet=quiet))
        manifest = _manifest(study, found, baseline, monitor)
        journal = stack.enter_context(open_journal(folder, manifest, study, force, monitor))
        by_fingerprint = {case.fingerprint: case for case in cases}
        wanted = [(fingerprint, seed) for seed in seeds for fingerprint in by_fingerprint]
        missing = [key for key in wanted if not journal.is_final(key)]
        if (done := len(wanted) - len(missing)) and not quiet:
            monitor.note(f"Done already: {done:,} of {counted(len(wanted), 'run')}.")
        if missing:
            workers = workers or start_workers(backend, found.memory, len(missing), stack, monitor)
            running = monitor.part(0.02, 1, f"running {len(missing):,}")
            _run_all(missing, by_fingerprint, workers, journal, running)
        if not len(journal):
            monitor.checkpoint(0)
        sweep = read_sweep(folder, journal)
        write_tables(sweep, folder)
    return sweep


def warn_of_losses(sweep: Sweep, monitor: Monitor) -> None:
    """Say how many runs diverged or failed, and why the first of them did."""
    for reason in "diverged", "failed":
        if len(runs := sweep.runs[sweep.runs.stop_reason == reason]):
            first = runs.iloc[0]
            monitor.warn(
                f"{len(runs):,} of {counted(len(sweep.runs), 'run')} {reason}, and the means leave "
                f"them out. The first is {case_names(sweep)[first.case]} with seed {first.seed}: "
                f"{first.stop_detail}"
            )


def how_to_resume(runs: int) -> str:
    """Return what to tell the user of a sweep that stopped with so many runs in its journal."""
    return f"{counted(runs, 'run')} saved; the same command goes on from there"


def _run_all(
    keys: list[Key], cases: dict[str, Case], workers: Workers, journal: Journal, monitor: Monitor
) -> None:
    def payload(key: Key) -> bytes:
        return cloudpickle.dumps(cases[key[0]].scenario.with_keys({"seed": key[1]}))

    try:
        for done, (key, outcome) in enumerate(dispatch(keys, payload, workers, monitor), 1):
            journal.add(key, outcome)
            monitor.report(done / len(keys))
    except WsnsimError as error:
        raise WsnsimError(f"{error}. So far {how_to_resume(len(journal))}") from error.__cause__


def _check_cases(cases: Sequence[Case], seed: int, monitor: Monitor) -> _Findings:
    """Build every case once, which shows all that is wrong with it whatever the seed.

    Each note and warning is given once, and only the first few are.
    """
    found = _Findings(set(), dict.fromkeys(ERRORS, True))
    notes, warned = list[str](), dict[str, str]()
    for number, case in enumerate(cases, 1):
        with case_errors(case.name):
            deployment = deploy(case.scenario.with_keys({"seed": seed}))
            _require_portable(case)
        metadata, record = deployment.metadata, case.scenario.sections.record
        found.units.add(metadata.domain.unit)
        found.errors["ensemble_rmse"] &= deployment.config.facts.kriging is not None
        found.errors["holdout_rmse"] &= bool(metadata.site.held_out)
        found.field_moves |= deployment.config.keyframes is not None
        found.memory = max(found.memory, deployment.memory)
        notes += [*case.scenario.inferred, *metadata.inferred, *case.scenario.notes]
        for message in metadata.warnings + (_NO_STREAMS,) * (record.trace or record.pcap):
            warned.setdefault(message, f"case {case.name}: " if len(cases) > 1 else "")
        monitor.checkpoint(number / len(cases))
    monitor.issue(notes=list(dict.fromkeys(notes))[:_MOST_NOTES])
    for message, place in list(warned.items())[:_MOST_WARNINGS]:
        monitor.warn(place + message)
    if (more := len(warned) - _MOST_WARNINGS) > 0:
        monitor.warn(f"there are {more:,} more warnings; runs.csv will have all")
    return found


def _require_portable(case: Case) -> None:
    try:
        cloudpickle.dumps(case.scenario)
    except (pickle.PicklingError, TypeError) as error:
        raise InputError(
            f"the protocol cannot be sent to a worker ({error}); put it in a file of its own, and "
            "name it as module:Class"
        ) from None


def _baseline(study: Study) -> int:
    """Return the number of the case that is given by its name, its number or its first value."""
    wanted, cases = study.keys.baseline, study.cases
    if wanted is None:
        return 1
    names = {case.name: number for number, case in enumerate(cases, 1)}
    if str(wanted) in names:
        return names[str(wanted)]
    if str(wanted).isdecimal() and 1 <= int(wanted) <= len(cases):
        return int(wanted)
    for number, case in enumerate(cases, 1):
        if [*map(format_label, case.labels.values())][:1] == [format_label(wanted)]:
            return number
    remedy = suggestion(str(wanted), names) if len(names) > 1 else "there is one case, so omit it"
    raise InputError(f"`baseline` = {as_typed(wanted)} is no case's name or number; {remedy}")


def _manifest(study: Study, found: _Findings, baseline: int, monitor: Monitor) -> dict[str, Any]:
    """Return the contents of sweep.json."""
    shared, units = [name for name in ERRORS if found.errors[name]], sorted(found.units)
    error = study.keys.error or ("mean_rmse" if found.field_moves else shared[0])
    known = [*shared, "mean_rmse"]
    if error not in known:
        raise InputError(
            f"error = {as_typed(error)} is not measured in every case; use {' or '.join(known)}"
        )
    if len(units) > 1:
        monitor.warn(f"the cases' errors are in {' and '.join(units)}, and none is converted")
    return {
        "format": FORMAT,
        "version": VERSION,
        "scenario": Path(study.origin).name,
        "unit": units[0] if len(units) == 1 else "1",
        "error": error,
        "curve": error if error in shared else shared[0],
        "target_error": study.keys.target_error,
        "baseline": baseline,
        "seeds": study.seeds,
        "cases": [
            {
                "name": case.name,
                "keys": case.labels,
                "fingerprint": case.fingerprint,
                "parts": case.parts,
            }
            for case in study.cases
        ],
    }
