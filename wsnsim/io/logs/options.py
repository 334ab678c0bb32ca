"""What a user can state about a log, where it should not be inferred."""

from contextlib import suppress
from datetime import date, datetime
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from wsnsim._core.format import as_typed, suggestion
from wsnsim._core.settings import NonNegative, Settings, or_else, refuse, setting
from wsnsim._core.time_text import parse_time
from wsnsim._core.units import TemperatureUnit
from wsnsim.io.tables.headings import ColumnName

FILE = "file"
"""As the column of ids, it means the file's name."""
ORDERS = ("day-first", "month-first", "year-first")
SPANS = {"milliseconds": 1e-3, "seconds": 1, "minutes": 60, "hours": 3600, "days": 86_400}
EPOCHS = {"epoch": 1, "epoch-ms": 1e-3, "epoch-us": 1e-6, "epoch-ns": 1e-9}
NUMERIC_FORMATS = (*SPANS, *EPOCHS, "excel")
"""The formats of times that are plain numbers."""


def _time_format(given: str) -> str:
    if "%" not in given and given not in (*ORDERS, *NUMERIC_FORMATS):
        remedy = suggestion(given, (*ORDERS, *NUMERIC_FORMATS))
        refuse("", f"= {as_typed(given)} is no pattern such as %d/%m/%Y %H:%M; {remedy}")
    return given


def _time_zone(given: str) -> str:
    from wsnsim.io.logs.zones import zone_in  # it loads pandas

    if not zone_in(given):
        refuse("", f"= {as_typed(given)} is no time zone; give one like Europe/Berlin or +02:00")
    return given


def _moment(given: Any) -> Any:
    """Take seconds as the command line spells them, and a date as ISO text, which can be stored."""
    if isinstance(given, date):
        return given.isoformat()
    if isinstance(given, str):
        for read in float, parse_time:
            with suppress(ValueError):
                return read(given)
        try:
            datetime.fromisoformat(given)
        except ValueError:
            return None  # which the type then refuses
    return given


Moment = Annotated[
    NonNegative | str,
    BeforeValidator(_moment),
    or_else('give seconds or "2 days" from the first row, or a time such as 2024-07-01T12:00'),
]
_ColumnNames = Annotated[
    ColumnName | Annotated[list[ColumnName], Field(min_length=1, max_length=7)],
    or_else("give a heading, a column's number from 1, or a list of them"),
]


class LogColumns(Settings):
    """The columns of a log, each by its heading or its number from 1."""

    time: _ColumnNames | None = setting(
        "Time", "The column of the time, or a list of its parts.", unset="inferred", example="time"
    )
    id: ColumnName | None = setting(
        "Sensor",
        "The column of the sensor's id, or `\"file\"` for the file's name.",
        unset="inferred",
        example="sensor",
    )
    value: ColumnName | None = setting(
        "Temperature", "The column of the temperature.", unset="inferred", example=3
    )

    @property
    def time_parts(self) -> list[int | str]:
        """The columns of the time, if they are stated."""
        return self.time if isinstance(self.time, list) else [self.time] if self.time else []


class LogOptions(Settings):
    """How to read a log. Whatever is left out is inferred."""

    columns: LogColumns | None = setting(
        "Columns",
        "The log's columns, by heading or by number from 1.",
        unset="inferred",
        example={"time": 1, "id": 2, "value": 3},
    )
    time_format: Annotated[str, AfterValidator(_time_format)] | None = setting(
        "Time format",
        'A strptime pattern, or a name such as `"day-first"` or `"epoch"`.',
        unset="inferred",
        example="%d/%m/%Y %H:%M",
    )
    time_zone: Annotated[str, AfterValidator(_time_zone)] | None = setting(
        "Time zone",
        "The zone of times that name none: a region, UTC, or an offset such as +02:00. All "
        "dates are then shown in it.",
        example="Europe/Berlin",
    )
    unit: TemperatureUnit | None = setting(
        "Temperature unit",
        "The unit of the log's values, and so of all temperatures.",
        unset="inferred",
        example="degC",
    )
    start: Moment | None = setting(
        "Start",
        "Where reading starts: a date and time, or a time after the first row.",
        unset="the first row",
        example=3600.0,
    )
    end: Moment | None = setting(
        "End",
        "Where reading stops. This time itself is left out.",
        unset="after the last row",
        example=86400.0,
    )
    keep_faults: bool = setting(
        "Keep faulty readings", "Keeps impossible values, spikes and stuck readings.", False
    )
