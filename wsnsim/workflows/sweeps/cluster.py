"""A Dask cluster as a sweep's workers, from its scheduler's address or the user's executor."""

import logging
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Executor, Future
from contextlib import contextmanager
from typing import Any

from wsnsim._core.errors import InputError, WsnsimError
from wsnsim._core.monitor import Monitor
from wsnsim.workflows.sweeps.workers import GONE, Workers

_CONNECT_SECONDS = 10
_COUNT_EVERY = 2
_NO_WORKERS = "The scheduler has no workers now. Waiting for a `dask worker` to join it."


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
        if not isinstance(future, Future):  # as it is if Dask refused the call
            future.release()

    def capacity(self) -> int:
        if self._client.status != "running":
            raise WsnsimError(GONE)
        if time.monotonic() > self._counted + _COUNT_EVERY:
            try:  # the runs in one process take turns, so its threads do not count
                self._count, self._counted = len(self._client.nthreads()), time.monotonic()
            except (OSError, RuntimeError):
                raise WsnsimError(GONE) from None
            if not self._count and not self._has_noted:
                self._monitor.note(_NO_WORKERS)
                self._has_noted = True
        return 2 * self._count + 2

    def deaths(self, error: BaseException) -> int:
        from distributed import KilledWorker

        return error.allowed_failures + 1 if isinstance(error, KilledWorker) else 0

    def restart(self, error: BaseException) -> None:
        """Dask's nannies start workers again."""


def cluster_of(executor: Executor, monitor: Monitor) -> Cluster | None:
    """Return the cluster of an executor that `client.get_executor()` made, with its options."""
    module = sys.modules.get("distributed.cfexecutor")
    if module is None or not isinstance(executor, module.ClientExecutor):
        return None
    return Cluster(executor._client, executor._kwargs, monitor)  # Dask has no public way to them


@contextmanager
def connect(address: str, monitor: Monitor) -> Iterator[Cluster]:
    """Yield the cluster of the scheduler at `address`, and then disconnect."""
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
