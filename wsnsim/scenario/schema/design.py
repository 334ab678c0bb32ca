"""The keys of `[design]`, which `wsnsim design` plans by."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, field_validator

from wsnsim._core import limits
from wsnsim._core.arrays import Floats
from wsnsim._core.clock import Period
from wsnsim._core.errors import error_context
from wsnsim._core.settings import (
    ListOf,
    NonNegative,
    Positive,
    Real,
    Settings,
    or_else,
    setting,
)
from wsnsim.geometry.heights import Heights
from wsnsim.geometry.projection import DEGREES, Projection
from wsnsim.io.geo.features import is_wkt
from wsnsim.io.geo.point_table import PositionColumns
from wsnsim.placement.prices import Prices
from wsnsim.scenario.spaces import Space

REQUIREMENTS = ("error", "lifetime", "delivery", "detection")
_BASE_COST = 5.0
"""In sensors, where the planner chooses how many bases to buy and no price is given."""

AREA_KEYS = ("design.no_mount", "design.zones", "design.mount")
"""Each lists shapes, some of which may be files."""
WALLS = "walls"
"""In `design.mount`, the site's own walls."""


class Zone(Settings):
    """An area in which errors count `weight` times."""

    area: str = setting("Area", "The zone, as WKT or a file of shapes.", ...)
    weight: NonNegative = setting("Weight", "Multiplies the squared error inside it.", ...)


class MountKeys(Settings):
    """Points, lines or areas that can hold a node."""

    shape: str = setting("Shape", '`"walls"`, WKT or a file of shapes.', ...)
    name: str | None = setting(
        "Name", "What the installer's table calls it.", unset="the feature's name or type"
    )
    heights: Heights | None = setting(
        "Heights",
        "The heights at which it can hold a node.",
        unit="m",
        unset="the permitted heights",
    )
    power: Literal["battery", "mains"] | None = setting(
        "Power", "What powers a node on it.", unset="battery"
    )


class Metres(Settings):
    """A place on the site."""

    x: Real = setting("x", "The position along x.", ..., unit="m")
    y: Real = setting("y", "The position along y.", ..., unit="m")
    z: Real | None = setting("z", "The height.", unit="m")


class Degrees(Settings):
    """A place on the Earth."""

    lon: float = setting("Longitude", "Degrees east.", ..., ge=-180, le=360)
    lat: float = setting("Latitude", "Degrees north.", ..., ge=-90, le=90)
    z: Real | None = setting("z", "The height.", unit="m")


class PriceKeys(Settings):
    """What each part costs, in any one currency."""

    sensor: NonNegative = setting("Sensor", "The price of a sensor node.", 1.0)
    relay: NonNegative | None = setting(
        "Relay", "The price of a relay.", unset="by the relay's cost in sensors"
    )
    base: NonNegative | None = setting(
        "Base",
        "The price of a base. The default is 0 if the plan has neither requirements nor "
        "`design.bases`.",
        unset="five sensors",
    )
    cell: NonNegative = setting("Cell", "The price of a battery cell.", 0.0)


class DesignSection(Settings):
    """Where `wsnsim design` may put nodes, and what it aims for."""

    error: Positive | None = setting(
        "Largest error",
        "A requirement: the most that the map may be off. It applies to the score of "
        "`design.objective`.",
        unit="degrees",
        example=0.5,
    )
    lifetime: Period | None = setting(
        "Least battery life", "A requirement: the least life of any battery.", example="2 years"
    )
    delivery: float | None = setting(
        "Least delivery",
        "A requirement: the least share of the reported readings that reach a base.",
        example=0.95,
        gt=0,
        le=1,
    )
    detection: float | None = setting(
        "Least detection",
        "A requirement: the least share of excursions known at a base in time. The time is "
        "`alarm.within`.",
        example=0.9,
        gt=0,
        le=1,
    )
    prices: PriceKeys | None = setting(
        "Prices",
        "What each part costs, in any one currency.",
        unset="a sensor costs 1",
        example={"sensor": 60, "relay": 45, "base": 400},
    )
    bases: int | None = setting(
        "Most new bases",
        "The most new bases or gateways, besides any that are given. With requirements, the "
        "default is one if none is given, or on LoRaWAN as many as help.",
        unset="0, or more with requirements",
        example=2,
        ge=0,
    )
    heights: Heights | None = setting(
        "Permitted heights",
        "The heights at which a new node may be.",
        unit="m",
        unset="one in the middle",
        example=[0.5, 3.0, 5.5],
    )
    mount: ListOf[MountKeys] = setting(
        "Mounts",
        "What can hold a new node. An entry may be just its `shape`, and a single entry needs "
        "no list.",
        (),
        unset="anywhere",
    )
    allow: Annotated[
        bool | ListOf[Space],
        or_else('give true, or a list of "stairs", "lifts", "shafts" and "inaccessible"'),
    ] = setting(
        "Barred spaces to allow",
        "Which of a floor plan's barred spaces may hold a new node, or true for all.",
        False,
    )
    candidates: str | None = setting(
        "Candidates",
        "A positions file of the only places for new nodes, whether sensors or relays. A node "
        "on one takes its id and its exact point. An existing node takes up one within 1 cm of "
        "it. With no site, they and any nodes give the bounds.",
        unset="anywhere",
        example="places.csv",
    )
    columns: PositionColumns | None = setting(
        "Columns of the candidates",
        "The candidates' columns, by heading or by number from 1.",
        unset="inferred",
        example={"id": "name", "x": 2, "y": 3},
    )
    no_mount: ListOf[str] = setting(
        "Barred areas",
        "Areas without new nodes, each as WKT or a file of shapes. The edge is barred too, but "
        "existing nodes may be inside. A single area needs no list.",
        (),
    )
    zones: ListOf[Zone] = setting(
        "Zones",
        "Areas in which errors count more or less. A cell has the weight of the last zone that "
        "it is in, or else 1.",
        (),
    )
    score_at: Literal["cells", "places"] | None = setting(
        "Where to score",
        "Whether the error is taken at the site's cells, or at a pilot's places.",
        unset="cells, or places in thinning with no site",
        example="cells",
    )
    objective: Literal["mean", "worst"] = setting(
        "Objective",
        "Whether the score is of the mean error, or of the worst. It is the root of the "
        "weighted mean of the squared errors, or of the largest weighted one. A target error "
        "applies to this score.",
        "mean",
    )
    spacing: NonNegative = setting(
        "Spacing",
        "The least distance from a new node to any other. Two existing nodes may be closer.",
        0.0,
        unit="m",
    )
    tolerance: NonNegative | None = setting(
        "Mounting tolerance",
        "How far from its planned point a node may be mounted.",
        unit="m",
        unset="0.25 m, or more on a large site",
        example=0.25,
    )
    robust: bool = setting(
        "Survive any one failure",
        "Stays connected by reliable links, and meets the requirements, if any one node fails. "
        "Bases are taken not to fail, and a target error is for all nodes working.",
        False,
    )
    relays: Annotated[
        bool | Annotated[int, Field(ge=0)],
        or_else("give the most that may be used, or true for as many as help"),
    ] = setting(
        "Most new relays",
        "The most new relays, or true for as many as help. For a given number of sensors, "
        "relays are used whenever they lower the error.",
        0,
        unset="0, or as many as help with requirements",
    )
    relay_cost: NonNegative = setting(
        "Cost of a relay",
        "What a relay costs, in sensors. Costs count only for requirements and for a target error.",
        0.5,
    )
    base: Annotated[
        int | str | Metres | Degrees | None,
        or_else("give an id, { x = 1.0, y = 2.0 }, or { lon = 8.5, lat = 47.4 }"),
    ] = setting(
        "Base station",
        "A base station's id, or its place by x and y or by longitude and latitude. A place or "
        "a candidate's id gives a station that does not sense, and an existing node keeps its "
        "role. A place may also be written `[x, y]` or `[x, y, z]`.",
        unset="the bases among the nodes, if any",
        example={"x": 0, "y": 0},
    )
    effort: float = setting(
        "Effort", "Multiplies the work of the search.", 1.0, gt=0, le=limits.EFFORT
    )

    @field_validator("no_mount", mode="before")
    @classmethod
    def _wrap_single_area(cls, given: Any) -> Any:
        return [given] if isinstance(given, str) else given

    @field_validator("mount", mode="before")
    @classmethod
    def _as_tables(cls, given: Any) -> Any:
        mounts = given if isinstance(given, list | tuple) else [given]
        return [{"shape": each} if isinstance(each, str) else each for each in mounts]

    @property
    def all_heights(self) -> tuple[float, ...]:
        """The `heights`, and those of single mounts."""
        return sum((mount.heights or () for mount in self.mount), self.heights or ())

    @field_validator("base", mode="before")
    @classmethod
    def _list_as_point(cls, given: Any) -> Any:
        is_point = isinstance(given, list) and len(given) in (2, 3)
        return dict(zip("xyz", given, strict=False)) if is_point else given

    @property
    def requirements(self) -> dict[str, float]:
        """Those that are stated, by their keys."""
        return {name: bound for name in REQUIREMENTS if (bound := getattr(self, name)) is not None}

    def build_prices(self, cells: int, buys_bases: bool) -> Prices:
        """Return the prices, for nodes of so many `cells`, with defaults for those not given."""
        keys = self.prices or PriceKeys()
        relay = self.relay_cost * keys.sensor if keys.relay is None else keys.relay
        base = buys_bases * _BASE_COST * keys.sensor if keys.base is None else keys.base
        return Prices(keys.sensor, relay, base, keys.cell, cells)

    def base_point(self, projection: Projection) -> Floats:
        """Return the base's point in metres, with any z, as one row. If none is given, no row."""
        if not isinstance(self.base, Metres | Degrees):
            return np.empty((0, 2))
        point = np.array([[*self.base.model_dump(exclude_none=True).values()]], np.float64)
        with error_context("design.base"):
            return projection.project(point, DEGREES if isinstance(self.base, Degrees) else None)

    def areas(self, name: str) -> Sequence[str]:
        """Return the shapes of `no_mount`, `zones` or `mount`, each as WKT or a file's name."""
        if name == "mount":
            return [mount.shape for mount in self.mount if mount.shape != WALLS]
        return self.no_mount if name == "no_mount" else [zone.area for zone in self.zones]

    def with_files(self, name: str, paths: Sequence[str]) -> tuple[Any, ...]:
        """Return `no_mount`, `zones` or `mount` with `paths` in place of its files."""
        files = iter(paths)
        if name == "mount":
            return tuple(
                mount
                if mount.shape == WALLS or is_wkt(mount.shape)
                else mount.model_copy(update={"shape": next(files)})
                for mount in self.mount
            )
        areas = tuple(area if is_wkt(area) else next(files) for area in self.areas(name))
        if name == "no_mount":
            return areas
        return tuple(Zone(area=a, weight=z.weight) for a, z in zip(areas, self.zones, strict=True))
