"""Metrics, early stopping, folds and best_iteration."""

import datasets
import lightgbm as lgb
import numpy as np
import pytest
from lightgbm.basic import LightGBMError

PARAMS = {"verbosity": -1, "num_threads": 1}
X, Y = datasets.make_additive_table(600, 6)
VALID_X, VALID_Y = datasets.make_additive_table(300, 6, seed=1)
VALID_Y = VALID_Y + np.random.default_rng(2).normal(size=300)
RELEVANCE = np.where(np.arange(600) < 200, 0, np.digitize(Y, [0, 2]))


def train_booster(callback=None, feval=None, keep_training_booster=False, **params):
    data = lgb.Dataset(X, Y + np.random.default_rng(3).normal(0, 2, 600))
    options = {"feval": feval, "keep_training_booster": keep_training_booster}
    callbacks = [callback or lgb.early_stopping(5, verbose=False)]
    return lgb.train(PARAMS | params, data, 100, [data.create_valid(VALID_X, VALID_Y)], callbacks=callbacks, **options)


def test_r2_is_maximized():
    assert 5 < train_booster(metric="r2").best_iteration == train_booster(metric="l2").best_iteration < 95


@pytest.mark.parametrize("nan_count", [1, 8])
def test_leading_nan_metric_values_are_not_best_iteration(nan_count):
    iterations = iter(range(100))

    def evaluate_metric(scores, data):
        return "l2", np.nan if next(iterations) < nan_count else np.mean((scores - data.get_label()) ** 2), False

    assert train_booster(feval=evaluate_metric, metric="None").best_iteration == train_booster().best_iteration


@pytest.mark.filterwarnings("ignore:Early stopping is not available")
def test_callback_is_reusable_after_it_was_disabled():
    callback = lgb.early_stopping(5, verbose=False)
    assert train_booster(callback, boosting="DART").num_trees() == 100
    assert train_booster(callback).best_iteration == train_booster().best_iteration


def test_first_metric_only_may_be_a_string():
    def count_iterations(first_metric_only):
        values = iter(range(100))
        options = {"early_stopping_round": 5, "first_metric_only": first_metric_only}
        return train_booster(lambda env: None, lambda *_: ("increasing", next(values), False), **options).best_iteration

    assert count_iterations("false") == count_iterations(False) != count_iterations("true")


def test_loading_a_model_replaces_best_iteration_and_params():
    booster, other = train_booster(), lgb.train(PARAMS | {"learning_rate": 0.02}, lgb.Dataset(X, Y), 100)
    expected = booster.predict(X)
    with pytest.raises(LightGBMError):
        booster.model_from_string("tree\n")
    np.testing.assert_array_equal(booster.predict(X), expected)
    np.testing.assert_array_equal(booster.model_from_string(other.model_to_string()).predict(X), other.predict(X))
    assert (booster.best_score, booster.params["learning_rate"]) == ({}, 0.02)


def test_update_after_early_stopping_is_included_in_predictions():
    booster = train_booster(keep_training_booster=True)
    assert 0 < booster.best_iteration < booster.num_trees()
    booster.update()
    np.testing.assert_array_equal(booster.predict(X), booster.predict(X, num_iteration=-1))


@pytest.mark.parametrize("metric", ["ndcg", "map"])
def test_ranking_metric_does_not_depend_on_the_scale_of_the_weights(metric):
    def evaluate_metric(weight):
        data = lgb.Dataset(X, RELEVANCE, group=[20] * 30)
        valid_set = data.create_valid(X, RELEVANCE, group=[20] * 30, weight=np.full(600, weight))
        params = PARAMS | {"objective": "lambdarank", "metric": metric}
        return lgb.train(params, data, 2, [valid_set]).best_score["valid_0"]

    assert evaluate_metric(0.125) == pytest.approx(evaluate_metric(1))


@pytest.mark.parametrize("objective", ["regression", "LambdaRank", lambda scores, data: (scores - 1, scores * 0 + 1)])
def test_cv_folds_contain_whole_queries(objective):
    params, data = PARAMS | {"objective": objective, "metric": "ndcg"}, lgb.Dataset(X, RELEVANCE, group=[20] * 30)
    for booster in lgb.cv(params, data, 1, return_cvbooster=True)["cvbooster"].boosters:
        assert booster.valid_sets[0].get_group().tolist() == [20] * 6


def test_eval_sample_weight_applies_to_the_training_rows():
    weight = (Y > 1) * 1.0
    model = lgb.LGBMRegressor(n_estimators=3, **PARAMS).fit(
        X, Y, eval_X=(X,), eval_y=(Y,), eval_sample_weight=(weight,)
    )
    assert model.best_score_["training"]["l2"] == pytest.approx(np.average((model.predict(X) - Y) ** 2, weights=weight))


@pytest.mark.parametrize("convert", [tuple, set, np.array])
def test_eval_metric_may_be_any_container(convert):
    model = lgb.LGBMClassifier(n_estimators=2, **PARAMS)
    model.fit(X, Y > 0, eval_X=VALID_X, eval_y=VALID_Y > 0, eval_metric=convert(["auc", "error"]))
    assert set(model.best_score_["valid_0"]) == {"auc", "binary_error", "binary_logloss"}


@pytest.mark.parametrize(
    "params",
    [{"boosting": "rf", "feature_fraction": 0.5}, {"objective": "multiclass", "num_class": 3}],
    ids=["rf", "multiclass"],
)
def test_bounds_enclose_the_raw_scores(params):
    booster = lgb.train(PARAMS | params, lgb.Dataset(X, RELEVANCE + 50 * ("boosting" in params)), 4)
    scores = booster.predict(X, raw_score=True)
    assert booster.lower_bound() - 1e-9 <= scores.min() < scores.max() <= booster.upper_bound() + 1e-9
