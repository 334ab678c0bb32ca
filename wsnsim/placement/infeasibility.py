"""Explains why a request is infeasible, and finds the nearest request that is not."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import shapely

from wsnsim._core import limits
from wsnsim._core.arrays import Bools
from wsnsim._core.errors import InputError
from wsnsim._core.format import counted, percent, round_down
from wsnsim.placement.constraints import Layout
from wsnsim.placement.feasible_region import FeasibleRegion
from wsnsim.placement.graph import components_and_articulations
from wsnsim.placement.links import AlwaysLinked, LinkModel
from wsnsim.placement.search.feasibility import find_feasible, relay_backbone
from wsnsim.placement.search.greedy import Budget

_NOT_ALLOWED = "outside the site or barred by design.no_mount or the floor plan"
_NEGLIGIBLE_SHARE = 0.05


def check_region(region: FeasibleRegion) -> None:
    """Refuse what no number of sensors could make feasible."""
    if region.capacity < 1:
        raise InputError(
            f"there are {counted(len(region.fixed), 'existing node')}, and the limit for a plan is "
            f"{limits.PLANNED_NODES:,} with the new ones; plan the site in parts"
        )
    constraints = region.constraints
    if region.continuous and (region.interior.is_empty or not len(region.places)):
        cause = "design.no_mount leaves" if constraints.no_mount else "the site's outline has"
        raise InputError(f"{cause} no room for a node; give design.candidates, or leave more room")
    if (listed := constraints.candidates) and not region.allows(listed.points).any():
        raise InputError(f"all of design.candidates are {_NOT_ALLOWED}; check their coordinates")


def left_out_warning(region: FeasibleRegion) -> str | None:
    """Return a warning if some of the candidates, but not all, can hold no node."""
    listed = region.constraints.candidates
    if not listed or not 0 < (count := int((~region.allows(listed.points)).sum())) < len(listed):
        return None
    return f"design.candidates: left out {counted(count, 'place')} {_NOT_ALLOWED}"


def check_count(region: FeasibleRegion, sensors: int) -> None:
    """Refuse a number of new sensors that is plainly too few or too many."""
    request, least = f"`sensors` = {sensors}", 0 if region.constraints.fixed.senses.any() else 1
    if sensors < least:
        raise InputError(f"{request} leaves nothing to place; ask for {least} or more")
    listed, key = region.constraints.candidates, region.constraints.places_key
    if listed is not None and sensors > (usable := len(region.places)):
        of = "" if usable == len(listed) else f" free and permitted, of {len(listed):,}"
        raise InputError(
            f"{request} is more than the {counted(usable, 'place')} in {key}{of}; "
            f"ask for at most {usable}, or list more places"
        )
    nodes = len(region.fixed) + sensors
    limits.require_at_most(limits.PLANNED_NODES, nodes, request, "nodes", "plan the site in parts")


def explain_infeasible(region: FeasibleRegion, budget: Budget, request: str) -> InputError:
    """Return the error for a `request` whose budget no layout was found to meet."""
    constraints, asked = region.constraints, counted(budget.sensors, "sensor")
    if constraints.spacing:
        everywhere = region.replace(links=AlwaysLinked(region.links.radio))
        unlinked = find_feasible(everywhere, Budget(budget.sensors, 0))
        if (fit := unlinked.sensors if unlinked else 0) < budget.sensors:
            cause = f"design.spacing = {constraints.spacing:g} m left room for {fit}, not {asked}"
            remedies = [*_other_count(region, budget), *_smaller_spacing(region, budget)]
            return refusal(request, cause, remedies)
    setting = region.links.radio.setting
    cause = f"no way was found to connect {asked}{_describe_fixed(region)} at {setting}"
    if margins := _margins(region):
        cause += f", with margin for {margins},"
    if constraints.spacing:
        cause += f" and design.spacing = {constraints.spacing:g} m"
    if constraints.robust:
        cause = cause.removesuffix(",") + ", so that no one failure splits them (design.robust)"
    radio = region.links.remedy(
        lambda links: _is_feasible(region, budget, links=links), region.span
    )
    remedies = [radio] if radio else []
    remedies += [*_more_relays(region, budget), *_other_count(region, budget)]
    remedies += _smaller_spacing(region, budget)
    if constraints.robust and _is_feasible(region, budget, robust=False):
        remedies.append("design.robust = false")
    return refusal(request, cause.removesuffix(","), remedies)


def _margins(region: FeasibleRegion) -> str:
    links, fixed, parts = region.links, region.constraints.fixed, []
    if links.tolerance and (region.continuous or np.any(links.tolerances(fixed.ends))):
        parts.append(f"design.tolerance = {links.tolerance:g} m")
    if links.shadowing:
        parts.append(f"radio.shadowing = {links.shadowing:g} dB")
    return " and ".join(parts)


def refusal(request: str, cause: str, remedies: list[str]) -> InputError:
    """Return the error for a `request`, with the `remedies` that were found to work."""
    if not remedies:
        return InputError(f"{request}: {cause}; allow more places, or drop a constraint")
    any_of = "any one of these would do: " if len(remedies) > 1 else "this would do: "
    return InputError(f"{request}: {cause}; {any_of}{', or '.join(remedies)}")


def _describe_fixed(region: FeasibleRegion) -> str:
    existing, words = len(region.constraints.existing), []
    if existing:
        components = components_and_articulations(region.network(region.no_nodes))[0][:existing]
        apart = f" in {len(set(components))} separate groups" if len(set(components)) > 1 else ""
        words.append(counted(existing, "existing node") + apart)
    if len(region.fixed) > existing:
        words.append("design.base")
    places = "" if region.continuous else f" on {region.constraints.places_key}"
    return places + (f" with {' and '.join(words)}" if words else "")


def _is_feasible(region: FeasibleRegion, budget: Budget, **changes: Any) -> bool:
    partial = find_feasible(region.replace(**changes) if changes else region, budget)
    return partial is not None and partial.sensors == budget.sensors


def _more_relays(region: FeasibleRegion, budget: Budget) -> Iterator[str]:
    backbone = relay_backbone(region, 0)
    if backbone is None:
        return
    needed = max(backbone.relays - budget.sensors, budget.relays + 1)
    for relays in range(needed, min(needed + 3, region.capacity - budget.sensors + 1)):
        if _is_feasible(region, Budget(budget.sensors, relays)):
            yield f"design.relays = {relays}"
            return


def _other_count(region: FeasibleRegion, budget: Budget) -> Iterator[str]:
    """Yield the most sensors that there is room for, or the fewest that would join the nodes."""
    if most := find_feasible(region, budget):
        counts = range(most.sensors, max(most.sensors - 3, 0), -1)
    elif backbone := relay_backbone(region, 0):
        needed = max(backbone.relays - budget.relays, budget.sensors + 1)
        counts = range(needed, min(needed + 3, region.capacity - budget.relays + 1))
    else:
        return
    for sensors in counts:
        if _is_feasible(region, Budget(sensors, budget.relays)):
            yield f"`sensors` = {sensors}"
            return


def _smaller_spacing(region: FeasibleRegion, budget: Budget) -> Iterator[str]:
    """Yield about the widest spacing that works."""
    if not region.spacing or not _is_feasible(region, budget, spacing=0.0):
        return
    ample_range = 2 * math.sqrt(region.constraints.site.outline.area / max(budget.sensors, 1))
    narrow, wide = 0.0, min(region.constraints.spacing, region.reach, region.span)
    for halving in range(5):
        middle = round_down((narrow + wide) / 2, 2)
        middle = middle if halving else min(middle, round_down(ample_range / 2, 2))
        works = _is_feasible(region, budget, spacing=middle)
        narrow, wide = (middle, wide) if works else (narrow, middle)
    yield f"design.spacing = {narrow:g} m"


def find_unreachable(region: FeasibleRegion, layout: Layout) -> tuple[shapely.Geometry, str | None]:
    """Return the parts of the site, or the candidates, that no chain of nodes joins to a layout.

    With them comes a sentence on that, if there are any. Without candidates, walls do not count.
    """
    if region.constraints.has_children:
        return _beyond_routers(region, layout)
    continuous, cell = region.continuous, region.constraints.site.cell
    pieces = shapely.get_parts(region.mountable) if continuous else shapely.points(region.places)

    def is_unreachable(links: LinkModel) -> Bools:
        """Spread from the nodes a hop at a time, and say which pieces are never reached."""
        nodes, front = layout.ends, shapely.points(layout.points)
        left = ~shapely.intersects(shapely.multipoints(front), pieces)
        front = np.append(front, pieces[~left])
        while len(front) and left.any():
            if continuous:
                near = shapely.dwithin(front[:, None], pieces[left], links.reach * (1 + 1e-9))
            else:
                near = links.matrix(nodes, region.place_ends[left])
            reached = np.flatnonzero(left)[near.any(axis=0)]
            left[reached], front = False, pieces[reached]
            nodes = nodes if continuous else region.place_ends[reached]
        # A sliver between two areas of `no_mount` is no loss.
        return left & (not continuous or shapely.area(pieces) >= cell**2)

    if not len(lost := pieces[is_unreachable(region.links)]):
        return shapely.Polygon(), None
    what = counted(len(lost), "place") + f" in {region.constraints.places_key}"
    if continuous:
        what = f"{shapely.area(lost).sum():,.6g} m² of the site"
    point = shapely.point_on_surface(lost[shapely.area(lost).argmax()])
    radio = region.links.remedy(lambda links: not is_unreachable(links).any(), region.span)
    remedy = f"{radio} would" if radio else "allow places in between"
    return shapely.union_all(lost), (
        f"{region.links.radio.setting} cannot join {what} to the rest, as at "
        f"({point.x:.2f}, {point.y:.2f}); {remedy}"
    )


def _beyond_routers(region: FeasibleRegion, layout: Layout) -> tuple[shapely.Geometry, str | None]:
    """Return the places that no router reaches, if no more relays can be added."""
    constraints = region.constraints
    routers = layout.take(~constraints.leaves(layout)).ends
    lost = region.places[~region.linked_places(routers)]
    can_add = constraints.relays_route and layout.new_relays < constraints.relays
    can_add |= layout.new_bases < constraints.bases
    if can_add or len(lost) <= _NEGLIGIBLE_SHARE * len(region.places):
        return shapely.Polygon(), None
    remedy = "design.relays to add mains routers" if constraints.relays_route else "design.bases"
    return shapely.multipoints(lost), (
        f"{percent(len(lost) / len(region.places), 0)} of the places for a sensor are out of reach "
        f"of any node that passes messages on, as at ({lost[0, 0]:.2f}, {lost[0, 1]:.2f}); "
        f"raise {remedy}"
    )
