"""A run, a check and the app keep BLAS to one thread, and then give the user's own number back."""

import os
from pathlib import Path

import pytest
import scipy.linalg  # noqa: F401
from support import SMALL, Idle
from threadpoolctl import ThreadpoolController

import wsnsim

BLAS = ThreadpoolController().select(user_api="blas")
pytestmark = pytest.mark.skipif(not BLAS.info(), reason="this BLAS has no pool of threads")


def threads():
    return {library["num_threads"] for library in BLAS.info()}


@pytest.fixture(autouse=True)
def _two_threads():
    with BLAS.limit(limits=2):
        yield


@pytest.mark.parametrize("call", [wsnsim.run, wsnsim.check])
def test_in_a_run_and_in_the_check_that_times_it(call):
    seen = set()

    class Counting(Idle):
        def start(self):
            seen.update(threads())

    call(SMALL | {"duration": 0.1, "protocol": {"kind": Counting}})
    assert seen == {1} and threads() == {2}


@pytest.mark.slow
def test_in_the_app(monkeypatch):
    seen = set()
    monkeypatch.setattr(os, "environ", os.environ.copy())
    monkeypatch.setattr("wsnsim.app.server.run_server", lambda *_, **__: seen.update(threads()))
    Path("site").mkdir()
    wsnsim.serve("site", browser=False)
    assert seen == {1} and threads() == {2}
