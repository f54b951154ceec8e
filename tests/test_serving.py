"""Prediction from multiple threads, in forked processes and inside a caller's OpenMP parallel region."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import datasets
import lightgbm as lgb
import numpy as np
import scipy.sparse

BASE_PARAMS = {"verbosity": -1, "num_threads": 2, "num_leaves": 8}
X, Y = datasets.make_additive_table(1000, 6)


def test_concurrent_predictions_with_different_arguments_are_independent():
    model = lgb.train(BASE_PARAMS, lgb.Dataset(X, Y), 60)
    option_sets = [
        {"num_iteration": 1},
        {},
        {"start_iteration": 30, "pred_leaf": True},
        {"num_iteration": 5, "pred_contrib": True},
    ]
    expected = [model.predict(X, **options) for options in option_sets]
    with ThreadPoolExecutor(4) as pool:
        for actual, expected_result in zip(
            pool.map(lambda options: model.predict(X, **options), option_sets * 20), expected * 20, strict=True
        ):
            np.testing.assert_array_equal(actual, expected_result)


def test_rf_raw_scores_and_contributions_are_averaged():
    rf_booster = lgb.train(BASE_PARAMS | {"boosting": "rf", "feature_fraction": 0.5}, lgb.Dataset(X, Y), 10)
    for iteration_count in (3, 10):
        expected = rf_booster.predict(X, num_iteration=iteration_count)
        np.testing.assert_array_equal(rf_booster.predict(X, num_iteration=iteration_count, raw_score=True), expected)
        for data in (X, scipy.sparse.csr_matrix(X)):
            sums = rf_booster.predict(data, num_iteration=iteration_count, pred_contrib=True).sum(axis=1)
            np.testing.assert_allclose(np.ravel(sums), expected, atol=1e-9)


def test_contributions_reflect_subsequent_updates():
    model = lgb.train(BASE_PARAMS, lgb.Dataset(X, Y), 2, keep_training_booster=True)
    model.predict(X, pred_contrib=True)
    model.update()
    np.testing.assert_allclose(model.predict(X, pred_contrib=True).sum(axis=1), model.predict(X), atol=1e-9)


def run_script(script, directory):
    preamble = """
import ctypes, os, lightgbm as lgb, numpy as np
X = np.random.default_rng(0).random((20_000, 5))
params = {"verbosity": -1, "num_threads": 2}
model = lgb.train(params, lgb.Dataset(X, X[:, 0]), 5)
"""
    subprocess.run([sys.executable, "-c", preamble + script], cwd=directory, check=True, timeout=60)


def test_forked_process_can_load_train_and_predict(tmp_path):
    script = """
if not os.fork():
    __import__("signal").alarm(30)
    retrained = lgb.train(params, lgb.Dataset(X, X[:, 0]), 5)
    os._exit(int((retrained.predict(X) != lgb.Booster(model_str=model.model_to_string()).predict(X)).any()))
assert os.wait()[1] == 0 and model.predict(X).std() > 0
"""
    run_script(script, tmp_path)


def test_single_threaded_prediction_works_inside_openmp_parallel_region(tmp_path):
    script = """
np.savetxt("rows.csv", X[:100], delimiter=",")
results = []
callback = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(lambda _: results.append(model.predict("rows.csv", num_threads=1)))
lgb.basic._LIB.GOMP_parallel(callback, None, 4, 0)
np.testing.assert_allclose(results, [model.predict(X[:100])] * 4)
"""
    run_script(script, tmp_path)
