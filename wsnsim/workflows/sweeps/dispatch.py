"""Hands runs to workers a few at a time, and takes each back as it ends."""

from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future
from queue import Empty, SimpleQueue

from wsnsim._core.errors import WsnsimError
from wsnsim._core.monitor import Monitor
from wsnsim._core.version import VERSION
from wsnsim.results.sweeps.journal import Key
from wsnsim.workflows.sweeps.task import Outcome, failure, run_task
from wsnsim.workflows.sweeps.workers import GONE, Workers

_MOST_DEATHS = 3
_WORKER_KILLED = (
    "its worker died each time that it was tried; it may need more memory than a worker has"
)


def dispatch(
    keys: Iterable[Key], payload: Callable[[Key], bytes], workers: Workers, monitor: Monitor
) -> Iterator[tuple[Key, Outcome]]:
    """Yield each run's outcome, in whatever order they end, until all have or `monitor` cancels.

    A death is blamed on every run in a local pool, and by Dask on every run that the worker held.
    Those are then tried one at a time, and only a run that kills workers when alone is given up.
    """
    waiting, suspects, deaths = deque(keys), deque[Key](), Counter[Key]()
    running: dict[Future[Outcome], Key] = {}
    ended, last_death = SimpleQueue[Future[Outcome]](), None
    try:
        while (waiting or suspects or running) and not monitor.cancelled:
            if last_death and not running:
                workers.restart(last_death)
                last_death = None
            queue, capacity = suspects or waiting, workers.capacity()
            if suspects or any(key in deaths for key in running.values()):
                capacity = 1
            while queue and len(running) < capacity:
                key = queue.popleft()
                try:
                    future = workers.submit(run_task, VERSION, payload(key))
                except Exception as error:
                    future = Future()
                    future.set_exception(error)
                running[future] = key
                future.add_done_callback(ended.put)
            try:
                future = ended.get(timeout=0.2)
            except Empty:  # a cluster may have grown or gone, or the sweep been cancelled
                continue
            key = running.pop(future)
            try:
                outcome = future.result()
            except Exception as error:
                if monitor.cancelled:  # the same signal may have reached the workers
                    return
                if not (count := workers.deaths(error)):
                    raise _to_error(error) from error
                was_alone, last_death = key in deaths, error
                deaths[key] += count
                if not was_alone or deaths[key] < _MOST_DEATHS:
                    suspects.append(key)
                    continue
                outcome = failure(_WORKER_KILLED)
            finally:
                workers.release(future)
            yield key, outcome
    finally:
        for future in running:
            workers.release(future)


def _to_error(error: BaseException) -> WsnsimError:
    if isinstance(error, WsnsimError):
        return error
    if isinstance(error, CancelledError):
        return WsnsimError(GONE)
    return WsnsimError(
        f"the workers could not take a run ({type(error).__name__}: {error}); check that they "
        "and any scheduler are running, with wsnsim installed"
    )
