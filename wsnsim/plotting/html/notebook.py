"""What a notebook shows for a result: its page in a frame of its own, or its tables."""

import pandas as pd

from wsnsim.plotting.html import page, tables
from wsnsim.plotting.html.plan import plan_page
from wsnsim.plotting.html.run import run_page
from wsnsim.plotting.html.sweep import sweep_page
from wsnsim.results.fit import Fit
from wsnsim.results.plan import Plan
from wsnsim.results.prediction import Prediction
from wsnsim.results.result import Result
from wsnsim.results.runs.mapped import MappedLog
from wsnsim.results.sweeps.sweep import Sweep

_MOST_ROWS = 60


def as_html(outcome: object) -> str | None:
    """Return a piece of HTML, or None for a result that is best shown as text."""
    match outcome:
        case MappedLog():
            return _plain(repr(outcome), outcome.nodes)
        case Prediction():
            return _plain(repr(outcome), outcome.table)
        case Fit():
            return _plain(_without_table(outcome), outcome.coefficients)
        case Result():
            return _framed(outcome, run_page(outcome))
        case Plan():
            return _framed(outcome, plan_page(outcome))
        case Sweep():
            return _framed(outcome, sweep_page(outcome))
    return None


def _without_table(fit: Fit) -> str:
    first, *rest = repr(fit).splitlines()
    return "\n".join([first, *rest[len(fit.coefficients) + 1 :]])


def _framed(outcome: object, report: str) -> str:
    # A notebook that is not trusted drops the frame, and then the line is all that is left.
    return page.fragment("framed.html", line=repr(outcome).splitlines()[0], report=report)


def _plain(text: str, table: pd.DataFrame) -> str:
    lines = text.splitlines()
    return page.fragment("plain.html", lines=lines, rows=tables.table_of(table, _MOST_ROWS))
