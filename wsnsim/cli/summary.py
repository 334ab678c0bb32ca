"""The lines that commands print about what they have made."""

from pathlib import Path
from typing import Any

from wsnsim._core.format import by_key, listed, user_path
from wsnsim.cli.terminal import Terminal


def answer_with_plan(summary: dict[str, Any], terminal: Terminal) -> None:
    """Print a plan's verdict. The warnings are to follow, from the gravest, then its figures."""
    from wsnsim.results.plans import words

    terminal.answer(*words.verdict(summary))
    # A plan lists those on its own network before those on its files.
    ranked = [each for each in summary["warnings"] if each in terminal.warnings]
    terminal.warnings = by_key([*ranked, *terminal.warnings])
    terminal.notes = [*words.details(summary), *by_key(terminal.notes)]


def saved_with_pictures(out: Path, no_plots: bool) -> str:
    """Return the last line of a run or a map, which names its page and then what was drawn."""
    from wsnsim.results.storage.ownership import own_files

    folder, kinds = user_path(out), () if no_plots else ("html", "png", "gif")
    names = [path.name for kind in kinds for path in sorted(folder.glob(f"*.{kind}"))]
    drawn = sorted(own_files(folder, names), key=names.index)
    return f"Saved in {out}" + f": see {listed(drawn)}" * bool(drawn)
