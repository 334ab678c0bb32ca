"""The look that all pictures share."""

from contextlib import AbstractContextManager
from typing import Any, NamedTuple

import matplotlib.style
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.ticker import LogFormatterSciNotation

PALETTES = {
    "temperature": colormaps["inferno"],
    "diverging": colormaps["RdBu_r"],
    "sequential": colormaps["viridis"],
    # Each of these shows on both a light and a dark page, as the ends of viridis do not.
    "delivery": LinearSegmentedColormap.from_list("delivery", ["#d62718", "#e8b020", "#3a8fd0"]),
}
ENSEMBLE_COLOUR = "#0072b2"
NODES_COLOUR = "#d55e00"
MARK_COLOUR = "#00c896"
HOLDOUT_COLOUR = "#cc79a7"
OUTAGE_COLOUR = "#e0201b"
OFF_SITE_COLOUR = "#d9d9d9"
MOUNT_COLOUR = "#c8a064"
DOOR_COLOUR = "#56b4e9"


class Symbol(NamedTuple):
    """How a point of a map looks, in figures and in pages."""

    marker: str
    """As matplotlib names it."""
    colour: str = "white"
    size: float = 1.0
    """Its diameter, where that of a sensor is 1."""
    edge: str = "black"
    least: float = 0.0
    """The share of its size that it keeps among crowded nodes."""


SYMBOLS = {
    "candidate": Symbol("P", size=0.7, edge="none"),
    "scored place": Symbol("X", size=0.7, edge="none"),
    "blind spot": Symbol("$?$", "black", 1.05, "none"),
    "warm source": Symbol("D", "#e8603c", 1.1, "white"),
    "cold source": Symbol("D", "#4fa3ff", 1.1, "white"),
    "sensor position": Symbol("o", size=0.6, edge="none"),
    "sensor": Symbol("o"),
    "existing sensor": Symbol("s", "#a6a6a6"),
    "relay": Symbol("^", "#f0a030", 1.1),
    "existing relay": Symbol("^", "#a6a6a6", 1.1),
    "place": Symbol("o", size=1.65),
    "held-out place": Symbol("s", size=1.65),
    "selected": Symbol("o", MARK_COLOUR, 1.8, least=0.8),
    "base": Symbol("*", size=2.5, least=0.8),
    "cut node": Symbol("o", "#d00000", 0.45, "none"),
    "off": Symbol("X", OUTAGE_COLOUR, 1.8, "white", 0.5),
}
"""From the bottom up."""
LEGEND_LABELS = {
    "cut node": "its loss could split the network",
    "warm source": "source of heat",
    "cold source": "source of cold",
}
"""The words of a legend, where a symbol's name is not enough."""

_UNITS = {"degC": "°C", "degF": "°F", "1": ""}
_STYLE = {
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.titley": 1.0,  # a fixed place, or every drawing measures all labels again
    "legend.frameon": False,
    "legend.fontsize": 8,
    "pdf.fonttype": 42,  # journals refuse Type 3
    "savefig.dpi": 200,
}


def unit_symbol(unit: str) -> str:
    """Return a unit as a label shows it, which for a plain number is not at all."""
    return _UNITS.get(unit, unit)


def with_unit(label: str, unit: str, power: str = "") -> str:
    """Return an axis label."""
    return f"{label} ({unit_symbol(unit)}{power})" if unit_symbol(unit) else label


def subplots(size: tuple[float, float], *grid: int, **options: Any) -> tuple[Figure, Any]:
    """Return a figure of a `size` in inches that lays itself out, and its `Figure.subplots`."""
    figure = Figure(figsize=size, layout="constrained")
    return figure, figure.subplots(*grid, **options)


def show_grid(ax: Axes) -> None:
    """Draw a faint grid."""
    ax.grid(color="0.9", linewidth=0.6)


class _LogLabels(LogFormatterSciNotation):
    """Plain numbers if all are short. Powers of ten need a parser that takes a while to load."""

    axis: Any

    def __call__(self, x: float, pos: int | None = None) -> str:
        label, (low, high) = super().__call__(x, pos), self.axis.get_view_interval()
        return f"{x:g}" if label and low > 1e-5 and high < 1e6 else label


def use_log_y(ax: Axes) -> None:
    """Make the y axis logarithmic. Values that are not positive are left out."""
    ax.set_yscale("log", nonpositive="mask")
    ax.yaxis.set_major_formatter(_LogLabels())
    ax.yaxis.set_minor_formatter(_LogLabels())


def disable_math(legend: Legend) -> None:
    """Keep a legend's labels, which may hold users' names, from being read as mathematics."""
    for text in legend.get_texts():
        text.set_parse_math(False)


def house_style() -> AbstractContextManager[None]:
    """Draw in our style, whatever the user's own matplotlib settings are."""
    return matplotlib.style.context(["default", _STYLE])  # type: ignore[list-item]
