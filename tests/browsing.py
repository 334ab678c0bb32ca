"""Reads a page in the browser as its user would."""

import re

import numpy as np
import pytest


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
    page.mouse.move(*pixel(page, *place))
    return facts(page, "#tip")


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def column(page, table, index):
    return page.locator(f"{table} tbody td:nth-child({index})").all_text_contents()
