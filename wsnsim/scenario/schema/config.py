"""The keys of a scenario, and the rules that span its sections.

A key that defaults to None is worked out from the others when the scenario is built.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Annotated, Any, Self

from pydantic import PlainValidator, model_validator

from wsnsim._core.alarm import Alarm
from wsnsim._core.clock import Instant
from wsnsim._core.errors import InputError, error_context
from wsnsim._core.format import as_typed
from wsnsim._core.settings import Settings, one_of, refuse, setting
from wsnsim.energy.power import EnergySection
from wsnsim.field.truth import GmrfField
from wsnsim.io.covariates import column_names
from wsnsim.protocols import BUILT_IN
from wsnsim.protocols.gradient.sgn import Sgn
from wsnsim.radio.base import RadioSettings
from wsnsim.radio.ideal.disk import DiskSettings
from wsnsim.radio.ideal.graph import GraphSettings
from wsnsim.radio.ideal.measured import MeasuredSettings
from wsnsim.radio.ieee802154.radio import CsmaSettings
from wsnsim.radio.ieee802154.sleepy.radio import SleepySettings
from wsnsim.radio.ieee802154.tsch.radio import TschSettings
from wsnsim.radio.lorawan.radio import LoRaWanSettings
from wsnsim.radio.propagation.settings import PATH_LOSS_KEYS
from wsnsim.results.storage.versions import FORMAT
from wsnsim.scenario.schema.design import AREA_KEYS, DesignSection
from wsnsim.scenario.schema.faults import EPISODE_KEYS, FaultsSection
from wsnsim.scenario.schema.field import FieldSection, ReplayField
from wsnsim.scenario.schema.nodes import NodesSection
from wsnsim.scenario.schema.prior import MODEL_KEYS, PriorSection
from wsnsim.scenario.schema.record import RecordSection
from wsnsim.scenario.schema.sensing import (
    WITH_A_MAP,
    PointSection,
    SensingSection,
    WholeFieldSection,
)
from wsnsim.scenario.schema.site import SiteSection
from wsnsim.scenario.schema.timing import TimingSection

RADIOS: dict[str, type[RadioSettings]] = {
    "disk": DiskSettings,
    "graph": GraphSettings,
    "measured": MeasuredSettings,
    "802.15.4": CsmaSettings,
    "lorawan": LoRaWanSettings,
}
"""Every kind of radio. A new one needs only its line here."""

MACS: dict[str, type[RadioSettings]] = {
    "csma": CsmaSettings,
    "tsch": TschSettings,
    "sleepy": SleepySettings,
}
"""Every MAC of 802.15.4. A new one needs only its line here."""

FILE_KEYS = (
    "nodes.file",
    "site.outline",
    "site.walls",
    "field.file",
    "field.prj",
    "prior.file",
    "prior.covariates",
    "sensing.model",
    *sorted({f"radio.{key}" for radio in RADIOS.values() for key in radio.file_keys}),
    "record.probes",
    "design.candidates",
    *AREA_KEYS,
    *EPISODE_KEYS,
)

STUDY_KEYS = {"scenario", "vary", "variants"}
"""What a study has and a scenario cannot."""

MAP_KEYS = (
    "site",
    "field",
    "prior",
    "nodes.layout",
    "nodes.heights",
    "nodes.file",
    "nodes.columns",
    "nodes.connect_range",
    "record.probes",
    "record.columns",
    "alarm",
    "design",
)
"""The keys that only sensing with a map has."""

EXCLUSIVE_KEYS = {
    "site.outline": ("site.width", "site.height", "site.guess_degrees"),
    "site.width": ("site.outline",),
    "site.height": ("site.outline",),
    "nodes.file": (
        "nodes.count",
        "nodes.layout",
        "nodes.heights",
        "nodes.connected",
        "nodes.connect_range",
    ),
    "nodes.count": ("nodes.file", "nodes.ids"),
    "nodes.ids": ("nodes.count",),
    "nodes.layout": ("nodes.file",),
    "nodes.heights": ("nodes.file",),
    "site.walls": ("radio.walls",),
    "radio.walls": ("site.walls",),
    "field.file": ("field.prj",),
    "prior.file": tuple(f"prior.{key}" for key in MODEL_KEYS),
    "radio.environment": tuple(f"radio.{key}" for key in (*PATH_LOSS_KEYS, "survey")),
    "radio.survey": tuple(f"radio.{key}" for key in (*PATH_LOSS_KEYS, "wall_loss")),
}
"""The keys that an override of each key displaces."""


def radio_settings(kind: Any, mac: Any) -> type[RadioSettings] | None:
    """Return the settings of a kind of radio, with that MAC if it has any."""
    settings = RADIOS.get(str(kind))
    return MACS.get(str(mac), settings) if settings in MACS.values() else settings


def _validate_radio(given: Any) -> Any:
    kind = given.get("kind") if isinstance(given, dict) else getattr(given, "kind", None)
    has_macs = RADIOS.get(str(kind)) in MACS.values()
    # A key of no MAC may be another radio's, which the error should then name.
    keys = given.keys() - {"mac"} if isinstance(given, dict) else ()
    if has_macs and all(any(key in mac.model_fields for mac in MACS.values()) for key in keys):
        return one_of(MACS, "csma", "mac").func(given)  # type: ignore[call-arg]
    mac = given.get("mac") if isinstance(given, dict) else None
    kinds = {name: radio_settings(name, mac) or radio for name, radio in RADIOS.items()}
    return one_of(kinds, "disk").func(given)  # type: ignore[call-arg]


class ScenarioConfig(Settings):
    """A whole scenario. The protocol's section is validated by the protocol."""

    format: int = setting(
        "Format", "The version of this file's format. A file of format 1 is read too.", FORMAT
    )
    seed: int = setting("Seed", "Fixes every random draw.", 1, common=True, ge=0, le=2**63 - 1)
    duration: Instant = setting(
        "Duration",
        "The time that is simulated. Events at the last instant count.",
        1000.0,
        unset="1000 s, or the length of a log or a moving raster, which is also the most",
        common=True,
    )
    site: SiteSection = setting(
        "Site",
        "The ground to be mapped. Give a rectangle or an outline. With neither, it is the "
        "raster's extent, or the bounds of the positions and probes with a margin of one to two "
        "cells, or else 20 × 20 m. The grid starts at the lower left of the site's bounds. A "
        "cell is estimated and scored if its centre is in the site or on its outline.",
        SiteSection(),
    )
    field: FieldSection = setting(
        "True field", "The true temperature, which the nodes estimate.", GmrfField()
    )
    prior: PriorSection = setting(
        "Prior",
        "What thermometers assume of the field. What is left out is a GMRF's own, or is fitted "
        "to the raster or the log.",
        PriorSection(),
    )
    nodes: NodesSection = setting(
        "Nodes",
        "How many nodes there are, and where. Give a count and a layout, or a file. Without a "
        "map there are only `count`, `ids`, `base`, `mains` and `connected`.",
        NodesSection(),
    )
    sensing: SensingSection = setting(
        "Sensing",
        "What a node reads. The kinds without a map take no `[site]` or `[field]`.",
        WholeFieldSection(),
    )
    timing: TimingSection = setting("Timing", "When a node acts.", TimingSection())
    radio: Annotated[RadioSettings, PlainValidator(_validate_radio)] = setting(
        "Radio",
        "How messages travel. On 802.15.4 and LoRaWAN, latency and loss follow from the channel.",
        DiskSettings(),
    )
    energy: EnergySection = setting(
        "Energy", "What the nodes draw, and from what.", EnergySection()
    )
    faults: FaultsSection = setting(
        "Faults",
        "What goes wrong. An episode strikes a list of nodes, or all those in an area.",
        FaultsSection(),
    )
    protocol: dict[str, Any] = setting("Protocol", "What a node does.", {})
    alarm: Alarm = setting(
        "Alarm", "The permitted temperatures. This section implies thermometers.", Alarm()
    )
    record: RecordSection = setting("Recording", "What is kept of a run.", RecordSection())
    design: DesignSection = setting(
        "Planning",
        "What `wsnsim design` plans by. A run takes only its bounds from it, if it has no site.",
        DesignSection(),
    )

    @model_validator(mode="before")
    @classmethod
    def _infer_kinds(cls, given: Any) -> Any:
        return with_kinds(given)

    @model_validator(mode="after")
    def _check_against_sensing(self) -> Self:
        without = f'has no meaning with sensing.kind = "{self.sensing.kind}", which has no map'
        if isinstance(self.sensing, WholeFieldSection):
            without = 'is for thermometers, and sensing.kind = "whole-field"'
            if isinstance(self.field, ReplayField):
                refuse("field.kind", f'= "replay" {without}; set sensing.kind = "point"')
        for key in self.unused:
            section, _, name = key.rpartition(".")
            if name in (getattr(self, section) if section else self).model_fields_set:
                refuse(key, f"{without}; remove it")
        if self.sensing.kind not in WITH_A_MAP and self.radio.needs_positions:
            kinds = (f'"{kind}"' for kind, radio in RADIOS.items() if not radio.needs_positions)
            refuse("radio.kind", f'= "{self.radio.kind}" {without}; use {" or ".join(kinds)}')
        if (top := max(self.design.all_heights, default=0)) > (self.site.ceiling or top):
            key = "design.heights" if top in (self.design.heights or ()) else "design.mount"
            refuse(key, f"has {top:g} m, above site.ceiling = {self.site.ceiling:g} m; lower it")
        if self.site.walls and self.radio.floor_plan:
            refuse("radio.walls", "is given with site.walls, which the radio has too; keep one")
        if self.record.pcap and not self.radio.sends_frames:
            kinds = (f'"{kind}"' for kind, radio in RADIOS.items() if radio.sends_frames)
            refuse("record.pcap", f"needs frames to record; set radio.kind = {' or '.join(kinds)}")
        return self

    @classmethod
    def _remedy_for(cls, key: str) -> str:
        if key in STUDY_KEYS:
            return "it is a study's, so give this file to `wsnsim sweep`"
        sections = dict(cls()) | {"protocol": Sgn.Settings()}
        matches = [
            f"{name}.{key}"
            for name, section in sections.items()
            if key in getattr(type(section), "model_fields", ())
        ]
        return f"did you mean {' or '.join(matches)}?" if matches else super()._remedy_for(key)

    @property
    def unused(self) -> tuple[str, ...]:
        """The keys and sections that this kind of sensing does not have."""
        return unused_with(self.sensing.kind)

    def value(self, key: str) -> Any:
        """Return the value of a dotted key, or None if its section is of a kind without it."""
        section, name = key.split(".")
        return getattr(getattr(self, section), name, None)

    def with_keys(self, changes: Mapping[str, Any]) -> Self:
        """Return a copy with other values, by dotted or top-level key. They are not validated."""
        update: dict[str, Any] = {}
        for key, value in changes.items():
            section, _, name = key.partition(".")
            keys = update.get(section, getattr(self, section))
            update[section] = keys.model_copy(update={name: value}) if name else value
        return self.model_copy(update=update)

    def with_files(self, paths: Mapping[str, Sequence[str]]) -> Self:
        """Return a copy in which those of FILE_KEYS that are in `paths` name other files."""
        moved: dict[str, Any] = {}
        for key in paths.keys() & FILE_KEYS:
            name, files = key.partition(".")[2], paths[key]
            named = files[0] if len(files) == 1 else tuple(files)
            if key == "prior.covariates":
                named = (*column_names(self.prior.covariates), *files)
            if key in EPISODE_KEYS:
                moved[key] = self.faults.with_files(name, files)
                continue
            moved[key] = self.design.with_files(name, files) if key in AREA_KEYS else named
        return self.with_keys(moved)


@contextmanager
def scenario_errors(origin: str) -> Iterator[None]:
    """Name the scenario in any `InputError` raised inside, and set the error's `key`.

    A message about a key begins with that key, so the code that raises it need not pass `key`.
    """
    with error_context(origin):
        try:
            yield
        except InputError as error:
            start = re.match(r"(\w+)((\.\w+|\[\d+\])+|(?= = ))", str(error))
            if start and start[1] in ScenarioConfig.model_fields:
                error.key = error.key or start[0]
            raise


def unused_with(sensing: str) -> tuple[str, ...]:
    """Return the keys and sections that a kind of sensing does not have."""
    return {"whole-field": ("prior", "alarm"), "point": ()}.get(sensing, MAP_KEYS)


def keys_that_need_positions(radio: Mapping[str, Any]) -> list[str]:
    """Return the keys to drop from a [radio] table, its kind included, if there is no map."""
    settings = radio_settings(radio.get("kind"), radio.get("mac")) or DiskSettings
    kept = GraphSettings.model_fields.keys() - {"kind"}
    keys = [f"radio.{key}" for key in radio if key in settings.model_fields and key not in kept]
    return keys if settings.needs_positions else []


def with_kinds(given: dict[str, Any]) -> dict[str, Any]:
    """Return a scenario's keys with the kinds of sensing and radio that they imply."""
    sensing, radio = given.get("sensing", {}), given.get("radio", {})
    if not (isinstance(sensing, dict) and isinstance(radio, dict)):
        return given
    radio = {"kind": "802.15.4", **radio} if "mac" in radio else radio
    sensing = {"kind": _implied_sensing(given | {"radio": radio}), **sensing}
    is_graph = sensing["kind"] not in WITH_A_MAP or {"edges", "keep"} & radio.keys()
    kind = "graph" if is_graph else "disk"
    return given | {
        "sensing": sensing,
        "radio": {"kind": "measured" if "file" in radio else kind, **radio},
    }


def usual_protocol(keys: Mapping[str, Any], sensing: str, radio: type[RadioSettings]) -> str:
    """Return the protocol of a scenario whose [protocol] has these `keys` but no kind."""
    if not radio.reaches_neighbours:
        return "sink"
    return "gossip-kriging" if sensing == "point" and not keys else "sgn"


def _implied_sensing(given: dict[str, Any]) -> str:
    """Return the kind of sensing that the other keys call for."""
    sensing, field, protocol = (given.get(name, {}) for name in ("sensing", "field", "protocol"))
    if "model" in sensing:
        return "linear"
    kind = protocol.get("kind") if isinstance(protocol, dict) else None
    radio = radio_settings(given["radio"].get("kind"), given["radio"].get("mac"))
    if kind is None and radio and not radio.reaches_neighbours:
        kind = "sink"
    protocol_class = BUILT_IN.get(kind) if isinstance(kind, str) else kind
    signs = (
        "prior" in given,
        "alarm" in given,
        (PointSection.model_fields.keys() - WholeFieldSection.model_fields.keys()) & sensing.keys(),
        isinstance(field, dict) and field.get("kind") == "replay",
        getattr(protocol_class, "needs_thermometers", False),
    )
    return "point" if any(signs) else "whole-field"


def require_known_format(given: Any) -> None:
    """Refuse a later format, before its keys are mistaken for wrong ones."""
    if type(given) is not int or not 1 <= given <= FORMAT:
        is_later = isinstance(given, int) and given > FORMAT
        remedy = "upgrade wsnsim" if is_later else f"write {FORMAT}"
        raise InputError(
            f"format = {as_typed(given)}, but this version reads formats up to {FORMAT}; {remedy}"
        )
