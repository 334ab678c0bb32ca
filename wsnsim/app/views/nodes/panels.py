"""What stands beside the map of nodes: the figures, the picked node, and the table of all."""

from collections.abc import Callable
from typing import Any

import numpy as np
from nicegui import ui

from wsnsim._core.arrays import NodeId
from wsnsim._core.errors import WsnsimError
from wsnsim._core.format import counted, listed, once_each
from wsnsim.api.scenes import unit_symbol
from wsnsim.api.sketching import PINNED, ROLES, LayoutScore, Nodes, is_base
from wsnsim.app.site_map.controls import fill, number_field, text_field
from wsnsim.app.widgets import heading, icon_button, notice
from wsnsim.app.workspace import Workspace
from wsnsim.geometry.projection import Projection
from wsnsim.results.plans.words import reliable_pairs

_KRIGED = "Root mean square over the site and the run, if no reading is late or lost."
_WHOLE_FIELD = (
    "The norm over all cells of SGN's error in the long run, if the nodes are strongly coupled. "
    "Weak coupling adds to it."
)
_AXES = "x (m)", "y (m)", "Height (m)"


class Figures:
    """The error and the state of the network, or why there are none."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        with ui.column().classes("card"):
            with ui.row().classes("w-full items-baseline justify-between"):
                heading("Expected error")
                self._error = ui.label().classes("text-2xl font-semibold figure")
            self._meaning = ui.label("Working out the first map…").classes("soft text-xs")
            self._network = ui.label()
            self._fault = notice("", "error")
            self._weakness = notice("", "warning")
            self._fault.visible = self._weakness.visible = False
            self._warnings = ui.column().classes("w-full gap-1 text-xs empty:hidden")
        self._warned: list[str] = []

    def show(
        self, outlook: LayoutScore | None, fault: WsnsimError | None, warnings: list[str]
    ) -> None:
        """Show the figures of an outlook, or the fault that stands in its way."""
        if warnings != self._warned:
            self._warned = warnings
            with self._warnings.clear():
                for warning in once_each(warnings):
                    notice(self._workspace.words(warning), "warning")
        problem = fault or (outlook and outlook.split)
        self._fault.text = self._workspace.words(problem) if problem else ""
        self._fault.visible = bool(problem)
        self._weakness.visible = bool(outlook and outlook.weakness)
        self._weakness.text = self._workspace.words(outlook and outlook.weakness)
        self._network.visible = bool(outlook and not problem)
        self._meaning.visible = not fault
        self._error.text = "–" if fault else ""
        if outlook:
            self._error.text = f"{outlook.error:#.3g} {unit_symbol(outlook.layers.scale.unit)}"
            self._meaning.text = _KRIGED if outlook.is_kriged else _WHOLE_FIELD
            self._network.text = _in_words(outlook)


def _in_words(outlook: LayoutScore) -> str:
    links, reliable = counted(outlook.links, "link"), int(outlook.is_reliable.sum())
    words = f"Connected by {links} in a run. {reliable_pairs(reliable)}"
    if outlook.weakness:
        return words
    if outlook.weakest_route is not None:
        words += f" The weakest on a route has {outlook.weakest_route:.0f} dB to spare."
    if names := outlook.cut_nodes.labels:
        which = "any one of nodes" if names[1:] else "node"
        words += f" The loss of {which} {listed(names, 5)} would split the network."
    return words


class NodeCard:
    """The fields of the picked node. `change` takes its id and keywords, and `remove` its id."""

    def __init__(self, change: Callable[..., Any], remove: Callable[..., Any]) -> None:
        self._change, self._point = change, list[float]()
        self._node: NodeId | None = None
        with ui.column().classes("card") as self._card:
            with ui.row().classes("w-full items-center no-wrap gap-1"):
                self._title = ui.label().classes("heading grow truncate")
                self._pinned = ui.checkbox("Pinned").props("dense")
                icon_button("delete", "Delete this node", lambda: remove(self._node))
            with ui.element().classes("fields"):
                self._axes = [self._axis_field(axis) for axis in range(3)]
                self._role = ui.select(list(ROLES), label="Role")
                self._power = ui.select(["battery", "mains"], label="Power")
                self._name = text_field("Name", lambda text: change(self._node, label=text))
            self._degrees = ui.label().classes("soft text-xs")
            self._flat = ui.label("To give nodes heights, give the outline a ceiling in Site.")
            self._flat.classes("soft text-xs")
        self._choices = {"pinned": self._pinned, "role": self._role, "power": self._power}
        self._stored: dict[str, Any] = {}
        for key, control in self._choices.items():
            control.on_value_change(lambda event, key=key: self._choose(key, event.value))  # type: ignore[misc]
        for select in self._role, self._power:
            select.props("dense outlined options-dense").classes("col-span-2")
        self._card.visible = False

    def _axis_field(self, axis: int) -> ui.input:
        def commit(value: float) -> None:
            self._change(self._node, point=[*self._point[:axis], value, *self._point[axis + 1 :]])

        return number_field(_AXES[axis], commit)

    def _choose(self, key: str, value: Any) -> None:
        if value != self._stored[key]:
            self._change(self._node, **{key: value})

    def show(self, nodes: Nodes, node: NodeId | None, projection: Projection | None) -> None:
        """Show one of the nodes, or with None hide the card."""
        self._node, self._card.visible = node, node is not None
        if node is None:
            return
        row = nodes.row(node)
        self._title.text, self._point = f"Node {node}", nodes.positions[row].tolist()
        for field, value in zip(self._axes, [*self._point, None], strict=False):
            fill(field, value, 3)
        self._degrees.visible = bool(projection and projection.crs)
        if projection and projection.crs:
            east, north = projection.unproject(nodes.positions[[row]])[0]
            self._degrees.text = f"Latitude {north:.6f}°, longitude {east:.6f}°"
        self._axes[2].enabled = has_height = len(self._point) == 3
        self._flat.visible, self._power.enabled = not has_height, not is_base(nodes)[row]
        fill(self._name, nodes.all_names[row])
        self._stored = {"role": nodes.all_roles[row], "power": nodes.all_power[row]}
        self._stored["pinned"] = bool(nodes.values[PINNED][row])
        for key, control in self._choices.items():
            control.value = self._stored[key]


class NodeTable:
    """A row for each node. Its boxes are the pins, which `pin` takes by the text of their ids."""

    def __init__(
        self,
        workspace: Workspace,
        pick: Callable[[NodeId], Any],
        pin: Callable[[dict[str, bool]], Any],
        remove_unpinned: Callable[[], Any],
    ) -> None:
        self._ids: dict[str, NodeId] = {}
        with ui.column().classes("card grow no-wrap min-h-56"):
            self._count = ui.label().classes("soft text-xs")
            self._table = ui.table(rows=[], columns=[], row_key="id", selection="multiple")
            with ui.row().classes("w-full justify-between no-wrap gap-1"):
                self._clear = ui.button("Delete the unpinned", on_click=remove_unpinned)
                self._clear.props("flat dense padding='2px 8px'")
                plan = ui.button("Plan the rest", on_click=lambda: workspace.show_tab("plan"))
                plan.props("outline dense padding='2px 12px'")
        self._table.props("dense flat virtual-scroll hide-bottom").classes("w-full grow h-0")
        self._table.add_slot(
            "header-selection", '<q-checkbox dense v-model="props.selected" aria-label="Pin all" />'
        )
        self._table.add_slot(
            "body-selection",
            """<q-checkbox dense v-model="props.selected" :aria-label="'Pin ' + props.row.node"
              :aria-current="props.row.picked" />""",
        )
        self._table.on(
            "row-click", lambda event: pick(self._ids[event.args[1]["id"]]), [[], ["id"]]
        )
        self._table.on(
            "selection",
            lambda event: pin(dict.fromkeys(event.args["keys"], event.args["added"])),
            ["keys", "added"],
        )

    def show(self, nodes: Nodes, picked: NodeId | None) -> None:
        """List these nodes, and show which is picked."""
        self._ids = {str(name): name for name in nodes.ids}
        columns: dict[str, Any] = {"node": nodes.labels}
        columns |= dict(zip("xyz", np.round(nodes.positions, 1).T.tolist(), strict=False))
        columns["role"] = [it.split()[-1] for it in nodes.all_roles]
        columns["power"] = nodes.all_power
        self._table.columns = [
            {"name": key, "field": key, "label": key, "align": "left", "sortable": True}
            for key in columns
        ]
        columns |= {"id": self._ids, "picked": [name == picked for name in nodes.ids]}
        rows = zip(*columns.values(), strict=True)
        self._table.rows = [dict(zip(columns, row, strict=True)) for row in rows]
        self._table.selected = [{"id": str(it)} for it in nodes.take(nodes.values[PINNED]).ids]
        self._clear.enabled = 0 < len(self._table.selected) < len(nodes)
        self._count.text = (
            f"{counted(len(nodes), 'node')}, {len(self._table.selected):,} pinned. Tick those that "
            "a plan must keep."
        )
