"""The sections of a scenario, each with the keys that its kind has."""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from pydantic import BaseModel

from wsnsim._core.settings import Settings
from wsnsim.protocols import BUILT_IN
from wsnsim.scenario.overrides import Table, override, plain
from wsnsim.scenario.schema.config import (
    FILE_KEYS,
    MACS,
    RADIOS,
    ScenarioConfig,
    radio_settings,
    unused_with,
    usual_protocol,
    with_kinds,
)
from wsnsim.scenario.schema.field import FIELDS
from wsnsim.scenario.schema.keys import Key, Shape, keys_of
from wsnsim.scenario.schema.sensing import POINT_DEFAULTS, SENSINGS, PointSection

SECTIONS: dict[str, Any] = {
    name: type(info.default)
    for name, info in ScenarioConfig.model_fields.items()
    if isinstance(info.default, BaseModel | dict)
}
"""Each section, with the type of its default."""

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


def _kind_key(name: str) -> Key:
    """Describe one of `KINDS`, with the meaning of each choice."""
    own: tuple[Shape, ...] = ()
    if name == "protocol.kind":
        own = (Shape("text", "Your own, as module:Class"),)
        choices = {
            kind: (inspect.getdoc(protocol) or "").partition("\n")[0]
            for kind, protocol in BUILT_IN.items()
        }
    else:
        key = name.partition(".")[2]
        choices = {k: it.model_fields[key].description or "" for k, it in KINDS[name].items()}
    shapes = (Shape("choice", choices=choices), *own)
    return replace(_KIND_KEYS[name], name=name, shapes=shapes, common=True)


@cache
def section_with(name: str, model: type[BaseModel]) -> Section:
    """Describe a section whose keys are those of the settings `model`."""
    if not name:
        top = keys_of(model, skip=SECTIONS)
        return Section("", "General", "What holds for the whole run.", tuple(top))
    files = [key.partition(".")[2] for key in FILE_KEYS if key.startswith(f"{name}.")]
    keys = [replace(key, name=f"{name}.{key.name}") for key in keys_of(model, files)]
    names = {f"{name}.kind" if name == "protocol" else "", *(key.name for key in keys)}
    keys = [_kind_key(it) for it in KINDS if it in names] + [k for k in keys if k.name not in KINDS]
    declared = ScenarioConfig.model_fields[name]
    return Section(name, declared.title or "", declared.description or "", tuple(keys))


def sections_of(
    written: Mapping[str, Any], changes: Mapping[str, Any], protocol: type[BaseModel] = Settings
) -> list[Section]:
    """Return the sections that apply to a scenario, which need not be valid, with its values.

    `protocol` is the settings of a protocol that is not built in.
    """
    table = {k: it for k, it in plain(written).items() if k not in SECTIONS or isinstance(it, dict)}
    override(
        table,
        {key: kind for key, kind in changes.items() if key in KINDS},
        lambda kind: KINDS["protocol.kind"].get(str(kind), protocol).model_fields,
    )
    models, kinds = _models(with_kinds(table), protocol)
    stated = table | {f"{s}.{k}": it for s in SECTIONS for k, it in table.get(s, {}).items()}
    stated = kinds | stated | dict(changes)
    is_point = models["sensing"] is PointSection and str(kinds["protocol.kind"]) in BUILT_IN
    defaults = {f"protocol.{name}": it for name, it in POINT_DEFAULTS.items() if is_point}
    unused = unused_with(models["sensing"].model_fields["kind"].default)
    # A file's unit is known only once it has been read.
    unit = stated.get("field.unit") or ("degC" if kinds["field.kind"] == "gmrf" else None)
    degrees = "" if "field" in unused else _DEGREES.get(str(unit), "°")

    def with_value(key: Key) -> Key:
        key = replace(_in_unit(key, degrees), value=stated.get(key.name))
        return replace(key, default=defaults[key.name], unset="") if key.name in defaults else key

    sections = (section_with(name, model) for name, model in models.items() if name not in unused)
    return [
        replace(it, keys=tuple(with_value(key) for key in it.keys if key.name not in unused))
        for it in sections
    ]


def _models(table: Table, protocol: type[BaseModel]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the settings of each section, and the kinds. An unknown kind has the usual keys."""
    radio, own = table["radio"], table.get("protocol", {})
    field, sensing = table.get("field", {}).get("kind", "gmrf"), table["sensing"]["kind"]
    models: dict[str, Any] = {"": ScenarioConfig, **SECTIONS}
    models["field"] = FIELDS.get(str(field), models["field"])
    models["sensing"] = SENSINGS.get(str(sensing), PointSection)
    models["radio"] = radio_settings(radio["kind"], radio.get("mac")) or models["radio"]
    kind = own.get("kind", usual_protocol(own, sensing, models["radio"]))
    models["protocol"] = KINDS["protocol.kind"].get(str(kind), protocol)
    kinds = {"field": field, "sensing": sensing, "radio": radio["kind"], "protocol": kind}
    return models, {f"{section}.kind": kind for section, kind in kinds.items()}


def _in_unit(key: Key, degrees: str) -> Key:
    """Return a key whose unit, and those of its tables, have a symbol in place of "degrees"."""

    def convert(shape: Shape) -> Shape:
        keys = tuple(_in_unit(each, degrees) for each in shape.keys)
        return replace(shape, keys=keys, items=tuple(map(convert, shape.items)))

    shapes = tuple(map(convert, key.shapes))
    return replace(key, unit=key.unit.replace("degrees", degrees), shapes=shapes)
