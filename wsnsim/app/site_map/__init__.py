"""The app's one map, which shows any `MapLayers`, and its two forms for editing."""

from wsnsim.app.site_map.editors import NodeMap, ShapeMap, usual_step
from wsnsim.app.site_map.element import Point, SiteMap

__all__ = ["NodeMap", "Point", "ShapeMap", "SiteMap", "usual_step"]
