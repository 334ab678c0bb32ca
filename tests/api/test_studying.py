"""Putting a study together: what each file is taken for, and placing loggers."""

from pathlib import Path

import pytest

import wsnsim
from wsnsim._core.confinement import Confinement, confined
from wsnsim.api.starting import guess_role
from wsnsim.api.studying import StudyDraft

FILES = {
    "wide.csv": "time,a,b,c\n2025-06-17 10:00,20,21,24\n2025-06-17 11:00,21,23,25\n",
    "long.csv": "time,id,x,y,temp\n0,c,1,1,20\n0,d,5,2,21\n60,c,1,1,22\n60,d,5,2,23\n",
    "loggers.csv": "id,lon,lat,elevation\na,10,60,3\nb,10.001,60.001,4\n",
    "site.wkt": "POLYGON((0 0, 9 0, 9 9, 0 0))",
    "site.prj": "",
    "unreadable.csv": "?",
}


def draft_of(*drops, files=FILES):
    draft = StudyDraft()
    for names in drops:
        for name in names.split():
            Path(name).write_text(files[name])
        draft = draft.with_files(Path(), {name: guess_role(Path(name)) for name in names.split()})
    return draft


@pytest.mark.parametrize(
    ("drops", "log", "nodes", "outline"),
    [
        (["site.wkt site.prj loggers.csv wide.csv"], "wide.csv", "loggers.csv", "site.wkt"),
        (["wide.csv", "wide.csv unreadable.csv"], "wide.csv unreadable.csv", None, None),
        (["long.csv"], "long.csv", "long.csv", None),
        (["long.csv", "wide.csv"], "long.csv wide.csv", None, None),
        (["long.csv", "loggers.csv"], "long.csv", "loggers.csv", None),
    ],
)
def test_each_file_is_taken_for_what_it_holds(drops, log, nodes, outline):
    draft = draft_of(*drops)
    assert (draft.log, draft.nodes, draft.outline) == (log.split(), nodes, outline)


def test_overlapping_downloads_are_one_logger_before_and_after_it_is_placed():
    files = {
        f"{name}-starts-2025-06-17-{first}-00-00-ends-2025-06-17-{first + 2}-00-00.csv": (
            "time,temp\n" + "".join(f"2025-06-17 {first + k}:00,{first + k}\n" for k in range(3))
        )
        for name in ("attic", "porch")
        for first in (10, 12)
    }
    draft = draft_of(" ".join(files), files=files)
    placement = draft.read_placement(Path()).with_point("attic", [1, 2])
    Path("at.csv").write_bytes(placement.to_csv())
    found = draft.changed(nodes="at.csv").inspect(Path(), placement).loggers
    assert found == [("attic", "attic", "same id", 5, 10, 14), ("porch", "", "", 5, 10, 14)]


def test_placing_one_logger_leaves_the_others_where_they_are_on_the_earth():
    placement = draft_of("wide.csv loggers.csv").read_placement(Path())
    Path("at.csv").write_bytes(placement.with_point("c", [5, 5]).to_csv())
    nodes = wsnsim.map_log("wide.csv", "at.csv", crs=placement.crs, cell=50).nodes
    assert nodes[["lon", "lat"]].to_numpy()[:2].ravel() == pytest.approx(
        [10, 60, 10.001, 60.001], abs=1e-7
    )
    assert "elevation" in Path("at.csv").read_text()


@pytest.mark.parametrize("argument", ["log", "nodes", "outline"])
def test_a_draft_reads_nothing_outside_its_folder(argument):
    draft_of("wide.csv")
    (folder := Path("site").resolve()).mkdir()
    draft = StudyDraft(**{argument: ["../wide.csv"] if argument == "log" else "../wide.csv"})
    with confined(Confinement(folder)), pytest.raises(wsnsim.InputError, match="outside"):
        draft.inspect(folder, draft.read_placement(folder))
