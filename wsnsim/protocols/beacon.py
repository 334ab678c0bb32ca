"""Plain traffic, to try a radio with. It estimates nothing."""

from typing import Annotated, Any

import numpy as np
from pydantic import Field

from wsnsim._core.settings import known_ids, or_else, setting
from wsnsim.engine.interface import Load, NetworkInfo, Protocol


class Beacon(Protocol):
    """Nodes broadcast a fixed payload, and estimate nothing.

    Each of the `senders` broadcasts `payload` bytes whenever a processing time ends.

    In a star, the gateways only listen.
    """

    needs_neighbours = False

    class Settings(Protocol.Settings):
        payload: int = setting(
            "Payload",
            "The size of each broadcast. Up to 116 bytes are one frame's MAC payload on 802.15.4.",
            50,
            unit="bytes",
            ge=0,
            lt=2**31,
        )
        senders: Annotated[
            Annotated[tuple[int | str, ...], Field(strict=False)] | None,
            or_else("use a list of ids, such as [0, 2]"),
        ] = setting("Senders", "The ids of the nodes that broadcast.", unset="all", example=[0])

    def start(self) -> None:
        senders, name, facts = self.settings.senders, self.node.id, self.node.facts
        is_gateway = facts.is_star and name in facts.bases
        self._broadcast = None
        if not is_gateway and (senders is None or str(name) in map(str, senders)):
            self._broadcast = self.node.broadcaster(np.empty(0), size=self.settings.payload)

    def update(self) -> None:
        if self._broadcast:
            self._broadcast()

    def estimate(self) -> None:
        return None

    @classmethod
    def messages(cls, settings: Any, survey: NetworkInfo) -> Load:
        sends = np.ones(len(survey.ids))
        if settings.senders is not None:
            senders = set(known_ids(settings.senders, "protocol.senders", survey.ids))
            sends *= [name in senders for name in survey.ids]
        if survey.forwards is None:
            sends[survey.bases] = 0
        return [(settings.payload, sends)]
