"""The figure of a survey: what was measured and what was fitted, against a link's length."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

from wsnsim._core.arrays import Floats
from wsnsim.plotting import style
from wsnsim.results.survey import StoredSurvey, Survey

_MOST_POINTS = 6_000


def survey_figure(survey: Survey) -> Figure:
    """Return a panel for the RSSI and one for the delivery, where the survey has each."""
    fit = survey.stored
    panels = [_draw_rssi] * any(each is not None for each in fit.measured.rssi) + [_draw_delivery]
    figure, axes = style.subplots((0.6 + 4.6 * len(panels), 4.0), 1, len(panels), squeeze=False)
    for ax, draw in zip(axes[0], panels, strict=True):
        draw(ax, fit)
        ax.set(xscale="log", xlabel="Length of the link (m)")
        ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        ax.xaxis.set(major_formatter=StrMethodFormatter("{x:,g}"), minor_formatter=NullFormatter())
        style.show_grid(ax)
        ax.legend(loc="upper center", bbox_to_anchor=(0.5, -0.15), ncols=3, markerscale=1.5)
    figure.suptitle(
        f"{fit.links:,} links: exponent {fit.path_loss_exponent:.2f}, shadowing "
        f"{fit.shadowing:.1f} dB, fading {fit.fading:.1f} dB"
    )
    return figure


def _draw_rssi(ax: Axes, fit: StoredSurvey) -> None:
    weakest = _draw_links(ax, fit, fit.measured.rssi, "links that were heard").min()
    lengths, rssi = np.array([(band.length, band.fitted_rssi) for band in fit.by_length]).T
    ax.plot(lengths, rssi, color=style.NODES_COLOUR, label="fit")
    band = rssi - fit.shadowing, rssi + fit.shadowing
    ax.fill_between(lengths, *band, color=style.NODES_COLOUR, alpha=0.2, lw=0, label="± shadowing")
    error = fit.held_out and fit.held_out.rssi_rmse
    ax.set(ylabel="RSSI (dBm)", title="RSSI" + (f": held-out RMSE {error:.1f} dB" if error else ""))
    ax.set_ylim(bottom=max(ax.get_ylim()[0], weakest - 20))


def _draw_delivery(ax: Axes, fit: StoredSurvey) -> None:
    columns = [(band.length, band.delivery, band.fitted_delivery) for band in fit.by_length]
    lengths, measured, fitted = np.array(columns, float).T
    if is_measured := np.isfinite(measured).any():
        _draw_links(ax, fit, fit.measured.delivery, "links")
        ax.plot(lengths, measured, "o", color="black", markersize=4, label="their mean")
    ax.plot(lengths, fitted, color=style.NODES_COLOUR, label="fit")
    title = "Delivery" if is_measured else "Delivery, as the RSSI implies it"
    if fit.held_out and fit.held_out.delivery_rmse is not None:
        title += f": held-out RMSE {fit.held_out.delivery_rmse:.3f}"
    ax.set(ylabel="Share of frames delivered", ylim=(-0.03, 1.03), title=title)


def _draw_links(ax: Axes, fit: StoredSurvey, column: list[float | None], label: str) -> Floats:
    """Draw a sample of the links that have a value, and return those values."""
    values, lengths = np.array(column, float), np.maximum(fit.measured.length, 1)
    shown = np.random.default_rng(0).permutation(np.flatnonzero(np.isfinite(values)))[:_MOST_POINTS]
    size, alpha = (5, 0.25) if len(shown) > 300 else (16, 0.8)
    colour = style.ENSEMBLE_COLOUR
    ax.scatter(lengths[shown], values[shown], size, colour, alpha=alpha, lw=0, label=label)
    return values[shown]
