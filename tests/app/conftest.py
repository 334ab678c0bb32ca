"""One app for all these tests, a browser for each file, and a project that needs neither."""

import re
import shutil
import signal
import subprocess
import sysconfig
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pytest
from browsing import chromium

from wsnsim._core.confinement import confined
from wsnsim.app.project import Project


@dataclass
class App:
    process: subprocess.Popen
    address: str
    folder: Path
    log: Path

    @property
    def scenario(self):
        return self.folder / "scenario.toml"

    def write(self, files):
        """Leave only these files in the project's folder, given their contents by name."""
        for path in self.folder.iterdir():
            shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()
        for name, content in sorted(files.items(), key=lambda each: each[0] == "scenario.toml"):
            self.put(name, content)

    def put(self, name, content):
        """Write a file in one step, since the app may look at any moment."""
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        draft = self.folder.with_name("draft")
        draft.write_bytes(content.encode() if isinstance(content, str) else content)
        draft.replace(self.folder / name)


@contextmanager
def serving(folder, *options):
    """Run `wsnsim app` in a folder as a user would, and end it with Ctrl-C."""
    log = Path(tempfile.mkdtemp(dir=folder.parent), "stderr")
    program = shutil.which("wsnsim", path=sysconfig.get_path("scripts"))
    command = [program, "app", "--no-browser", *options]
    folder.mkdir(exist_ok=True)
    with (
        log.open("w") as errors,
        subprocess.Popen(
            command, cwd=folder, stdout=subprocess.PIPE, stderr=errors, text=True
        ) as process,
    ):
        try:
            found = re.search(r"http://\S+", process.stdout.readline())
            assert found, log.read_text()
            yield App(process, found[0], folder, log)
        finally:
            process.send_signal(signal.SIGINT)


@pytest.fixture(scope="session")
def app(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("app").resolve() / "site") as running:
        yield running


@pytest.fixture
def second_app(app):
    """Return a context in which another process serves the same folder, as after a restart."""
    return partial(serving, app.folder)


@pytest.fixture
def drop():
    """Return a function that gives files, as contents by name, to the page's place of a label."""

    def give(page, label, files):
        with page.expect_file_chooser() as chooser:
            page.get_by_role("button", name=label).click()
        contents = {k: it.encode() if isinstance(it, str) else it for k, it in files.items()}
        chooser.value.set_files([{"name": k, "mimeType": "", "buffer": contents[k]} for k in files])

    return give


@pytest.fixture(scope="module")
def browser():
    with chromium(viewport={"width": 1280, "height": 800}, reduced_motion="reduce") as context:
        yield context


@pytest.fixture
def open_app(app, browser):
    """Return a function that opens a tab of the app, and returns Playwright's page.

    It first fills the folder with the text of `scenario` and the `files`, if either is given.
    The test fails on an error in the page or the server, or on a request to any other address.
    """
    faults, pages, logged = [], [], len(app.log.read_text())
    own = (app.address.partition("/?")[0] + "/", "data:", "blob:")

    def open_page(scenario=None, tab="site", files=None):
        if scenario is not None or files is not None:
            app.write((files or {}) | ({} if scenario is None else {"scenario.toml": scenario}))
        pages.append(page := browser.new_page())
        page.on("pageerror", lambda error: faults.append(error.stack))
        # Vue catches what its components throw, and only logs it.
        page.on("console", lambda it: re.match(r"\w*Error", it.text) and faults.append(it.text))
        page.on("request", lambda it: it.url.startswith(own) or faults.append(it.url))
        page.goto(f"{app.address}&tab={tab}")
        page.wait_for_url(lambda address: "token" not in address)  # the socket is then connected
        return page

    yield open_page
    for page in pages:
        page.close()
    assert not faults
    assert "Traceback" not in app.log.read_text()[logged:]


@pytest.fixture
def project(tmp_path):
    """A project in this process, with a small scenario, under the app's confinement."""
    path = tmp_path.resolve() / "site" / "scenario.toml"
    path.parent.mkdir()
    path.write_text("duration = 60\n\n[site]\nwidth = 8.0\nheight = 6.0\n\n[nodes]\ncount = 4\n")
    opened = Project(path)
    with confined(opened.confinement):
        opened.reload()
        yield opened
