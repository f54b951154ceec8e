"""The leaf queue against a dictionary."""

import math

from ema_fs_native import LeafQueue
from hypothesis import given
from hypothesis import strategies as st

GAINS = st.sampled_from([-math.inf, -1, 0, math.nan, 1, 2, 3])
PUSHES = st.lists(st.tuples(st.integers(0, 9), GAINS, st.integers(0, 2)), max_size=30)


def fill_queue(pushes):
    """Return the queue, and its expected leaves from best to worst."""
    queue, key_by_leaf = LeafQueue(), {}
    for leaf, gain, feature in pushes:
        assert queue.push(leaf, gain, feature) == (gain > 0)
        key_by_leaf[leaf] = (-gain, feature, leaf)
    return queue, [leaf for _, _, leaf in sorted(key for key in key_by_leaf.values() if key[0] < 0)]


def pop_all(queue):
    leaves = []
    while not queue.is_empty():
        leaves.append(queue.pop())
    return leaves


@given(PUSHES, st.integers(0, 12))
def test_leaves_are_ordered_by_gain_then_feature_then_index(pushes, removed_leaf):
    queue, expected = fill_queue(pushes)
    queue.remove(removed_leaf)
    assert pop_all(queue) == [leaf for leaf in expected if leaf != removed_leaf]


@given(PUSHES, st.integers(0, 6))
def test_leaves_beyond_the_remaining_splits_are_evicted_once_and_stay_queued(pushes, remaining_split_count):
    queue, expected = fill_queue(pushes)
    evicted = list(iter(lambda: queue.take_evictable_leaf(remaining_split_count), -1))
    assert evicted[::-1] == expected[remaining_split_count:]
    assert pop_all(queue) == expected
