"""Completes a protocol's settings for a network, and asks it for advice."""

from typing import Any

from wsnsim._core.clock import LONGEST
from wsnsim._core.errors import PROTOCOL_NOTE, InputError
from wsnsim._core.format import round_down, round_up
from wsnsim.engine.config import NodeTiming
from wsnsim.engine.interface import NetworkInfo, Protocol
from wsnsim.field.truth import GmrfField
from wsnsim.protocols import BUILT_IN
from wsnsim.scenario.build.problem import Problem
from wsnsim.scenario.schema.config import ScenarioConfig

_SILENT_SENDINGS = 20
_FRESH_SENDINGS = 3
"""A reading never expires in fewer, as gaps that were learnt within a wake window are too short."""
_STALE_CHANGE = 0.25
"""The share of its deviation by which the field may change before a reading can expire."""


def advice(protocol: type[Protocol], method: str, settings: Any, network: NetworkInfo) -> Any:
    """Call one of a protocol's class methods, blaming it for anything but bad input."""
    try:
        return getattr(protocol, method)(settings, network)
    except InputError:
        raise
    except Exception as error:
        error.add_note(f"{PROTOCOL_NOTE} before the run")
        raise


def with_defaults(
    protocol: type[Protocol],
    settings: Any,
    sections: ScenarioConfig,
    timing: NodeTiming,
    problem: Problem,
) -> Any:
    """Give a built-in protocol the defaults of its sensing, radio, faults and field."""
    if not issubclass(protocol, tuple(BUILT_IN.values())):
        return settings
    faults, energy, defaults = sections.faults, sections.energy, problem.protocol_defaults
    if protocol.needs_thermometers and sections.radio.sends_frames:
        defaults = defaults | {"block": "frame"}
    # An estimate that once got through on a poor link would hold its receiver back for good.
    poor_links = problem.topology.prr is not None
    outages = faults.failures or faults.cuts or faults.mean_uptime or energy.battery
    between = max(getattr(settings, "send_every", 1) / timing.rates.min(), energy.wake_period or 0)
    if poor_links or outages:
        defaults = defaults | {"timeout": _rounded(_SILENT_SENDINGS * between)}
    # Where the field stands still, a dead node's last reading is as good as ever.
    if outages and problem.keyframes and "timeout" not in settings.model_fields_set:
        field = sections.field
        stale = field.time_to_change(_STALE_CHANGE) if isinstance(field, GmrfField) else 0
        defaults = defaults | {"expiry": _rounded(max(stale, _FRESH_SENDINGS * between))}
    unset = type(settings).model_fields.keys() - settings.model_fields_set
    return settings.model_copy(update={key: defaults[key] for key in unset & defaults.keys()})


def _rounded(seconds: float) -> float:
    return min(round_up(seconds, 2), LONGEST)


def safe_step(limit: float) -> float:
    """Return half the limit, at which an update cannot overshoot."""
    return round_down(limit / 2, 2)


def with_step(settings: Any, limit: float | None) -> Any:
    """Replace a step of None by the safe one."""
    if limit is None or getattr(settings, "step", 0) is not None:
        return settings
    return settings.model_copy(update={"step": safe_step(limit)})


def step_warning(settings: Any, limit: float | None) -> str | None:
    """Return a warning if the step is past its limit."""
    step = getattr(settings, "step", None)
    if step is None or limit is None or step < limit:
        return None
    return (
        f"protocol.step = {step:g} may diverge: stability is assured only below "
        f"{round_down(limit):g}; {safe_step(limit):g} is safe"
    )
