"""Reads a page in the browser as its user would."""

import re
import shutil
from contextlib import contextmanager

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

PATIENCE = 120_000
"""Milliseconds. A first job may have to compile its kernels on a busy computer."""
_PROGRAMS = "chromium-headless-shell", "chromium", "chromium-browser"
"""The first has no window to set up, which halves the work of opening a page."""


@contextmanager
def chromium(**options):
    """Yield a browser's context with these options. Meanwhile no test can start an event loop."""
    if not (path := next(filter(None, map(shutil.which, _PROGRAMS)), None)):
        pytest.skip("Chromium is not on PATH; on Debian, install chromium-headless-shell")
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path)
        context = browser.new_context(**options)
        context.set_default_timeout(PATIENCE)
        yield context
        browser.close()


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def settle(page):
    """Wait for two frames. A page hears of a scroll or a new size in one, and draws in the next."""
    page.evaluate(
        "new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(() => "
        "setTimeout(done))))"
    )


def resize(page, width, height):
    page.set_viewport_size({"width": width, "height": height})
    page.wait_for_function(f"innerWidth === {width}")
    settle(page)


def in_view(locator):
    """Scroll to an element before it is pointed at, since scrolling hides the tip."""
    locator.scroll_into_view_if_needed()
    settle(locator.page)
    return locator


def facts(page, selector):
    labels, values = (page.locator(f"{selector} {tag}").all_inner_texts() for tag in ("dt", "dd"))
    return dict(zip(labels, values, strict=True))


def figure(text):
    """Return the number at the start of a text, to be compared within its last digit."""
    digits = re.match(r"-?[\d,]+\.?(\d*)", text)
    return pytest.approx(float(digits[0].replace(",", "")), abs=0.51 * 10.0 ** -len(digits[1]))


def pixel(page, map_id, bounds, x, y):
    """Return where a place is on the screen. The map is found as the canvas's opaque block."""
    left, top, right, bottom = page.locator(f"#{map_id} canvas").evaluate(
        """(canvas) => {
          const { width, height } = canvas, corner = canvas.getBoundingClientRect();
          const copy = new OffscreenCanvas(width, height).getContext("2d");
          copy.drawImage(canvas, 0, 0);
          const { data } = copy.getImageData(0, 0, width, height);
          const range = (count) => [...Array(count).keys()];
          const solid = (x, y) => data[4 * (y * width + x) + 3] === 255;
          const isTall = (x) => range(height).filter((y) => solid(x, y)).length > 50;
          const xs = range(width).filter(isTall);
          const ys = range(height).filter((y) => xs.every((x) => solid(x, y)));
          const [x, y] = [corner.left, corner.top];
          return [x + xs[0], y + ys[0], x + xs.at(-1) + 1, y + ys.at(-1) + 1];
        }"""
    )
    return np.interp(x, (0, bounds[0]), (left, right)), np.interp(y, (0, bounds[1]), (bottom, top))


def hover(page, *place):
    settle(page)
    page.mouse.move(*pixel(page, *place))
    return facts(page, "#tip")


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def column(page, table, index):
    return page.locator(f"{table} tbody td:nth-child({index})").all_text_contents()
