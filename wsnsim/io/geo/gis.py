"""KML, GPX, shapefiles and GeoPackages, by pyogrio.

GDAL picks a driver by the start of a file, and some drivers follow references to other files and
to the network. So it is shown only a copy, under a name of ours, whose start fits one format.
"""

import glob
import os
import re
import sqlite3
import warnings
from collections.abc import Iterator, Mapping
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from xml.etree import ElementTree
from xml.parsers import expat

import shapely

from wsnsim._core import limits
from wsnsim._core.errors import NEEDS_GEO, InputError
from wsnsim._core.format import shortened
from wsnsim.io.geo.features import Layer, as_feature
from wsnsim.io.text import InputFile

SIDE_SUFFIXES = ".shx", ".dbf", ".prj", ".cpg"
_UNUSED = {"altitudemode", "tessellate", "extrude", "visibility", "draworder", "icon", "id2"}
"""What GDAL adds to each placemark of a KML."""


def read_with_sides(path: Path) -> InputFile:
    """Read a file, whose name may end in a choice such as #WALLS, and a shapefile's side files."""
    found = re.fullmatch(r"(.+?\.(?:dxf|km[lz]|gpx|gpkg|shp|zip))#.*", path.name, re.I)
    file = InputFile.read(path.with_name(found[1]) if found and not os.path.exists(path) else path)  # noqa: PTH110
    is_shapefile = file.path.suffix.lower() == ".shp"
    beside = sorted(path.parent.glob(f"{glob.escape(file.path.stem)}.???")) if is_shapefile else []
    sides = [InputFile.read(each) for each in beside if each.suffix.lower() in SIDE_SUFFIXES]
    return replace(file, path=path, parts=(file, *sides)) if found or sides else file


def read_shapefile(file: InputFile, beside: list[InputFile]) -> list[Layer]:
    """Read a .shp, whose side files are among those `beside` it."""
    own = [each for each in beside if each.path.with_suffix("") == file.path.with_suffix("")]
    sides = {each.path.suffix.lower(): each.content for each in own}
    if ".shx" not in sides:
        raise InputError(
            f"it is a shapefile, but {file.path.stem}.shx is missing; keep its .shx, .dbf and .prj "
            "files beside it, or zip them together"
        )
    sides = {suffix: sides[suffix] for suffix in SIDE_SUFFIXES if suffix in sides}
    layers = [it._replace(name=file.path.stem) for it in read_copy(".shp", file.content, sides)]
    if sides.get(".prj", b"").strip() and not all(layer.crs for layer in layers):
        raise InputError(f"{file.path.stem}.prj names no known system; export the shapefile again")
    return layers


def read_geopackage(content: bytes) -> list[Layer]:
    """Read the layers that have shapes. A virtual table could read other files, and is refused."""
    try:
        with closing(sqlite3.connect(":memory:")) as database:
            # SQLite opens no file in memory that is marked as having a write-ahead log.
            database.deserialize(content[:18] + b"\1\1" + content[20:])
            database.execute("SELECT 1 FROM gpkg_contents LIMIT 0")
            query = "SELECT sql FROM sqlite_master WHERE type = 'table' AND NOT ifnull(rootpage, 0)"
            virtual = [sql for (sql,) in database.execute(query)]
    except (sqlite3.Error, UnicodeDecodeError) as error:
        raise InputError(f"it is no whole GeoPackage ({error}); export it again") from None
    index = r"""CREATE VIRTUAL TABLE (\w+|"[^"]+"|'[^']+') USING rtree\b"""
    if not all(re.match(index, sql, re.I) for sql in virtual):
        raise InputError("it has a virtual table, kept elsewhere; export the layer to a new file")
    return list(read_copy(".gpkg", content))


def read_xml(content: bytes) -> list[Layer]:
    """Read KML or GPX, without what refers to other files."""
    # This parser leaves prefixes alone, which Google Earth does not always declare.
    builder, parser = ElementTree.TreeBuilder(), expat.ParserCreate()
    parser.StartElementHandler, parser.EndElementHandler = builder.start, builder.end
    parser.CharacterDataHandler = builder.data
    try:
        parser.Parse(content.lstrip(), True)
        root = builder.close()
        prefix, colon, kind = root.tag.rpartition(":")
        for element in root.iter():
            element.tag = element.tag.removeprefix(prefix + colon)
            if element.tag == "NetworkLink":
                raise InputError("it has a network link, which is not followed; export the places")
            if element.tag in ("styleUrl", "GroundOverlay", "PhotoOverlay", "ScreenOverlay"):
                element.clear()
                element.tag = "skipped"
            # A placemark's id is made up by its program, and would be taken for a node's.
            if element is root or element.tag == "Placemark":
                element.attrib.clear()
            if url := element.get("schemaUrl"):
                element.set("schemaUrl", f"#{url.rpartition('#')[2]}")
        if kind == "kml" and len(root) > 1:  # of which GDAL would read just one
            document = ElementTree.Element("Document")
            document[:], root[:] = root[:], [document]
        root.text = " " * 10_000
        copy = ElementTree.tostring(root, "utf-8")
    except InputError:
        raise
    except (expat.ExpatError, ValueError, LookupError, RecursionError) as error:
        raise InputError(f"it is damaged XML ({error}); export it again") from None
    if kind not in ("kml", "gpx"):
        raise InputError(f"it is XML of the kind {shortened(kind)}; export it as KML, GPX or DXF")
    layers = read_copy(f".{kind}", copy)
    return [each for each in layers if each.name not in ("route_points", "track_points")]


def read_copy(
    suffix: str, content: bytes, sides: Mapping[str, bytes] = {}, options: Mapping[str, str] = {}
) -> Iterator[Layer]:
    """Yield the layers that GDAL finds in `content`, with `sides` beside it by their suffixes."""
    try:
        import pyogrio
    except ImportError:
        raise InputError(f"a {suffix} file {NEEDS_GEO}") from None
    with TemporaryDirectory() as folder:
        for ending, part in {**sides, suffix: content}.items():
            (path := Path(folder, f"unnamed{ending}")).write_bytes(part)
        try:
            # GDAL only warns when it stops at a limit of its own.
            with warnings.catch_warnings(record=True, action="always") as caught:
                names = [name for name, kind in pyogrio.list_layers(path) if kind]
                tables = [
                    pyogrio.raw.read(
                        path, max_features=limits.NODES + 1, **options or {"layer": name}
                    )
                    for name in names
                ]
                shapes = [shapely.from_wkb(table[2], on_invalid="fix") for table in tables]
        except (RuntimeError, ValueError, shapely.errors.ShapelyError) as error:
            fault = shortened(str(error).replace(str(path), "it"), 100)
            raise InputError(f"it is a damaged {suffix} file ({fault}); export it again") from None
    for fault in (str(each.message) for each in caught if "limit" in str(each.message).lower()):
        raise InputError(f"it is too large to be read whole ({fault}); export a part of it")
    for name, (about, _, _, columns), found in zip(names, tables, shapes, strict=True):
        limits.require_at_most(limits.NODES, len(found), "it", "features", "export a part of it")
        keys = [re.sub("^ele$", "elevation", key.lower()) for key in about["fields"]]
        features = []
        for shape, *cells in zip(found, *(column.tolist() for column in columns), strict=True):
            pairs = zip(keys, cells, strict=True)
            own = {k: v for k, v in pairs if k not in _UNUSED and str(v) not in ("None", "nan", "")}
            features.append(as_feature(shape, {"layer": name} | own))
        # A GeoPackage's "Undefined geographic SRS" is no system, though it reads as one.
        yield Layer(name, features, None if "Undefined" in str(about["crs"]) else about["crs"])
