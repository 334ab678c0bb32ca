"""How often the 95% intervals hold, and how many planted faults are flagged, on real logs.

    WSNSIM_DATA=FOLDER python benchmarks/trust.py [intervals] [suspects]

A model is learnt from the first half of a log, and all figures are from the second.
"""

import itertools
import os
import sys
import warnings

import numpy as np
import pandas as pd
from heldout import Network

import wsnsim
from wsnsim._core.arrays import Floats
from wsnsim.estimation.suspects import find_suspects
from wsnsim.field.kriging import Kriging
from wsnsim.scenario.build.stored_model import to_field_model

DRAWS = 20
NOON = {"bern": 7.5, "intel": 11.0}
"""Hours from the start of each log."""


def intervals(name: str) -> None:
    """Hold out each quarter of the sensors in turn, and map the rest with `at`."""
    network = Network(name)
    heights = {"z": network.points[:, 2]} if network.points.shape[1] > 2 else {}
    table = pd.DataFrame({"id": network.ids, "x": network.points[:, 0], "y": network.points[:, 1]})
    files = network.files[0], table.assign(**heights)
    everywhere = wsnsim.calibrate(*files, end=network.half)
    spread = np.nanstd(network.second, axis=1)
    for kind in "new", "piloted":
        inside, squares = np.full((2, *network.second.shape), np.nan)
        for held in (np.arange(len(table)) % 4 == k for k in range(4)):
            exclude = network.ids[held].tolist()
            model = everywhere
            if kind == "new":
                model = wsnsim.calibrate(*files, end=network.half, exclude=exclude)
            options = {"exclude": exclude, "start": network.half, "at": files[1][held]}
            data = wsnsim.map_log(*files, model=model, cell=np.ptp(table.x) / 4, **options).data
            rows = np.searchsorted(network.second_times, network.half + data.time.values)
            cells, read = np.ix_(rows, held), network.second[np.ix_(rows, held)]
            is_in = (data.probe_lower.values <= read) & (read <= data.probe_upper.values)
            inside[cells] = np.where(np.isnan(read), np.nan, is_in)
            squares[cells] = (data.probe_estimate.values - read) ** 2
        misses = np.nanmean(squares, axis=1)
        shares = [np.nanmean(inside[by >= np.nanquantile(by, 0.8)]) for by in (misses, spread)]
        print(
            f"{name}, {kind} places: {np.nanmean(inside):.1%} inside; {shares[0]:.1%} in the fifth "
            f"of rows with the largest errors, and {shares[1]:.1%} in the most uneven fifth"
        )


def plant(kind: str, hours: Floats, sensors: int, random: np.random.Generator) -> Floats:
    """Return faults in a tenth of the sensors. `hours` count from noon."""
    faults = np.zeros((len(hours), sensors))
    for column in faults.T[: sensors // 10]:
        onset, sign = random.integers(len(hours) // 2), random.choice([-1, 1])
        if kind == "bias":
            column[onset:] = sign * random.uniform(1.5, 3)
        elif kind == "drift":
            column[onset:] = sign * np.linspace(0, 3, len(hours) - onset)
        elif kind == "sun":
            column[:] = random.uniform(2, 4) * (2 * np.cos(hours * np.pi / 12) - 1).clip(min=0)
        elif kind == "spikes":
            sizes = random.choice([-1, 1], len(hours)) * random.uniform(3, 6, len(hours))
            column[:] = np.where(random.random(len(hours)) < 0.02, sizes, 0)
    return faults[:, random.permutation(sensors)]


def suspects(name: str) -> None:
    """Count the flagged among readings that are off by 1.5 °C, and among healthy sensors'."""
    network = Network(name)
    model = wsnsim.calibrate(*network.files, end=network.half)
    kriging, times = Kriging(to_field_model(model, "degC"), network.points), network.second_times
    read, random = ~np.isnan(network.second), np.random.default_rng(0)
    for pilot, kind in itertools.product((True, False), ("none", "bias", "drift", "sun", "spikes")):
        caught, false = [], []
        for _ in range(1 if kind == "none" else DRAWS):
            faults = plant(kind, times / 3600 - NOON[name], len(network.ids), random)
            if not pilot:
                faults[: len(times) // 3] = 0  # the log is its own history
            flags = np.zeros(faults.shape, bool)
            for each in find_suspects(kriging, times, network.second + faults, "degC", pilot=pilot):
                flags[(each.start <= times) & (times <= each.end), each.sensor] = True
            caught.extend(flags[read & (np.abs(faults) >= 1.5)])
            false.extend(flags[read & ~faults.any(axis=0)])
        found = f"{np.mean(caught):.1%} caught, " if caught else ""
        print(f"{name}, {pilot=}, {kind}: {found}{np.mean(false):.2%} false alarms")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for job in [suspects, intervals] if "WSNSIM_DATA" in os.environ else []:
        if job.__name__ in sys.argv[1:] or not sys.argv[1:]:
            for name in NOON:
                job(name)
