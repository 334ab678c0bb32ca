"""Writes figures to files."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from wsnsim._core.errors import InputError
from wsnsim._core.format import as_typed, listed
from wsnsim.plotting import style
from wsnsim.results.runs.folder import FIGURE_FORMATS
from wsnsim.results.storage.atomic import require_writable, writing


def save(figure: Figure, path: Path, **options: Any) -> Path:
    """Write a figure whole or not at all, in the format of its suffix. Return the path."""
    with writing(path) as draft:
        figure.savefig(draft, format=path.suffix[1:], **options)
    return path


def save_all(draw: Callable[[], Mapping[str, Figure]], folder: Path, kind: str) -> list[Path]:
    """Write the figures that `draw` returns by name, in our style and the format `kind`."""
    if kind not in FIGURE_FORMATS:
        raise InputError(
            f"format = {as_typed(kind)} is unknown; use one of {listed(FIGURE_FORMATS)}"
        )
    require_writable(folder)
    with style.house_style():
        return [save(figure, folder / f"{name}.{kind}") for name, figure in draw().items()]
