"""The maps on which nodes and shapes are edited. Each reports gestures, and changes nothing."""

import json
from collections.abc import Callable
from typing import Any

from wsnsim._core.arrays import NodeId
from wsnsim._core.format import round_number
from wsnsim.app.site_map.element import Point, SiteMap


def usual_step(extent: float) -> float:
    """Return the metres of a grid that suits a site whose longer side is `extent`."""
    return round_number(extent / 120)


class NodeMap(SiteMap):
    """A map whose nodes can be moved and deleted. The `options` are those of `SiteMap`.

    `on_drag` and `on_move` take a node's id and its x and y, while it is dragged and when it is
    dropped. `on_nudge` takes its id and the metres of a key's step along each axis.
    `on_remove` and `on_pin` take its id.
    """

    def __init__(
        self,
        *,
        on_drag: Callable[[NodeId, Point], Any],
        on_move: Callable[[NodeId, Point], Any],
        on_nudge: Callable[[NodeId, Point], Any],
        on_remove: Callable[[NodeId], Any],
        on_pin: Callable[[NodeId], Any],
        **options: Any,
    ) -> None:
        super().__init__("Nodes on the site", names=True, **options)
        self.props.update(movable=True, grid=0)
        self._on_node("drag", on_drag)
        self._on_node("move", on_move)
        self._on_node("nudge", on_nudge)
        self._on_node("remove", lambda node, _: on_remove(node))
        self._on_node("pin", lambda node, _: on_pin(node))

    def _on_node(self, name: str, react: Callable[[NodeId, Point], Any]) -> None:
        def handle(event: Any) -> Any:
            node = self._ids.get(event.args["id"])
            return None if node is None else react(node, tuple(event.args.get("point", ())))

        self.on(name, handle)


class ShapeMap(SiteMap):
    """A map with shapes, which are known by their place in the list.

    `on_choose` takes an index or None, `on_reshape` an index and its new paths, and `on_draw` the
    points of a new shape. `on_shift` takes the metres by which an arrow key moves the chosen one.
    """

    def __init__(
        self,
        *,
        on_choose: Callable[[int | None], Any],
        on_reshape: Callable[[int, Any], Any],
        on_draw: Callable[[list[list[float]]], Any],
        on_shift: Callable[[Point], Any],
        on_copy: Callable[[], Any],
        on_erase: Callable[[], Any],
    ) -> None:
        super().__init__("The site")
        self.props["grid"] = 0
        self.on("choose", lambda event: on_choose(event.args["index"]))
        self.on("reshape", lambda event: on_reshape(event.args["index"], event.args["paths"]))
        self.on("draw", lambda event: on_draw(event.args["points"]))
        self.on("shift", lambda event: on_shift(event.args["step"]))
        self.on("duplicate", lambda: on_copy())
        self.on("erase", lambda: on_erase())

    def show_shapes(self, shapes: list[dict[str, Any]]) -> None:
        """Draw shapes, each with its `kind`, `name`, `paths`, and whether it is `closed`."""
        self.props["shapes"] = json.dumps({"shapes": shapes, "number": next(self._numbers)})
