"""Keep-outs in GeoJSON are in degrees on a region, and in metres on a site in plain metres."""

from pathlib import Path

import pytest
import shapely

import wsnsim

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::wsnsim.WsnsimWarning")]


def planned(site, keep_out):
    Path("out.geojson").write_text(shapely.to_geojson(shapely.box(*keep_out)))
    design = {"no_mount": "out.geojson", "effort": 0.05}
    keys = {"site": site, "sensing": {"kind": "point"}, "radio": {"range": 2e5}, "duration": 2.0}
    return wsnsim.design(keys | {"design": design}, sensors=3).nodes


def test_a_keep_out_on_a_region():
    Path("site.geojson").write_text(shapely.to_geojson(shapely.box(3.0, 6.35, 3.7, 6.7)))
    site = {"outline": "site.geojson", "cell": 5000.0}
    assert planned(site, (2.9, 6.3, 3.5, 6.8)).lon.min() > 3.499
    with pytest.raises(wsnsim.InputError, match=r'wholly outside.*"crs": "metres"'):
        planned(site, (10, 10, 20, 20))


def test_a_keep_out_on_a_site_in_plain_metres():
    assert planned({"width": 10.0, "height": 6.0}, (0, 0, 7, 6)).x.min() >= 7
