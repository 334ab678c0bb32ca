"""The variogram of a calibration: how readings differ with distance, beside the fitted curve."""

import numpy as np
from matplotlib.figure import Figure

from wsnsim.plotting import style
from wsnsim.results.model import Model, cloud_of


def variogram_figure(model: Model) -> Figure:
    """Return the fitted curve, over as much of the empirical variogram as the model has."""
    bins, cloud = model.variogram, cloud_of(model)
    reach = 2 * model.matern.correlation_length
    if bins:
        centres = (np.array(bins.distances) // bins.bin_width + 0.5) * bins.bin_width
        reach = centres[-1] + bins.bin_width / 2
    along = np.linspace(0, reach, 300)
    curve = model.matern.semivariance(along)
    top = 1.5 * max(curve.max(), *(bins.semivariances if bins else [0]))

    figure = Figure(figsize=(6.8, 5), layout="constrained")
    axes = figure.subplots(2, sharex=True, height_ratios=(4, 1)) if bins else [figure.subplots()]
    ax, below = axes[0], axes[-1]
    if cloud:
        hidden = np.count_nonzero(cloud.semivariances > top)
        label = "a pair of sensors" + (f" ({hidden:,} are above the top)" if hidden else "")
        size = float(np.clip(120 / np.sqrt(len(cloud.distances) + 1), 0.7, 6))
        ax.plot(*cloud, ".", color="0.72", markersize=size, mew=0, label=label)
    ax.plot(along, curve, color=style.NODES_COLOUR, linewidth=2, label="fitted Matérn")
    if bins:
        colour, means = style.ENSEMBLE_COLOUR, (bins.distances, bins.semivariances)
        ax.plot(*means, "o", color=colour, label="mean of a bin", clip_on=False)
        bars = below.bar(centres, bins.pairs, 0.9 * bins.bin_width, color=colour)
        below.bar_label(bars, fmt="{:,.0f}", fontsize=7)
        below.set(ylabel="pairs", yticks=[], ylim=(0, 1.35 * max(bins.pairs)))
    ax.set(xlim=(0, reach), ylim=(0, top), title=_title(model))
    ax.set_ylabel(style.with_unit("half the mean squared difference", model.unit, "²"))
    below.set_xlabel("distance (m)")
    figure.legend(loc="outside lower center", ncols=3).get_lines()[0].set_markersize(6)
    return figure


def _title(model: Model) -> str:
    matern, unit = model.matern, style.unit_symbol(model.unit)
    return (
        f"Deviation {matern.sd:.3g} {unit}, correlation length {matern.correlation_length:,.4g} m, "
        f"nugget {matern.nugget:.3g} {unit}²"
    )
