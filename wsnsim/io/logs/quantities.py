"""Tells temperatures from a log's other quantities, by their headings or by a column of names."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from wsnsim._core.errors import InputError
from wsnsim._core.format import counted, listed
from wsnsim.io.tables.fast_csv import ParsedRows
from wsnsim.io.tables.headings import best_matches, words
from wsnsim.io.units import units_in

_HEAT = r"temp[cfk]?|(luft)?temperatur[ea]?|température|temperatuur|tmp|celsius|fahrenheit|kelvin"
_PLAIN = rf"{_HEAT}|value|reading|wert|air|ambient|t|in|deg|degrees?|(deg|[ºoø])?[cfk]|â"
"""â and ø are what a wrong encoding makes of °."""
VALUES = (
    rf"(.* )?({_HEAT})( .*)?",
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
_MOST_QUANTITIES = 200
_QUANTITY = r"(variable|parameter|quantity|metric|measurand)( (name|id|code))?"
_MAYBE_QUANTITY = r"field|measurement|(.* )?(type|class|kind|key|name|property|element|units?)"


def says_temperature(heading: str) -> bool:
    """Say whether a heading says "temperature", and not whose."""
    said = words(re.sub(r"\([^()]*\)", "", heading))
    if len(heading) == 1 or set(said) <= {"air", "ambient", "in"}:
        return False  # as likely the name of a sensor
    return all(re.fullmatch(_PLAIN, word) for word in said)


def is_other(heading: str) -> bool:
    """Say whether a heading is that of another quantity, or of a count of the rows."""
    return "%" in heading or bool(best_matches([heading], [_OTHERS]))


def counts_rows(heading: str) -> bool:
    """Say whether a heading is that of a count of the rows, such as entry_id."""
    return bool(best_matches([heading], [_COUNTER]))


def heads_quantities(heading: str) -> bool:
    """Say whether a heading is that of a column which names what each row measures."""
    return bool(best_matches([heading], [_QUANTITY]))


def names_quantities(heading: str, cells: Sequence[str]) -> bool:
    """Say whether a column has "temperature" among the names of quantities, and not of sensors."""
    names = list(set(cells))
    heat = [names[k] for k in best_matches(names, VALUES[:1])]
    rest = [name for name in names if name not in heat]
    is_mixed = any(map(is_other, rest)) or (bool(rest) and heads_quantities(heading))
    return is_mixed and any(map(says_temperature, heat))


def quantity_column(body: ParsedRows, headings: Mapping[int, str]) -> int | None:
    """Find among some columns of text the one that names what each row measures.

    All rows count, as a database gives one quantity after another.
    """
    for column, heading in headings.items():
        names = [name for name in dict.fromkeys(body.texts(column).labels) if name]
        if heading == "_field" and names != ["value"]:  # InfluxDB's
            return column
        if len(names) <= _MOST_QUANTITIES:
            heat = _temperatures_among(names)
            rest = [name for name in names if name not in heat]
            is_headed = bool(best_matches([heading], [_MAYBE_QUANTITY]))
            if names_quantities(heading, names) or (
                is_headed and heat and any(map(is_other, rest))
            ):
                return column
    return None


def _temperatures_among(names: list[str]) -> list[str]:
    named = [names[k] for k in best_matches(names, VALUES[:2])]
    return named or [name for name in names if len(name) <= 5 and units_in([name])]


def temperatures_of(body: ParsedRows, column: int, heading: str, warnings: list[str]) -> ParsedRows:
    """Return the rows that `column` names as temperatures."""
    codes, labels = body.texts(column)
    names = [name for name in dict.fromkeys(labels) if name]
    heat = _temperatures_among(names)
    if len(names) < 2 and (heat or not any(map(is_other, names))):
        return body
    heat = list(filter(says_temperature, heat)) or heat
    if len(heat) != 1:
        raise InputError(
            f"{heading} names {'several temperatures' if heat else 'no temperature'} "
            f"({listed(heat or names)}); keep only the rows of the one to be used"
        )
    kept = np.array([label == heat[0] for label in labels])[codes]
    warnings.append(
        f"left out {counted((~kept).sum(), 'row')} of "
        f"{listed([name for name in names if name != heat[0]])}, and kept those of {heat[0]}"
    )
    return replace(body, frame=body.frame[kept])
