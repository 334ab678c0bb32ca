import gc
import os
import signal
from pathlib import Path

import hypothesis
import matplotlib
import pytest
from typer.testing import CliRunner

from wsnsim.cli import app

matplotlib.use("agg")
# A shell starts a background job with Ctrl-C ignored, and some tests press it.
signal.signal(signal.SIGINT, signal.default_int_handler)
hypothesis.settings.register_profile(
    "quick", derandomize=True, max_examples=40, deadline=None, database=None
)
hypothesis.settings.load_profile("quick")


def pytest_collection_finish():
    """Keep the garbage collector from scanning the libraries and the tests again and again."""
    gc.collect()
    gc.freeze()


@pytest.fixture(autouse=True)
def _work_in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def cli():
    """Run the command in this process. An exception that escapes it fails the test."""
    return lambda *words: CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)


@pytest.fixture
def real_data():
    """The folder of other people's files, which are not part of the project."""
    if "WSNSIM_DATA" not in os.environ:
        pytest.skip("WSNSIM_DATA does not name a folder of real files")
    return Path(os.environ["WSNSIM_DATA"])
