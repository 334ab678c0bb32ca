"""The keys of a scenario. Each description becomes a comment in the scenarios that we write.

A key that defaults to None is worked out from the others when the scenario is built.
"""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import Field, WrapValidator, model_validator

from wsnsim.base import limits
from wsnsim.base.clock import Period, Seconds
from wsnsim.base.delays import Delay, Exponential, delay_like
from wsnsim.base.errors import InputError
from wsnsim.base.per_node import ByNode, each
from wsnsim.base.settings import NonNegative, Positive, Settings, one_of, or_else, refuse
from wsnsim.base.wording import as_typed
from wsnsim.formats.position_columns import PositionColumns
from wsnsim.protocols import BUILT_IN
from wsnsim.protocols.sgn import Sgn
from wsnsim.radio.disk import DiskRadio
from wsnsim.radio.energy import EnergySection
from wsnsim.radio.graph import GraphRadio
from wsnsim.radio.ieee802154 import Ieee802154
from wsnsim.radio.measured import MeasuredRadio
from wsnsim.scenario.design_keys import AREA_KEYS, DesignSection
from wsnsim.scenario.fault_keys import FaultsSection
from wsnsim.scenario.field_keys import FIELDS, PriorSection, RasterField, ReplayField
from wsnsim.scenario.sensing_keys import KINDS as SENSINGS
from wsnsim.scenario.sensing_keys import (
    WITH_A_MAP,
    LinearKeys,
    PointKeys,
    SyntheticKeys,
    WholeFieldKeys,
)
from wsnsim.world.field import GmrfField

FORMAT = 1

FILE_KEYS = (
    "nodes.file",
    "site.outline",
    "field.file",
    "prior.file",
    "sensing.model",
    "radio.edges",
    "radio.file",
    "radio.walls",
    "record.probes",
    "design.candidates",
    *AREA_KEYS,
)

STUDY_KEYS = {"scenario", "vary", "variants"}
"""What a study has and a scenario cannot."""

RADIOS: dict[str, type[Settings]] = {
    "disk": DiskRadio,
    "graph": GraphRadio,
    "measured": MeasuredRadio,
    "802.15.4": Ieee802154,
}

MAP_KEYS = (
    "site",
    "field",
    "prior",
    "nodes.layout",
    "nodes.file",
    "nodes.columns",
    "nodes.connect_range",
    "record.probes",
    "record.columns",
    "design",
)
"""What only a field has."""

RIVALS = {
    "site.outline": ("site.width", "site.height"),
    "site.width": ("site.outline",),
    "site.height": ("site.outline",),
    "nodes.file": ("nodes.count", "nodes.layout", "nodes.connected", "nodes.connect_range"),
    "nodes.count": ("nodes.file", "nodes.ids"),
    "nodes.ids": ("nodes.count",),
    "nodes.layout": ("nodes.file",),
    "prior.file": ("prior.mean", "prior.sd", "prior.correlation_length", "prior.nugget"),
}
"""The keys that an override of each key displaces."""

_PROCESSING = Exponential(mean=1.0)


class SiteSection(Settings):
    """The ground to be mapped: a rectangle, an outline, or else the bounds of the files."""

    width: Positive | None = Field(default=None, description="m, along x", examples=[20.0])
    height: Positive | None = Field(default=None, description="m, along y", examples=[20.0])
    outline: str | None = Field(
        default=None, description="WKT, or a WKT or GeoJSON file", examples=["site.wkt"]
    )
    cell: Positive | None = Field(
        default=None, description="m, the side of a grid cell", examples=[1.0]
    )
    crs: str | None = Field(
        default=None, description="the projection that x and y are in", examples=["EPSG:32632"]
    )

    @model_validator(mode="after")
    def _have_one_shape(self) -> Self:
        if self.outline is not None and (self.width or self.height):
            refuse("outline", "is given with site.width or site.height; keep one or the other")
        if (self.width is None) != (self.height is None):
            missing = "width" if self.width is None else "height"
            refuse(missing, "is missing; a rectangle needs both site.width and site.height")
        return self


class NodesSection(Settings):
    """The nodes: how many, and in a field a layout or a file of positions."""

    count: int | None = Field(
        default=None, ge=1, le=limits.NODES, description="how many", examples=[100]
    )
    ids: Annotated[
        Annotated[tuple[int | str, ...], Field(strict=False, min_length=1, max_length=limits.NODES)]
        | None,
        WrapValidator(or_else('use a list of names or whole numbers, such as ["a", "b"]')),
    ] = Field(
        default=None, description="names for them, in place of a count", examples=[["a", "b"]]
    )
    layout: Literal["random", "grid", "hex", "poisson-disk"] | None = Field(
        default=None, description="random, grid, hex or poisson-disk", examples=["random"]
    )
    file: str | None = Field(
        default=None, description="rows of id, x, y", examples=["positions.csv"]
    )
    columns: PositionColumns | None = Field(
        default=None,
        description="its columns, by heading or number",
        examples=[{"id": "name", "x": 2, "y": 3}],
    )
    base: Annotated[int | str | None, WrapValidator(or_else("give the id of a node"))] = Field(
        default=None, description="the base station; the most central node by default", examples=[0]
    )
    connected: bool = Field(default=False, description="insist that the network is in one piece")
    connect_range: NonNegative | None = Field(
        default=None, description="m at which it must be; radio.range by default", examples=[5.0]
    )

    @model_validator(mode="after")
    def _have_one_source(self) -> Self:
        for key in "count", "layout":
            if self.file is not None and getattr(self, key) is not None:
                refuse(key, "is given with nodes.file; keep one or the other")
        return self


class TimingSection(Settings):
    """When a node acts."""

    processing: Annotated[Delay, delay_like(_PROCESSING)] = Field(
        default=_PROCESSING, description="s from one update to the next"
    )
    speed: Annotated[ByNode, each(Positive)] = Field(
        default=1.0, description="divides a node's processing times"
    )
    stagger: bool = Field(
        default=True, description="start each node at a random time within one mean"
    )

    @model_validator(mode="after")
    def _take_time(self) -> Self:
        if self.processing.mean < 1e-9:
            refuse(
                "processing", "takes no time, so the run would never advance; give 1e-9 s or more"
            )
        return self


class RecordSection(Settings):
    """What is kept."""

    every: Period | None = Field(default=None, description="s between records", examples=[10.0])
    frames: int | None = Field(
        default=None, ge=2, le=limits.FRAMES, description="frames for the animation", examples=[60]
    )
    nodes: Annotated[
        Literal["all"] | Annotated[tuple[int | str, ...], Field(strict=False)] | None,
        WrapValidator(or_else('use a list of ids, such as [3, 7], or "all"')),
    ] = Field(default=None, description='ids whose own maps are kept, or "all"', examples=[[0, 1]])
    snapshots: (
        Annotated[tuple[Seconds, ...], Field(strict=False, min_length=1, max_length=24)] | None
    ) = Field(
        default=None,
        description="s at which snapshots.png shows a node's map",
        examples=[[4.0, 100.0]],
    )
    probes: str | None = Field(
        default=None, description="points at which to record the estimate", examples=["probes.csv"]
    )
    columns: PositionColumns | None = Field(
        default=None,
        description="the probes' columns, by heading or number",
        examples=[{"id": "name", "x": 2, "y": 3}],
    )
    trace: bool = Field(default=False, description="write every event to trace.csv")
    pcap: bool = Field(default=False, description="on 802.15.4, write every frame to frames.pcap")


class Sections(Settings):
    """A whole scenario. The protocol's section is validated by the protocol."""

    format: int = Field(default=FORMAT, description="the version of this file's format")
    seed: int = Field(default=1, ge=0, le=2**63 - 1, description="fixes every random draw")
    duration: Seconds = Field(default=1000.0, description="s of simulated time")
    site: SiteSection = SiteSection()
    field: Annotated[GmrfField | RasterField | ReplayField, one_of(FIELDS, "gmrf")] = GmrfField()
    prior: PriorSection = PriorSection()
    nodes: NodesSection = NodesSection()
    sensing: Annotated[
        WholeFieldKeys | PointKeys | LinearKeys | SyntheticKeys, one_of(SENSINGS, "whole-field")
    ] = WholeFieldKeys()
    timing: TimingSection = TimingSection()
    radio: Annotated[
        DiskRadio | GraphRadio | MeasuredRadio | Ieee802154, one_of(RADIOS, "disk")
    ] = DiskRadio()
    energy: EnergySection = EnergySection()
    faults: FaultsSection = FaultsSection()
    protocol: dict[str, Any] = Field(default_factory=dict)
    record: RecordSection = RecordSection()
    design: DesignSection = DesignSection()

    @model_validator(mode="before")
    @classmethod
    def _infer_kinds(cls, given: Any) -> Any:
        sensing, radio = given.get("sensing", {}), given.get("radio", {})
        if not (isinstance(sensing, dict) and isinstance(radio, dict)):
            return given
        sensing = {"kind": _implied_sensing(given), **sensing}
        is_graph = sensing["kind"] not in WITH_A_MAP or {"edges", "keep"} & radio.keys()
        kind = "graph" if is_graph else "disk"
        return given | {
            "sensing": sensing,
            "radio": {"kind": "measured" if "file" in radio else kind, **radio},
        }

    @model_validator(mode="after")
    def _have_a_map_or_not(self) -> Self:
        without = f'has no meaning with sensing.kind = "{self.sensing.kind}", which has no map'
        if isinstance(self.sensing, WholeFieldKeys):
            without = 'is for thermometers, and sensing.kind = "whole-field"'
            if isinstance(self.field, ReplayField):
                refuse("field.kind", f'= "replay" {without}; set sensing.kind = "point"')
        for key in self.unused:
            section, _, name = key.rpartition(".")
            if name in (getattr(self, section) if section else self).model_fields_set:
                refuse(key, f"{without}; remove it")
        if self.sensing.kind not in WITH_A_MAP and isinstance(self.radio, DiskRadio | Ieee802154):
            refuse("radio.kind", f'= "{self.radio.kind}" {without}; use "graph" or "measured"')
        if self.record.pcap and not isinstance(self.radio, Ieee802154):
            refuse("record.pcap", 'needs frames to record; set radio.kind = "802.15.4"')
        return self

    @classmethod
    def _remedy_for(cls, key: str) -> str:
        if key in STUDY_KEYS:
            return "it is a study's, so give this file to `wsnsim sweep`"
        sections = dict(cls()) | {"protocol": Sgn.Settings()}
        homes = [
            f"{name}.{key}"
            for name, section in sections.items()
            if key in getattr(type(section), "model_fields", ())
        ]
        return f"did you mean {' or '.join(homes)}?" if homes else super()._remedy_for(key)

    @property
    def unused(self) -> tuple[str, ...]:
        """The keys and sections that this kind of sensing does not have."""
        return unused_with(self.sensing.kind)

    def with_files(self, paths: Mapping[str, Sequence[str]]) -> Self:
        """Return a copy in which those of FILE_KEYS that are in `paths` name other files."""
        moved: dict[str, Any] = {}
        for key in paths.keys() & FILE_KEYS:
            section, name = key.split(".")
            named = paths[key][0] if len(paths[key]) == 1 else tuple(paths[key])
            value = self.design.moved(name, paths[key]) if key in AREA_KEYS else named
            keys = moved.get(section, getattr(self, section))
            moved[section] = keys.model_copy(update={name: value})
        return self.model_copy(update=moved)


def unused_with(sensing: str) -> tuple[str, ...]:
    """Return the keys and sections that a kind of sensing does not have."""
    return {"whole-field": ("prior",), "point": ()}.get(sensing, MAP_KEYS)


def _implied_sensing(given: dict[str, Any]) -> str:
    """Return the kind of sensing that the other keys call for."""
    sensing, field, protocol = (given.get(name, {}) for name in ("sensing", "field", "protocol"))
    if "model" in sensing:
        return "linear"
    kind = protocol.get("kind") if isinstance(protocol, dict) else None
    runs = BUILT_IN.get(kind) if isinstance(kind, str) else kind
    signs = (
        "prior" in given,
        (PointKeys.model_fields.keys() - WholeFieldKeys.model_fields.keys()) & sensing.keys(),
        isinstance(field, dict) and field.get("kind") == "replay",
        getattr(runs, "needs_thermometers", False),
    )
    return "point" if any(signs) else "whole-field"


def require_known_format(given: Any) -> None:
    """Refuse a later format, before its keys are mistaken for wrong ones."""
    if given != FORMAT:
        remedy = (
            "upgrade wsnsim" if isinstance(given, int) and given > FORMAT else f"write {FORMAT}"
        )
        raise InputError(
            f"format = {as_typed(given)}, but this version reads format {FORMAT}; {remedy}"
        )
