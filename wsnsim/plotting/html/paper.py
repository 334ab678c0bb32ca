"""The page that sets the paper's claims beside our measurements."""

from pathlib import Path

from wsnsim.plotting.html import page
from wsnsim.results.fit import Fit
from wsnsim.results.reproduction import Reproduction
from wsnsim.results.runs.folder import REPORT

_PICTURES = ("figure-1", "figure-2", "figure-3", "figure-4", "lemma-2")


def save_paper_page(reproduction: Reproduction, fit: Fit | None, folder: Path) -> Path:
    """Write report.html, with the pictures that are in `folder`."""
    pictures = {
        name: page.data_uri((folder / f"{name}.png").read_bytes())
        for name in _PICTURES
        if fit or name != "figure-3"
    }
    text = page.render(
        "paper.html",
        "The paper, reproduced",
        claims=reproduction.summary["claims"],
        seeds=reproduction.summary["seeds"],
        pictures=pictures,
        coefficients=list(fit.coefficients.itertuples()) if fit else [],
    )
    return page.save(text, folder / REPORT)
