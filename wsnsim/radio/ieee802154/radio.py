"""The settings of the IEEE 802.15.4 radio, and the links that they give."""

from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, field_validator

from wsnsim._core.arrays import Floats
from wsnsim._core.per_node import ByNode, each
from wsnsim._core.settings import Settings
from wsnsim.radio.ieee802154.frames import MAX_FRAME_RETRIES, MAX_PAYLOAD
from wsnsim.radio.ieee802154.medium import MacParameters
from wsnsim.radio.ieee802154.oqpsk import packet_reception_ratio, required_snr
from wsnsim.radio.propagation.link_budget import CUT_OFF_BELOW_NOISE, Propagation
from wsnsim.radio.propagation.shadowing import DECORRELATION_DISTANCE
from wsnsim.radio.topology import Topology

_Dbm = Annotated[float, Field(ge=-200, le=100)]
_Loss = Annotated[float, Field(ge=0, le=200)]


class Ieee802154(Settings):
    """How messages travel."""

    kind: Literal["802.15.4"] = Field(default="802.15.4", description="one shared channel")
    tx_power: Annotated[ByNode, each(_Dbm)] = Field(default=0.0, description="dBm")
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
    noise_floor: _Dbm = Field(default=-95.4, description="dBm")
    cca_threshold: _Dbm | None = Field(
        default=None, description="dBm at which the channel is busy", examples=[-85.0]
    )
    queue: int = Field(default=16, ge=1, le=10_000, description="frames that a node can defer")
    retries: int = Field(default=MAX_FRAME_RETRIES, ge=0, le=7, description="of a unicast frame")
    interference: Literal["exact", "ns-3"] = Field(default="exact", description="exact or ns-3")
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
    def mac(self) -> MacParameters:
        """The medium's parameters. The default threshold is 10 dB above the sensitivity."""
        threshold = self.noise_floor + 10.4 if self.cca_threshold is None else self.cca_threshold
        return MacParameters(
            self.noise_floor, threshold, self.queue, self.interference, self.retries
        )

    @property
    def sensitivity(self) -> float:
        """The dBm that a link needs."""
        return self.noise_floor + required_snr(self.least_delivery, MAX_PAYLOAD)

    def topology(self, propagation: Propagation, positions: Floats, tx_power: Floats) -> Topology:
        """Return the links among nodes at `positions` that send at `tx_power`."""
        powers = propagation.powers(positions, tx_power, self.noise_floor - self.cut_off)
        chances = powers.copy()
        chances.data = packet_reception_ratio(
            10 * np.log10(powers.data) - self.noise_floor, MAX_PAYLOAD
        )
        return Topology.from_prr(chances, self.least_delivery, powers)
