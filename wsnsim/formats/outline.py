"""A site's outline, from WKT or GeoJSON with coordinates in metres."""

import json
import re
from typing import Any

import numpy as np
import shapely

from wsnsim.base.errors import InputError
from wsnsim.base.settings import LARGEST
from wsnsim.formats.degrees import looks_like_degrees

_EXAMPLE = "POLYGON((0 0, 30 0, 30 10, 0 10, 0 0))"


def is_wkt(text: str) -> bool:
    """Say whether `text` is meant as WKT, and not as the name of a file."""
    return bool(
        re.match(r"\s*(SRID=\d+;)?(MULTI)?(POLYGON|POINT|LINESTRING)[\sZM]*(\(|EMPTY)", text, re.I)
    )


def parse_outline(text: str) -> shapely.Polygon | shapely.MultiPolygon:
    """Return the one polygon or multipolygon in `text`. It may still cross itself."""
    try:
        with np.errstate(all="ignore"):
            shape = (
                _from_geojson(text)
                if text.lstrip().startswith("{")
                else shapely.from_wkt(re.sub(r"^SRID=\d+;", "", text.strip()))
            )
    except InputError:
        raise
    except (
        shapely.errors.ShapelyError,
        ValueError,
        TypeError,
        RecursionError,
        NotImplementedError,
    ) as error:
        reason = re.sub(r"^\w+Exception: ", "", str(error)).strip()
        raise InputError(f"it is not WKT or GeoJSON ({reason}); write it like {_EXAMPLE}") from None
    if not isinstance(shape, shapely.Polygon | shapely.MultiPolygon) or shape.is_empty:
        raise InputError(f"it holds no polygon; write one like {_EXAMPLE}")
    if not (np.abs(shapely.get_coordinates(shape)) <= LARGEST).all():
        raise InputError(f"a corner is not a finite number within ±{LARGEST:g} m; correct it")
    declared = re.search(r"CRS84|(EPSG:+|SRID=)4326", text) is not None
    if looks_like_degrees(*shape.bounds, declared=declared):
        raise InputError("its coordinates look like longitude and latitude; project them to metres")
    return shapely.force_2d(shape)


def _from_geojson(text: str) -> Any:
    shape = shapely.from_geojson(json.dumps(json.loads(text)))
    if not isinstance(shape, shapely.GeometryCollection):
        return shape
    areas = [part for part in shape.geoms if part.geom_type.endswith("Polygon")]
    if len(areas) > 1:
        raise InputError(f"it holds {len(areas)} polygons; keep only the outline, with its holes")
    return areas[0] if areas else None
