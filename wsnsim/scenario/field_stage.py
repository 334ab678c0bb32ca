"""Sets the stage for a field: the site, the nodes in it, the truth and the sensors."""

from wsnsim.base.streams import Purpose, stream
from wsnsim.results.space import Grid
from wsnsim.scenario.loading import Scenario
from wsnsim.scenario.memory import require_room
from wsnsim.scenario.per_node import by_node
from wsnsim.scenario.placing import build_site, listed_nodes, node_ids, place_nodes, wkt
from wsnsim.scenario.sensing_keys import WholeFieldKeys
from wsnsim.scenario.stage import Stage
from wsnsim.world.whole_field import WholeFieldSensing


def field_stage(scenario: Scenario, keys: WholeFieldKeys) -> Stage:
    """Build the field of a scenario, and the nodes that read all of it."""
    field, seed = scenario.sections.field, scenario.sections.seed
    listed = listed_nodes(scenario)
    site, site_used = build_site(scenario, listed)
    ids = node_ids(scenario.sections.nodes, listed.ids if listed else None)
    space = Grid(field.unit, wkt(site.outline), site.cell, site.x, site.y, site.inside)
    require_room(len(ids), space)
    positions, nodes_used = place_nodes(scenario, site, listed, len(ids))
    noise = by_node(keys.noise, "sensing.noise", ids, stream(seed, Purpose.NOISE_LEVELS))
    sensing = WholeFieldSensing(
        positions, site.centres, noise, keys.common_gain, keys.common_period
    )
    return Stage(
        ids=ids,
        positions=positions,
        cells=site.centres,
        space=space,
        truth=field.draw(site, stream(seed, Purpose.FIELD)),
        guess=stream(seed, Purpose.GUESS).uniform(*field.plausible, space.size),
        sensing=sensing,
        surveyed=sensing,
        used={"site": site_used, "nodes": nodes_used},
        notes=tuple(f"nodes.file: {note}" for note in (listed.warnings if listed else ())),
        warnings=tuple(
            f"field.sources[{index}] heats no cell; put it nearer a cell's centre, with a peak "
            f"above field.mean = {field.mean:g}"
            for index, source in enumerate(field.sources)
            if not source.heat(site.centres, field.mean).any()
        ),
    )
