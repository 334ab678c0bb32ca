"""The LoRaWAN radio: a star, in which every link joins an end device to a gateway."""

import itertools
import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator
from scipy import sparse

from wsnsim._core.arrays import Bools, Floats
from wsnsim._core.errors import InputError
from wsnsim._core.format import counted, round_up
from wsnsim._core.settings import ByNode, or_else, per_node, refuse, setting
from wsnsim.geometry.distance import distance
from wsnsim.radio.base import Endpoints, Radio, RadioInputs, Workload
from wsnsim.radio.link_layer import LinkLayer, RunContext
from wsnsim.radio.lorawan import adr
from wsnsim.radio.lorawan.link_layer import LoRaWanLinkLayer
from wsnsim.radio.lorawan.phy import LEAST_SNR, NOISE_FLOOR, time_on_air
from wsnsim.radio.lorawan.regions import HEADER_BYTES, REGIONS, Region
from wsnsim.radio.propagation.link_budget import LinkBudgetRadio
from wsnsim.radio.propagation.neighbours import LinkLimit
from wsnsim.radio.propagation.path_loss import INTERFERER_BYTES, from_decibels
from wsnsim.radio.propagation.settings import Dbm, LinkBudgetSettings
from wsnsim.radio.topology import Topology

_CROWDED = 0.5
"""The load at which pure ALOHA carries the most. Past it, more uplinks deliver fewer."""
_USUAL_POWER, _SX1261_POWER = 14.0, 15.0


class LoRaWanSettings(LinkBudgetSettings):
    """How messages travel."""

    default_environment: ClassVar[str] = "city"
    reaches_neighbours: ClassVar[bool] = False

    kind: Literal["lorawan"] = setting(
        "Kind of radio",
        "LoRaWAN, for long ranges in a star around gateways.",
        "lorawan",
        common=True,
    )
    tx_power: Annotated[ByNode, per_node(Dbm)] = setting(
        "Transmit power",
        "The most power with which a node sends.",
        _USUAL_POWER,
        unit="dBm",
        common=True,
    )
    noise_floor: Dbm = setting(
        "Noise floor", "The receiver's noise in 125 kHz.", NOISE_FLOOR, unit="dBm"
    )
    cut_off: float = setting(
        "Cut-off",
        "How far under the noise floor a signal is left out, even as interference.",
        35.0,
        unit="dB",
        ge=20,
        le=200,
    )
    region: Literal["EU868", "US915"] = setting(
        "Region",
        "Sets the channels, the payloads and the most power. That is 16 dBm in EU868, and 30 "
        "dBm in US915.",
        "EU868",
        common=True,
    )
    spreading_factor: Annotated[
        Annotated[int, Field(ge=7, le=12)] | Literal["adr"], or_else('use 7 to 12, or "adr"')
    ] = setting(
        "Spreading factor",
        'A higher one reaches further, and takes longer. US915 allows up to 10. With `"adr"` '
        "the server chooses it, and may lower the power.",
        "adr",
        common=True,
    )
    adr_margin: float = setting(
        "ADR margin",
        "The margin that the adaptive data rate (ADR) keeps in hand.",
        15.0,
        unit="dB",
        ge=0,
        le=50,
    )
    adr_start: Literal["settled", "slowest"] = setting(
        "ADR start",
        "Whether ADR has settled, or starts at the slowest rate as after joining.",
        "settled",
    )
    channels: int | None = setting(
        "Channels",
        "How many channels there are for uplinks: up to 16 in EU868, or 64 in US915.",
        unset="3 in EU868, or 8 in US915",
        example=8,
        ge=1,
    )
    coding_rate: Literal["4/5", "4/6", "4/7", "4/8"] = setting(
        "Coding rate", "The coding rate of uplinks. It changes only the time on the air.", "4/5"
    )
    duty_cycle: bool = setting(
        "Keep the duty cycle",
        "Nodes and gateways keep to the region's limits on time on the air.",
        True,
    )
    capture: bool = setting("Capture effect", "A frame survives a rival that is 6 dB weaker.", True)
    confirmed: bool = setting(
        "Confirmed uplinks", "Every uplink asks for an acknowledgement.", False
    )
    retries: int = setting(
        "Retries",
        "How often a confirmed uplink is sent again without an acknowledgement.",
        7,
        ge=0,
        le=14,
    )
    queue: int = setting("Queue", "The uplinks that can wait at a node.", 4, ge=1, le=10_000)

    @model_validator(mode="after")
    def _check_against_region(self) -> Self:
        plan, in_region = self.plan, f'radio.region = "{self.region}"'
        if self.slowest not in plan.max_payload:
            allowed = f'7 to {max(plan.max_payload)}, or "adr"'
            refuse(
                "spreading_factor", f"= {self.slowest} is not allowed in {in_region}; use {allowed}"
            )
        if (self.channels or 0) > (most := len(plan.channel_plan())):
            refuse(
                "channels", f"= {self.channels} is more than {in_region} has; use {most} or fewer"
            )
        return self

    @property
    def plan(self) -> Region:
        """The region's channels and limits."""
        return REGIONS[self.region]

    @property
    def frequency(self) -> float:
        return self.plan.frequency

    @property
    def channel_plan(self) -> list[int]:
        """The sub-band of each channel that is used."""
        return self.plan.channel_plan(self.channels or self.plan.default_channels)

    @property
    def slowest(self) -> int:
        """The highest spreading factor that a device may use."""
        fixed = self.spreading_factor
        return fixed if isinstance(fixed, int) else max(self.plan.max_payload)

    @property
    def coding(self) -> int:
        """The bits that are sent for every four."""
        return int(self.coding_rate[-1])

    def build(self, inputs: RadioInputs) -> Radio:
        tx_power, most = inputs.by_node["tx_power"], self.plan.max_power
        if (power := float(np.max(tx_power))) > most:
            raise InputError(
                f'radio.tx_power = {power:g} dBm is more than radio.region = "{self.region}" '
                f"allows; use {most:g} or less"
            )
        return LoRaWan(settings=self, tx_power=tx_power, propagation=self.build_propagation(inputs))


@dataclass(frozen=True, kw_only=True, eq=False)
class LoRaWan(LinkBudgetRadio):
    """The bases are the gateways. A link is judged by its uplink, at the slowest rate allowed."""

    settings: LoRaWanSettings
    channel, is_star, sleeps = "a LoRaWAN channel", True, True

    # Links

    def prr_at(self, snr: Floats) -> Floats:
        return np.where(snr >= self.snr_for(0.5), 1.0, 0.0)

    def snr_for(self, prr: float) -> float:
        return LEAST_SNR[self.settings.slowest]

    def topology(self, points: Floats) -> Topology:
        """Return links that are the same both ways. Only a device and a gateway hear each other."""
        count, settings = len(points), self.settings
        if not np.ndim(
            self.bases
        ):  # a layout that is being tried, whose middle will be the gateway
            middle = distance(points, points.mean(axis=0)).argmin()
            return replace(self, bases=np.arange(count) == middle).topology(points)
        nodes = Endpoints(points, np.arange(count))
        devices, gateways = nodes[np.logical_not(self.bases)], nodes[self.bases]
        cause = f"a network of {len(devices):,} devices and {len(gateways):,} gateways"
        LinkLimit(cause, "use fewer gateways", INTERFERER_BYTES).require(
            len(devices) * len(gateways)
        )
        senders, receivers = (rows.ravel() for rows in np.meshgrid(devices.rows, gateways.rows))
        rssi = self.rssi(nodes.take(senders), nodes.take(receivers))
        kept = rssi >= settings.noise_floor - settings.cut_off
        powers = sparse.csr_array(
            (from_decibels(rssi[kept]), (senders[kept], receivers[kept])), (count, count)
        )
        powers = (powers + powers.T).tocsr().sorted_indices()
        prr = powers.copy()
        snrs = 10 * np.log10(powers.data) - settings.noise_floor
        prr.data = self.mean_prr(snrs, self.propagation.fading.deviation)
        topology = Topology.from_prr(prr, self.min_prr, powers)
        return replace(topology, links=replace(topology.links, wired=tuple(gateways.rows.tolist())))

    def require_few_links(self, count: int, sample: Floats) -> None:
        """A star has few."""

    def choices(self, powers: Sequence[float], fixed: Collection[str]) -> list[dict[str, Any]]:
        """ADR reaches as far as the slowest rate. Like it, go faster before lowering the power."""
        full, *lower = super().choices([dbm for dbm in powers if dbm <= _USUAL_POWER], fixed)
        rates: list[dict[str, Any]] = [{}]
        if "spreading_factor" not in fixed:
            slowest, *faster = sorted(self.settings.plan.max_payload, reverse=True)
            rates = [{"spreading_factor": sf} for sf in (slowest, "adr", *faster)]
        return [rate | full for rate in rates] + [rates[-1] | power for power in lower]

    @property
    def adapts(self) -> bool:
        return self.settings.spreading_factor == "adr"

    # Remedies

    @property
    def setting(self) -> str:
        fixed, power = self.settings.spreading_factor, super().setting
        return power if fixed == "adr" else f"radio.spreading_factor = {fixed} at {power}"

    def extend_range(self, works: Callable[[Radio], bool], span: float) -> Radio | None:
        """Try slower rates, and then as much more power as the region allows."""
        radio, plan = self, self.settings.plan
        for sf in range(self.settings.slowest + 1, max(plan.max_payload) + 1):
            radio = replace(
                self, settings=self.settings.model_copy(update={"spreading_factor": sf})
            )
            if works(radio):
                return radio
        powers = range(math.floor(np.min(self.tx_power)) + 1, int(plan.max_power) + 1)
        return next(filter(works, (replace(radio, tx_power=float(dbm)) for dbm in powers)), None)

    def _explain_split(self, groups: str, topology: Topology, points: Floats | None) -> str:
        assert points is not None
        stronger = self.extend_range(lambda radio: not _alone(radio.topology(points)), math.inf)
        return (
            f"{self.setting} leaves {counted(_alone(topology), 'node')} with no gateway that "
            f"hears {self.min_prr:.0%} of their frames; add or move gateways"
            + (f", or use {stronger.setting}" if stronger else "")
        )

    # Traffic

    @property
    def isolation(self) -> str:
        return "on LoRaWAN a node reaches only gateways"

    @property
    def routers(self) -> Bools | bool:
        return self.bases

    @property
    def device(self) -> str:
        return "sx1261" if np.max(self.tx_power) <= _SX1261_POWER else "sx1262"

    @property
    def max_payload(self) -> int:
        return self.settings.plan.max_payload[self.settings.slowest]

    def airtime(self, size: int, sf: int | None = None) -> int:
        settings = self.settings
        return time_on_air(HEADER_BYTES + size, sf or settings.slowest, coding=settings.coding)

    def settling_time(self, interval: float) -> float:
        is_settling = (
            self.settings.spreading_factor == "adr" and self.settings.adr_start != "settled"
        )
        return 3 * adr.HISTORY * interval * is_settling

    def adr_ladder(self, node: int, snrs: Floats) -> tuple[adr.Ladder, int]:
        """Return a device's settings, and where ADR settles if its gateways hear it at `snrs`."""
        settings, power = self.settings, float(np.take(self.tx_power, node, mode="clip"))
        if settings.spreading_factor != "adr":
            return [adr.Setting(settings.slowest, power)], 0
        ladder = adr.new_ladder(settings.slowest, power)
        snr = adr.best_snr(snrs.max(initial=-settings.cut_off), self.propagation.fading.deviation)
        return ladder, adr.settled_rung(ladder, snr, settings.adr_margin)

    def require_payload(self, size: int, remedy: str) -> None:
        """Refuse a message that the slowest rate cannot carry."""
        if size <= self.max_payload:
            return
        settings = self.settings
        rate = f"SF{settings.slowest}" + ", to which ADR may fall back," * (
            settings.spreading_factor == "adr"
        )
        if fitting := [sf for sf, most in settings.plan.max_payload.items() if size <= most]:
            remedy += f", or set radio.spreading_factor = {max(fitting)}"
        raise InputError(
            f"a message of {size:,} bytes is too large for LoRaWAN, as {rate} carries "
            f"{self.max_payload} in {settings.region}; {remedy}"
        )

    def assess(self, workload: Workload) -> tuple[float, list[str]]:
        """The load is that of the busiest spreading factor, at the busiest gateway."""
        self.require_payload(workload.largest, workload.to_shrink)
        if workload.duty_cycle:
            raise InputError(
                "energy.wake_period has no meaning on LoRaWAN, where a node sleeps between its "
                "uplinks; remove it and energy.wake_window"
            )
        settings, shares, warnings = self.settings, self._time_shares(workload), []
        plan, sending = settings.channel_plan, shares.sum(axis=0)
        load = max(map(workload.peak, shares)) / len(plan)
        if load > _CROWDED:
            warnings.append(
                f"the uplinks are {load:.0%} of a channel at one gateway, so many collide; "
                f"{workload.to_thin}, slow timing.processing, or add radio.channels or gateways"
            )
        allowed = sum(settings.plan.sub_bands[band].duty_cycle for band in set(plan))
        if settings.duty_cycle and (over := int((sending > allowed).sum())):
            warnings.append(
                f"{counted(over, 'node')} would send for up to {sending.max():.1%} of the time, "
                f"and {settings.region} allows {allowed:.0%}, so uplinks are dropped; make "
                f"timing.processing {round_up(sending.max() / allowed, 2):g} times as long"
            )
        return load, warnings

    def attach(self, context: RunContext) -> LinkLayer:
        return LoRaWanLinkLayer(context, self)

    def _time_shares(self, workload: Workload) -> Floats:
        """Return the share of the time that each node sends, with a row for each rate."""
        powers: Any = workload.topology.powers
        snrs = 10 * np.log10(powers.data) - self.settings.noise_floor
        ladders = itertools.starmap(self.adr_ladder, enumerate(np.split(snrs, powers.indptr[1:-1])))
        sfs = np.array([ladder[rung].sf for ladder, rung in ladders])
        return np.array(
            [(sfs == sf) * workload.time_share(partial(self.airtime, sf=sf)) for sf in LEAST_SNR]
        )


def _alone(topology: Topology) -> int:
    """Count the devices that have no link, as each is a group by itself."""
    return topology.links.components - 1
