"""The one family of exceptions, the one kind of warning, and notes on what was inferred."""

import inspect
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

BLAME = "raised by the protocol"
"""How the note on a protocol's own exception begins."""


class WsnsimError(Exception):
    """Something that wsnsim could not do. The message gives the place, cause and remedy."""


class InputError(WsnsimError, ValueError):
    """A scenario, file or argument is wrong. Raised before any work is done."""


class Cancelled(WsnsimError):
    """The work was cancelled before it had any result."""


class WsnsimWarning(UserWarning):
    """The work goes on, but its result may not be what was meant."""


class EarlyStop(str):
    """The text of the warning that a run ended before its time."""


def warn(message: str) -> None:
    """Issue a warning, from the line of the user's own code that led to it."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith("wsnsim."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, WsnsimWarning, stacklevel=level)


def tell(message: str) -> None:
    """Say what was inferred from a user's file. Commands print it, and Python logs it as INFO."""
    logging.getLogger("wsnsim").info("%s", message)


@contextmanager
def error_context(place: str) -> Iterator[None]:
    """Put `place` before the message of any `InputError` raised inside, but no name twice."""
    try:
        yield
    except InputError as error:
        message = str(error).removeprefix(place.rpartition(" = ")[2] + ": ")
        raise InputError(f"{place}: {message}") from error.__cause__
