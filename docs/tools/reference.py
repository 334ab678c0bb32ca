"""Writes the reference pages that follow from the schema, the commands and the docstrings."""

import inspect
import math
import re
import textwrap
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import typer

import wsnsim
from wsnsim._core.format import as_typed
from wsnsim.cli import app
from wsnsim.cli.options import spelling
from wsnsim.scenario.schema.config import MACS, ScenarioConfig
from wsnsim.scenario.schema.keys import Key, Shape
from wsnsim.scenario.sections import KINDS, SECTIONS, section_with

FOLDER = Path(__file__).parents[1] / "reference"
NOTICE = "<!-- Written by docs/tools/reference.py. Change the source, and run `make reference`. -->"

SEE = {
    "site": "[floor plans and coordinates](site-files.md), and [heights](../models/heights.md)",
    "field": "[fields](../models/fields.md), [rasters](rasters.md) and [logs](files.md)",
    "prior": "[the field model](../models/field-model.md)",
    "nodes": "[positions](site-files.md)",
    "sensing": "[thermometers](../models/thermometers.md) and [linear models](../guides/linear.md)",
    "radio": "[links](../models/links.md), [measured links](../models/network.md#measured-links), "
    "[802.15.4](../models/radio.md), "
    "[sleepy children](../models/sleepy.md), [TSCH](../models/tsch.md) and "
    "[LoRaWAN](../models/lorawan.md)",
    "energy": "[energy](../models/energy.md)",
    "faults": "[traffic and faults](../models/network.md)",
    "protocol": "[SGN](../models/sgn.md), [thermometers](../models/thermometers.md), "
    "[traffic and faults](../models/network.md) and [the node interface](node.md)",
    "alarm": "[alarms and excursions](../models/alarms.md)",
    "record": "[results](results.md)",
    "design": "[designing](../guides/design.md)",
}
COMMANDS: Any = typer.main.get_command(app).commands
COMMAND_OF = {"map_log": "map", "serve": "app"}
"""The commands that are not named as their functions are."""
SELF_EVIDENT = ("field.columns", "nodes.columns", "record.columns", "design.columns", "design.base")
"""The tables whose keys are only named, since their names say what they are."""
IN_NODE_PAGE = ("Node", "Protocol")
"""The classes whose members node.md has in full."""
HUGE = 100_000
"""A bound from this size on only keeps out nonsense, and is left to the error message."""


def table(head: str, rows: Iterable[Sequence[str]]) -> str:
    columns = head.split(", ")
    first, *rest = (f"| {' | '.join(row)} |" for row in (columns, *rows))
    return "\n".join([first, "|---" * len(columns) + "|", *rest])


def in_code(names: Iterable[Any], last: str = "and") -> str:
    *most, final = (f"`{name}`" for name in names)
    return f"{', '.join(most)} {last} {final}" if most else final


def scenario_page() -> Iterator[str]:
    yield "# Scenario keys"
    yield (
        "[Scenarios](../guides/scenarios.md) explains how to write a time, a delay and a value by "
        "node. Degrees are in the field's unit. A number that must be positive is at least 10⁻⁹."
    )
    described = list(section_with("", ScenarioConfig).keys)
    yield key_table({"": described})
    for name, usual in SECTIONS.items():
        kinds = dict(KINDS.get(f"{name}.kind", {"": usual}))
        if name == "radio":
            each = (MACS if it in MACS.values() else {kind: it} for kind, it in kinds.items())
            kinds = {kind: model for some in each for kind, model in some.items()}
        sections = {kind: section_with(name, model) for kind, model in kinds.items()}
        yield f"## `[{name}]`"
        see = f" See {SEE[name]}." if name in SEE else ""
        yield next(iter(sections.values())).meaning + see
        groups = {
            kinds_in_words(owners) if len(owners) < len(kinds) else "": keys
            for owners, keys in by_owners({kind: it.keys for kind, it in sections.items()})
        }
        keys = [key for group in groups.values() for key in group]
        for key in (key for key in keys if key.name in KINDS):
            yield f"`{key.name}` is one of these."
            yield "\n".join(f"- `{it}`: {text}" for it, text in key.shapes[0].choices.items())
        yield key_table(groups)
        described += keys
    yield "## Tables within keys"
    inner = by_owners({it.name: inner_keys(it) for it in described if it.name not in SELF_EVIDENT})
    yield key_table({f"In {in_code(owners)}": keys for owners, keys in inner})


def kinds_in_words(kinds: Sequence[str]) -> str:
    others = [it for it in kinds if it not in MACS]
    return f"With {in_code(['802.15.4', *others] if MACS.keys() <= set(kinds) else kinds, 'or')}"


def by_owners(keys: Mapping[str, Iterable[Key]]) -> Iterable[tuple[tuple[str, ...], list[Key]]]:
    """Group keys by all the owners that have them, so that each is described once."""
    groups: dict[tuple[str, ...], list[Key]] = defaultdict(list)
    for key in (key for each in keys.values() for key in each):
        group = groups[tuple(owner for owner, each in keys.items() if key in each)]
        group += [key] * (key not in group)
    order = list(keys)
    return sorted(groups.items(), key=lambda it: (order.index(it[0][0]), -len(it[0])))


def inner_keys(key: Key) -> list[Key]:
    shapes = () if is_delay(key) or is_by_node(key) else (*key.shapes, *key.shapes[0].items)
    return [inner for shape in shapes for inner in shape.keys]


def is_delay(key: Key) -> bool:
    return any(shape.label == "Exponential" for shape in key.shapes)


def is_by_node(key: Key) -> bool:
    return any(shape.label == "By id" for shape in key.shapes)


def key_table(groups: Mapping[str, Iterable[Key]]) -> str:
    """Return one table of all the groups, each under its title if it has one."""
    rows: list[Sequence[str]] = []
    for title, keys in groups.items():
        rows += [[f"**{title}**"]] * bool(title)
        rows += [(f"`{key.name}`{takes(key)}", default_of(key), meaning_of(key)) for key in keys]
    return table("Key, Default, Meaning", rows)


def takes(key: Key) -> str:
    """Return a key's unit, range and form in brackets, unless they go without saying."""
    shapes = key.shapes[:1] if is_by_node(key) else key.shapes
    words = dict.fromkeys(shape_words(it, key.unit) for it in shapes if it.type != "choice")
    text = "delay" if is_delay(key) else " or ".join(words) + ", by node" * is_by_node(key)
    return "" if text in ("", "number", "integer", "boolean", "text", "id") else f" ({text})"


def shape_words(shape: Shape, unit: str) -> str:
    if shape.type in ("list", "mapping"):
        is_pair = shape.bounds.get("max_length") == 2
        kind = "table" if shape.type == "mapping" else "pair" if is_pair else "list"
        return kind + f", {unit}" * bool(unit and not shape.items[0].items)
    if shape.type not in ("number", "integer"):
        return {"file": "text"}.get(shape.type, shape.type)
    low, high = (shape.bounds.get(name, math.inf) for name in ("ge", "le"))
    span = f"{low:,g}…{high:,g}".replace("-", "−") if max(low, high) < HUGE else ""
    return f"{span} {unit}".strip() or shape.type


def meaning_of(key: Key) -> str:
    """Return a key's meaning, with any choices that it does not name, or a table's example."""
    choices = [it for shape in key.shapes for each in (shape, *shape.items) for it in each.choices]
    is_named = key.name in KINDS or all(f'`"{it}"`' in key.meaning for it in choices)
    if key.name in SELF_EVIDENT:
        return f"{key.meaning} Keys: {in_code(dict.fromkeys(it.name for it in inner_keys(key)))}."
    if key.shapes[0].type == "mapping" and key.example:
        return f"{key.meaning} Example: {in_toml(key.example)}."
    return key.meaning if is_named else f"{key.meaning} Choices: {in_code(choices, 'or')}."


def default_of(key: Key) -> str:
    if key.required or key.unset or key.default in (None, []):
        return "required" if key.required else key.unset
    return in_toml(key.default)


def in_toml(value: Any) -> str:
    if isinstance(value, dict):
        return f"`{{ {', '.join(f'{k} = {as_typed(it)}' for k, it in value.items())} }}`"
    return f"`{as_typed(value)}`"


def commands_page() -> Iterator[str]:
    yield "# Commands"
    yield (
        "Each command takes the options in its table, and the [shared ones](#shared-options) in "
        "its usage line. [Scenarios](../guides/scenarios.md) says how "
        "to name a scenario, [Output folders](outputs.md) when a folder is refused, and "
        "[Python and scripts](../guides/python.md) what the exit statuses mean."
    )
    rows = {name: list(map(option_row, it.params)) for name, it in COMMANDS.items()}
    counts = Counter(row for each in rows.values() for row in each)
    shared = {flag: text for (flag, text), count in reversed(counts.most_common()) if count > 1}
    for name, command in COMMANDS.items():
        own = [row for row in rows[name] if row not in shared.items()]
        words = (
            spelling(it) if it.required or it.param_type_name == "argument" else f"[{spelling(it)}]"
            for it, row in zip(command.params, rows[name], strict=True)
            if it.required or it.param_type_name == "argument" or row not in own
        )
        # A line may break between options, but not inside one.
        usage = " ".join(["wsnsim", name, *(word.replace(" ", "\0") for word in words)])
        usage = textwrap.fill(usage, 100, subsequent_indent="    ", break_on_hyphens=False)
        yield f"## `wsnsim {name}`"
        yield "```text\n" + usage.replace("\0", " ") + "\n```"
        yield inspect.cleandoc(command.help)
        if own:
            yield table("Option, Meaning", own)
    yield "## Shared options"
    yield table("Option, Meaning", (row for row in counts if row in shared.items()))


def option_row(option: Any) -> tuple[str, str]:
    has_default = option.param_type_name == "option" and not option.required and option.default
    return f"`{spelling(option)}`", option.help + f" Default: `{option.default}`." * bool(
        has_default
    )


def python_page() -> Iterator[str]:
    yield "# Python functions and classes"
    yield (
        "These are all the public names of `wsnsim`. [Python and scripts](../guides/python.md) "
        "explains `progress` and errors, and [the node interface](node.md) how to write a "
        "protocol. `help(wsnsim.run)`, and so on, gives every parameter's type, and an example."
    )
    yield (
        "A parameter that is not listed here is an option of the function's command. In Python, a "
        "table may also be a DataFrame, and saved work may be the object itself. `A,B` becomes a "
        "sequence, and `KEY=VALUE` a dictionary. `scenario` and `overrides` are as for "
        "[`load_scenario`](#load_scenario)."
    )
    members = {name: getattr(wsnsim, name) for name in wsnsim.__all__}
    for title, wanted in ("Functions", inspect.isfunction), ("Classes", inspect.isclass):
        names = [name for name, member in members.items() if wanted(member)]
        yield f"## {title}"
        # The word tells the anchor of the class Sweep from that of the function.
        word = "Class " * (title == "Classes")
        for name in names:
            yield f"### {word}`{name}`"
            yield from docstring(name, members[name])


def docstring(name: str, member: Any) -> Iterator[str]:
    summary, *rest = re.split(r"(?m)^(\w+)\n-+\n", inspect.getdoc(member) or "")
    parts = dict(zip(rest[::2], rest[1::2], strict=True))
    if name in IN_NODE_PAGE:
        yield f"{summary.strip()} See [the node interface](node.md)."
        return
    if inspect.isfunction(member) or ("Parameters" in parts and not is_kind_of_error(member)):
        yield "```text\n" + call_of(name, member) + "\n```"
    elsewhere = {"message", "key"} if is_kind_of_error(member) else set()
    if name != "load_scenario":
        elsewhere |= {"scenario", "overrides"}
    if inspect.isfunction(member) and (command := COMMANDS.get(COMMAND_OF.get(name, name))):
        elsewhere |= {"progress", *(it.name.removeprefix("no_") for it in command.params)}
        link = f"[`wsnsim {command.name}`](commands.md#wsnsim-{command.name})"
        summary = f"As {link}. " + summary.partition("\n\n")[2]
    yield summary.strip()
    for title in [title for title in parts if title != "Examples"]:
        entries = re.findall(r"(?m)^(\S.*?)(?: : (.*))?\n((?: .*\n)*)", parts[title] + "\n")
        entries = [(head, kind, " ".join(text.split())) for head, kind, text in entries]
        if title in ("Returns", "Raises"):
            yield " ".join(f"**{title}** `{head}`. {text}".strip() for head, _, text in entries)
            continue
        skipped = elsewhere if title == "Parameters" else ()
        if items := [item for entry in entries if (item := item_of(*entry, skipped))]:
            yield from [f"{title}:"] * (title != "Parameters") + ["\n".join(items)]


def is_kind_of_error(member: Any) -> bool:
    return wsnsim.WsnsimError in getattr(member, "__bases__", ())


def item_of(head: str, kind: str, text: str, skipped: Collection[str]) -> str:
    names = [it for it in ([head] if "(" in head else head.split(", ")) if it not in skipped]
    kind = kind.removesuffix(", optional").strip("{}")
    words = f" ({kind})" * bool(kind) + f": {text}" * bool(text)
    return f"- {in_code(names)}{words}" if names else ""


def call_of(name: str, member: Any) -> str:
    """Return a signature without annotations, whose text varies with the libraries' versions."""
    parameters = inspect.signature(member).parameters.values()
    bare = inspect.Signature([each.replace(annotation=each.empty) for each in parameters])
    return textwrap.fill(f"{name}{bare}", 100, subsequent_indent="    ", break_on_hyphens=False)


def pages() -> dict[Path, str]:
    """Return the text of each page, by its path."""
    writers = {"scenario": scenario_page, "commands": commands_page, "python": python_page}
    return {
        FOLDER / f"{name}.md": "\n\n".join([NOTICE, *write()]) + "\n"
        for name, write in writers.items()
    }


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8", newline="\n")
