"""The page of a plan, which on paper is the document for a buyer, an installer and an auditor."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from wsnsim._core.format import by_key, counted, percent, shortened, significant, with_degree_signs
from wsnsim._core.time_text import period, time_span
from wsnsim.geometry.heights import has_z
from wsnsim.geometry.nodes import Nodes
from wsnsim.plotting import style
from wsnsim.plotting.figures.plan import BudgetCurve, OptionCurves
from wsnsim.plotting.html import page, tables
from wsnsim.plotting.html.maps import CellSample, serialise
from wsnsim.plotting.html.page import NAME_WIDTH, Data, pack
from wsnsim.plotting.html.tables import HtmlTable
from wsnsim.results.layers import MapLayers, MapRequest
from wsnsim.results.plan import Plan
from wsnsim.results.plans import words
from wsnsim.results.plans.requirements import describe_one_failure, requirement_rows
from wsnsim.results.runs.folder import SCENARIO

_SCRIPTS = (*page.MAP_SCRIPTS, "sorting", "plan_drawing", "plan")
_MOST_CELLS = 250_000
_MOST_DRAWINGS = 8
_LARGEST_WHOLE = 500.0
"""m. A smaller site is always drawn whole, since an installer goes by its edges."""
_GLYPHS = {"o": "●", "s": "■", "^": "▲", "*": "★", "P": "+", "X": "×", "D": "◆", "$?$": "?"}
_CELL_WIDTH = 240


def plan_page(plan: Plan) -> str:
    """Return the page: the verdict, the parts, the drawings, the nodes and the assumptions."""
    summary, layers = plan.summary, plan.map_layers(MapRequest(network=True))
    assert layers.grid and layers.nodes and layers.links
    cells = CellSample.of(layers.grid, _MOST_CELLS)
    drawn = serialise(layers, cells, np.flatnonzero(layers.nodes.has_role("base")).tolist())
    nodes = layers.nodes.take(drawn.node_rows)
    installation = plan.installation.iloc[drawn.node_rows]
    rows, one_failure = requirement_rows(summary), [*describe_one_failure(summary)]
    assumptions = summary.get("assumptions", {})
    kind = "layout" if summary["question"]["evaluate"] else "plan"
    warnings = [each for each in summary["warnings"] if each != words.CUT_SHORT]
    return page.render(
        "plan.html",
        f"A {kind} of {words.sensors_and_relays(summary)}",
        scripts=_SCRIPTS,
        data={
            "unit": style.unit_symbol(summary["unit"]),
            "map": drawn.data,
            "facts": _node_facts(installation, plan.links, _errors_at(nodes, layers)),
            "drawn": _drawn_bounds(layers),
            "drawings": [*_drawings(nodes)],
            "budget": _budget_data(summary) if summary["curve"] else None,
            "options": _options_data(summary) if summary.get("options") else None,
        },
        verdict=page.notices(page.with_degrees(words.verdict(summary))),
        outcome=("good" if plan.passed else "bad") if rows else "",
        warnings=page.notices(by_key(warnings)),
        requirements=[([*map(_with_unit_bound, row.cells)], row.passed) for row in rows],
        trials=_trials(summary),
        one_failure=page.with_degrees(one_failure),
        text=page.notices(
            page.with_degrees(it for it in words.figures(summary) if it not in one_failure)
        ),
        figures=_key_figures(summary),
        parts=_parts_table(summary) if summary["parts"] else None,
        options=_options_table(summary) if summary.get("options") else None,
        thinned=cells.thinned + drawn.thinned,
        legend=_legend(layers),
        lines=_line_legend(layers),
        nodes=_node_table(installation),
        assumptions=dict(
            zip(assumptions, page.notices(page.with_degrees(assumptions.values())), strict=True)
        ),
        notes=page.notices(by_key(summary.get("notes", ()))),
        all_figures=tables.summary_table(
            {key: value for key, value in summary.items() if key not in ("assumptions", "names")}
        ),
        scenario=page.excerpt(plan.scenario_files[SCENARIO].decode(errors="replace")),
    )


def _with_unit_bound(text: str) -> str:
    """Keep each unit on the line of its number."""
    return re.sub(r"(?<=\d) (?!to )", "\xa0", with_degree_signs(text))


def _trials(summary: Mapping[str, Any]) -> str | None:
    if not (verified := summary["verified"]) or not verified["seeds"]:
        return None
    return f"{counted(len(verified['seeds']), 'trial run')} of {time_span(verified['duration'])}"


def _legend(layers: MapLayers) -> list[tuple[str, str, str, bool]]:
    """Return each symbol's glyph, colour and meaning, and whether the drawings have it too."""
    assert layers.nodes
    drawn = {*layers.nodes.values["symbol"], *(n for n in layers.markers if n.endswith("source"))}
    return [
        (_GLYPHS[look.marker], look.colour, style.LEGEND_LABELS.get(name, name), name in drawn)
        for name, look in style.SYMBOLS.items()
        if name in drawn or name in layers.markers
    ]


def _line_legend(layers: MapLayers) -> dict[str, str]:
    """Return the meaning of each kind of line that the map has, by its class."""
    routes, spares, weights = layers.links, layers.spare_links, [z.weight for z in layers.zones]
    meanings = {
        "route": routes and len(routes.pairs) and routes.label,
        "spare": spares and len(spares.pairs) and spares.label,
        "wall": layers.walls and "wall",
        "mount": layers.mounts and "can hold a node",
        "door": layers.doors and "door",
        "barred": None in weights and "no mounting",
        "zone": any(weight is not None for weight in weights) and "zone",
    }
    return {name: meaning for name, meaning in meanings.items() if isinstance(meaning, str)}


def _drawings(nodes: Nodes) -> Iterator[Data]:
    """Yield a title and the nodes for each height, or for each band of them if there are many."""
    if not has_z(nodes.positions):
        yield {"title": "All nodes", "nodes": list(range(len(nodes)))}
        return
    heights = nodes.positions[:, 2].round(2)
    levels = np.unique(heights)
    for band in np.array_split(levels, min(len(levels), _MOST_DRAWINGS)):
        rows = np.flatnonzero(np.isin(heights, band)).tolist()
        span = " to ".join(f"{height:g}" for height in np.unique(band[[0, -1]]))
        yield {"title": f"At {span} m: {counted(len(rows), 'node')}", "nodes": rows}


def _drawn_bounds(layers: MapLayers) -> list[float]:
    """Return the site's bounds, or out of doors the part of them that the nodes are in."""
    assert layers.nodes and layers.outline
    low, high = np.reshape(layers.outline.bounds, (2, 2))
    if layers.walls is None and (side := (high - low).max()) > _LARGEST_WHOLE:
        points = layers.nodes.positions[:, :2]
        margin = max(0.25 * np.ptp(points, axis=0).max(), 0.02 * side)
        low = np.maximum(low, points.min(axis=0) - margin)
        high = np.minimum(high, points.max(axis=0) + margin)
    return [*low.tolist(), *high.tolist()]


def _errors_at(nodes: Nodes, layers: MapLayers) -> list[float]:
    """Return the expected error in the cell of the site that is nearest to each node."""
    from scipy.spatial import KDTree

    assert layers.grid and layers.raster is not None
    x, y, _, z, _ = layers.grid
    cells = np.argwhere(~np.isnan(layers.raster))
    axes = zip((x, y, z), cells.T[::-1], strict=False)
    centres = np.column_stack([axis[index] for axis, index in axes if axis is not None])
    return layers.raster[tuple(cells[KDTree(centres).query(nodes.positions)[1]].T)].tolist()


def _node_facts(installation: pd.DataFrame, links: pd.DataFrame, errors: list[float]) -> Data:
    """Return what a node's tip says."""
    rows, degrees = installation.to_dict("records"), Counter([*links.a, *links.b])
    return {
        "degrees": [degrees[name] for name in installation.index],
        "ids": page.id_labels(installation.index),
        "errors": pack(errors),
        "places": [shortened(_place(row), _CELL_WIDTH) for row in rows],
        "hops": [shortened(_hops(row), _CELL_WIDTH) for row in rows],
        "neighbours": [shortened(row.get("neighbours", ""), _CELL_WIDTH) for row in rows],
    }


def _node_table(installation: pd.DataFrame) -> HtmlTable:
    """Return the installer's table, with columns joined so that it fits on A4."""
    rows = []
    for name, row in zip(installation.index, installation.to_dict("records"), strict=True):
        is_kept, label = row.get("status") == "existing", row.get("name", str(name))
        cells = {
            "Node": shortened(label, NAME_WIDTH),
            "Id": "" if label == str(name) else shortened(str(name), NAME_WIDTH),
            "Role": "existing " * is_kept + row["role"],
            "Room or mount": _place(row),
            "Height": f"{row['height_m']:g} m" if "height_m" in row else "",
            "Position": _position(row),
            "Sends to": _hops(row),
            "Neighbours": re.sub(
                r" (\(\S+) (dB|m)\)", "\xa0\\1\xa0\\2)", row.get("neighbours", "")
            ),
            "Settings": ", ".join(each.replace(" ", "\xa0") for each in _settings(row)),
        }
        rows.append(cells)
    table = pd.DataFrame(rows)
    table = table.loc[:, table.ne("").any()].replace("", tables.UNDEFINED)
    shown = tables.table_of(table, len(table), width=_CELL_WIDTH)
    return shown._replace(numeric=[name == "Height" for name in shown.columns])


def _place(row: Mapping[Any, Any]) -> str:
    return ", ".join(filter(None, [row.get("room"), row.get("mount")]))


def _hops(row: Mapping[Any, Any]) -> str:
    return ", or else ".join(filter(None, [row.get("sends_to"), row.get("spare")]))


def _position(row: Mapping[Any, Any]) -> str:
    lines = [
        f"{row[f'{wall}_m']:.2f} m from {shortened(row[wall], 30)}"
        for wall in ("wall_1", "wall_2")
        if row.get(wall)
    ]
    if "latitude" in row:
        north, east = row["latitude"], row["longitude"]
        place = f"{abs(north):.6f}° {'NS'[north < 0]}, {abs(east):.6f}° {'EW'[east < 0]}"
    else:
        place = f"x {row['x_m']:.2f}, y {row['y_m']:.2f}"
    return "\n".join([*lines, place]).replace(" ", "\xa0")


def _settings(row: Mapping[Any, Any]) -> Iterator[str]:
    if not pd.isna(seconds := row.get("period_s", np.nan)):
        yield f"every {period(seconds)}"
    radio = [] if pd.isna(power := row.get("tx_power_dbm")) else [f"{power:g} dBm"]
    if rate := row.get("spreading_factor"):
        radio.append("ADR" if rate == "adr" else f"SF{rate}")
    yield from filter(None, [*radio, row.get("power")])


def _parts_table(summary: Mapping[str, Any]) -> HtmlTable:
    names = {"base": "base station", "cell": f"cell ({summary.get('cell')})"}
    rows = [
        [
            names.get(it["part"], it["part"]),
            *(f"{it[k]:,.10g}" for k in ("count", "price", "total")),
        ]
        for it in summary["parts"]
    ]
    rows.append(["all", "", "", f"{summary['cost']:,.10g}"])
    price = "Price" if summary.get("has_prices") else "Price, in sensors"
    return HtmlTable(["Part", "Count", price, "Total"], [False, True, True, True], rows, [])


def _options_table(summary: Mapping[str, Any]) -> HtmlTable:
    """Return the chosen plan, and those that are nearest to it in cost."""
    unit, options = summary["unit"], pd.DataFrame(summary["options"])
    gaps = (options.cost - summary["cost"]).abs() - options.chosen
    options = options.loc[gaps.sort_values(kind="stable").index[:12]].sort_values(
        ["cost", "period"]
    )
    shows: dict[str, tuple[str, Any]] = {
        "cost": ("Cost", "{:,.10g}".format),
        **{key: (key.capitalize(), str) for key in ("sensors", "relays", "bases")},
        "period": ("Period", period),
        "error": ("Map error", lambda error: page.quantity(significant(error), unit)),
        "detection": ("Detection", percent),
        "lifetime": ("Battery life", time_span),
    }
    table = pd.DataFrame(
        {
            title: options[key].map(show, na_action="ignore")
            for key, (title, show) in shows.items()
            if key in options and options[key].any()
        }
    )
    # The planner passes over a cheaper plan that has too little to spare for a proof.
    cases = [options.chosen, ~options.meets, options.cost < summary["cost"]]
    table[""] = np.select(cases, ["this plan", "falls short", "not proven"], "would do")
    shown = tables.table_of(table, len(table))
    return shown._replace(numeric=[bool(name) for name in shown.columns])


def _options_data(summary: Mapping[str, Any]) -> Data:
    options = OptionCurves.of(summary)
    return {
        "own": summary["cost"],
        "axes": [{"key": k, "label": a, "target": b} for k, (a, b) in options.axes.items()],
        "series": [
            {"label": name, "hollow": pack(~table.meets, "u1")}
            | {key: pack(table[key]) for key in ("cost", *options.axes)}
            for name, table in options.by_period.items()
        ],
    }


def _budget_data(summary: dict[str, Any]) -> Data:
    curve = BudgetCurve.of(summary)
    return {
        **{key: pack(curve.table[key]) for key in ("sensors", "planned", "grid", "random")},
        "isSplit": {key: pack(split, "u1") for key, split in curve.is_split.items()},
        "own": summary["new_sensors"],
        "target": curve.target,
        "xLabel": curve.x_label,
        "yLabel": curve.y_label,
    }


def _key_figures(summary: dict[str, Any]) -> dict[str, str | None]:
    verified, unit = summary["verified"] or {}, summary["unit"]
    expected = "Ensemble error, φ" if summary["sensing"] == "whole-field" else "Expected error"
    shares = {"Builds connected": verified.get("connected"), "Delivery": verified.get("delivery")}
    return {
        expected: page.quantity(summary["expected_error"], unit),
        "Error in trial runs": page.quantity(verified.get("error"), unit),
        "Worst error": page.quantity(summary["worst_error"], unit),
        **{label: percent(share) for label, share in shares.items() if share is not None},
        "Least battery life": verified.get("lifetime") and time_span(verified["lifetime"]),
    }
