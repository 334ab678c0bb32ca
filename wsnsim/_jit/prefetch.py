"""Asking the processor for memory before it is needed. This changes no result.

In a large network, an update mostly waits for memory. Rows that are asked for together come in
about the time of one.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from wsnsim._core.arrays import Floats
from wsnsim._jit.borrowing import borrowing

_READ, _KEEP_NEAR, _DATA = 0, 3, 1
_LINE, _PAGE = 8, 512
"""The floats in a line of the cache, and in a page of memory."""


def _fetch(builder: Any, start: Any, offset: Any) -> None:
    place = cgutils.pointer_add(builder, start, offset, cgutils.voidptr_t)
    word = ir.IntType(32)
    kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, word, word, word])
    function = builder.module.declare_intrinsic("llvm.prefetch", [cgutils.voidptr_t], kind)
    builder.call(function, [place, word(_READ), word(_KEEP_NEAR), word(_DATA)])


@intrinsic
def _prefetch(_: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        view = context.make_array(array)(context, builder, arguments[0])
        _fetch(
            builder, view.data, builder.mul(arguments[1], builder.extract_value(view.strides, 0))
        )
        return context.get_dummy_value()

    return types.void(array, types.intp), generate


@intrinsic
def _prefetch_fields(_: Any, structure: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        # The fields lie just after the header that a structure points to.
        size = context.get_abi_sizeof(context.get_data_type(structure.get_data_type()))
        for offset in range(0, size + 128, 64):
            _fetch(builder, builder.extract_value(arguments[0], 0), offset)
        return context.get_dummy_value()

    return types.void(structure), generate


prefetch_fields: Any = _prefetch_fields
"""In a kernel, `prefetch_fields(structure)` starts to fetch a sensor, a mailbox or the like."""
prefetch: Any = _prefetch
"""In a kernel, `prefetch(array, index)` starts to fetch that row. Any index is safe."""


@borrowing
def prefetch_values(values: Floats) -> None:
    """Start to fetch an array. After a page of it, the processor reads ahead by itself."""
    for k in range(0, min(len(values), _PAGE), _LINE):
        prefetch(values, k)
