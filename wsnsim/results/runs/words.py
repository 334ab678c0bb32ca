"""A run in words, with its answer first."""

from collections.abc import Iterator
from typing import Any

from wsnsim._core.format import byte_size, counted, energy, in_unit, percent, shortened
from wsnsim._core.time_text import period, time_span
from wsnsim.results.result import Result
from wsnsim.results.runs import excursions
from wsnsim.results.runs.clock import run_clock
from wsnsim.results.suspects import report


def describe_run(result: Result) -> Iterator[str]:
    """Yield the lines: how well the network did its job, the traffic, energy, faults and work."""
    summary = result.summary
    yield from excursions.report(summary)
    yield from _errors(summary)
    if summary["coverage"] is not None:
        yield f"The 95% intervals held {percent(summary['coverage'])} of the true values"
    if reported := summary["readings_reported"]:
        share = summary["readings_delivered"] / reported
        yield f"{counted(reported, 'reading')} reported, and {percent(share)} reached the base"
    ratio = summary["link_delivery_ratio"]
    yield (
        f"{counted(summary['messages_sent'], 'message')}, {byte_size(summary['bytes_sent'])} in all"
        + (
            ""
            if ratio is None
            else f"; {percent(ratio)} of single hops arrived, broadcasts included"
        )
    )
    if "spreading_factors" in summary:
        yield f"Nodes by spreading factor: {_counts(summary['spreading_factors'])}"
        if lost := _counts(summary["messages_lost"]):
            yield f"Messages lost: {lost}"
    if summary["access_failures"] is not None:
        yield (
            f"{counted(summary['frames_offered'], 'frame')} offered and {summary['frames_sent']:,} "
            f"sent, with {counted(summary['access_failures'], 'access failure')}"
        )
    lifetime, verb = summary["lifetime"], "would last"
    if summary["first_death"] is not None:
        verb = "ran out after"
    battery = "" if lifetime is None else f"; the first battery {verb} {time_span(lifetime)}"
    if (weakest := summary.get("first_to_die")) is not None:
        battery += f", at node {shortened(str(weakest))}"
    yield f"{energy(summary['joules'])} used{battery}"
    if summary["split_time"] is not None:
        yield f"The network split at {run_clock(result).moment(summary['split_time'])}"
    if off := summary["nodes"] - summary["nodes_on"]:
        yield f"At the end, {counted(off, 'node')} {'was' if off == 1 else 'were'} off"
    yield from report(summary["suspects"], summary["unit"])
    yield (
        f"{counted(summary['nodes'], 'node')}, {counted(summary['links'], 'link')}, "
        f"{counted(summary['updates'], 'update')}: {period(summary['stop_time'])} simulated in "
        f"{summary['cpu_seconds']:.1f} s of CPU"
    )


def _counts(counts: dict[str, int]) -> str:
    return ", ".join(f"{name.replace('_', ' ')} {count:,}" for name, count in counts.items())


def _errors(summary: dict[str, Any]) -> Iterator[str]:
    def show(key: str) -> str:
        return in_unit(summary[key], summary["unit"])

    if summary["field_moves"]:  # the last instant says little of the rest
        if summary["mean_rmse"] is not None:
            yield f"RMSE over the run, after its warm-up: {show('mean_rmse')}"
    elif summary["node_rmse"] is not None and summary["prior"] is None:
        noun = "cell" if summary["cells"] else "term"
        yield f"Ensemble error {show('ensemble_error')}, nodes' RMSE {show('node_rmse')} a {noun}"
    elif summary["node_rmse"] is not None:
        yield (
            f"RMSE at the end: ensemble {show('ensemble_rmse')}, nodes {show('node_rmse')}, "
            f"centralised kriging {show('kriging_rmse')}"
        )
    if summary["holdout_rmse"] is not None:
        yield (
            f"RMSE where held out, after time 0: ensemble {show('holdout_rmse')}, "
            f"centralised kriging {show('kriging_holdout_rmse')}"
        )
