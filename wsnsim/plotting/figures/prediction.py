"""The figure of a prediction."""

import numpy as np
from matplotlib.figure import Figure

from wsnsim.plotting import style
from wsnsim.plotting.figures.curves import finish_curves, show_centralised
from wsnsim.results.prediction import Prediction


def prediction_figure(prediction: Prediction) -> Figure:
    """Draw the expected consistency and regularity, each with the bounds on it."""
    curves, summary = prediction.curves, prediction.summary
    times, marker = curves.time.to_numpy(), "o" if len(curves) == 1 else ""
    label = "exact" if summary["exact"] else "predicted"
    figure = Figure(figsize=(9, 4.8), layout="constrained")
    left, right = figure.subplots(1, 2)
    for ax, name, symbol, theorem in (
        (left, "consistency", "U", 2),
        (right, "regularity", "V", 1),
    ):
        values = curves[name].where(curves[name] < 1e100)
        ax.plot(times, values, marker=marker, color=style.ENSEMBLE_COLOUR, linewidth=2, label=label)
        bounds = {
            f"theorem_{theorem}": (f"the paper's Theorem {theorem}", style.NODES_COLOUR),
            "total_bound": ("bound on U + V", style.MARK_COLOUR),
            **({"bound_22": ("the paper's bound (22)", "0.65")} if ax is left else {}),
        }
        for column, (text, colour) in bounds.items():
            if np.isfinite(curves[column]).any():
                ax.plot(times, curves[column], color=colour, linewidth=1.1, label=text)
        if ax is left:
            lines = {kind: curves[f"centralised_{kind}"].to_numpy() for kind in ("sgd", "gls")}
            show_centralised(ax, times, lines, "U")
            if summary["target"]:
                ax.axhline(
                    summary["target"]["error"] ** 2 / 2,
                    color="black",
                    linewidth=0.6,
                    label="target",
                )
        ax.set_title(f"Expected {name}")
        finish_curves(
            ax,
            times,
            style.with_unit(f"E[{symbol}]", summary["unit"], "²"),
            loc="upper center",
            bbox_to_anchor=(0.5, -0.14),
            ncols=2,
        )
    return figure
