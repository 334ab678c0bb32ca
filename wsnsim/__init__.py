"""Emulate wireless sensor networks that estimate a temperature field.

The names in `__all__` are the whole public interface. Each is imported when first used, so that
`import wsnsim` is quick.
"""

import importlib
from typing import TYPE_CHECKING, Any

from wsnsim._core.errors import Cancelled, InputError, WsnsimError, WsnsimWarning
from wsnsim._core.monitor import Monitor
from wsnsim._core.version import VERSION as _VERSION

if TYPE_CHECKING:
    from wsnsim.api import (
        animate,
        calibrate,
        check,
        design,
        fit,
        load_model,
        load_plan,
        load_result,
        load_scenario,
        load_sweep,
        map_log,
        new,
        plot,
        predict,
        reproduce,
        run,
        scenarios,
        sweep,
        yardsticks,
    )
    from wsnsim.engine.interface import Message, Node, Protocol, bind, kernel
    from wsnsim.field.sensing.linear_model import LinearModel
    from wsnsim.plotting.axes import draw_error, draw_map
    from wsnsim.results.model import Model
    from wsnsim.results.plan import Plan
    from wsnsim.results.result import Result
    from wsnsim.results.sweeps.sweep import Sweep
    from wsnsim.scenario.loading import Scenario

__version__ = _VERSION
__all__ = [
    "Cancelled",
    "InputError",
    "LinearModel",
    "Message",
    "Model",
    "Monitor",
    "Node",
    "Plan",
    "Protocol",
    "Result",
    "Scenario",
    "Sweep",
    "WsnsimError",
    "WsnsimWarning",
    "animate",
    "bind",
    "calibrate",
    "check",
    "design",
    "draw_error",
    "draw_map",
    "fit",
    "kernel",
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

_HOMES = {
    **dict.fromkeys(["Message", "Node", "Protocol", "bind", "kernel"], "engine.interface"),
    **dict.fromkeys(["draw_error", "draw_map"], "plotting.axes"),
    "LinearModel": "field.sensing.linear_model",
    "Model": "results.model",
    "Plan": "results.plan",
    "Result": "results.result",
    "Sweep": "results.sweeps.sweep",
    "Scenario": "scenario.loading",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'wsnsim' has no attribute {name!r}")
    return getattr(importlib.import_module(f"wsnsim.{_HOMES.get(name, 'api')}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
