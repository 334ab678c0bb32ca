"""The warehouse's plans against the smallest regular 3-D grids that detect as much.

python benchmarks/detection.py [PICTURE]

A grid has any counts of columns and rows, at any of the permitted heights, and any offset. It need
not keep to the mounts, and is excused the requirements on error and batteries. Grids are chosen on
one sample of excursions. Both layouts are then scored on another, and in runs on new seeds.
"""

import itertools
import sys
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import wsnsim
from wsnsim.placement.objectives.detection import Excursions
from wsnsim.plotting import style
from wsnsim.results.runs.excursions import in_time_by_node
from wsnsim.scenario.loading import load
from wsnsim.workflows.planning.build.problem import build_design_problem
from wsnsim.workflows.planning.detection import sample_excursions
from wsnsim.workflows.planning.problem import DesignGoal

CASES: dict[str, dict[str, Any]] = {
    "Detection alone": {"design.error": None, "design.robust": False},
    "As bundled, after one failure": {},
}
STEP, OFFSETS, MOST_SENSORS = 0.5, 8, 200
SEEDS = range(900_001, 900_007)
PROBLEM = build_design_problem(load("warehouse", {"design.effort": 2}), DesignGoal(1, None, False))
SECTIONS = PROBLEM.scenario.sections
SIDES, HEIGHTS = PROBLEM.environment.site.bounds[2:], np.array(SECTIONS.design.heights)


class Grid(NamedTuple):
    """Indices along the axes of a fine lattice."""

    columns: np.ndarray
    rows: np.ndarray
    levels: tuple[int, ...]

    @property
    def points(self) -> np.ndarray:
        axes = STEP * self.columns, STEP * self.rows, HEIGHTS[[*self.levels]]
        return np.array([*itertools.product(*axes)])


def detection(chances: np.ndarray, robust: bool, weights: Any = 1.0) -> float:
    """Return the share detected by sensors with these `chances`, or the least without any one."""
    logs = np.log(np.maximum(1 - chances, 1e-9))
    missed = np.exp(logs.sum(axis=1, keepdims=True) - robust * logs)
    return float(1 - (missed.T * weights).mean(axis=1).max())


def lines(side: float, count: int) -> list[np.ndarray]:
    """Return evenly spaced lines across a side: at each offset, and from wall to wall."""
    spaced = [(np.arange(count) + share) * side / count for share in np.linspace(0, 1, OFFSETS + 1)]
    return [np.rint(each / STEP).astype(int) for each in (*spaced, np.linspace(0, side, count))]


def grids(sensors: int) -> Iterator[Grid]:
    """Yield all grids of so many sensors."""
    for layers, across in itertools.product(range(1, len(HEIGHTS) + 1), range(1, sensors + 1)):
        if not sensors % (layers * across):
            axes = lines(SIDES[0], across), lines(SIDES[1], sensors // (layers * across))
            levels = itertools.combinations(range(len(HEIGHTS)), layers)
            yield from itertools.starmap(Grid, itertools.product(*axes, levels))


def smallest_grid(sample: Excursions, period: float, least: float, robust: bool) -> Grid:
    """Return the best of the grids with the fewest sensors that detect the share `least`."""
    shape = (*(round(side / STEP) + 1 for side in SIDES), len(HEIGHTS))
    lattice = Grid(np.arange(shape[0]), np.arange(shape[1]), tuple(range(shape[2])))
    chances = sample.chances(lattice.points, period).T.reshape(*shape, -1).astype("f4", order="C")
    logs, weights = np.log(np.maximum(1 - chances, 1e-9)), sample.weights / len(sample)

    def score(grid: Grid) -> float:
        at = np.ix_(*grid)
        intact = 1 - np.exp(logs[at].reshape(-1, len(sample)).sum(axis=0)) @ weights
        if not robust or intact < least:
            return intact
        return detection(chances[at].reshape(-1, len(sample)).T, robust, sample.weights)

    best = (max(grids(sensors), key=score) for sensors in range(1, MOST_SENSORS))
    return next(grid for grid in best if score(grid) >= least)


def in_runs(points: np.ndarray, period: float, robust: bool, folder: Path) -> str:
    """Return the detection and the error in runs, on the scenario's radio and with its base."""
    nodes = pd.DataFrame([SECTIONS.design.base.model_dump().values(), *points], columns=[*"xyz"])
    nodes.assign(role=["base"] + ["sensor"] * len(points)).to_csv(
        folder / "n.csv", index_label="id"
    )
    keys = {"nodes.file": str(folder / "n.csv"), "timing.processing": period}
    keys |= {"record.every": "2 h", "record.frames": 2}
    runs = [wsnsim.run("warehouse", overrides=keys | {"seed": seed}) for seed in SEEDS]
    in_time = np.vstack([in_time_by_node(run.data) for run in runs]).astype(float)
    error = np.sqrt(np.mean([run.summary["mean_rmse"] ** 2 for run in runs]))
    return (
        f"{detection(in_time, robust):.1%} of {len(in_time)} in runs, with an RMSE of {error:.2f}"
    )


def draw(layouts: dict[str, np.ndarray], picture: str) -> None:
    """Draw layouts from above, two to a row, with a colour for each height."""
    walls, rows = PROBLEM.environment.walls[0].geoms, len(layouts) // 2
    with style.house_style():
        figure, axes = style.subplots((7.6, 2.6 * rows + 0.4), rows, 2, sharex=True, sharey=True)
        colours = style.PALETTES["sequential"](np.linspace(0, 0.95, len(HEIGHTS)))
        for ax, (title, points) in zip(axes.flat, layouts.items(), strict=True):
            for wall in walls:
                ax.plot(*wall.xy, color="0.8", zorder=1)
            for source in SECTIONS.field.sources:
                kind = "door" if source.peak < 20 else "heater" if source.z < 9 else "rooflight"
                colour = "#b5d8f2" if kind == "door" else "#f4b8a8"
                ax.scatter(source.x, source.y, 900, colour, zorder=0)
                ax.annotate(kind, (min(source.x, 55), source.y + 5.5), ha="center", color="0.3")
            for rank, (height, colour) in enumerate(zip(HEIGHTS, colours, strict=True)):
                look = {"color": colour, "ec": "black", "lw": 0.4, "clip_on": False, "zorder": 3}
                at = points[points[:, 2] == height, :2]
                ax.scatter(*at.T, 70 - 17 * rank, label=f"{height:g} m up", **look)
            ax.set(title=title, xlim=(0, SIDES[0]), ylim=(0, SIDES[1]), aspect="equal")
            ax.set(xlabel="x (m)", ylabel="y (m)")
            ax.label_outer()
        figure.legend(*ax.get_legend_handles_labels(), loc="outside lower center", ncols=4)
        figure.savefig(picture, dpi=130)


def main(folder: Path) -> None:
    learning, unseen = sample_excursions(PROBLEM, 101), sample_excursions(PROBLEM, 102)
    layouts = {}
    for name, keys in CASES.items():
        plan, robust = wsnsim.design("warehouse", overrides=keys), "design.robust" not in keys
        planned = plan.nodes[plan.nodes.role == "sensor"][[*"xyz"]].to_numpy()
        period = plan.summary["settings"].get("timing.processing", SECTIONS.timing.processing.mean)
        least = detection(learning.chances(planned, period), robust, learning.weights)
        grid = smallest_grid(learning, period, least, robust)
        saved = 1 - len(planned) / len(grid.points)
        print(f"{name}, every {period:g} s: {saved:.0%} fewer; passed: {plan.summary['passed']}")
        shape = " × ".join(str(len(axis)) for axis in grid)
        for kind, points in ("plan", planned), (f"{shape} grid", grid.points):
            share = detection(unseen.chances(points, period), robust, unseen.weights)
            measured = in_runs(points, period, robust, folder)
            print(f"  {kind}: {len(points)} sensors, {share:.1%} of the sample, {measured}")
            layouts[f"{name}\n{kind}: {len(points)} sensors detect {share:.0%}"] = points
    if len(sys.argv) > 1:
        draw(layouts, sys.argv[1])


if __name__ == "__main__":
    warnings.simplefilter("ignore", wsnsim.WsnsimWarning)
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
