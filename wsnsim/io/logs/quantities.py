"""Tells temperatures from a log's other quantities, by their headings or by a column of names."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from wsnsim._core.errors import InputError
from wsnsim._core.format import counted, listed
from wsnsim.io.tables.fast_csv import ParsedRows
from wsnsim.io.tables.headings import best_matches, headed, words
from wsnsim.io.tables.table import Table
from wsnsim.io.units import units_in

_TEMPERATURE = (
    r"temp[cfk]?|(luft)?temperatur[ea]?|température|temperatuur|tmp|celsius|fahrenheit|kelvin"
)
_PLAIN = rf"{_TEMPERATURE}|value|reading|wert|air|ambient|t|in|deg|degrees?|(deg|[ºoø])?[cfk]|â"
"""â and ø are what a wrong encoding makes of °."""
VALUES = (
    rf"(.* )?({_TEMPERATURE})( .*)?",
    r"(t|ta|tair|(.* )?deg ?[cfk])( [a-z]+)?",
    r"(.* )?(value|reading|measurement|wert|messwert|valeur|valor)( .*)?",
)
_COUNTER = r"index|seq(uence)?|entry|row|record|(entry|row|record|reading|sample|message) ?id"
_OTHERS = (
    r"(.* )?(humidity|hum|rh|\w*feuchte|\w*feuchtigkeit|humidité|pressure|hpa|dew ?(point|pt)|"
    r"batt(ery|v)?|volt(s|age)?|rssi|lqi|snr|lux|co2|latitude|longitude|elevation|altitude)"
    r"( .*)?|light|lat|lon|"
    rf"{_COUNTER}|no|nr|id|unnamed \d+|status|flag|quality|units?|"
    r"notes?|comments?|events?|epoch|seconds|(.* )?(time|timestamp|elapsed)( .*)?|"
)
"""Other quantities, counts of the rows, and a blank."""
counts_rows = headed(_COUNTER)
heads_quantities = headed(r"(variable|parameter|quantity|metric|measurand)( (name|id|code))?")
"""The heading of a column that names what each row measures."""
_MOST_QUANTITIES = 200
_MAYBE_QUANTITY = r"field|measurement|(.* )?(type|class|kind|key|name|property|element|units?)"


def says_temperature(heading: str) -> bool:
    """Say whether a heading says "temperature", and not whose."""
    said = words(re.sub(r"\([^()]*\)", "", heading))
    if len(heading) == 1 or set(said) <= {"air", "ambient", "in"}:
        return False  # as likely the name of a sensor
    return all(re.fullmatch(_PLAIN, word) for word in said)


def is_other(heading: str) -> bool:
    """Say whether a heading is that of another quantity, or of a count of the rows."""
    return "%" in heading or headed(_OTHERS)(heading)


def names_quantities(heading: str, cells: Sequence[str], declared: str | None) -> bool:
    """Say whether a column has "temperature" among the names of quantities, and not of sensors."""
    names = list(set(cells))
    temperatures = [names[k] for k in best_matches(names, VALUES[:1])]
    rest = [name for name in names if name not in temperatures]
    is_headed = heading == declared or heads_quantities(heading)
    is_mixed = any(map(is_other, rest)) or (bool(rest) and is_headed)
    return is_mixed and any(map(says_temperature, temperatures))


def quantity_column(
    table: Table, rows: ParsedRows, columns: Sequence[int], declared: str | None
) -> int | None:
    """Find among `columns` the one that names what each row measures. A dialect may declare it.

    All rows count, as a database gives one quantity after another.
    """
    for column in columns:
        heading = table.headings[column]
        names = [name for name in dict.fromkeys(rows.texts(column).labels) if name]
        if heading == declared and names != ["value"]:
            return column
        if len(names) <= _MOST_QUANTITIES:
            temperatures = _temperatures_among(names)
            rest = [name for name in names if name not in temperatures]
            is_headed = headed(_MAYBE_QUANTITY)(heading)
            if names_quantities(heading, names, declared) or (
                is_headed and temperatures and any(map(is_other, rest))
            ):
                return column
    return None


def _temperatures_among(names: list[str]) -> list[str]:
    named = [names[k] for k in best_matches(names, VALUES[:2])]
    return named or [name for name in names if len(name) <= 5 and units_in([name])]


def keep_temperatures(
    rows: ParsedRows, column: int, heading: str, warnings: list[str]
) -> ParsedRows:
    """Return the rows that `column` names as temperatures."""
    codes, labels = rows.texts(column)
    names = [name for name in dict.fromkeys(labels) if name]
    temperatures = _temperatures_among(names)
    if len(names) < 2 and (temperatures or not any(map(is_other, names))):
        return rows
    temperatures = list(filter(says_temperature, temperatures)) or temperatures
    if len(temperatures) != 1:
        raise InputError(
            f"{heading} names {'several temperatures' if temperatures else 'no temperature'} "
            f"({listed(temperatures or names)}); keep only the rows of the one to be used"
        )
    kept = np.array([label == temperatures[0] for label in labels])[codes]
    names.remove(temperatures[0])
    warnings.append(
        f"left out {counted((~kept).sum(), 'row')} of "
        f"{listed(names)}, and kept those of {temperatures[0]}"
    )
    return replace(rows, table=rows.table[kept])
