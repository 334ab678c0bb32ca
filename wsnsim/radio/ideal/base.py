"""What radios without collisions share: on each link, a message is delayed or else lost."""

from dataclasses import dataclass
from typing import Annotated

from wsnsim._core.clock import to_seconds
from wsnsim._core.delays import Constant, Delay, delay_like
from wsnsim._core.format import round_up
from wsnsim._core.settings import setting
from wsnsim.radio.base import Radio, RadioSettings, Workload
from wsnsim.radio.ideal.link_layer import IdealLinkLayer
from wsnsim.radio.ieee802154.fragmentation import air_ticks
from wsnsim.radio.ieee802154.frames import MAX_PAYLOAD
from wsnsim.radio.link_layer import LinkLayer, RunContext

_LATENCY = Constant(value=0.01)


class IdealSettings(RadioSettings):
    """Latency and loss, the same on every link."""

    latency: Annotated[Delay, delay_like(_LATENCY)] = setting(
        "Latency", "The time from sending to arrival, drawn for each receiver.", _LATENCY
    )
    loss: float = setting(
        "Loss",
        "The chance that a message is lost, drawn for each receiver.",
        0.0,
        common=True,
        ge=0,
        le=1,
    )


@dataclass(frozen=True, kw_only=True, eq=False)
class IdealRadio(Radio):
    """Messages of any size never collide. Their energy and time awake are those of 802.15.4."""

    settings: IdealSettings
    channel = "an 802.15.4 channel"
    max_payload = MAX_PAYLOAD

    @property
    def latency(self) -> Delay:
        return self.settings.latency

    @property
    def loss(self) -> float:
        return self.settings.loss

    def airtime(self, size: int) -> int:
        return air_ticks(size)

    def attach(self, context: RunContext) -> LinkLayer:
        return IdealLinkLayer(context, self.latency, self.loss, self.airtime, self.max_payload)

    def assess(self, workload: Workload) -> tuple[float, list[str]]:
        share, cycle = workload.peak(workload.time_share(self.airtime)), workload.duty_cycle
        if not (cycle and share):
            return share, []
        frame = self.airtime(min(workload.largest, self.max_payload))
        needed, awake = to_seconds(round(max(share * cycle.awake, frame))), to_seconds(cycle.awake)
        remedy = "send less or less often"
        if round_up(needed, 2) < to_seconds(cycle.period):
            remedy = f"lengthen it to over {round_up(needed, 2):g} s, or {remedy}"
        cause = f"the traffic does not fit energy.wake_window = {awake:g} s, so messages are lost"
        return share, [f"{cause}; {remedy}"] if needed > awake else []
