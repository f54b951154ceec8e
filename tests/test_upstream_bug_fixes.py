"""Inputs on which LightGBM 4.7.0 aborts or trains an incorrect model, as listed in docs/differences.md."""

import json

import datasets
import lightgbm as lgb
import numpy as np
import pytest

QUANTIZED = {"use_quantized_grad": True}


@pytest.fixture(params=[{}, {"ema_fs_feature_rate": 0.7, "ema_fs_warmup_trees": 1}], ids=["off", "on"])
def train_booster(request):
    def train_booster(params, X, y, iteration_count=10, data=None, **kwargs):
        params = {"verbosity": -1, "num_threads": 1, **request.param, **params}
        return lgb.train(
            params, lgb.Dataset(X, y, **(data or {})), iteration_count, keep_training_booster=True, **kwargs
        )

    return train_booster


@pytest.fixture
def write_forced_splits(tmp_path):
    def write_json(node):
        (tmp_path / "forced.json").write_text(json.dumps(node))
        return {"forcedsplits_filename": tmp_path / "forced.json"}

    return write_json


def compute_r2(booster, X, y):
    return 1 - np.mean((booster.predict(X) - y) ** 2) / np.var(y)


def get_root_nodes(booster):
    return [tree["tree_structure"] for tree in booster.dump_model()["tree_info"]]


def get_training_scores(booster):
    captured_scores = []
    booster.eval_train(lambda scores, _: (captured_scores.append(scores.copy()), ("none", 0, True))[1])
    return captured_scores[0]


def violates_monotone_constraint(booster, X):
    grid = np.repeat(X[:200], 25, axis=0)
    grid[:, 0] = np.tile(np.linspace(-3, 3, 25), 200)
    return np.diff(booster.predict(grid).reshape(200, 25)).min() < -1e-9


def make_sinusoidal_table(seed):
    X, _ = datasets.make_additive_table(1000, 4, seed=seed)
    return X, X[:, 0] * (1 + 2 * np.sin(2 * X[:, 1])) - X[:, 2] * np.cos(X[:, 3])


def test_zero_as_missing_counts_most_frequent_lowest_bin(train_booster):
    x = np.repeat([-2.0, -1, 0, 1], [800, 70, 60, 70])
    y = np.where(x < -0.5, 1.0, 5)
    booster = train_booster({"zero_as_missing": True, "num_leaves": 2, "learning_rate": 1}, x[:, None], y, 1)
    np.testing.assert_allclose(booster.predict(x[:, None]), y, rtol=1e-6)


def test_rollback_to_goss_warmup_uses_all_rows(train_booster):
    booster = train_booster({"data_sample_strategy": "goss", "learning_rate": 0.5}, *datasets.make_additive_table(), 3)
    booster.rollback_one_iter().rollback_one_iter().update()
    assert [root["internal_count"] for root in get_root_nodes(booster)] == [2000, 2000]


def test_cegb_lazy_penalty_applies_to_in_bag_rows(train_booster):
    """Stock copies a small bag to a subset Dataset only below 100 columns. The model must not depend on that."""
    X, y = datasets.make_additive_table(2000, 110)
    params = {"bagging_fraction": 0.4, "bagging_freq": 1, "ema_fs_enable": False}
    narrow_predictions, wide_predictions = (
        train_booster(
            params | {"cegb_penalty_feature_lazy": [0.3] * 5 + [1e9] * (column_count - 5)}, X[:, :column_count], y
        ).predict(X[:, :column_count])
        for column_count in (5, 110)
    )
    np.testing.assert_allclose(narrow_predictions, wide_predictions)


def test_integer_parameters_saturate_at_32_bits_and_seeds_wrap(train_booster):
    X, y = datasets.make_additive_table(300, 6)
    assert (
        train_booster({"max_depth": 2**32 + 1}, X, y).model_to_string()
        == train_booster({"max_depth": 2**31 - 1}, X, y).model_to_string()
    )
    first, second = (
        train_booster({"seed": seed, "feature_fraction": 0.5}, X, y).predict(X) for seed in (2**32 - 7, -7)
    )
    np.testing.assert_array_equal(first, second)


def test_overflowing_query_sizes_are_rejected(tmp_path):
    (tmp_path / "rows.csv").write_text("0,1\n1,2\n")
    (tmp_path / "rows.csv.query").write_text("2147483647\n2147483647\n4\n")
    with pytest.raises(lgb.basic.LightGBMError, match="is not a valid query size"):
        lgb.Dataset(tmp_path / "rows.csv").construct()


def test_quantized_training_converges_with_bagging(train_booster):
    X, y = datasets.make_additive_table(4000, 10)
    order = np.argsort(y)
    params = {**QUANTIZED, "bagging_fraction": 0.6, "bagging_freq": 1}
    assert compute_r2(train_booster(params, X[order], y[order], 60), X, y) > 0.9


def test_quantized_training_converges_with_linear_trees(train_booster):
    X, y = datasets.make_additive_table()
    assert compute_r2(train_booster({**QUANTIZED, "linear_tree": True}, X, y, 30), X, y) > 0.9


@pytest.mark.parametrize("extra_params", [{"force_row_wise": True}, QUANTIZED])
def test_forced_splits_apply_outside_column_sample(train_booster, write_forced_splits, extra_params):
    X, y = datasets.make_additive_table()
    forced_params = write_forced_splits({"feature": 3, "threshold": 0, "left": {"feature": 2, "threshold": 0}})
    for root in get_root_nodes(train_booster({**forced_params, **extra_params, "feature_fraction": 0.2}, X, y)):
        assert (root["split_feature"], root["left_child"]["split_feature"]) == (3, 2)
        assert root["left_child"]["internal_value"] < root["internal_value"]


@pytest.mark.parametrize(
    ("child", "params"),
    [
        ({"feature": 9, "threshold": 0}, {}),
        ({"feature": 0, "threshold": 2}, {}),
        ({"feature": 1, "threshold": 0}, {"num_leaves": 2}),
        ({"feature": 1, "threshold": 0}, {"max_depth": 1}),
    ],
    ids=["constant", "empty side", "num_leaves", "max_depth"],
)
def test_infeasible_forced_split_ends_forced_splits(train_booster, write_forced_splits, child, params):
    X, y = datasets.make_additive_table(column_count=10)
    X[:, 9] = 1
    booster = train_booster({**write_forced_splits({"feature": 0, "threshold": 0, "left": child}), **params}, X, y, 3)
    for root in get_root_nodes(booster):
        assert root["split_feature"] == 0
        assert ("split_feature" in root["left_child"]) == (not params)
    np.testing.assert_allclose(get_training_scores(booster), booster.predict(X))


def test_resetting_feature_fraction_to_one_enables_all_features(train_booster):
    X, y = datasets.make_additive_table(informative_count=40)
    schedule = lgb.reset_parameter(feature_fraction=[0.2] + [1.0] * 39)
    assert train_booster({"feature_fraction": 0.2}, X, y, 40, callbacks=[schedule]).feature_importance().all()


@pytest.mark.parametrize("method", ["intermediate", "advanced"])
def test_monotone_method_without_constraints_has_no_effect(train_booster, method):
    X, y = datasets.make_table("categorical")
    data = {"categorical_feature": datasets.CATEGORICAL_COLUMNS}
    with_method = train_booster({"monotone_constraints_method": method}, X, y, data=data)
    np.testing.assert_array_equal(with_method.predict(X), train_booster({}, X, y, data=data).predict(X))


@pytest.mark.parametrize("method", ["intermediate", "advanced"])
@pytest.mark.parametrize(
    "extra_params",
    [QUANTIZED, {**QUANTIZED, "quant_train_renew_leaf": True}, {"histogram_pool_size": 0.05}, {"missing": 0.2}],
)
def test_monotone_constraints_hold(train_booster, method, extra_params):
    params = {"monotone_constraints": [1, 0, -1, 0], "monotone_constraints_method": method, "learning_rate": 0.5}
    for seed in range(25):
        X, y = make_sinusoidal_table(seed)
        X[np.random.default_rng(seed).random(X.shape) < extra_params.get("missing", 0)] = np.nan
        booster = train_booster({**params, **extra_params, "min_data_in_leaf": 5}, X, y, 4)
        assert not violates_monotone_constraint(booster, X)
        assert compute_r2(booster, X, y) > 0.2


def test_monotone_constraints_hold_when_smoothing_makes_a_leaf_gain_negative(train_booster):
    params = {"monotone_constraints": [1, 0, -1, 0], "path_smooth": 30, "min_data_in_leaf": 2, "num_leaves": 60}
    for seed in range(10):
        X, y = make_sinusoidal_table(seed)
        assert not violates_monotone_constraint(train_booster({**params, "learning_rate": 0.5}, X[:200], y[:200]), X)


def test_dart_iteration_without_split_preserves_model(train_booster):
    X, y = datasets.make_additive_table()
    booster = train_booster({"boosting": "dart", "drop_rate": 0.9, "skip_drop": 0}, X, y)
    expected_predictions = booster.predict(X)
    booster.reset_parameter({"min_gain_to_split": 1e30})
    assert booster.update()
    np.testing.assert_array_equal(booster.predict(X), expected_predictions)


def test_dart_drops_same_trees_with_learning_rate_schedule(train_booster):
    X, y = datasets.make_additive_table()
    schedule = lgb.reset_parameter(learning_rate=lambda i: 0.1 + 1e-13 * i)
    scheduled = train_booster({"boosting": "dart"}, X, y, 30, callbacks=[schedule])
    np.testing.assert_allclose(
        scheduled.predict(X), train_booster({"boosting": "dart"}, X, y, 30).predict(X), atol=1e-6
    )


def test_weighted_mape_leaf_weight_is_sum_of_weights(train_booster):
    X, y = datasets.make_additive_table()
    weight = np.where(np.arange(len(y)) == 0, 100.0, 1.0)
    booster = train_booster({"objective": "mape", "force_col_wise": True, "num_leaves": 2}, X, y, 1, {"weight": weight})
    in_left_leaf = booster.predict(X, pred_leaf=True).ravel() == 0
    assert get_root_nodes(booster)[0]["left_child"]["leaf_weight"] == pytest.approx(weight[in_left_leaf].sum())


@pytest.mark.parametrize("fraction", [0.3, 0.8])
def test_bagging_can_be_disabled_during_training(train_booster, fraction):
    X, y = datasets.make_additive_table()
    schedule = lgb.reset_parameter(bagging_freq=[1, 1, 0, 0])
    booster = train_booster({"bagging_fraction": fraction, "bagging_freq": 1}, X, y, 4, callbacks=[schedule])
    assert [root["internal_count"] == len(y) for root in get_root_nodes(booster)] == [False, False, True, True]


def test_bagging_by_query_updates_all_scores_and_resamples_after_full_bag(train_booster):
    X, y = datasets.make_additive_table()
    params = {"bagging_by_query": True, "bagging_fraction": 0.8, "bagging_freq": 1}
    booster = train_booster(params, X, y, 30, {"group": [500] * 4})
    np.testing.assert_allclose(get_training_scores(booster), booster.predict(X), atol=1e-9)
    counts = [root["internal_count"] for root in get_root_nodes(booster)]
    assert min(counts[counts.index(len(y)) :]) < len(y)


@pytest.mark.parametrize("X", [np.ones((2000, 3)), datasets.make_additive_table()[0]], ids=["constant", "no gain"])
def test_rf_without_splits_predicts_mean(train_booster, X):
    params = {"boosting": "rf", "bagging_fraction": 0.8, "bagging_freq": 1, "min_gain_to_split": 1e30}
    booster = train_booster(params, X, 10 + X[:, 0], callbacks=[lgb.reset_parameter(lambda_l2=lambda i: i)])
    np.testing.assert_allclose(booster.predict(X), 10 + X[:, 0].mean(), rtol=1e-6)


@pytest.mark.parametrize("extra_params", [QUANTIZED, {"linear_tree": True}, {"cegb_penalty_split": 1e-9}])
def test_num_leaves_can_increase_during_training(train_booster, extra_params):
    schedule = lgb.reset_parameter(num_leaves=[2, 2, 60])
    booster = train_booster({**extra_params, "num_leaves": 2}, *datasets.make_additive_table(), 3, callbacks=[schedule])
    assert [tree["num_leaves"] for tree in booster.dump_model()["tree_info"]] == [2, 2, 60]


@pytest.mark.parametrize("table_type", ["bundled", "sparse"])
@pytest.mark.parametrize("extra_params", [{}, QUANTIZED, {"linear_tree": True}, {"cegb_penalty_feature_lazy": 1e-6}])
def test_update_accepts_new_training_dataset(train_booster, table_type, extra_params):
    X, y = datasets.make_table(table_type, 8000)
    params = {key: [value] * X.shape[1] if "cegb" in key else value for key, value in extra_params.items()}
    booster = train_booster(params, X[:800], y[:800], 3)
    initial_r2, larger_data = compute_r2(booster, X, y), lgb.Dataset(X, y, reference=booster.train_set)
    for _ in range(10):
        booster.update(larger_data)
    np.testing.assert_allclose(get_training_scores(booster), booster.predict(X), atol=1e-4)
    assert compute_r2(booster, X, y) > initial_r2 + 0.1


def test_enabling_quantization_during_training_raises(train_booster):
    with pytest.raises(lgb.basic.LightGBMError, match="Cannot change use_quantized_grad"):
        train_booster({}, *datasets.make_additive_table(), 1).reset_parameter(QUANTIZED)


def test_cegb_respects_interaction_constraints(train_booster):
    X, y = datasets.make_additive_table(column_count=8, informative_count=8)
    groups = [{0, 1, 2}, {0, 3, 4}, {0, 5, 6, 7}]
    params = {"cegb_penalty_feature_coupled": [30] * 8, "interaction_constraints": [list(group) for group in groups]}

    def satisfies_constraints(node, path):
        if "split_feature" not in node:
            return any(path <= group for group in groups)
        return all(
            satisfies_constraints(node[side], path | {node["split_feature"]}) for side in ("left_child", "right_child")
        )

    assert all(satisfies_constraints(root, set()) for root in get_root_nodes(train_booster(params, X, y + 3 * X[:, 0])))


def test_no_child_is_empty(train_booster):
    for seed in range(10):
        X, y = datasets.make_table("missing", 500, seed)
        weight = np.random.default_rng(seed).lognormal(sigma=4, size=len(y))
        params = {"objective": "binary", "min_data_in_leaf": 1, "min_sum_hessian_in_leaf": 0, "num_leaves": 100}
        booster = train_booster(params, X, y > 0, data={"weight": weight})
        leaf_counts = [tree["num_leaves"] for tree in booster.dump_model()["tree_info"]]
        assert [len(set(column)) for column in booster.predict(X, pred_leaf=True).T] == leaf_counts


def test_refit_with_path_smoothing_reproduces_model(train_booster):
    X, y = datasets.make_additive_table()
    booster = train_booster({"path_smooth": 50, "boost_from_average": False}, X, y)
    refitted = lgb.Booster(model_str=booster.model_to_string()).refit(X, y, decay_rate=0)
    np.testing.assert_allclose(refitted.predict(X), booster.predict(X), atol=1e-6)


def test_linear_tree_refit_handles_constant_features(train_booster):
    X, y = datasets.make_additive_table()
    constant = train_booster({"linear_tree": True}, 0 * X, y)
    np.testing.assert_allclose(constant.refit(0 * X, y + 1, decay_rate=0).predict(X), y.mean() + 1, rtol=1e-6)
    with pytest.raises(lgb.basic.LightGBMError, match="constant or filtered out in the new data"):
        train_booster({"linear_tree": True}, X, y).refit(X * (np.arange(40) > 0), y)


def test_refit_does_not_require_forced_splits_file(train_booster, write_forced_splits):
    X, y = datasets.make_additive_table()
    params = write_forced_splits({"feature": 3, "threshold": 0})
    loaded = lgb.Booster(model_str=train_booster(params, X, y).model_to_string())
    params["forcedsplits_filename"].unlink()
    assert compute_r2(loaded.refit(X, y), X, y) > 0.3


def test_multithreaded_sums_are_deterministic(train_booster):
    X, y = datasets.make_additive_table(20_000, 3, 3)
    data = {"weight": np.random.default_rng(0).lognormal(sigma=5, size=len(y))}
    assert len({train_booster({"num_threads": 7}, X, y, 3, data).model_to_string() for _ in range(6)}) == 1


def test_conflicting_columns_are_not_bundled(train_booster):
    """Both columns have the most frequent value 5 and differ from it in the same rows, one below and one above."""
    rng = np.random.default_rng(0)
    is_non_default = rng.random(4000) < 0.2
    X = np.where(is_non_default[:, None], rng.uniform([1, 6], [4, 9], (4000, 2)), 5)
    y = X[:, 0] + X[:, 1]
    assert compute_r2(train_booster({"learning_rate": 0.5}, X, y, 20), X, y) > 0.99
