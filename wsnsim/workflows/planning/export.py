"""The scenario of a plan: the given one, with the plan's nodes in it."""

import tomllib
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import shapely

from wsnsim._core.arrays import Bools
from wsnsim._core.errors import error_context
from wsnsim._core.format import listed
from wsnsim.geometry.nodes import Nodes
from wsnsim.io.geo.outline import read_area
from wsnsim.io.geo.position_columns import PositionColumns
from wsnsim.io.text import InputFile
from wsnsim.placement.layout import Layout
from wsnsim.placement.links.model import tolerance_of
from wsnsim.results.plan import POSITIONS
from wsnsim.results.runs.folder import SCENARIO
from wsnsim.results.storage.csv import to_csv
from wsnsim.scenario.build.deployment import Deployment, copies_of, deploy
from wsnsim.scenario.build.inputs import lists_its_nodes
from wsnsim.scenario.build.radio import listed_edges
from wsnsim.scenario.schema.config import ScenarioConfig
from wsnsim.scenario.schema.faults import Episode
from wsnsim.scenario.schema.nodes import NodesSection
from wsnsim.scenario.schema.validation import validated
from wsnsim.scenario.writing import to_toml
from wsnsim.workflows.planning.inventory import joined, some
from wsnsim.workflows.planning.problem import DesignProblem

_TITLE = "The scenario of a plan. `wsnsim run` takes it as it is."
_IN_METRES = PositionColumns(id="id", x="x", y="y")
"""A way through degrees and back could stretch a link past its range."""

Changes = dict[str, Any]
"""By dotted key."""


@dataclass(frozen=True)
class PlannedScenario:
    """A plan's nodes and scenario, and what a run makes of them."""

    nodes: pd.DataFrame
    files: dict[str, bytes]
    """The scenario and all that it names, by their paths in the plan's folder."""
    deployment: Deployment
    warnings: list[str]

    @cached_property
    def network(self) -> Bools:
        """Which pairs hear each other in a run."""
        heard = self.deployment.config.topology.links.matrix.toarray() > 0
        return heard & heard.T


def export_scenario(problem: DesignProblem, layout: Layout) -> PlannedScenario:
    """Write the scenario for a layout, and deploy it from that very text."""
    scenario, nodes, warnings = problem.scenario, problem.inventory.named(layout), list[str]()
    base = None if layout.base is None else nodes.ids[layout.base]
    changes: Changes = {key: values.written(nodes.ids) for key, values in problem.values.items()}
    changes |= _mentions(problem, nodes, warnings) | _radio(problem, nodes) | {"design.base": None}
    changes["design.tolerance"] = tolerance_of(problem.constraints.links)
    table, files = _table(problem, nodes), dict(scenario.files)
    listing = InputFile(Path(POSITIONS), to_csv(table))
    for key in "nodes.file", "radio.edges":
        files.pop(key, None)
    if problem.inputs.replay:
        held_out = _held_out(problem, nodes, warnings)
        changes["field.holdout"] = held_out.ids
        everyone = to_csv(_table(problem, joined(nodes, held_out)))
        files["nodes.file"] = [InputFile(Path("with-held-out.csv"), everyone)]
    if lists_its_nodes(scenario):
        changes["design.columns"] = scenario.sections.nodes.columns
    connected = scenario.sections.nodes.connected and scenario.sections.radio.kind == "graph"
    section = NodesSection(file=POSITIONS, columns=_IN_METRES, base=base, connected=connected)
    sections = _changed(scenario.sections, changes).model_copy(update={"nodes": section})
    settings = scenario.protocol_settings
    if senders := scenario.kind == "beacon" and getattr(settings, "senders", None):
        kept = _present(senders, "protocol.senders", nodes, warnings)
        settings = settings.model_copy(update={"senders": kept})

    copies, paths = copies_of(replace(scenario, files=files))
    text = to_toml(sections.with_files(paths), scenario.kind, settings, _TITLE)
    with error_context(scenario.origin):
        written = validated(ScenarioConfig, tomllib.loads(text))
    files = {"nodes.file": [listing], **files}
    deployment = deploy(
        replace(scenario, sections=written, protocol_settings=settings, files=files)
    )
    outputs = {SCENARIO: text.encode(), POSITIONS: listing.content, **copies}
    return PlannedScenario(table, outputs, deployment, warnings)


def _table(problem: DesignProblem, nodes: Nodes) -> pd.DataFrame:
    x, y = nodes.positions.T + 0.0
    table = pd.DataFrame({"x": x, "y": y, "role": nodes.roles}, pd.Index(nodes.ids, name="id"))
    if problem.inputs.projection.crs:
        table["lon"], table["lat"] = problem.inputs.projection.unproject(nodes.positions).round(9).T
    return table


def _changed(sections: ScenarioConfig, changes: Changes) -> ScenarioConfig:
    for key, value in changes.items():
        section, name = key.split(".")
        keys = getattr(sections, section).model_copy(update={name: value})
        sections = sections.model_copy(update={section: keys})
    return sections


def _held_out(problem: DesignProblem, nodes: Nodes, warnings: list[str]) -> Nodes:
    """Return the logged places that the plan leaves empty, at which a replay can score it."""
    replay, ids = problem.inputs.replay, set(map(str, nodes.ids))
    assert replay is not None and nodes.roles is not None
    logged = set(map(str, replay.log.ids))
    sensors = [name for name, role in zip(nodes.ids, nodes.roles, strict=True) if role == "sensor"]
    if unread := [name for name in sensors if str(name) not in logged]:
        warnings.append(
            f"field.file has no readings for {listed(unread, 5)}, so in a run they only relay"
        )
    empty = np.array([str(name) not in ids for name in replay.log.ids])
    return some(replay.nodes, empty)


def _radio(problem: DesignProblem, nodes: Nodes) -> Changes:
    if problem.scenario.sections.radio.kind == "measured":
        return {"radio.skip_unknown": True}
    if (edges := listed_edges(problem.scenario)) is None:
        return {}
    ids = set(map(str, nodes.ids))
    return {"radio.edges": tuple(edge for edge in edges if ids.issuperset(map(str, edge)))}


def _mentions(problem: DesignProblem, nodes: Nodes, warnings: list[str]) -> Changes:
    """Return the keys that name nodes, without those nodes that the plan lacks."""
    sections, changes = problem.scenario.sections, Changes()
    if isinstance(recorded := sections.record.nodes, tuple):
        changes["record.nodes"] = _present(recorded, "record.nodes", nodes, warnings) or None
    for name in "failures", "cuts", "bursts":
        episodes = (
            _episode(episode, f"faults.{name}[{index}]", problem, nodes, warnings)
            for index, episode in enumerate(getattr(sections.faults, name))
        )
        changes[f"faults.{name}"] = tuple(filter(None, episodes))
    return changes


def _episode(
    episode: Episode, key: str, problem: DesignProblem, nodes: Nodes, warnings: list[str]
) -> Episode | None:
    if episode.nodes is not None:
        kept = _present(episode.nodes, f"{key}.nodes", nodes, warnings)
        return episode.model_copy(update={"nodes": kept}) if kept else None
    if episode.area is not None:
        with error_context(f"{problem.scenario.origin}: {key}.area"):
            area = read_area(episode.area, problem.inputs.projection)
        if not shapely.intersects_xy(area, nodes.positions).any():
            warnings.append(
                f"{key}.area holds no node of the plan, so its scenario leaves that out"
            )
            return None
    return episode


def _present(names: Any, key: str, nodes: Nodes, warnings: list[str]) -> tuple[Any, ...]:
    ids = set(map(str, nodes.ids))
    if absent := [name for name in names if str(name) not in ids]:
        warnings.append(
            f"{key}: the plan has no node {listed(absent, 5)}, so its scenario leaves that out"
        )
    return tuple(name for name in names if str(name) in ids)
