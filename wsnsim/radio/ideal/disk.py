"""The disk radio: all nodes within range hear a message."""

from typing import Annotated, Literal

from pydantic import Field

from wsnsim._core.per_node import ByNode, each
from wsnsim._core.settings import NonNegative
from wsnsim.radio.ideal.base import IdealRadio


class DiskRadio(IdealRadio):
    """How messages travel."""

    kind: Literal["disk"] = Field(default="disk", description="everything within range hears")
    range: Annotated[ByNode, each(NonNegative)] = Field(default=5.0, description="m, inclusive")
