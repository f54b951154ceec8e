"""Each histogram builder against np.bincount."""

import ema_fs_native
import lightgbm as lgb
import numpy as np
import pytest

ROW_COUNT = 9000


def make_features(rng):
    """Dense features of 4, 8 and 16 bits, with NaN, sparse ones, and a bundle."""
    dense = rng.normal(size=(ROW_COUNT, 20))
    dense[:, :10] = dense[:, :10].round(1)
    dense[:, :3] = dense[:, :3].round()
    dense[rng.random(ROW_COUNT) < 0.1, 5] = np.nan
    sparse = rng.normal(size=(ROW_COUNT, 12)) * (rng.random((ROW_COUNT, 12)) < 0.1)
    return np.c_[dense, sparse, np.eye(5)[rng.integers(0, 5, ROW_COUNT)]]


def check_builder(builder_type, params, uses_coarse_bins, feature_count):
    rng = np.random.default_rng(0)
    X = make_features(rng)
    max_bins = [600 if feature in (18, 19) else 255 for feature in range(X.shape[1])]
    dataset = lgb.Dataset(X, params={"max_bin_by_feature": max_bins, "verbosity": -1}).construct()
    builder = ema_fs_native.HistogramBuilder(builder_type, dataset._handle.value, f"verbosity=-1 {params}")
    # Sums of small integers are exact in any order, in float32 too.
    gradients, hessians = rng.integers([[-20], [1]], 20, (2, ROW_COUNT)).astype(np.float32)
    partitioner = ema_fs_native.RowPartitioner(3, np.arange(ROW_COUNT, dtype=np.int32), gradients, hessians)
    for threshold in (180, 2):
        partitioner.split_leaf(0, rng.integers(0, 256, ROW_COUNT, np.uint8), 8, 256, [(0, threshold)], True)

    # Each pass changes the selection, so that the layout is partly reused.
    for leaf, rows in 2 * list(enumerate(partitioner.get_rows_by_leaf())):
        selection = {
            int(feature): uses_coarse_bins and builder.can_coarsen(feature) and bool(feature % 4)
            for feature in rng.choice(X.shape[1], feature_count, replace=False)
        }
        assert any(selection.values()) == uses_coarse_bins
        for feature, histogram in builder.build_histograms(selection, partitioner, leaf).items():
            bins, undefined_bin = builder.get_bins(feature, selection[feature], X[rows, feature])
            expected = np.transpose([np.bincount(bins, sums[rows], len(histogram)) for sums in (gradients, hessians)])
            np.testing.assert_array_equal(*(np.delete(sums, undefined_bin, axis=0) for sums in (histogram, expected)))


@pytest.mark.parametrize("uses_coarse_bins", [False, True])
@pytest.mark.parametrize("params", ["num_threads=1", "num_threads=3", "num_threads=3 force_col_wise=true num_leaves=2"])
@pytest.mark.parametrize("feature_count", [20, 37])
def test_cpu_builder(params, uses_coarse_bins, feature_count):
    check_builder("cpu", params, uses_coarse_bins, feature_count)


@pytest.mark.parametrize("feature_count", [1, 4, 37])
def test_refinement_builder(feature_count):
    check_builder("refinement", "num_threads=3", False, feature_count)


@pytest.mark.parametrize("feature_count", [8, 37])
def test_opencl_builder(opencl, feature_count):
    check_builder("opencl", "num_threads=1", False, feature_count)
