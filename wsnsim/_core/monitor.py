"""Progress, notes, interim results and cancelling, as one object for the work; and Ctrl-C."""

import inspect
import logging
import signal
import threading
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, Self

from wsnsim._core.errors import Cancelled, WsnsimWarning

_WORK_PER_SHOW = 5
"""Between two interim results, the work gets so many times as long as the last took to show."""


class Monitor:
    """Follows a call of wsnsim, and can cancel it from any thread.

    Pass one as `progress` to a function. To take that call's notes and warnings yourself, make a
    subclass with its own `note` and `warn`. To watch its interim results, give it a `show`.

    Parameters
    ----------
    progress : callable, optional
        Called with the fraction of the whole call that is done, in the thread that does the work.

    Attributes
    ----------
    fraction : float
        The fraction that is done. Within one call it never falls.
    stage : str
        What is being done, such as "simulating".
    remaining : float or None
        An estimate of the seconds left, or None before 1% is done.
    cancelled : bool
        Whether `cancel` has been called.
    interval : float
        The least seconds between two interim results. With 0, none is skipped.

    Methods
    -------
    cancel()
        Asks the work to stop. A cancelled monitor stays so.
    note(message)
        Takes a note. By default it is logged as INFO on the logger `wsnsim`.
    warn(message)
        Takes a warning. By default it is a `WsnsimWarning`.
    show(interim)
        Takes a frame of a run, or a search's layout so far. By default it does nothing.

    Examples
    --------
    >>> def halfway(fraction):
    ...     if fraction >= 0.5:
    ...         monitor.cancel()
    >>> class Printer(wsnsim.Monitor):
    ...     def warn(self, message):
    ...         print(message)
    >>> monitor = Printer(halfway)
    >>> result = wsnsim.run({"duration": 10, "nodes": {"count": 1}}, progress=monitor)
    the run was interrupted at 5 s, so the result is partial
    """

    interval = 0.2

    def __init__(self, progress: Callable[[float], object] | None = None) -> None:
        self.fraction, self.stage = 0.0, ""
        self._progress, self._started = progress, time.monotonic()
        self._root, self._cancelled, self._next_show = self, False, 0.0
        self._reactions: list[Callable[[], object]] = []

    def __enter__(self) -> Self:
        self.fraction, self.stage, self._started = 0.0, "", time.monotonic()
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind is None and not self.cancelled:
            self.report(1.0)

    @property
    def remaining(self) -> float | None:
        """An estimate of the seconds that are left, or None while it is too early to tell."""
        done, elapsed = self._root.fraction, time.monotonic() - self._root._started
        return None if done < 0.01 else elapsed * (1 - done) / done

    def discount(self, seconds: float) -> None:
        """Leave time that will not be spent again, such as compiling, out of `remaining`."""
        self._root._started += seconds

    @property
    def cancelled(self) -> bool:
        """Whether `cancel` has been called."""
        return self._root._cancelled

    def cancel(self) -> None:
        """Ask the work to stop as soon as it can do so cleanly. This cannot be undone."""
        self._root._cancelled = True  # no lock, as a signal handler may call this
        for react in list(self._root._reactions):
            react()

    def note(self, message: str) -> None:
        """Take a note, such as what was inferred from a file. By default it is logged as INFO."""
        logging.getLogger("wsnsim").info("%s", message)

    def foretell(self, message: str) -> None:
        """Take a note on a wait that lies ahead, which is of no use once the work has ended."""
        self.note(message)

    def warn(self, message: str) -> None:
        """Take a warning. By default it is a `WsnsimWarning`, from the user's own line of code."""
        frame, level = inspect.currentframe(), 1
        while frame and frame.f_globals.get("__name__", "").startswith("wsnsim."):
            frame, level = frame.f_back, level + 1
        warnings.warn(str(message), WsnsimWarning, stacklevel=level)

    def show(self, interim: object) -> None:
        """Take an interim result: a frame of a run, or the layout that a search has reached.

        Each is plain data, and stands in place of all before it. None is made unless a subclass
        has its own `show`, and making them changes no result.
        """

    @property
    def is_watched(self) -> bool:
        """Whether anybody takes the interim results."""
        return type(self).show is not Monitor.show

    def offer(self, build: Callable[[], object], *, always: bool = False) -> None:
        """Build an interim result and `show` it, if somebody watches and one is due."""
        if not self.is_watched:
            return
        if (started := time.monotonic()) >= self._next_show or always or not self.interval:
            self.show(build())
            ended = time.monotonic()
            self._next_show = ended + max(self.interval, _WORK_PER_SHOW * (ended - started))

    def converting(self, convert: Callable[[Any], object]) -> "Monitor":
        """Return a monitor of the same work, whose interim results go through `convert`."""
        return _Step(self, 0.0, 1.0, quiet=False, convert=convert)

    def issue(self, notes: Iterable[str] = (), warnings: Iterable[str] = ()) -> None:
        """Pass on the notes and warnings that some work has gathered."""
        for message in notes:
            self.note(message)
        for message in warnings:
            self.warn(message)

    def part(
        self, start: float, end: float, stage: str | None = None, *, quiet: bool = False
    ) -> "Monitor":
        """Return the monitor of a step that takes this one's work from `start` to `end`.

        A `quiet` step's notes, warnings and interim results are dropped.
        """
        self._root.stage = stage or self._root.stage
        self.report(start)
        return _Step(self, start, end, quiet)

    def next_part(self, work: float, rest: float, stage: str | None = None) -> "Monitor":
        """Return the monitor of the next step, given its `work` and that of all the later ones."""
        share = work / (work + rest) if rest else 1.0
        return self.part(self.fraction, self.fraction + share * (1 - self.fraction), stage)

    def report(self, fraction: float) -> None:
        """Record the fraction that is done. For work that looks at `cancelled` itself."""
        self.fraction = min(1.0, max(self.fraction, float(fraction)))
        if self._progress:
            self._progress(self.fraction)

    def checkpoint(self, fraction: float) -> None:
        """Record the fraction that is done, and raise `Cancelled` if that was asked."""
        self.report(fraction)
        if self.cancelled:
            raise Cancelled("the work was cancelled")

    @contextmanager
    def on_cancel(self, react: Callable[[], object]) -> Iterator[None]:
        """Call `react` on a `cancel` before or within the block. For loops too hot to poll."""
        self._root._reactions.append(react)
        try:
            if self.cancelled:
                react()
            yield
        finally:
            self._root._reactions.remove(react)


class _Step(Monitor):
    """One step of a call. It passes everything on to the monitor of the enclosing work."""

    def __init__(
        self,
        parent: Monitor,
        start: float,
        end: float,
        quiet: bool,
        convert: Callable[[Any], object] = lambda interim: interim,
    ) -> None:
        super().__init__(lambda done: parent.report(start + done * (end - start)))
        self._root, self._parent, self._quiet = parent._root, parent, quiet
        self._convert = convert

    @property
    def is_watched(self) -> bool:
        return not self._quiet and self._parent.is_watched

    def offer(self, build: Callable[[], object], *, always: bool = False) -> None:
        if not self._quiet:
            self._parent.offer(lambda: self._convert(build()), always=always)

    def note(self, message: str) -> None:
        if not self._quiet:
            self._parent.note(message)

    def foretell(self, message: str) -> None:
        if not self._quiet:
            self._parent.foretell(message)

    def warn(self, message: str) -> None:
        if not self._quiet:
            self._parent.warn(message)


_DEFAULT_HANDLER = signal.default_int_handler


@contextmanager
def on_interrupt(react: Callable[[], None]) -> Iterator[None]:
    """Call `react` at the first Ctrl-C inside the block. A second one interrupts as usual.

    A second SIGTERM does not, since `timeout` and job schedulers send it more than once.
    """
    is_main = threading.current_thread() is threading.main_thread()
    signals = (signal.SIGINT, signal.SIGTERM) if is_main else ()
    taken = [each for each in signals if signal.getsignal(each) is _DEFAULT_HANDLER]

    def handle(number: int, _: object) -> None:
        if number == signal.SIGINT:
            signal.signal(number, _DEFAULT_HANDLER)
        react()

    for number in taken:
        signal.signal(number, handle)
    try:
        yield
    finally:
        for number in taken:
            signal.signal(number, _DEFAULT_HANDLER)


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Let the block finish before a first Ctrl-C takes effect."""
    pressed: list[bool] = []
    with on_interrupt(lambda: pressed.append(True)):
        yield
    if pressed:
        raise KeyboardInterrupt
