"""What is asked of `design`."""

import numbers
from dataclasses import dataclass

from wsnsim._core.errors import InputError
from wsnsim._core.settings import LARGEST, SMALLEST


@dataclass(frozen=True)
class DesignGoal:
    """Just one of the three is asked."""

    sensors: int | None
    target_error: float | None
    evaluate: bool

    def __post_init__(self) -> None:
        sensors, target = self.sensors, self.target_error
        if (sensors is not None) + (target is not None) + bool(self.evaluate) != 1:
            raise InputError("give just one of `sensors`, `target_error` and `evaluate`")
        if isinstance(sensors, bool) or not isinstance(sensors, numbers.Integral | None):
            raise InputError(f"`sensors` = {sensors!r} is not a whole number; give one, as 20")
        is_number = isinstance(target, numbers.Real)
        if target is not None and not (is_number and SMALLEST <= target <= LARGEST):
            raise InputError(f"`target_error` = {target} is not an error; give a number above 0")

    @property
    def stored(self) -> dict[str, object]:
        return {
            "sensors": None if self.sensors is None else int(self.sensors),
            "target_error": None if self.target_error is None else float(self.target_error),
            "evaluate": bool(self.evaluate),
        }
