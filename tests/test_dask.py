"""lightgbm.dask on a LocalCluster of separate processes."""

import os
import signal
import time
from contextlib import contextmanager

import dask.array as da
import lightgbm as lgb
import numpy as np
import pytest
from cluster import SCREENING_PARAMS, assert_same_trees, make_table, parse_tree_field, split_into_shards
from distributed import Client, LocalCluster, Nanny, wait
from stock_worker import STOCK_DIRECTORY

from benchmarks.loopback import DASK_OPTIONS

pytestmark = pytest.mark.filterwarnings("ignore:Parameter n_jobs will be ignored")

X, Y = make_table()
CLASS_LABELS = np.digitize(Y, np.quantile(Y, [0.5, 0.8]))
PARAMS = SCREENING_PARAMS | {"n_estimators": 8, "num_leaves": 8, "boost_from_average": False, "verbosity": -1}


@contextmanager
def start_local_client(worker_count):
    with LocalCluster(n_workers=worker_count, **DASK_OPTIONS) as cluster, Client(cluster) as client:
        yield client


@pytest.fixture(scope="module")
def client():
    with start_local_client(2) as dask_client:
        yield dask_client


def scatter_shards(client, shards):
    """Return a Dask array with one shard on each worker."""
    workers = sorted(client.nthreads())
    futures = [
        client.scatter(shard, workers=[worker], hash=False) for worker, shard in zip(workers, shards, strict=True)
    ]
    wait(futures)
    pairs = zip(futures, shards, strict=True)
    return da.concatenate([da.from_delayed(future, shard.shape, shard.dtype) for future, shard in pairs])


def scatter_table(client, y):
    return [scatter_shards(client, shards) for shards in zip(*split_into_shards(X, y, 2), strict=True)]


def assert_used_two_ranks_and_screened(estimator):
    model = estimator.booster_.model_to_string()
    assert "[num_machines: 2]" in model
    assert "[ema_fs_feature_rate: 0.3]" in model


@pytest.mark.parametrize("tree_learner", ["data", "voting"])
def test_regressor_matches_single_machine_trees(client, tree_learner):
    # Voting is exact when top_k covers every feature and the selection after the warm-up is deterministic.
    params = PARAMS | {"top_k": 48, "ema_fs_beta": 0, "ema_fs_explore_rate": 0, "random_state": 1}
    dask_X, dask_y = scatter_table(client, Y)
    estimator = lgb.DaskLGBMRegressor(client=client, tree_learner=tree_learner, **params).fit(dask_X, dask_y)
    local_estimator = lgb.LGBMRegressor(n_jobs=1, **params).fit(X, Y)
    assert_used_two_ranks_and_screened(estimator)
    assert_same_trees(estimator.booster_.model_to_string(), local_estimator.booster_.model_to_string())
    np.testing.assert_allclose(estimator.predict(dask_X).compute(), local_estimator.predict(X), atol=1e-5)


@pytest.mark.parametrize("estimator_type", ["Classifier", "Ranker"])
def test_classifier_and_ranker_apply_screening(client, estimator_type):
    fit_options = (
        {"group": scatter_shards(client, [np.full(45, 20), np.full(105, 20)])} if estimator_type == "Ranker" else {}
    )
    params = PARAMS | {"ema_fs_explore_rate": 0, "n_estimators": 30, "num_leaves": 20}
    estimator = getattr(lgb, f"DaskLGBM{estimator_type}")(client=client, **params).fit(
        *scatter_table(client, CLASS_LABELS), **fit_options
    )
    assert_used_two_ranks_and_screened(estimator)
    class_count = estimator.booster_.num_model_per_iteration()
    splits = parse_tree_field(estimator.booster_.model_to_string(), "split_feature")
    for class_id in range(class_count):
        assert len(set(np.concatenate(splits[2 * class_count + class_id :: class_count]))) <= 15
    assert np.corrcoef(estimator.to_local().predict(X), CLASS_LABELS)[0, 1] > 0.7


def raise_on_small_shard(y_true, y_pred):
    if len(y_true) < len(Y) / 2:
        raise ValueError("bad shard")
    return y_pred - y_true, np.ones(len(y_true))


def test_failed_fit_releases_all_workers(client):
    data = scatter_table(client, Y)
    with pytest.raises((ValueError, lgb.basic.LightGBMError), match=r"bad shard|disconnected"):
        lgb.DaskLGBMRegressor(client=client, objective=raise_on_small_shard, **PARAMS).fit(*data)
    for worker in client.nthreads():
        assert client.submit(abs, -1, workers=[worker], pure=False).result(10) == 1
    assert_used_two_ranks_and_screened(lgb.DaskLGBMRegressor(client=client, **PARAMS).fit(*data))


def kill_worker_on_small_shard(y_true, y_pred):
    if len(y_true) < len(Y) / 2 and y_pred.any():
        os.kill(os.getpid(), signal.SIGKILL)
    return y_pred - y_true, np.ones(len(y_true))


def test_killed_worker_aborts_fit(client):
    data = scatter_table(client, Y)
    start = time.monotonic()
    with pytest.raises(Exception, match=r"disconnected|cancelled"):
        lgb.DaskLGBMRegressor(client=client, objective=kill_worker_on_small_shard, **PARAMS).fit(*data)
    assert time.monotonic() - start < 10
    client.wait_for_workers(2)


def test_worker_with_stock_lightgbm_is_reported():
    with start_local_client(1) as client:
        preload = f"import sys; sys.path.insert(0, {str(STOCK_DIRECTORY)!r})"
        options = {"nthreads": 1, "host": "127.0.0.1", "dashboard": False, "preload": [preload]}
        client.cluster.worker_spec["stock"] = {"cls": Nanny, "options": options}
        client.cluster.scale(2)
        client.wait_for_workers(2)
        with pytest.raises(lgb.basic.LightGBMError, match=r"needs the client's build.*tcp://\S+ has \d+\.\d+\.\d+$"):
            lgb.DaskLGBMRegressor(client=client, **PARAMS).fit(*scatter_table(client, Y))


def test_label_encoding_is_global_when_workers_lack_classes(client):
    order = np.argsort(CLASS_LABELS, kind="stable")
    labels = np.array([3, 5, 9])[CLASS_LABELS[order]]
    model = lgb.DaskLGBMClassifier(client=client, **PARAMS | {"n_estimators": 30})
    model.fit(*(scatter_shards(client, np.array_split(array, 2)) for array in (X[order], labels)))
    assert model.classes_.tolist() == [3, 5, 9]
    assert (model.to_local().predict(X[order]) == labels).mean() > 0.7


def test_early_stopping_uses_global_metric(client):
    data, label, mismatched_label = (
        scatter_shards(client, np.array_split(array, 2)) for array in (X, Y, np.r_[Y[:1500], -3 * Y[1500:]])
    )
    model = lgb.DaskLGBMRegressor(client=client, early_stopping_round=2, **PARAMS)
    assert model.fit(data, label, eval_X=(data,), eval_y=(mismatched_label,)).best_iteration_ == 1


def test_class_weights_and_metrics_are_computed_over_all_rows(client):
    order = np.argsort(CLASS_LABELS, kind="stable")
    features, labels = X[order], CLASS_LABELS[order]
    data, label = (scatter_shards(client, [values[:1000], values[1000:]]) for values in (features, labels))
    valid_data, valid_label = (
        scatter_shards(client, [values[:2000], values[2000:2900]]) for values in (features, labels)
    )
    params = {"n_estimators": 3, "num_leaves": 4, "class_weight": "balanced", "verbosity": -1}
    options = {"eval_metric": ("multi_error",), "eval_class_weight": ["balanced"]}
    model = (
        lgb.DaskLGBMClassifier(**params).fit(data, label, eval_X=valid_data, eval_y=valid_label, **options).to_local()
    )
    expected = lgb.LGBMClassifier(**params).fit(
        features, labels, eval_X=features[:2900], eval_y=labels[:2900], **options
    )
    np.testing.assert_allclose(model.predict_proba(X), expected.predict_proba(X), atol=1e-6)
    assert model.best_score_["valid_0"] == pytest.approx(expected.best_score_["valid_0"])


def test_prediction_supports_empty_chunks(client):
    data, label = (
        scatter_shards(client, [values[:1000], values[1000:]]) for values in (X, np.array(list("abc"))[CLASS_LABELS])
    )
    model = lgb.DaskLGBMClassifier(**PARAMS).fit(data, label)
    chunked = da.from_array(X, chunks=((500, 0, 2500), -1))
    for rows in (chunked, chunked.to_dask_dataframe()):
        for method, options in (("predict", {}), ("predict_proba", {}), ("predict", {"pred_leaf": True})):
            actual = getattr(model, method)(rows, **options).compute()
            np.testing.assert_array_equal(actual, getattr(model.to_local(), method)(X, **options))
