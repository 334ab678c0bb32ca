"""The scenario of a plan: the given one, with the plan's nodes in it."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import shapely

from wsnsim._core.arrays import Bools, NodeId
from wsnsim._core.errors import error_context
from wsnsim._core.format import listed
from wsnsim.field.covariates import PlaceValues
from wsnsim.geometry.nodes import Nodes
from wsnsim.io.geo.outline import read_area
from wsnsim.io.geo.point_table import PositionColumns
from wsnsim.io.text import InputFile
from wsnsim.placement.constraints import Constraints, Layout
from wsnsim.placement.links import LEAST_FADE
from wsnsim.placement.routes import Routes, find_routes
from wsnsim.results.plan import POSITIONS
from wsnsim.results.runs.folder import SCENARIO
from wsnsim.results.storage.csv import to_csv
from wsnsim.scenario.build.deployment import Deployment, copies_of, deploy
from wsnsim.scenario.build.inputs import Inputs, lists_its_nodes
from wsnsim.scenario.schema.faults import EPISODE_KEYS, Episode
from wsnsim.scenario.schema.nodes import NodesSection
from wsnsim.scenario.writing import to_toml
from wsnsim.workflows.planning.problem import DesignProblem

_TITLE = "The scenario of a plan. `wsnsim run` takes it as it is."
_IN_METRES = PositionColumns(id="id", x="x", y="y")
"""Converting to degrees and back could stretch a link past its range."""
_LEFT_OUT = "so its scenario leaves that out"
_REPLACED_FILES = ("nodes.file", "radio.edges")

Changes = dict[str, Any]
"""By dotted key."""


@dataclass(frozen=True)
class PlannedScenario:
    """A layout as a scenario, and the deployment that a run of it has."""

    problem: DesignProblem
    layout: Layout
    deployment: Deployment
    inputs: Inputs
    """From which the deployment was built, and each trial run is."""
    warnings: list[str]

    @cached_property
    def network(self) -> Bools:
        """The adjacency matrix of the two-way links in a run."""
        links = self.deployment.config.topology.links.matrix.toarray() > 0
        return links & links.T

    @cached_property
    def reliable_network(self) -> Bools:
        """The same for the links that have enough margin to rely on."""
        if not self.problem.constraints.links.radio.settings.predicts_links:
            return self.network
        return reliable_links(self.problem.constraints, self.layout)

    @property
    def stand_in_base(self) -> NodeId | None:
        """The node that runs take as the base, if readings go to one and the layout has none."""
        lacks_base = self.layout.base is None and self.problem.constraints.wired
        return self.deployment.metadata.bases[0] if lacks_base else None

    @cached_property
    def installed(self) -> Layout:
        """The layout as it must be built to run as it did, with any stand-in as a base."""
        if (name := self.stand_in_base) is None:
            return self.layout
        return self.layout.with_bases(np.arange(len(self.layout)) == self.layout.row(name))

    @property
    def bought(self) -> Layout:
        """The layout that is priced. A stand-in base is still a sensor, but needs no cells."""
        return self.layout.with_mains(self.installed.mains)

    @cached_property
    def routes(self) -> Routes:
        """Those of the reliable links that the plan depends on."""
        return find_routes(self.problem.constraints, self.installed, self.reliable_network)

    @property
    def is_connected(self) -> bool:
        """Whether a run's own links meet the constraints."""
        return self.problem.constraints.is_connected(self.layout, self.network)

    @cached_property
    def table(self) -> pd.DataFrame:
        """The contents of positions.csv."""
        return _table(self.layout, self.problem)

    def export(self) -> dict[str, bytes]:
        """Return the scenario's file and all that it names, by their paths in a plan's folder."""
        scenario, replay = self.deployment.scenario, self.inputs.replay
        files = dict(scenario.files)
        if replay:
            held_out = replay.nodes.take([name in replay.held_out for name in replay.nodes.ids])
            nodes = replace(self.layout, values={}).join(held_out)
            everyone = _table(nodes, self.problem)
            files["nodes.file"] = [InputFile(Path("with-held-out.csv"), to_csv(everyone))]
        copies, paths = copies_of(replace(scenario, files=files))
        sections = scenario.sections.with_files(paths)
        text = to_toml(sections, scenario.kind, scenario.protocol_settings, _TITLE)
        return {SCENARIO: text.encode(), POSITIONS: to_csv(self.table), **copies}


def reliable_links(constraints: Constraints, layout: Layout) -> Bools:
    """Say which pairs have enough margin to rely on, for a radio that foretells its links."""
    links, nodes = constraints.links, layout.ends
    linked = replace(links, fade_margin=LEAST_FADE * links.shadowing).matrix(nodes, nodes)
    return linked & may_link(constraints, layout)


def may_link(constraints: Constraints, layout: Layout) -> Bools:
    """Say which pairs talk if they are in range. Two leaves do not, nor two gateways of a star."""
    leaves = constraints.leaves(layout)
    is_star = constraints.links.radio.is_star
    return np.asarray(leaves[:, None] != leaves if is_star else ~np.outer(leaves, leaves))


def deploy_layout(problem: DesignProblem, layout: Layout) -> PlannedScenario:
    """Put a layout's nodes into the problem's scenario, and build it."""
    scenario, inventory, warnings = problem.scenario, problem.inventory, list[str]()
    given, inputs = scenario.sections, replace(problem.inputs, nodes=layout)
    changes: Changes = {key: inventory.setting(key, layout) for key in inventory.defaults}
    changes |= _without_absent(problem, layout, warnings) | {"design.base": None}
    for key, value in problem.constraints.links.radio.keys_for(layout.ids).items():
        changes[f"radio.{key}"] = value
    changes["design.tolerance"] = problem.constraints.links.tolerance
    if not inputs.raster:  # keep a fitted site from being fitted anew, to the plan's nodes
        inputs = replace(inputs, outline=problem.environment.site.outline)
    if inputs.replay:
        inputs, changes["field.holdout"] = _hold_out_the_rest(inputs, warnings)
    if lists_its_nodes(scenario):
        changes["design.columns"] = given.nodes.columns
    bases = tuple(layout.ids[row] for row in layout.bases)
    base = bases if len(bases) > 1 else next(iter(bases), None)
    connected = given.nodes.connected and not given.radio.predicts_links
    section = NodesSection(file=POSITIONS, columns=_IN_METRES, base=base, connected=connected)
    sections = given.with_keys(changes | {"nodes": section})
    settings = scenario.protocol_settings
    if senders := scenario.kind == "beacon" and getattr(settings, "senders", None):
        kept = _keep_present(senders, "protocol.senders", layout, warnings)
        settings = settings.model_copy(update={"senders": kept})
    files = {key: found for key, found in scenario.files.items() if key not in _REPLACED_FILES}
    for key in files.keys() & EPISODE_KEYS:  # some of whose episodes may have been left out
        named = {str(file.path): file for file in files[key]}
        files[key] = [named[path] for path in sections.faults.files(key.partition(".")[2])]
    scenario = replace(scenario, sections=sections, protocol_settings=settings, files=files)
    return PlannedScenario(problem, layout, deploy(scenario, inputs), inputs, warnings)


def _table(nodes: Nodes, problem: DesignProblem) -> pd.DataFrame:
    axes = dict(zip("xyz", nodes.positions.T + 0.0, strict=False))
    axes |= {} if problem.inputs.level is None else {"z": problem.inputs.level}
    table = pd.DataFrame({**axes, "role": nodes.roles}, pd.Index(nodes.ids, name="id"))
    if any(nodes.all_names):
        table["name"] = nodes.all_names
    if nodes.power:
        table["power"] = np.where(nodes.mains | nodes.values.get("base", False), "mains", "battery")
    for covariate in problem.prior.covariates if problem.prior else ():
        if isinstance(covariate.at, PlaceValues):
            table[covariate.name] = covariate.at(nodes.positions)
    if (projection := problem.inputs.projection).crs:
        table["lon"], table["lat"] = projection.unproject(nodes.positions).round(9).T
    return table


def _hold_out_the_rest(inputs: Inputs, warnings: list[str]) -> tuple[Inputs, tuple[NodeId, ...]]:
    """Hold out the logged places that a plan leaves empty, so that a replay scores it there."""
    nodes, replay = inputs.nodes, inputs.replay
    assert nodes and replay
    logged = {str(name): name for name in replay.log.ids}
    unread = nodes.has_role("sensor") & [str(name) not in logged for name in nodes.ids]
    if unread.any():
        names = listed(nodes.take(unread).ids, 5)
        warnings.append(f"field.file has no readings for {names}, so in a run they only relay")
    ids = tuple(logged.get(str(name), name) for name in nodes.ids)
    roles = tuple(np.where(unread, "relay", nodes.all_roles).tolist())
    nodes = replace(nodes, ids=ids, roles=roles)
    held_out = tuple(name for name in replay.log.ids if name not in nodes)
    replay = replace(replay, held_out=frozenset(held_out))
    return replace(inputs, nodes=nodes, replay=replay), held_out


def _without_absent(problem: DesignProblem, nodes: Nodes, warnings: list[str]) -> Changes:
    """Return the keys that name nodes, without those nodes that the plan lacks."""
    sections, changes = problem.scenario.sections, Changes()
    if isinstance(recorded := sections.record.nodes, tuple):
        changes["record.nodes"] = _keep_present(recorded, "record.nodes", nodes, warnings) or None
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
        kept = _keep_present(episode.nodes, f"{key}.nodes", nodes, warnings)
        return episode.model_copy(update={"nodes": kept}) if kept else None
    if episode.area is not None:
        with error_context(f"{problem.scenario.origin}: {key}.area"):
            area = read_area(problem.scenario.area_of(episode), problem.inputs.projection)
        if not shapely.intersects_xy(area, nodes.positions[:, :2]).any():
            warnings.append(f"{key}.area holds no node of the plan, {_LEFT_OUT}")
            return None
    return episode


def _keep_present(names: Any, key: str, nodes: Nodes, warnings: list[str]) -> tuple[Any, ...]:
    ids = set(map(str, nodes.ids))
    if absent := [name for name in names if str(name) not in ids]:
        warnings.append(f"{key}: the plan has no node {listed(absent, 5)}, {_LEFT_OUT}")
    return tuple(name for name in names if str(name) in ids)
