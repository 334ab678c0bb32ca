"""A picture of the floor plan to draw over. It is no part of the scenario, and has its own file."""

import asyncio
import io
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from nicegui import ui
from PIL import Image, ImageOps
from pydantic import BaseModel, FiniteFloat, ValidationError

from wsnsim._core.errors import InputError
from wsnsim.api.sketching import EDITED
from wsnsim.app.files import PICTURES, url_of
from wsnsim.app.forms.number_input import NumberInput
from wsnsim.app.project import Project
from wsnsim.app.site_map import SiteMap
from wsnsim.app.widgets import heading, notice, upload
from wsnsim.app.workspace import Workspace

PLACEMENT = f"{EDITED}/backdrop.json"
_FORMATS = ("PNG", "JPEG", "GIF", "WEBP")
_MOST_BYTES, _MOST_PIXELS, _LONGEST_SIDE = 40_000_000, 80_000_000, 4_000


class Picture(NamedTuple):
    """A picture that has been read, and is yet to be stored."""

    png: bytes
    aspect: float
    """Its height over its width."""


class Placement(BaseModel):
    file: str
    bounds: tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat]
    """West, south, east and north, in metres."""
    is_scaled: bool = True


def adopt_picture(project: Project, picture: Picture, site: Sequence[float]) -> None:
    """Lay a picture under a project's site, as wide as the bounds `site` until it is scaled."""
    west, south, east, _ = site
    bounds = west, south, east, south + (east - west) * picture.aspect
    stored = project.store("floor-plan.png", picture.png)
    _store(project, Placement(file=stored, bounds=bounds, is_scaled=False))


def _store(project: Project, placement: Placement | None) -> None:
    project.change({}, {PLACEMENT: placement.model_dump_json() if placement else "{}"})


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
    """The card that takes a picture and scales it.

    `pick_points` starts the choice of two points, and `on_scaled` follows once that is done.
    """

    def __init__(
        self,
        workspace: Workspace,
        site_map: SiteMap,
        pick_points: Callable[[], None],
        on_scaled: Callable[[], None],
    ) -> None:
        self._workspace, self._project, self._map = workspace, workspace.project, site_map
        self._pick_points, self._on_scaled = pick_points, on_scaled
        self._placement: Placement | None = None
        self._points = np.zeros((2, 2))
        with ui.column().classes("card"):
            heading("Floor plan picture")
            label, kinds = "Choose or drop a picture to draw over", ",".join(PICTURES)
            self._upload = upload(workspace, label, self._take, accept=kinds, limit=_MOST_BYTES)
            self._unscaled = notice("The picture has no scale yet.", "warning")
            with ui.row().classes("gap-2") as self._buttons:
                ui.button("Scale by two points", on_click=pick_points).props("outline")
                ui.button("Remove", on_click=self._remove).props("flat")
        with ui.dialog() as self._dialog, ui.column().classes("card w-96"):
            heading("Scale the picture")
            self._distance = NumberInput("Distance between the two points (m)").classes("w-full")
            self._distance.props("autofocus").on("keydown.enter", self._scale)
            ui.label("To line it up with a site, say where the first point is.").classes("soft")
            with ui.row().classes("no-wrap"):
                self._place = [NumberInput(f"Its {k} (m)") for k in "xy"]
            with ui.row().classes("self-end gap-2"):
                ui.button("Cancel", on_click=self._dialog.close).props("flat")
                ui.button("Scale", on_click=self._scale)
        self._unscaled.visible = self._buttons.visible = False

    def show(self) -> None:
        """Show the picture that the project has now."""
        old, placement = self._placement, show_backdrop(self._project, self._map)
        self._placement = placement
        self._unscaled.visible = is_unscaled = bool(placement and not placement.is_scaled)
        if is_unscaled and placement != old:
            self._pick_points()
        self._upload.visible, self._buttons.visible = not placement, bool(placement)

    def ask_distance(self, first: list[float], second: list[float]) -> None:
        """Ask how far apart two points of the picture really are."""
        self._points = np.array([first, second])
        for field in self._distance, *self._place:
            field.number = None
        self._dialog.open()

    async def _take(self, files: dict[str, bytes]) -> None:
        (content,) = files.values()
        adopt_picture(
            self._project, await asyncio.to_thread(read_picture, content), self._map.bounds
        )

    def _scale(self) -> None:
        with self._workspace.reporting():
            distance, apart = self._distance.number, math.dist(*self._points)
            if not (self._placement and apart and distance and 1e-3 <= distance <= 1e7):
                raise InputError("give the distance between the two points in metres, such as 12.5")
            corners, factor = np.reshape(self._placement.bounds, (2, 2)), distance / apart
            # Unless the first point is given a place, the south-west corner stays where it is.
            first = corners[0] + factor * (self._points[0] - corners[0])
            stated = [field.read() for field in self._place]
            first = [
                at if value is None else value for at, value in zip(first, stated, strict=True)
            ]
            bounds = (first + factor * (corners - self._points[0])).round(6).ravel().tolist()
            _store(self._project, Placement(file=self._placement.file, bounds=bounds))
            self._dialog.close()
            self._on_scaled()
            ui.notify("The picture is to scale. Now draw the outline and the walls over it.")

    def _remove(self) -> None:
        with self._workspace.reporting():
            _store(self._project, None)


def read_picture(content: bytes) -> Picture:
    """Return a picture, upright and of a size that a browser takes. This may take seconds."""
    try:
        with Image.open(io.BytesIO(content), formats=_FORMATS) as opened:
            if opened.width * opened.height > _MOST_PIXELS:
                raise Image.DecompressionBombError
            picture = ImageOps.exif_transpose(opened).convert("RGBA")
    except Image.DecompressionBombError:
        most = f"{_MOST_PIXELS // 10**6} million"
        raise InputError(f"the picture has over {most} pixels; save it smaller") from None
    except (OSError, ValueError, SyntaxError):
        raise InputError("the file cannot be read as a picture; save it as PNG or JPEG") from None
    aspect = picture.height / picture.width
    picture.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
    # Black lines on nothing would not show on a dark page.
    paper = Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture)
    paper.convert("RGB").save(png := io.BytesIO(), "PNG")
    return Picture(png.getvalue(), aspect)
