"""A field for one number."""

import math

from nicegui import ui

from wsnsim._core.errors import InputError
from wsnsim.app.forms.text import number_of


class NumberInput(ui.input):
    """Takes a decimal point or a decimal comma. A browser's own number field may read 2,5 as 25."""

    def __init__(self, label: str, number: float | None = None) -> None:
        super().__init__(label)
        self.props("dense outlined inputmode=decimal hide-bottom-space")
        self.number = number

    @property
    def number(self) -> float | None:
        """What the field holds, or None if that is not a finite number."""
        number = number_of(self.value or "")
        return number if number is not None and math.isfinite(number) else None

    @number.setter
    def number(self, number: float | None) -> None:
        self.value = "" if number is None else f"{number + 0.0:.12g}"

    def read(self) -> float | None:
        """Return the number, or None for a blank, and refuse any other text."""
        if self.number is None and (text := (self.value or "").strip()):
            raise InputError(f'"{self.label}" is "{text}"; give a number, such as 2.5')
        return self.number
