"""How the panels of a run are painted: as maps of a site, or as the coefficients of a model."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes

from wsnsim.base.arrays import Floats
from wsnsim.base.wording import counted
from wsnsim.render import maps, style
from wsnsim.render.views import View
from wsnsim.results.result import Result


class Moving(NamedTuple):
    """The artists of a panel that an animation redraws, and how to give them new values."""

    artists: list[Any]
    show: Callable[[Floats], object]


class MapPainter:
    """Heatmaps, with one temperature scale."""

    def __init__(self, result: Result, view: View) -> None:
        self._result, self._view = result, view
        self.shape = maps.map_shape(result)
        """The height over width that suits a panel."""

    def setting(self, ax: Axes) -> None:
        """Paint what does not change: the truth and the network."""
        summary = self._result.summary
        self.estimate(ax, self._result.data.truth.values, [ax])
        maps.show_network(ax, self._result)
        ax.set_title(
            f"Truth, with {counted(summary['nodes'], 'node')} "
            f"and {counted(summary['links'], 'link')}"
        )

    def estimate(self, ax: Axes, values: Floats, key_for: Sequence[Axes]) -> Moving:
        """Paint an estimate, and beside the axes `key_for`, if any, its key."""
        scale = maps.temperature_scale(self._result)
        image = maps.show_map(ax, self._result, values, scale, style.TEMPERATURE_COLOURS)
        if key_for:
            maps.add_colour_bar(image, key_for, self._result, "temperature", "both")
        return self._moving(ax, image)

    def error(self, ax: Axes, errors: Floats, *, shrinking: bool) -> Moving:
        """Paint errors on their own scale, or if `shrinking` on one that fits all frames."""
        truth = self._result.data.truth.values
        scale = (
            maps.shrinking_error_scale(truth, self._view.maps)
            if shrinking
            else maps.error_scale(errors)
        )
        image = maps.show_map(ax, self._result, errors, scale, style.ERROR_COLOURS)
        maps.add_colour_bar(
            image, [ax], self._result, "estimate − truth", "both" if shrinking else "neither"
        )
        return self._moving(ax, image)

    def _moving(self, ax: Axes, image: Any) -> Moving:
        if self._view.position is not None:
            maps.mark_node(ax, self._view.position)
        return Moving([image, *ax.collections, *ax.spines.values(), *ax.lines], image.set_data)


class TermPainter:
    """A dot for each coefficient, with one scale. Its methods are those of `MapPainter`."""

    shape = 0.85

    def __init__(self, result: Result, view: View) -> None:
        self._data, self._view = result.data, view
        self._reference = "GLS" if result.summary["reference"] == "gls" else "truth"

    def setting(self, ax: Axes) -> None:
        from wsnsim.render.graphs import show_graph

        show_graph(ax, self._data.link_nodes.values, self._data.node_weight.values)

    def estimate(self, ax: Axes, values: Floats, key_for: Sequence[Axes]) -> Moving:
        truth = self._data.truth.values
        ax.plot(truth, "_", color="black", markersize=2.5 * self._size, label=self._reference)
        moving = self._dots(ax, values, "coefficient")
        ax.update_datalim([(0, self._view.maps.min()), (0, self._view.maps.max())])
        ax.margins(y=0.08)
        if key_for:
            ax.legend(loc="upper left", bbox_to_anchor=(1, 1), borderaxespad=0.2, handletextpad=0.2)
        return moving

    def error(self, ax: Axes, errors: Floats, *, shrinking: bool) -> Moving:
        ax.axhline(0, color="black", linewidth=0.8)
        moving = self._dots(ax, errors, f"estimate − {self._reference}")
        if shrinking:
            scale: Any = maps.shrinking_error_scale(self._data.truth.values, self._view.maps)
            ax.set_yscale("symlog", linthresh=scale.linthresh)
            ax.set_ylim(2 * scale.vmin, 2 * scale.vmax)
        return moving

    @property
    def _size(self) -> float:
        return max(2, min(6, 120 / self._data.term.size))

    def _dots(self, ax: Axes, values: Floats, label: str) -> Moving:
        dots = ax.plot(
            values, "o", color=style.ENSEMBLE_COLOUR, markersize=self._size, label="estimate"
        )[0]
        name_terms(ax, self._data.term.values.tolist())
        ax.set_ylabel(label)
        return Moving([dots], dots.set_ydata)


def name_terms(ax: Axes, names: Sequence[str]) -> None:
    """Put the terms along the x axis, by name if there is room."""
    ax.set(xlim=(-0.5, len(names) - 0.5), xlabel="term")
    ax.grid(color="0.9", linewidth=0.6)
    if len(names) <= 20:
        labels = [name if len(name) <= 22 else f"{name[:9]}…{name[-12:]}" for name in names]
        slant: Any = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
        crowded = len(names) * max(map(len, labels)) > 24
        ax.set_xticks(np.arange(len(names)), labels, parse_math=False, **(slant if crowded else {}))


def painter_for(result: Result, view: View) -> MapPainter | TermPainter:
    """Return the painter that suits a result."""
    return (TermPainter if "term" in result.data.dims else MapPainter)(result, view)
