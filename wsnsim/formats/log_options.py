"""What a user can state about a log, where it should not be inferred."""

from contextlib import suppress
from datetime import date, datetime
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, WrapValidator

from wsnsim.base.settings import NonNegative, Settings, or_else
from wsnsim.formats.headings import ColumnName


def _moment(given: Any) -> Any:
    """Take seconds as the command line spells them, and a date as ISO text, which can be stored."""
    if isinstance(given, date):
        return given.isoformat()
    if isinstance(given, str):
        with suppress(ValueError):
            return float(given)
        datetime.fromisoformat(given)
    return given


Moment = Annotated[
    NonNegative | str,
    BeforeValidator(_moment),
    WrapValidator(or_else("give seconds from the first row, or a time such as 2024-07-01T12:00")),
]
_ColumnNames = Annotated[
    ColumnName | Annotated[list[ColumnName], Field(min_length=1, max_length=7)],
    WrapValidator(or_else("give a heading, a column's number from 1, or a list of them")),
]


class LogColumns(Settings):
    """The columns of a log, each by its heading or its number from 1."""

    time: _ColumnNames | None = Field(
        None, description="The time, or a list of its parts.", examples=["time"]
    )
    id: ColumnName | None = Field(None, description="The sensor's id.", examples=["sensor"])
    value: ColumnName | None = Field(None, description="The temperature.", examples=[3])


class LogOptions(Settings):
    """How to read a log. Whatever is left out is inferred."""

    columns: LogColumns | None = Field(
        None,
        description="The columns of the time, id and value, by heading or by number from 1.",
        examples=[{"time": 1, "id": 2, "value": 3}],
    )
    time_format: str | None = Field(
        None,
        description="A strptime pattern, or day-first, month-first, epoch, epoch-ms, seconds, ...",
        examples=["%d/%m/%Y %H:%M"],
    )
    unit: Literal["degC", "degF", "K"] | None = Field(
        None, description="The unit of the file's values.", examples=["degC"]
    )
    start: Moment | None = Field(
        None,
        description="Read from this time: seconds after the first row, or a date and time.",
        examples=[3600.0],
    )
    end: Moment | None = Field(
        None, description="Read up to, but not at, this time.", examples=[86400.0]
    )
    keep_faults: bool = Field(
        False, description="Keep impossible values, spikes and stuck readings."
    )
