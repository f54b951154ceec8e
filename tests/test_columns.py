"""Feature names and category codes are consistent in training, validation, refit, init_model, files and prediction."""

import pickle

import lightgbm as lgb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from fuzz import get_trees_text
from lightgbm.basic import LightGBMError

BASE_PARAMS = {"verbosity": -1, "num_threads": 2, "num_leaves": 8, "learning_rate": 0.5, "min_data_per_group": 5}


def make_shop_frame(names="abcdef", seed=0):
    """Return a frame and a label that is a function of the columns "shop" and "unit price"."""
    rng = np.random.default_rng(seed)
    shop = rng.choice(list(names), 1000)
    frame = pd.DataFrame(
        {"shop": pd.Categorical(shop), "unit price": rng.integers(0, 9, 1000) * 1.0, "noise": rng.random(1000)}
    )
    return frame, np.array([10.0 * "abcdefg".index(name) for name in shop]) + frame["unit price"].to_numpy()


FRAME, Y = make_shop_frame()
REVERSED_FRAME = FRAME[FRAME.columns[::-1]]


def train_booster(data, iteration_count=20, **options):
    return lgb.train(BASE_PARAMS, data, iteration_count, **options)


@pytest.fixture(scope="module")
def model():
    return train_booster(lgb.Dataset(FRAME, Y))


def test_predictions_match_columns_by_name(model):
    np.testing.assert_array_equal(model.predict(REVERSED_FRAME), model.predict(FRAME))
    np.testing.assert_array_equal(
        model.predict(REVERSED_FRAME, pred_contrib=True)[:, [2, 1, 0, 3]], model.predict(FRAME, pred_contrib=True)
    )
    np.testing.assert_array_equal(model.predict(FRAME.set_axis(list("xyz"), axis=1)), model.predict(FRAME))
    with pytest.raises(LightGBMError, match="Expected 'shop'"):
        model.predict(REVERSED_FRAME, validate_features=True)


@pytest.mark.parametrize("frame_type", [pd.DataFrame, pa.table, pl.DataFrame])
def test_columns_are_matched_by_name_for_every_frame_type(frame_type):
    columns = {name: FRAME[name].to_numpy() for name in ("unit price", "noise")}
    reversed_frame = frame_type(dict(reversed(columns.items())))
    estimator = lgb.LGBMRegressor(n_estimators=5, **BASE_PARAMS).fit(
        frame_type(columns), Y, eval_X=reversed_frame, eval_y=Y
    )
    np.testing.assert_array_equal(estimator.predict(reversed_frame), estimator.predict(frame_type(columns)))
    assert estimator.best_score_["valid_0"]["l2"] == pytest.approx(
        np.mean((estimator.predict(reversed_frame) - Y) ** 2)
    )


def test_preconstructed_validation_set_uses_training_category_codes():
    new_frame, y = make_shop_frame("def", 1)
    data = lgb.Dataset(FRAME, Y, params=BASE_PARAMS)
    booster = train_booster(
        data, valid_sets=[lgb.Dataset(new_frame[REVERSED_FRAME.columns], y, reference=data).construct()]
    )
    assert booster.best_score["valid_0"]["l2"] < 0.1


def test_feature_name_in_different_order_than_frame_is_rejected():
    with pytest.raises(ValueError, match="in another order"):
        train_booster(lgb.Dataset(FRAME, Y, feature_name=list(REVERSED_FRAME.columns)))


def test_refit_preserves_feature_names_and_categories(model):
    new_frame, y = make_shop_frame("cdefg", 1)
    np.testing.assert_array_equal(
        model.refit(new_frame[REVERSED_FRAME.columns], y, decay_rate=1).predict(FRAME), model.predict(FRAME)
    )
    refitted_booster = model.refit(FRAME.assign(shop=FRAME.shop.cat.codes).to_numpy(), Y)
    assert (refitted_booster.feature_name(), refitted_booster.pandas_categorical) == (
        model.feature_name(),
        model.pandas_categorical,
    )


@pytest.mark.parametrize("is_constructed", [False, True])
def test_continued_training_preserves_category_codes_and_adds_new_categories(model, is_constructed):
    new_frame, y = make_shop_frame("cdefg", 1)
    data = lgb.Dataset(new_frame[REVERSED_FRAME.columns], y, params=BASE_PARAMS, free_raw_data=False)
    continued_booster = train_booster(data.construct() if is_constructed else data, init_model=model)
    assert continued_booster.pandas_categorical == [list("abcdefg")]
    assert np.mean((continued_booster.predict(new_frame) - y) ** 2) < 0.5
    assert np.mean((continued_booster.predict(FRAME) - Y) ** 2) < 5


def test_constructed_dataset_with_different_category_codes_is_rejected(model):
    with pytest.raises(LightGBMError, match="its categories have different codes"):
        train_booster(lgb.Dataset(*make_shop_frame("cdef"), params=BASE_PARAMS).construct(), init_model=model)


def test_binary_dataset_and_cli_preserve_categories(tmp_path, run_cli, model):
    lgb.Dataset(FRAME, Y, params=BASE_PARAMS).save_binary(tmp_path / "shops.bin")
    new_frame, _ = make_shop_frame("ef", 1)
    np.testing.assert_array_equal(
        train_booster(lgb.Dataset(tmp_path / "shops.bin")).predict(new_frame), model.predict(new_frame)
    )
    run_cli("data=shops.bin", "num_trees=20", *(f"{key}={value}" for key, value in BASE_PARAMS.items()))
    np.testing.assert_array_equal(
        lgb.Booster(model_file=tmp_path / "LightGBM_model.txt").predict(new_frame), model.predict(new_frame)
    )


def test_categories_load_from_model_with_trailing_blank_lines(tmp_path, model):
    (tmp_path / "model.txt").write_text(model.model_to_string() + "\n\n\n")
    assert lgb.Booster(model_file=tmp_path / "model.txt").pandas_categorical == model.pandas_categorical


@pytest.mark.parametrize("name", ["dir\\size", "a\tb", "größe", "a=b", "%s", "\\u12", ""])
def test_feature_names_round_trip_through_pickle_and_dump_model(name):
    booster = train_booster(lgb.Dataset(FRAME.rename(columns={"unit price": name}), Y), 2)
    assert pickle.loads(pickle.dumps(booster)).dump_model()["feature_names"] == ["shop", name or "Column_1", "noise"]


def test_parameters_with_colons_and_backslashes_load(model):
    model_text = model.model_to_string().replace("[data: ]", "[data: C:\\new\\a.csv]")
    model_text = model_text.replace("[categorical_feature: 0]", "[categorical_feature: name:shop]")
    assert {"data": "C:\\new\\a.csv", "categorical_feature": "name:shop"}.items() <= lgb.Booster(
        model_str=model_text
    ).params.items()


@pytest.mark.parametrize("column", [pd.cut(Y, 3), pd.to_datetime(Y // 10), [(int(y) % 2, 1) for y in Y]])
def test_unserializable_categories_are_rejected_before_training(column):
    with pytest.raises(ValueError, match="column 'shop'"):
        lgb.Dataset(FRAME.assign(shop=pd.Categorical(column)), Y).construct()


def test_newline_in_feature_name_is_rejected_before_training():
    with pytest.raises(LightGBMError, match="feature 2 has a line break"):
        lgb.Dataset(FRAME.rename(columns={"noise": "a\nb"}), Y, params=BASE_PARAMS).construct()


@pytest.mark.filterwarnings("ignore:Resetting categorical")
def test_add_features_from_preserves_raw_data_and_categories(model):
    def construct_dataset(data):
        return lgb.Dataset(data, Y, params=BASE_PARAMS, free_raw_data=False).construct()

    assert construct_dataset(pa.table({"a": Y})).add_features_from(
        construct_dataset(pa.table({"b": Y}))
    ).get_data().shape == (1000, 2)
    merged_booster = train_booster(
        construct_dataset(FRAME.iloc[:, :1]).add_features_from(construct_dataset(FRAME.iloc[:, 1:]))
    )
    assert (get_trees_text(merged_booster), merged_booster.pandas_categorical) == (
        get_trees_text(model),
        model.pandas_categorical,
    )
