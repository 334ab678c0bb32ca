"""The keys of `[record]`."""

from typing import Annotated, Literal

from pydantic import Field, WrapValidator

from wsnsim._core import limits
from wsnsim._core.clock import Period, Seconds
from wsnsim._core.settings import Settings, or_else
from wsnsim.io.geo.position_columns import PositionColumns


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
