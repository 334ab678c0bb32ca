"""The link budget: margin = transmit power − path loss − sensitivity, and the links it gives."""

import bisect
import math
from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field, field_validator
from scipy import special

from wsnsim._core.arrays import Bools, Floats
from wsnsim._core.errors import InputError
from wsnsim._core.format import listed
from wsnsim._core.settings import ByNode, per_node
from wsnsim._core.streams import Purpose
from wsnsim.geometry.distance import distance
from wsnsim.radio.base import Endpoints, LinkQuality, PerNode, Radio, RadioInputs, RadioSettings
from wsnsim.radio.propagation.neighbours import LinkLimit
from wsnsim.radio.propagation.path_loss import (
    DECORRELATION_DISTANCE,
    INTERFERER_BYTES,
    Propagation,
    from_decibels,
)
from wsnsim.radio.propagation.walls import Walls
from wsnsim.radio.topology import Topology, first_that_connects

CUT_OFF_BELOW_NOISE = 20.0
"""dB under the noise floor at which, by default, a signal is left out even as interference."""
_MAX_DBM = 100
_ROUNDING = 1e-6
"""dB of margin that a plan keeps against rounding, as a run decides links by PRR instead."""
_NORMAL_QUANTILES = special.ndtri((np.arange(200) + 0.5) / 200)

Dbm = Annotated[float, Field(ge=-200, le=_MAX_DBM)]
_Loss = Annotated[float, Field(ge=0, le=200)]


class LinkBudgetSettings(RadioSettings):
    """The keys of every radio whose links follow from path loss."""

    by_node: ClassVar[Mapping[str, Purpose]] = {"tx_power": Purpose.POWERS}
    file_keys: ClassVar[tuple[str, ...]] = ("walls",)

    tx_power: Annotated[ByNode, per_node(Dbm)] = Field(default=0.0, description="dBm")
    path_loss_1m: _Loss = Field(default=40.07, description="dB at 1 m")
    path_loss_exponent: float = Field(default=3.0, ge=1, le=10, description="2 in free space")
    shadowing: float = Field(default=0.0, ge=0, le=20, description="dB, a deviation by link")
    shadowing_distance: float = Field(
        default=DECORRELATION_DISTANCE, ge=1e-3, le=1e6, description="m in which it changes"
    )
    walls: str | None = Field(
        default=None, description="a floor plan: WKT or GeoJSON", examples=["floor.geojson"]
    )
    wall_loss: dict[str, _Loss] = Field(
        default={"wall": 5.0}, description="dB for crossing a feature, by its type"
    )
    noise_floor: Dbm = Field(default=-95.4, description="dBm")
    cut_off: float = Field(
        default=CUT_OFF_BELOW_NOISE,
        ge=5,
        le=200,
        description="dB under the noise at which a signal is left out",
    )
    least_delivery: float = Field(
        default=0.9, gt=0, lt=1, description="the chance of a full frame that makes a pair a link"
    )

    @field_validator("wall_loss", mode="before")
    @classmethod
    def _take_a_number_for_walls(cls, given: Any) -> Any:
        return {"wall": given} if isinstance(given, int | float) else given

    @property
    def floor_plan(self) -> str | None:
        return self.walls or None

    def build_propagation(self, inputs: RadioInputs) -> Propagation:
        """Return the path loss, with the walls of the floor plan."""
        figures = self.path_loss_1m, self.path_loss_exponent, self.shadowing
        walls = self._build_walls(inputs) if inputs.floor_plan else None
        return Propagation(*figures, walls, inputs.seed, self.shadowing_distance)

    def _build_walls(self, inputs: RadioInputs) -> Walls | None:
        losses = {kind.casefold(): loss for kind, loss in self.wall_loss.items()}
        kinds = [(feature.type or "wall").casefold() for feature in inputs.floor_plan]
        if missing := sorted(losses.keys() - set(kinds)):
            raise InputError(
                f"radio.walls has no feature of the type {listed(missing)}; set radio.wall_loss "
                f"for those that it has: {listed(sorted(set(kinds)))}"
            )
        counts = [f"{kinds.count(kind):,} of type {kind} at {losses[kind]:g} dB" for kind in losses]
        ignored = sorted(set(kinds) - losses.keys())
        others = f"; no loss for {listed(ignored)}" if ignored else ""
        inputs.inferred.append(f"radio.walls: {listed(counts)}{others}")
        features = zip(inputs.floor_plan, kinds, strict=True)
        walls = [(feature.geometry, losses[kind]) for feature, kind in features if kind in losses]
        return Walls(walls) if walls else None


@dataclass(frozen=True, kw_only=True, eq=False)
class LinkBudgetRadio(Radio):
    """A radio whose PRR follows from the signal to noise ratio (SNR), in dB."""

    settings: LinkBudgetSettings
    propagation: Propagation

    @abstractmethod
    def prr_at(self, snr: Floats) -> Floats:
        """Return the PRR of a full frame on a quiet channel."""

    @abstractmethod
    def snr_for(self, prr: float) -> float:
        """Return the least SNR at which `prr_at` reaches `prr`."""

    @property
    def min_prr(self) -> float:
        return self.settings.least_delivery

    @cached_property
    def sensitivity(self) -> float:
        """The RSSI, in dBm, that a link needs."""
        return self.settings.noise_floor + self.snr_for(self.min_prr)

    def link_quality(self, senders: Endpoints, receivers: Endpoints) -> LinkQuality:
        """Return the mean PRR over the shadowing, and the median margin."""
        model, ends = self.propagation, (senders.points, receivers.points)
        loss = model.median_loss(distance(*ends)) + model.wall_loss(*ends)
        rssi = senders.pick(self.tx_power) - loss
        snrs, index = np.unique((rssi - self.settings.noise_floor).round(2), return_inverse=True)
        prr = self.prr_at(snrs[:, None] + model.shadowing * _NORMAL_QUANTILES).mean(axis=1)
        return LinkQuality(prr[index], rssi - self.sensitivity)

    @property
    def max_range(self) -> float:
        return self.reliable_range(0.0)

    def reliable_range(self, fade_margin: float) -> float:
        budget = float(np.max(self.tx_power)) - self.sensitivity - fade_margin - 2 * _ROUNDING
        return self.propagation.median_range(budget)

    def topology(self, points: Floats) -> Topology:
        noise_floor = self.settings.noise_floor
        powers = self.propagation.powers(points, self.tx_power, noise_floor - self.settings.cut_off)
        prr = powers.copy()
        prr.data = self.prr_at(10 * np.log10(powers.data) - noise_floor)
        return Topology.from_prr(prr, self.min_prr, powers)

    def require_few_links(self, count: int, sample: Floats) -> None:
        # Walls may remove any number of pairs. Shadowing adds more than it removes.
        if not self.walls:
            power, settings = float(np.min(self.tx_power)), self.settings
            metres = self.propagation.median_range(power - settings.noise_floor + settings.cut_off)
            cause = f"radio.tx_power = {power:g} dBm, which interferes up to {metres:,.0f} m,"
            remedy = "lower it, or use fewer nodes or the disk radio"
            LinkLimit(cause, remedy, INTERFERER_BYTES).require_within(metres, count, sample)

    def linked(
        self,
        first: Endpoints,
        second: Endpoints,
        tolerance: tuple[PerNode, PerNode] = (0.0, 0.0),
        fade_margin: float = 0.0,
        seed: int | None = None,
    ) -> Bools:
        model, ends = self.propagation, (first.points, second.points)
        lengths, stretch = distance(*ends), 2 * np.maximum(*tolerance)
        power = np.minimum(first.pick(self.tx_power), second.pick(self.tx_power))
        budget = power - self.sensitivity - _ROUNDING - fade_margin
        margin = budget - model.median_loss(lengths + stretch)
        if seed is not None:
            margin -= model.shadowing_loss(*ends, seed)
        linked = margin >= 0
        if model.walls:
            left = np.flatnonzero(linked)
            linked[left] = model.walls.loss(ends[0][left], ends[1][left]) <= margin[left]
        if model.walls and stretch.any():
            # A path that only just clears a wall as planned may cross it as built, on either side.
            across = (ends[0] - ends[1])[:, ::-1] * [1, -1] / np.maximum(lengths, 1e-9)[:, None]
            shifts = [across * np.asarray(metres)[..., None] for metres in tolerance]
            for move in np.add, np.subtract:
                left = np.flatnonzero(linked & (stretch > 0))
                moved = (move(end, shift)[left] for end, shift in zip(ends, shifts, strict=True))
                linked[left] = model.walls.loss(*moved) <= margin[left]
        return linked

    @property
    def setting(self) -> str:
        by_node = np.ndim(self.tx_power)
        return "radio.tx_power " + ("as given by node" if by_node else f"= {self.tx_power:g} dBm")

    def extend_range(self, works: Callable[[Radio], bool], span: float) -> Radio | None:
        powers = range(math.floor(np.min(self.tx_power)) + 1, _MAX_DBM + 1)
        radios = [replace(self, tx_power=float(power)) for power in powers]
        found = bisect.bisect_left(radios, True, key=works)
        return radios[found] if found < len(radios) else None

    def _explain_split(self, groups: str, topology: Topology, points: Floats | None) -> str:
        most = self.settings.cut_off
        thresholds = from_decibels(self.sensitivity - np.arange(int(most) + 1))
        gain = first_that_connects(topology.powers, thresholds.tolist())
        return (
            f"links with radio.least_delivery = {self.min_prr:g} leave {groups}; raise "
            f"radio.tx_power by {f'over {most:g}' if gain is None else gain} dB, or add nodes"
        )
