"""Saying what blocks a request, and the nearest request that can be met."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from wsnsim._core import limits
from wsnsim._core.errors import InputError
from wsnsim._core.format import counted, round_down
from wsnsim.placement.feasible_region import FeasibleRegion, PartialLayout
from wsnsim.placement.graph import groups_and_cuts
from wsnsim.placement.links.model import AlwaysLinked, tolerance_of
from wsnsim.placement.links.radios import PathLoss
from wsnsim.placement.search.feasibility import find_feasible, relay_backbone
from wsnsim.placement.search.greedy import Budget

_BARRED = "outside the site or in design.no_mount"


def check_ground(ground: FeasibleRegion, effort: float) -> None:
    """Refuse what no number of sensors could mend."""
    if not 0 < effort <= limits.EFFORT:
        raise InputError(
            f"design.effort = {effort:g} must be above 0 and at most {limits.EFFORT:,}"
        )
    if ground.room < 1:
        raise InputError(
            f"there are {counted(len(ground.fixed), 'existing node')}, and the limit for a plan is "
            f"{limits.PLANNED_NODES:,} with the new ones; plan the site in parts"
        )
    listed = ground.constraints.candidates
    if listed is None and (ground.region.is_empty or not len(ground.places)):
        cause = (
            "design.no_mount leaves" if ground.constraints.no_mount else "the site's outline has"
        )
        raise InputError(f"{cause} no room for a node; give design.candidates, or leave more room")
    if listed is not None and len(listed) and not ground.allows(listed).any():
        raise InputError(f"all of design.candidates are {_BARRED}; check their coordinates")


def barred_warning(ground: FeasibleRegion) -> str | None:
    """Return a warning if some of the candidates, but not all, can hold no node."""
    listed = ground.constraints.candidates
    if listed is None or not 0 < (barred := int((~ground.allows(listed)).sum())) < len(listed):
        return None
    return f"design.candidates: left out {counted(barred, 'place')} {_BARRED}"


def check_count(ground: FeasibleRegion, sensors: int) -> None:
    """Refuse a number of new sensors that is plainly too few or too many."""
    request, least = f"--sensors {sensors}", 0 if ground.constraints.fixed.senses.any() else 1
    if sensors < least:
        raise InputError(f"{request} leaves nothing to place; ask for {least} or more")
    listed = ground.constraints.candidates
    if listed is not None and sensors > (usable := len(ground.places)):
        of = "" if usable == len(listed) else f" free and permitted, of {len(listed):,}"
        raise InputError(
            f"{request} is more than the {counted(usable, 'place')} in design.candidates{of}; "
            f"ask for at most {usable}, or list more places"
        )
    nodes = len(ground.fixed) + sensors
    limits.require_at_most(limits.PLANNED_NODES, nodes, request, "nodes", "plan the site in parts")


def refusal(ground: FeasibleRegion, quota: Budget, request: str) -> InputError:
    """Return the error for a `request` whose quota no layout was found to meet."""
    constraints, asked = ground.constraints, counted(quota.sensors, "sensor")
    if constraints.spacing:
        unlinked = find_feasible(_changed(ground, links=AlwaysLinked()), Budget(quota.sensors, 0))
        if (fit := unlinked.sensors if unlinked else 0) < quota.sensors:
            cause = f"design.spacing = {constraints.spacing:g} m left room for {fit}, not {asked}"
            return _error(request, cause, [*_other_count(ground, quota), *_closer(ground, quota)])
    cause = f"no way was found to connect {asked}{_company(ground)} at {ground.links.setting}"
    if margins := _margins(ground):
        cause += f", with margin for {margins},"
    if constraints.spacing:
        cause += f" and design.spacing = {constraints.spacing:g} m"
    if constraints.robust:
        cause = cause.removesuffix(",") + ", so that no one failure splits them (design.robust)"
    radio = ground.links.remedy(lambda links: _works(ground, quota, links=links), ground.span)
    remedies = [radio] if radio else []
    remedies += [*_more_relays(ground, quota), *_other_count(ground, quota)]
    remedies += _closer(ground, quota)
    if constraints.robust and _works(ground, quota, robust=False):
        remedies.append("design.robust = false")
    return _error(request, cause.removesuffix(","), remedies)


def _margins(ground: FeasibleRegion) -> str:
    links, parts = ground.links, []
    if tolerance_of(links) and (ground.free or links.tolerance.moves(ground.fixed).any()):
        parts.append(f"design.tolerance = {tolerance_of(links):g} m")
    if isinstance(links, PathLoss) and links.open_space.shadowing:
        parts.append(f"radio.shadowing = {links.open_space.shadowing:g} dB")
    return " and ".join(parts)


def _error(request: str, cause: str, remedies: list[str]) -> InputError:
    if not remedies:
        return InputError(f"{request}: {cause}; allow more places, or drop a constraint")
    any_of = "any one of these would do: " if len(remedies) > 1 else "this would do: "
    return InputError(f"{request}: {cause}; {any_of}{', or '.join(remedies)}")


def _company(ground: FeasibleRegion) -> str:
    existing, words = len(ground.constraints.existing.points), []
    if existing:
        groups = groups_and_cuts(ground.network(PartialLayout()))[0][:existing]
        apart = f" in {len(set(groups))} separate groups" if len(set(groups)) > 1 else ""
        words.append(counted(existing, "existing node") + apart)
    if len(ground.fixed) > existing:
        words.append("design.base")
    places = "" if ground.free else " on design.candidates"
    return places + (f" with {' and '.join(words)}" if words else "")


def _changed(ground: FeasibleRegion, **changes: Any) -> FeasibleRegion:
    return FeasibleRegion(replace(ground.constraints, **changes))


def _works(ground: FeasibleRegion, quota: Budget, **changes: Any) -> bool:
    draft = find_feasible(_changed(ground, **changes) if changes else ground, quota)
    return draft is not None and draft.sensors == quota.sensors


def _more_relays(ground: FeasibleRegion, quota: Budget) -> Iterator[str]:
    frame = relay_backbone(ground, 0)
    if frame is None:
        return
    needed = max(frame.relays - quota.sensors, quota.relays + 1)
    for relays in range(needed, min(needed + 3, ground.room - quota.sensors + 1)):
        if _works(ground, Budget(quota.sensors, relays)):
            yield f"design.relays = {relays}"
            return


def _other_count(ground: FeasibleRegion, quota: Budget) -> Iterator[str]:
    """Yield the most sensors that there is room for, or the fewest that would join the nodes."""
    if most := find_feasible(ground, quota):
        counts = range(most.sensors, max(most.sensors - 3, 0), -1)
    elif frame := relay_backbone(ground, 0):
        needed = max(frame.relays - quota.relays, quota.sensors + 1)
        counts = range(needed, min(needed + 3, ground.room - quota.relays + 1))
    else:
        return
    for sensors in counts:
        if _works(ground, Budget(sensors, quota.relays)):
            yield f"--sensors {sensors}"
            return


def _closer(ground: FeasibleRegion, quota: Budget) -> Iterator[str]:
    """Yield about the widest spacing that works."""
    if not ground.spacing or not _works(ground, quota, spacing=0.0):
        return
    roomy = 2 * math.sqrt(ground.constraints.site.outline.area / max(quota.sensors, 1))
    narrow, wide = 0.0, min(ground.constraints.spacing, ground.reach, ground.span)
    for halving in range(5):
        middle = round_down((narrow + wide) / 2, 2)
        middle = middle if halving else min(middle, round_down(roomy / 2, 2))
        narrow, wide = (middle, wide) if _works(ground, quota, spacing=middle) else (narrow, middle)
    yield f"design.spacing = {narrow:g} m"
