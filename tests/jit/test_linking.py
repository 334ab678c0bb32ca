"""Our kernels take each other in as subroutines, and users' kernels get the cached whole."""

import sys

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


def test_a_users_kernel_calls_the_whole_kernel(scaled):
    theirs = compiled.kernel(lambda values, by: scaled(values, by) + 1)
    assert theirs(np.array([1.5]), 2) == 4 and len(scaled.signatures) == 1
