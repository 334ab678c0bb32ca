"""Holding a fit against its survey: the nodes that took no part, and the error on unseen links."""

from collections.abc import Iterator, Sequence

import numpy as np

from wsnsim._core.arrays import Bools, Floats, NodeId, rms
from wsnsim._core.format import listed
from wsnsim._core.monitor import Monitor
from wsnsim.radio.propagation.fitting import Figures, Measurements, Prior, fit_propagation
from wsnsim.results.survey import Band, Score
from wsnsim.workflows.surveys.links import TriedLinks

_FOLDS, _BANDS = 5, 24
_GOOD, _BAD = 0.9, 0.5
_TOO_QUIET = 7.0
"""A working node that should have so many links has none less than one time in 1,000."""


def without_absent_nodes(
    tried: TriedLinks, ids: Sequence[NodeId], prior: Prior, monitor: Monitor
) -> TriedLinks:
    """Leave out a node that is never heard, or never hears, unless its place explains that."""
    links, ends = tried.measurements, tried.ends
    assert ends is not None
    quiet = np.array([~np.isin(end, end[links.heard]) for end in ends])
    if not quiet.any():
        return tried
    expected = fit_propagation(links.take(~(quiet[0] | quiet[1])), prior).delivery(links)
    absent = quiet & np.array([np.bincount(end, expected)[end] > _TOO_QUIET for end in ends])
    for end, dropped, fault in zip(ends, absent, ("was heard from", "was heard by"), strict=True):
        if names := [ids[row] for row in np.unique(end[dropped])]:
            monitor.warn(
                f"nothing {fault} {listed(names, 5)}, in spite of near neighbours; that is taken "
                "for a fault, and those links are left out"
            )
    kept = ~(absent[0] | absent[1])
    return TriedLinks(links.take(kept), ends[:, kept])


def cross_validate(tried: TriedLinks, prior: Prior, monitor: Monitor) -> Score | None:
    """Score each link by a fit that has not seen its sender. None if too few were heard."""
    links = tried.measurements
    level = links.censoring_level(prior.threshold)
    delivery, rssi, mean = np.full((3, len(links.lengths)), np.nan)
    for fold, (learning, held_out) in enumerate(_folds(tried)):
        monitor.checkpoint(fold / _FOLDS)
        if (learnt := links.take(learning)).heard.sum() >= 2:
            figures, unseen = fit_propagation(learnt, prior), links.take(held_out)
            delivery[held_out] = figures.delivery(unseen)
            rssi[held_out] = figures.rssi_above(unseen, min(level, 0))
            mean[held_out] = _mean(learnt.delivery)
    if np.isnan(rssi).all():
        return None
    if np.isnan(links.delivery[links.heard]).all():  # silence alone is no measure of delivery
        delivery[:] = mean[:] = np.nan
    return Score(
        delivery_rmse=_rms(delivery - links.delivery),
        baseline_rmse=_rms(mean - links.delivery),
        called_good=int((delivery > _GOOD).sum()),
        falsely_good=int(((delivery > _GOOD) & (links.delivery < _BAD)).sum()),
        rssi_rmse=_rms((rssi - links.rssi)[links.rssi > level]),
    )


def _folds(tried: TriedLinks) -> Iterator[tuple[Bools, Bools]]:
    """Yield the links to learn from, and those to score."""
    count = len(tried.measurements.lengths)
    if tried.ends is None:  # the rows of a walk are alike from one to the next
        folds = np.tile(np.arange(count) * _FOLDS // count, (2, 1))
    else:
        order = np.random.default_rng(0).permutation(tried.ends.max() + 1)
        # The hub of a star is in every link, and so must be in every fit.
        is_hub = np.bincount(tried.ends.ravel()) > count / 2 + 1
        folds = np.where(is_hub[tried.ends], -1, order[tried.ends] % _FOLDS)
        folds[0] = np.where(folds[0] < 0, folds[1], folds[0])
    for fold in range(_FOLDS):
        if (folds[0] == fold).any():
            yield (folds != fold).all(axis=0), folds[0] == fold


def by_length(links: Measurements, figures: Figures) -> list[Band]:
    """Return the measured and the fitted means, in bands of length."""
    logs = np.log(np.maximum(links.lengths, 1))
    band = np.digitize(logs, np.linspace(logs.min(), logs.max(), _BANDS + 1)[1:-1])
    has_delivery = np.isfinite(links.delivery[links.heard]).any()
    return [
        Band(
            length=round(float(np.exp(logs[band == k].mean())), 2),
            links=len(each.lengths),
            delivery=_rounded(_mean(each.delivery)) if has_delivery else None,
            fitted_delivery=round(float(figures.delivery(each).mean()), 4),
            fitted_rssi=round(float(figures.rssi(each).mean()), 2),
        )
        for k in np.unique(band)
        if (each := links.take(band == k))
    ]


def _mean(values: Floats) -> float:
    return float(np.nanmean(values)) if np.isfinite(values).any() else np.nan


def _rms(errors: Floats) -> float | None:
    return _rounded(rms(errors))


def _rounded(value: float) -> float | None:
    return None if np.isnan(value) else round(float(value), 4)
