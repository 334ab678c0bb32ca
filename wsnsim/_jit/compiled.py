"""Compiling kernels with Numba, caching them safely, and calling them cheaply."""

import hashlib
import re
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, cached_property
from pathlib import Path
from typing import Any, TypeVar

import filelock
import numba
import numpy as np
import platformdirs
from numba.core import caching, compiler, sigutils

from wsnsim._jit.linking import LinkingKernel

_Function = TypeVar("_Function", bound=Callable[..., Any])
_SCALARS = {int: numba.int64, float: numba.float64, type(None): numba.none}
_TUPLE_TYPES: dict[tuple[int, ...], Any] = {}
_LONGEST_WAIT = 20
"""The seconds to wait for another process, which may have been stopped."""
_PACKAGE = Path(__file__).parents[1]
_COMPILED = "@kernel", "@borrowing", "numba"
_IMPORT = re.compile(r"(?:from|import) (wsnsim[\w.]*)(?: import (\([^)]*\)|.*))?")
"""Parsing the files would add a tenth of a second to every start. Our imports are all absolute."""


def kernel(function: _Function) -> _Function:
    """Compile a function with Numba when it is first called. Use it as a decorator.

    Only wsnsim's own kernels are kept on disk, as a user's may depend on values that change unseen.

    Parameters
    ----------
    function : callable
        Inside it, `sensor.read()`, `sensor.rows()` and `mailbox.values()` work as in Python.

    Returns
    -------
    callable
        The kernel, which other kernels can call too.

    Examples
    --------
    >>> @wsnsim.kernel
    ... def blend(old, new, trust):
    ...     return old + trust * (new - old)
    >>> blend(20.0, 22.0, 0.25)
    20.5
    """
    return compile_with(function)


def compile_with(
    function: _Function, pipeline_class: Any = compiler.Compiler, **options: Any
) -> _Function:
    """Return a kernel that is compiled by a pipeline of Numba's, with some of its `options`."""
    options |= {"nopython": True, "no_cfunc_wrapper": True}
    if not function.__module__.startswith("wsnsim."):
        return numba.jit(function, pipeline_class=pipeline_class, **options)
    compiled: Any = LinkingKernel(function, {}, options, pipeline_class=pipeline_class)
    compiled._cache = _FaultTolerantCache(function, _cache_folder())
    return compiled


class _FaultTolerantCache(caching.NullCache):
    """Numba's cache, but a damaged file or a full disk costs only the time to compile."""

    def __init__(self, function: Any, folder: str) -> None:
        self._function, self._folder = function, folder

    @cached_property
    def _files(self) -> Any:
        """Numba tries the folder for each kernel, so this waits until the kernel is needed."""
        before, numba.config.CACHE_DIR = numba.config.CACHE_DIR, self._folder
        try:
            return caching.FunctionCache(self._function) if self._folder else caching.NullCache()
        except RuntimeError:  # it has no source file
            return caching.NullCache()
        finally:
            numba.config.CACHE_DIR = before

    @property
    def cache_path(self) -> str | None:
        return self._files.cache_path

    @contextmanager
    def claim(self) -> Iterator[None]:
        """Wait for any process that is compiling this kernel, and make others wait for this one."""
        with ExitStack() as held:
            if self._folder:
                with suppress(OSError, NotImplementedError):  # then both compile it
                    name = f"{self._function.__module__}.{self._function.__qualname__}.lock"
                    held.enter_context(filelock.FileLock(Path(self._folder, name), _LONGEST_WAIT))
            yield

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            code = self._files.load_overload(sig, target_context)
        except Exception:  # unpickling damage can raise anything
            with suppress(OSError):
                self._files.flush()
            return None
        # The index is saved before the code. After a failure between the two, or when processes
        # save at once, it can name the code for other types.
        types = sigutils.normalize_signature(sig)[0]
        return code if code and code.signature.args == types else None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(Exception):  # it reads the index too, which may be damaged
            self._files.save_overload(sig, data)


def specialise(compiled: Any, *examples: Any) -> Callable[..., Any]:
    """Return a kernel's code for arguments typed as `examples`. It does not check its arguments."""
    signature = tuple(map(type_of, examples))
    code = compiled.overloads.get(signature)
    return code.entry_point if code else compiled.compile(signature)


def type_of(value: Any) -> Any:
    """Return `numba.typeof(value)`, which for the usual values is slow enough to show in set-up."""
    if type(value) is np.ndarray and value.flags.carray:
        return _plain_array_type(value.dtype, value.ndim)
    if type(value) in _SCALARS:
        return _SCALARS[type(value)]
    if type(value) is tuple:
        return _tuple_type([*map(type_of, value)])
    return getattr(value, "_numba_type_", None) or numba.typeof(value)


def _tuple_type(kinds: list[Any]) -> Any:
    key = tuple(map(id, kinds))  # a type exists only once, and hashing it is slow
    if key not in _TUPLE_TYPES:
        _TUPLE_TYPES[key] = numba.types.BaseTuple.from_types(kinds), kinds
    return _TUPLE_TYPES[key][0]


@cache
def _plain_array_type(dtype: np.dtype, dimensions: int) -> Any:
    return numba.typeof(np.empty((1,) * dimensions, dtype))


def awaits_caching(module: str) -> bool:
    """Return whether a cache exists, and has none of the kernels of a `module` yet."""
    folder, stem = _cache_folder(), module.rpartition(".")[2]
    return bool(folder) and not any(Path(folder).glob(f"*/{stem}.*.nbi"))


@cache
def _cache_folder() -> str:
    """Return a writable folder named after the source of all our kernels, or "" if there is none.

    Numba sees a change only in a kernel's own file. In its usual folder, a kernel that takes a
    function or a constant from another file would go on running old code after an upgrade.
    Numba's version is in the name too, since two versions would overwrite each other's files.
    """
    digest = hashlib.sha256("".join([numba.__version__, *_kernel_sources()]).encode())
    for root in (
        numba.config.CACHE_DIR or platformdirs.user_cache_dir("wsnsim"),
        _PACKAGE / "__pycache__",
    ):
        folder = Path(root) / f"kernels-{digest.hexdigest()[:16]}"
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
            return str(folder)
    return ""


def _kernel_sources() -> list[str]:
    """Return the source of each module with compiled code, and of all ours that those import."""
    sources = {}
    for path in _PACKAGE.rglob("*.py"):
        name = ".".join(path.relative_to(_PACKAGE.parent).with_suffix("").parts)
        sources[name.removesuffix(".__init__")] = path.read_text(encoding="utf-8")
    waiting = [name for name, text in sources.items() if any(word in text for word in _COMPILED)]
    found = set()
    while waiting:
        name = waiting.pop()
        if name in sources and name not in found:
            found.add(name)
            for module, members in _IMPORT.findall(sources[name]):
                waiting += [module, *(f"{module}.{each}" for each in re.findall(r"\w+", members))]
    return [sources[name] for name in sorted(found)]
