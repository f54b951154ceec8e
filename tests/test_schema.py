"""Prediction, validation, continued training and refit apply the same schema checks."""

import warnings

import lightgbm as lgb
import narwhals as nw
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse
from fuzz import get_trees_text
from lightgbm.basic import LightGBMError
from sklearn.feature_selection import SelectFromModel

PARAMS = {"verbosity": -1, "num_threads": 1, "num_leaves": 8, "min_data_per_group": 10}
RNG = np.random.default_rng(0)
NUMERIC_FRAME = pd.DataFrame(
    {"shop": RNG.choice([10, 20, 30], 400), "size": RNG.choice(3, 400), "unit price": RNG.random(400)}
)
FRAME = NUMERIC_FRAME.astype({"shop": "category"})
ARRAY = NUMERIC_FRAME.to_numpy()
LABEL = ARRAY @ [0.1, 1, 2]


def train_booster(data, **options):
    return lgb.train(PARAMS, lgb.Dataset(data, LABEL, **options), 3)


def reload_booster(booster):
    return lgb.Booster(model_str=booster.model_to_string())


def evaluate_validation_set(training_data, data):
    dataset = lgb.Dataset(training_data, LABEL)
    return dict(lgb.train(PARAMS, dataset, 3, [dataset.create_valid(data, LABEL)]).best_score["valid_0"])


ENTRY_POINTS = {
    "predict": lambda training_data, data: reload_booster(train_booster(training_data)).predict(data).tolist(),
    "estimator": lambda training_data, data: (
        lgb.LGBMRegressor(**PARAMS).fit(training_data, LABEL).predict(data).tolist()
    ),
    "validate": evaluate_validation_set,
    "continue": lambda training_data, data: get_trees_text(
        lgb.train(PARAMS, lgb.Dataset(data, LABEL), 1, init_model=reload_booster(train_booster(training_data)))
    ),
    "refit": lambda training_data, data: get_trees_text(train_booster(training_data).refit(data, LABEL)),
}
parametrize_entry_points = pytest.mark.parametrize("entry_point", ENTRY_POINTS.values(), ids=ENTRY_POINTS)
MISMATCHES = {
    "wider": (ARRAY, np.c_[ARRAY, ARRAY], "features"),
    "narrower": (ARRAY, ARRAY[:, 1:], "features"),
    "narrower sparse": (ARRAY, scipy.sparse.csr_matrix(ARRAY[:, 1:]), "features"),
    "moved and renamed": (
        NUMERIC_FRAME,
        NUMERIC_FRAME.set_axis(["size", "Shop", "unit price"], axis=1),
        "'size' is at position 0",
    ),
    "moved in Polars": (
        NUMERIC_FRAME,
        pl.from_pandas(NUMERIC_FRAME).select(id=1, shop="shop", size="size"),
        "'shop' is at position 1",
    ),
    "no category": (FRAME, NUMERIC_FRAME, "Training had 1 columns of dtype category"),
    "moved category": (
        FRAME,
        NUMERIC_FRAME.astype({"size": "category"}),
        "'size' has dtype category, which it did not",
    ),
    "category on floats": (
        FRAME,
        NUMERIC_FRAME.astype({"unit price": "category"}),
        "'unit price' has dtype category",
    ),
    "string categories": (
        FRAME,
        NUMERIC_FRAME.astype({"shop": str}).astype({"shop": "category"}),
        "strings, but were numbers",
    ),
    "no stored categories": (ARRAY, FRAME, "no categories are stored"),
}


@parametrize_entry_points
@pytest.mark.parametrize("mismatch", MISMATCHES)
def test_schema_mismatch_is_rejected(entry_point, mismatch):
    training_data, data, message = MISMATCHES[mismatch]
    with pytest.raises((ValueError, LightGBMError), match=message):
        entry_point(training_data, data)


@parametrize_entry_points
def test_reordered_frame_is_matched_by_name_with_a_warning(entry_point):
    with pytest.warns(UserWarning, match="another order") as caught:
        assert entry_point(FRAME, FRAME.iloc[:, ::-1]) == entry_point(FRAME, FRAME)
    assert sum("another order" in str(warning.message) for warning in caught) == 1


def test_column_order_warning_is_emitted_once_per_model():
    booster = train_booster(FRAME)
    with pytest.warns(UserWarning, match="another order") as caught:
        for _ in range(3):
            booster.predict(FRAME.iloc[:, ::-1])
    assert len(caught) == 1


def test_category_column_that_training_treated_as_numerical_is_accepted():
    booster = reload_booster(train_booster(FRAME, categorical_feature=["size"]))
    np.testing.assert_array_equal(
        booster.predict(FRAME), booster.predict(FRAME.assign(shop=FRAME.shop.cat.codes).to_numpy())
    )


def test_categories_equal_to_codes_do_not_require_stored_categories():
    booster = train_booster(ARRAY, categorical_feature=[1])
    np.testing.assert_array_equal(booster.predict(NUMERIC_FRAME.astype({"size": "category"})), booster.predict(ARRAY))


def test_model_without_pandas_categorical_rejects_category_columns():
    booster = lgb.Booster(model_str=train_booster(FRAME).model_to_string().partition("pandas_categorical")[0])
    with pytest.raises(ValueError, match="pandas_categorical, is missing"):
        booster.predict(FRAME)


@parametrize_entry_points
def test_masked_entries_are_missing_values(entry_point):
    mask = np.random.default_rng(1).random(ARRAY.shape) < 0.3
    masked, with_nan = np.ma.masked_array(np.where(mask, -999, ARRAY), mask), np.where(mask, np.nan, ARRAY)
    assert entry_point(masked, masked) == entry_point(with_nan, with_nan)


class ArraySequence(lgb.Sequence):
    batch_size = 64

    def __init__(self, values):
        self.values = values

    def __getitem__(self, index):
        return self.values[index]

    def __len__(self):
        return len(self.values)


def test_sequence_is_checked_and_read_like_an_array():
    def compute_best_score(convert):
        dataset = lgb.Dataset(convert(ARRAY), LABEL, weight=1 + LABEL)
        valid_set = dataset.create_valid(convert(ARRAY), LABEL)
        return lgb.train(PARAMS | {"linear_tree": True}, dataset, 3, [valid_set]).best_score

    assert compute_best_score(ArraySequence) == compute_best_score(np.asarray)
    with pytest.raises(LightGBMError, match="number of features"):
        evaluate_validation_set(ARRAY, ArraySequence(ARRAY[:, 1:]))


@pytest.mark.parametrize(
    "data",
    [
        nw.from_native(pa.table(NUMERIC_FRAME)),
        nw.from_native(NUMERIC_FRAME),
        scipy.sparse.csr_array(ARRAY),
        scipy.sparse.csc_array(ARRAY),
        np.broadcast_arrays(ARRAY.ravel(), np.zeros((1, ARRAY.size)))[0].reshape(ARRAY.shape),
    ],
    ids=["narwhals Arrow", "narwhals pandas", "csr_array", "csc_array", "broadcast"],
)
def test_input_is_predicted_without_a_warning(data):
    booster = train_booster(ARRAY)
    with warnings.catch_warnings(action="error"):
        np.testing.assert_array_equal(booster.predict(data), booster.predict(ARRAY))


def test_one_dimensional_sparse_array_is_rejected():
    with pytest.raises(ValueError, match="2 dimensional"):
        train_booster(ARRAY).predict(scipy.sparse.csr_array(ARRAY)[0])


@pytest.mark.parametrize("convert", [scipy.sparse.csr_matrix, scipy.sparse.csc_matrix])
def test_contributions_of_a_narrow_sparse_matrix_have_the_width_of_the_model(convert):
    booster = train_booster(ARRAY)
    actual = booster.predict(convert(ARRAY[:, :1]), pred_contrib=True, predict_disable_shape_check=True)
    np.testing.assert_allclose(actual.toarray(), booster.predict(ARRAY * [1, 0, 0], pred_contrib=True))


def test_estimator_reports_frame_column_names():
    selector = SelectFromModel(lgb.LGBMRegressor(**PARAMS), threshold=0).fit(NUMERIC_FRAME, LABEL)
    assert selector.estimator_.feature_names_in_.tolist() == list(NUMERIC_FRAME)
    assert selector.transform(NUMERIC_FRAME).shape == NUMERIC_FRAME.shape
    selector.estimator_.predict(NUMERIC_FRAME, validate_features=True)


@pytest.mark.parametrize("seed", range(3))
def test_arrow_chunks_slices_and_nulls_match_numpy(seed):
    rng = np.random.default_rng(seed)
    dtypes = [np.bool_, np.int8, np.uint16, np.int32, np.uint64, np.float16, np.float32, np.float64]
    values, mask = rng.integers(0, [2] + [100] * 7, (420, 8)), rng.random((420, 8)) < 0.1
    arrays = [pa.array(values[:, i].astype(dtype), mask=mask[:, i]) for i, dtype in enumerate(dtypes)]
    rows = pa.StructArray.from_arrays(arrays, [f"Column_{i}" for i in range(8)])
    bounds = [20, *np.sort(rng.integers(20, 420, 30)), 420]
    chunks = pa.chunked_array([rows[begin:end] for begin, end in zip(bounds, bounds[1:], strict=False)])  # noqa: RUF007
    array = np.where(mask, np.nan, values)[20:]
    options = {"params": {"bin_construct_sample_cnt": 150}}
    booster = train_booster(array, **options)
    assert get_trees_text(train_booster(pa.Table.from_struct_array(chunks), **options)) == get_trees_text(booster)

    capsule, result = chunks.__arrow_c_stream__(), np.zeros(400)
    stream = lgb.basic._extract_arrow_stream_capsule_pointer(capsule)
    outputs = (np.zeros(1, np.int64).ctypes, result.ctypes)
    lgb._hooks.library.call_function(
        "LGBM_BoosterPredictForArrowStream", booster._handle, stream, 0, 0, -1, None, *outputs
    )
    np.testing.assert_array_equal(result, booster.predict(array))
