"""The sections of a scenario, each with the keys that its kind has."""

import inspect
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from pydantic import BaseModel

from wsnsim.protocols import BUILT_IN
from wsnsim.scenario.loading import Scenario
from wsnsim.scenario.schema.config import (
    FILE_KEYS,
    MACS,
    RADIOS,
    ScenarioConfig,
    radio_settings,
    unused_with,
)
from wsnsim.scenario.schema.field import FIELDS
from wsnsim.scenario.schema.keys import Key, Shape, keys_of, plain_values
from wsnsim.scenario.schema.sensing import POINT_DEFAULTS, SENSINGS

KINDS: dict[str, Mapping[str, type[BaseModel]]] = {
    "field.kind": FIELDS,
    "sensing.kind": SENSINGS,
    "radio.kind": RADIOS,
    "radio.mac": MACS,
    "protocol.kind": {name: protocol.Settings for name, protocol in BUILT_IN.items()},
}
"""The keys that decide which other keys there are, with the settings of each choice."""

_KIND_KEYS = {
    "field.kind": Key("", "Kind of field", "Where the true field comes from.", (), default="gmrf"),
    "sensing.kind": Key(
        "",
        "Kind of sensing",
        "What a node reads. A replay, a `[prior]`, an `[alarm]`, a protocol that needs "
        'thermometers or a key that only they have implies `"point"`. A `model` implies '
        '`"linear"`.',
        (),
        unset="whole-field, unless other keys imply another",
    ),
    "radio.kind": Key(
        "",
        "Kind of radio",
        'The model of the links. A scenario without a map implies `"graph"`, as `edges` and '
        '`keep` do. A `file` implies `"measured"`, and a `mac` implies `"802.15.4"`.',
        (),
        unset="disk, unless other keys imply another",
    ),
    "radio.mac": Key(
        "", "Channel access (MAC)", "How nodes share the channel.", (), default="csma"
    ),
    "protocol.kind": Key(
        "",
        "Protocol",
        'The program that every node runs. Name your own as `"module:Class"`. That imports the '
        "module, so run only scenarios that you trust.",
        (),
        unset="sgn, or gossip-kriging for thermometers with no other key here, or sink if the "
        "radio cannot reach neighbours",
    ),
}
_DEGREES = {"degC": "°C", "degF": "°F", "K": "K"}


@dataclass(frozen=True)
class Section:
    """A section of a scenario. The keys at the top of the file are one whose `name` is empty."""

    name: str
    label: str
    meaning: str
    keys: tuple[Key, ...]
    """Their names are dotted."""


def kind_key(name: str) -> Key:
    """Describe one of `KINDS`, with the meaning of each choice."""
    if name == "protocol.kind":
        choices = {
            kind: (inspect.getdoc(protocol) or "").partition("\n")[0]
            for kind, protocol in BUILT_IN.items()
        }
    else:
        own = name.partition(".")[2]
        choices = {k: it.model_fields[own].description or "" for k, it in KINDS[name].items()}
    shapes = (Shape("choice", choices=choices),)
    return replace(_KIND_KEYS[name], name=name, shapes=shapes, common=True)


def section_keys(section: str, model: type[BaseModel]) -> list[Key]:
    """Describe the keys that the settings `model` give to a section, by their dotted names."""
    files = [key.partition(".")[2] for key in FILE_KEYS if key.startswith(f"{section}.")]
    keys = [replace(key, name=f"{section}.{key.name}") for key in keys_of(model, files)]
    names = [key.name for key in keys] + ["protocol.kind"] * (section == "protocol")
    kinds = [kind_key(name) for name in KINDS if name in names]
    return kinds + [key for key in keys if key.name not in KINDS]


def sections_with(models: Mapping[str, type[BaseModel]]) -> Iterator[Section]:
    """Yield every section. Those that have kinds take their settings from `models`."""
    declared = ScenarioConfig.model_fields
    usual = {name: type(it.default) for name, it in declared.items() if _is_settings(it.default)}
    models = usual | {"protocol": KINDS["protocol.kind"]["sgn"], **models}
    top = tuple(keys_of(ScenarioConfig, skip=models))
    yield Section("", "General", "What holds for the whole run.", top)
    for name, field in declared.items():
        if name in models:
            keys = tuple(section_keys(name, models[name]))
            yield Section(name, field.title or "", field.description or "", keys)


def _is_settings(value: Any) -> bool:
    return isinstance(value, BaseModel)


def sections_of(scenario: Scenario, kinds: Mapping[str, Any]) -> list[Section]:
    """Return the sections that apply to a scenario, with its values, if it had other `kinds`."""
    config = scenario.sections
    stated = _stated_values(scenario) | {"protocol.kind": scenario.kind}
    stated |= {name: config.value(name) for name in KINDS if name != "protocol.kind"}
    stated |= {name: kind for name, kind in kinds.items() if kind in KINDS[name]}
    models: dict[str, Any] = {
        "field": FIELDS[stated["field.kind"]],
        "sensing": SENSINGS[stated["sensing.kind"]],
        "radio": radio_settings(stated["radio.kind"], stated["radio.mac"]),
        "protocol": KINDS["protocol.kind"].get(stated["protocol.kind"], scenario.protocol.Settings),
    }
    if stated["field.kind"] != config.field.kind:
        stated["field.file"] = stated["field.unit"] = None
    defaults: dict[str, Any] = {}
    if stated["sensing.kind"] == "point" and stated["protocol.kind"] in BUILT_IN:
        defaults = {f"protocol.{name}": value for name, value in POINT_DEFAULTS.items()}
    # A file's unit is known only once it has been read.
    unit = stated.get("field.unit") or ("degC" if stated["field.kind"] == "gmrf" else None)
    unused = unused_with(stated["sensing.kind"])
    degrees = "" if "field" in unused else _DEGREES.get(str(unit), "°")

    def with_value(key: Key) -> Key:
        key = replace(_in_unit(key, degrees), value=stated.get(key.name))
        return replace(key, default=defaults[key.name]) if key.name in defaults else key

    return [
        replace(it, keys=tuple(with_value(key) for key in it.keys if key.name not in unused))
        for it in sections_with(models)
        if it.name not in unused
    ]


def _stated_values(scenario: Scenario) -> dict[str, Any]:
    """Return what a scenario states, by dotted key, with paths as they are from its folder."""
    config, given = scenario.sections, scenario.given
    stated = {name: value for name, value in plain_values(config).items() if name in given}
    for section, settings in (dict(config) | {"protocol": scenario.protocol_settings}).items():
        if _is_settings(settings):
            values = plain_values(settings).items()
            stated |= {f"{section}.{k}": it for k, it in values if k in given.get(section, ())}
    folder = f"{scenario.path.parent}{os.sep}" if scenario.path else ""
    return stated | {key: _relative(stated[key], folder) for key in stated.keys() & FILE_KEYS}


def _relative(value: Any, folder: str) -> Any:
    if isinstance(value, list):
        return [_relative(member, folder) for member in value]
    if isinstance(value, dict):
        return {name: _relative(member, folder) for name, member in value.items()}
    return value.removeprefix(folder) if isinstance(value, str) else value


def _in_unit(key: Key, degrees: str) -> Key:
    """Return a key whose unit, and those of its tables, have a symbol in place of "degrees"."""

    def convert(shape: Shape) -> Shape:
        keys = tuple(_in_unit(each, degrees) for each in shape.keys)
        return replace(shape, keys=keys, items=tuple(map(convert, shape.items)))

    shapes = tuple(map(convert, key.shapes))
    return replace(key, unit=key.unit.replace("degrees", degrees), shapes=shapes)
