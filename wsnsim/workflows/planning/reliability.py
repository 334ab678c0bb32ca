"""The links of a plan that can be relied on, and how often its network is connected."""

import itertools
from dataclasses import replace

import pandas as pd

from wsnsim._core.arrays import Bools, Ints
from wsnsim._core.streams import Purpose, stream
from wsnsim.geometry.distance import distance
from wsnsim.placement.layout import Layout
from wsnsim.placement.links.builds import connected_builds
from wsnsim.placement.links.model import LinkModel, link_matrix
from wsnsim.placement.links.radios import PathLoss
from wsnsim.workflows.planning.export import PlannedScenario
from wsnsim.workflows.planning.problem import DesignProblem

BUILDS = 1_000
LEAST_FADE = 2.0
"""The deviations of the shadowing that a link needs to spare, so as to hold in 97.7% of builds."""


def reliable_network(problem: DesignProblem, layout: Layout, planned: PlannedScenario) -> Bools:
    """Say which pairs of nodes have enough margin to rely on."""
    if problem.scenario.sections.radio.kind == "graph":
        return planned.network
    links = problem.constraints.links
    if isinstance(links, PathLoss):
        links = replace(links, fade_margin=LEAST_FADE * links.open_space.shadowing)
    return link_matrix(links, layout.points, layout.points)


def link_table(problem: DesignProblem, nodes: pd.DataFrame, pairs: Ints) -> pd.DataFrame:
    """Return the contents of links.csv."""
    links, (first, second) = problem.constraints.links, nodes[["x", "y"]].to_numpy()[pairs.T]
    kept = 1 - getattr(problem.scenario.sections.radio, "loss", 0.0)
    return pd.DataFrame(
        {
            "a": nodes.index[pairs[:, 0]],
            "b": nodes.index[pairs[:, 1]],
            "distance_m": distance(first, second).round(3),
            "margin_db": links.margin(first, second).round(2) + 0.0,
            "delivery": (kept * links.delivery(first, second)).round(4),
        }
    )


def share_connected(
    links: LinkModel, layout: Layout, seed: int, sample: int, least: float = 0.0
) -> float:
    """Return the share of some builds that are connected. Give up once it is below the `least`."""
    builds = connected_builds(links, layout.points, stream(seed, Purpose.PLACEMENT, 2 + sample))
    split = (whole for whole in itertools.islice(builds, BUILDS) if not whole)
    return 1 - len(list(itertools.islice(split, round((1 - least) * BUILDS) + 1))) / BUILDS
