"""The lines that `wsnsim design` prints about a plan."""

from typing import Any

from wsnsim._core.format import by_key
from wsnsim.cli.terminal import Terminal


def answer_with_plan(summary: dict[str, Any], terminal: Terminal) -> None:
    """Print a plan's verdict. The warnings are to follow, from the gravest, then its figures."""
    from wsnsim.results.plans import words

    terminal.answer(*words.verdict(summary))
    # A plan lists those on its own network before those on its files.
    ranked = [each for each in summary["warnings"] if each in terminal.warnings]
    terminal.warnings = by_key([*ranked, *terminal.warnings])
    terminal.notes = [*words.details(summary), *by_key(terminal.notes)]
