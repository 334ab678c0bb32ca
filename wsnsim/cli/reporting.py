"""How errors and warnings reach the terminal, and which exit status each gets."""

import functools
import logging
import sys
import traceback
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

import typer

from wsnsim._core.errors import BLAME, InputError, StoppedEarly, WsnsimError, WsnsimWarning
from wsnsim._core.memory import fit_under_caps

FAILED, BAD_INPUT, INTERRUPTED = 1, 2, 130


def fail(message: str, status: int) -> NoReturn:
    """Print an error and exit."""
    print(f"error: {message}", file=sys.stderr)
    raise typer.Exit(status)


def reported(command: Callable[..., None]) -> Callable[..., None]:
    """Wrap a command so that what goes wrong is one line on stderr. Only our own bugs are not."""

    @functools.wraps(command)
    def wrapped(**arguments: Any) -> None:
        with warnings.catch_warnings(), _printing_notes():
            warnings.simplefilter("always", WsnsimWarning)
            warnings.simplefilter("ignore", StoppedEarly)
            warnings.showwarning = lambda message, *_: print(f"warning: {message}", file=sys.stderr)
            try:
                fit_under_caps()
                command(**arguments)
            except KeyboardInterrupt as interrupt:
                fail("; ".join(["interrupted", *getattr(interrupt, "__notes__", ())]), INTERRUPTED)
            except BrokenPipeError:
                raise  # Typer ends quietly, as a command piped into `head` should
            except MemoryError:
                fail("out of memory; use fewer nodes, cells or records", FAILED)
            except Exception as error:
                if origin := _protocol_origin(error):
                    fail(f"{type(error).__name__}: {error} ({origin})", FAILED)
                if isinstance(error, WsnsimError | OSError):
                    fail(str(error), BAD_INPUT if isinstance(error, InputError) else FAILED)
                raise

    return wrapped


@contextmanager
def _printing_notes() -> Iterator[None]:
    logger, handler = logging.getLogger("wsnsim"), logging.StreamHandler(sys.stdout)
    level = logger.level
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)


def _protocol_origin(error: Exception) -> str | None:
    """Return the node, time and line at which a protocol raised `error`, if one did."""
    note = next((note for note in getattr(error, "__notes__", ()) if note.startswith(BLAME)), None)
    for frame, line in traceback.walk_tb(error.__traceback__):
        package = frame.f_globals.get("__name__", "").partition(".")[0]
        if note and package not in {"wsnsim", "simpy"}:
            return f"{note}, in {frame.f_code.co_filename}, line {line}"
    return note
