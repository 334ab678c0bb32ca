"""The time from a gesture in the app's Nodes tab to the repaint of its error map and links.

    python benchmarks/app.py
    python benchmarks/app.py assets/app.png    # only draws the README's picture of that tab

The times are taken inside Chromium, which must be on PATH, with 50 nodes. Each starts at the stamp
of the mouse's or the keyboard's event, and ends after the frame that shows the new layout's map.
"""

import io
import re
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from PIL import Image
from playwright.sync_api import Page, sync_playwright

SCENARIOS = Path(__file__).parent.parent / "scenarios"
REPEATS = 9
QUIET = 700
"""Milliseconds without a repaint, after which a gesture's work is taken to be over."""

STOPWATCH = """() => {
  const map = document.querySelector(".site-map");
  for (const name of ["mousemove", "mouseup", "keydown"]) {
    addEventListener(name, ({ timeStamp }) => (window.watch = { timeStamp, laps: [] }), true);
  }
  new MutationObserver(() => {
    const { watch } = window;
    if (!watch || map.ariaBusy !== "false") return;
    const lap = () => watch.laps.push(performance.now() - watch.timeStamp);
    // A task that is queued from a frame's callback runs once that frame is painted.
    requestAnimationFrame(() => setTimeout(lap));
  }).observe(map, { attributeFilter: ["data-shown"] });
}"""
IS_OVER = f"watch.laps.length && performance.now() > watch.timeStamp + watch.laps.at(-1) + {QUIET}"


@contextmanager
def nodes_tab(scenario: str, scale: float = 1) -> Iterator[Page]:
    """Open the Nodes tab on the text of a scenario, and wait for its first map."""
    with tempfile.TemporaryDirectory() as parent, sync_playwright() as playwright:
        (folder := Path(parent, "warehouse")).mkdir()
        (folder / "scenario.toml").write_text(scenario, encoding="utf-8")
        command = [sys.executable, "-m", "wsnsim", "app", str(folder), "--no-browser"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                address = re.search(r"http://\S+", server.stdout.readline())[0]
                browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
                viewport = {"width": 1280, "height": 800}
                page = browser.new_page(viewport=viewport, device_scale_factor=scale)
                page.set_default_timeout(120_000)
                page.goto(f"{address}&tab=nodes")
                page.wait_for_selector(".site-map[aria-busy=false]")
                yield page
            finally:
                server.send_signal(signal.SIGINT)


def with_nodes(name: str, count: int) -> str:
    return re.sub(
        r"count = \d+", f"count = {count}", (SCENARIOS / f"{name}.toml").read_text("utf-8")
    )


def centre(page: Page, selector: str) -> tuple[float, float]:
    box = page.locator(selector).bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def measure(page: Page) -> dict[str, list[float]]:
    """Return the milliseconds of each kind of gesture."""
    times: dict[str, list[float]] = {}

    def timed(name: str, gesture: Callable[..., None], *arguments: object, lap: int = 0) -> None:
        gesture(*arguments)
        page.wait_for_function(IS_OVER, polling=100)
        times.setdefault(name, []).append(page.evaluate("watch.laps")[lap])

    def flick(x: float, y: float) -> None:
        page.mouse.move(x, y, steps=8)
        page.mouse.up()

    page.evaluate(STOPWATCH)
    middle = centre(page, ".site-map-view")
    page.get_by_role("button", name="Add sensors").click()
    page.wait_for_selector(".site-map.aiming")
    page.set_default_timeout(20_000)
    for k in range(REPEATS):
        x, y = middle[0] + 13 * k, middle[1] + 33
        while page.evaluate(f"document.elementFromPoint({x}, {y}).closest('[data-node]')"):
            y += 12
        timed("add", page.mouse.click, x, y)
        page.mouse.down()
        timed("drag", page.mouse.move, middle[0] - 60, middle[1] - 11 * k)
        timed("drop in motion", flick, middle[0] - 150, middle[1] + 7 * k, lap=-1)
        timed("arrow key", page.keyboard.press, "ArrowRight")
        timed("delete", page.keyboard.press, "Delete")
    return times


def draw(path: Path) -> None:
    """Save the tab on the warehouse, with a node picked."""
    scenario = with_nodes("warehouse", 30).replace('"grid"', '"poisson-disk"')
    with nodes_tab(scenario.replace("cell = 2.5", "cell = 1.25"), scale=1.25) as page:
        page.get_by_role("button", name="0.5 m").click()
        page.locator('[data-node="21"]').click()
        page.get_by_text("Node 21", exact=True).wait_for()
        picture = Image.open(io.BytesIO(page.screenshot(animations="disabled")))
    picture.convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE, 3).save(path, optimize=True)


def main() -> None:
    print(f"{'':12}{'gesture':16}{'median, ms':>12}{'slowest, ms':>13}")
    # The warehouse has a base besides, and each round adds a node and deletes it.
    # The office is turned down until it splits, so that each repaint needs a remedy too.
    for name, count in ("warehouse", 48), ("office", 49):
        with nodes_tab(with_nodes(name, count).replace("= -20.0", "= -30.0")) as page:
            for gesture, times in measure(page).items():
                print(f"{name:12}{gesture:16}{statistics.median(times):12.0f}{max(times):13.0f}")


if __name__ == "__main__":
    draw(Path(sys.argv[1])) if sys.argv[1:] else main()
