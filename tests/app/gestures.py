"""The pointer on the app's maps, and what the project's folder then holds."""

import time
import tomllib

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
            self.page.mouse.click(*self.pixel(*point), delay=80)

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
    deadline = time.monotonic() + 60
    while read() != expected and time.monotonic() < deadline:
        time.sleep(0.05)
    assert read() == expected


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def enter(page, label, text):
    page.get_by_label(label, exact=True).fill(str(text))
    page.keyboard.press("Enter")
