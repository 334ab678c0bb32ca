"""Keeps the outlook of a layout up to date, away from the server's loop."""

import asyncio
import math
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

import numpy as np
from nicegui import background_tasks

from wsnsim._core.errors import WsnsimError
from wsnsim.api.editing import Scenario
from wsnsim.api.sketching import LayoutScore, Nodes, Preview, Sketch

_T = TypeVar("_T")
_QUIET = 2.0
"""Seconds without an edit, after which the stored scenario is read again. That holds up the next
edit, so it is longer than the pauses between a user's clicks."""


class Follower:
    """Scores one layout at a time in a thread. Of those that wait, only the latest is kept.

    What is already prepared answers at once. A prior or a setting may depend on the nodes, so once
    the user pauses, the stored scenario checks that answer. `on_news` is called whenever there is
    a new `outlook` or `fault`.
    """

    def __init__(self, on_news: Callable[[], None]) -> None:
        self.outlook: LayoutScore | None = None
        self.fault: WsnsimError | None = None
        self.warnings: list[str] = []
        self._on_news = on_news
        self._preview: Preview | None = None
        self._unread: Scenario | None = None
        self._wanted: Nodes | None = None
        self._scored: Nodes | None = None
        self._asked = asyncio.Event()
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
        """Score `nodes` next, and later read the scenario that they are `stored_in`."""
        self._wanted, self._unread = nodes, stored_in or self._unread
        self._asked.set()
        if not self._task or self._task.done():
            self._task = background_tasks.create(self._catch_up(), name="preview")

    async def _catch_up(self) -> None:
        while self._unread or (self._preview and self.is_behind):
            self._asked.clear()
            if self._preview and self.is_behind:
                await self._score()
            elif self._unread and not (self._preview and await self._is_asked_soon()):
                await self._read(self._unread)

    async def _is_asked_soon(self) -> bool:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._asked.wait(), _QUIET)
        return self._asked.is_set()

    async def _read(self, scenario: Scenario) -> None:
        made = await _attempt(lambda: Preview.of(Sketch.of(scenario)))
        if scenario is not self._unread:  # a later one is waiting
            return
        self._unread = None
        if isinstance(made, Preview):
            self._preview, self.warnings = made, made.problem.diagnostics.warnings
            await self._score()
        else:
            self._preview, self.warnings = None, []
            self._tell(made, self._wanted)

    async def _score(self) -> None:
        preview, nodes = self._preview, self._wanted
        assert preview and nodes
        answer = await _attempt(lambda: preview.score(nodes))
        if preview is self._preview:
            self._tell(answer, nodes)

    def _tell(self, answer: LayoutScore | WsnsimError, nodes: Nodes | None) -> None:
        old, was_behind, self._scored = self.outlook, self.is_behind, nodes
        self.outlook, self.fault = (
            (answer, None) if isinstance(answer, LayoutScore) else (None, answer)
        )
        if was_behind or self.is_behind or not (old and self.outlook and _agree(old, self.outlook)):
            self._on_news()


async def _attempt(work: Callable[[], _T]) -> _T | WsnsimError:
    try:
        return await asyncio.to_thread(work)
    except WsnsimError as error:
        return error


def _agree(first: LayoutScore, second: LayoutScore) -> bool:
    margins: Any = first.margins.margin, second.margins.margin
    is_same = first.split == second.split and first.links == second.links
    is_same = is_same and math.isclose(first.error, second.error)
    return is_same and np.array_equal(margins[0], margins[1], equal_nan=True)


def _are_alike(first: Nodes, second: Nodes) -> bool:
    columns = [(it.ids, it.all_roles, it.all_power, it.all_names) for it in (first, second)]
    return columns[0] == columns[1] and np.array_equal(first.positions, second.positions)
