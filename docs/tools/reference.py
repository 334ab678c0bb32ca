"""Writes the reference pages that follow from the schema, the commands and the docstrings."""

import inspect
import re
import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import typer

import wsnsim
from wsnsim._core.format import as_typed
from wsnsim._core.settings import SMALLEST
from wsnsim.cli import app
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
    "radio": "[links](../models/links.md), [802.15.4](../models/radio.md), "
    "[sleepy children](../models/sleepy.md), [TSCH](../models/tsch.md) and "
    "[LoRaWAN](../models/lorawan.md)",
    "energy": "[energy](../models/energy.md)",
    "faults": "[traffic and faults](../models/network.md)",
    "protocol": "[SGN](../models/sgn.md), [thermometers](../models/thermometers.md), "
    "[traffic and faults](../models/network.md) and [the node interface](node.md)",
    "alarm": "[alarms and excursions](../models/alarms.md)",
    "record": "[results](results.md)",
    "design": "[designing](../guides/design.md) and [mounts](../guides/mounts.md)",
}
USUAL = ("As for `load_scenario`.", "As for `run`.")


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
        "node. A unit stands for a number in that unit, and degrees are the field's. A number that "
        "must be above 0 should be at least 10⁻⁹."
    )
    described = list(section_with("", ScenarioConfig).keys)
    yield key_table(described)
    for name, usual in SECTIONS.items():
        kinds = dict(KINDS.get(f"{name}.kind", {"": usual}))
        if name == "radio":
            each = (MACS if it in MACS.values() else {kind: it} for kind, it in kinds.items())
            kinds = {kind: model for some in each for kind, model in some.items()}
        sections = {kind: section_with(name, model) for kind, model in kinds.items()}
        yield f"## `[{name}]`"
        see = f" See {SEE[name]}." if name in SEE else ""
        yield next(iter(sections.values())).meaning + see
        for owners, keys in by_owners({kind: it.keys for kind, it in sections.items()}):
            if len(owners) < len(kinds):
                others = [it for it in owners if it not in MACS]
                named = ["802.15.4", *others] if MACS.keys() <= set(owners) else owners
                yield f"With {in_code(named, 'or')}:"
            yield key_table(keys)
            described += keys
            for shape in (key.shapes[0] for key in keys if key.name in KINDS):
                rows = ((f"`{choice}`", meaning) for choice, meaning in shape.choices.items())
                yield table("Choice, Meaning", rows)
    yield "## Tables within keys"
    for owners, keys in by_owners({key.name: inner_keys(key) for key in described}):
        yield f"In {in_code(owners)}:"
        yield key_table(keys)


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


def key_table(keys: Iterable[Key]) -> str:
    rows = ((f"`{key.name}`", takes(key), default_of(key), key.meaning) for key in keys)
    return table("Key, Takes, Default, Meaning", rows)


def takes(key: Key) -> str:
    if is_delay(key) or key.name in KINDS:
        return "delay" if is_delay(key) else "see below"
    shapes = key.shapes[:1] if is_by_node(key) else key.shapes
    words = dict.fromkeys(shape_words(shape, key.unit) for shape in shapes)
    return " or ".join(words) + ", by node" * is_by_node(key)


def shape_words(shape: Shape, unit: str) -> str:
    """Return the shortest words for a shape. A unit stands for a number in that unit."""
    if shape.type == "choice":
        return in_code(shape.choices, "or")
    if shape.type in ("list", "mapping"):
        item = shape.items[0]
        member = "pair" if item.items else shape_words(replace(item, bounds={}), unit)
        kind = "table" if shape.type == "mapping" else "list"
        return f"{'pair' if shape.bounds.get('max_length') == 2 else kind} ({member})"
    if shape.type not in ("number", "integer"):
        return {"file": "text"}.get(shape.type, shape.type)
    bounds = {"gt": 0} if shape.bounds == {"ge": SMALLEST} else shape.bounds
    signs = {"ge": "≥", "gt": ">", "le": "≤", "lt": "<"}
    spelled = {name: f"{bound:,}".removesuffix(".0") for name, bound in bounds.items()}
    limits = " and ".join(sign + spelled[name] for name, sign in signs.items() if name in spelled)
    if spelled.keys() == {"ge", "le"}:
        limits = f"from {spelled['ge']} to {spelled['le']}"
    return f"{unit or shape.type} {limits}".strip()


def default_of(key: Key) -> str:
    if key.required or key.unset or key.default in (None, []):
        return "required" if key.required else key.unset
    if isinstance(key.default, dict):
        return f"`{{ {', '.join(f'{k} = {as_typed(it)}' for k, it in key.default.items())} }}`"
    return f"`{as_typed(key.default)}`"


def commands_page() -> Iterator[str]:
    yield "# Commands"
    yield (
        "`wsnsim COMMAND --help` gives the same help. [Scenarios](../guides/scenarios.md) says how "
        "to name a scenario, [Output folders](outputs.md) when a folder is refused, and "
        "[Python and scripts](../guides/python.md) what the exit statuses mean."
    )
    group: Any = typer.main.get_command(app)
    rows = {name: list(map(option_row, it.params)) for name, it in group.commands.items()}
    counts = Counter(row for each in rows.values() for row in each)
    shared = {flag: text for (flag, text), count in reversed(counts.most_common()) if count > 1}
    for name, command in group.commands.items():
        words = (
            row[0].strip("`") if it.required or row[0][1] == "[" else f"[{row[0].strip('`')}]"
            for it, row in zip(command.params, rows[name], strict=True)
        )
        # A line may break between options, but not inside one.
        usage = " ".join(["wsnsim", name, *(word.replace(" ", "\0") for word in words)])
        usage = textwrap.fill(usage, 100, subsequent_indent="    ", break_on_hyphens=False)
        yield f"## `wsnsim {name}`"
        yield "```text\n" + usage.replace("\0", " ") + "\n```"
        yield inspect.cleandoc(command.help)
        if own := [row for row in rows[name] if row not in shared.items()]:
            yield table("Option, Meaning", own)
    yield "## Shared options"
    yield "These hold for each command that does not describe them itself."
    yield table("Option, Meaning", (row for row in counts if row in shared.items()))


def option_row(option: Any) -> tuple[str, str]:
    if option.param_type_name == "argument":
        return f"`{option.metavar}`", option.help
    if option.is_flag:
        return f"`{option.opts[0]}`", option.help
    has_default = not option.required and option.default not in (None, "")
    default = f" The default is `{option.default}`." * has_default
    return f"`{option.opts[0]} {option.metavar}`", option.help + default


def python_page() -> Iterator[str]:
    yield "# Python functions and classes"
    yield (
        "These are all the public names of `wsnsim`. `help(wsnsim.run)`, and so on, adds an "
        "example. [Python and scripts](../guides/python.md) explains progress, cancelling and "
        "errors, and [the node interface](node.md) how to write a protocol."
    )
    yield (
        "Everywhere, `scenario` and `overrides` are as for `load_scenario`, and `force` and "
        "`progress` as for `run`."
    )
    members = {name: getattr(wsnsim, name) for name in wsnsim.__all__}
    for title, wanted in ("Functions", inspect.isfunction), ("Classes", inspect.isclass):
        names = [name for name, member in members.items() if wanted(member)]
        yield f"## {title}"
        # The word tells the anchor of the class Sweep from that of the function.
        word = "Class " * (title == "Classes")
        yield ", ".join(f"[`{it}`](#{(word + it).lower().replace(' ', '-')})" for it in names)
        for name in names:
            yield f"### {word}`{name}`"
            yield from docstring(name, members[name])


def docstring(name: str, member: Any) -> Iterator[str]:
    summary, *rest = re.split(r"(?m)^(\w+)\n-+\n", inspect.getdoc(member) or "")
    parts = dict(zip(rest[::2], rest[1::2], strict=True))
    if inspect.isfunction(member) or "Parameters" in parts:
        yield "```text\n" + call_of(name, member) + "\n```"
    yield summary.strip()
    for title in [title for title in parts if title != "Examples"]:
        entries = re.findall(r"(?m)^(\S.*?)(?: : (.*))?\n((?: .*\n)*)", parts[title] + "\n")
        entries = [(head, kind, " ".join(text.split())) for head, kind, text in entries]
        if title in ("Returns", "Raises"):
            yield " ".join(f"**{title}** `{head}`. {text}".strip() for head, _, text in entries)
            continue
        items = [item_of(*entry) for entry in entries if entry[2] not in USUAL]
        yield from [f"{title}:"] * (title != "Parameters") + ["\n".join(items)] * bool(items)


def item_of(head: str, kind: str, text: str) -> str:
    names = in_code([head] if "(" in head else head.split(", "))
    kind = kind.removesuffix(", optional").strip("{}")
    return f"- {names}" + f" ({kind})" * bool(kind) + f": {text}" * bool(text)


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
