"""What a view is given: the project, the jobs, and its place in one open page."""

import asyncio
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from nicegui import background_tasks, events, helpers, ui

from wsnsim._core.errors import WsnsimError
from wsnsim._core.format import with_degree_signs
from wsnsim.app.jobs import Jobs
from wsnsim.app.project import Project


@dataclass
class Workspace:
    """One tab of one open page. A view is built when its tab is first shown.

    Attributes
    ----------
    project : Project
    jobs : Jobs
    show_tab : callable
        Switches to the tab of a name, such as "nodes".
    visible : bool
        Whether this tab is the one that is shown.
    """

    project: Project
    jobs: Jobs
    show_tab: Callable[[str], object]
    visible: bool = True
    _revision: int = field(init=False)
    _on_change: list[Callable[[], Any]] = field(default_factory=list)
    _on_show: list[Callable[[], Any]] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._revision = self.project.revision

    def on_change(self, react: Callable[[], Any]) -> None:
        """Call `react`, which may be async, after the project changes, whoever changed it.

        While the tab is hidden, the call waits until it is shown.
        """
        self._on_change.append(_Reaction(react))

    def on_show(self, react: Callable[[], Any]) -> None:
        """Call `react` whenever the user comes back to this tab."""
        self._on_show.append(_Reaction(react))

    def update(self, *, visible: bool) -> None:
        """Bring the view up to date. This is for the page's shell."""
        due = self._on_show if visible and not self.visible else []
        self.visible = visible
        if visible and self._revision != self.project.revision:
            self._revision, due = self.project.revision, [*due, *self._on_change]
        for react in due:
            react()

    def words(self, message: object) -> str:
        """Return an error, a note or a warning of the library as a sentence for the page."""
        text = str(message).replace(f"{self.project.path}: ", "")
        text = text.replace(f"{self.project.folder}{os.sep}", "").replace("`", "")
        text = with_degree_signs(text)
        # The name of a key or a file keeps its small letter.
        text = text[:1].upper() + text[1:] if re.match(r"[a-z]+,? (?!=)", text) else text
        return text if text.endswith((".", "?")) else f"{text}."

    @contextmanager
    def reporting(self) -> Iterator[None]:
        """Show any of wsnsim's errors in the block to the user, and go on after the block."""
        try:
            yield
        except WsnsimError as error:
            ui.notify(
                self.words(error), type="negative", multi_line=True, close_button=True, timeout=15e3
            )


class _Reaction(ui.element):
    """Calls `react` in the part of the page that is being built now, and ends with that part."""

    def __init__(self, react: Callable[[], Any]) -> None:
        super().__init__()
        self.classes("hidden")
        self._react, self._tasks = react, set[asyncio.Task[Any]]()

    def __call__(self) -> None:
        if not self.is_deleted:
            arguments = events.UiEventArguments(sender=self, client=self.client)
            events.handle_event(self._start, arguments)

    def _start(self) -> None:
        if helpers.should_await(outcome := self._react()):
            self._tasks.add(task := background_tasks.create(outcome, context=self.parent_slot))
            task.add_done_callback(self._tasks.discard)

    def _handle_delete(self) -> None:
        for task in self._tasks:
            task.cancel()
        super()._handle_delete()
