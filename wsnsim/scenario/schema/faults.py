"""The keys of `[faults]`."""

from collections.abc import Sequence
from typing import Annotated, Self

from pydantic import Field, model_validator

from wsnsim._core.clock import Instant, Period
from wsnsim._core.settings import (
    ByNode,
    Ids,
    ListOf,
    Settings,
    or_else,
    per_node,
    refuse,
    setting,
)
from wsnsim._core.time_text import period
from wsnsim.io.geo.features import is_shape

EPISODE_KEYS = ("faults.failures", "faults.cuts", "faults.bursts")

_Probability = Annotated[float, Field(ge=0, le=1)]
_Drift = Annotated[float, Field(ge=-100_000, le=100_000)]


class Episode(Settings):
    """What holds from `at` until `until`, at some `nodes` or at all those in an `area`."""

    at: Instant = setting("From", "When it begins.", ...)
    until: Instant | None = setting("Until", "When it ends.", unset="for good")
    nodes: Annotated[Ids | None, or_else("use a list of ids, such as [7]")] = setting(
        "Nodes", "The ids of the nodes that it strikes."
    )
    area: str | None = setting("Area", "WKT or a file of shapes, in place of the ids.")

    @property
    def file(self) -> str | None:
        """The `area`, if that is the name of a file."""
        return self.area if self.area and not is_shape(self.area) else None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.until is not None and self.until < self.at:
            order = f"= {period(self.until)} is before at = {period(self.at)}"
            refuse("until", f'{order}; swap them, or write the next day as in "1 day 02:00"')
        if self.nodes is not None and self.area is not None:
            refuse("area", "is given with nodes; keep one or the other")
        if self.nodes is None and self.area is None and not isinstance(self, Burst):
            refuse("nodes", "is missing; list their ids, or give an area")
        return self


class Failure(Episode):
    """The nodes are off. With `reboot` they are back without their state, by default at once."""

    reboot: bool = setting(
        "Reboot", "The nodes come back without their state, at once if there is no `until`.", False
    )


class Burst(Episode):
    """The nodes, by default all, lose a share of what reaches them."""

    loss: _Probability = setting("Loss", "The chance that a message to these nodes is lost.", 1.0)


class FaultsSection(Settings):
    """What goes wrong. Episodes are as { nodes = [7], at = 100.0, until = 200.0 }."""

    failures: ListOf[Failure] = setting("Failures", "Episodes in which nodes are off.", ())
    cuts: ListOf[Episode] = setting(
        "Cuts", "Episodes in which nodes are cut off from all others.", ()
    )
    bursts: ListOf[Burst] = setting(
        "Bursts of loss", "Episodes in which nodes, by default all, lose what reaches them.", ()
    )
    mean_uptime: Period | None = setting(
        "Mean time to failure",
        "The mean time until each node fails at random.",
        unset="never",
        example=3600.0,
    )
    mean_downtime: Period | None = setting(
        "Mean downtime",
        "The mean time until a node is back from a random failure.",
        unset="never",
        example=60.0,
    )
    reboot: bool = setting(
        "Reboot after a failure",
        "A node is back from a random failure without its state. With no downtime, it is back "
        "at once.",
        False,
    )
    burst_gap: Period | None = setting(
        "Gap between random bursts",
        "The mean time between the random bursts of loss at each node.",
        unset="never",
        example=60.0,
    )
    burst_length: Period = setting(
        "Length of a random burst", "The mean time that a random burst lasts.", 1.0
    )
    burst_loss: _Probability = setting(
        "Loss in a random burst", "The chance that a message is lost during a random burst.", 1.0
    )
    clock_drift: Annotated[ByNode, per_node(_Drift)] = setting(
        "Clock drift", "How much a node's clock is fast.", 0.0, unit="ppm"
    )

    def files(self, name: str) -> list[str]:
        """Return the files that are the areas of `failures`, `cuts` or `bursts`."""
        return [episode.file for episode in getattr(self, name) if episode.file]

    def with_files(self, name: str, paths: Sequence[str]) -> tuple[Episode, ...]:
        """Return `failures`, `cuts` or `bursts` with `paths` in place of its files."""
        files = iter(paths)
        return tuple(
            episode.model_copy(update={"area": next(files)}) if episode.file else episode
            for episode in getattr(self, name)
        )

    @property
    def downtime(self) -> float | None:
        """The mean length of a random failure, or None if it is for good."""
        return self.mean_downtime or (1e-9 if self.reboot else None)

    @model_validator(mode="after")
    def _require_rates(self) -> Self:
        if self.mean_uptime is None and (self.mean_downtime or self.reboot):
            refuse("mean_uptime", "is missing, so no node fails at random; give it")
        if self.burst_gap is None and (self.burst_length, self.burst_loss) != (1, 1):
            refuse("burst_gap", "is missing, so there are no random bursts; give it")
        return self
