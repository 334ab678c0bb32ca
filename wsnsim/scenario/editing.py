"""Changing keys in the text of a scenario, and leaving its comments and layout as they are."""

import tomllib
from collections.abc import Collection, Mapping
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import AoT, Array, InlineTable, Item

from wsnsim._core.errors import InputError
from wsnsim.scenario.overrides import Table, override, plain
from wsnsim.scenario.plugins import find_protocol
from wsnsim.scenario.writing import inline_value

_WIDTH = 80
"""A list that is longer than this gets a line for each member."""


def edit(text: str, changes: Mapping[str, Any], folder: Path) -> tuple[str, tuple[str, ...]]:
    """Return valid TOML with dotted keys set, or removed by None, and notes on the keys dropped.

    The changes work as overrides do, so a key that they make meaningless goes too.
    """
    old = tomllib.loads(text)
    new = plain(old)

    def protocol_keys(kind: Any) -> Collection[str]:
        try:
            return find_protocol(kind, [folder], ())[0].Settings.model_fields
        except InputError:  # which loading will report
            return old.get("protocol", ())

    notes = override(new, changes, protocol_keys)
    new = _without_empty(new) | {name: new[name] for name in old.keys() & new.keys()}
    document = tomlkit.parse(text)
    _update_table(document, old, new, is_top=True)
    edited = _with_comments_kept(text, document.as_string(), _names_removed(old, new))
    if _meaning(_without_empty(tomllib.loads(edited))) != _meaning(_without_empty(new)):
        raise InputError("the file's layout cannot take this change; make it in a text editor")
    return edited, notes


def _names_removed(old: Table, new: Table) -> set[str]:
    """Return the last name of each key that is gone, but not of those in a list's members."""
    names = old.keys() - new.keys()
    for name, table in old.items():
        if isinstance(table, dict) and isinstance(kept := new.get(name, {}), dict):
            names |= _names_removed(table, kept)
    return names


def _with_comments_kept(text: str, edited: str, removed: Collection[str]) -> str:
    """Put back, commented out, each line of a removed key that ended in a comment."""
    if not removed:
        return edited
    before, after = text.split("\n"), edited.split("\n")

    def is_lost(line: str) -> bool:
        if line.partition("=")[0].rpartition(".")[2].strip() not in removed:
            return False
        try:
            item = tomlkit.parse(f"key ={line.partition('=')[2].rstrip()}").item("key")
        except TOMLKitError:  # the value goes on in the next line
            return False
        return isinstance(item, Item) and bool(item.trivia.comment)

    steps = SequenceMatcher(None, before, after).get_opcodes()
    for _, start, end, first, last in reversed([step for step in steps if step[0] != "equal"]):
        lost = (line for line in before[start:end] if line not in after[first:last])
        after[first:first] = [f"# {line}" for line in lost if is_lost(line)]
    return "\n".join(after)


def _without_empty(table: Table) -> Table:
    return {name: member for name, member in table.items() if member != {}}


def _meaning(value: Any) -> str:
    """Return a text that is the same for the same values. Unlike ==, it tells true from 1."""
    if isinstance(value, dict):
        return f"{{{','.join(f'{name!r}={_meaning(value[name])}' for name in sorted(value))}}}"
    if isinstance(value, list):
        return f"[{','.join(map(_meaning, value))}]"
    return repr(float(value) if type(value) is int and abs(value) < 2**53 else value)


def _update_table(table: Any, old: Table, new: Table, *, is_top: bool = False) -> None:
    for name in old.keys() - new.keys():
        del table[name]
    for name, value in new.items():
        before = old.get(name)
        if name in old and _meaning(before) == _meaning(value):
            continue
        if isinstance(value, dict) and is_top and not isinstance(before, dict):
            table[name] = _new_table(value)
        elif isinstance(value, dict) and isinstance(before, dict) and not _is_inline(table[name]):
            _update_table(table[name], {k: before[k] for k in before if k in value}, value)
            for key in before.keys() - value.keys():
                del table[name][key]  # a view of dotted keys is of no use once one is deleted
        elif isinstance(value, list) and value and _has_rows(table.get(name), value):
            _update_rows(table[name], old[name], value)
        else:
            table[name] = _new_value(value, may_break=not _is_inline(table))


def _is_inline(table: Any) -> bool:
    return isinstance(table, InlineTable)


def _has_rows(item: Any, value: list[Any]) -> bool:
    """Return whether `item` is a list whose members may have comments, and can hold `value`."""
    if isinstance(item, AoT):
        return all(isinstance(member, dict) for member in value)
    return isinstance(item, Array) and "\n" in item.as_string()


def _update_rows(rows: AoT | Array, old: list[Any], new: list[Any]) -> None:
    """Change only the members that differ, so that each of the others keeps its comment."""
    before, after = ([_meaning(member) for member in each] for each in (old, new))
    steps = SequenceMatcher(None, before, after, autojunk=False).get_opcodes()
    create = _new_table if isinstance(rows, AoT) else _new_value
    for _, start, end, first, last in reversed([step for step in steps if step[0] != "equal"]):
        paired = min(end - start, last - first)
        for index in reversed(range(start + paired, end)):
            del rows[index]
        for offset, member in enumerate(new[first:last]):
            if offset >= paired:
                rows.insert(start + offset, create(member))
            elif isinstance(rows, AoT):
                _update_table(rows[start + offset], old[start + offset], member)
            else:
                rows[start + offset] = create(member)


def _new_table(keys: Table) -> Any:
    table = tomlkit.table()
    _update_table(table, {}, keys)
    return table


def _new_value(value: Any, *, may_break: bool = False) -> Any:
    try:
        text = inline_value(value)
    except (TypeError, ValueError) as error:
        raise InputError(f"a scenario cannot hold that value ({error}); give another") from None
    if may_break and isinstance(value, list) and len(text) > _WIDTH:
        text = "[\n" + "".join(f"  {inline_value(member)},\n" for member in value) + "]"
    return tomlkit.value(text)
