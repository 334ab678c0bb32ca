"""Links whose PRRs were measured."""

import bisect
import math
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal

import numpy as np
from scipy import sparse

from wsnsim._core.arrays import Floats, NodeId, at_pairs
from wsnsim._core.errors import InputError, error_context
from wsnsim._core.format import listed, round_down
from wsnsim._core.settings import setting
from wsnsim.io.tables.links import read_link_table
from wsnsim.radio.base import Endpoints, LinkQuality, Radio, RadioInputs
from wsnsim.radio.ideal.base import IdealRadio, IdealSettings
from wsnsim.radio.topology import Topology, first_that_connects


class MeasuredSettings(IdealSettings):
    """How messages travel."""

    file_keys: ClassVar[tuple[str, ...]] = ("file",)
    needs_positions: ClassVar[bool] = False
    links_new_nodes: ClassVar[bool] = False

    kind: Literal["measured"] = setting(
        "Kind of radio", "The links come from a table of measurements.", "measured", common=True
    )
    file: str = setting(
        "Table of links",
        "A file with rows of sender, receiver and the chance of delivery.",
        ...,
        common=True,
    )
    least_delivery: float = setting(
        "Least delivery of a link",
        "The chance of delivery at which a pair counts as a link. That is for `check`, "
        "`design`, `nodes.connected` and the results. Poorer pairs still carry what gets "
        "through.",
        0.1,
        gt=0,
        le=1,
    )
    skip_unknown: bool = setting(
        "Skip unknown senders", "Leaves out the table's senders that are not nodes.", False
    )

    def build(self, inputs: RadioInputs) -> Radio:
        file, ids = inputs.files["radio.file"][0], inputs.ids
        index = {str(name): node for node, name in enumerate(ids)}
        known = {*index, *map(str, inputs.absent)}
        with error_context(f"radio.file = {file.path}"):
            table = read_link_table(file)
            senders, receivers = (
                [pair[end] for pair in table.prr if str(pair[end]) not in known] for end in (0, 1)
            )
            # An unknown id that only listens is commonly the gateway that took the measurements.
            if senders and not self.skip_unknown:
                raise InputError(
                    f"no node has the id {listed(list(dict.fromkeys(senders)), 5)}; the ids are "
                    f"{listed(ids)}, so correct it, add the node, or set radio.skip_unknown = true"
                )
        inputs.inferred.extend(f"radio.file: {line}" for line in table.inferred)
        inputs.warnings.extend(f"radio.file: {line}" for line in table.warnings)
        if unknown := list(dict.fromkeys(senders + receivers)):
            inputs.warnings.append(
                f"radio.file: no node has the id {listed(unknown, 5)}, so those links are left "
                "out; add the node to keep them"
            )
        rows = [
            (index[str(sender)], index[str(receiver)], prr)
            for (sender, receiver), prr in table.prr.items()
            if str(sender) in index and str(receiver) in index
        ]
        first, second, prr = np.array(rows).reshape(-1, 3).T
        matrix = sparse.csr_array((prr, (first.astype(int), second.astype(int))), (len(ids),) * 2)
        return MeasuredRadio(settings=self, prr=matrix)


@dataclass(frozen=True, kw_only=True, eq=False)
class MeasuredRadio(IdealRadio):
    """Each pair of nodes has the PRR of a table, wherever they stand."""

    settings: MeasuredSettings
    prr: sparse.csr_array
    """At [sender, receiver]."""
    max_range = math.inf

    def link_quality(self, senders: Endpoints, receivers: Endpoints) -> LinkQuality:
        prr = at_pairs(self.prr, np.column_stack([senders.rows, receivers.rows]))[:, 0]
        return LinkQuality(prr, np.full(len(prr), np.nan))

    @property
    def min_prr(self) -> float:
        return self.settings.least_delivery

    def topology(self, points: Floats) -> Topology:
        return Topology.from_prr(self.prr, self.min_prr)

    def keys_for(self, ids: Collection[NodeId]) -> dict[str, Any]:
        return {"skip_unknown": True}

    @property
    def setting(self) -> str:
        return f"radio.least_delivery = {self.min_prr:g}"

    def extend_range(self, works: Callable[[Radio], bool], span: float) -> Radio | None:
        radios = [
            replace(self, settings=self.settings.model_copy(update={"least_delivery": prr}))
            for prr in self._lower_thresholds()
        ]
        found = bisect.bisect_left(radios, True, key=works)
        return radios[found] if found < len(radios) else None

    def _explain_split(self, groups: str, topology: Topology, points: Floats | None) -> str:
        remedy = "no lower value would join them, so add links to radio.file, or remove those nodes"
        if (found := first_that_connects(self.prr, lower := self._lower_thresholds())) is not None:
            remedy = f"{lower[found]:g} would join them"
        return f"links with {self.setting} leave {groups}; {remedy}"

    def _lower_thresholds(self) -> list[float]:
        """Return the values of `least_delivery` that would add links, from the highest."""
        rounded = {round_down(prr, 2) for prr in np.unique(self.prr.data) if prr > 0}
        return sorted((prr for prr in rounded if prr < self.min_prr), reverse=True)
