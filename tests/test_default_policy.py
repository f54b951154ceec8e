"""`ema_fs_enable=True` alone must preserve the loss and reduce work on typical data and parameters."""

import subprocess
import sys

import lightgbm as lgb
import numpy as np
import pytest
from sklearn.datasets import make_classification
from sklearn.metrics import log_loss

from benchmarks import tables

BASE_PARAMS = {"verbosity": -1, "num_threads": 2}


def compute_loss_ratios(X, y, iteration_count=100, **params):
    """Return the ratio of the screened to the unscreened validation loss after each iteration."""
    train_count = len(y) // 2
    data = lgb.Dataset(X[:train_count], y[:train_count], params=BASE_PARAMS)
    valid_set, curves = data.create_valid(X[train_count:], y[train_count:]), []
    for is_enabled in (True, False):
        history = {}
        callbacks = [lgb.record_evaluation(history)]
        lgb.train(
            {**BASE_PARAMS, **params, "ema_fs_enable": is_enabled},
            data,
            iteration_count,
            [valid_set],
            callbacks=callbacks,
        )
        curves += history["valid_0"].values()
    return np.divide(*curves)


@pytest.mark.parametrize(
    ("make_table", "params"),
    [(tables.make_copies, {}), (tables.make_copies, {"num_leaves": 7}), (tables.make_lags, {"feature_fraction": 0.6})],
)
def test_redundant_features_do_not_displace_informative_features(make_table, params):
    X, y, *_ = make_table(np.random.default_rng(0))
    assert compute_loss_ratios(X, y, **params)[[29, 99]].max() < 1.05


def test_features_with_high_frequency_signal_use_full_resolution():
    X, y, *_ = tables.make_bands(np.random.default_rng(1))
    assert compute_loss_ratios(X, y)[-1] < 1.05
    history, y = lgb.ema_fs.record_screening(), 2 * X[:, 0] + np.sin(60 * np.pi * X[:, 1])
    lgb.train(BASE_PARAMS | {"ema_fs_enable": True}, lgb.Dataset(X[:, :20], y), 20, callbacks=[history])
    coarse = history.coarse().to_numpy()
    assert coarse[0].all()
    assert np.flatnonzero(~coarse[-1]).tolist() == [1]


@pytest.mark.parametrize("fill_value", [0, np.nan])
@pytest.mark.parametrize("thread_count", [1, 3])
def test_coarse_sparse_features_are_refined_to_exact_leaves(fill_value, thread_count):
    """Refinement iterates over the columns' non-zero entries for large leaves, and over the rows for small leaves."""
    rng = np.random.default_rng(0)
    X = np.where(rng.random((12_000, 20)) < 0.06, rng.normal(size=(12_000, 20)), fill_value)
    y = np.float32(np.nan_to_num(X).sum(axis=1) + rng.normal(size=len(X)))
    history = lgb.ema_fs.record_screening()
    params = {"ema_fs_enable": True, "learning_rate": 1, "boost_from_average": False, "enable_bundle": False}
    booster = lgb.train(BASE_PARAMS | params | {"num_threads": thread_count}, lgb.Dataset(X, y), 1, callbacks=[history])
    assert history.coarse().to_numpy().all()
    leaves = booster.predict(X, pred_leaf=True).ravel()
    np.testing.assert_allclose(booster.predict(X), (np.bincount(leaves, y) / np.bincount(leaves))[leaves], atol=1e-12)


@pytest.mark.parametrize(("row_count", "is_coarse"), [(4000, [True, False, False]), (9000, [True, True, False])])
def test_features_with_few_bins_are_coarse_only_above_cost_threshold(row_count, is_coarse):
    rng = np.random.default_rng(0)
    X = np.hstack(
        [
            rng.normal(size=(row_count, 4)),
            rng.integers(1, 30, (row_count, 8)) * (rng.random((row_count, 8)) < np.repeat([1, 0.05], 4)),
        ]
    )
    history = lgb.ema_fs.record_screening()
    params = BASE_PARAMS | {"ema_fs_enable": True, "enable_bundle": False}
    lgb.train(params, lgb.Dataset(X, X.sum(axis=1)), 1, callbacks=[history])
    assert history.coarse().to_numpy()[0].tolist() == np.repeat(is_coarse, 4).tolist()


@pytest.mark.parametrize(
    ("params", "expected_warmup_trees"),
    [({}, 2), ({"ema_fs_warmup_trees": 5}, 5), ({"ema_fs_feature_rate": 0.3}, 5), ({"ema_fs_explore_rate": 0}, 5)],
)
def test_automatic_mode_has_shorter_warmup(params, expected_warmup_trees):
    X, history = np.random.default_rng(0).normal(size=(200, 200)), lgb.ema_fs.record_screening()
    lgb.train(BASE_PARAMS | {"ema_fs_enable": True} | params, lgb.Dataset(X, X[:, 0]), 7, callbacks=[history])
    assert history.selection().to_numpy().all(axis=1).sum() == expected_warmup_trees


def test_categorical_features_are_screened_at_lower_feature_count():
    X, selected_counts = np.random.default_rng(0).integers(0, 20, (500, 40)), []
    for categorical in ([], list(range(40))):
        data = lgb.Dataset(X, X[:, 0], categorical_feature=categorical)
        selected_counts.append(
            lgb.ema_fs.get_state(
                lgb.train(BASE_PARAMS | {"ema_fs_enable": True}, data, 3, keep_training_booster=True)
            ).selected.sum()
        )
    assert selected_counts[0] == 40 and selected_counts[1] < 16


@pytest.mark.parametrize("scaled_quantity", ["weights", "gradients"])
def test_dynamic_range_of_1e12_does_not_increase_loss(scaled_quantity):
    """After early trees fit or isolate the large-magnitude rows, the loss on the others must match unscreened."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(20_000, 30))
    X[:, 0] = is_large = rng.random(len(X)) < 0.05
    y = np.where(is_large, 1e12 if scaled_quantity == "gradients" else 0, X[:, 1:6].sum(axis=1))
    weight = np.where(is_large & (scaled_quantity == "weights"), 1e12, 1)
    errors = []
    for is_enabled in (True, False):
        params = BASE_PARAMS | {"ema_fs_enable": is_enabled, "boost_from_average": False, "min_data_in_leaf": 0}
        booster = lgb.train(params, lgb.Dataset(X, y, weight=weight), 60)
        errors.append(np.mean((booster.predict(X) - y)[~is_large] ** 2))
    assert errors[0] < 1.05 * errors[1]


def test_multiclass_with_many_classes_does_not_diverge():
    X, y, *_ = tables.make_classes(np.random.default_rng(0))
    params = BASE_PARAMS | {"objective": "multiclass", "num_class": 40, "learning_rate": 0.3, "ema_fs_enable": True}
    booster = lgb.train(params, lgb.Dataset(X[:4000], y[:4000]), 25)
    assert log_loss(y[4000:6000], booster.predict(X[4000:6000]), labels=range(40)) < np.log(40)


def test_budget_grows_when_most_features_are_informative():
    X, y = make_classification(40_000, 200, n_informative=150, n_redundant=30, class_sep=2, random_state=0)
    assert compute_loss_ratios(X, y, objective="binary")[-1] < 1.04


def test_features_that_become_informative_late_are_selected():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((16_000, 300))
    y = 30 * (X[:, :3] > 0).sum(axis=1) + (X[:, 0] > 0) * X[:, 200:240].sum(axis=1) + rng.standard_normal(len(X))
    assert compute_loss_ratios(X, y, 250, num_leaves=8, learning_rate=0.2)[-1] < 1.05


@pytest.mark.parametrize(
    "params",
    [
        {"feature_fraction": 0.8},
        {"feature_fraction": 0.6, "bagging_fraction": 0.5, "bagging_freq": 1},
        {"data_sample_strategy": "goss"},
        {"use_quantized_grad": True},
        {"num_leaves": 7},
        {"num_leaves": 255},
        {"learning_rate": 0.01},
        {"learning_rate": 0.5},
    ],
    ids=str,
)
def test_budget_stays_small_with_other_parameters(params):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((6000, 400))
    y = X[:, :40] @ np.arange(1, 41) ** -0.5 + 0.3 * rng.standard_normal(len(X))
    history = lgb.ema_fs.record_screening()
    lgb.train({**BASE_PARAMS, **params, "ema_fs_enable": True}, lgb.Dataset(X, y), 50, callbacks=[history])
    assert history.selection()[20:].to_numpy().sum() < 0.35 * history.drawn()[20:].to_numpy().sum()


def test_state_memory_scales_with_usable_features_not_columns():
    """Compares peak RSS. With an entry for each of 2 ** 20 columns, the state of 40 classes would take 1 GB."""
    script = """
import resource, lightgbm as lgb, numpy as np, scipy.sparse
rng = np.random.default_rng(0)
columns = rng.choice(2**20, 300, replace=False)[rng.integers(0, 300, 30_000)]
X = scipy.sparse.csr_matrix((np.ones(30_000), (np.arange(30_000) // 10, columns)), shape=(3000, 2**20))
data = lgb.Dataset(X, rng.integers(0, 40, 3000))
for is_enabled in (False, True):
    params = {"verbosity": -1, "objective": "multiclass", "num_class": 40, "num_leaves": 4}
    lgb.Booster(params | {"ema_fs_enable": is_enabled}, data).update()
    print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
"""
    unscreened_rss, screened_rss = map(int, subprocess.check_output([sys.executable, "-c", script]).split())
    assert screened_rss < 1.15 * unscreened_rss
