"""Redraws the manual's pictures in `assets/`, by following the pages that show them.

Name pages to redraw only theirs. The reports need Chromium, and pdftoppm from Poppler.
"""

import contextlib
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from examples import run_command, run_examples
from PIL import Image
from playwright.sync_api import Page, sync_playwright

DOCS = Path(__file__).parents[1]

# By page: the commands to run after its own examples, and each picture's name and source.
PICTURES: dict[str, tuple[list[str], dict[str, str]]] = {
    "tutorials/sgn.md": (
        [],
        {
            "convergence.gif": "paper/convergence.gif",
            "overview.png": "paper/overview.png",
            "snapshots.png": "paper/snapshots.png",
            "hall.png": "compared.png",
        },
    ),
    "tutorials/protocol.md": ([], {"contest.png": "contest/curves.png"}),
    "tutorials/loggers.md": ([], {"study.png": "study/report.html"}),
    "tutorials/warehouse.md": (
        [],
        {"warehouse-plan.png": "plan/plan.png", "warehouse-report.png": "plan/report.pdf"},
    ),
    "guides/calibrate.md": ([], {"variogram.png": "model-variogram.png"}),
    "guides/predict.md": (
        ["predict paper-field --out paper"],
        {"prediction.png": "paper/prediction.png"},
    ),
    "guides/choosing.md": (
        ["sweep batteries --out costs", "sweep protocols --out compared"],
        {"batteries.png": "costs/tradeoff.png", "protocols.png": "compared/tradeoff.png"},
    ),
    "models/alarms.md": (["plot day"], {"excursions.png": "day/excursions.png"}),
    "models/energy.md": (["run office --out whole"], {"network.png": "whole/network.png"}),
    "models/heights.md": (["run hall.toml --out hall"], {"layers.png": "hall/layers.png"}),
    "models/links.md": ([], {"survey.png": "lab/survey.png"}),
    "models/thermometers.md": (["plot glass"], {"greenhouse.png": "glass/overview.png"}),
}


@contextlib.contextmanager
def opened(report: Path) -> Iterator[Page]:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1200, "height": 1300})
        page.goto(report.resolve().as_uri(), wait_until="networkidle")
        yield page


def print_sheets(pdf: Path) -> Image.Image:
    """Print a report, and return its first, middle and last but one sheets side by side."""
    with opened(pdf.with_suffix(".html")) as page:
        page.pdf(path=pdf, prefer_css_page_size=True)
    subprocess.run(["pdftoppm", "-png", "-r", "60", pdf, "sheet"], check=True)
    sheets = [Image.open(path) for path in sorted(Path().glob("sheet-*.png"))]
    width, height = sheets[0].width + 4, sheets[0].height
    row = Image.new("RGB", (3 * width - 4, height), "grey")
    for place, index in enumerate([0, len(sheets) // 2, -2]):
        row.paste(sheets[index], (place * width, 0))
    return row


def save(source: Path, target: Path) -> None:
    if source.suffix == ".pdf":
        print_sheets(source).save(target)
    elif source.suffix == ".html":
        with opened(source) as page:
            page.screenshot(path=target)
    else:
        shutil.copyfile(source, target)


if __name__ == "__main__":
    for name in sys.argv[1:] or PICTURES:
        commands, pictures = PICTURES[name]
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            sys.path.insert(0, folder)
            run_examples(DOCS / name)
            for command in commands:
                print(*run_command(command), sep="\n")
            for picture, source in pictures.items():
                save(Path(source), DOCS.parent / "assets" / picture)
