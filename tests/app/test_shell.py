"""The page around the tabs, in a real browser."""

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.slow


def test_a_bundled_scenario_starts_an_empty_folder_and_undo_takes_it_back(app, open_app):
    page = open_app(files={})
    page.get_by_role("button", name="An office floor").click()
    expect(page.get_by_role("button", name="An office floor")).to_be_hidden()
    assert "office" in app.scenario.read_text()
    page.keyboard.press("Control+z")
    expect(page.get_by_role("button", name="An office floor")).to_be_visible()
    assert not app.scenario.exists()
