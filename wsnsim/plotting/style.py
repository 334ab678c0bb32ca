"""The look that all pictures share."""

from collections.abc import Iterator
from contextlib import contextmanager

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.legend import Legend

TEMPERATURE_COLOURS = "inferno"
ERROR_COLOURS = "RdBu_r"
DEVIATION_COLOURS = "viridis"
ENSEMBLE_COLOUR = "#0072b2"
NODES_COLOUR = "#d55e00"
MARK_COLOUR = "#00c896"
HOLDOUT_COLOUR = "#cc79a7"
OUTAGE_COLOUR = "#e0201b"
OFF_SITE_COLOUR = "#d9d9d9"

MOST_LINKS = 30_000
"""More would cover all else."""

_SYMBOLS = {"degC": "°C", "degF": "°F", "1": ""}
_STYLE = {
    "font.size": 9,
    "axes.titlesize": 10,
    "legend.frameon": False,
    "legend.fontsize": 8,
    "pdf.fonttype": 42,  # journals refuse Type 3
    "savefig.dpi": 200,
}


def symbol(unit: str) -> str:
    """Return a unit as a label shows it, which for a plain number is not at all."""
    return _SYMBOLS.get(unit, unit)


def with_unit(label: str, unit: str, power: str = "") -> str:
    """Return an axis label."""
    return f"{label} ({symbol(unit)}{power})" if symbol(unit) else label


def show_grid(ax: Axes) -> None:
    """Draw a faint grid."""
    ax.grid(color="0.9", linewidth=0.6)


def keep_plain(legend: Legend) -> None:
    """Keep a legend's labels, which may hold users' names, from being read as mathematics."""
    for text in legend.get_texts():
        text.set_parse_math(False)


@contextmanager
def house_style() -> Iterator[None]:
    """Draw in our style, whatever the user's own matplotlib settings are."""
    with matplotlib.style.context(["default", _STYLE]):  # type: ignore[list-item]
        yield
