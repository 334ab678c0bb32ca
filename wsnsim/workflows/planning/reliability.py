"""The links of a plan that can be relied on, and how often its network is connected."""

import itertools
from dataclasses import replace

import pandas as pd

from wsnsim._core.arrays import Bools, Ints
from wsnsim._core.streams import Purpose, stream
from wsnsim.geometry.distance import distance
from wsnsim.workflows.planning.export import PlannedScenario

BUILDS = 1_000
LEAST_FADE = 2.0
"""The deviations of the shadowing that a link needs to spare, so as to hold in 97.7% of builds."""


def reliable_network(planned: PlannedScenario) -> Bools:
    """Say which pairs of nodes have enough margin to rely on."""
    links, nodes = planned.problem.constraints.links, planned.layout.ends
    if not links.radio.settings.predicts_links:
        return planned.network
    return replace(links, fade_margin=LEAST_FADE * links.shadowing).matrix(nodes, nodes)


def link_table(planned: PlannedScenario, pairs: Ints) -> pd.DataFrame:
    """Return the contents of links.csv."""
    radio, nodes = planned.problem.constraints.links.radio, planned.layout.ends
    first, second = nodes[pairs[:, 0]], nodes[pairs[:, 1]]
    quality = radio.two_way_quality(first, second)
    return pd.DataFrame(
        {
            "a": planned.table.index[pairs[:, 0]],
            "b": planned.table.index[pairs[:, 1]],
            "distance_m": distance(first.points, second.points).round(3),
            "margin_db": quality.margin.round(2) + 0.0,
            "delivery": ((1 - radio.loss) * quality.prr).round(4),
        }
    )


def share_connected(planned: PlannedScenario, sample: int, least: float = 0.0) -> float:
    """Return the share of some builds that are connected. Give up once it is below the `least`."""
    random = stream(planned.problem.scenario.sections.seed, Purpose.PLACEMENT, 2 + sample)
    builds = planned.problem.constraints.links.connected_builds(planned.layout.ends, random)
    split = (connected for connected in itertools.islice(builds, BUILDS) if not connected)
    return 1 - len(list(itertools.islice(split, round((1 - least) * BUILDS) + 1))) / BUILDS
