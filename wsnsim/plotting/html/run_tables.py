"""The tables of a run's page: its events, excursions, nodes and links, of bounded sizes."""

from collections.abc import Iterable

import numpy as np

from wsnsim._core.arrays import Floats, Ints
from wsnsim._core.time_text import DAY, exact_span, spell_delay, time_span
from wsnsim.plotting import style
from wsnsim.plotting.html.page import NAME_WIDTH, Data, id_labels, pack, subsample
from wsnsim.plotting.html.tables import (
    UNDEFINED,
    Cell,
    Cells,
    HtmlTable,
    cell_text,
    from_columns,
    number_cells,
)
from wsnsim.results.layers import stored_points
from wsnsim.results.result import Result
from wsnsim.results.runs.clock import time_label
from wsnsim.results.runs.events import LOSSES, MOST_STORED, Event, events, outages
from wsnsim.results.runs.maps import delivery_links, shown_roles

_MOST_ROWS = 500
_EVENTS = {
    "battery": "Battery ran out",
    "fail": "Node failed",
    "reboot": "Node rebooted",
    "rejoin": "Node came back",
    "cut on": "Nodes were cut off",
    "cut off": "Cut ended",
    "burst on": "Burst of noise began",
    "burst off": "Burst of noise ended",
    "excursion": "Excursion began",
    "alarm": "First alarm reached a base",
    "warm source on": "Warm source came on",
    "warm source off": "Warm source went off",
    "cold source on": "Cold source came on",
    "cold source off": "Cold source went off",
    "false alarm": "False alarm reached a base",
}
"""Where there are too many, the kinds near the top are kept."""
_RADIO_LOSSES = {"collision": "collided", "weak signal": "too weak"}
_LISTS = {"cut": "faults.cuts", "burst": "faults.bursts"}


def position(point: Iterable[float]) -> str:
    """Return a point as the page's tips give it."""
    return f"({', '.join(f'{round(each, 3):.10g}' for each in point)}) m"


def battery_order(result: Result) -> Ints:
    """Return the nodes with batteries, from the first to run out, as `first_to_die` ranks them."""
    lives, used = result.data.node_lifetime.values, result.data.node_joules.values.sum(axis=0)
    return np.lexsort((-used, lives))[: np.isfinite(lives).sum()]


def nodes_of_note(result: Result, most: int) -> Ints:
    """Return up to `most` nodes: those with the weakest batteries, and those longest off."""
    off = _times_off(result)
    longest = np.argsort(-off, kind="stable")[: min(most // 2, np.count_nonzero(off))]
    return np.r_[battery_order(result)[: most // 2], longest]


class RunTables:
    """`node_rows` are the nodes that the page draws, and `frame_times` those of its frames."""

    def __init__(self, result: Result, node_rows: Ints, frame_times: Floats) -> None:
        self._result, self._data, self._frame_times = result, result.data, frame_times
        self._node_rows, self._drawn = node_rows, {n: k for k, n in enumerate(node_rows.tolist())}
        self._off, order = _times_off(result), battery_order(result)
        self._ranks = np.full(self._data.node.size, np.nan)
        self._ranks[order] = np.arange(1, len(order) + 1)
        self._points = stored_points(self._data, "node") if "node_x" in self._data else None

    def by_node(self) -> Data:
        """Return what a node's panel says of its battery, its time off and its losses."""
        rows = self._node_rows
        lives = self._data.node_lifetime.values[rows].tolist()
        return {
            "life": [time_span(life) if np.isfinite(life) else None for life in lives],
            "rank": pack(self._ranks[rows], "f4"),
            "losses": self._losses_by_node(),
            "batteries": int(np.isfinite(self._ranks).sum()),
            "off": [exact_span(each) if each else None for each in self._off[rows].tolist()],
        }

    def events(self) -> HtmlTable | None:
        """Return what happened, in order of time. A time opens the first frame from then on."""
        whole, kinds = events(self._data), {kind: k for k, kind in enumerate(_EVENTS)}
        kept = sorted(range(len(whole)), key=lambda k: kinds[whole[k].kind])[:_MOST_ROWS]
        shown = [whole[k] for k in sorted(kept)]
        columns: dict[str, Cells] = {
            "Time": [self._time(each.time) for each in shown],
            "Event": [_EVENTS[each.kind] for each in shown],
            "Node": [UNDEFINED if e.node is None else self._node(e.node) for e in shown],
            "Where": [self._where(each) for each in shown],
            "Which": [_which(each) for each in shown],
        }
        is_cut_short = MOST_STORED in map(self._data.sizes.get, ("switch", "false_alarm"))
        what = "or more " * is_cut_short + "events, with faults before alarms and sources"
        return from_columns(_without_blank(columns), len(whole), what)

    def excursions(self) -> HtmlTable | None:
        """Return the first excursions of a run with limits."""
        whole, unit = self._result.excursions, self._result.summary["unit"]
        rows = whole.head(_MOST_ROWS)
        points = rows.filter(regex="^[xyz]_m$").to_numpy().tolist()

        def lengths(seconds: Iterable[float]) -> Cells:
            return [UNDEFINED if np.isnan(t) else Cell(spell_delay(t), t) for t in seconds]

        columns: dict[str, Cells] = {
            "Excursion": number_cells(rows.index, 0),
            "Outcome": rows.outcome.tolist(),
            "Start": [*map(self._time, rows.start_s)],
            "Length": lengths(rows.length_s),
            "Where": [Cell(position(point), point[0]) for point in points],
            style.with_unit("Peak", unit): number_cells(rows[f"peak_{unit}"], 1),
            "% of site": number_cells(100 * rows.share_of_site, 1),
            "Known after": lengths(rows.delay_s),
            "From node": [cell_text(name, NAME_WIDTH) for name in rows.node],
        }
        return from_columns(columns, len(whole), "excursions")

    def nodes(self) -> HtmlTable | None:
        """Return each node's traffic, energy and battery over the whole run."""
        data, count = self._data, self._data.node.size
        rows = subsample(count, _MOST_ROWS, nodes_of_note(self._result, _MOST_ROWS))
        columns: dict[str, Cells] = {"Node": [*map(self._node, rows.tolist())]}
        lives = data.node_lifetime.values[rows]
        unit, size = ("days", DAY) if np.nanmin(lives, initial=np.inf) >= DAY else ("s", 1)
        degrees = np.bincount(data.link_nodes.values.ravel(), minlength=count)
        columns |= {
            f"Battery life ({unit})": number_cells(lives / size, 1),
            "Order to run out": number_cells(self._ranks[rows], 0),
            "Off for": [Cell(exact_span(t), t) if t else UNDEFINED for t in self._off[rows]],
            "Energy (J)": [
                Cell(cell_text(used), used) for used in data.node_joules.values[:, rows].sum(axis=0)
            ],
            "Sent": number_cells(data.node_sent.values[rows], 0),
            "Received": number_cells(data.node_received.values[rows], 0),
            "Links": number_cells(degrees[rows], 0),
        }
        for key, heading in ("node_alarms", "Alarms"), ("node_false_alarms", "False alarms"):
            if key in data:
                columns[heading] = number_cells(data[key].values[rows], 0)
        if self._points is not None:
            columns["Role"] = shown_roles(self._result)[rows].tolist()
            columns["Position"] = [Cell(position(p), p[0]) for p in self._points[rows].tolist()]
        what = "nodes, among them the weakest batteries and the longest off"
        return from_columns(_without_blank(columns), count, what)

    def links(self) -> HtmlTable | None:
        """Return each direction of each link that carried a message, from the worst."""
        data, links = self._data, delivery_links(self._result)
        assert links.delivery is not None
        shares = links.delivery.ravel()
        used = np.flatnonzero(data.link_heard.values.ravel() & ~np.isnan(shares))
        if "node_delivery" in data:  # a star's gateways have no share of their own
            used = used[~np.isnan(data.node_delivery.values[links.pairs.ravel()[used]])]
        ends = used[np.argsort(shares[used], kind="stable")[:_MOST_ROWS]]
        senders, receivers = links.pairs.ravel()[ends], links.pairs.ravel()[ends ^ 1]
        names = data.node.values
        columns: dict[str, Cells] = {
            "Link": [
                f"{a} → {b}"
                for a, b in zip(id_labels(names[senders]), id_labels(names[receivers]), strict=True)
            ]
        }
        heading = "Reached any gateway (%)" if "node_delivery" in data else "Delivered (%)"
        columns[heading] = number_cells(shares[ends], 1)
        lost = {
            cause: data[key].values.ravel()[ends] for cause, key in LOSSES.items() if key in data
        }
        if "link_messages" in data:
            tried = data.link_messages.values.ravel()[ends] - lost.get("off", 0)
            columns["Messages"] = number_cells(tried, 0)
        for cause, words in _RADIO_LOSSES.items():
            if "link_collided" in data or "link_weak" in data:
                columns[words.capitalize()] = number_cells(lost.get(cause, 0 * ends), 0)
        if self._points is not None:
            lengths = np.linalg.norm(self._points[senders] - self._points[receivers], axis=1)
            columns["Length (m)"] = number_cells(lengths, 1)
        missed = lost.get("off", 0 * ends).tolist()
        columns["Note"] = [*map(self._link_note, senders, receivers, missed)]
        return from_columns(_without_blank(columns), len(used), "directions of links, the worst")

    def _link_note(self, sender: int, receiver: int, missed: int) -> str:
        off = " or ".join(f"node {self._node(k)}" for k in (sender, receiver) if self._off[k])
        if off and "link_messages" not in self._data:
            return f"counts the time that {off} was off"
        return f"{missed:,} more lost while {off} was off" if off and missed else UNDEFINED

    def _losses_by_node(self) -> list[str]:
        """Return for each drawn node why its links lost what they did."""
        data, rows = self._data, self._node_rows
        pairs = data.link_nodes.values.ravel()
        counts = {
            words: np.bincount(pairs, data[key].values.sum(axis=1).repeat(2), data.node.size)[rows]
            for cause, words in _RADIO_LOSSES.items()
            if (key := LOSSES[cause]) in data
        }
        verb = "leave out" if "link_messages" in data else "include"
        sentences = []
        for k, off in enumerate(self._off[rows].tolist()):
            lost = ", ".join(f"{n[k]:,.0f} {words}" for words, n in counts.items() if n[k])
            sentences.append(
                f"These shares {verb} the {exact_span(off)} that it was off. " * bool(off)
                + f"Of the messages lost: {lost}." * bool(lost)
            )
        return sentences

    def _node(self, row: int) -> str:
        [name] = id_labels([self._data.node.values[row]])
        return Cell(name, node=self._drawn[row]) if row in self._drawn else name

    def _time(self, time: float) -> Cell:
        frame = min(self._frame_times.searchsorted(time), len(self._frame_times) - 1)
        return Cell(time_label(self._result, time), time, frame=frame, time=time)

    def _where(self, event: Event) -> str:
        if event.node is not None and self._points is not None:
            return position(self._points[event.node].tolist())
        return position(event.point) if event.point else UNDEFINED


def _times_off(result: Result) -> Floats:
    """Return the seconds for which each node was off."""
    seconds = np.zeros(result.data.node.size)
    for outage in outages(result.data, result.summary["stop_time"]):
        seconds[outage.node] += outage.end - outage.start
    return seconds


def _which(event: Event) -> str:
    if event.number is None:
        return UNDEFINED
    if event.kind in ("excursion", "alarm"):
        return f"excursion {event.number}"
    return f"{_LISTS.get(event.kind.split()[0], 'field.sources')}[{event.number}]"


def _without_blank(columns: dict[str, Cells]) -> dict[str, Cells]:
    return {name: cells for name, cells in columns.items() if set(cells) - {UNDEFINED}}
