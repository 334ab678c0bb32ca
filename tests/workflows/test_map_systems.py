"""A map's outline is in degrees or in metres, as its file or the command says."""

import json
from pathlib import Path

import pytest
import shapely

import wsnsim


@pytest.mark.filterwarnings("ignore::wsnsim.WsnsimWarning")
def test_a_geojson_outline_in_metres_needs_them_stated():
    Path("log.csv").write_text("time,a,b\n0,20,21\n20,22,20\n")
    Path("nodes.csv").write_text("id,x,y\na,3,3\nb,8,5\n")
    Path("site.geojson").write_text(shapely.to_geojson(shapely.box(2, 2, 10, 7)))
    matern = {"level": 20.0, "sd": 2.0, "correlation_length": 5.0, "nugget": 0.1}
    Path("m.json").write_text(json.dumps({"format": 1, "unit": "degC", "matern": matern}))
    options = {"model": "m.json", "outline": "site.geojson", "cell": 1}
    with pytest.raises(wsnsim.InputError, match="`crs` = metres"):
        wsnsim.map_log("log.csv", "nodes.csv", **options)
    summary = wsnsim.map_log("log.csv", "nodes.csv", crs="metres", **options).summary
    assert (summary["cells"], summary["crs"]) == (40, None)
