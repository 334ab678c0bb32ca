"""A regression fitted by SGN and by GLS, as plain data and in words."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from wsnsim._core.display import Displayed
from wsnsim._core.format import counted


@dataclass(frozen=True, eq=False, repr=False)
class Fit(Displayed):
    """What `fit` returns: the contents of its files. It prints as the command's report."""

    coefficients: pd.DataFrame
    convergence: pd.DataFrame
    residuals: pd.DataFrame
    groups: pd.DataFrame
    summary: dict[str, Any]

    def __repr__(self) -> str:
        summary, ratio = self.summary, self.summary["residual_norm_ratio"]
        lines = [
            f"{counted(summary['rows'], 'row')} in {counted(summary['groups'], 'group')}, on "
            f"{counted(summary['nodes'], 'node')}; "
            f"SGN is the mean of {counted(summary['runs'], 'run')}",
            self.coefficients.rename_axis(None).to_string(float_format="{:.5g}".format),
            *(f"{name} is measured from {level}" for name, level in summary["baselines"].items()),
            f"{summary['inside_intervals']} of {len(self.coefficients)} SGN coefficients are "
            f"inside GLS's {100 * summary['level']:g}% intervals",
            f"Residual norm: SGN {summary['sgn_residual_norm']:.6g}, "
            f"GLS {summary['gls_residual_norm']:.6g}"
            + ("" if ratio is None else f", a ratio of {ratio:.4f}"),
        ]
        return "\n".join(lines)
