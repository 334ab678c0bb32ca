"""The keys of the sections that have no kinds: the site, nodes, timing and records."""

from typing import Annotated, Literal, Self

from pydantic import Field, WrapValidator, model_validator

from wsnsim._core import limits
from wsnsim._core.clock import Period, Seconds
from wsnsim._core.delays import Delay, Exponential, delay_like
from wsnsim._core.per_node import ByNode, each
from wsnsim._core.settings import NonNegative, Positive, Settings, or_else, refuse
from wsnsim.io.geo.position_columns import PositionColumns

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
        default=None,
        description='the projection that x and y are in, or "metres" for none',
        examples=["EPSG:32632"],
    )
    guess_degrees: bool | None = Field(
        default=None, description="tell the degrees of GeoJSON from metres by size, as for WKT"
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
