"""Changing a scenario's keys from outside its file, as `--set` does."""

import os
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from wsnsim.base import delays
from wsnsim.base.errors import InputError
from wsnsim.base.wording import as_typed, listed
from wsnsim.formats.outline import is_wkt
from wsnsim.scenario.sections import FILE_KEYS, RIVALS

_DELAYS = ("timing.processing", "radio.latency")

Table = dict[str, Any]


def plain(value: Any) -> Any:
    """Return a copy of `value` made of what TOML holds: no arrays, tuples or paths."""
    if isinstance(value, Mapping):
        return {key: plain(member) for key, member in value.items() if member is not None}
    if isinstance(value, list | tuple | range):
        return [plain(member) for member in value]
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def anchor_files(table: Table, folder: Path) -> None:
    """Make the paths in a scenario absolute, taking relative ones from `folder`."""
    for key in FILE_KEYS:
        section, name = key.split(".")
        value = table[section].get(name) if isinstance(table.get(section), dict) else None
        if isinstance(value, str) and not is_wkt(value):
            table[section][name] = str(folder / os.path.expanduser(value))  # noqa: PTH111


def override(
    table: Table, overrides: Mapping[str, Any], protocol_keys: Callable[[Any], Collection[str]]
) -> list[str]:
    """Set dotted keys in `table`, or remove those set to None. Return notes on keys dropped.

    A key of the table is dropped where an override leaves it no meaning. Overrides never are.
    """
    notes = []
    for key, value in overrides.items():
        section, _, name = str(key).rpartition(".")
        displaced = RIVALS.get(key, ()) if value is not None else ()
        if name == "kind" and (known := _keys_of(section, value, protocol_keys)) is not None:
            present = _section(table, section)
            displaced = tuple(f"{section}.{old}" for old in present if old not in {"kind", *known})
        dropped = [old for old in displaced if _remove(table, old) and old not in overrides]
        if dropped:
            notes.append(f"setting {key} drops {listed(dropped)}")
    for key, value in overrides.items():
        section, _, name = str(key).rpartition(".")
        if value is None:
            _remove(table, key)
        else:
            _section(table, section)[name] = plain(value)
    return notes


def _keys_of(
    section: str, kind: Any, protocol_keys: Callable[[Any], Collection[str]]
) -> Collection[str] | None:
    """Return the keys that `section` has under `kind`, or None if there is nothing to drop."""
    if section == "protocol" and kind is not None:
        return protocol_keys(kind)
    if section in _DELAYS and isinstance(kind, str) and kind in delays.KINDS:
        return delays.KINDS[kind].model_fields
    return None


def _section(table: Table, path: str) -> Table:
    """Return the table at a dotted `path`, making it if need be."""
    walked = []
    for name in path.split(".") if path else []:
        walked.append(name)
        here, member = ".".join(walked), table.setdefault(name, {})
        if here in _DELAYS and isinstance(member, int | float):
            member = table[name] = {"kind": "constant", "value": member}
        if not isinstance(member, dict):
            raise InputError(f"{here} = {as_typed(member)} has no keys to set; set it as a whole")
        table = member
    return table


def _remove(table: Table, key: str) -> bool:
    section, _, name = key.rpartition(".")
    return _section(table, section).pop(name, None) is not None
