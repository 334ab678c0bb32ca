"""Calling a kernel cheaply: its arguments are converted once, and then passed as one address."""

from collections.abc import Callable
from functools import cache
from types import FunctionType, MethodType
from typing import Any

from numba import types
from numba.core.dispatcher import Dispatcher
from numba.experimental import structref
from numba.extending import NativeValue, intrinsic, models, register_model, unbox

from wsnsim._jit.borrowing import borrowing
from wsnsim._jit.compiled import kernel, type_of

_Code = tuple[Callable[..., Any], Callable[..., Any]]
_CODE: dict[tuple[Any, int], _Code] = {}
"""By kernel, and by the `id` of its arguments' type, since hashing that would slow set-up."""
_target: Any = None
_MEMORY = types.MemInfoPointer(types.voidptr)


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
    together = type_of(arguments)
    if (key := (compiled, id(together))) not in _CODE:
        _CODE[key] = _code_for(_caller_of(compiled), together)
    pack, call = _CODE[key]
    return MethodType(call, pack(arguments))


def bind_first(compiled: Any, fixed: tuple[Any, ...], *examples: Any) -> Callable[..., Any]:
    """Fix a `borrowing` kernel's first argument to a tuple, which it opens with `unpack`.

    Its other arguments are given at each call. They are typed as `examples`, and are not checked.
    """
    pack, call = _code_for(compiled, type_of(fixed), *map(type_of, examples))
    return MethodType(call, pack(fixed))


@cache
def _code_for(compiled: Any, boxed: Any, *others: Any) -> _Code:
    """Return what boxes a tuple of the type `boxed`, and the code that takes that box first."""
    pack: Any = _pack
    return pack.compile((boxed,)), compiled.compile((_AddressType(boxed), *others))


def _call(address: Any) -> Any:
    return _target(*_arguments_at(address))


def _caller_of(compiled: Any) -> Any:
    """Return `_call` as a kernel whose `_target` is `compiled`. A closure could not be cached."""
    module = __name__ if compiled.__module__.startswith("wsnsim.") else "__main__"
    names = {"__name__": module, "_target": compiled, "_arguments_at": _arguments_at}
    call = FunctionType(_call.__code__, names)
    call.__qualname__ = f"{compiled.__module__}.{compiled.__qualname__}".replace(".", "_")
    return borrowing(call)  # it hands on whatever `compiled` returns, so the count is right


@kernel
def _pack(arguments: Any) -> Any:
    return _new_box(arguments)  # type: ignore[call-arg]


@structref.register
class _BoxType(types.StructRef):
    pass


@intrinsic
def _new_box(_: Any, arguments: Any) -> Any:
    """Return new memory that holds `arguments`, and lets go of them when it is freed."""
    kind = _BoxType([("arguments", arguments)])

    def fill(arguments: Any) -> Any:
        box = structref.new(kind)
        box.arguments = arguments
        return box

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        box = context.compile_internal(builder, fill, kind(arguments), values)
        return builder.extract_value(box, 0)

    return _MEMORY(arguments), generate


class _AddressType(types.Type):
    def __init__(self, arguments: Any) -> None:
        self.arguments = arguments
        super().__init__(f"address of {arguments}")

    @property
    def key(self) -> Any:
        return self.arguments


register_model(_AddressType)(models.OpaqueModel)


@unbox(_AddressType)
def _unbox_address(_: Any, box: Any, unboxing: Any) -> NativeValue:
    memory, runtime = unboxing.unbox(_MEMORY, box).value, unboxing.context.nrt
    runtime.decref(unboxing.builder, _MEMORY, memory)  # the box outlives the call
    return NativeValue(runtime.meminfo_data(unboxing.builder, memory))


@intrinsic
def _arguments_at(_: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        stored = context.get_data_type(address.arguments).as_pointer()
        return context.unpack_value(builder, address.arguments, builder.bitcast(values[0], stored))

    return address.arguments(address), generate


unpack: Any = _arguments_at
"""In a `borrowing` kernel, returns the tuple that `bind_first` fixed."""
