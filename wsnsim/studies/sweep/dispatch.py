"""Hands runs to workers a few at a time, and takes each back as it ends."""

from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, CancelledError, Future, wait

from wsnsim.base.errors import WsnsimError
from wsnsim.base.version import VERSION
from wsnsim.results.journal import Key
from wsnsim.studies.sweep.work import Outcome, failure, perform
from wsnsim.studies.sweep.workers import Workers

_DEATHS = 3
_LETHAL = "its worker died each time that it was tried; it may need more memory than a worker has"


def outcomes(
    keys: Iterable[Key], parcel: Callable[[Key], bytes], workers: Workers
) -> Iterator[tuple[Key, Outcome]]:
    """Yield each run's outcome, in whatever order they end.

    A death breaks a whole local pool. The runs that were in it are then tried one at a time, so
    that only a run which itself kills workers is given up.
    """
    waiting, suspects, deaths = deque(keys), deque[Key](), Counter[Key]()
    running: dict[Future[Outcome], Key] = {}
    try:
        while waiting or suspects or running:
            queue = suspects or waiting
            is_alone = bool(suspects) or any(deaths[key] for key in running.values())
            while queue and len(running) < (1 if is_alone else workers.room()):
                key = queue.popleft()
                running[_submitted(workers, parcel(key))] = key
            broken = None
            for future in wait(running, timeout=2, return_when=FIRST_COMPLETED).done:
                try:
                    outcome = _outcome(future, workers)
                except BrokenExecutor as error:
                    broken = error
                else:
                    yield running.pop(future), outcome
            if broken:
                workers.restart(broken)
                lost, running = list(running.values()), {}
                deaths.update(lost)
                suspects += [key for key in lost if deaths[key] < _DEATHS]
                yield from ((key, failure(_LETHAL)) for key in lost if deaths[key] >= _DEATHS)
    finally:
        for future in running:
            future.cancel()


def _submitted(workers: Workers, parcel: bytes) -> Future[Outcome]:
    """Return a future, which holds the error if the executor would not take the run."""
    try:
        return workers.executor.submit(perform, VERSION, parcel)
    except Exception as error:
        refused = Future[Outcome]()
        refused.set_exception(error)
        return refused


def _outcome(future: Future[Outcome], workers: Workers) -> Outcome:
    try:
        return future.result()
    except workers.lethal:
        return failure(_LETHAL)
    except (BrokenExecutor, WsnsimError):
        raise
    except CancelledError:
        raise WsnsimError("the scheduler or executor has gone; start it again") from None
    except Exception as error:
        raise WsnsimError(
            f"the workers could not take a run ({type(error).__name__}: {error}); check that they "
            "and any scheduler are running, with wsnsim installed"
        ) from error
