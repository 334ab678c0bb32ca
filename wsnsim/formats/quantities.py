"""Tells temperatures from a log's other quantities, by their headings or by a column of names."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from wsnsim.base.errors import InputError
from wsnsim.base.wording import counted, listed
from wsnsim.formats.bulk import Body
from wsnsim.formats.headings import best_matches, words

_HEAT = r"temp[cfk]?|(luft)?temperatur[ea]?|température|temperatuur|tmp|celsius|fahrenheit|kelvin"
_PLAIN = (
    rf"{_HEAT}|value|reading|wert|air|ambient|t|in|deg|degrees?|(deg|º)?[cfk]|â"  # â: a misread °
)
VALUES = (
    rf"(.* )?({_HEAT})( .*)?",
    r"(t|ta|tair|(.* )?deg ?[cfk])( [a-z]+)?",
    r"(.* )?(value|reading|measurement|wert|messwert|valeur|valor)( .*)?",
)
_OTHERS = (
    r"(.* )?(humidity|hum|rh|\w*feuchte|\w*feuchtigkeit|humidité|pressure|hpa|dew ?point|"
    r"batt(ery|v)?|volt(s|age)?|rssi|lqi|snr|lux|co2|latitude|longitude)( .*)?|light|lat|lon|"
    r"index|(entry|row|record)( id)?|seq(uence)?|no|nr|id|unnamed \d+|status|flag|quality|units?|"
    r"notes?|comments?|events?|epoch|seconds|(.* )?(time|timestamp|elapsed)( .*)?|"
)
"""Other quantities, counts of the rows, and a blank."""
_QUANTITY = r"(variable|parameter|quantity|metric|measurand)( (name|id|code))?"


def says_temperature(heading: str) -> bool:
    """Say whether a heading says "temperature", and not whose."""
    said = words(re.sub(r"\([^()]*\)", "", heading))
    if len(heading) == 1 or set(said) <= {"air", "ambient", "in"}:
        return False  # as likely the name of a sensor
    return all(re.fullmatch(_PLAIN, word) for word in said)


def is_other(heading: str) -> bool:
    """Say whether a heading is that of another quantity, or of a count of the rows."""
    return "%" in heading or bool(best_matches([heading], [_OTHERS]))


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


def temperatures_of(body: Body, column: int, heading: str, warnings: list[str]) -> Body:
    """Return the rows that `column` names as temperatures."""
    codes, labels = body.texts(column)
    names = [name for name in dict.fromkeys(labels) if name]
    heat = [names[k] for k in best_matches(names, VALUES[:2])]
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
