"""The figures and the page of any result, as files or in a notebook."""

import io
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from wsnsim._core.arrays import NodeId
from wsnsim._core.errors import InputError
from wsnsim._core.format import as_typed, listed
from wsnsim.plotting import style
from wsnsim.plotting.figures.curves import prediction_figure
from wsnsim.plotting.figures.fonts import add_fallback_fonts
from wsnsim.plotting.figures.layout import PanelFigure
from wsnsim.plotting.figures.log import log_figures, variogram_figure
from wsnsim.plotting.figures.paper import fit_figure, paper_figures
from wsnsim.plotting.figures.plan import plan_figures
from wsnsim.plotting.figures.run import run_figures
from wsnsim.plotting.figures.survey import survey_figure
from wsnsim.plotting.figures.sweep import curves_figure, summary_figure, tradeoff_figure
from wsnsim.plotting.html import page, tables
from wsnsim.plotting.html.paper import paper_page
from wsnsim.plotting.html.plan import plan_page
from wsnsim.plotting.html.run import run_page
from wsnsim.plotting.html.study import study_page
from wsnsim.plotting.html.sweep import sweep_page
from wsnsim.results.fit import Fit
from wsnsim.results.mapping.mapped_log import MappedLog
from wsnsim.results.model import MODEL, Model, variogram_file
from wsnsim.results.plan import Plan
from wsnsim.results.prediction import Prediction
from wsnsim.results.reproduction import Reproduction
from wsnsim.results.result import Result
from wsnsim.results.runs.folder import FIGURE_FORMATS, REPORT
from wsnsim.results.storage.atomic import require_writable, write_all
from wsnsim.results.storage.output import protect
from wsnsim.results.survey import Survey
from wsnsim.results.sweeps.sweep import Sweep

_MOST_ROWS = 60


def save_pictures(
    result: object, folder: Path, node: NodeId | None, format: str, model_name: str = MODEL
) -> list[Path]:
    """Write a result's figures and page, all or none, and return their paths.

    A model's variogram is named after `model_name`, the name of the model's own file.
    """
    if format not in FIGURE_FORMATS:
        raise InputError(
            f"`format` = {as_typed(format)} is unknown; use one of {listed(FIGURE_FORMATS)}"
        )
    if node is not None and type(result) is not Result:
        raise InputError("only a run has a map for each node; leave `node` out")
    require_writable(folder)
    with style.house_style():
        figures = _figures(result, node, model_name)
        files = {f"{name}.{format}": _encode(each, format) for name, each in figures.items()}
        report = _interactive_page(result, node)
        if isinstance(result, Reproduction):
            pngs = {n: files.get(f"{n}.png") or _encode(each, "png") for n, each in figures.items()}
            report = paper_page(result, pngs)
    if report:
        files[REPORT] = report.encode(errors="replace")
    protect(folder, list(files))
    write_all(folder, files)
    return [folder / name for name in files]


def run_picture(result: Result, name: str) -> bytes | None:
    """Return one PNG file of a run, or its page, or None if this run has no such picture."""
    with style.house_style():
        if name == REPORT:
            return run_page(result, None).encode(errors="replace")
        draw = run_figures(result, None).get(Path(name).stem)
        return _encode(draw(), "png") if draw else None


def warm_up() -> None:
    """Load the templates and the fonts that a run's pictures would wait for."""
    page.load_templates("base.html", "parts.html", "run.html")
    with style.house_style():
        figure, ax = style.subplots((1, 1))
        ax.set_title("°")
        _encode(figure, "png")


def _figures(result: object, node: NodeId | None, model_name: str) -> dict[str, Figure]:
    match result:
        case MappedLog():
            return log_figures(result)
        case Result():
            return {name: draw() for name, draw in run_figures(result, node).items()}
        case Plan():
            return plan_figures(result)
        case Sweep():
            figures = {"curves": curves_figure(result), "summary": summary_figure(result)}
            return figures | {"tradeoff": tradeoff_figure(result)}
        case Model():
            return {variogram_file(Path(model_name)).stem: variogram_figure(result)}
        case Prediction():
            return {"prediction": prediction_figure(result)}
        case Fit():
            return {"fit": fit_figure(result)}
        case Survey():
            return {"survey": survey_figure(result)}
        case Reproduction():
            return paper_figures(result)
    raise InputError(
        f"an object of type {type(result).__name__} cannot be drawn; give a run, a mapped log, a "
        "plan, a sweep or a model, or the place where one is saved"
    )


def _interactive_page(result: object, node: NodeId | None = None) -> str | None:
    match result:
        case MappedLog():
            return study_page(result)
        case Result():
            return run_page(result, node)
        case Plan():
            return plan_page(result)
        case Sweep():
            return sweep_page(result)
    return None


def _encode(figure: Figure, format: str) -> bytes:
    if not isinstance(figure, PanelFigure):  # which needed its fonts to measure its labels
        add_fallback_fonts(figure)
    content = io.BytesIO()
    if format == "png":
        _write_png(figure, content)
    else:
        figure.savefig(content, format=format)
    return content.getvalue()


def _write_png(figure: Figure, file: io.BytesIO) -> None:
    """Write what `savefig` would, less the alpha channel. That is smaller in half the time."""
    figure.set_dpi(dpi := matplotlib.rcParams["savefig.dpi"])
    canvas = (
        figure.canvas if isinstance(figure.canvas, FigureCanvasAgg) else FigureCanvasAgg(figure)
    )
    canvas.draw()
    notes = PngInfo()
    notes.add_text("Software", f"Matplotlib {matplotlib.__version__}")  # marks it as replaceable
    pixels = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
    pixels.save(file, "png", compress_level=3, dpi=(dpi, dpi), pnginfo=notes)


def as_html(result: object) -> str | None:
    """Return what a notebook shows: a page in an iframe, or a table, or None for plain text."""
    lines = repr(result).splitlines()
    match result:
        case Prediction():
            table = result.table
        case Fit():
            table = result.coefficients
            del lines[1 : len(table) + 2]  # the same table, as text
        case _:
            # A notebook that is not trusted drops the iframe, and then the line is all that shows.
            report = _interactive_page(result)
            return report and page.fragment("framed.html", line=lines[0], report=report)
    return page.fragment("plain.html", lines=lines, rows=tables.table_of(table, _MOST_ROWS))
