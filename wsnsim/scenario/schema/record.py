"""The keys of `[record]`."""

from typing import Annotated, Literal

from pydantic import Field

from wsnsim._core import limits
from wsnsim._core.clock import Instant, Period
from wsnsim._core.settings import Ids, Settings, or_else, setting
from wsnsim.io.geo.point_table import PositionColumns


class RecordSection(Settings):
    """What is kept."""

    every: Period | None = setting(
        "Record every",
        "The time between records, which are evenly spaced for analysis. The first is at 0, "
        "and the last at the end. By default a long run has more of them, and a replay has "
        "the log's interval.",
        unset="a round time, for 80 to 200 records",
        example=10.0,
    )
    frames: int | None = setting(
        "Frames",
        "About how many frames the animation has. They are spaced in even ratios, to show the "
        "fast early phase, but mostly evenly if the field moves. By default a large grid or "
        "network gets fewer frames and records, to keep each under 10⁷ values.",
        unset="60",
        example=60,
        ge=2,
        le=limits.FRAMES,
    )
    nodes: Annotated[
        Literal["all"] | Ids | None, or_else('use a list of ids, such as [3, 7], or "all"')
    ] = setting(
        "Nodes whose maps are kept",
        'The ids whose own maps are kept at each frame, or `"all"`.',
        unset="the base station",
        example=[0, 1],
    )
    snapshots: (
        Annotated[tuple[Instant, ...], Field(strict=False, min_length=1, max_length=24)] | None
    ) = setting(
        "Snapshots",
        "Up to 24 times for `snapshots.png`, each also a frame. A time past the end means the end.",
        unset="four times",
        example=[4.0, 100.0],
    )
    probes: str | None = setting(
        "Probes",
        "A positions file of points at which the estimate is recorded, in its order.",
        example="probes.csv",
    )
    columns: PositionColumns | None = setting(
        "Columns of the probes",
        "The probes' columns, by heading or by number from 1.",
        unset="inferred",
        example={"id": "name", "x": 2, "y": 3},
    )
    trace: bool = setting("Trace", "Writes every event to `trace.csv`.", False)
    pcap: bool = setting(
        "Packet capture", "On 802.15.4, writes every frame to `frames.pcap`.", False
    )
