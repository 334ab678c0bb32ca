"""The forms in which the public functions take their arguments, `progress` among them."""

import os
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from wsnsim._core.errors import Cancelled, InputError
from wsnsim._core.format import as_typed, user_path
from wsnsim._core.monitor import Monitor, on_interrupt
from wsnsim._core.time_text import rough_time

if TYPE_CHECKING:
    import pandas

Tabular: TypeAlias = "str | Path | pandas.DataFrame"
Logs: TypeAlias = "Tabular | Sequence[Tabular]"
Overrides = Mapping[str, Any] | None
Moment = float | str | datetime | None


def folder_of(out: str | Path | None) -> Path | None:
    """Return the folder to write to, if one is given."""
    return None if out is None else user_path(out)


def paths_in(*given: object) -> list[Path]:
    """Return the paths among arguments that may also be objects in memory."""
    return [user_path(each) for each in given if isinstance(each, str | os.PathLike)]


def names_in(given: Sequence[int | str]) -> list[str]:
    """Return a list of names, given one or a string of them with commas between."""
    names = given.split(",") if isinstance(given, str) else map(str, given)
    return [name.strip() for name in names if name.strip()]


Progress = Monitor | Callable[[float], object] | bool | None


_LONG, _SETTLED = 30.0, 5.0
"""Seconds. Work that is long gets a note of its time, once the estimate has had time to settle."""


def monitor_for(progress: Progress, *, estimate: bool = False) -> Monitor:
    """Return the monitor of one call. Use it in a `with` block, at whose end it reaches 1.

    With `estimate`, long work that shows no bar says in one note how long it will take.
    """
    if isinstance(progress, ProgressBar):
        progress.estimate_due = estimate
    if isinstance(progress, Monitor):
        return progress
    if callable(progress):
        return Monitor(progress)
    if progress not in (None, True, False):
        raise InputError(
            f"`progress` = {as_typed(progress)} is not allowed; "
            "give True, False, a function of the fraction done, or a Monitor"
        )
    return monitor_for(ProgressBar(progress), estimate=estimate)


@contextmanager
def ctrl_c_cancels(monitor: Monitor) -> Iterator[list[bool]]:
    """Take a first Ctrl-C inside the block for `monitor.cancel()`, so that the work ends cleanly.

    Yield a list that is empty until then. If the work raises `Cancelled` after a Ctrl-C, the caller
    gets the usual KeyboardInterrupt.
    """
    pressed: list[bool] = []

    def cancel() -> None:
        pressed.append(True)
        monitor.cancel()

    try:
        with on_interrupt(cancel):
            yield pressed
    except Cancelled as error:
        if not pressed:
            raise
        interrupt = KeyboardInterrupt()
        for note in getattr(error, "__notes__", ()):
            interrupt.add_note(note)
        raise interrupt from None


class ProgressBar(Monitor):
    """Shows the stage, a bar and the time left: if `shown`, or by default on a terminal."""

    is_command = False
    """Whether the call was made from the command line."""

    def __init__(self, shown: bool | None = None) -> None:
        super().__init__()
        self._shown = sys.stderr.isatty() if shown is None else shown
        self._bar: Any = None
        self.estimate_due = False

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        super().__exit__(kind)
        self.hide()

    def report(self, fraction: float) -> None:
        super().report(fraction)
        if self._shown and self.stage:
            self._bar = self._bar or _start_bar()
            left = "" if self.remaining is None else f"{timedelta(0, round(self.remaining))} left"
            self._bar.update(0, description=self.stage, completed=self.fraction, left=left)
        elif self.estimate_due and (seconds := self.remaining):
            whole = seconds / (1 - self.fraction)
            if whole > _LONG and whole - seconds > _SETTLED:
                self.estimate_due = False
                self.foretell(f"This will take {rough_time(seconds)} more.")

    def hide(self) -> None:
        """Take the bar off the screen, until the next report."""
        if self._bar:
            self._bar.stop()
        self._bar = None


def _start_bar() -> Any:
    from rich import console, progress

    columns = "{task.description}", progress.BarColumn(), progress.TaskProgressColumn()
    bar = progress.Progress(
        *columns,
        "{task.fields[left]}",
        console=console.Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
    bar.add_task("", total=1.0, left="")
    bar.start()
    return bar


def command_words(*leading: str, **arguments: Any) -> list[str]:
    """Return the words of a command, given its name and inputs, and its function's arguments."""

    def spelled(value: Any, separator: str = ",") -> str:
        if isinstance(value, dict):
            return ",".join(f"{role}={spelled(column, '+')}" for role, column in value.items())
        if isinstance(value, list):
            return separator.join(map(spelled, value))
        text = "" if value is None else str(value)
        return text.removesuffix(".0") if isinstance(value, float) else text

    words = ["wsnsim", *leading]
    for name, value in arguments.items():
        words += [f"--{name.replace('_', '-')}"] + [spelled(value)] * (value is not True)
    return words
