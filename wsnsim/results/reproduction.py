"""The paper's claims beside our measurements, as plain data and in words."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import pandas as pd

from wsnsim._core.display import Displayed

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

    def __repr__(self) -> str:
        return "\n".join(
            f"{row.part}, {row.verdict}: {row.claim}.\n  Paper: {row.paper}. "
            + (row.note if row.verdict == "skipped" else f"Measured: {row.measured}.")
            for row in self.claims.itertuples()
        )
