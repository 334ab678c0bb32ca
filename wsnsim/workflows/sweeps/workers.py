"""Where a sweep's runs go (local processes, an executor or Dask), and handing them out."""

import logging
import os
import signal
import sys
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import BrokenExecutor, CancelledError, Executor, Future
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any

import loky

from wsnsim._core.errors import InputError, WsnsimError
from wsnsim._core.format import counted
from wsnsim._core.limits import shared_memory
from wsnsim._core.monitor import Monitor
from wsnsim._core.second_core import ONE_THREAD
from wsnsim._core.shortcuts import give_up_shortcuts
from wsnsim._core.version import VERSION
from wsnsim.results.sweeps.journal import Key
from wsnsim.workflows.sweeps.task import Outcome, failure, run_task

_GONE = "the scheduler or executor has gone; start it again"
_UNKNOWN_WORKERS = 128
"""How many an executor is taken to have, if `workers` does not say."""
_MOST_DEATHS = 3
_WORKER_KILLED = "its worker died at every try; it may need more memory than a worker has"
_CONNECT_SECONDS = 10
_RECOUNT_SECONDS = 2
_NO_WORKERS = "The scheduler has no workers now. Waiting for a `dask worker` to join it."


@dataclass(frozen=True)
class Backend:
    """The user's choice of where to run."""

    workers: int | None = None
    scheduler: str | None = None
    executor: Executor | None = None

    def __post_init__(self) -> None:
        workers, executor = self.workers, self.executor
        if self.scheduler is not None and (workers is not None or executor is not None):
            other = "`executor`" if workers is None else "`workers`"
            raise InputError(
                f"a scheduler has its own workers; give `scheduler` or {other}, not both"
            )
        if workers is not None and (not hasattr(workers, "__index__") or workers < 1):
            raise InputError(
                f"`workers` = {workers!r} is not a count; give a whole number, 1 or more"
            )
        if executor is not None and not isinstance(executor, Executor):
            raise InputError(
                f"`executor` = {executor!r} is not a concurrent.futures.Executor; for a Dask "
                "client, pass client.get_executor()"
            )


class Workers:
    """An executor that is the user's to start and to stop."""

    def __init__(self, executor: Executor, count: int) -> None:
        self.executor, self._count = executor, count

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        """Have a worker call `function`."""
        return self.executor.submit(function, *arguments)

    def release(self, future: Future[Any]) -> None:
        """Let go of a call, whether or not it has ended."""
        future.cancel()

    def capacity(self) -> int:
        """Return how many runs to have under way, so that no worker waits for its next."""
        return 2 * self._count

    def deaths(self, error: BaseException) -> int:
        """Return how many workers died under a call that ended in `error`."""
        return int(isinstance(error, BrokenExecutor))

    def restart(self, error: BaseException) -> None:
        """Replace an executor that a worker's death has broken."""
        raise WsnsimError(f"the executor has broken ({error}); start another")


class LocalWorkers(Workers):
    """Processes of our own. Loky's do not run the user's script again, as the standard ones do."""

    def __init__(self, count: int) -> None:
        super().__init__(self._start_pool(count), count)

    def restart(self, error: BaseException) -> None:
        self.close()
        self.executor = self._start_pool(self._count)

    def close(self) -> None:
        self.executor.shutdown(kill_workers=True)  # type: ignore[call-arg]

    @staticmethod
    def _start_pool(count: int) -> Executor:
        start = partial(_start_worker, os.getpid())
        return loky.ProcessPoolExecutor(count, initializer=start, env=ONE_THREAD)


def _start_worker(parent: int) -> None:
    """Leave Ctrl-C to the sweep, and do not outlive it if it is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.name == "posix":  # elsewhere the parent may be a launcher, and never changes
        threading.Thread(target=watch, daemon=True).start()


class Cluster(Workers):
    """The workers of a Dask client, whose scheduler gives a lost worker's runs to another.

    Dask's own executor is not used. It keeps each result on its worker, to be computed again if
    that dies, and never ends a run whose result is lost while it is fetched.
    """

    def __init__(self, client: Any, options: Mapping[str, Any], monitor: Monitor) -> None:
        self._client, self._options, self._monitor = client, options, monitor
        self._count, self._counted, self._has_noted = 0, -float("inf"), False

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Any:
        # As a pure task, a run that is tried again would be given its earlier failure.
        return self._client.submit(function, *arguments, **{**self._options, "pure": False})

    def release(self, future: Any) -> None:
        if not isinstance(future, Future):  # a plain Future stands for a call that Dask refused
            future.release()

    def capacity(self) -> int:
        if self._client.status != "running":
            raise WsnsimError(_GONE)
        if time.monotonic() > self._counted + _RECOUNT_SECONDS:
            try:  # the runs in one process take turns, so its threads do not count
                self._count, self._counted = len(self._client.nthreads()), time.monotonic()
            except (OSError, RuntimeError):
                raise WsnsimError(_GONE) from None
            if not self._count and not self._has_noted:
                self._monitor.foretell(_NO_WORKERS)
                self._has_noted = True
        return 2 * self._count + 2

    def deaths(self, error: BaseException) -> int:
        from distributed import KilledWorker

        return error.allowed_failures + 1 if isinstance(error, KilledWorker) else 0

    def restart(self, error: BaseException) -> None:
        """Dask's nannies start workers again."""


def _cluster_of(executor: Executor, monitor: Monitor) -> Cluster | None:
    """Return the cluster of an executor that `client.get_executor()` made, with its options."""
    module = sys.modules.get("distributed.cfexecutor")
    if module is None or not isinstance(executor, module.ClientExecutor):
        return None
    return Cluster(executor._client, executor._kwargs, monitor)  # Dask has no public way to them


@contextmanager
def connect(address: str, monitor: Monitor) -> Iterator[Cluster]:
    """Yield the cluster of the scheduler at `address`, and then disconnect."""
    give_up_shortcuts()
    try:
        import distributed
    except ImportError:
        raise InputError(
            "`scheduler` needs dask.distributed; install it with pip install 'wsnsim[cluster]'"
        ) from None
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise InputError(
            f"there is no Dask scheduler at {address} ({error}); start one with "
            "`dask scheduler`, and give the address that it prints"
        ) from None
    log = logging.getLogger("distributed.client")
    level = log.level
    log.setLevel(logging.CRITICAL)  # it logs the loss of a scheduler, which the sweep reports
    try:
        yield Cluster(client, {}, monitor)
    finally:
        client.close()
        log.setLevel(level)


def start_workers(
    backend: Backend, memory: float, runs: int, stack: ExitStack, monitor: Monitor
) -> Workers:
    """Return the user's executor, or else local processes for so many `runs` of `memory` bytes."""
    if (executor := backend.executor) is not None:
        count = backend.workers or _UNKNOWN_WORKERS
        return _cluster_of(executor, monitor) or Workers(executor, count)
    fitting = int(min(shared_memory().size / memory, runs)) or 1
    wanted = min(backend.workers or loky.cpu_count(), runs)
    if fitting < wanted:
        monitor.note(f"The memory holds {counted(fitting, 'worker')}, so no more are started.")
    return stack.enter_context(closing(LocalWorkers(min(wanted, fitting))))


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
        return WsnsimError(_GONE)
    return WsnsimError(
        f"the workers could not take a run ({type(error).__name__}: {error}); check that they "
        "and any scheduler are running, with wsnsim installed"
    )
