"""The figure of a fit, after the paper's Figure 3."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from wsnsim._core.format import counted, shortened
from wsnsim.plotting import style
from wsnsim.plotting.figures.panels import name_terms, show_graph
from wsnsim.results.fit import Fit


def fit_figure(fit: Fit) -> Figure:
    """Draw the network, the residual norm over the updates, the residuals and the coefficients."""
    weights = np.array(fit.summary["node_weights"])
    figure = Figure(figsize=(9, 7), layout="constrained")
    network, convergence, residuals, coefficients = figure.subplots(2, 2).flat
    show_graph(network, np.column_stack(np.triu_indices(len(weights), 1)), weights)
    _show_convergence(convergence, fit)
    _show_residuals(residuals, fit)
    _show_coefficients(coefficients, fit)
    return figure


def _show_convergence(ax: Axes, fit: Fit) -> None:
    table, colour = fit.convergence, style.ENSEMBLE_COLOUR
    ax.plot(
        table.mean_residual_norm,
        color=colour,
        label=f"SGN, mean of {counted(fit.summary['runs'], 'run')}",
    )
    least, greatest = table.least_residual_norm, table.greatest_residual_norm
    ax.fill_between(
        table.index, least, greatest, color=colour, alpha=0.25, linewidth=0, label="their range"
    )
    ax.axhline(
        fit.summary["gls_residual_norm"], color=style.NODES_COLOUR, linestyle="--", label="GLS"
    )
    ax.set(xlabel="updates a node", title="Residual norm", xlim=(0, table.index[-1]))
    ax.set_ylabel(
        f"‖y − Xŵ‖, in units of {shortened(fit.summary['response'], 24)}", parse_math=False
    )
    ax.legend()


def _show_residuals(ax: Axes, fit: Fit) -> None:
    table = fit.residuals
    size = float(np.clip(120 / np.sqrt(len(table)), 1.2, 5))
    for name, colour, scale in (
        ("gls", style.NODES_COLOUR, 1.5),
        ("sgn", style.ENSEMBLE_COLOUR, 0.8),
    ):
        ax.plot(
            table[name],
            "o",
            color=colour,
            markersize=scale * size,
            markeredgewidth=0,
            label=name.upper(),
        )
    ax.axhline(0, color="black", linewidth=0.8)
    ax.set(xlabel="line of the table", title="Residuals")
    ax.set_ylabel(f"{shortened(fit.summary['response'], 24)} − fit", parse_math=False)
    ax.legend(markerscale=4 / size)


def _show_coefficients(ax: Axes, fit: Fit) -> None:
    """Terms have units of their own, so each is drawn against the width of its interval."""
    table = fit.coefficients
    half = (table.gls_high - table.gls).where(lambda width: width > 0)
    level = f"GLS's {100 * fit.summary['level']:g}% interval"
    ax.axhspan(-1, 1, color=style.NODES_COLOUR, alpha=0.15, linewidth=0, label=level)
    ax.axhline(0, color=style.NODES_COLOUR, linestyle="--")
    ax.plot(
        ((table.sgn - table.gls) / half).to_numpy(), "o", color=style.ENSEMBLE_COLOUR, label="SGN"
    )
    name_terms(ax, table.index.tolist())
    ax.set(ylabel="SGN − GLS, in half intervals", title="Coefficients")
    low, high = ax.get_ylim()
    ax.set_ylim(low, high + 0.15 * (high - low))
    ax.legend(loc="upper center", ncols=2)
