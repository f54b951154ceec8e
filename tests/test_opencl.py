"""The OpenCL learner, on the machine's default device, against the CPU learner."""

import re

import lightgbm as lgb
import numpy as np
import pytest
from cluster import (
    BASE_PARAMS,
    CLI_PATH,
    SCREENING_PARAMS,
    TIMEOUT_SECONDS,
    assert_leaves_match_data,
    assert_same_trees,
    assert_splits_within_selection,
    make_table,
    parse_tree_field,
    split_into_shards,
    start_python_ranks,
    train_cli_ranks,
    train_with_states,
    write_csv,
)

from benchmarks.loopback import run_command_ranks

# Each kernel variant takes about a second to compile, and the row count determines the variant.
X, Y = make_table(1000, level_count=70)
GPU_PARAMS = {"device_type": "gpu", "gpu_use_dp": True}
pytestmark = pytest.mark.usefixtures("opencl")


@pytest.fixture(scope="module")
def ranks():
    with start_python_ranks() as rank_pool:
        yield rank_pool


def assert_gpu_matches_cpu(params, X, y):
    gpu_result, cpu_result = train_with_states(params | GPU_PARAMS, X, y), train_with_states(params, X, y)
    assert_same_trees(gpu_result.model, cpu_result.model)
    np.testing.assert_array_equal(gpu_result.selected, cpu_result.selected)
    return gpu_result


@pytest.mark.parametrize("max_bin", [15, 63, 255])
@pytest.mark.parametrize("screening", [{}, SCREENING_PARAMS], ids=["off", "on"])
def test_trees_match_cpu_for_each_kernel(screening, max_bin):
    # Bundles may have more than max_bin bins, which would select a different kernel.
    result = assert_gpu_matches_cpu(screening | {"max_bin": max_bin, "enable_bundle": max_bin == 255}, X, Y)
    if screening:
        assert_splits_within_selection(result, selected_count=15)


@pytest.mark.parametrize(
    "params",
    [
        {"objective": "huber", "alpha": 5, "bagging_fraction": 0.8, "bagging_freq": 1},
        {"bagging_fraction": 0.4, "bagging_freq": 1},
        {"data_sample_strategy": "goss", "learning_rate": 0.5},
        {"ema_fs_beta": 1, "feature_fraction": 0.8, "feature_fraction_bynode": 0.7},
        {"ema_fs_feature_rate": 0.01},
        {"ema_fs_feature_rate": 0.97},
        {"histogram_pool_size": 0.01, "max_depth": 4},
        {"linear_tree": True},
    ],
    ids=lambda params: "-".join(params),
)
def test_trees_match_cpu_with_other_parameters(params):
    assert_gpu_matches_cpu(SCREENING_PARAMS | params, X, Y)


def test_multiclass_trees_match_cpu_with_multiple_workgroups_per_tuple():
    X, y = make_table(3500, level_count=70)
    params = SCREENING_PARAMS | {"objective": "multiclass", "num_class": 3, "num_iterations": 4, "min_gain_to_split": 1}
    assert_gpu_matches_cpu(params, X, np.digitize(y, np.quantile(y, [0.3, 0.7])))


def test_single_precision_leaves_match_data():
    assert_leaves_match_data(train_with_states(SCREENING_PARAMS | {"device_type": "gpu"}, X, Y).model, X, Y)


@pytest.mark.parametrize("is_sparse", [False, True])
def test_forced_splits_apply_outside_column_sample(tmp_path, is_sparse):
    rng = np.random.default_rng(0)
    X = rng.integers(1, 70, (1000, 40)) * (rng.random((1000, 40)) < (0.15 if is_sparse else 1.0))
    (tmp_path / "forced.json").write_text('{"feature": 5, "threshold": 20, "left": {"feature": 9, "threshold": 20}}')
    params = (
        BASE_PARAMS
        | SCREENING_PARAMS
        | {"forcedsplits_filename": str(tmp_path / "forced.json"), "feature_fraction": 0.3}
    )
    # A Dataset constructed for the CPU stores sparse columns, which are processed on the CPU.
    data = lgb.Dataset(X, X.sum(axis=1), params=BASE_PARAMS).construct()
    model = lgb.train(params | GPU_PARAMS, data).model_to_string()
    assert [features[:2].tolist() for features in parse_tree_field(model, "split_feature")] == [[5, 9]] * 8
    assert_same_trees(model, lgb.train(params, data).model_to_string())


@pytest.mark.parametrize(
    ("tree_learner", "num_ranks", "tuple_count"),
    [("serial", 1, 3), ("data", 2, 3), ("voting", 2, 3), ("feature", 3, 1)],
)
def test_kernels_process_only_selected_features(tmp_path, tree_learner, num_ranks, tuple_count):
    dense_X = np.random.default_rng(0).integers(0, 70, (1000, 40))
    params = (
        BASE_PARAMS
        | GPU_PARAMS
        | SCREENING_PARAMS
        | {"data": write_csv(tmp_path / "all.csv", dense_X, dense_X.sum(axis=1))}
    )
    params |= {"tree_learner": tree_learner, "verbosity": 2}
    for log in run_command_ranks(CLI_PATH, tmp_path, [params] * num_ranks, TIMEOUT_SECONDS):
        # A line is logged when the selection changes, so once for the warm-up.
        assert set(re.findall(r"kernels run on (\d+) of 10 feature tuples", log)[1:]) == {str(tuple_count)}
        assert log.count("Compiling OpenCL kernel") == 3


@pytest.mark.parametrize("screening", [{}, SCREENING_PARAMS], ids=["off", "on"])
def test_feature_parallel_trees_match_serial_cpu(tmp_path, screening):
    params = screening | {"data": write_csv(tmp_path / "all.csv", X, Y)}
    (serial,) = train_cli_ranks(tmp_path, [params])
    for model in train_cli_ranks(tmp_path, [params | GPU_PARAMS | {"tree_learner": "feature"}] * 2):
        assert_same_trees(model, serial)


@pytest.mark.parametrize("tree_learner", ["data", "voting"])
def test_row_partitioned_trees_match_cpu(ranks, tree_learner):
    # Sorted by an informative column, so that a rank has no rows in some leaves.
    y = Y + 0.3 * X[:, np.argmax(X.max(axis=0))]
    order = np.argsort(-X[:, np.argmax(X.max(axis=0))], kind="stable")
    params, shards = SCREENING_PARAMS | {"tree_learner": tree_learner}, split_into_shards(X[order], y[order], 2)
    model = ranks.train(params | GPU_PARAMS, shards).model
    assert_leaves_match_data(model, X, y)
    assert_same_trees(model, ranks.train(params, shards).model)


def test_cuda_with_screening_raises():
    with pytest.raises(lgb.basic.LightGBMError, match="screening does not support device_type=cuda"):
        train_with_states(SCREENING_PARAMS | {"device_type": "cuda"}, X, Y)
