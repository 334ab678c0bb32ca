"""The page of a run: its key figures, and the frames and curves that it plays."""

import io
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from wsnsim._core.arrays import Floats, Ints, NodeId
from wsnsim._core.format import counted, percent, shortened
from wsnsim.plotting import style
from wsnsim.plotting.figures.excursions import excursions_figure, requirement
from wsnsim.plotting.figures.run import graph_nodes
from wsnsim.plotting.html import page, tables
from wsnsim.plotting.html.maps import MOST_PLACES, CellSample, colour_scale, serialise
from wsnsim.plotting.html.page import Data, id_labels, pack, subsample, thinning
from wsnsim.plotting.html.run_findings import findings, key_figures, largest_error, span
from wsnsim.plotting.html.run_tables import RunTables, nodes_of_note
from wsnsim.results.layers import CellGrid, MapLayers, log_error_scale
from wsnsim.results.result import Result
from wsnsim.results.runs import excursions
from wsnsim.results.runs.clock import run_clock, time_label
from wsnsim.results.runs.curves import error_labels, error_quantity, full_curve
from wsnsim.results.runs.estimates import (
    estimates_of,
    has_estimates,
    is_replay,
    nodes_with_maps,
    truth_moves,
)
from wsnsim.results.runs.maps import DELIVERY, RunMaps, charges_left, delivery_links

_SCRIPTS = (*page.MAP_SCRIPTS, "player", "sorting", "run_maps", "run_node", "run")
_BY_NODE = ("updates", "sent", "bytes_sent", "received")
_UPLINKS = {"spreadingFactor": "node_spreading_factor", "power": "node_tx_power"}
_MOST_VALUES = 1_000_000
"""In all the maps of a page together, at 5.3 bytes each."""
_MOST_CELLS = 10_000
_MOST_TERMS = 60
_MOST_POINTS = 1_000
_LEAST_FRAMES, _MOST_FRAMES = 24, 120
_LEAST_NODES, _MOST_NODES = 4, 200
_BASELINES = {
    "centralised_sgd_error": "centralised SGD, φ",
    "centralised_gls_error": "centralised GLS, φ",
    "kriging_rmse": "centralised kriging",
}
_CSS_CLASSES = {
    "node_rmse": "nodes",
    "holdout_rmse": "holdout",
    "centralised_sgd_error": "baseline dashed",
    "centralised_gls_error": "baseline dotted",
    "kriging_rmse": "baseline dashed",
}
"""Of the curves other than the ensemble's, in the style sheet."""


class _Selection(NamedTuple):
    """What fits in a page. Recorded nodes are dropped first, then frames, and then cells."""

    frames: Ints
    cells: CellSample | None
    columns: Ints
    """The places of a replay, or the terms of a linear model."""
    nodes: list[str]
    """Those whose own estimates are kept."""
    thinned: list[str]


def run_page(result: Result, node: NodeId | None = None) -> str:
    """Return the page, which opens on `node` or else on the ensemble."""
    data, summary, is_estimated = result.data, result.summary, has_estimates(result)
    estimates_of(result, node)  # refuses a node that has no estimate, and says why
    maps, links = RunMaps(result) if "x" in data.dims else None, delivery_links(result)
    if maps:
        layers = replace(maps.delivery(), grid=maps.site.grid, places=maps.places)
    else:
        nodes = graph_nodes(data.node.values.tolist(), links.pairs)
        layers = MapLayers(DELIVERY, links=links, nodes=nodes)
    chosen = _select(result, layers.grid, None if node is None else str(node))
    row_of = {str(name): row for row, name in enumerate(data.node.values)}
    with_maps = [row_of[name] for name in chosen.nodes]
    named = [row_of[str(summary["base"])], *nodes_of_note(result, _MOST_NODES).tolist()]
    drawn = serialise(layers, chosen.cells, with_maps + named)
    mapped = np.searchsorted(drawn.node_rows, with_maps).tolist()
    times = data.frame_time.values[chosen.frames]
    listed = RunTables(result, drawn.node_rows, times)
    curves, thinned = _curves(result, times)
    content = {
        "times": page.distinct_labels(
            *([time_label(result, time, detail) for time in times] for detail in range(4))
        ),
        "seconds": pack(times),
        "clock": page.run_clock_data(run_clock(result), np.union1d(data.time, data.frame_time)),
        "opening": {
            "frame": _last_with_estimate(result, chosen.frames),
            "node": None if node is None else mapped[chosen.nodes.index(str(node))],
        },
        "unit": style.unit_symbol(summary["unit"]),
        "map": drawn.data,
        "byNode": _by_node(result, chosen.frames, drawn.node_rows)
        | listed.by_node()
        | {"mapped": mapped},
        "frames": _frames(result, chosen, maps) if is_estimated else None,
        "curves": curves,
        "whyNoMap": _why_no_map(result, chosen),
    }
    return page.render(
        "run.html",
        shortened(f"{summary['protocol']} on {counted(summary['nodes'], 'node')}", 120),
        scripts=_SCRIPTS,
        data=content,
        summary=summary,
        percent=percent,
        lead=_subtitle(result),
        stop=page.notices([summary["stop_detail"] or summary["stop_reason"]])[0],
        figures=key_figures(result),
        findings=findings(result),
        largest=largest_error(result, times) if is_estimated else None,
        tables=listed,
        excursions=_excursions(result) if "alarm_within" in data else None,
        warnings=page.notices(summary["warnings"]),
        inferred=page.notices(summary["inferred"]),
        thinned=chosen.thinned + drawn.thinned + thinned,
        all_figures=tables.summary_table(summary),
        scenario=page.excerpt(data.attrs["scenario"]),
    )


def _select(result: Result, grid: CellGrid | None, first: str | None) -> _Selection:
    """Choose what to keep, and among it the estimates of the node `first`."""
    sizes, mapped = result.data.sizes, nodes_with_maps(result)
    if grid:
        columns = subsample(sizes.get("place", 0), MOST_PLACES)
        # The truth, the ensemble and a few nodes share the values that a page may have.
        share = _MOST_VALUES // (2 + min(len(mapped), _LEAST_NODES))
        size = CellSample.of(grid, _MOST_CELLS).size + len(columns)
        most_frames = min(_MOST_FRAMES, max(_LEAST_FRAMES, share // size))
        frames = subsample(sizes["frame_time"], most_frames)
        cells = CellSample.of(grid, min(_MOST_CELLS, share // len(frames) - len(columns)))
        size, thinned = cells.size + len(columns), cells.thinned
    else:
        columns, cells = subsample(sizes["term"], _MOST_TERMS), None
        frames = subsample(sizes["frame_time"], _MOST_FRAMES)
        size = 2 * len(columns)  # terms are kept in double precision
        thinned = thinning(len(columns), sizes["term"], "terms")
    fitting = min(_MOST_VALUES // (len(frames) * size) - 2, _MOST_NODES)
    kept = subsample(len(mapped), fitting, [mapped.index(first)] if first in mapped else [])
    thinned += thinning(len(frames), sizes["frame_time"], "frames")
    thinned += thinning(len(kept), len(mapped), "recorded nodes' own estimates")
    return _Selection(frames, cells, columns, [mapped[index] for index in kept], thinned)


def _frames(result: Result, chosen: _Selection, maps: RunMaps | None) -> Data:
    """Return the truth, the colour scales, and an estimate for the ensemble and each kept node."""
    data, by_place = result.data, is_replay(result)
    ensemble = estimates_of(result, None)
    recorded = [str(name) for name in data.recorded_node.values]
    own, scored = data.node_estimate, data.get("node_place_estimate", data.node_estimate)
    everyone = [ensemble] + [
        replace(ensemble, maps=own.values[:, column], scored=scored.values[:, column])
        for column in map(recorded.index, chosen.nodes)
    ]

    def sample(values: Floats, frames: Ints = chosen.frames) -> Data:
        if chosen.cells and values.ndim >= 3:
            return pack([chosen.cells.pick(values[frame]) for frame in frames], "f4")
        return pack(values[frames][:, chosen.columns], "f4" if by_place else "f8")

    estimates = [
        {
            "values": sample(each.maps),
            "places": sample(each.scored) if by_place else None,
            "rmse": pack([each.snapshot(frame).rmse for frame in chosen.frames]),
        }
        for each in everyone
    ]
    errors = (each.snapshot(frame).error for each in everyone for frame in chosen.frames)
    return {
        "truth": sample(ensemble.truths, chosen.frames[: None if truth_moves(result) else 1]),
        "reference": "GLS" if result.summary["reference"] == "gls" else "truth",
        "estimates": estimates,
        "heat": maps and colour_scale(maps.site.scale),
        "error": colour_scale(log_error_scale(result.summary["unit"], errors)),
        "terms": id_labels(data.term.values[chosen.columns]) if "term" in data.dims else None,
    }


def _curves(result: Result, frame_times: Floats) -> tuple[Data, list[str]]:
    """Return the curves, which have a point at each of `frame_times`, and what was thinned."""
    times = full_curve(result, "joules")[0]
    kept = subsample(len(times), _MOST_POINTS, np.searchsorted(times, frame_times))

    def along(name: str) -> Floats:
        return full_curve(result, name)[1][kept]

    curves = {
        "time": pack(times[kept]),
        "evenTime": truth_moves(result) or not has_estimates(result),
        "frames": np.searchsorted(times[kept], frame_times).tolist(),
        "bytes": pack(along("bytes_sent")),
        "joules": pack(along("joules")),
        "on": pack(along("nodes_on")),
        "groups": pack(along("components")),
        "label": style.with_unit(error_quantity(result), result.summary["unit"]),
        "errors": [
            {"label": label, "classes": _CSS_CLASSES.get(name, "ensemble"), "y": pack(values)}
            for name, label in (error_labels(result) | _BASELINES).items()
            if name in result.data and np.isfinite(values := along(name)).any()
        ],
    }
    return curves, thinning(len(kept), len(times), "points of each curve")


def _by_node(result: Result, frames: Ints, rows: Ints) -> Data:
    data, by_frame = result.data, np.ix_(frames, rows)
    return {
        **{key: pack(data[f"node_{key}"].values[rows]) for key in _BY_NODE},
        **{key: pack(data[name].values[rows]) for key, name in _UPLINKS.items() if name in data},
        "states": data.state.values.tolist(),
        "joulesByState": pack(data.node_joules.values[:, rows]),
        "joules": pack(data.frame_node_joules.values[by_frame], "f4"),
        "charge": pack(charges_left(result)[by_frame], "f4"),
        "on": pack(data.frame_node_on.values[by_frame], "u1"),
    }


def _excursions(result: Result) -> Data:
    """Return the words and the picture on a run's excursions."""
    with style.house_style():
        figure = excursions_figure(result, titled=False)
        figure.savefig(picture := io.BytesIO(), format="png", dpi=130)
    verdict, *left_out = excursions.report(result.summary)
    return {
        "words": ". ".join(
            [requirement(result), verdict, *(s.strip().capitalize() for s in left_out)]
        ),
        "picture": page.data_uri(picture.getvalue()),
    }


def _last_with_estimate(result: Result, frames: Ints) -> int:
    maps = result.data.frame_estimate.values
    known = [k for k, frame in enumerate(frames) if not np.isnan(maps[frame]).all()]
    return known[-1] if known else len(frames) - 1


def _why_no_map(result: Result, chosen: _Selection) -> str:
    if result.summary["protocol"] == "sink":
        return "Only the base station has one of its own."
    if len(chosen.nodes) < len(nodes_with_maps(result)):
        return "If this node was recorded, name it to `wsnsim plot` to put its own in the page."
    return "To see this node's own, add its id to record.nodes and run again."


def _subtitle(result: Result) -> str:
    summary = result.summary
    noun = "cell" if summary["cells"] else "term"
    parts = [
        f"{span(summary['stop_time'])} simulated",
        *page.clock_changes(run_clock(result).calendar, 0, summary["stop_time"]),
        counted(summary["links"], "link"),
        *([counted(summary["components"], "separate group")] if summary["components"] > 1 else []),
        counted(summary[f"{noun}s"], noun),
        counted(summary["updates"], "update"),
        f"seed {summary['seed']}",
    ]
    return " · ".join(parts)
