"""`SiteMap`: a map in metres on the Leaflet that NiceGUI ships, with no tiles."""

import itertools
import json
from collections.abc import Callable, Sequence
from typing import Any

import nicegui.elements.leaflet  # noqa: F401 (it registers the module that the scripts import)
from nicegui import ui

from wsnsim._core.arrays import NodeId
from wsnsim.api.scenes import scene_of
from wsnsim.results.layers import MapLayers, MapLinks

Point = tuple[float, ...]
"""x and y in metres, and on a site with heights z too."""


class SiteMap(ui.element, component="scripts/site_map.js", esm={"wsnsim-site-map": "scripts"}):
    """A map whose values can be read with the pointer or the keyboard.

    Parameters
    ----------
    label : str
        What a screen reader calls it.
    names : bool
        Write each node's name beside it.
    on_pick : callable, optional
        Takes the id of the node that was picked, or None.
    on_place : callable, optional
        Takes the point that was clicked, at the height of the layer that is shown.
    on_layer : callable, optional
        Takes the index of the layer that was chosen.
    """

    def __init__(
        self,
        label: str = "Map",
        *,
        names: bool = False,
        on_pick: Callable[[NodeId | None], Any] | None = None,
        on_place: Callable[[Point], Any] | None = None,
        on_layer: Callable[[int], Any] | None = None,
    ) -> None:
        super().__init__()
        self.props.update(label=label, names=names, placeable=bool(on_place), layer=0)
        self._ids: dict[str, NodeId] = {}
        self._heights: list[float] = []
        self.bounds = (0.0, 0.0, 1.0, 1.0)
        """The west, south, east and north of the site that is shown."""
        self._numbers = itertools.count()
        self.on("pick", lambda event: self.select(self._ids.get(event.args["id"])))
        self.on("layer", lambda event: self.set_layer(event.args))
        if on_pick:
            self.on("pick", lambda event: on_pick(self._ids.get(event.args["id"])))
        if on_place:
            self.on("place", lambda event: on_place((*event.args["point"], *self.height)))
        if on_layer:
            self.on("layer", lambda event: on_layer(event.args))

    @property
    def height(self) -> list[float]:
        """The z of the layer that is shown, in a list that is empty on a flat site."""
        return self._heights[self.props["layer"] :][:1]

    def show(self, layers: MapLayers, margins: MapLinks | None = None) -> None:
        """Draw a map in place of the last, keeping the view, the layer and the picked node.

        Given the `margins` of links, the map's own are coloured by them.
        """
        scene = scene_of(layers, margins)
        self._ids = {str(name): name for name in layers.nodes.ids} if layers.nodes else {}
        heights = scene["site"]["layers"] if scene["site"] else []
        if len(heights) != len(self._heights):
            self.set_layer(len(heights) // 2)
        self._heights = heights
        self.bounds = layers.outline.bounds if layers.outline else self.bounds
        # As text with a new number, it is drawn once for each call, and not for other props.
        self.props["scene"] = json.dumps(scene | {"number": next(self._numbers)})

    def select(self, node: NodeId | None) -> None:
        """Mark a node and its links, or with None no node."""
        self.props["selected"] = None if node is None else str(node)

    def focus(self) -> None:
        """Give the map the keyboard."""
        self.run_method("focus")

    def set_layer(self, index: int) -> None:
        """Show the layer with this index, counted from the lowest."""
        self.props["layer"] = index

    def show_backdrop(self, url: str | None, bounds: Sequence[float] = ()) -> None:
        """Put a picture under all else, between its west, south, east and north."""
        self.props["backdrop"] = url and json.dumps({"url": url, "bounds": bounds})
