"""Kernels that other kernels call are only linked into them, which spares much of the compiling.

Numba would give each a wrapper for Python and machine code of its own, though a caller takes a
copy and uses neither. It would also compile one again for each constant that is passed to it.
"""

from typing import Any

from numba import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher


class LinkingKernel(CPUDispatcher):
    """A kernel that takes in those of this class that it calls, as subroutines.

    Other callers, such as a user's kernel, get the whole kernel, since only that is kept on disk.
    """

    _depth = 0
    """How many of this class are being compiled."""
    _subroutine: Any = None

    def compile(self, sig: Any) -> Any:
        with global_compiler_lock, self._cache.claim():
            LinkingKernel._depth += 1
            try:
                return super().compile(sig)
            finally:
                LinkingKernel._depth -= 1

    def add_overload(self, cres: Any) -> None:
        # A subroutine needs its environment to raise. Numba does the same for cached code.
        for environment in cres._find_referenced_environments():
            cres.library.codegen.set_env(environment.env_name, environment)
        super().add_overload(cres)

    @property
    def _numba_type_(self) -> Any:
        if not LinkingKernel._depth:
            return types.Dispatcher(self)
        if self._subroutine is None:
            options = self.targetoptions
            pipeline = _without_machine_code(self._compiler.pipeline_class)
            self._subroutine = _Subroutine(self.py_func, {}, options, pipeline_class=pipeline)
            self._subroutine.cache = self._cache
        return types.Dispatcher(self._subroutine)


class _Subroutine(CPUDispatcher):
    cache: Any

    def compile(self, sig: Any) -> Any:
        """Take the whole kernel if that is in the cache, where a second core may have put it."""
        if tuple(sig) not in self.overloads:
            with self.cache.claim():
                if code := self.cache.load_overload(sig, self.targetctx):
                    self.add_overload(code)
        return super().compile(sig)

    def get_call_template(self, args: Any, kws: Any) -> Any:
        return super().get_call_template(tuple(map(types.unliteral, args)), kws)

    def add_overload(self, cres: Any) -> None:
        cres = cres._replace(entry_point=object())  # only a key, as Python never calls it
        self.targetctx.insert_user_function(cres.entry_point, cres.fndesc, [cres.library])
        self.overloads[tuple(cres.signature.args)] = cres


class _Unassembled(JITCodeLibrary):
    """LLVM's code of a subroutine. The kernel that takes it in optimises and assembles it."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


def _without_machine_code(pipeline: Any) -> Any:
    class Pipeline(pipeline):
        def define_pipelines(self) -> Any:
            # No sooner, or Numba would compile its own functions once more for these flags.
            state = self.state
            state.flags.no_compile = state.flags.no_cpython_wrapper = True
            state.library = _Unassembled(state.targetctx.codegen(), state.func_id.func_qualname)
            return super().define_pipelines()

    return Pipeline
