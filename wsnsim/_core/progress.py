"""A progress bar on stderr, shown only on a terminal."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

Progress = Callable[[float], None]
"""Takes the fraction of the work that is done."""


def no_progress(_: float) -> None:
    """Show nothing."""


@contextmanager
def progress_bar(label: str, wanted: bool | None) -> Iterator[Progress]:
    """Show a bar while the block runs: if `wanted`, or if that is None and stderr is a terminal."""
    if not (sys.stderr.isatty() if wanted is None else wanted):
        yield no_progress
        return
    import rich.console
    import rich.progress

    console = rich.console.Console(stderr=True)
    with rich.progress.Progress(console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(label, total=1.0)
        yield lambda fraction: bar.update(task, completed=fraction)
