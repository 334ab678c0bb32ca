"""How the panels of a run are painted: as maps, as dots, or as the coefficients of a model."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Normalize

from wsnsim._core.arrays import Floats
from wsnsim._core.format import counted
from wsnsim.plotting import maps, scales, style
from wsnsim.results.result import Result
from wsnsim.results.runs.series import EstimateSeries, Snapshot, is_replay


class Moving(NamedTuple):
    """The artists of a panel that an animation redraws, and how to give them new values."""

    artists: list[Any]
    show: Callable[[Any], object]


class MapPainter:
    """Heatmaps, with one temperature scale."""

    def __init__(self, result: Result, view: EstimateSeries, moment: Floats | None = None) -> None:
        self._result, self._view = result, view
        self._scale = scales.temperature_scale(result, moment)
        self.shape = maps.map_shape(result)
        """The height over width that suits a panel."""

    def setting(self, ax: Axes, snapshot: Snapshot) -> Moving:
        """Paint the truth and the network, with a cross on each node that is off."""
        truth = self.truth(ax, snapshot.truth, network=True)
        cross_out = maps.show_outages(ax, self._result)
        cross_out(snapshot.time)
        summary = self._result.summary
        ax.set_title(
            f"Truth, with {counted(summary['nodes'], 'node')} "
            f"and {counted(summary['links'], 'link')}"
        )
        return Moving(
            self._over(ax), lambda snapshot: (truth.show(snapshot.truth), cross_out(snapshot.time))
        )

    def truth(self, ax: Axes, values: Floats, *, network: bool) -> Moving:
        """Paint the truth."""
        moving = self.estimate(ax, values, [ax])
        if network:
            maps.show_network(ax, self._result)
        return moving

    def estimate(self, ax: Axes, values: Floats, key_for: Sequence[Axes]) -> Moving:
        """Paint an estimate, and beside the axes `key_for`, if any, its key."""
        image = maps.show_map(ax, self._result, values, self._scale, style.TEMPERATURE_COLOURS)
        if key_for:
            maps.add_colour_bar(image, key_for, self._result, "temperature", "both")
        return self._moving(ax, image.set_data)

    def error(self, ax: Axes, errors: Floats, *, shrinking: bool) -> Moving:
        """Paint errors on their own scale, or if `shrinking` on one that fits all frames."""
        scale = (
            scales.shrinking_error_scale(snapshot.error for snapshot in self._view)
            if shrinking
            else scales.error_scale(errors)
        )
        artist, show = self._where_known(ax, errors, scale, style.ERROR_COLOURS)
        extend = "both" if shrinking else "neither"
        maps.add_colour_bar(artist, [ax], self._result, "estimate − truth", extend)
        return self._moving(ax, show)

    def deviation(self, ax: Axes) -> None:
        """Paint the uncertainty of kriging, with the sensors that bring it down."""
        data = self._result.data
        values = data.kriging_sd.values
        scale = Normalize(0, float(np.nanmax(values)) or 1.0)
        image = maps.show_map(ax, self._result, values, scale, style.DEVIATION_COLOURS)
        maps.add_colour_bar(image, [ax], self._result, "deviation", "neither")
        senses, size = data.node_role.values == "sensor", 2.5 * maps.dot_size(self._result)
        ax.plot(data.node_x[senses], data.node_y[senses], "w.", markersize=size)

    def _where_known(
        self, ax: Axes, values: Floats, scale: Normalize, colours: str
    ) -> tuple[Any, Callable[[Floats], object]]:
        """Paint values that exist only where the truth is known."""
        image = maps.show_map(ax, self._result, values, scale, colours)
        return image, image.set_data

    def _moving(self, ax: Axes, show: Callable[[Floats], object]) -> Moving:
        if self._view.position is not None:
            maps.mark_node(ax, self._view.position)
        return Moving(self._over(ax), show)

    def _over(self, ax: Axes) -> list[Any]:
        """Return a panel's map, and all that has to be drawn over it again."""
        artists = [*ax.images, *ax.collections, *ax.spines.values(), *ax.lines]
        return sorted(artists, key=lambda artist: artist.get_zorder())


class PlacePainter(MapPainter):
    """For a replay, whose truth and errors are dots. Those that are held out are squares."""

    def setting(self, ax: Axes, snapshot: Snapshot) -> Moving:
        moving = super().setting(ax, snapshot)
        held_out = int(self._result.data.place_held_out.sum())
        nodes = counted(self._result.data.sizes["place"] - held_out, "node")
        ax.set_title(f"Logged at {nodes}" + (f",\nand {held_out} held out (□)" if held_out else ""))
        return moving

    def truth(self, ax: Axes, values: Floats, *, network: bool) -> Moving:
        dots, show = self._where_known(ax, values, self._scale, style.TEMPERATURE_COLOURS)
        maps.add_colour_bar(dots, [ax], self._result, "temperature", "both")
        if network:
            maps.show_links(ax, self._result, "0.45")
            maps.show_base(ax, self._result)
        return self._moving(ax, show)

    def _where_known(
        self, ax: Axes, values: Floats, scale: Normalize, colours: str
    ) -> tuple[Any, Callable[[Floats], object]]:
        data = self._result.data
        maps.show_ground(ax, self._result)
        size, held_out = 40 * maps.dot_size(self._result) ** 2, data.place_held_out.values
        looks: Any = {"cmap": colours, "norm": scale, "edgecolors": "black", "linewidths": 0.4}
        groups = [
            (
                ax.scatter(
                    data.place_x[some],
                    data.place_y[some],
                    size,
                    values[some],
                    marker=marker,
                    plotnonfinite=True,
                    zorder=3,
                    **looks,
                ),
                some,
            )
            for some, marker in ((~held_out, "o"), (held_out, "s"))
        ]

        def show(values: Floats) -> None:
            for dots, some in groups:
                dots.set_array(values[some])

        return groups[0][0], show


class TermPainter:
    """A dot for each coefficient, with one scale. Its methods are those of `MapPainter`."""

    shape = 0.85

    def __init__(self, result: Result, view: EstimateSeries) -> None:
        self._data, self._view = result.data, view
        self._reference = "GLS" if result.summary["reference"] == "gls" else "truth"

    def setting(self, ax: Axes, snapshot: Snapshot) -> Moving:
        from wsnsim.plotting.figures.graphs import show_graph

        show_graph(ax, self._data.link_nodes.values, self._data.node_weight.values)
        return Moving([], lambda _: None)

    def estimate(self, ax: Axes, values: Floats, key_for: Sequence[Axes]) -> Moving:
        truth = self._data.truth.values
        ax.plot(truth, "_", color="black", markersize=2.5 * self._size, label=self._reference)
        moving = self._dots(ax, values, "coefficient")
        ax.update_datalim([(0, pick(self._view.maps)) for pick in (np.nanmin, np.nanmax)])
        ax.margins(y=0.08)
        if key_for:
            ax.legend(loc="upper left", bbox_to_anchor=(1, 1), borderaxespad=0.2, handletextpad=0.2)
        return moving

    def error(self, ax: Axes, errors: Floats, *, shrinking: bool) -> Moving:
        ax.axhline(0, color="black", linewidth=0.8)
        moving = self._dots(ax, errors, f"estimate − {self._reference}")
        if shrinking:
            scale: Any = scales.shrinking_error_scale(snapshot.error for snapshot in self._view)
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
    style.show_grid(ax)
    if len(names) <= 20:
        labels = [name if len(name) <= 22 else f"{name[:9]}…{name[-12:]}" for name in names]
        slant: Any = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
        crowded = len(names) * max(map(len, labels)) > 24
        ax.set_xticks(np.arange(len(names)), labels, parse_math=False, **(slant if crowded else {}))


def painter_for(
    result: Result, view: EstimateSeries, moment: Floats | None = None
) -> MapPainter | TermPainter:
    """Return the painter that suits a result. Given the truth of a `moment`, it scales to that."""
    if "term" in result.data.dims:
        return TermPainter(result, view)
    return (PlacePainter if is_replay(result) else MapPainter)(result, view, moment)
