"""Our kernels take each other in as subroutines, and users' kernels get the cached whole."""

import sys
from concurrent.futures import ThreadPoolExecutor

import filelock
import numpy as np
import pytest
from numba.core import event

from wsnsim._jit import compiled


def as_ours(function):
    function.__module__ = "wsnsim.made_up"
    return compiled.kernel(function)


@pytest.fixture
def scaled(monkeypatch):
    monkeypatch.setitem(sys.modules, "wsnsim.made_up", sys.modules[__name__])
    monkeypatch.setattr(compiled, "_cache_folder", lambda: "")

    @as_ours
    def scaled(values, by):
        if by < 0:
            raise ValueError("negative", by)
        return values[0] * by

    return scaled


def test_a_subroutine_is_compiled_once_for_all_constants_and_can_raise(scaled):
    @as_ours
    def total(values, by):
        return scaled(values, 2) + scaled(values, 3) + scaled(values, by)

    with event.install_recorder("numba:compile") as recorder:
        assert total(np.array([1.5]), 5) == 15
    names = [each.data["dispatcher"].__name__ for _, each in recorder.buffer if each.is_end]
    assert names.count("scaled") == 1 and not scaled.signatures
    with pytest.raises(ValueError, match=r"negative.*-4"):
        total(np.array([1.5]), -4)
    assert scaled(np.array([1.5]), 4) == 6


def test_a_module_awaits_caching_until_one_of_its_kernels_has_run(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "wsnsim.made_up", sys.modules[__name__])
    monkeypatch.setattr(compiled, "_cache_folder", lambda: str(tmp_path))
    one = as_ours(lambda: 1)
    assert compiled.awaits_caching(__name__)
    assert one() == 1 and not compiled.awaits_caching(__name__)


def _halve(value):
    if value < 0:
        raise ValueError("negative", value)
    return value / 2


def test_a_kernel_in_the_cache_is_taken_in_whole(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "wsnsim.made_up", sys.modules[__name__])
    monkeypatch.setattr(compiled, "_cache_folder", lambda: str(tmp_path))
    assert as_ours(_halve)(3) == 1.5
    monkeypatch.setitem(globals(), "halve", as_ours(_halve))
    caller = as_ours(lambda value: halve(value) + 1)  # noqa: F821
    with event.install_recorder("numba:compile") as recorder:
        assert caller(5) == 3.5
    assert {each.data["dispatcher"].__name__ for _, each in recorder.buffer} == {"<lambda>"}
    with pytest.raises(ValueError, match=r"negative.*-4"):
        caller(-4)


def test_a_kernel_is_claimed_while_it_compiles_but_not_waited_for_for_ever(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "wsnsim.made_up", sys.modules[__name__])
    monkeypatch.setattr(compiled, "_cache_folder", lambda: str(tmp_path))
    monkeypatch.setattr(compiled, "_LONGEST_WAIT", 0.01)
    halve, failures = as_ours(_halve), []
    with halve._cache.claim(), ThreadPoolExecutor() as other:
        (path,) = tmp_path.glob("*.lock")
        assert other.submit(halve, 3).result() == 1.5

    def try_to_claim(*_):
        with ThreadPoolExecutor() as other:
            failures.append(other.submit(filelock.FileLock(path, 0).acquire).exception())

    monkeypatch.setattr(halve._cache, "save_overload", try_to_claim)
    assert halve(5.0) == 2.5 and isinstance(failures[0], filelock.Timeout)


def test_a_users_kernel_calls_the_whole_kernel(scaled):
    theirs = compiled.kernel(lambda values, by: scaled(values, by) + 1)
    assert theirs(np.array([1.5]), 2) == 4 and len(scaled.signatures) == 1
