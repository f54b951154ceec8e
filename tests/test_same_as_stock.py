"""With screening off, every optimization gives the same model as stock."""

import json
import re

import datasets
import lightgbm as lgb
import numpy as np
import pytest

DETERMINISTIC_PARAMS = {"force_col_wise": True, "deterministic": True, "verbosity": -1, "seed": 1}
# Stock sums sparse groups in per-thread blocks, so multithreaded results are bit-identical only without sparse groups.
THREAD_COUNTS = {"dense": 3, "categorical": 3}

OPTIONS = {
    "default": {},
    "binary": {"objective": "binary"},
    "multiclass": {"objective": "multiclass", "num_class": 3},
    "weights": {"objective": "binary", "weighted": True},
    "bagging": {"objective": "binary", "bagging_fraction": 0.8, "bagging_freq": 1},
    "bagging_subset": {"bagging_fraction": 0.4, "bagging_freq": 2},
    "goss": {"objective": "binary", "data_sample_strategy": "goss", "learning_rate": 0.4},
    "feature_fraction": {"feature_fraction": 0.5, "feature_fraction_bynode": 0.7},
    "quantized": {"objective": "binary", "use_quantized_grad": True},
    "quantized_goss": {"use_quantized_grad": True, "data_sample_strategy": "goss", "learning_rate": 0.4},
    "regularised": {"objective": "binary", "lambda_l1": 0.5, "lambda_l2": 2, "min_gain_to_split": 0.1},
    "smoothed": {"objective": "binary", "max_delta_step": 0.7, "path_smooth": 3, "lambda_l1": 0.1},
    "monotone": {"monotone": True, "monotone_penalty": 0.8},
    "monotone_intermediate": {"monotone": True, "monotone_constraints_method": "intermediate"},
    "monotone_advanced": {"monotone": True, "monotone_constraints_method": "advanced"},
    "extra_trees": {"extra_trees": True},
    "zero_as_missing": {"objective": "binary", "zero_as_missing": True},
    "no_missing": {"use_missing": False},
    "few_bins": {"objective": "binary", "max_bin": 12},
    "many_bins": {"max_bin": 900, "min_data_in_bin": 1},
    "small_leaves": {"objective": "binary", "min_data_in_leaf": 1, "num_leaves": 200},
    "small_pool": {"histogram_pool_size": 0.05},
    "sampled_bins": {"bin_construct_sample_cnt": 700},
    "unbundled": {"enable_bundle": False},
}


def train_and_predict(table_type, params, row_count=3000):
    X, score = datasets.make_table(table_type, row_count)
    params = dict(params)
    weight = np.linspace(0.1, 3, row_count) if params.pop("weighted", False) else None
    if params.pop("monotone", False):
        params["monotone_constraints"] = [1, -1, 1] + [0] * (X.shape[1] - 3)
    categorical = datasets.CATEGORICAL_COLUMNS if table_type == "categorical" else "auto"
    y = datasets.make_labels(params.get("objective"), score)
    booster = lgb.train(params, lgb.Dataset(X, y, weight=weight, categorical_feature=categorical), 6)
    return booster.model_to_string(), booster.predict(X)


@pytest.mark.parametrize("option", OPTIONS)
@pytest.mark.parametrize("table_type", datasets.FEATURE_GENERATORS)
def test_model_text_matches_stock_at_every_vector_width(call_stock, monkeypatch, table_type, option):
    params = {**DETERMINISTIC_PARAMS, "num_threads": THREAD_COUNTS.get(table_type, 1), **OPTIONS[option]}
    if option in ("monotone_intermediate", "monotone_advanced"):
        params["use_missing"] = False  # with missing values, stock violates the constraints
    expected, _ = call_stock(train_and_predict, table_type, params)
    for vector_bits in ("128", "256", "512"):
        monkeypatch.setenv("EMA_FS_VECTOR_BITS", vector_bits)
        assert train_and_predict(table_type, params)[0].splitlines() == expected.splitlines(), vector_bits


POSITIVE_LABEL_OBJECTIVES = ("poisson", "gamma", "tweedie")
OBJECTIVES = [
    {
        "objective": "binary",
        "sigmoid": 0.7,
        "is_unbalance": True,
        "metric": ["auc", "average_precision", "binary_logloss"],
    },
    {"objective": "multiclassova", "num_class": 3},
    {"objective": "multiclass", "num_class": 3, "metric": ["multi_logloss", "auc_mu"]},
    {"objective": "poisson"},
    {"objective": "gamma"},
    {"objective": "tweedie"},
    {"objective": "lambdarank", "metric": ["ndcg", "map"]},
    {"objective": "lambdarank", "lambdarank_norm": False, "lambdarank_truncation_level": 3, "sigmoid": 2},
    {"objective": "quantile", "alpha": 0.8},
    {"objective": "l1", "bagging_fraction": 0.6, "bagging_freq": 1},
]


def fit_and_validate(params, is_weighted):
    X, score = datasets.make_table("dense", 4001)
    y = datasets.make_labels(
        params["objective"], np.exp(0.3 * score) if params["objective"] in POSITIVE_LABEL_OBJECTIVES else score
    )
    weight = np.linspace(0.1, 3, len(y)) if is_weighted and params["objective"] not in ("quantile", "l1") else None
    data, history = lgb.Dataset(X, y, weight=weight, group=[1, 2, 998, *[30] * 100]), {}
    params = {**DETERMINISTIC_PARAMS, "num_threads": 2, "num_leaves": 8, **params}
    booster = lgb.train(
        params,
        data,
        12,
        [data, data.create_valid(X[::-1], y, weight, data.group)],
        callbacks=[lgb.record_evaluation(history)],
    )
    return booster.model_to_string(), [curve for curves in history.values() for curve in curves.values()]


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("params", OBJECTIVES, ids=lambda params: params["objective"])
def test_objectives_and_metrics_match_stock_at_every_vector_width(call_stock, monkeypatch, params, is_weighted):
    expected, expected_curves = call_stock(fit_and_validate, params, is_weighted)
    for vector_bits in ("128", "256", "512"):
        monkeypatch.setenv("EMA_FS_VECTOR_BITS", vector_bits)
        model_text, actual_curves = fit_and_validate(params, is_weighted)
        assert model_text.splitlines() == expected.splitlines(), vector_bits
        np.testing.assert_allclose(actual_curves, expected_curves, rtol=1e-12)


@pytest.mark.parametrize("table_type", datasets.FEATURE_GENERATORS)
def test_trees_do_not_depend_on_the_thread_count_when_deterministic(table_type):
    models = [
        train_and_predict(
            table_type, {**DETERMINISTIC_PARAMS, "objective": "binary", "num_threads": thread_count}, 20_000
        )[0]
        for thread_count in (1, 2, 7)
    ]
    assert len({model.partition("parameters:")[0] for model in models}) == 1


@pytest.mark.parametrize("thread_count", [2, 9])
@pytest.mark.parametrize("table_type", datasets.FEATURE_GENERATORS)
def test_default_parameters_match_stock_up_to_rounding(call_stock, table_type, thread_count):
    params = {"objective": "binary", "verbosity": -1, "num_threads": thread_count}
    expected = call_stock(train_and_predict, table_type, {**params, "num_threads": 1}, 20_000)[1]
    np.testing.assert_allclose(train_and_predict(table_type, params, 20_000)[1], expected, rtol=1e-9)


def fit_with_mixed_bin_widths():
    rng = np.random.default_rng(0)
    X = np.hstack([rng.normal(size=(20_000, 12)).round(1), rng.integers(0, 1000, (20_000, 12))])
    params = {**DETERMINISTIC_PARAMS, "num_threads": 8, "max_bin": 600, "feature_fraction": 0.8, "num_leaves": 2}
    return lgb.train(params, lgb.Dataset(X, X[:, 0]), 100).model_to_string()


def test_multithreaded_column_sampling_with_mixed_bin_widths_matches_stock(call_stock):
    assert fit_with_mixed_bin_widths() == call_stock(fit_with_mixed_bin_widths)


def fit_with_zero_weights(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(300, 5)).round(1)
    X[:, 3:] = rng.integers(0, 12, (300, 2))
    data = lgb.Dataset(
        X, X[:, 0] + X[:, 3] % 3, weight=rng.integers(0, 4, 300) * (X[:, 3] % 4 > 0), categorical_feature=[3, 4]
    )
    params = {
        "min_sum_hessian_in_leaf": 0,
        "min_data_in_leaf": 1,
        "cat_smooth": 0,
        "min_data_per_group": 1,
        "num_leaves": 63,
    }
    try:
        return lgb.train({**DETERMINISTIC_PARAMS, **params, "num_threads": 1}, data, 3).model_to_string()
    except lgb.basic.LightGBMError:
        return None


def test_zero_weights_without_min_hessian_or_smoothing_match_stock(call_stock):
    valid_models = {
        seed: model_text
        for seed in range(40)
        if (model_text := call_stock(fit_with_zero_weights, seed)) and not re.search("leaf_value=.*inf", model_text)
    }
    assert len(valid_models) > 5
    assert [seed for seed, model_text in valid_models.items() if fit_with_zero_weights(seed) != model_text] == []


def fit_with_zero_weight_child():
    rng = np.random.default_rng(235)
    row_count = rng.choice([60, 300, 2000])
    X = rng.normal(size=(row_count, 5)).round(rng.choice([0, 1, 3]))
    X[rng.random(X.shape) < rng.choice([0, 0.2])] = np.nan
    y = np.nan_to_num(X).sum(axis=1) + rng.normal(size=row_count) > 0
    weight = (rng.random(row_count) > rng.choice([0.1, 0.5, 0.9])) * rng.integers(1, rng.choice([2, 5]), row_count)
    params = {"objective": rng.choice(["l2", "binary"]), "min_data_in_leaf": rng.choice([0, 1, 2, 20])}
    params |= {**DETERMINISTIC_PARAMS, "num_threads": 1, "min_sum_hessian_in_leaf": 0, "num_leaves": 63}
    return lgb.train(params, lgb.Dataset(X, y, weight=weight), 5).model_to_string()


def test_feature_with_nan_gain_is_evaluated_in_descendant_leaves(call_stock):
    assert fit_with_zero_weight_child() == call_stock(fit_with_zero_weight_child)


def test_forced_bins_match_stock(call_stock, tmp_path):
    path = tmp_path / "bins.json"
    path.write_text(json.dumps([{"feature": 1, "bin_upper_bound": [-0.33, 0.25, 2]}]))
    params = {**DETERMINISTIC_PARAMS, "num_threads": 1, "forcedbins_filename": str(path)}
    assert train_and_predict("edge_values", params)[0] == call_stock(train_and_predict, "edge_values", params)[0]


def fit_with_32_bit_bins():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(260_000, 4)) * (rng.random((260_000, 4)) < 0.28)
    params = {"max_bin": 100_000, "min_data_in_bin": 1, "bin_construct_sample_cnt": len(X), "num_leaves": 4}
    return lgb.train(params | {"verbosity": -1}, lgb.Dataset(X, X.sum(axis=1)), 2).predict(X[:1000])


def test_sparse_columns_with_more_than_65536_bins_match_stock(call_stock):
    np.testing.assert_allclose(fit_with_32_bit_bins(), call_stock(fit_with_32_bit_bins))


def fit_with_skewed_bin_counts(params):
    X, y = datasets.make_table("missing", 4000)
    X[:, 2:] = X[:, 2:].round()
    params = DETERMINISTIC_PARAMS | {"num_threads": 1, "max_bin": 2000, "min_data_in_bin": 1} | params
    return lgb.train(params, lgb.Dataset(X[:, :8], y), 4).model_to_string()


@pytest.mark.parametrize(
    "params",
    [{}, {"extra_trees": True}, {"lambda_l1": 1}, {"monotone_constraints": [1, -1] * 4}, {"use_quantized_grad": True}],
    ids=str,
)
def test_skewed_bin_counts_match_stock(call_stock, monkeypatch, params):
    expected = call_stock(fit_with_skewed_bin_counts, params)
    for vector_bits in ("128", "256", "512"):
        monkeypatch.setenv("EMA_FS_VECTOR_BITS", vector_bits)
        assert fit_with_skewed_bin_counts(params).splitlines() == expected.splitlines()


def test_environment_variable_overrides_vector_width(monkeypatch, capsys):
    monkeypatch.setenv("EMA_FS_VECTOR_BITS", "128")
    train_and_predict("dense", {"verbosity": 2})
    assert "128-bit vectors" in capsys.readouterr().out
    monkeypatch.setenv("EMA_FS_VECTOR_BITS", "wide")
    with pytest.raises(lgb.basic.LightGBMError, match="EMA_FS_VECTOR_BITS should be 128, 256 or 512"):
        train_and_predict("dense", {"verbosity": -1})
