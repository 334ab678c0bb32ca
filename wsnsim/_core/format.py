"""Numbers, names and lists as messages show them, and paths as users type them."""

import difflib
import json
import math
import os
import re
from collections.abc import Iterable, Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from pathlib import Path


def round_up(value: float, digits: int = 3) -> float:
    """Round up to significant digits, so that a least value stays enough when typed back."""
    return _round(value, digits, ROUND_CEILING)


def round_down(value: float, digits: int = 3) -> float:
    """Round down to significant digits, so that a greatest value stays safe when typed back."""
    return _round(value, digits, ROUND_FLOOR)


def significant(value: float, digits: int = 3) -> float:
    """Round to the nearest number of so many significant digits."""
    return float(f"{value:.{digits}g}")


def _round(value: float, digits: int, rounding: str) -> float:
    # Twelve digits first, or the rounding error in 0.1 + 0.2 would push it up to 0.301.
    return float(Context(prec=digits, rounding=rounding).plus(Decimal(f"{value:.12g}")))


def round_number(least: float) -> float:
    """Return the smallest of ..., 0.5, 1, 2, 5, 10, 20, ... that is `least` or more."""
    exponent = Decimal(f"{least:.12g}").adjusted()
    sizes = (float(f"{digit}e{exponent}") for digit in (1, 2, 5, 10))
    return next(size for size in sizes if size >= least * (1 - 1e-12))


def counted(number: int, noun: str) -> str:
    """Return "1 node" or "2,000 nodes"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def byte_size(size: float) -> str:
    """Return a size in bytes with the decimal prefix that suits it."""
    for unit in ("B", "kB", "MB", "GB"):
        if size < 999.5:
            return f"{size:.3g} {unit}"
        size /= 1000
    return f"{size:,.1f} TB"


def energy(joules: float) -> str:
    """Return an energy with three digits or more, and no exponent if it is large."""
    return f"{joules:,.0f} J" if joules >= 100 else f"{joules:.3g} J"


def percent(share: float, decimals: int = 1) -> str:
    """Return a share, rounded down. So 100% means all, and only none is 0%."""
    steps = 10**decimals
    shown = math.floor(round(100 * steps * share, 6)) / steps
    return f"under {1 / steps:g}%" if share > 0 and not shown else f"{shown:g}%"


def once_each(messages: Iterable[str]) -> list[str]:
    """Return `messages` in order, with those that differ only in their opening key as one."""
    kinds: dict[str, dict[str, str]] = {}
    for message in messages:
        key = re.match(r"\w+(\.\w+|\[\d+\])+|", message)[0]  # type: ignore[index]
        kinds.setdefault(message[len(key) :], {}).setdefault(key, message)
    return [next(iter(keys.values())) + also(list(keys)) for keys in kinds.values()]


def by_key(messages: Iterable[str]) -> list[str]:
    """Return `once_each` of `messages`, with those on one key, such as a file's, in one list."""
    groups: dict[str, list[str]] = {}
    for message in once_each(messages):
        key = re.match(r"\w+\.\w+(?=: )", message)
        groups.setdefault(key[0] if key else message, []).append(message)
    return [
        "\n  - ".join([f"{key}:", *(each.removeprefix(f"{key}: ") for each in group)])
        if group[1:]
        else group[0]
        for key, group in groups.items()
    ]


def also(subjects: Sequence[str]) -> str:
    """Return what to add to a message on the first of `subjects`, if it holds for others too."""
    return f" (also {listed(subjects[1:], 8)})" if subjects[1:] else ""


def shortened(text: str, width: int = 60) -> str:
    """Return `text`, cut to `width` characters."""
    return text if len(text) <= width else text[: width - 3] + "..."


def listed(items: Sequence[object], most: int = 12) -> str:
    """Join the first `most` items with commas, and count the rest."""
    shown = ", ".join(shortened(str(item)) for item in items[:most])
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    """Return the lines of a table, with its columns flush left."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def suggestion(word: str, choices: Iterable[str]) -> str:
    """Return a remedy for an unknown `word`: the nearest of `choices`, or else all of them."""
    known = {choice.lower(): choice for choice in choices}
    if nearest := difflib.get_close_matches(word.lower(), known, n=1):
        return f"did you mean {known[nearest[0]]}?"
    return f"use one of {listed([*known.values()], 20)}"


def as_typed(value: object) -> str:
    """Return a setting's value much as a scenario would spell it, shortened."""
    if isinstance(value, bool | str):
        return shortened(json.dumps(value, ensure_ascii=False))
    return shortened(repr(value))


def in_unit(value: float, unit: str) -> str:
    """Return a figure with its unit, unless that is "1"."""
    return f"{value:.4g}" if unit == "1" else f"{value:.4g} {unit}"


def with_degree_signs(text: str) -> str:
    """Write "0.5 °C" where a terminal has "0.5 degC". A key's value in quotes stays."""
    return re.sub(r'\bdeg([CF])\b(?!")', r"°\1", text)


def user_path(path: str | os.PathLike[str]) -> Path:
    """Return `path` with any ~ expanded. Unlike Path's own, it takes an unknown user."""
    return Path(os.path.expanduser(path))  # noqa: PTH111
