"""A function for each command. The heavy floors are imported only by those that need them."""

from wsnsim.api.drawing import animate, plot
from wsnsim.api.logs import calibrate, map_log
from wsnsim.api.opening import (
    load_model,
    load_plan,
    load_result,
    load_scenario,
    load_sweep,
    new,
    scenarios,
)
from wsnsim.api.prediction import predict, yardsticks
from wsnsim.api.regression import fit
from wsnsim.api.running import check, run
from wsnsim.api.studies import design
from wsnsim.api.sweeps import reproduce, sweep

__all__ = [
    "animate",
    "calibrate",
    "check",
    "design",
    "fit",
    "load_model",
    "load_plan",
    "load_result",
    "load_scenario",
    "load_sweep",
    "map_log",
    "new",
    "plot",
    "predict",
    "reproduce",
    "run",
    "scenarios",
    "sweep",
    "yardsticks",
]
