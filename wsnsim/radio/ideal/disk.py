"""The unit disk radio: all nodes within range hear a message."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Annotated, ClassVar, Literal

import numpy as np

from wsnsim._core.arrays import Bools, Floats
from wsnsim._core.format import round_up
from wsnsim._core.settings import ByNode, NonNegative, per_node, setting
from wsnsim._core.streams import Purpose
from wsnsim.geometry.distance import distance
from wsnsim.radio.base import Endpoints, LinkQuality, PerNode, Radio, RadioInputs
from wsnsim.radio.ideal.base import IdealRadio, IdealSettings
from wsnsim.radio.propagation.neighbours import LinkLimit, joining_range, links_within
from wsnsim.radio.topology import Topology


class DiskSettings(IdealSettings):
    """How messages travel."""

    by_node: ClassVar[Mapping[str, Purpose]] = {"range": Purpose.RANGES}

    kind: Literal["disk"] = setting(
        "Kind of radio", "Every node within range hears a message.", "disk", common=True
    )
    range: Annotated[ByNode, per_node(NonNegative)] = setting(
        "Range",
        "How far a message carries, inclusive to within rounding. By node it is the sender's, "
        "so a link may be one-way.",
        5.0,
        unit="m",
        common=True,
    )

    def build(self, inputs: RadioInputs) -> Radio:
        return DiskRadio(settings=self, ranges=inputs.by_node["range"])


@dataclass(frozen=True, kw_only=True, eq=False)
class DiskRadio(IdealRadio):
    """Each node is heard up to its range, in metres."""

    settings: DiskSettings = field(default_factory=DiskSettings)
    ranges: PerNode

    def link_quality(self, senders: Endpoints, receivers: Endpoints) -> LinkQuality:
        """For the margin, take the signal to fade as in free space, and to run out at the range."""
        ranges, lengths = senders.pick(self.ranges), distance(senders.points, receivers.points)
        margin = 20 * np.log10(np.maximum(ranges, 1e-3) / np.maximum(lengths, 1e-3))
        return LinkQuality(np.where(lengths <= ranges * (1 + 1e-9), 1.0, 0.0), margin)

    @property
    def max_range(self) -> float:
        return float(np.max(self.ranges))

    @property
    def common_range(self) -> float | None:
        return None if np.ndim(self.ranges) else float(self.ranges)

    def topology(self, points: Floats) -> Topology:
        links = links_within(points, self.ranges, f"radio.range = {self.max_range:g} m")
        return Topology(links, links)

    def require_few_links(self, count: int, sample: Floats) -> None:
        shortest = float(np.min(self.ranges))
        LinkLimit(f"radio.range = {shortest:g} m").require_within(shortest, count, sample)

    def linked(
        self,
        first: Endpoints,
        second: Endpoints,
        tolerance: tuple[PerNode, PerNode] = (0.0, 0.0),
        fade_margin: float = 0.0,
        seed: int | None = None,
    ) -> Bools:
        ranges = np.minimum(first.pick(self.ranges), second.pick(self.ranges))
        longest = distance(first.points, second.points) + 2 * np.maximum(*tolerance)
        return longest <= ranges * (1 + 1e-9)

    @property
    def setting(self) -> str:
        by_node = np.ndim(self.ranges)
        return "radio.range " + ("as given by node" if by_node else f"= {self.ranges:g} m")

    def extend_range(self, works: Callable[[Radio], bool], span: float) -> Radio | None:
        def works_at(metres: float) -> bool:
            return works(replace(self, ranges=metres))

        short, enough = float(np.min(self.ranges)) or span / 1_000, round_up(span)
        if not works_at(enough):
            return None
        while short < (middle := round_up(math.sqrt(short * enough))) < enough:
            short, enough = (short, middle) if works_at(middle) else (middle, enough)
        last = round_up(short * (1 + 1e-6))
        return replace(self, ranges=last if last < enough and works_at(last) else enough)

    def joining_range(self, points: Floats) -> float:
        return joining_range(points)

    def _explain_split(self, groups: str, topology: Topology, points: Floats | None) -> str:
        assert points is not None
        setting = "radio.range" if np.ndim(self.ranges) else self.setting
        return f"{setting} leaves {groups}; {round_up(joining_range(points)):g} m would join them"
