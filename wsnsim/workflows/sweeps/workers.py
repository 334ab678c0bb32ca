"""Where a sweep's runs go: local processes, or the user's own executor."""

import os
import signal
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import contextmanager
from typing import Any

from wsnsim._core.errors import InputError, WsnsimError

GONE = "the scheduler or executor has gone; start it again"
_THREADS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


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

    def room(self) -> int:
        """Return how many runs to have under way, so that no worker waits for its next."""
        return 2 * self._count

    def deaths(self, error: BaseException) -> int:
        """Return how many workers died under a call that ended in `error`."""
        return int(isinstance(error, BrokenExecutor))

    def restart(self, error: BaseException) -> None:
        """Replace an executor that a worker's death has broken."""
        raise WsnsimError(f"the executor has broken ({error}); start another")

    def close(self) -> None:
        """Stop whatever was started here."""


class LocalWorkers(Workers):
    """Processes of our own. Loky's do not run the user's script again, as the standard ones do."""

    def __init__(self, count: int) -> None:
        super().__init__(self._started(count), count)

    def restart(self, error: BaseException) -> None:
        self.close()
        self.executor = self._started(self._count)

    def close(self) -> None:
        self.executor.shutdown(kill_workers=True)  # type: ignore[call-arg]

    @staticmethod
    def _started(count: int) -> Executor:
        import loky

        return loky.ProcessPoolExecutor(
            count, initializer=_serve, initargs=(os.getpid(),), env=dict.fromkeys(_THREADS, "1")
        )


def _serve(parent: int) -> None:
    """Leave Ctrl-C to the sweep, and do not outlive it if it is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.name == "posix":  # elsewhere the parent may be a launcher, and never changes
        threading.Thread(target=watch, daemon=True).start()


def usable_cores() -> int:
    """Return the cores that this process may use, within any container's quota."""
    import loky

    return loky.cpu_count()


def check_choice(workers: Any, scheduler: Any, executor: Any) -> None:
    """Refuse arguments that do not name one place to run."""
    if scheduler is not None and (workers is not None or executor is not None):
        raise InputError("a scheduler has its own workers; give --scheduler or --workers, not both")
    if workers is not None and (not hasattr(workers, "__index__") or workers < 1):
        raise InputError(f"workers = {workers!r} is not a count; give a whole number, 1 or more")
    if executor is not None and not isinstance(executor, Executor):
        raise InputError(
            f"executor = {executor!r} is not a concurrent.futures.Executor; for a Dask client, "
            "pass client.get_executor()"
        )


@contextmanager
def closing(workers: Workers) -> Iterator[Workers]:
    """Use `workers`, without their libraries' remarks on what is in hand, and then stop them."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph|A worker stopped while")
        try:
            yield workers
        finally:
            workers.close()
