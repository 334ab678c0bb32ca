"""A project's first scenario."""

from pathlib import Path

import pytest

import wsnsim
from wsnsim._core.confinement import Confinement, confined
from wsnsim.api.editing import load_draft
from wsnsim.api.sketching import Sketch, read_nodes
from wsnsim.api.starting import (
    ROLES,
    bundled_project,
    fit_to_site,
    guess_role,
    new_scenario,
    place_beside,
)


@pytest.mark.parametrize("name", wsnsim.scenarios())
def test_a_bundled_scenario_is_whole_in_its_own_folder(name, tmp_path):
    text, files = bundled_project(name)
    contents = {tmp_path / name / file: content for file, content in files.items()}
    for path, content in contents.items():
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content)
    with confined(Confinement(tmp_path.resolve())):
        assert load_draft(tmp_path / "scenario.toml", {tmp_path / "scenario.toml": text})


@pytest.mark.parametrize(
    ("name", "text", "role", "radio"),
    [
        ("a.wkt", "POLYGON((0 0, 40 0, 40 30, 0 0))", "outline", "802.15.4"),
        ("a.txt", "0 0\n40 0\n40 30\n0 30\n", "outline", "802.15.4"),
        ("a.csv", "id,lon,lat\na,10,60\nb,10.1,60\nc,10,60.1\n", "positions", "lorawan"),
        (
            "a.asc",
            "ncols 2\nnrows 2\nxllcorner 0\nyllcorner 0\ncellsize 200\n20 21\n22 23\n",
            "temperatures",
            "lorawan",
        ),
    ],
)
def test_a_file_starts_a_scenario_that_suits_its_size(name, text, role, radio):
    Path(name).write_text(text)
    assert guess_role(Path(name)) == role
    path = Path("scenario.toml").absolute()
    content = fit_to_site(path, new_scenario(path, dict.fromkeys(ROLES[role], name)))
    assert load_draft(path, {path: content}).sections.radio.kind == radio


@pytest.mark.parametrize(("width", "depth"), [(30, 20), (20, 20), (50, 10), (12, 30), (100, 3)])
def test_a_rectangle_starts_with_whole_rows_of_nodes(width, depth):
    path = Path("scenario.toml").absolute()
    content = fit_to_site(path, new_scenario(path, {"site.width": width, "site.height": depth}))
    points = read_nodes(Sketch.of(load_draft(path, {path: content}))).positions.round(6)
    assert len(points) == len({*points[:, 0]}) * len({*points[:, 1]}) >= 9


def test_files_go_where_their_scenario_names_them_unless_that_is_outside():
    text = b'site.outline = "gis/a.shp#X"\nfield.file = "logs/*.csv"\nsite.walls = "../b.wkt"'
    places = place_beside(Path("s.toml"), text, ["a.shp", "a.dbf", "1.csv", "b.wkt", "c.py"])
    assert [*places.values()] == ["gis/a.shp", "gis/a.dbf", "logs/1.csv", "b.wkt", "c.py"]
