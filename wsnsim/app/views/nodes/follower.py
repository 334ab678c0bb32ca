"""Keeps the outlook of a layout up to date, away from the server's loop."""

import asyncio
from collections.abc import Callable

import numpy as np
from nicegui import background_tasks

from wsnsim._core.errors import WsnsimError
from wsnsim.api.editing import Scenario
from wsnsim.api.sketching import Nodes, Outlook, Preview, Sketch


class Follower:
    """Scores one layout at a time in a thread. Of those that wait, only the latest is kept.

    `on_news` is called whenever it has a new `outlook` or `fault`.
    """

    def __init__(self, on_news: Callable[[], None]) -> None:
        self.outlook: Outlook | None = None
        self.fault: WsnsimError | None = None
        self._on_news = on_news
        self._preview: Preview | None = None
        self._scenario: Scenario | None = None
        self._wanted: Nodes | None = None
        self._scored: Nodes | None = None
        self._task: asyncio.Task[None] | None = None

    @property
    def is_behind(self) -> bool:
        """Whether the `outlook` or `fault` is that of an earlier layout."""
        return not (self._wanted and self._scored and _are_alike(self._wanted, self._scored))

    def start_over(self, scenario: Scenario, nodes: Nodes) -> None:
        """Follow the `nodes` of a scenario in which anything may have changed."""
        self._preview = self._scored = None
        self.follow(nodes, scenario)

    def follow(self, nodes: Nodes, stored_in: Scenario | None = None) -> None:
        """Score `nodes` next. The scenario that they are `stored_in` is then read, if need be."""
        if stored_in and not (self._preview and self._preview.suits(nodes) and not self.fault):
            self._scenario = stored_in
        self._wanted = nodes
        if not self._task or self._task.done():
            self._task = background_tasks.create(self._catch_up(), name="preview")

    async def _catch_up(self) -> None:
        while (nodes := self._wanted) and (self._scenario or (self._preview and self.is_behind)):
            preview, scenario = self._preview, self._scenario
            try:
                # What is already prepared gives the answer sooner, and the scenario then checks it.
                if not (preview and self.is_behind):
                    self._scenario = None
                    await self._prepare(scenario)
                    continue
                outlook, fault = await asyncio.to_thread(preview.score, nodes), None
            except WsnsimError as error:
                outlook, fault = None, error
            if preview is self._preview:
                self.outlook, self.fault, self._scored = outlook, fault, nodes
                self._on_news()

    async def _prepare(self, scenario: Scenario | None) -> None:
        assert scenario
        preview = await asyncio.to_thread(lambda: Preview.of(Sketch.of(scenario)))
        if self._scenario is None:  # or else a later scenario is waiting
            self._preview, self._scored = preview, None


def _are_alike(first: Nodes, second: Nodes) -> bool:
    columns = [(it.ids, it.all_roles, it.all_power, it.all_names) for it in (first, second)]
    return columns[0] == columns[1] and np.array_equal(first.positions, second.positions)
