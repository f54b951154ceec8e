"""Each kernel at each vector width, against NumPy. Those of tree traversal, SHAP and LambdaRank are compared with stock
at each width, in test_same_as_stock.py and test_prediction.py."""

import ema_fs_native as native
import numpy as np
import pytest
import scipy.special

LANE_COUNT = 8
for_each_count = pytest.mark.parametrize("count", [1, 7, 64, 333])


@pytest.fixture(params=[128, 256, 512], autouse=True)
def select_vector_width(request):
    if native.set_max_vector_bits(request.param) != request.param:
        pytest.skip(f"This CPU has no {request.param}-bit vectors")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@for_each_count
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_transpose_rows(rng, count, dtype):
    for column_count in (1, 5, 16):
        X, out = rng.normal(size=(count, column_count)).astype(dtype), np.zeros((column_count, count + 3))
        native.transpose_rows(X, out)
        np.testing.assert_array_equal(out, np.pad(X.T, ((0, 0), (0, 3))))


@for_each_count
@pytest.mark.parametrize("drops_nan", [False, True])
def test_compact_nonzero_values(rng, count, drops_nan):
    values, out, indices = rng.choice([0, 0.1, -0.2, 3, np.nan], count), np.zeros(count), np.zeros(count, np.int32)
    values[64:128] = 5
    nonzero_count = native.compact_nonzero_values(values, 0.1, drops_nan, out, indices)
    expected = np.flatnonzero((abs(values) > 0.1) | (np.isnan(values) & ~np.bool_(drops_nan)))
    np.testing.assert_array_equal(indices[:nonzero_count], expected)
    np.testing.assert_array_equal(out[:nonzero_count], values[expected])


@pytest.mark.parametrize("edge_count", [0, 1, 2, 15, 16, 100, 255, 700])
def test_find_bins(rng, edge_count):
    edges = np.sort(rng.normal(size=edge_count))
    special_values = np.r_[edges[:9], np.nextafter(edges[:9], 9), np.inf, -np.inf, np.nan]
    values = rng.permutation(np.r_[rng.normal(size=999), special_values])
    expected = np.where(np.isnan(values), 77, np.searchsorted(edges, values))
    np.testing.assert_array_equal(native.find_bins(edges, 77, values), expected)


@for_each_count
def test_narrow_codes(rng, count):
    codes, out = rng.integers(0, 900, count, np.uint32), np.zeros(count, np.uint8)
    native.narrow_codes(codes, 254, out)
    np.testing.assert_array_equal(out, codes.clip(254, 509) - 254)


@for_each_count
def test_compute_ranks(rng, count):
    keys, ranks = rng.integers(-20, 20, count + LANE_COUNT).astype(float), np.zeros(count + LANE_COUNT, np.int64)
    native.compute_ranks(keys, count, ranks)
    np.testing.assert_array_equal(ranks[:count], (keys[:count] < keys[:count, None]).sum(axis=1))


@for_each_count
def test_subtract_histograms(rng, count):
    minuend, subtrahend = rng.normal(size=(2, count))
    expected = minuend - subtrahend
    native.subtract_histograms(minuend, subtrahend)
    np.testing.assert_array_equal(minuend, expected)


@for_each_count
def test_compare_rows(rng, count):
    values, slots = rng.choice([0, 1, 2, np.nan], (9, LANE_COUNT)), rng.integers(0, 9, count, np.uint32)
    thresholds, left_masks = rng.choice([0.0, 1.0], count), np.zeros(count, np.uint8)
    native.compare_rows(values, slots, thresholds, left_masks)
    np.testing.assert_array_equal(left_masks, np.packbits(values[slots] <= thresholds[:, None], bitorder="little"))


@for_each_count
def test_coarsen_bins(rng, count):
    bounds = np.r_[255, np.sort(rng.choice(250, 12, replace=False)), 255, 255, 255]
    values, out = rng.choice(np.r_[bounds, bounds[1:13] + 1, 0, 251], count).astype(np.uint8), np.zeros(count, np.uint8)
    native.coarsen_bins(bounds.tolist(), zero_bin=4, missing_value=251, missing_bin=15, values=values, out=out)
    expected = np.select([values == 251, values == 0], [15, 4], np.searchsorted(bounds[1:], values))
    np.testing.assert_array_equal(out, expected)


@for_each_count
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_interleave_columns(rng, count, dtype):
    for word_count in range(1, 5):
        columns = rng.integers(0, np.iinfo(dtype).max, (16 // dtype().itemsize, count), dtype)
        out = np.zeros((count + 4, 4 * word_count // dtype().itemsize), dtype)
        native.interleave_columns(columns, word_count, out)
        np.testing.assert_array_equal(out, np.pad(columns[: out.shape[1]].T, ((0, 4), (0, 0))))


def test_add_marginal_histograms(rng):
    tables, sums = rng.integers(-99, 99, (3, 16, 16, 2)).astype(np.float32), np.ones((3, 2, 16, 2))
    native.add_marginal_histograms(tables, sums)
    np.testing.assert_array_equal(sums, 1 + np.stack([tables.sum(axis=1), tables.sum(axis=2)], axis=1))


def find_best_split(bins, has_missing, min_data_in_leaf, lambda_l2):
    """Try every threshold, first descending with the missing bin on the left, then ascending with it on the right."""
    total, best = bins.sum(axis=0), (-np.inf, 0, True)
    value_bins = bins[: len(bins) - has_missing]
    candidates = [(threshold, True) for threshold in reversed(range(len(value_bins) - 1))]
    candidates += [(threshold, False) for threshold in range(len(value_bins) * has_missing)]
    for threshold, is_missing_left in candidates:
        left = value_bins[: threshold + 1].sum(axis=0) + bins[-1] * (has_missing and is_missing_left)
        right = total - left
        gain = sum(sign * sums[0] ** 2 / (sums[1] + lambda_l2) for sign, sums in ((1, left), (1, right), (-1, total)))
        if min(left[1], right[1]) >= min_data_in_leaf and gain > max(best[0], 0) + 1e-9:
            best = gain, threshold, is_missing_left
    return best


@pytest.mark.parametrize("row_count", [15, 60, 3000])
@pytest.mark.parametrize("feature_count", [3, 8])
def test_scan_histograms(rng, row_count, feature_count):
    lanes, params = np.arange(LANE_COUNT), {"min_data_in_leaf": 10, "lambda_l2": 2}
    bin_counts = np.array([255, 200, 64, 16, 16, 5, 4, 3]) * (lanes < feature_count)
    gradients, has_missing = rng.normal(size=row_count), lanes % 2 * (bin_counts > 0)
    histograms = np.zeros((LANE_COUNT, 255 + LANE_COUNT, 2))
    for lane in range(feature_count):
        np.add.at(histograms[lane], rng.integers(0, bin_counts[lane], row_count), np.c_[gradients, np.ones(row_count)])
    most_frequent_bins, missing_bins = bin_counts // 3, np.where(has_missing, bin_counts - 1, -1)
    inputs = histograms.copy()
    inputs[lanes, most_frequent_bins] = 99  # must be ignored
    splits = native.scan_histograms(
        inputs, bin_counts, most_frequent_bins, missing_bins, gradients.sum(), row_count, **params
    )
    for lane in range(feature_count):
        expected = find_best_split(histograms[lane, : bin_counts[lane]], has_missing[lane], **params)
        assert splits[lane][0] == pytest.approx(expected[0])
        assert expected[0] < 0 or splits[lane][1:] == expected[1:]


@for_each_count
def test_gradients(rng, count):
    scores, labels = 3 * rng.normal(size=(3, count)), rng.integers(0, 3, count).astype(np.float32)
    weights, out = rng.random(count, np.float32), np.zeros((2, 3, count), np.float32)
    probability, mean = scipy.special.expit(scores[0]), np.exp(scores[0])
    expected_by_loss = {
        native.Loss.binary: (probability - (labels > 0), probability * (1 - probability)),
        native.Loss.poisson: (mean - labels, mean),
        native.Loss.gamma: (1 - labels / mean, labels / mean),
        native.Loss.tweedie: (mean**0.5 - labels / mean**0.5, 0.5 * (mean**0.5 + labels / mean**0.5)),
    }
    for loss, expected in expected_by_loss.items():
        native.compute_exp_gradients(loss, 1.5 if loss == native.Loss.tweedie else 1, scores, labels, weights, out)
        np.testing.assert_allclose(out[:, 0], weights * np.array(expected), rtol=1e-6)

    probabilities = scipy.special.softmax(scores, axis=0)
    native.compute_softmax_gradients(1.5, scores, labels, weights, out)
    expected = [probabilities - (labels == np.arange(3)[:, None]), 1.5 * probabilities * (1 - probabilities)]
    np.testing.assert_allclose(out, weights * np.array(expected), rtol=1e-6)
