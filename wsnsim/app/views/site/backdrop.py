"""A picture of the floor plan to draw over. It is no part of the scenario, and has its own file."""

import asyncio
import io
import math
from collections.abc import Callable
from pathlib import PurePath

import numpy as np
from nicegui import ui
from PIL import Image, ImageOps
from pydantic import BaseModel, FiniteFloat, ValidationError

from wsnsim._core.errors import InputError
from wsnsim.api.sketching import EDITED
from wsnsim.app.files import url_of
from wsnsim.app.project import Project
from wsnsim.app.site_map import SiteMap
from wsnsim.app.widgets import heading, upload
from wsnsim.app.workspace import Workspace

PLACEMENT = f"{EDITED}/backdrop.json"
_FORMATS = ("PNG", "JPEG", "GIF", "WEBP")
_MOST_BYTES, _MOST_PIXELS, _LONGEST_SIDE = 40_000_000, 80_000_000, 4_000


class Placement(BaseModel):
    file: str
    bounds: tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat]
    """West, south, east and north, in metres."""


def show_backdrop(project: Project, site_map: SiteMap) -> Placement | None:
    """Put a project's picture under a map. One that cannot be placed counts as none."""
    try:
        placement = Placement.model_validate_json(project.read(PLACEMENT) or b"")
        site_map.show_backdrop(url_of(project, placement.file), placement.bounds)
    except (ValidationError, InputError):
        site_map.show_backdrop(None)
        return None
    return placement


class Backdrop:
    """The card that takes a picture and scales it. `pick_points` starts the choice of two."""

    def __init__(
        self, workspace: Workspace, site_map: SiteMap, pick_points: Callable[[], None]
    ) -> None:
        self._workspace, self._project, self._map = workspace, workspace.project, site_map
        self._pick_points = pick_points
        self._placement: Placement | None = None
        self._points = np.zeros((2, 2))
        with ui.column().classes("card"):
            heading("Floor plan picture")
            label, kinds = "Choose or drop a picture to draw over", ".png,.jpg,.jpeg,.gif,.webp"
            self._upload = upload(workspace, label, self._take, accept=kinds, limit=_MOST_BYTES)
            with ui.row().classes("gap-2") as self._buttons:
                ui.button("Scale by two points", on_click=pick_points).props("outline")
                ui.button("Remove", on_click=lambda: self._store(None)).props("flat")
        with ui.dialog() as self._dialog, ui.column().classes("card w-96"):
            heading("Scale the picture")
            self._distance = ui.number("Distance between the two points (m)").classes("w-full")
            self._distance.props("autofocus outlined dense").on("keydown.enter", self._scale)
            ui.label("To line it up with a site, say where the first point is.").classes("soft")
            with ui.row().classes("no-wrap"):
                self._place = [ui.number(f"Its {k} (m)").props("outlined dense") for k in "xy"]
            with ui.row().classes("self-end gap-2"):
                ui.button("Cancel", on_click=self._dialog.close).props("flat")
                ui.button("Scale", on_click=self._scale)
        self.show()

    def show(self) -> None:
        """Show the picture that the project has now."""
        self._placement = placement = show_backdrop(self._project, self._map)
        self._upload.visible, self._buttons.visible = not placement, bool(placement)

    def ask_distance(self, first: list[float], second: list[float]) -> None:
        """Ask how far apart two points of the picture really are."""
        self._points = np.array([first, second])
        for field in self._distance, *self._place:
            field.value = None
        self._dialog.open()

    async def _take(self, files: dict[str, bytes]) -> None:
        ((name, content),) = files.items()
        png, aspect = await asyncio.to_thread(_as_png, name, content)
        stored = self._project.store(f"{PurePath(name).stem}.png", png)
        west, south, east, _ = self._map.bounds
        north = south + (east - west) * aspect
        self._store(Placement(file=stored, bounds=(west, south, east, north)))
        self._pick_points()

    def _scale(self) -> None:
        with self._workspace.reporting():
            distance, apart = self._distance.value, math.dist(*self._points)
            if not (self._placement and apart and distance and 1e-3 <= distance <= 1e7):
                raise InputError("give the distance between the two points in metres, such as 12.5")
            corners, factor = np.reshape(self._placement.bounds, (2, 2)), distance / apart
            # Unless the first point is given a place, the south-west corner stays where it is.
            first = corners[0] + factor * (self._points[0] - corners[0])
            stated = [field.value for field in self._place]
            first = [
                at if value is None else value for at, value in zip(first, stated, strict=True)
            ]
            bounds = (first + factor * (corners - self._points[0])).round(6).ravel().tolist()
            self._store(Placement(file=self._placement.file, bounds=bounds))
            self._dialog.close()

    def _store(self, placement: Placement | None) -> None:
        with self._workspace.reporting():
            self._project.change(
                {}, {PLACEMENT: placement.model_dump_json() if placement else "{}"}
            )


def _as_png(name: str, content: bytes) -> tuple[bytes, float]:
    """Return a picture, upright and of a size that a browser takes, and its height over width."""
    try:
        with Image.open(io.BytesIO(content), formats=_FORMATS) as opened:
            if opened.width * opened.height > _MOST_PIXELS:
                raise Image.DecompressionBombError
            picture = ImageOps.exif_transpose(opened).convert("RGBA")
    except Image.DecompressionBombError:
        most = f"{_MOST_PIXELS // 10**6} million"
        raise InputError(f"{name} has over {most} pixels; save it smaller") from None
    except (OSError, ValueError, SyntaxError):
        raise InputError(f"{name} cannot be read as a picture; save it as PNG or JPEG") from None
    aspect = picture.height / picture.width
    picture.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
    # Black lines on nothing would not show on a dark page.
    paper = Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture)
    paper.convert("RGB").save(png := io.BytesIO(), "PNG")
    return png.getvalue(), aspect
