"""A regression fitted by SGN and by GLS, as plain data and in words."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from wsnsim._core.format import counted
from wsnsim.results.base import Output
from wsnsim.results.storage.csv import to_csv
from wsnsim.results.storage.summary import repeats, to_json

SUMMARY = "summary.json"
_TABLES = ("coefficients", "convergence", "residuals", "groups")
FILES = (SUMMARY, "fit.png", *(f"{name}.csv" for name in _TABLES))
"""All that `save` and `plot` write."""


@dataclass(frozen=True, eq=False, repr=False)
class Fit(Output):
    """What `fit` returns: the contents of its files. It prints as the command's report."""

    coefficients: pd.DataFrame
    convergence: pd.DataFrame
    residuals: pd.DataFrame
    groups: pd.DataFrame
    summary: dict[str, Any]

    def _files(self) -> dict[str, bytes]:
        tables = {f"{name}.csv": to_csv(getattr(self, name)) for name in _TABLES}
        return tables | {SUMMARY: to_json(self.summary)}

    def _is_in(self, folder: Path) -> bool:
        return repeats(folder / SUMMARY, self.summary)

    def __repr__(self) -> str:
        summary, ratio = self.summary, self.summary["residual_norm_ratio"]
        lines = [
            f"{summary['inside_intervals']} of {len(self.coefficients)} SGN coefficients are "
            f"inside GLS's {100 * summary['level']:g}% intervals",
            self.coefficients.rename_axis(None).to_string(float_format="{:.5g}".format),
            *(f"{name} is measured from {level}" for name, level in summary["baselines"].items()),
            f"{counted(summary['rows'], 'row')} in {counted(summary['groups'], 'group')}, on "
            f"{counted(summary['nodes'], 'node')}; "
            f"SGN is the mean of {counted(summary['runs'], 'run')}",
            f"Residual norm: SGN {summary['sgn_residual_norm']:.6g}, "
            f"GLS {summary['gls_residual_norm']:.6g}"
            + ("" if ratio is None else f", a ratio of {ratio:.4f}"),
        ]
        return "\n".join(lines)
