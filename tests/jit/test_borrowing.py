"""Kernels that count no references neither leak nor free what is still in use."""

import gc
import weakref

import numpy as np
import pytest
from numba.core.runtime import _nrt_python as runtime
from support import Idle, run_quietly

import wsnsim


def blocks_in_use():
    gc.collect()
    return runtime.memsys_get_stats_alloc() - runtime.memsys_get_stats_free()


@pytest.mark.parametrize("keys", [{}, {"protocol.block": 5, "radio.latency": 4.0}])
def test_a_run_frees_all_that_its_kernels_allocate(keys):
    run_quietly(keys)
    gc.collect()
    runtime.memsys_enable_stats()
    try:
        before, allocated = blocks_in_use(), runtime.memsys_get_stats_alloc()
        run_quietly(keys)
        assert runtime.memsys_get_stats_alloc() > allocated
        assert blocks_in_use() == before
    finally:
        runtime.memsys_disable_stats()


def test_a_bound_kernel_keeps_its_arguments_for_just_as_long_as_it_is_kept():
    @wsnsim.kernel
    def same(values):
        return values

    values = np.arange(3.0)
    call, watched = wsnsim.bind(same, values), weakref.ref(values)
    del values
    assert [call().tolist() for _ in range(3)] == [[0, 1, 2]] * 3
    assert watched() is not None
    del call
    assert watched() is None


def test_values_from_a_mailbox_never_change_though_their_slot_is_used_again():
    kept = []

    class Keeper(Idle):
        def update(self):
            self.node.broadcast([self.node.now])
            if self.node.id == 0:
                kept.extend((values, values[0]) for values in self.node.mailbox.values())

    run_quietly({"protocol.kind": Keeper})
    assert len({first for _, first in kept}) > 10
    assert all(values[0] == first for values, first in kept)
