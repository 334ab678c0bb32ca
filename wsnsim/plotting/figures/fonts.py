"""Fonts for users' names, which may be in a script that matplotlib's own font lacks."""

from contextlib import suppress
from functools import cache
from pathlib import Path

from matplotlib import font_manager, ft2font
from matplotlib.artist import Artist
from matplotlib.text import Text


def add_fallback_fonts(drawing: Artist) -> None:
    """Give each text in a figure or axes the machine's fonts for characters that its own lacks."""
    for text in drawing.findobj(Text):
        if (words := text.get_text()).isascii():
            continue
        missing = {ord(each) for each in words if not each.isspace()}
        missing -= _characters(font_manager.findfont(text.get_fontproperties()))
        if families := _families_for(frozenset(missing)):
            text.set_fontfamily([*text.get_fontfamily(), *families])


@cache
def _families_for(missing: frozenset[int]) -> list[str]:
    """Return few families that have the `missing` characters between them."""
    if not missing:
        return []
    covered = {family: missing & _characters(path) for family, path in _installed().items()}
    best = max(covered, key=lambda family: len(covered[family]))
    return [best, *_families_for(missing - covered[best])] if covered[best] else []


@cache
def _installed() -> dict[str, str]:
    """Return the file of each family's plain face, with those for sans serif first."""
    manager = font_manager.fontManager
    # Matplotlib lists the fonts once, and never sees one that is installed later.
    for path in set(font_manager.findSystemFonts()) - {font.fname for font in manager.ttflist}:
        with suppress(OSError, RuntimeError, ValueError):
            manager.addfont(path)
    fonts = sorted(
        # That one has a box for every character.
        (font for font in manager.ttflist if not font.name.startswith("Last Resort")),
        key=lambda font: (
            "Sans" not in font.name,
            font.name,
            font.style != "normal",
            font.weight != 400,
        ),
    )
    files: dict[str, str] = {}
    for font in fonts:
        files.setdefault(font.name, font.fname)
    return {family: path for family, path in files.items() if Path(path).is_file()}


@cache
def _characters(path: str) -> frozenset[int]:
    try:
        return frozenset(ft2font.FT2Font(str(path)).get_charmap())
    except (OSError, RuntimeError):
        return frozenset()
