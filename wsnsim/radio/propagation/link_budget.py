"""The link budget: margin = transmit power − path loss − sensitivity, and the links it gives."""

import bisect
import math
from abc import abstractmethod
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from wsnsim._core.arrays import Bools, Floats
from wsnsim._core.format import counted
from wsnsim.geometry.distance import distance
from wsnsim.radio.base import Endpoints, LinkQuality, PerNode, Radio
from wsnsim.radio.propagation.neighbours import LinkLimit
from wsnsim.radio.propagation.path_loss import INTERFERER_BYTES, Propagation, from_decibels
from wsnsim.radio.propagation.settings import MAX_DBM, LinkBudgetSettings
from wsnsim.radio.propagation.surveyed import SAME_SPOT
from wsnsim.radio.topology import Topology, first_that_connects

_ROUNDING = 1e-6
"""dB of margin that a plan keeps against rounding, as a run decides links by PRR instead."""
_STEP, _SPAN = 0.05, 40.0
"""In dB: the spacing of a table of PRR by SNR, and the SNR past which `prr_at` is 0 or 1."""
_SIGMAS = 4.0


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

    @property
    def loss(self) -> float:
        return self.propagation.fading.outage

    def mean_prr(self, snr: Floats, deviation: float) -> Floats:
        """Return the mean of `prr_at` when the SNR is normal about `snr`."""
        return np.interp(snr, *self._prr_table(deviation)) if deviation else self.prr_at(snr)

    def mean_snr_for(self, prr: float) -> float:
        """Return the least SNR at which the mean PRR over the fading reaches `prr`."""
        if not (deviation := self.propagation.fading.deviation):
            return self.snr_for(prr)
        snrs, prrs = self._prr_table(deviation)
        above = int(np.clip(np.searchsorted(prrs, prr), 1, len(prrs) - 1))
        return float(np.interp(prr, prrs[above - 1 : above + 1], snrs[above - 1 : above + 1]))

    @cached_property
    def _prr_tables(self) -> dict[float, tuple[Floats, Floats]]:
        return {}

    def _prr_table(self, deviation: float) -> tuple[Floats, Floats]:
        """Return some SNRs, and the `mean_prr` of each."""
        if deviation not in self._prr_tables:
            reach = math.ceil(_SIGMAS * deviation / _STEP)
            count = round(_SPAN / _STEP) + 2 * reach
            # A threshold at a round number then falls midway between two entries.
            snrs = _STEP * (np.arange(-count, count) + 0.5)
            weights = np.exp(-0.5 * (_STEP * np.arange(-reach, reach + 1) / deviation) ** 2)
            prrs = np.convolve(self.prr_at(snrs), weights / weights.sum(), "valid")
            self._prr_tables[deviation] = snrs[reach:-reach], np.minimum(prrs, 1.0)
        return self._prr_tables[deviation]

    @cached_property
    def sensitivity(self) -> float:
        """The mean RSSI, in dBm, that a link needs."""
        return self.settings.noise_floor + self.mean_snr_for(self.min_prr)

    def rssi(self, senders: Endpoints, receivers: Endpoints) -> Floats:
        """Return the dBm from each sender at its receiver in a run, before fading."""
        model, ends = self.propagation, (senders.points, receivers.points)
        loss = model.expected_loss(*ends) + model.shadowing_loss(*ends, model.seed)
        known = self._measured_loss(senders, receivers)
        return senders.pick(self.tx_power) - np.where(np.isnan(known), loss, known)

    def _measured_loss(self, senders: Endpoints, receivers: Endpoints) -> Floats:
        """Return the dB that a survey found between paired nodes, or NaN."""
        if not (measured := self.propagation.measured):
            return np.full(len(senders), np.nan)
        return measured.between((senders.points, receivers.points), (senders.rows, receivers.rows))

    def link_quality(self, senders: Endpoints, receivers: Endpoints) -> LinkQuality:
        """Return the mean PRR over the shadowing and the fading, and the median margin."""
        model = self.propagation
        rssi = senders.pick(self.tx_power) - model.expected_loss(senders.points, receivers.points)
        deviation = math.hypot(model.shadowing, model.fading.deviation)
        prr = self.mean_prr(rssi - self.settings.noise_floor, deviation)
        if model.measured:  # a measured link's shadowing is no longer in doubt
            known = ~np.isnan(self._measured_loss(senders, receivers))
            rssi[known] = self.rssi(senders[known], receivers[known])
            snr = rssi[known] - self.settings.noise_floor
            prr[known] = self.mean_prr(snr, model.fading.deviation)
        return LinkQuality(prr, rssi - self.sensitivity)

    @property
    def max_range(self) -> float:
        return self.reliable_range(0.0)

    def reliable_range(self, fade_margin: float) -> float:
        budget = float(np.max(self.tx_power)) - self.sensitivity - fade_margin - 2 * _ROUNDING
        return self.propagation.median_range(budget)

    @cached_property
    def longest_known_link(self) -> float:
        if not (measured := self.propagation.measured):
            return 0.0
        return measured.longest(float(np.max(self.tx_power)) - self.sensitivity) + 2 * SAME_SPOT

    def topology(self, points: Floats) -> Topology:
        noise_floor, fading = self.settings.noise_floor, self.propagation.fading
        weakest = min(-self.settings.cut_off, self.snr_for(0.5) - fading.headroom)
        powers = self.propagation.powers(points, self.tx_power, noise_floor + weakest)
        if self.propagation.measured:
            nodes = Endpoints(points, np.arange(len(points)))
            pairs = self.propagation.measured.pairs
            rssi = self.rssi(nodes.take(pairs[0]), nodes.take(pairs[1]))
            power = np.where(rssi >= noise_floor + weakest, from_decibels(rssi), 0.0)
            known, mask = (
                sparse.csr_array((each, tuple(pairs)), powers.shape)
                for each in (power, np.ones(len(power)))
            )
            powers = (powers - powers.multiply(mask) + known).sorted_indices()
        prr = powers.copy()
        prr.data = self.mean_prr(10 * np.log10(powers.data) - noise_floor, fading.deviation)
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
        margin = budget - model.median_loss(lengths + stretch) - model.floors_loss(*ends)
        if seed is not None:
            margin -= model.shadowing_loss(*ends, seed)
        linked = margin >= 0
        if model.walls:
            left = np.flatnonzero(linked)
            linked[left] = model.walls.loss(ends[0][left], ends[1][left]) <= margin[left]
        if model.walls and stretch.any():
            # A path that only just clears a wall as planned may cross it as built, on either side.
            ends = ends[0][:, :2], ends[1][:, :2]
            across = (ends[0] - ends[1])[:, ::-1] * [1.0, -1.0]
            across /= np.maximum(distance(across), 1e-9)[:, None]
            shifts = [across * np.asarray(metres)[..., None] for metres in tolerance]
            for move in np.add, np.subtract:
                left = np.flatnonzero(linked & (stretch > 0))
                moved = (move(end, shift)[left] for end, shift in zip(ends, shifts, strict=True))
                linked[left] = model.walls.loss(*moved) <= margin[left]
        if model.measured:
            known = ~np.isnan(self._measured_loss(first, second))
            linked[known] = self.two_way_quality(first[known], second[known]).margin >= _ROUNDING
        return linked

    def layout_warning(self, points: Floats) -> str | None:
        if not (measured := self.propagation.measured):
            return None
        offsets = measured.offsets(points, np.arange(len(points)))
        if not (moved := offsets[offsets > SAME_SPOT]).size:
            return None
        return (
            f"radio.survey has the ids of {counted(len(moved), 'node')} at other places, up to "
            f"{moved.max():,.1f} m away, so their measured links are not kept; to keep them, "
            "give the same positions"
        )

    def choices(self, powers: Sequence[float], fixed: Collection[str]) -> list[dict[str, Any]]:
        return [{"tx_power": dbm} for dbm in powers if "tx_power" not in fixed] or [{}]

    @property
    def setting(self) -> str:
        by_node = np.ndim(self.tx_power)
        return "radio.tx_power " + ("as given by node" if by_node else f"= {self.tx_power:g} dBm")

    def extend_range(self, works: Callable[[Radio], bool], span: float) -> Radio | None:
        powers = range(math.floor(np.min(self.tx_power)) + 1, MAX_DBM + 1)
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
