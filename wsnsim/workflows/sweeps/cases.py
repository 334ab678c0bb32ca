"""The cases of a sweep: validated scenarios, each known by a fingerprint of all that it holds."""

import hashlib
import inspect
import json
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from pathlib import Path
from types import CodeType
from typing import Any

import tomlkit
from pydantic_core import to_jsonable_python

from wsnsim._core.errors import error_context
from wsnsim._core.version import VERSION
from wsnsim.io.text import InputFile
from wsnsim.results.runs.folder import INPUTS, SCENARIO
from wsnsim.results.sweeps.sweep import CASES
from wsnsim.scenario.loading import Scenario, load
from wsnsim.scenario.overrides import Table, plain
from wsnsim.scenario.schema.config import FORMAT
from wsnsim.workflows.sweeps.study import Combination, Study


@dataclass(frozen=True)
class Case:
    """A combination, loaded."""

    combination: Combination
    scenario: Scenario
    digests: dict[Path, str]
    """Of its files, by path."""

    def with_seed(self, seed: int) -> Scenario:
        """Return the scenario of one run."""
        sections = self.scenario.sections.model_copy(update={"seed": seed})
        return replace(self.scenario, sections=sections)

    def error_context(self) -> AbstractContextManager[None]:
        """Name this case in any error."""
        return _case_context(self.combination)

    @cached_property
    def parts(self) -> dict[str, str]:
        """A digest of each thing that decides the outcome, by what a message calls it."""
        scenario = self.scenario
        parts = {"the version of wsnsim": VERSION}
        for key, files in scenario.files.items():
            contents = [(file.path.name, self.digests[file.path]) for file in files]
            parts[f"the file of {key}"] = _digest(contents)
        if not scenario.file("protocol.kind"):
            parts["the protocol's code"] = _digest(list(_code_identity(scenario.protocol)))
        for name, keys in self._table().items():
            if name not in {"seed", "format"}:
                parts[f"[{name}]" if isinstance(keys, dict) else name] = _digest(keys)
        return parts

    @cached_property
    def fingerprint(self) -> str:
        """The same for two cases whose runs would be."""
        return _digest(self.parts, 20)

    def files(self, number: int) -> dict[str, bytes]:
        """Return a scenario that runs this case alone, and its inputs, by path in the sweep."""
        files = {f"{CASES}/{number}/{SCENARIO}": tomlkit.dumps(self._table()).encode()}
        for key, named in self.scenario.files.items():
            for file in named:
                path = f"{number}/{file.path.name}" if key == "protocol.kind" else self._copy(file)
                files[f"{CASES}/{path}"] = file.content
        return files

    def _copy(self, file: InputFile) -> str:
        return f"{INPUTS}/{self.digests[file.path]}/{file.path.name}"

    def _table(self) -> Table:
        """Return the keys as given, so that what follows from the seed is left to follow."""
        scenario = self.scenario
        paths = {
            key: [f"../{self._copy(file)}" for file in files]
            for key, files in scenario.files.items()
            if key != "protocol.kind"
        }
        table, moved = plain(scenario.given), scenario.sections.with_files(paths)
        for section, name in (key.split(".") for key in paths):
            value = getattr(getattr(moved, section), name)
            table[section][name] = to_jsonable_python(value, exclude_none=True)
        own = scenario.protocol_settings.model_dump(mode="json", exclude_unset=True)
        return table | {"format": FORMAT, "protocol": {"kind": scenario.kind, **plain(own)}}


def load_cases(study: Study) -> list[Case]:
    """Validate the keys of every combination. A file that several name is read once."""
    cases, known, digests = [], dict[Path, InputFile](), dict[Path, str]()
    for combination in study.combinations:
        with _case_context(combination):
            scenario = load(
                combination.source,
                combination.overrides,
                known=known.values(),
                modules=[study.folder],
            )
        for file in chain(*scenario.files.values()):
            if file.path not in known:
                known[file.path] = file
                digests[file.path] = hashlib.sha256(file.content).hexdigest()[:12]
        cases.append(Case(combination, scenario, digests))
    return cases


def _case_context(combination: Combination) -> AbstractContextManager[None]:
    return error_context(f"case {combination.name}") if combination.labels else nullcontext()


def _digest(value: Any, length: int = 12) -> str:
    text = json.dumps(value, sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:length]


def _code_identity(protocol: type) -> Iterator[Any]:
    """Yield what shows an edit to a user's class: its module's source, or else its bytecode."""
    for kind in protocol.__mro__:
        if kind.__module__.partition(".")[0] in {"wsnsim", "abc", "builtins"}:
            continue
        module = inspect.getmodule(kind)
        file = getattr(module, "__file__", None)
        if kind.__module__ != "__main__" and file and Path(file).is_file():
            yield hashlib.sha256(Path(file).read_bytes()).hexdigest()
        else:
            codes = (getattr(member, "__code__", None) for member in vars(kind).values())
            yield [_instructions(code) for code in codes if code]


def _instructions(code: CodeType) -> list[Any]:
    constants = [
        _instructions(each) if isinstance(each, CodeType) else each
        for each in code.co_consts
        if not isinstance(each, frozenset)  # whose order differs from process to process
    ]
    return [code.co_code.hex(), code.co_names, constants]
