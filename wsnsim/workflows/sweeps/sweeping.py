"""A sweep from start to end: validate every case, do the runs that are missing, make the tables."""

import pickle
from collections.abc import Sequence
from concurrent.futures import Executor
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cloudpickle

from wsnsim._core.errors import InputError, WsnsimError, tell, warn
from wsnsim._core.format import as_typed, counted, suggestion
from wsnsim._core.memory import shared_memory
from wsnsim._core.progress import progress_bar
from wsnsim._core.version import VERSION
from wsnsim.results.storage.versions import FORMAT
from wsnsim.results.sweeps.journal import ERRORS, Journal, Key
from wsnsim.results.sweeps.sweep import Sweep, case_names, read_sweep, write_tables
from wsnsim.scenario.build.deployment import Deployment, deploy
from wsnsim.workflows.sweeps.cases import Case, load_cases
from wsnsim.workflows.sweeps.cluster import cluster_behind, connect
from wsnsim.workflows.sweeps.dispatch import outcomes
from wsnsim.workflows.sweeps.folder import prepared
from wsnsim.workflows.sweeps.study import Study, spelled
from wsnsim.workflows.sweeps.workers import (
    LocalWorkers,
    Workers,
    check_choice,
    closing,
    usable_cores,
)

_MOST_NOTES, _MOST_WARNINGS = 20, 5
_NO_STREAMS = "a sweep writes no trace or pcap; run the case alone for those"
_UNKNOWN_WORKERS = 128


@dataclass(frozen=True)
class Where:
    """The user's choice of where to run."""

    workers: int | None = None
    scheduler: str | None = None
    executor: Executor | None = None

    def __post_init__(self) -> None:
        check_choice(self.workers, self.scheduler, self.executor)


@dataclass(frozen=True)
class _Trial:
    """What building a case showed."""

    unit: str
    errors: tuple[str, ...]
    field_moves: bool
    memory: float
    notes: tuple[str, ...]
    warnings: tuple[str, ...]


def sweep_study(
    study: Study,
    folder: Path,
    where: Where,
    *,
    force: bool,
    progress: bool | None,
    quiet: bool = False,
) -> Sweep:
    """Do the runs that `folder` lacks, saving each at once, and write the tables there.

    `quiet` keeps back the notes and warnings on the cases.
    """
    cases = load_cases(study)
    first = cases[0].scenario.sections.seed
    seeds = study.seeds or [(first + repeat) % 2**63 for repeat in range(study.repeats)]
    baseline = _baseline(study.keys.baseline, cases)
    with ExitStack() as stack:
        workers: Workers | None = None
        if where.scheduler is not None:  # first, so that a wrong address fails at once
            workers = stack.enter_context(closing(stack.enter_context(connect(where.scheduler))))
        trials = _try_out(cases, seeds[0], progress)
        if not quiet:
            _remark(cases, trials)
        about = _about(study, cases, trials, seeds, baseline)
        journal = stack.enter_context(prepared(folder, about, cases, force))
        by_print = {case.fingerprint: case for case in cases}
        wanted = [(fingerprint, seed) for seed in seeds for fingerprint in by_print]
        missing = [key for key in wanted if not journal.is_final(key)]
        if done := len(wanted) - len(missing):
            tell(f"Done already: {done:,} of {counted(len(wanted), 'run')}.")
        if missing:
            workers = workers or stack.enter_context(closing(_hired(where, trials, len(missing))))
            _do(missing, by_print, workers, journal, progress)
        sweep = read_sweep(folder, journal)
        write_tables(sweep, folder)
    return sweep


def warn_of_losses(sweep: Sweep) -> None:
    """Say how many runs diverged or failed, and why the first of them did."""
    for reason in "diverged", "failed":
        if len(runs := sweep.runs[sweep.runs.stop_reason == reason]):
            first = runs.iloc[0]
            warn(
                f"{len(runs):,} of {counted(len(sweep.runs), 'run')} {reason}, and the means leave "
                f"them out. The first is {case_names(sweep)[first.case]} with seed {first.seed}: "
                f"{first.stop_detail}"
            )


def _do(
    keys: list[Key], cases: dict[str, Case], workers: Workers, journal: Journal, shown: bool | None
) -> None:
    def parcel(key: Key) -> bytes:
        return cloudpickle.dumps(cases[key[0]].seeded(key[1]))

    try:
        with progress_bar(f"running {len(keys):,}", shown) as show:
            for done, (key, outcome) in enumerate(outcomes(keys, parcel, workers), 1):
                journal.add(key, outcome)
                show(done / len(keys))
    except KeyboardInterrupt as interrupt:
        interrupt.add_note(_kept(journal))
        raise
    except WsnsimError as error:
        raise WsnsimError(f"{error}. So far {_kept(journal)}") from error.__cause__


def _kept(journal: Journal) -> str:
    return f"{counted(len(journal), 'run')} saved; the same command goes on from there"


def _hired(where: Where, trials: Sequence[_Trial], runs: int) -> Workers:
    if where.executor is not None:
        count = where.workers or _UNKNOWN_WORKERS
        return cluster_behind(where.executor) or Workers(where.executor, count)
    fitting = int(min(shared_memory().size / max(trial.memory for trial in trials), runs)) or 1
    wanted = min(where.workers or usable_cores(), runs)
    if fitting < wanted:
        tell(f"The memory holds {counted(fitting, 'worker')}, so no more are started.")
    return LocalWorkers(min(wanted, fitting))


def _try_out(cases: Sequence[Case], seed: int, progress: bool | None) -> list[_Trial]:
    """Build every case once, which shows all that is wrong with it whatever the seed."""
    trials = []
    with progress_bar("checking", progress) as show:
        for case in cases:
            with case.blamed():
                deployment = deploy(case.seeded(seed))
                _require_portable(case)
            metadata, record = deployment.metadata, case.scenario.sections.record
            notes = (*metadata.inferred, *case.scenario.notes)
            warnings = metadata.warnings + (_NO_STREAMS,) * (record.trace or record.pcap)
            errors, moves = _errors_of(deployment), deployment.config.keyframes is not None
            trials.append(
                _Trial(metadata.domain.unit, errors, moves, deployment.memory, notes, warnings)
            )
            show(len(trials) / len(cases))
    return trials


def _remark(cases: Sequence[Case], trials: Sequence[_Trial]) -> None:
    """Give each note and warning once, and only the first few."""
    for note in list(dict.fromkeys(note for trial in trials for note in trial.notes))[:_MOST_NOTES]:
        tell(note)
    warnings: dict[str, str] = {}
    for case, trial in zip(cases, trials, strict=True):
        for message in trial.warnings:
            warnings.setdefault(message, f"case {case.combination.name}: " * (len(cases) > 1))
    for message, place in list(warnings.items())[:_MOST_WARNINGS]:
        warn(place + message)
    if len(warnings) > _MOST_WARNINGS:
        warn(f"there are {len(warnings) - _MOST_WARNINGS:,} more warnings; runs.csv will have all")


def _errors_of(deployment: Deployment) -> tuple[str, ...]:
    """Return the errors that its runs record, the most telling first."""
    optional = {
        "ensemble_rmse": deployment.config.facts.kriging is not None,
        "holdout_rmse": bool(deployment.metadata.site.held_out),
    }
    return tuple(name for name in ERRORS if optional.get(name, True))


def _require_portable(case: Case) -> None:
    try:
        cloudpickle.dumps(case.scenario)
    except (pickle.PicklingError, TypeError) as error:
        raise InputError(
            f"the protocol cannot be sent to a worker ({error}); put it in a file of its own, and "
            "name it as module:Class"
        ) from None


def _baseline(wanted: Any, cases: Sequence[Case]) -> int:
    """Return the number of the case that is given by its name, its number or its first value."""
    if wanted is None:
        return 1
    names = {case.combination.name: number for number, case in enumerate(cases, 1)}
    if str(wanted) in names:
        return names[str(wanted)]
    if str(wanted).isdecimal() and 1 <= int(wanted) <= len(cases):
        return int(wanted)
    for number, case in enumerate(cases, 1):
        if [*map(spelled, case.combination.labels.values())][:1] == [spelled(wanted)]:
            return number
    remedy = suggestion(str(wanted), names)
    raise InputError(f"baseline = {as_typed(wanted)} is no case's name or number; {remedy}")


def _about(
    study: Study, cases: Sequence[Case], trials: Sequence[_Trial], seeds: list[int], baseline: int
) -> dict[str, Any]:
    shared = [name for name in trials[0].errors if all(name in trial.errors for trial in trials)]
    moves, units = any(trial.field_moves for trial in trials), {trial.unit for trial in trials}
    error, known = study.keys.error or ("mean_rmse" if moves else shared[0]), [*shared, "mean_rmse"]
    if error not in known:
        raise InputError(
            f"error = {as_typed(error)} is not measured in every case; use {' or '.join(known)}"
        )
    if len(units) > 1:
        warn(f"the cases' errors are in {' and '.join(sorted(units))}, and none is converted")
    return {
        "format": FORMAT,
        "version": VERSION,
        "scenario": Path(study.origin).name,
        "unit": units.pop() if len(units) == 1 else "1",
        "error": error,
        "curve": error if error in shared else shared[0],
        "target_error": study.keys.target_error,
        "baseline": baseline,
        "seeds": seeds,
        "cases": [
            {
                "name": case.combination.name,
                "keys": case.combination.labels,
                "fingerprint": case.fingerprint,
                "parts": case.parts,
            }
            for case in cases
        ],
    }
