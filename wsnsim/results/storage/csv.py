"""Users' text in the cells of a CSV file."""

import re
from typing import Any

_FORMULA = re.compile(r"\s*[=+\-@]")


def as_text(value: object) -> object:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def to_csv(table: Any, *, index: bool = True) -> bytes:
    """Return a pandas table as a CSV file in which all text stays text."""
    safe = table.rename(index=as_text, columns=as_text)
    for name in safe.select_dtypes(exclude="number"):
        safe[name] = safe[name].map(as_text)
    return safe.to_csv(index=index, lineterminator="\n").encode()
