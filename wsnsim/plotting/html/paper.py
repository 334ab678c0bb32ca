"""The page of the paper's claims beside our measurements."""

from collections.abc import Mapping

from wsnsim.plotting.html import page
from wsnsim.results.reproduction import Reproduction


def paper_page(reproduction: Reproduction, pictures: Mapping[str, bytes]) -> str:
    """Return the page, given its figures by name as PNG files."""
    fit = reproduction.fit
    return page.render(
        "paper.html",
        "The paper, reproduced",
        claims=reproduction.summary["claims"],
        seeds=reproduction.summary["seeds"],
        pictures={name: page.data_uri(png) for name, png in pictures.items()},
        coefficients=list(fit.coefficients.itertuples()) if fit else [],
    )
