"""The paper's claims beside our measurements, as plain data and in words."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args

import pandas as pd

from wsnsim._core.format import user_path
from wsnsim.results.base import Displayed
from wsnsim.results.fit import Fit
from wsnsim.results.result import Result
from wsnsim.results.runs.folder import REPORT
from wsnsim.results.storage.csv import to_csv
from wsnsim.results.storage.output import prepare_output, replace_work
from wsnsim.results.storage.ownership import own_files
from wsnsim.results.storage.summary import to_json
from wsnsim.results.sweeps.journal import MANIFEST
from wsnsim.results.sweeps.sweep import Sweep

SUMMARY = "reproduction.json"
STUDIES = "studies/"
"""The folder of the sweeps."""
FIGURES = ("figure-1", "figure-2", "figure-4", "lemma-2")
FILES = (SUMMARY, REPORT, "claims.csv", "points.csv", *(f"{name}.png" for name in FIGURES))
BIRD_FILES = ("figure-3.png", "table-1.csv")
"""All that `save` and `plot` write: always, and if there is a fit of the birds."""

Verdict = Literal["agrees", "differs in size", "not shown", "disagrees", "skipped"]


class Claim(NamedTuple):
    """A row of claims.csv."""

    part: str
    claim: str
    paper: str
    measured: str
    verdict: Verdict
    note: str = ""


@dataclass(frozen=True, eq=False, repr=False)
class Reproduction(Displayed):
    """What `reproduce` returns. It prints as the command's report."""

    claims: pd.DataFrame
    """The contents of claims.csv."""
    points: pd.DataFrame
    """The contents of points.csv: what Figure 4 and the figure of Lemma 2 draw."""
    summary: dict[str, Any]
    """The contents of reproduction.json."""
    run: Result
    """The run that Figures 1 and 2 show."""
    field: Sweep
    """That run's scenario, over many seeds."""
    fit: Fit | None
    """Of the birds, if their table was given."""

    def save(self, out: str | Path, *, force: bool = False) -> None:
        """Write the tables into the folder `out`. Without `force` it may hold no other work."""
        folder, tables = user_path(out), {"claims.csv": self.claims, "points.csv": self.points}
        files = {name: to_csv(table, index=False) for name, table in tables.items()}
        files |= {"table-1.csv": to_csv(self.fit.coefficients)} if self.fit else {}
        files[SUMMARY] = to_json(self.summary)
        prepare_output(folder, files, (), force=force or holds_reproduction(folder))
        is_repeat = not force and (folder / SUMMARY).exists()
        replace_work(folder, files, lambda name: is_repeat or name.startswith(STUDIES))

    def __repr__(self) -> str:
        counts = self.claims.verdict.value_counts()
        tally = ", ".join(f"{name} {counts[name]}" for name in get_args(Verdict) if name in counts)
        claims = (
            f"{row.part}, {row.verdict}: {row.claim}.\n  Paper: {row.paper}. "
            + (row.note if row.verdict == "skipped" else f"Measured: {row.measured}.")
            for row in self.claims.itertuples()
        )
        return "\n".join([f"Verdicts on the paper's {len(self.claims)} claims: {tally}.", *claims])


def holds_reproduction(folder: Path) -> bool:
    """Say whether `folder` holds a reproduction, whole or begun."""
    return not own_files(folder).isdisjoint({SUMMARY, f"{STUDIES}field/{MANIFEST}"})
