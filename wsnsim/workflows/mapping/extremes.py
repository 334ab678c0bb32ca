"""Goes through the maps of every row of a log, without keeping them."""

from typing import NamedTuple

import numpy as np

from wsnsim._core.arrays import Floats, Ints
from wsnsim._core.progress import Progress
from wsnsim.estimation.kriging import Kriging, Mapper
from wsnsim.io.logs.log import Log

TELLING = 7
"""The most rows that `scan` picks."""
_READINGS_AT_ONCE = 4_000_000
_CELLS, _ROWS = 1_000, 250
"""At once, so that they stay in the processor's cache."""


class Scan(NamedTuple):
    """What a thinned log would miss."""

    rows: Ints
    """The first, the last, the most uneven, and those of the least and greatest cell and mean."""
    variance: float
    """The mean of the field's posterior variance, over all cells and rows."""


def scan(kriging: Kriging, cells: Floats, log: Log, times: Floats, progress: Progress) -> Scan:
    """Krige the log at all `times`. The cost is times × cells × sensors."""
    figures, variance = [], 0.0
    size = max(1, _READINGS_AT_ONCE // len(log.ids))
    for first in range(0, len(times), size):
        readings = log.at(times[first : first + size])
        read = ~np.isnan(readings).all(axis=1)
        coefficients = kriging.fit(readings)
        least, most = np.full(len(readings), np.inf), np.full(len(readings), -np.inf)
        sums, squares = np.zeros((2, len(readings)))
        for done in range(0, len(cells), _CELLS):
            mapper = Mapper(kriging, cells[done : done + _CELLS])
            for rows in (slice(k, k + _ROWS) for k in range(0, len(readings), _ROWS)):
                maps = mapper(coefficients[rows])
                least[rows] = np.minimum(least[rows], maps.min(axis=1))
                most[rows] = np.maximum(most[rows], maps.max(axis=1))
                sums[rows] += maps.sum(axis=1)
                squares[rows] += np.einsum("ij,ij->i", maps, maps)
            progress((first + len(readings) * done / len(cells)) / len(times))
        means, order = sums / len(cells), first + np.arange(len(readings))
        spreads = squares / len(cells) - means**2
        figures.append(np.array([order, -order, -least, most, -means, means, spreads])[:, read])
        variance += kriging.mean_variance(~np.isnan(readings[read]), cells).sum()
    table = np.hstack(figures)
    telling = np.unique(table[0, table.argmax(axis=1)]).astype(np.int64)
    return Scan(telling, variance / table.shape[1])
