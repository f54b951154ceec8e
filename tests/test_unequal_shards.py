"""Ranks with sorted, unequal shards give the same initial score, metrics and predictions as a single machine."""

import re

import lightgbm as lgb
import numpy as np
import pytest
from cluster import CLI_PATH, TIMEOUT_SECONDS, start_python_ranks, write_csv

from benchmarks.loopback import run_command_ranks

# The summation order differs. Features have few distinct values, so that the bins do not depend on the shards.
TOLERANCE = {"rtol": 1e-6, "atol": 1e-6}
ROW_COUNT, QUERY_SIZE, SHARD_END = 1200, 20, 340
PARAMS = {"verbosity": -1, "num_threads": 1, "num_leaves": 5, "learning_rate": 0.3, "min_data_in_leaf": 1}
REGRESSION_METRICS = ("l1", "l2", "rmse", "quantile", "huber", "fair", "mape", "r2")
POSITIVE_METRICS = ("poisson", "gamma", "gamma_deviance", "tweedie")
PROBABILITY_METRICS = ("cross_entropy", "cross_entropy_lambda", "kullback_leibler")
METRICS_BY_OBJECTIVE = {
    **dict.fromkeys(["regression", "regression_l1", "huber", "fair", "quantile", "mape"], REGRESSION_METRICS),
    "poisson": ("poisson", "r2"),
    **dict.fromkeys(["gamma", "tweedie"], POSITIVE_METRICS),
    "binary": ("binary_logloss", "binary_error", "auc", "average_precision"),
    **dict.fromkeys(["multiclass", "multiclassova"], ("multi_logloss", "multi_error", "auc_mu")),
    **dict.fromkeys(["cross_entropy", "cross_entropy_lambda"], PROBABILITY_METRICS),
    **dict.fromkeys(["lambdarank", "rank_xendcg"], ("ndcg", "map")),
}


@pytest.fixture(scope="module")
def ranks():
    with start_python_ranks() as rank_pool:
        yield rank_pool


def make_sorted_table(rng, objective, is_weighted):
    """Return features, labels and weights, sorted by label. A ranking table is sorted by its queries' mean label."""
    X = rng.integers(0, 6, (ROW_COUNT, 4)).astype(float)
    score = (X - 2.5) @ rng.uniform(0.2, 0.6, 4) + rng.normal(size=ROW_COUNT)
    if objective in ("gamma", "tweedie", "poisson"):
        label = np.exp(score / 2) * (score > 0 if objective == "poisson" else 1)
    elif objective.startswith("cross_entropy"):
        label = 1 / (1 + np.exp(-score))
    elif objective in ("binary", "multiclass", "multiclassova", "lambdarank", "rank_xendcg"):
        label = np.digitize(score, [0.5] if objective == "binary" else [0, 1.5])
    else:
        label = 5 * score
    is_ranking = "ndcg" in METRICS_BY_OBJECTIVE[objective]
    key = label.reshape(-1, QUERY_SIZE).mean(axis=1).repeat(QUERY_SIZE) if is_ranking else label
    order = np.argsort(key, kind="stable")
    # The first shard's weights are all 1, so that its rank stores none.
    weight = np.where((np.arange(ROW_COUNT) < SHARD_END) | (not is_weighted), 1, rng.uniform(0.5, 3, ROW_COUNT))
    return X[order], label[order], weight


def train_and_evaluate(params, training_rows, valid_rows, X):
    def create_dataset(features, label, weight):
        return lgb.Dataset(features, label, weight=weight, group=[QUERY_SIZE] * (len(label) // QUERY_SIZE))

    data, history = create_dataset(*training_rows), {}
    valid_sets = [data] + ([create_dataset(*valid_rows)] if valid_rows else [])
    try:
        booster = lgb.train(params, data, 4, valid_sets, callbacks=[lgb.record_evaluation(history)])
    finally:
        lgb.basic._LIB.LGBM_NetworkFree()
    return history, booster.predict(X, raw_score=True)


def check_ranks_against_single_machine(ranks, params, training_table, valid_table, valid_shard_end):
    def split_rows(table, end):
        return [[column[rows] for column in table] if len(table[0][rows]) else None for rows in np.s_[:end, end:]]

    X = valid_table[0]
    shards = zip(split_rows(training_table, SHARD_END), split_rows(valid_table, valid_shard_end), [X, X], strict=True)
    futures = ranks.submit(params | {"tree_learner": "data"}, list(shards), function=train_and_evaluate)
    expected_history, expected_scores = train_and_evaluate(params, training_table, valid_table, X)
    for history, scores in [future.result(TIMEOUT_SECONDS) for future in futures]:
        np.testing.assert_allclose(scores, expected_scores, **TOLERANCE)
        assert {name: set(metrics) for name, metrics in history.items()} == {
            name: set(metrics) for name, metrics in expected_history.items()
        }
        for name, metrics in expected_history.items():
            for metric, values in metrics.items():
                np.testing.assert_allclose(history[name][metric], values, **TOLERANCE, err_msg=f"{name} {metric}")


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("objective", METRICS_BY_OBJECTIVE)
def test_two_ranks_match_single_machine(ranks, objective, is_weighted):
    rng = np.random.default_rng([is_weighted, *objective.encode()])
    tables = [make_sorted_table(rng, objective, is_weighted) for _ in range(2)]
    params = PARAMS | {"objective": objective, "metric": METRICS_BY_OBJECTIVE[objective]}
    params |= {"num_class": 3} if objective.startswith("multiclass") else {}
    check_ranks_against_single_machine(ranks, params, *tables, QUERY_SIZE * int(rng.integers(1, 30)))
    # Without a split, the predictions are the initial score. The first rank has no validation rows.
    check_ranks_against_single_machine(ranks, params | {"min_gain_to_split": 1e30}, *tables, 0)


def fit_classifier(params, X, y):
    try:
        return lgb.LGBMClassifier(n_estimators=3, class_weight="balanced", **params).fit(X, y).predict_proba(np.eye(4))
    finally:
        lgb.basic._LIB.LGBM_NetworkFree()


def test_classifier_uses_global_classes_and_balanced_weights(ranks):
    X, label, _ = make_sorted_table(np.random.default_rng(0), "multiclass", False)
    y = np.array(["low", "middle", "high"])[label]
    shards = [(X[rows], y[rows]) for rows in np.s_[:SHARD_END, SHARD_END:]]
    for future in ranks.submit(PARAMS | {"tree_learner": "data"}, shards, function=fit_classifier):
        np.testing.assert_allclose(future.result(TIMEOUT_SECONDS), fit_classifier(PARAMS, X, y), **TOLERANCE)


def test_binary_rejects_distinct_positive_labels_across_ranks(ranks):
    X = np.random.default_rng(0).random((100, 2))
    shards = [(X, np.resize([0, positive], 100)) for positive in (1, 2)]
    for error in ranks.collect_errors({"objective": "binary", "tree_learner": "data"}, shards):
        assert "the labels 1 and 2 as one class" in error


def test_cli_reports_metrics_over_all_rows(tmp_path):
    X, label, _ = make_sorted_table(np.random.default_rng(0), "binary", False)
    params = PARAMS | {"objective": "binary", "metric": "auc,binary_logloss", "is_training_metric": "true"}
    params |= {"tree_learner": "data", "pre_partition": "true", "num_iterations": 3, "verbosity": 1}

    def run_ranks(*row_slices):
        names = [write_csv(tmp_path / f"{index}.csv", X[rows], label[rows]) for index, rows in enumerate(row_slices)]
        logs = run_command_ranks(
            CLI_PATH, tmp_path, [params | {"data": name, "valid": f"./{name}"} for name in names], TIMEOUT_SECONDS
        )
        return [re.findall(r"Iteration:.*", log) for log in logs]

    (expected,) = run_ranks(np.s_[:])
    assert len(expected) == 12
    assert run_ranks(*np.s_[:SHARD_END, SHARD_END:]) == [expected, expected]
