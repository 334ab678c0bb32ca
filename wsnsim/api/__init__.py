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
from wsnsim.api.running import check, predict, run, yardsticks
from wsnsim.api.studies import design, fit, reproduce, sweep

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
