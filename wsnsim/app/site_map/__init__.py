"""The app's one map, which shows any `MapLayers`."""

from wsnsim.app.site_map.element import Point, SiteMap

__all__ = ["Point", "SiteMap"]
