"""Maps of a whole log: each cell's mean and extremes, and its chance of having been outside."""

from collections.abc import Iterator

import numpy as np

from wsnsim._core.alarm import Alarm
from wsnsim._core.arrays import Floats, Ints
from wsnsim._core.monitor import Monitor
from wsnsim._core.time_text import HOUR
from wsnsim.field.intervals import deviation_factor
from wsnsim.field.kriging import Kriging
from wsnsim.io.logs.log import Log
from wsnsim.results.runs.intervals import chance_below
from wsnsim.workflows.mapping.exposure import Timing

_CHUNK_READINGS = 4_000_000
_TILE_CELLS, _TILE_ROWS = 1_000, 250
"""A tile of maps this small stays in the processor's cache."""
_LEAST_DEVIATION = 1e-9


class Envelope:
    """Sums up maps over time, a tile at a time. Its memory is that of a few maps."""

    def __init__(self, cells: int, alarm: Alarm) -> None:
        self.alarm = alarm
        self._sums, self._weights, self._outside = np.zeros((3, cells))
        self._least, self._greatest = np.full(cells, np.inf), np.full(cells, -np.inf)
        self._excesses = np.full((2, cells), -np.inf)
        """How far the estimate has come past the low and the high limit, in its own deviations."""

    def add(self, part: slice, maps: Floats, weights: Floats, deviations: Floats | None) -> None:
        """Take in `maps` of the cells `part`, shape (times, cells). Limits take `deviations`."""
        self._sums[part] += weights @ maps
        self._weights[part] += weights.sum()
        maps = maps.astype(np.float32)
        self._least[part] = np.minimum(self._least[part], maps.min(axis=0))
        self._greatest[part] = np.maximum(self._greatest[part], maps.max(axis=0))
        if deviations is None:
            return
        low, high = self.alarm.limits
        for excesses, limit in zip(self._excesses, (low, high), strict=True):
            if np.isfinite(limit):
                excess = low - maps if limit == low else maps - high
                excess /= deviations
                excesses[part] = np.maximum(excesses[part], worst := excess.max(axis=0))
                if worst.max() > 0:
                    self._outside[part] += weights.astype(np.float32) @ (excess > 0)

    def add_frames(self, maps: Floats, weights: Floats, deviations: Floats) -> None:
        """Take in whole maps. With no weight, they count for the extremes alone."""
        for part in _slices(maps.shape[1], _TILE_CELLS):
            for rows in _slices(len(maps), _TILE_ROWS):
                spread = (
                    deviations[rows, part] + _LEAST_DEVIATION if self.alarm.has_limits else None
                )
                self.add(part, maps[rows, part], weights[rows], spread)

    def to_maps(self, duration: float) -> dict[str, Floats]:
        """Return the maps by their names in `study.MAPS`, for a log of so many seconds."""
        maps = {
            "mean": self._sums / self._weights,
            "least": self._least,
            "greatest": self._greatest,
        }
        if self.alarm.has_limits:
            maps["chance"] = np.minimum(chance_below(self._excesses).sum(axis=0), 1)
            maps["hours"] = self._outside / self._weights * duration / HOUR
        return maps


def scan_log(
    kriging: Kriging, cells: Floats, log: Log, times: Floats, envelope: Envelope, monitor: Monitor
) -> tuple[Ints, float]:
    """Krige each of `times` alone into the `envelope`. The cost is times × cells × sensors.

    Return the extreme rows: the first, the last, the most uneven, and those of the least and
    greatest cell and mean. For snapshots, also return the mean squared deviation of all maps.
    """
    figures, variance, nuggets = [], 0.0, kriging.model.nugget_at(cells)
    all_weights, has_limits = Timing.of(times).weights, envelope.alarm.has_limits
    for chunk in _slices(len(times), max(1, _CHUNK_READINGS // len(log.ids))):
        readings = log.at(times[chunk])
        read = np.flatnonzero(~np.isnan(readings).all(axis=1))
        if not len(read):
            continue
        order, posterior = chunk.start + read, kriging.condition(readings[read])
        weights, blocks = all_weights[order], list(_slices(len(read), _TILE_ROWS))
        if has_limits or not kriging.model.dynamics:
            scales = deviation_factor(posterior)
        # A deviation for each row's own gaps would cost a factor of sensors more than its map.
        present = [np.count_nonzero(~np.isnan(posterior.values[rows]), axis=0) for rows in blocks]
        usual = kriging.condition([np.where(2 * n > n.max(), 0, np.nan) for n in present])
        least, most = np.full(len(read), np.inf), np.full(len(read), -np.inf)
        sums, squares = np.zeros((2, len(read)))
        for part in _slices(len(cells), _TILE_CELLS):
            if has_limits:
                spreads = np.sqrt(usual.std(cells[part]) ** 2 + nuggets[part]) + _LEAST_DEVIATION
            for block, rows in enumerate(blocks):
                maps, deviations = posterior.mean(cells[part], rows), None
                if has_limits:
                    deviations = np.multiply.outer(scales[rows], spreads[block], dtype=np.float32)
                envelope.add(part, maps, weights[rows], deviations)
                least[rows] = np.minimum(least[rows], maps.min(axis=1))
                most[rows] = np.maximum(most[rows], maps.max(axis=1))
                sums[rows] += maps.sum(axis=1)
                squares[rows] += np.einsum("ij,ij->i", maps, maps)
            monitor.checkpoint((chunk.start + len(readings) * part.start / len(cells)) / len(times))
        means = sums / len(cells)
        unevenness = squares / len(cells) - means**2
        figures.append(np.array([order, -order, -least, most, -means, means, unevenness]))
        if not kriging.model.dynamics:
            variance += (posterior.mean_variance(cells) + nuggets.mean()) @ scales**2
    table = np.hstack(figures)
    return np.unique(table[0, table.argmax(axis=1)]).astype(np.int64), variance / table.shape[1]


def _slices(count: int, size: int) -> Iterator[slice]:
    return (slice(first, first + size) for first in range(0, count, size))
