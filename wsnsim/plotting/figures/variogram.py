"""The variogram of a calibration: how readings differ with distance, beside the fitted curve."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from wsnsim.plotting import style
from wsnsim.plotting.saving import save
from wsnsim.results.model import Model, Variogram

_BINS = 14


def save_variogram(variogram: Variogram, model: Model, path: Path) -> None:
    """Write the figure as a PNG file."""
    with style.house_style():
        save(variogram_figure(variogram, model), path)


def variogram_figure(variogram: Variogram, model: Model) -> Figure:
    """Return each pair's semivariance, the means by distance, the curve, and the pairs counted."""
    distances, semivariances, (along, curve) = variogram
    edges = np.linspace(0, along[-1] * (1 + 1e-9) or 1.0, _BINS + 1)
    counts, apart, sums = (
        np.histogram(distances, edges, weights=weights)[0]
        for weights in (None, distances, semivariances)
    )
    used = counts > 0
    apart, means = apart[used] / counts[used], sums[used] / counts[used]

    figure = Figure(figsize=(6.8, 5), layout="constrained")
    ax, below = figure.subplots(2, sharex=True, height_ratios=(4, 1))
    top = 1.5 * max(means.max(initial=0), curve.max())
    hidden = np.count_nonzero(semivariances > top)
    label = "a pair of sensors" + (f" ({hidden:,} are above the top)" if hidden else "")
    size = float(np.clip(120 / np.sqrt(len(distances) + 1), 0.7, 6))
    ax.plot(distances, semivariances, ".", color="0.72", markersize=size, mew=0, label=label)
    ax.plot(along, curve, color=style.NODES_COLOUR, linewidth=2, label="fitted Matérn")
    ax.plot(apart, means, "o", color=style.ENSEMBLE_COLOUR, label="mean of a bin", clip_on=False)
    ax.set(xlim=edges[[0, -1]], ylim=(0, top), title=_title(model))
    ax.set_ylabel(style.with_unit("half the mean squared difference", model.unit, "²"))
    figure.legend(loc="outside lower center", ncols=3).get_lines()[0].set_markersize(6)
    width = edges[1]
    bars = below.bar(edges[:-1] + width / 2, counts, 0.9 * width, color=style.ENSEMBLE_COLOUR)
    below.bar_label(bars, [f"{count:,}" if count else "" for count in counts], fontsize=7)
    below.set(xlabel="distance (m)", ylabel="pairs", yticks=[], ylim=(0, 1.35 * counts.max() or 1))
    return figure


def _title(model: Model) -> str:
    matern, unit = model.matern, style.symbol(model.unit)
    return (
        f"Deviation {matern.sd:.3g} {unit}, correlation length {matern.correlation_length:,.4g} m, "
        f"nugget {matern.nugget:.3g} {unit}²"
    )
