"""The error of maps at sensors that are held out, on real logs and on made-up floors.

    WSNSIM_DATA=FOLDER python benchmarks/heldout.py [bern] [intel] [cook] [rooms]

A model is learnt from the first half of a log, without the held-out sensors. In the second half
they are kriged from the rest. The splits by id go through `calibrate`. The others fit only the
field, since what is learnt of single places hardly bears on new ones.
"""

import os
import sys
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import shapely
from scipy.ndimage import gaussian_filter

import wsnsim
from wsnsim._core.arrays import Bools, Floats
from wsnsim._core.monitor import Monitor
from wsnsim.estimation.reml import fit_matern
from wsnsim.field.covariates import Covariate
from wsnsim.field.model import FieldModel
from wsnsim.geometry.rooms import Rooms
from wsnsim.io.covariates import CovariateSources
from wsnsim.scenario.build.covariates import gather_covariates, to_covariates
from wsnsim.scenario.build.stored_model import to_field_model
from wsnsim.workflows.observations import ObservationOptions, read_observations

SPLITS = 20
FILES = {
    "bern": ("bern/heatwave_2018.csv", "bern/loggers.csv"),
    "intel": ("intel-lab/temperature_wide.csv", "intel-lab/mote_locs.txt"),
    "cook": ("cook-farm/temperature.csv", "cook-farm/sensors.csv"),
}


def random_splits(sensors: int) -> Iterator[Bools]:
    """Yield which sensors are held out: a quarter, at random."""
    for seed in range(SPLITS):
        yield np.isin(
            np.arange(sensors), np.random.default_rng(seed).permutation(sensors)[: sensors // 4]
        )


def held_out_rmse(model: FieldModel, points: Floats, rows: Floats, held: Bools) -> float:
    """Return the RMSE of the `held` sensors' readings, as kriged from the others'."""
    errors = model.condition(points[~held], rows[:, ~held]).mean(points[held]) - rows[:, held]
    return float(np.sqrt(np.nanmean(errors**2)))


class Network:
    """A real log, cut into a half to learn from and a half to score on."""

    def __init__(self, name: str, covariates: Sequence[str] = ()) -> None:
        self.files = [Path(os.environ["WSNSIM_DATA"], file) for file in FILES[name]]
        options = ObservationOptions(covariates=list(covariates))
        self.observed = read_observations(self.files[0], self.files[1], None, options, Monitor())
        self.ids, self.points = np.array(self.observed.nodes.ids), self.observed.nodes.positions
        times = self.observed.log.row_times
        self.second_times = times[len(times) // 2 :]
        self.half = float(self.second_times[0])
        self.first, self.second = np.split(self.observed.log.at(times), [len(times) // 2])

    def covariates(self, sources: CovariateSources) -> tuple[Covariate, ...]:
        """Return covariates as `calibrate` lays them on this site."""
        projection = self.observed.projection
        return to_covariates(gather_covariates(sources, None, projection, self.points), projection)

    def mean_over_splits(self, covariates: Sequence[Covariate] = (), effort: float = 1) -> float:
        """Return the mean RMSE over the random splits."""
        errors = []
        for held in random_splits(len(self.ids)):
            model = fit_matern(self.points[~held], self.first[:, ~held], effort, covariates)
            errors.append(held_out_rmse(model, self.points, self.second, held))
        return float(np.mean(errors))

    def calibrated(self, held: Bools) -> float:
        """Return the RMSE with the model that `calibrate` learns without the `held` sensors."""
        options = {"exclude": self.ids[held].tolist(), "end": self.half}
        model = wsnsim.calibrate(
            *self.files, covariates=self.observed.options.covariates, **options
        )
        return held_out_rmse(to_field_model(model, "degC"), self.points, self.second, held)


def bern() -> None:
    network = Network("bern", [f"{Path(os.environ['WSNSIM_DATA'], 'bern/rasters')}/"])
    sources, random = network.observed.covariates, np.random.default_rng(0)
    print(f"Bern, no covariates: {network.mean_over_splits():.3f}")
    print(f"Bern, nine rasters: {network.mean_over_splits(network.covariates(sources)):.3f}")
    print(f"  ids that divide by 4: {network.calibrated(network.ids % 4 == 0):.3f}")
    for name, blur in ("white", 0), ("smooth", 10):
        noise = {
            key: replace(each, values=gaussian_filter(random.normal(size=each.values.shape), blur))
            for key, each in sources.rasters.items()
        }
        error = network.mean_over_splits(network.covariates(CovariateSources(rasters=noise)))
        print(f"Bern, nine rasters of {name} noise: {error:.3f}")


def intel() -> None:
    network = Network("intel")
    print(f"Intel lab: {network.mean_over_splits():.3f}")
    print(f"  ids that divide by 4: {network.calibrated(network.ids % 4 == 0):.3f}")


def cook() -> None:
    network = Network("cook")
    listed = pd.read_csv(network.files[1]).id
    for first in range(4):
        held = np.isin(network.ids, listed[first::4])
        model = fit_matern(network.points[~held], network.first[:, ~held])
        error = held_out_rmse(model, network.points, network.second, held)
        print(f"Cook Farm, every fourth sensor from number {first + 1}: {error:.3f}")
    print(f"  random splits: {network.mean_over_splits(effort=0.1):.3f}")


def rooms() -> None:
    """Eight rooms of 6 × 5 m with doorways, 40 sensors, and 200 independent fields."""
    across = [shapely.LineString([(x, 0), (x, 10)]) for x in (6, 12, 18)]
    along = [shapely.LineString([(x + 1, 5), (x + 6, 5)]) for x in (0, 6, 12, 18)]
    floor = Rooms.enclosed_by([*across, *along], shapely.box(0, 0, 24, 10))
    for factor in 1.0, 0.7, 0.3, 0.0:
        truth, figures = FieldModel(20, 1.5, 12, 0.04, rooms=floor, across_walls=factor), []
        for seed, held in enumerate(random_splits(40)):
            random = np.random.default_rng(seed)
            points = random.uniform(0, (24, 10), (40, 2))
            root = np.linalg.cholesky(truth.reading_covariance(points))
            first, second = random.normal(size=(2, 100, 40)) @ root.T
            fits = [
                fit_matern(points[~held], first[:, ~held], rooms=each) for each in (floor, None)
            ]
            errors = [held_out_rmse(fit, points, second, held) for fit in fits]
            figures.append([fits[0].across_walls, *errors])
        fitted, walled, open_plan = np.mean(figures, axis=0)
        print(f"Rooms at {factor}: fitted {fitted:.2f}, RMSE {walled:.3f} against {open_plan:.3f}")


if __name__ == "__main__":
    warnings.simplefilter("ignore", wsnsim.WsnsimWarning)
    jobs = [bern, intel, cook, rooms] if "WSNSIM_DATA" in os.environ else [rooms]
    for job in jobs:
        if job.__name__ in sys.argv[1:] or not sys.argv[1:]:
            job()
