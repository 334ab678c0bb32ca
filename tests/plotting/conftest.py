"""A real browser, in which any console error or use of the network fails a test."""

from pathlib import Path

import pytest
from browsing import chromium


@pytest.fixture(scope="module")
def tab():
    with chromium(offline=True) as context:
        yield context.new_page()


@pytest.fixture
def visit(tab):
    """Open a page, given its text."""
    faults = []
    listeners = {
        "console": lambda message: faults.append(message.text),
        "pageerror": lambda error: faults.append(error.stack),
        "request": lambda request: faults.append(request.url),
    }
    for event, listener in listeners.items():
        tab.on(event, listener)
    tab.set_viewport_size({"width": 1200, "height": 1100})

    def open_page(source):
        Path("page.html").write_text(source, encoding="utf-8")
        address = Path("page.html").resolve().as_uri()
        tab.goto(address)
        return tab

    yield open_page
    tab.goto("about:blank")
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert [each for each in faults if each != Path("page.html").resolve().as_uri()] == []
