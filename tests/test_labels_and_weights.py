"""Dataset inputs are used unchanged in training, or are rejected."""

import datasets
import lightgbm as lgb
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import scipy.sparse
from fuzz import get_trees_text
from lightgbm.basic import LightGBMError

BASE_PARAMS = {"verbosity": -1, "num_threads": 2, "num_leaves": 8}
X, Y = datasets.make_additive_table(1000, 6)


def train_booster(data, iteration_count=5, **params):
    return lgb.train(BASE_PARAMS | params, data, iteration_count)


@pytest.mark.parametrize("classes", [[1, 2], ["no", "yes"], [3, 5, 9]])
@pytest.mark.parametrize("wrap", [lambda x: x, lambda x: (x,)])
def test_eval_y_uses_same_label_encoding_as_y(classes, wrap):
    y = np.array(classes)[np.digitize(Y, np.linspace(-1, 1, len(classes) - 1))]
    model = lgb.LGBMClassifier(n_estimators=5, **BASE_PARAMS).fit(
        X[:800], y[:800], eval_X=wrap(X[800:]), eval_y=wrap(y[800:])
    )
    likelihoods = model.predict_proba(X[800:])[y[800:, None] == model.classes_]
    assert next(iter(model.best_score_["valid_0"].values())) == pytest.approx(-np.log(likelihoods).mean())


def test_continued_classifier_preserves_classes():
    y = np.array(["a", "b", "c"])[np.digitize(Y, [-1, 1])]
    base_model = lgb.LGBMClassifier(n_estimators=20, **BASE_PARAMS).fit(X, y)
    continued = lgb.LGBMClassifier(n_estimators=1, **BASE_PARAMS).fit(X[y != "a"], y[y != "a"], init_model=base_model)
    assert (continued.predict(X) == base_model.predict(X)).mean() > 0.9


@pytest.mark.parametrize("params", [{"first_metric_only": True, "early_stopping_round": 3}, {}])
def test_first_metric_only_supports_callable_metric(params):
    iterations = iter(range(1000))
    metrics = [lambda label, score: ("increasing", next(iterations), False), "l2"]
    callbacks = [] if params else [lgb.early_stopping(3, first_metric_only=True, verbose=False)]
    model = lgb.LGBMRegressor(**BASE_PARAMS, **params)
    assert (
        model.fit(
            X[:800], Y[:800], eval_X=X[800:], eval_y=Y[800:], eval_metric=metrics, callbacks=callbacks
        ).best_iteration_
        == 1
    )


@pytest.mark.parametrize("field", ["label", "weight", "init_score"])
@pytest.mark.parametrize(
    "wrap", [np.array, pd.Series, lambda values: pa.chunked_array([pa.array(values, from_pandas=True)])]
)
def test_missing_values_in_fields_are_rejected(field, wrap):
    values = np.where(np.arange(1000) == 7, np.nan, 2.0)
    with pytest.raises(LightGBMError, match=f"The {field} at position 7 is missing"):
        lgb.Dataset(X, **{"label": Y, field: wrap(values)}, params=BASE_PARAMS).construct()


@pytest.mark.parametrize("scale", [1e-3, 1, 7, 1e4])
@pytest.mark.parametrize(("objective", "alpha"), [("l1", 0.5), ("quantile", 0.2), ("quantile", 0.9)])
def test_weighted_quantiles_match_repeated_rows(scale, objective, alpha):
    rng = np.random.default_rng(0)
    y, counts, binary_feature = rng.normal(size=101), rng.integers(0, 4, 101), np.arange(101) % 2
    y += 50 * binary_feature
    data = lgb.Dataset(binary_feature[:, None], y, weight=scale * counts)
    model = train_booster(data, 1, objective=objective, alpha=alpha, learning_rate=1, min_sum_hessian_in_leaf=1e-6)
    for value in (0, 1):
        rows = np.repeat(y[binary_feature == value], counts[binary_feature == value])
        assert model.predict([[value]]) == pytest.approx(
            np.quantile(rows, alpha, method="averaged_inverted_cdf"), abs=1e-5
        )


@pytest.mark.parametrize("new_weight", [np.ones(1000), None])
def test_weights_can_be_reset(new_weight):
    data = lgb.Dataset(X, Y, weight=np.where(Y > 0, 100.0, 1), params=BASE_PARAMS).construct()
    assert get_trees_text(train_booster(data.set_weight(new_weight))) == get_trees_text(
        train_booster(lgb.Dataset(X, Y))
    )


def test_booster_uses_weights_set_after_construction():
    booster = lgb.Booster(BASE_PARAMS, data := lgb.Dataset(X, Y))
    data.set_weight(weight := np.where(Y > 0, 100.0, 1))
    booster.update()
    assert get_trees_text(booster) == get_trees_text(train_booster(lgb.Dataset(X, Y, weight=weight), 1))


@pytest.mark.parametrize("dtype", [np.int32, np.int64, np.uint64, object])
def test_large_integer_features_retain_precision(dtype):
    seconds = 1_700_000_000 + np.arange(1000)[:, None] % 50
    expected = train_booster(lgb.Dataset(seconds.astype(float), Y + seconds[:, 0] % 50))
    for data in (seconds.astype(dtype), [seconds[:300].astype(dtype), seconds[300:].astype(dtype)]):
        assert get_trees_text(train_booster(lgb.Dataset(data, Y + seconds[:, 0] % 50))) == get_trees_text(expected)
    for data in (seconds.astype(dtype), seconds.tolist()):
        np.testing.assert_array_equal(expected.predict(data), expected.predict(seconds.astype(float)))


@pytest.mark.parametrize("sparse_type", [scipy.sparse.csr_matrix, scipy.sparse.csr_array, scipy.sparse.csc_matrix])
def test_duplicate_sparse_entries_are_summed(sparse_type):
    column_indices = np.random.default_rng(0).integers(0, 200, 60_000)
    counts = sparse_type((np.ones(60_000), column_indices, np.arange(0, 60_001, 300)), shape=(200, 200))
    dense = counts.toarray()
    model = train_booster(lgb.Dataset(dense, dense[:, 0]))
    np.testing.assert_array_equal(model.predict(counts), model.predict(dense))
    assert get_trees_text(train_booster(lgb.Dataset(counts, dense[:, 0]))) == get_trees_text(model)
    assert counts.nnz == 60_000


def test_sequence_dataset_uses_training_parameters():
    class ArraySequence(lgb.Sequence):
        def __getitem__(self, index):
            return table[index]

        def __len__(self):
            return len(table)

    table = np.column_stack([np.arange(1000) < 10, X[:, 0]])
    from_sequence, from_array = (
        train_booster(lgb.Dataset(data, table[:, 0]), min_data_in_leaf=2) for data in (ArraySequence(), table)
    )
    assert get_trees_text(from_sequence) == get_trees_text(from_array)


def test_subset_preserves_groups_and_positions_and_accepts_new_fields(tmp_path):
    full_data = lgb.Dataset(X, Y > 0, group=[10] * 100, position=np.arange(1000) % 10, params=BASE_PARAMS)
    full_data.save_binary(tmp_path / "data.bin")
    for data in (full_data, lgb.Dataset(tmp_path / "data.bin", params=BASE_PARAMS)):
        subset = data.subset(range(10, 35)).set_weight(np.arange(25.0)).construct()
        assert subset.get_group().tolist() == [10, 10, 5]
        assert subset.get_position().tolist() == [row % 10 for row in range(25)]
        assert subset.get_field("weight").tolist() == list(range(25))


def test_linear_trees_require_raw_values():
    with pytest.raises(LightGBMError, match="Dataset with linear_tree=true"):
        train_booster(lgb.Dataset(X, Y).subset(range(500)), linear_tree=True)


@pytest.mark.parametrize(
    "params", [{"objective": "poisson"}, {"objective": "tweedie", "tweedie_variance_power": 1.001}]
)
def test_rare_nonzero_counts_do_not_diverge(params):
    rng = np.random.default_rng(0)
    x = rng.random((10_000, 1))
    y = (x[:, 0] > 0.9985) * rng.poisson(5, 10_000)
    assert 2 < train_booster(lgb.Dataset(x, y), 100, **params).predict(x).max() < 2 * y.max()


def test_near_zero_gamma_labels_do_not_diverge():
    y = np.where(X[:, 0] > 1, 1e-3, 100)
    assert train_booster(lgb.Dataset(X, y), 1, objective="gamma").predict(X).min() > 1e-3 / 2.1
