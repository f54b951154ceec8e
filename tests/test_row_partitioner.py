"""The row partitioner against boolean masks."""

import numpy as np
import pytest
from ema_fs_native import RowPartitioner


def pack_column(values, value_bits):
    if value_bits > 4:
        return values.astype(f"uint{value_bits}")
    padded = np.append(values, [0] * (len(values) % 2)).astype(np.uint8)
    return padded[::2] | padded[1::2] << 4


@pytest.mark.parametrize("thread_count", [1, 3])
@pytest.mark.parametrize("row_count", [1, 33, 5000, 120_000])
@pytest.mark.parametrize(("value_bits", "value_count"), [(4, 16), (8, 256), (16, 1000), (32, 70_000)])
def test_splits_preserve_ascending_row_order_within_leaves(thread_count, row_count, value_bits, value_count):
    rng = np.random.default_rng([row_count, value_bits])
    bag = np.flatnonzero(np.r_[True, rng.random(row_count - 1) < 0.9]).astype(np.int32)
    gradients, hessians = rng.integers(-50, 50, (2, row_count)).astype(np.float32)
    partitioner, expected = RowPartitioner(thread_count, bag, gradients, hessians), [bag]
    for _ in range(8):
        leaf, values = rng.integers(len(expected)), rng.integers(0, value_count, row_count)
        ranges = np.sort(rng.choice(value_count, 4, replace=False)).reshape(2, 2)
        column = pack_column(values, value_bits)
        partitioner.split_leaf(leaf, column, value_bits, value_count, ranges.tolist(), rng.random() < 0.5)
        rows = expected[leaf]
        is_left = ((ranges[:, :1] <= values[rows]) & (values[rows] <= ranges[:, 1:])).any(axis=0)
        expected[leaf] = rows[is_left]
        expected.append(rows[~is_left])
    assert partitioner.get_rows_by_leaf() == [rows.tolist() for rows in expected]

    scores, expected_scores, leaf_outputs = np.ones(row_count), np.ones(row_count), rng.normal(size=len(expected))
    for leaf, rows in enumerate(expected):
        expected_scores[rows] += leaf_outputs[leaf]
        for is_sequential in (False, True):
            sums = gradients[rows].sum(dtype=float), hessians[rows].sum(dtype=float), len(rows)
            assert partitioner.sum_gradients(leaf, is_sequential) == sums
    partitioner.update_scores(leaf_outputs, scores)
    np.testing.assert_array_equal(scores, expected_scores)


@pytest.mark.parametrize("left_ranges", [[], [(0, 1)]], ids=["empty-left", "empty-right"])
@pytest.mark.parametrize("is_left_larger", [False, True])
def test_reverting_a_split_with_an_empty_child_restores_the_leaf(left_ranges, is_left_larger):
    bag, ones = np.arange(9000, dtype=np.int32), np.ones(9000, np.float32)
    partitioner, parity = RowPartitioner(3, bag, ones, ones), (bag % 2).astype(np.uint8)
    partitioner.split_leaf(0, parity, 8, 2, [(0, 0)], True)
    partitioner.split_leaf(1, parity, 8, 2, left_ranges, is_left_larger)
    partitioner.revert_split(1)
    assert partitioner.get_rows_by_leaf() == [bag[::2].tolist(), bag[1::2].tolist()]
