"""Predictions are bit-identical to stock's for every model, input format, batch size and vector width."""

import ctypes
import pickle

import datasets
import lightgbm as lgb
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import random_models
import scipy.sparse

BASE_PARAMS = {"verbosity": -1, "num_threads": 2}
INPUT_FORMATS = {
    "row_major": lambda X: X,
    "float32": lambda X: X.clip(-1e38, 1e38).astype(np.float32),
    "fortran": np.asfortranarray,
    "strided": lambda X: np.repeat(X, 2, axis=1)[::-1, ::2],
    "pandas": pd.DataFrame,
    "arrow": lambda X: pa.table({f"Column_{i}": column for i, column in enumerate(X.T)}),
    "csr": scipy.sparse.csr_matrix,
    "csc": scipy.sparse.csc_matrix,
}
PREDICT_OPTIONS = [
    {},
    {"raw_score": True},
    {"pred_leaf": True},
    {"start_iteration": 2, "num_iteration": 3},
    {"start_iteration": 99, "raw_score": True},
    {"pred_early_stop": True, "pred_early_stop_freq": 2, "pred_early_stop_margin": 2},
]


def predict_batches(model_text, X, input_format, option_sets):
    """Predict batches of several sizes, to cover the uncompiled, row-wise and batch prediction paths."""
    booster = lgb.Booster(model_str=model_text)
    return [
        booster.predict(INPUT_FORMATS[input_format](X[:batch_size]), **options)
        for options in option_sets
        for batch_size in (1, 20, 1, len(X), 70)
    ]


@pytest.mark.parametrize("seed", range(48))
def test_scores_and_leaf_indices_match_stock(call_stock, monkeypatch, seed):
    rng = np.random.default_rng(seed)
    column_count, input_format = int(rng.choice([2, 7, 45])), list(INPUT_FORMATS)[seed % len(INPUT_FORMATS)]
    leaf_count_choices = [[1, 2, 9], [31], [101], [256, 3], [257, 40]][seed % 5]
    options = {
        "class_count": int(rng.choice([1, 1, 3])),
        "is_chain": leaf_count_choices == [101],
        "is_linear": seed % 7 == 0,
    }
    model_text, thresholds = random_models.make_model_text(rng, column_count, leaf_count_choices, 9, **options)
    X = random_models.make_rows(rng, 7_500, column_count, thresholds)
    expected = call_stock(predict_batches, model_text, X, input_format, PREDICT_OPTIONS)
    for vector_bits in ("128", "256", "512"):
        monkeypatch.setenv("EMA_FS_VECTOR_BITS", vector_bits)
        for actual, expected_batch in zip(
            predict_batches(model_text, X, input_format, PREDICT_OPTIONS), expected, strict=True
        ):
            np.testing.assert_array_equal(actual, expected_batch, strict=True)


@pytest.mark.parametrize("seed", range(24))
def test_contributions_match_stock(call_stock, monkeypatch, seed):
    rng = np.random.default_rng(seed)
    column_count, input_format = int(rng.choice([2, 12])), list(INPUT_FORMATS)[seed % len(INPUT_FORMATS)]
    leaf_count_choices = [[1, 2, 9], [63], [101]][seed % 3]
    model_text, thresholds = random_models.make_model_text(
        rng, column_count, leaf_count_choices, 5, int(rng.choice([1, 3])), leaf_count_choices == [101]
    )
    X = random_models.make_rows(rng, 600, column_count, thresholds)
    option_sets = [{"pred_contrib": True}, {"pred_contrib": True, "start_iteration": 1, "num_iteration": 2}]
    expected = call_stock(predict_batches, model_text, X, input_format, option_sets)
    for vector_bits in ("128", "256", "512"):
        monkeypatch.setenv("EMA_FS_VECTOR_BITS", vector_bits)
        for actual, expected_batch in zip(
            predict_batches(model_text, X, input_format, option_sets), expected, strict=True
        ):
            assert type(actual) is type(expected_batch)
            for actual_matrix, expected_matrix in (
                zip(actual, expected_batch, strict=True) if isinstance(actual, list) else [(actual, expected_batch)]
            ):
                assert actual_matrix.shape == expected_matrix.shape
                assert actual_matrix.size == expected_matrix.size  # for a sparse matrix, the number of stored entries
                assert abs(actual_matrix - expected_matrix).max() < 1e-10


def test_contributions_sum_to_raw_score_on_path_of_100_features():
    rng = np.random.default_rng(0)
    model_text, thresholds = random_models.make_model_text(rng, 100, [101], 3, is_chain=True)
    booster, X = lgb.Booster(model_str=model_text), random_models.make_rows(rng, 50, 100, thresholds)
    sums = booster.predict(X, pred_contrib=True).sum(axis=1)
    np.testing.assert_allclose(sums, booster.predict(X, raw_score=True), atol=1e-12)


def predict_without_shape_check(model_text, X, input_format):
    return predict_batches(model_text, X, input_format, [{"predict_disable_shape_check": True}])


@pytest.mark.parametrize("input_format", ["row_major", "pandas", "csr", "csc"])
@pytest.mark.parametrize("column_count", [5, 12])
def test_missing_columns_are_zero_and_extra_columns_are_ignored(call_stock, input_format, column_count):
    rng = np.random.default_rng(0)
    model_text, thresholds = random_models.make_model_text(rng, 9, [15], 9)
    X = random_models.make_rows(rng, 5000, column_count, thresholds)
    for actual, expected_batch in zip(
        predict_without_shape_check(model_text, X, input_format),
        call_stock(predict_without_shape_check, model_text, X, input_format),
        strict=True,
    ):
        np.testing.assert_array_equal(actual, expected_batch)
    with pytest.raises(lgb.basic.LightGBMError, match=rf"features in data \({column_count}\)"):
        predict_batches(model_text, X, input_format, [{}])


MODEL_UPDATES = {
    "update": lambda booster: booster.update(),
    "rollback and update": lambda booster: booster.rollback_one_iter().reset_parameter({"num_leaves": 3}).update(),
    "set_leaf_output": lambda booster: booster.set_leaf_output(1, 0, 9.0),
    "shuffle_models": lambda booster: booster.shuffle_models(),
}


@pytest.mark.parametrize("update_name", MODEL_UPDATES)
def test_model_update_invalidates_predictor_cache(update_name):
    X, y = datasets.make_additive_table(5000, 6)
    booster = lgb.train(BASE_PARAMS, lgb.Dataset(X, y), 8, keep_training_booster=True)

    def predict_all(model):
        return np.concatenate(
            [model.predict(rows, num_iteration=iteration_limit) for rows in (X, X[:1]) for iteration_limit in (4, -1)]
        )

    before = predict_all(booster)
    MODEL_UPDATES[update_name](booster)
    assert not np.array_equal(predict_all(booster), before)
    np.testing.assert_array_equal(predict_all(booster), predict_all(lgb.Booster(model_str=booster.model_to_string())))


def make_mixed_dtype_frame(row_count, seed):
    rng = np.random.default_rng(seed)
    dtypes = ["int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64", "float16", "float32", "bool"]
    frame = pd.DataFrame(
        {dtype: (rng.random(row_count) * 100 * (rng.random(row_count) < 0.7)).astype(dtype) for dtype in dtypes}
    )
    frame["float16_bit_patterns"] = rng.integers(0, 2**16, row_count).astype(np.uint16).view(np.float16)
    frame["negative"] = rng.integers(-128, 128, row_count).astype(np.int8)
    frame["nullable"] = pd.array(rng.choice([1, 2, 7, None], row_count), "Int16")
    frame["town"] = pd.Categorical(rng.choice(["Oslo", "Lima", "Pune", None, f"new {seed}"], row_count))
    frame["size"] = pd.Categorical(rng.integers(0, 300, row_count), ordered=True)
    return frame


def fit_and_predict(row_count, dtype):
    frames = [
        make_mixed_dtype_frame(row_count, 0),
        make_mixed_dtype_frame(row_count, 1),
        make_mixed_dtype_frame(1, 2),
        make_mixed_dtype_frame(3, 0),
    ]
    y = frames[0].select_dtypes("number").rank().sum(axis=1) / row_count + (frames[0].town == "Lima")
    if dtype != "frame":
        frames = [frame[["int8", "uint8", "bool", "negative"]].to_numpy(int).astype(dtype) for frame in frames]
    params = {"verbosity": -1, "num_threads": 1, "deterministic": True, "force_col_wise": True}
    booster = lgb.train(params | {"bin_construct_sample_cnt": 2000}, lgb.Dataset(frames[0], y.astype(float)), 20)
    return booster.model_to_string(), [booster.predict(frame).tolist() for frame in frames * 2]


@pytest.mark.parametrize("row_count", [500, 12_000])
@pytest.mark.parametrize("dtype", ["frame", "int8", "uint8", "int16", "bool", "float16", "int64", ">i2"])
def test_narrow_dtypes_match_stock_model_and_predictions(call_stock, row_count, dtype):
    assert fit_and_predict(row_count, dtype) == call_stock(fit_and_predict, row_count, dtype)


def test_string_column_is_rejected_by_name_and_pickle_excludes_hooks():
    frame = make_mixed_dtype_frame(200, 0)
    booster = lgb.train(BASE_PARAMS, lgb.Dataset(frame, frame.int8), 2)
    booster.predict(frame)
    assert b"_hooks" not in pickle.dumps(booster)
    with pytest.raises(ValueError, match="bad pandas dtypes: int8"):
        booster.predict(frame.astype({"int8": str}))


@pytest.mark.parametrize(("leaf_count", "tree_count"), [(3, 20), (250, 150)], ids=["all cached", "partly cached"])
def test_repeated_single_row_contributions_equal_the_batch(leaf_count, tree_count):
    rng = np.random.default_rng(0)
    model_text, thresholds = random_models.make_model_text(rng, 12, [1, leaf_count], tree_count, 3)
    booster, X = lgb.Booster(model_str=model_text), random_models.make_rows(rng, 40, 12, thresholds)
    single_rows = [booster.predict(row[None], pred_contrib=True)[0] for row in X[:6]]
    np.testing.assert_array_equal(single_rows, booster.predict(X, pred_contrib=True)[:6])


def test_c_api_single_row_predictions_match_predict():
    X, y = datasets.make_additive_table(500, 6)
    booster, call = lgb.train(BASE_PARAMS, lgb.Dataset(X, y), 8), lgb._hooks.library.call_function
    indptr, indices, out = np.array([0, 6], np.int32), np.arange(6, dtype=np.int32), np.zeros(3)
    row, results = X.ctypes.data_as(ctypes.c_void_p), (ctypes.byref(ctypes.c_int64()), out.ctypes)
    csr, sizes = (indptr.ctypes, 2, indices.ctypes, row), (ctypes.c_int64(2), ctypes.c_int64(6))
    leaf_index_args, fast_config = (2, 1, 3), ctypes.c_void_p()

    def check_prediction(name, *arguments):
        out[:] = -1
        call(f"LGBM_BoosterPredictFor{name}", *arguments, *results)
        np.testing.assert_array_equal(out, booster.predict(X[:1], 1, 3, pred_leaf=True)[0], name)

    check_prediction("MatSingleRow", booster._handle, row, 1, 6, 1, *leaf_index_args, "")
    check_prediction("Mats", booster._handle, ctypes.byref(row), 1, 1, 6, *leaf_index_args, "")
    check_prediction("CSRSingleRow", booster._handle, *csr, 1, *sizes, sizes[1], *leaf_index_args, "")
    for matrix_type, column_count, arguments in (("Mat", 6, (row,)), ("CSR", sizes[1], (*csr, *sizes))):
        name = f"{matrix_type}SingleRowFast"
        call(
            f"LGBM_BoosterPredictFor{name}Init",
            booster._handle,
            *leaf_index_args,
            1,
            column_count,
            "",
            ctypes.byref(fast_config),
        )
        check_prediction(name, fast_config, *arguments)
        call("LGBM_FastConfigFree", fast_config)
