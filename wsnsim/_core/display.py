"""Lets results show themselves in a notebook, without their knowing the floor that draws them."""

from collections.abc import Callable
from typing import ClassVar


class Displayed:
    """What a notebook shows as HTML. The package's root supplies `_as_html`, on import."""

    _as_html: ClassVar[Callable[[object], str | None]]

    def _repr_html_(self) -> str | None:
        return Displayed._as_html(self)
