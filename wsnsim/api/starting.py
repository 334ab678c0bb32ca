"""The first scenario of a project, for a front end that starts one."""

from wsnsim.io.geo.gis import SIDE_SUFFIXES
from wsnsim.workflows.sketching.starting import (
    LOG,
    ROLES,
    bundled_project,
    fit_to_site,
    guess_role,
    new_scenario,
    place_beside,
)

__all__ = [
    "LOG",
    "ROLES",
    "SIDE_SUFFIXES",
    "bundled_project",
    "fit_to_site",
    "guess_role",
    "new_scenario",
    "place_beside",
]
