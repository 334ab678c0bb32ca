"""Finding the class that `protocol.kind` names."""

import hashlib
import importlib
import re
import sys
import types
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from wsnsim._core.confinement import may_import
from wsnsim._core.errors import InputError
from wsnsim._core.format import as_typed, listed, suggestion
from wsnsim._core.shortcuts import give_up_shortcuts
from wsnsim.engine.interface import Protocol
from wsnsim.io.text import InputFile
from wsnsim.protocols import BUILT_IN

_NAME = r"[^\W\d]\w*"
_CLASS_IN_MODULE = re.compile(rf"({_NAME}(?:\.{_NAME})*?)(?:\.py)?:({_NAME})")


def names_code(kind: Any) -> bool:
    """Return whether `kind` names a class in a module, which has to be run to be found."""
    return bool(_CLASS_IN_MODULE.fullmatch(str(kind)))


def protocol_name(kind: Any) -> str:
    """Return `kind` as a scenario file spells it."""
    return f"{kind.__module__}:{kind.__name__}" if isinstance(kind, type) else kind


def find_protocol(
    kind: Any, folders: Sequence[Path], loaded: Sequence[InputFile]
) -> tuple[type[Protocol], InputFile | None]:
    """Return the protocol for a built-in name, a `module:Class` or a class.

    A module is looked for in `folders` before the installed ones. If it is a single file there,
    that file is returned too. One that is `loaded` is not read again.
    """
    if isinstance(kind, str) and kind in BUILT_IN:
        return BUILT_IN[kind], None
    setting = f"protocol.kind = {as_typed(protocol_name(kind))}"
    if isinstance(kind, type):
        return _require_protocol(kind, setting), None
    named = _CLASS_IN_MODULE.fullmatch(str(kind))
    if not named:
        remedy = suggestion(str(kind), BUILT_IN)
        raise InputError(f"{setting} is unknown; {remedy} (your own is named as module:Class)")
    if not may_import(kind):
        raise InputError(f"{setting} is Python code, which has not been run; allow it first")
    module_name, class_name = named.groups()
    paths = (folder / f"{module_name}.py" for folder in folders)
    known = {file.path: file for file in loaded}
    found = next((path for path in paths if path in known or path.is_file()), None)
    file = (known.get(found) or InputFile.read(found)) if found else None
    give_up_shortcuts()
    try:
        with _on_import_path(folders):
            module = _load_module(file) if file else importlib.import_module(module_name)
    except Exception as error:
        missing = error.name if isinstance(error, ModuleNotFoundError) else ""
        if f"{module_name}.".startswith(f"{missing}."):
            raise InputError(
                f"{setting}: there is no module {module_name}; put {module_name}.py beside the "
                "scenario or in the current folder, or install it"
            ) from None
        raise InputError(
            f"{setting}: importing {module_name} raised {type(error).__name__}: {error}; "
            "mend the module"
        ) from error
    if not hasattr(module, class_name):
        present = [name for name, member in vars(module).items() if _is_protocol(member)]
        remedy = f"it has {listed(present)}" if present else "define it there"
        raise InputError(f"{setting}: {module_name} has no {class_name}; {remedy}")
    if file:
        _extend_import_path(file.path.parent)
    return _require_protocol(getattr(module, class_name), setting), file


def protocol_in(file: InputFile, kind: str) -> type[Protocol]:
    """Return the protocol that `find_protocol` found in `file`, which need not be on this disk."""
    _extend_import_path(file.path.parent)
    return getattr(_load_module(file), kind.rpartition(":")[2])


def _extend_import_path(folder: Path) -> None:
    """Let a protocol's methods import the modules beside it as they run."""
    if str(folder) not in sys.path:
        sys.path.append(str(folder))


def _is_protocol(member: Any) -> bool:
    return isinstance(member, type) and issubclass(member, Protocol) and member is not Protocol


def _require_protocol(found: Any, setting: str) -> type[Protocol]:
    if not _is_protocol(found):
        raise InputError(f"{setting} is not a protocol; subclass wsnsim.Protocol")
    if undefined := sorted(found.__abstractmethods__):
        raise InputError(f"{setting} lacks {listed(undefined)}(); define it")
    if not (isinstance(found.Settings, type) and issubclass(found.Settings, Protocol.Settings)):
        raise InputError(f"{setting} has its own Settings; subclass wsnsim.Protocol.Settings")
    return found


def _load_module(file: InputFile) -> types.ModuleType:
    """Run a file as a module named after its contents, so that no stale module is reused."""
    digest = hashlib.sha256(bytes(file.path) + file.content).hexdigest()[:12]
    name = f"{file.path.stem}_{digest}"
    if name not in sys.modules:
        module = sys.modules[name] = types.ModuleType(name)
        module.__file__ = str(file.path)
        try:
            exec(compile(file.content, file.path, "exec"), vars(module))
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


@contextmanager
def _on_import_path(folders: Sequence[Path]) -> Iterator[None]:
    entries = [str(folder) for folder in folders]
    sys.path[:0] = entries
    importlib.invalidate_caches()
    try:
        yield
    finally:
        for entry in entries:
            sys.path.remove(entry)
