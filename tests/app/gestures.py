"""The pointer on the app's maps, and what the project's folder then holds."""

import time
import tomllib

from browsing import PATIENCE
from playwright.sync_api import expect


class Pointer:
    """The mouse in metres, on the shown map of an outline with these bounds."""

    def __init__(self, page, west, south, east, north):
        self.page, self.bounds = page, (west, south, east, north)
        expect(self.edge).to_be_attached()

    @property
    def edge(self):
        return self.page.locator(".site-map:visible path.edge").first

    def pixel(self, x, y):
        left, top, width, height = self.page.wait_for_function(
            """() => {
              const edges = [...document.querySelectorAll("path.edge")];
              const edge = edges.find((it) => it.checkVisibility());
              const [box, shift] = [edge?.getBBox(), edge?.getScreenCTM()];
              return box?.width > 9 && [box.x + shift.e, box.y + shift.f, box.width, box.height];
            }"""
        ).json_value()
        west, south, east, north = self.bounds
        return left + width * (x - west) / (east - west), top + height * (north - y) / (
            north - south
        )

    def click(self, *points):
        for point in points:
            self.page.mouse.click(*self.pixel(*point))

    def drag(self, start, end, *, drop=True):
        self.page.mouse.move(*self.pixel(*start))
        self.page.mouse.down()
        self.page.mouse.move(*self.pixel(*end), steps=4)
        if drop:
            self.page.mouse.up()


def stored(app, key):
    value = tomllib.loads(app.scenario.read_text())
    for name in key.split("."):
        value = value.get(name) if isinstance(value, dict) else None
    return value


def eventually(read, expected):
    """Wait until `read` gives what is expected, since the server stores an edit in its own time."""
    deadline = time.monotonic() + PATIENCE / 1000
    while read() != expected and time.monotonic() < deadline:
        time.sleep(0.05)
    assert read() == expected


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def enter(page, label, text):
    box = page.get_by_label(label, exact=True)
    box.fill(str(text))
    box.press("Enter")


def take(page, tool, hint):
    """Choose a tool, and wait until the map has it, and the keyboard too."""
    button(page, tool).click()
    expect(page.get_by_text(hint)).to_be_visible()
    expect(page.get_by_role("application")).to_be_focused()
