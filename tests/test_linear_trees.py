import datasets
import lightgbm as lgb
import numpy as np
import pytest
from lightgbm.basic import LightGBMError

PARAMS = {"verbosity": -1, "num_threads": 1, "linear_tree": True}


def train_booster(X, y, iteration_count=60, **params):
    return lgb.train(PARAMS | params, lgb.Dataset(X, y), iteration_count)


@pytest.mark.parametrize("seed", range(5))
def test_missing_values_do_not_leave_leaves_underdetermined(seed):
    X, y = datasets.make_additive_table(4000, 8, seed=seed)
    X[np.random.default_rng(seed + 100).random(X.shape) < 0.3] = np.nan
    linear_errors, constant_errors = (
        train_booster(X[:1500], y[:1500], linear_tree=is_linear).predict(X[1500:]) - y[1500:]
        for is_linear in (True, False)
    )
    assert np.std(linear_errors) < 1.1 * np.std(constant_errors)


@pytest.mark.parametrize("value", [np.inf, -np.inf, 1e300])
def test_feature_with_infinite_values_is_excluded_from_linear_models(value):
    X, y = datasets.make_additive_table(1000, 5)
    clean_booster = train_booster(X, y, 5)
    X[:3, 0] = value
    assert np.std(train_booster(X, y).predict(X[3:]) - y[3:]) < 0.3
    assert np.isfinite(train_booster(X, y).predict(X)).all()
    with pytest.raises(LightGBMError, match="feature 0, which has infinite values"):
        clean_booster.refit(X, y)


@pytest.mark.parametrize(("offset", "scale"), [(1.7e9, 3e7), (1.7e12, 3e10), (2e4, 10), (0, 1e12), (0, 1e-12)])
def test_trend_is_extrapolated_at_any_offset_and_scale(offset, scale):
    X = np.random.default_rng(0).random((1500, 2))
    booster = train_booster(X * [scale, 1] + [offset, 0], 10 * X[:, 0], 100, num_leaves=8)
    assert booster.predict([[offset + 1.5 * scale, 0.5]])[0] == pytest.approx(15, abs=0.3)


@pytest.mark.parametrize("objective", ["quantile", "mape", "l1"])
def test_quantile_objectives_are_rejected(objective):
    with pytest.raises(LightGBMError, match="objective when fitting linear trees"):
        train_booster(*datasets.make_additive_table(100, 5), objective=objective)


def test_row_partitioned_training_is_rejected():
    with pytest.raises(LightGBMError, match="its local rows only"):
        train_booster(*datasets.make_additive_table(100, 5), tree_learner="data", num_machines=2)
