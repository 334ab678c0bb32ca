"""A self-contained page: its template and its data, cut to a bounded size."""

import base64
import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
from markupsafe import Markup, escape

from wsnsim._core.arrays import Floats, Ints
from wsnsim._core.clock import Calendar
from wsnsim._core.format import shortened, with_degree_signs
from wsnsim._core.time_text import period
from wsnsim._core.version import VERSION
from wsnsim.plotting import style
from wsnsim.results.runs.clock import RunClock

_HERE = Path(__file__).parent
_STYLES = (
    "colours.css",
    "base.css",
    "controls.css",
    "plots.css",
    "pages.css",
    "plan.css",
    "study.css",
    "print.css",
)
_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(_HERE / "templates"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
# A browser's JSON has no NaN, so one that slips through must fail here and not there.
_TEMPLATES.policies["json.dumps_kwargs"] = {
    "allow_nan": False,
    "ensure_ascii": False,
    "separators": (",", ":"),
}
# Messages name a parameter in backticks.
_TEMPLATES.filters["with_code"] = lambda text: Markup(
    re.sub(r"`(\w+)`", r"<code>\1</code>", str(escape(text)))
)
_TEMPLATES.filters["with_degrees"] = with_degree_signs
CHART_SCRIPTS = ("basics", "tooltip", "scales", "chart")
MAP_SCRIPTS = (*CHART_SCRIPTS, "map_reader", "map_names", "map")
_MOST_NOTICES = 20
_MOST_TEXT = 50_000
Data = dict[str, Any]
"""What goes into a page as JSON. Its keys are ours, never a user's names."""

NAME_WIDTH = 40


def render(
    template: str, title: str, *, scripts: Sequence[str] = (), data: Any = None, **context: Any
) -> str:
    """Return the page of a template that extends base.html. All of `context` is escaped.

    `scripts` name files in scripts/, joined in order into the only script that the page may run.
    `data` goes in as JSON, which they find in the element `#data`.
    """
    script = "\n".join(_source("scripts", f"{name}.js") for name in scripts)
    return fragment(
        template,
        title=title,
        version=VERSION,
        styles=Markup("\n".join(_source("styles", name) for name in _STYLES)),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        data=data,
        **context,
    )


def fragment(template: str, **context: Any) -> str:
    """Return a template filled in, with all of `context` escaped."""
    return _TEMPLATES.get_template(template).render(**context)


def load_templates(*names: str) -> None:
    """Compile these templates ahead of their use."""
    for name in names:
        _TEMPLATES.get_template(name)


def _source(folder: str, name: str) -> str:
    return (_HERE / folder / name).read_text(encoding="utf-8")


def quantity(value: float | None, unit: str) -> str | None:
    """Return a number with the symbol of its unit, or None if it is undefined."""
    return None if value is None else f"{value:.4g} {style.unit_symbol(unit)}".rstrip()


def with_degrees(lines: Iterable[str]) -> list[str]:
    """Write "0.5 °C" where a terminal has "0.5 degC"."""
    return [*map(with_degree_signs, lines)]


def notices(messages: list[str]) -> list[str]:
    """Return the first few messages, and a count of the rest."""
    shown, more = messages[:_MOST_NOTICES], len(messages) - _MOST_NOTICES
    return [shortened(each, 600) for each in shown] + [f"And {more:,} more."] * (more > 0)


def excerpt(source: str) -> str:
    """Return a file's text, or its start if it is very long."""
    return source if len(source) <= _MOST_TEXT else f"{source[:_MOST_TEXT]}\n# ... cut short here"


def pack(values: Any, kind: str = "f8") -> Data:
    """Return an array, flattened, as bytes of NumPy's type f8, f4, u2 or u1. They can hold NaN."""
    with np.errstate(over="ignore"):  # a run that diverges outgrows f4, and shows as infinite
        content = np.asarray(values).astype(f"<{kind}").tobytes()
    return {"packed": kind, "bytes": base64.b64encode(content).decode()}


def data_uri(png: bytes) -> str:
    """Return a picture as the source of an `img`."""
    return f"data:image/png;base64,{base64.b64encode(png).decode()}"


def pack_scaled(values: Floats, kind: str) -> Data:
    """Return an array as equal steps over its range, in u2 or u1. The last step stands for NaN."""
    last, known = np.iinfo(kind).max, values[~np.isnan(values)]
    low, high = (float(known.min()), float(known.max())) if known.size else (0.0, 0.0)
    step = (high - low) / (last - 1) or 1.0
    steps = np.where(np.isnan(values), last, np.rint((values - low) / step))
    return pack(steps, kind) | {"low": low, "step": step, "missing": last}


def id_labels(ids: Any) -> list[str]:
    """Return ids as text of a bounded length."""
    return [shortened(str(name), NAME_WIDTH) for name in ids]


def distinct_labels(*choices: list[str]) -> list[str]:
    """Return the first of `choices` that has the fewest repeats, with any of those numbered.

    They go from the coarsest labels of some times to the finest.
    """
    seen: Counter[str] = Counter()
    labels = []
    for label in max(choices, key=lambda each: len(set(each))):
        seen[label] += 1
        labels.append(label + f" ({seen[label]})" * (seen[label] > 1))
    return labels


def clock_data(calendar: Calendar | None, *, has_days: bool, has_seconds: bool) -> Data:
    """Return how a page's script is to turn seconds into what a clock showed."""
    start = calendar and calendar.start.replace(tzinfo=None)
    return {
        "origin": start and (start - datetime(1970, 1, 1)).total_seconds(),
        "changes": calendar.changes if calendar else [],
        "hasDays": has_days,
        "hasSeconds": has_seconds,
    }


def run_clock_data(clock: RunClock, times: Floats) -> Data | None:
    """Return `clock_data` for a run with these sorted `times`, or None if seconds tell them."""
    if clock.unit[1] == 1:
        return None
    are_close = bool(np.diff(times).min(initial=60) < 60)
    return clock_data(clock.calendar, has_days=clock.has_days, has_seconds=are_close)


def clock_changes(calendar: Calendar | None, start: float, end: float) -> list[str]:
    """Return words on each change to or from summer time between two seconds."""
    words, before = [], 0.0
    for at, ahead in calendar.changes if calendar else ():
        if calendar and start < at <= end:
            shown = calendar.moment(at) - timedelta(seconds=ahead - before)
            way = "forward" if ahead > before else "back"
            by = period(abs(ahead - before))
            words.append(f"clocks went {way} {by} at {shown:%Y-%m-%d %H:%M}")
        before = ahead
    return words if len(words) <= 2 else [f"clocks changed {len(words)} times"]


def subsample(count: int, most: int, first: Any = ()) -> Ints:
    """Return up to `most` indices below `count`, in order: `first`, and others at even steps."""
    kept = np.array([*dict.fromkeys(first)][:most], np.int64)
    others = np.setdiff1d(np.arange(count), kept)
    steps = np.linspace(0, len(others) - 1, min(most - len(kept), len(others)))
    return np.union1d(kept, others[steps.round().astype(np.int64)])


def thinning(shown: int, count: int, what: str) -> list[str]:
    """Return a note such as "500 of 2,000 rows" in a list, which is empty if all are shown."""
    return [f"{shown:,} of {count:,} {what}"] if shown < count else []
