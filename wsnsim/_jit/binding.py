"""Calling a kernel with fixed arguments, at the price of passing one pointer."""

from collections.abc import Callable
from functools import cache, partial
from types import FunctionType
from typing import Any

from numba import types
from numba.core.dispatcher import Dispatcher
from numba.experimental import structref

from wsnsim._jit.compiled import kernel, type_of


@structref.register
class _BoxType(types.StructRef):
    pass


class _Box(structref.StructRefProxy):
    """Arguments that are already in Numba's form."""


structref.define_proxy(_Box, _BoxType, ["arguments"])

_target: Any = None


def bind(compiled: Callable[..., Any], *arguments: Any) -> Callable[[], Any]:
    """Fix the arguments of a kernel.

    They are converted once, and not at each call, where that costs as much as a whole update.

    Parameters
    ----------
    compiled : callable
        A function that is decorated with `kernel`.
    *arguments
        Arrays are shared and not copied, so change them in place.

    Returns
    -------
    callable
        A function of no arguments that calls the kernel with these.

    Examples
    --------
    >>> import numpy as np
    >>> @wsnsim.kernel
    ... def warm(values, by):
    ...     values[0] += by
    >>> values = np.zeros(1)
    >>> step = wsnsim.bind(warm, values, 0.5)
    >>> step(), step(), values
    (None, None, array([1.]))
    """
    if not isinstance(compiled, Dispatcher):
        raise TypeError(f"{compiled!r} is not a kernel; decorate it with @wsnsim.kernel")
    box_up, call = _code_for(compiled, *map(type_of, arguments))
    return partial(call, box_up(arguments))


@cache
def _code_for(compiled: Any, *kinds: Any) -> tuple[Callable[..., Any], Callable[..., Any]]:
    """Return what boxes arguments of these types, and what calls `compiled` with such a box."""
    together = types.BaseTuple.from_types(kinds)
    box_up: Any = _boxed
    box = _BoxType([("arguments", together)])
    return box_up.compile((together,)), _caller_of(compiled).compile((box,))


@kernel
def _boxed(arguments: Any) -> _Box:
    return _Box(arguments)


def _call(box: Any) -> Any:
    return _target(*box.arguments)


def _caller_of(compiled: Any) -> Any:
    """Return `_call` as a kernel whose `_target` is `compiled`. A closure could not be cached."""
    module = __name__ if compiled.__module__.startswith("wsnsim.") else "__main__"
    call = FunctionType(_call.__code__, {"__name__": module, "_target": compiled})
    call.__qualname__ = f"{compiled.__module__}.{compiled.__qualname__}".replace(".", "_")
    return kernel(call)
