"""The curves of a run's page: the errors, and what they cost."""

import numpy as np

from wsnsim._core.arrays import Floats
from wsnsim.plotting import style
from wsnsim.plotting.html.packing import Data, evenly, packed, share
from wsnsim.results.result import Result
from wsnsim.results.runs import series
from wsnsim.results.runs.series import time_unit

MOST_POINTS = 1_000

_WHOLE_FIELD = {
    "ensemble_error": ("ensemble, φ", "ensemble"),
    "node_rmse": ("all nodes, RMSE", "nodes"),
    "centralised_sgd_error": ("centralised SGD, φ", "yardstick dashed"),
    "centralised_gls_error": ("centralised GLS, φ", "yardstick dotted"),
}
_THERMOMETERS = {
    "ensemble_rmse": ("ensemble", "ensemble"),
    "node_rmse": ("all nodes", "nodes"),
    "holdout_rmse": ("ensemble, where held out", "holdout"),
    "kriging_rmse": ("centralised kriging", "yardstick dashed"),
}


def curves_of(result: Result, frame_times: Floats) -> tuple[Data, list[str]]:
    """Return the curves, which have a point at each of `frame_times`, and what was thinned."""
    times = series.full_curve(result, "joules")[0]
    kept = evenly(len(times), MOST_POINTS, np.searchsorted(times, frame_times))

    def along(name: str) -> Floats:
        return series.full_curve(result, name)[1][kept]

    is_kriged, (unit, seconds) = "kriging_rmse" in result.data, time_unit(result)
    wanted = _THERMOMETERS if is_kriged else _WHOLE_FIELD
    errors = {name: along(name) for name in wanted if name in result.data}
    if result.summary["protocol"] == "sink":
        del errors["node_rmse"]  # the one node with an estimate is the ensemble
    curves = {
        "time": packed(times[kept] / seconds),
        "timeUnit": unit,
        "evenTime": series.truth_moves(result) or not series.has_estimates(result),
        "frames": np.searchsorted(times[kept], frame_times).tolist(),
        "bytes": packed(along("bytes_sent")),
        "joules": packed(along("joules")),
        "on": packed(along("nodes_on")),
        "groups": packed(along("components")),
        "label": style.with_unit("RMSE" if is_kriged else "error", result.summary["unit"]),
        "errors": [
            {"label": wanted[name][0], "looks": wanted[name][1], "y": packed(values)}
            for name, values in errors.items()
            if np.isfinite(values).any()
        ],
    }
    return curves, share(len(kept), len(times), "points of each curve")
