"""Names in scripts that matplotlib's own font lacks."""

import copy
import io

import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from matplotlib import font_manager
from matplotlib.figure import Figure
from support import at, run

import wsnsim
from wsnsim.plotting.figures import fonts

NAME = "\U0010fffd"
"""For private use, so that no font of the machine's has it."""

pytestmark = pytest.mark.filterwarnings("error:Glyph")


@pytest.fixture
def installed_later(monkeypatch, tmp_path):
    """Install a font that has the name, after matplotlib has listed the machine's."""
    pen, builder = TTGlyphPen(None), FontBuilder(1000)
    pen.moveTo((0, 0))
    pen.lineTo((400, 700))
    pen.lineTo((800, 0))
    pen.closePath()
    glyphs = dict.fromkeys([".notdef", "peak"], pen.glyph())
    builder.setupGlyphOrder(list(glyphs))
    builder.setupCharacterMap({ord(NAME): "peak"})
    builder.setupGlyf(glyphs)
    builder.setupHorizontalMetrics(dict.fromkeys(glyphs, (900, 0)))
    builder.setupHorizontalHeader(ascent=800, descent=-200)
    builder.setupNameTable({"familyName": "Peak", "styleName": "Regular"})
    builder.setupOS2()
    builder.setupPost()
    builder.save(path := str(tmp_path / "peak.ttf"))
    manager = font_manager.fontManager
    monkeypatch.setattr(manager, "ttflist", copy.copy(manager.ttflist))
    monkeypatch.setattr(font_manager, "findSystemFonts", lambda: [path])
    for cached in fonts._installed, fonts._families_for:
        cached.cache_clear()


@pytest.mark.slow
def test_a_name_is_drawn_in_a_font_that_has_it(installed_later):
    figure = Figure()
    figure.text(0, 0, NAME)
    with pytest.warns(UserWarning, match="Glyph"):
        figure.savefig(io.BytesIO())

    scenario = at({NAME: (0, 0), "b": (1, 1)}, 2, record={"nodes": [NAME], "frames": 2})
    result = run(base=scenario)
    ax = wsnsim.draw_map(result, "estimate", node=NAME, ax=Figure().subplots())
    assert NAME in ax.get_title() and ax.title.get_fontfamily()[-1] == "Peak"
    ax.figure.savefig(io.BytesIO())
    wsnsim.plot(result, "pictures", node=NAME)
    wsnsim.animate(result, "run.gif", node=NAME)
