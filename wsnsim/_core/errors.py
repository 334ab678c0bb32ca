"""The one family of exceptions, and the one kind of warning."""

from collections.abc import Iterator
from contextlib import contextmanager

PROTOCOL_NOTE = "raised by the protocol"
"""How the note on a protocol's own exception begins."""

NEEDS_GEO = 'needs the geo extra; run pip install ".[geo]" in a clone of wsnsim'


class WsnsimError(Exception):
    """The base of wsnsim's exceptions. The message reads "place and cause; remedy".

    Parameters
    ----------
    message : str
        It names a function's parameter in backticks, for a front end to put in its own words.
    key : str, optional
        The scenario key at fault, such as "radio.loss". It is kept as the attribute `key`.

    Attributes
    ----------
    remedy : str or None
        The part of the message that says what to do.

    Examples
    --------
    >>> try:
    ...     wsnsim.load_scenario("paper-field", {"radio.loss": 2})
    ... except wsnsim.WsnsimError as error:
    ...     error.key, error.remedy
    ('radio.loss', 'use 1 or less')
    """

    def __init__(self, message: str, key: str | None = None) -> None:
        super().__init__(message)
        self.key = key

    @property
    def remedy(self) -> str | None:
        """The part of the message that says what to do, if it has one."""
        return str(self).partition("; ")[2] or None


class InputError(WsnsimError, ValueError):
    """A scenario, file or argument is wrong. It is raised before any work is done.

    It is a `WsnsimError` and a `ValueError`.

    Parameters
    ----------
    message, key
        As for `WsnsimError`.

    Examples
    --------
    >>> try:
    ...     wsnsim.check({"radio": {"rang": 5}})
    ... except wsnsim.InputError as error:
    ...     print(error)
    scenario: radio.rang is not a known key; did you mean range?
    """


class Cancelled(WsnsimError):
    """A `Monitor` cancelled the work before it had a result.

    Parameters
    ----------
    message, key
        As for `WsnsimError`.

    Examples
    --------
    >>> monitor = wsnsim.Monitor()
    >>> monitor.cancel()
    >>> try:
    ...     wsnsim.sweep("synthetic", progress=monitor)
    ... except wsnsim.Cancelled as error:
    ...     print(error)
    the work was cancelled
    """


class WsnsimWarning(UserWarning):
    """The work goes on, but its result may not be what was meant.

    Examples
    --------
    >>> import warnings
    >>> with warnings.catch_warnings(action="ignore", category=wsnsim.WsnsimWarning):
    ...     wsnsim.check("paper-field", overrides={"protocol.step": 1.0}).step
    1.0
    """


class EarlyStop(str):
    """The text of the warning that work ended early, with a partial result."""


@contextmanager
def error_context(place: str) -> Iterator[None]:
    """Put `place` before the message of any `InputError` raised inside, but no name twice."""
    try:
        yield
    except InputError as error:
        message = str(error).removeprefix(place.rpartition(" = ")[2] + ": ")
        raise InputError(f"{place}: {message}", error.key) from error.__cause__
