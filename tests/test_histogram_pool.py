"""The histogram pool's slots and eviction order."""

import numpy as np
import pytest
from ema_fs_native import HistogramPool

DOUBLES_PER_LEAF = 24


def create_pool(**limits):
    pool = HistogramPool()
    pool.reset(DOUBLES_PER_LEAF, **limits)
    return pool


def test_slots_do_not_overlap_and_are_limited():
    pool = create_pool(max_cached_leaves=4)
    for leaf in range(4):
        pool.acquire_slot(leaf, source_leaf=leaf)
    assert np.diff(sorted(map(pool.get_address, range(4)))).min() >= 8 * DOUBLES_PER_LEAF
    with pytest.raises(RuntimeError, match="Check failed"):
        pool.acquire_slot(4, source_leaf=4)


def test_child_reuses_parent_slot():
    pool = create_pool(max_cached_leaves=2)
    pool.acquire_slot(0, source_leaf=0)
    parent_address = pool.get_address(0)
    pool.acquire_slot(1, source_leaf=0)
    assert (pool.get_address(0), pool.get_address(1)) == (0, parent_address)


def test_latest_released_slot_is_reused_first():
    pool = create_pool(max_cached_leaves=4)
    for leaf in range(3):
        pool.acquire_slot(leaf, source_leaf=leaf)
    address = pool.get_address(0)
    for leaf in (1, 1, 0):
        pool.release_slot(leaf)
    pool.acquire_slot(7, source_leaf=7)
    assert (pool.get_address(7), pool.get_address(0), pool.is_tracked(0)) == (address, 0, True)


def test_lru_capacity_evicts_the_least_recently_used_leaf():
    pool = create_pool(max_cached_leaves=8, lru_capacity=2)
    for leaf in (0, 1, 0, 2):
        pool.acquire_slot(leaf, source_leaf=leaf)
    assert [pool.is_tracked(leaf) for leaf in range(3)] == [True, False, True]
    assert [pool.get_address(leaf) != 0 for leaf in range(3)] == [True, False, True]


def test_reset_releases_all_slots():
    pool = create_pool(max_cached_leaves=1)
    pool.acquire_slot(0, source_leaf=0)
    pool.reset(0, max_cached_leaves=1)
    pool.acquire_slot(1, source_leaf=1)
    assert pool.get_address(0) == 0 != pool.get_address(1)
