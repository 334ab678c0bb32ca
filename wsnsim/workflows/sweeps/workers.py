"""Where a sweep's runs go: local processes, or the user's own executor."""

import os
import signal
import threading
import time
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Executor, Future
from dataclasses import dataclass
from typing import Any

import loky

from wsnsim._core.errors import InputError, WsnsimError

GONE = "the scheduler or executor has gone; start it again"
_THREADS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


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
        return loky.ProcessPoolExecutor(
            count,
            initializer=_start_worker,
            initargs=(os.getpid(),),
            env=dict.fromkeys(_THREADS, "1"),
        )


def _start_worker(parent: int) -> None:
    """Leave Ctrl-C to the sweep, and do not outlive it if it is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.name == "posix":  # elsewhere the parent may be a launcher, and never changes
        threading.Thread(target=watch, daemon=True).start()
