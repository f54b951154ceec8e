"""Files that earlier releases wrote with stored/write.py load without loss."""

import pickle
from pathlib import Path

import lightgbm as lgb
import numpy as np
import pytest
from fuzz import get_trees_text
from stored.write import PARAMS, make_table

X, Y = make_table()
pytestmark = [
    pytest.mark.parametrize(
        "directory", sorted(Path(__file__).with_name("stored").glob("4.*")), ids=lambda path: path.name
    ),
    pytest.mark.filterwarnings("ignore:Trying to unpickle estimator"),
]


def load_pickled_objects(directory):
    return pickle.loads((directory / "objects.pickle").read_bytes())


def test_pickles_from_earlier_releases_load(directory):
    models, history, expected = load_pickled_objects(directory)
    for name, model in models.items():
        np.testing.assert_array_equal(model.predict(X[X.columns[::-1]], raw_score=True), expected[name])
    assert models["classifier"].classes_.tolist() == list("xyz")
    assert models["classifier"].fit(X, Y > 1).get_params()["ema_fs_feature_rate"] == 0.5
    assert history.selection().to_numpy().tolist() == expected["selection"]
    assert history.summary().not_drawn.sum() == 0


def test_model_files_from_earlier_releases_load(directory):
    expected = load_pickled_objects(directory)[2]
    booster = lgb.Booster(model_file=directory / "model.txt")
    np.testing.assert_array_equal(booster.predict(X), expected["booster"])
    assert booster.model_to_string() == (directory / "model.txt").read_text()
    np.testing.assert_array_equal(lgb.CVBooster(directory / "folds.json").predict(X), expected["folds"])


def test_binary_datasets_from_earlier_releases_load(directory):
    params = PARAMS | {"linear_tree": True}
    data = lgb.Dataset(directory / "data.bin", params=params).construct()
    assert data.get_group().tolist() == [20] * 10
    rebuilt_data = lgb.Dataset(X, Y, weight=1 + Y % 1)
    assert get_trees_text(lgb.train(params, data, 3)) == get_trees_text(lgb.train(params, rebuilt_data, 3))


def test_binary_dataset_trailer_from_earlier_releases_loads(directory):
    if not (directory / "trailer.bin").exists():
        pytest.skip("This release wrote no trailer")
    data = lgb.Dataset(directory / "trailer.bin", params=PARAMS).construct()
    np.testing.assert_array_equal(data.get_init_score(), Y / 2)
    np.testing.assert_array_equal(data.get_position(), np.arange(200) % 20)
    assert data.pandas_categorical == [list("abcd")]
