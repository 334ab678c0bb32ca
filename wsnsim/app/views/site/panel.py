"""The chosen shape's name and numbers, with which all can be done by keyboard."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from nicegui import ui

from wsnsim._core.errors import InputError
from wsnsim._core.time_text import typed_time
from wsnsim.api.scenes import unit_symbol
from wsnsim.api.sketching import WALL_TYPES, Paths, Shape
from wsnsim.app.site_map.controls import fill, number_field, text_field
from wsnsim.app.widgets import icon_button

_MOST_CORNERS = 40
_NAME = {"name": "Name"}
_FIELDS = {
    "outline": {"ceiling": "Ceiling (m)"},
    "rack": _NAME,
    "mount": _NAME,
    "zone": {"weight": "Weight"},
    "source": {
        "z": "Height (m)",
        "peak": "Peak ({})",
        "slope": "Fades ({}/m)",
        "on": "On at",
        "off": "Off at",
        "period": "Again every",
    },
}
_TEXTS, _REQUIRED = ("name", "on", "off", "period"), ("weight", "peak", "slope", "loss")
_ABOUT = {
    "outline": "The ground that is mapped. With a ceiling, the site has heights.",
    "wall": "It divides rooms.",
    "rack": "A plan may mount nodes along it.",
    "mount": "A plan may mount nodes here.",
    "zone": "In a plan, errors here count so many times. With 0 they do not count.",
    "barred": "A plan puts no new node here.",
    "source": "The peak is its temperature. Times are like 08:00 or 1 day. With none, it stays on.",
}
_LOSS = " A signal that crosses it is weakened by the loss, which all of its type share."
_NO_LOSS = " Its loss cannot be set here, as this radio ignores walls or has a survey."


class ShapePanel:
    """A list of the shapes, and the fields of the chosen one.

    `change` takes a shape's index, and a function that returns the changed shape.
    """

    def __init__(
        self,
        choose: Callable[[int | None], Any],
        change: Callable[[int, Callable[[Shape], Shape]], Any],
        copy: Callable[[], Any],
        erase: Callable[[], Any],
    ) -> None:
        self._change, self._shapes = change, list[Shape]()
        self._built_for: object = None
        self._unit = ""
        self._type: ui.select | None = None
        self._values: list[tuple[ui.input, Callable[[Shape], object]]] = []
        with ui.column().classes("card"):
            with ui.row().classes("w-full items-center no-wrap gap-1"):
                self._list = ui.select({}, label="Shape").props("dense outlined options-dense")
                self._list.classes("grow min-w-0").on_value_change(lambda it: choose(it.value))
                self._copy = icon_button("content_copy", "Duplicate this shape", copy)
                self._erase = icon_button("delete", "Delete this shape", erase)
            self._about = ui.label().classes("soft text-xs")
            self._fields = ui.element().classes("fields")

    def list_shapes(self, shapes: list[Shape], labels: list[str], unit: str) -> None:
        """Take the shapes among which `show` chooses, and the unit of their temperatures."""
        self._shapes, self._unit = shapes, unit_symbol(unit) or "°"
        self._list.set_options(dict(enumerate(labels)))

    def show(self, index: int | None) -> None:
        """Show one shape. Its fields are made anew only if they differ, as that loses the focus."""
        self._list.value = index
        self._copy.enabled = self._erase.enabled = bool(index)
        shape = None if index is None else self._shapes[index]
        self._about.text = _ABOUT[shape.kind] if shape else "Choose a shape here or on the map."
        if shape and shape.feature:
            self._about.text += _LOSS if "loss" in shape.keys else _NO_LOSS
        if shape and "gap" in shape.keys:
            self._about.text += " This one also switches at random, as Settings says."
        if shape and shape.is_closed:
            self._about.text += f" It covers {round(shape.geometry.area, 1):,.12g} m²."
        corners = shape and [len(path) for path in shape.paths]
        layout = shape and (
            index,
            shape.kind,
            corners,
            "loss" in shape.keys,
            _is_box(shape),
            self._unit,
        )
        if layout != self._built_for:
            self._built_for, self._values, self._type = layout, [], None
            with self._fields.clear():
                if shape and index is not None:
                    self._build(index, shape)
        for field, value_of in self._values if shape else ():
            fill(field, value_of(self._shapes[index or 0]))
        if shape and self._type:
            types = [*WALL_TYPES, *(it.keys["type"] for it in self._shapes if "type" in it.keys)]
            self._type.set_options([*dict.fromkeys(types)], value=shape.keys["type"])

    def _build(self, index: int, shape: Shape) -> None:
        fields, paths = _FIELDS.get(shape.kind, {}), shape.paths
        if shape.kind == "source":
            self._add_point(index, 0, 0, "", span=3)
        for key, label in fields.items():
            self._add_key(index, key, label.format(self._unit), span=2 if len(fields) > 1 else 6)
        if "loss" in shape.keys:
            self._add_type(index, shape.keys["type"])
            self._add_key(index, "loss", "Loss (dB)", span=2)
        if _is_box(shape):
            self._add_side(index, 0, "Width (m)")
            self._add_side(index, 1, "Depth (m)")
        if sum(map(len, paths)) > _MOST_CORNERS:
            ui.label("Zoom in to drag its many corners on the map.").classes("soft col-span-6")
        elif shape.kind != "source":
            corners = [(part, k) for part, path in enumerate(paths) for k in range(len(path))]
            for number, (part, k) in enumerate(corners, 1):
                with ui.element().classes("col-span-6 corner"):
                    self._add_corner(index, shape, part, k, number)

    def _add_key(self, index: int, key: str, label: str, span: int) -> None:
        def commit(value: Any) -> Any:
            return self._change(index, lambda shape: shape.with_keys(**{key: value}))

        if key in _TEXTS:
            field = text_field(label, lambda text: commit(_typed(key, text)), span)
        else:
            field = number_field(label, commit, span, optional=key not in _REQUIRED)
        self._values.append((field, lambda shape: shape.keys.get(key)))

    def _add_type(self, index: int, kind: str) -> None:
        def commit(event: Any) -> Any:
            is_new = event.value != self._shapes[index].keys["type"]
            return is_new and self._change(index, lambda it: it.with_keys(type=event.value))

        self._type = ui.select([kind], label="Type", value=kind, on_change=commit)
        self._type.props("dense outlined options-dense").classes("col-span-4")

    def _add_side(self, index: int, axis: int, label: str) -> None:
        def resize(paths: Paths, length: float) -> None:
            if length <= 0:
                raise InputError("a side must be longer than 0 m; give its length, such as 12.5")
            start = min(corner[axis] for corner in paths[0])
            for corner in paths[0]:
                corner[axis] = start if corner[axis] == start else round(start + length, 6)

        field = number_field(label, self._reshaping(index, resize), 3)
        self._values.append((field, lambda it: round(float(np.ptp(it.paths[0], axis=0)[axis]), 3)))

    def _add_point(self, index: int, part: int, k: int, number: object, span: int = 1) -> None:
        def add(axis: int) -> None:
            def move(paths: Paths, value: float) -> None:
                paths[part][k][axis] = value

            field = number_field(f"{'xy'[axis]}{number} (m)", self._reshaping(index, move), span)
            self._values.append((field, lambda shape: round(shape.paths[part][k][axis], 3)))

        add(0)
        add(1)

    def _add_corner(self, index: int, shape: Shape, part: int, k: int, number: int) -> None:
        count = len(shape.paths[part])
        following = (k + 1) % count

        def stretch(paths: Paths, length: float) -> None:
            start, end = np.array([paths[part][k], paths[part][following]])
            if length <= 0 or not (old := math.dist(start, end)):
                raise InputError("a length must be above 0, between two different corners")
            paths[part][following] = (start + (end - start) * length / old).round(6).tolist()

        def split(paths: Paths, _: object) -> None:
            middle = np.mean([paths[part][k], paths[part][following]], axis=0)
            paths[part].insert(k + 1, middle.tolist())

        self._add_point(index, part, k, number)
        if following or shape.is_closed:
            field = number_field("Length (m)", self._reshaping(index, stretch), 1)
            self._values.append(
                (
                    field,
                    lambda it: round(math.dist(it.paths[part][k], it.paths[part][following]), 3),
                )
            )
            icon_button("add", f"Add a corner after {number}", self._reshaping(index, split))
        if count > 2 + shape.is_closed:
            remove = self._reshaping(index, lambda paths, _: paths[part].pop(k))
            icon_button("close", f"Remove corner {number}", remove).classes("col-start-5")

    def _reshaping(self, index: int, edit: Callable[[Paths, Any], object]) -> Callable[[Any], Any]:
        """Return a handler that lets `edit` change a copy of a shape's paths, given its value."""

        def reshape(shape: Shape, value: Any) -> Shape:
            edit(paths := shape.paths, value)
            return shape.with_paths(paths)

        return lambda value: self._change(index, lambda shape: reshape(shape, value))


def _is_box(shape: Shape) -> bool:
    """Say whether a shape is a rectangle whose sides run east and north."""
    is_box = shape.is_closed and shape.geometry.equals(shape.geometry.envelope)
    return bool(is_box) and len(shape.paths[0]) == 4


def _typed(key: str, text: str) -> str | float | None:
    """Return a name as it is. A time that is a plain number is in seconds."""
    return (text if key == "name" else typed_time(text)) if text else None
