"""Emulate wireless sensor networks that estimate a temperature field.

The names in `__all__` are the whole public interface. Each is imported when first used, so that
`import wsnsim` is quick.
"""

import importlib
from typing import TYPE_CHECKING, Any

from wsnsim._core.version import VERSION as _VERSION

if TYPE_CHECKING:
    from wsnsim._core.errors import Cancelled, InputError, WsnsimError, WsnsimWarning
    from wsnsim._core.monitor import Monitor
    from wsnsim.api.drawing import animate, plot
    from wsnsim.api.experiments import fit, reproduce, sweep
    from wsnsim.api.logs import calibrate, map_log
    from wsnsim.api.opening import (
        load_model,
        load_plan,
        load_result,
        load_scenario,
        load_survey,
        load_sweep,
        new,
        scenarios,
    )
    from wsnsim.api.planning import design
    from wsnsim.api.running import check, predict, run, yardsticks
    from wsnsim.api.surveying import survey
    from wsnsim.app import serve
    from wsnsim.engine.interface import Message, Node, Protocol, bind, kernel
    from wsnsim.field.sensing.linear_model import LinearModel
    from wsnsim.plotting.figures.axes import draw_error, draw_map
    from wsnsim.results.model import Model
    from wsnsim.results.plan import Plan
    from wsnsim.results.result import Result
    from wsnsim.results.survey import Survey
    from wsnsim.results.sweeps.sweep import Sweep
    from wsnsim.scenario.loading import Scenario

_NAMES = {
    "_core.errors": "Cancelled InputError WsnsimError WsnsimWarning",
    "_core.monitor": "Monitor",
    "api.drawing": "animate plot",
    "api.logs": "calibrate map_log",
    "api.opening": (
        "load_model load_plan load_result load_scenario load_survey load_sweep new scenarios"
    ),
    "api.running": "check predict run yardsticks",
    "api.planning": "design",
    "api.surveying": "survey",
    "api.experiments": "fit reproduce sweep",
    "app": "serve",
    "engine.interface": "Message Node Protocol bind kernel",
    "field.sensing.linear_model": "LinearModel",
    "plotting.figures.axes": "draw_error draw_map",
    "results.model": "Model",
    "results.plan": "Plan",
    "results.result": "Result",
    "results.survey": "Survey",
    "results.sweeps.sweep": "Sweep",
    "scenario.loading": "Scenario",
}
_MODULES = {name: module for module, names in _NAMES.items() for name in names.split()}

__version__ = _VERSION
__all__ = sorted(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'wsnsim' has no attribute {name!r}")
    return getattr(importlib.import_module(f"wsnsim.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
