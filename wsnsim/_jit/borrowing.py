"""Kernels in which Numba counts no references. This changes no result.

Each count is an atomic write to a place of its own in memory. In an update of a small network
those take a sixth of the time, and they slow the compiler too.
"""

from collections.abc import Callable
from typing import Any, TypeVar

from llvmlite import ir
from numba import types
from numba.core import compiler, compiler_machinery, lowering, typed_passes
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array

from wsnsim._jit.compiled import compile_with

_Function = TypeVar("_Function", bound=Callable[..., Any])

READ_ONLY = types.Array(types.float64, 1, "C", readonly=True)
WRITABLE = types.float64[::1]


def borrowing(function: _Function) -> _Function:
    """Like `kernel`, for a function that only uses the arrays and structures that it is given.

    It may slice them and pass them to any kernel. It must not make an array, store one in a
    structure, return one, or call what returns one. The views of `floats_at` are exempt.
    Dividing by zero gives what it does in NumPy, since a check would keep a loop from vectorising.
    """
    return compile_with(function, pipeline_class=_Compiler, error_model="numpy")


def _is_count(instruction: Any) -> bool:
    callee = instruction.callee if isinstance(instruction, ir.CallInstr) else None
    return getattr(callee, "name", None) in ("NRT_incref", "NRT_decref")


class _Lower(lowering.Lower):
    def post_lower(self) -> None:
        for block in self.function.blocks:
            block.instructions = [each for each in block.instructions if not _is_count(each)]
        super().post_lower()


@compiler_machinery.register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(typed_passes.NativeLowering):
    _name = "wsnsim_borrowing"
    lowering_class = _Lower


class _Compiler(compiler.CompilerBase):
    def define_pipelines(self) -> list[Any]:
        pipeline = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        pipeline.passes = [
            (_Lowering if step is typed_passes.NativeLowering else step, description)
            for step, description in pipeline.passes
        ]
        pipeline.finalize()
        return [pipeline]


@intrinsic
def _floats_at(_: Any, address: Any, length: Any, kind: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        view = context.make_array(signature.return_type)(context, builder)
        data, size = builder.inttoptr(arguments[0], view.data.type), arguments[1].type(8)
        populate_array(view, data, [arguments[1]], [size], size, meminfo=None)
        return view._getvalue()

    return kind.instance_type(types.int64, types.int64, kind), generate


floats_at: Any = _floats_at
"""In a kernel, `floats_at(address, length, READ_ONLY or WRITABLE)` gives a view of memory."""
