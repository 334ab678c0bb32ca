"""What a run's page plays: the frames of the truth, the ensemble and the recorded nodes."""

from dataclasses import dataclass

import numpy as np

from wsnsim._core.arrays import Floats, Ints
from wsnsim.plotting import scales, style
from wsnsim.plotting.html.geometry import Cells
from wsnsim.plotting.html.packing import Data, evenly, names, packed, ramp, share
from wsnsim.results.result import Result
from wsnsim.results.runs import series

MOST_VALUES = 1_000_000
"""In all the maps of a page together, at 5.3 bytes each."""
MOST_FRAMES = 120
MOST_CELLS = 10_000
_LEAST_FRAMES = 24
_LEAST_NODES = 4
_MOST_NODES = 200
_MOST_PLACES = 500
_MOST_TERMS = 60


@dataclass(frozen=True)
class Selection:
    """What fits in a page. Frames give way before cells, and recorded nodes before both."""

    frames: Ints
    cells: Cells | None
    spots: Ints
    """The places of a replay, or the terms of a model."""
    nodes: list[str]
    """Those whose own estimates are kept."""
    thinned: list[str]


def select(result: Result, first: str | None) -> Selection:
    """Choose what to keep, and among it the estimates of the node `first`."""
    data, mapped = result.data, series.nodes_with_maps(result)
    count, noun = data.sizes["frame_time"], "term" if "term" in data.dims else "place"
    spots = evenly(data.sizes.get(noun, 0), _MOST_TERMS if noun == "term" else _MOST_PLACES)
    thinned = share(len(spots), data.sizes.get(noun, 0), f"{noun}s")
    most, cells, size = MOST_FRAMES, None, 2 * len(spots)  # terms are kept in double precision
    if "x" in data.dims:
        room = MOST_VALUES // (2 + min(len(mapped), _LEAST_NODES))
        size = Cells.of(data, MOST_CELLS).size + len(spots)
        most = min(count, MOST_FRAMES, max(_LEAST_FRAMES, room // size))
        cells = Cells.of(data, min(MOST_CELLS, room // most - len(spots)))
        size = cells.size + len(spots)
        thinned += cells.thinned
    frames = evenly(count, most)
    fitting = min(MOST_VALUES // (len(frames) * size) - 2, _MOST_NODES)
    kept = evenly(len(mapped), fitting, [mapped.index(first)] if first in mapped else [])
    thinned += share(len(frames), count, "frames")
    thinned += share(len(kept), len(mapped), "recorded nodes' own estimates")
    return Selection(frames, cells, spots, [mapped[index] for index in kept], thinned)


def frames_of(result: Result, chosen: Selection) -> Data:
    """Return the truth, the colour scales, and an estimate for the ensemble and each kept node."""
    data, unit, replay = result.data, result.summary["unit"], series.is_replay(result)
    ensemble = series.estimates_of(result, None)
    recorded = [str(name) for name in data.recorded_node.values]
    own, scored = data.node_estimate, data.get("node_place_estimate", data.node_estimate)
    columns = [recorded.index(name) for name in chosen.nodes]
    everyone = [(ensemble.maps, ensemble.scored)]
    everyone += [(own.values[:, column], scored.values[:, column]) for column in columns]

    def thinned(values: Floats, frames: Ints = chosen.frames) -> Data:
        if chosen.cells and values.ndim == 3:
            return packed([chosen.cells.pick(values[frame]) for frame in frames], "f4")
        return packed(values[frames][:, chosen.spots], "f4" if replay else "f8")

    estimates, worst = [], []
    for values, compared in everyone:
        errors = (compared[frame] - ensemble.truths[frame] for frame in chosen.frames)
        rmse, largest = np.array([_sizes(error) for error in errors]).T
        worst += largest[np.isfinite(largest), None].tolist()
        places = thinned(compared) if replay else None
        estimates.append({"values": thinned(values), "places": places, "rmse": packed(rmse)})
    errors_scale = scales.shrinking_error_scale(np.array(worst or [[0.0]]))
    return {
        "truth": thinned(
            ensemble.truths, chosen.frames[: None if series.truth_moves(result) else 1]
        ),
        "reference": "GLS" if result.summary["reference"] == "gls" else "truth",
        "estimates": estimates,
        "heat": ramp(
            style.TEMPERATURE_COLOURS, scales.temperature_scale(result), style.symbol(unit)
        ),
        "error": ramp(style.ERROR_COLOURS, errors_scale, style.symbol(unit)),
        "places": _places(result, chosen.spots) if replay else None,
        "terms": names(data.term.values[chosen.spots]) if "term" in data.dims else None,
    }


def _sizes(error: Floats) -> tuple[float, float]:
    """Return the RMS and the largest of the errors that are known."""
    known = np.abs(error[~np.isnan(error)])
    with np.errstate(over="ignore"):
        return (np.sqrt(np.mean(known**2)), known.max()) if known.size else (np.nan, np.nan)


def _places(result: Result, kept: Ints) -> Data:
    data = result.data
    return {
        "names": names(data.place.values[kept]),
        "x": packed(data.place_x.values[kept]),
        "y": packed(data.place_y.values[kept]),
        "heldOut": packed(data.place_held_out.values[kept], "u1"),
    }
