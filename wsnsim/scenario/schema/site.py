"""The keys of `[site]`."""

from typing import Any, Self

from pydantic import field_validator, model_validator

from wsnsim._core.settings import Positive, Settings, refuse, setting
from wsnsim.geometry.heights import Heights


class SiteSection(Settings):
    """The ground to be mapped: a rectangle, an outline, or else the bounds of the files."""

    width: Positive | None = setting(
        "Width",
        "The extent along x of a rectangle that starts at the origin.",
        unit="m",
        example=20.0,
    )
    height: Positive | None = setting(
        "Depth", "The extent along y of that rectangle.", unit="m", example=20.0
    )
    outline: str | None = setting(
        "Outline",
        "The site's shape, in place of a rectangle. It is a polygon or multipolygon, holes "
        "allowed, given as WKT, a list of corners or a file of shapes.",
        example="site.wkt",
    )
    cell: Positive | None = setting(
        "Cell size",
        "The side of a cell of the map. If 1 m would give over 10,000 cells, the default is a "
        "round size that gives at most about 2,500. The same holds if it would give under "
        "25, on a stated site or among thermometers less than 5 m apart.",
        unit="m",
        unset="usually 1 m",
        example=1.0,
        common=True,
    )
    ceiling: Positive | None = setting(
        "Ceiling",
        "The distance from the floor to the top of the site. It gives the site heights.",
        unit="m",
        unset="a flat site",
        example=6.0,
    )
    layers: Heights | None = setting(
        "Layers",
        "The heights that are mapped.",
        unit="m",
        unset="by the ceiling or the sensors",
        example=[0.5, 3.0, 5.5],
    )
    walls: str | None = setting(
        "Floor plan",
        "The walls, as WKT or a file of shapes. They serve both the rooms and the radio, in "
        "place of `radio.walls`.",
        example="floor.geojson",
    )
    crs: str | None = setting(
        "Coordinate system",
        'The projection that all x and y are in, if the site is tied to the Earth. `"metres"` '
        "states that it is not, and that its files are in plain metres.",
        unset="from the files",
        example="EPSG:32632",
    )
    guess_degrees: bool | None = setting(
        "Guess degrees",
        "Tells the degrees of GeoJSON from metres by their size, as for WKT. It is set when a "
        "run, plan or sweep stored in format 1 is read, so that it keeps its meaning.",
        unset="off",
    )

    @field_validator("outline", mode="before")
    @classmethod
    def _corners_to_wkt(cls, outline: Any) -> Any:
        if not (isinstance(outline, list) and all(isinstance(it, list) for it in outline)):
            return outline
        corners = (" ".join(map(str, corner)) for corner in [*outline, *outline[:1]])
        return f"POLYGON(({', '.join(corners)}))"

    @model_validator(mode="after")
    def _check_shape(self) -> Self:
        if self.outline is not None and (self.width or self.height):
            refuse("outline", "is given with site.width or site.height; keep one or the other")
        if (self.width is None) != (self.height is None):
            missing = "width" if self.width is None else "height"
            refuse(missing, "is missing; a rectangle needs both site.width and site.height")
        if self.ceiling and self.layers and (top := max(self.layers)) > self.ceiling:
            refuse(
                "layers", f"has {top:g} m, above site.ceiling = {self.ceiling:g} m; change either"
            )
        return self
