"""Continued training, refit, Dataset reuse and binary Datasets."""

import copy
import json

import datasets
import lightgbm as lgb
import numpy as np
import pytest
from fuzz import get_trees_text
from lightgbm.basic import LightGBMError

BASE_PARAMS = {"verbosity": -1, "num_threads": 2, "num_leaves": 8}
RF_PARAMS = {"boosting": "rf", "bagging_freq": 1, "bagging_fraction": 0.6}
X, Y = datasets.make_additive_table(1000, 6)
INIT_SCORE = np.random.default_rng(1).normal(50, 5, 1000)


def train_booster(data, iteration_count=10, init_model=None, valid_sets=None, **params):
    return lgb.train(BASE_PARAMS | params, data, iteration_count, valid_sets, init_model=init_model)


def test_init_score_is_applied_with_init_model():
    def create_dataset():
        return lgb.Dataset(X, Y + INIT_SCORE, init_score=INIT_SCORE)

    continued = train_booster(
        train_set := create_dataset(), init_model=train_booster(create_dataset()), valid_sets=[create_dataset()]
    )
    np.testing.assert_allclose(continued.predict(X), train_booster(create_dataset(), 20).predict(X), atol=1e-6)
    assert continued.best_score["valid_0"]["l2"] == pytest.approx(np.mean((continued.predict(X) - Y) ** 2), rel=1e-4)
    np.testing.assert_array_equal(train_set.get_init_score(), INIT_SCORE)


def test_init_model_scores_add_to_an_equal_init_score():
    base_model = train_booster(lgb.Dataset(X, Y))
    scores = base_model.predict(X)
    continued = train_booster(lgb.Dataset(X, Y, init_score=scores), init_model=base_model)
    expected = train_booster(lgb.Dataset(X, Y, init_score=2 * scores))
    np.testing.assert_allclose(continued.predict(X) - scores, expected.predict(X), atol=1e-6)


@pytest.mark.parametrize("free_raw_data", [False, True])
@pytest.mark.parametrize("init_score", [None, INIT_SCORE])
def test_dataset_is_reusable_after_continued_training(init_score, free_raw_data):
    data = lgb.Dataset(X, Y + 50, init_score=init_score, free_raw_data=free_raw_data)
    base_model = train_booster(data)
    np.testing.assert_allclose(
        train_booster(data, init_model=base_model).predict(X), train_booster(data, 20).predict(X), atol=1e-6
    )
    assert get_trees_text(train_booster(data)) == get_trees_text(base_model)


def test_cv_best_iteration_includes_init_model_trees():
    base_model = train_booster(lgb.Dataset(X, Y), 40)
    noisy_data = lgb.Dataset(X, Y + np.random.default_rng(2).normal(size=1000))
    params = BASE_PARAMS | {"early_stopping_round": 3}
    result = lgb.cv(params, noisy_data, nfold=3, stratified=False, init_model=base_model, return_cvbooster=True)
    cv_booster = result["cvbooster"]
    assert cv_booster.best_iteration == cv_booster.boosters[0].best_iteration == 40 + len(result["valid l2-mean"])
    assert result["valid l2-mean"][0] < 2


def test_copy_preserves_best_iteration():
    model = train_booster(lgb.Dataset(X, Y), 50, valid_sets=[lgb.Dataset(X, -Y)], early_stopping_round=2)
    for model_copy in (copy.copy(model), copy.deepcopy(model)):
        assert (model_copy.best_iteration, model_copy.best_score) == (1, model.best_score)


@pytest.mark.parametrize("boosting", [RF_PARAMS, {}])
def test_rf_model_supports_continued_training(boosting):
    rf_booster = train_booster(lgb.Dataset(X, Y + 9), **RF_PARAMS)
    continued = train_booster(lgb.Dataset(X, Y + 9), 5, rf_booster, [lgb.Dataset(X, Y + 9)], **boosting)
    np.testing.assert_allclose(continued.predict(X, num_iteration=10), rf_booster.predict(X))
    assert continued.best_score["valid_0"]["l2"] == pytest.approx(
        np.mean((continued.predict(X) - Y - 9) ** 2), rel=1e-5
    )
    assert continued.best_score["valid_0"]["l2"] < 1.05 * np.mean((rf_booster.predict(X) - Y - 9) ** 2)


def test_rf_rejects_boosted_init_model():
    with pytest.raises(LightGBMError, match="cannot continue a boosted model"):
        train_booster(lgb.Dataset(X, Y), init_model=train_booster(lgb.Dataset(X, Y)), **RF_PARAMS)


@pytest.mark.parametrize("xgboost_dart_mode", [False, True])
def test_dart_rollback_restores_model_and_scores(xgboost_dart_mode):
    params = {"boosting": "dart", "drop_rate": 0.5, "skip_drop": 0, "xgboost_dart_mode": xgboost_dart_mode}
    model, predictions = (
        lgb.Booster(BASE_PARAMS | params, data := lgb.Dataset(X, Y)).add_valid(data.create_valid(X, Y), "v"),
        [],
    )
    for _ in range(8):
        model.update()
        predictions.append(model.predict(X))
    for expected in predictions[-2:-5:-1]:
        np.testing.assert_allclose(model.rollback_one_iter().predict(X), expected, atol=1e-12)
        for (result,) in (model.eval_train(), model.eval_valid()):
            assert result[2] == pytest.approx(np.mean((expected - Y) ** 2), rel=1e-6)


@pytest.mark.parametrize("objective", ["l2", lambda scores, data: (scores - data.get_label(), np.ones(1000))])
def test_feval_does_not_change_dart_model(objective):
    params = BASE_PARAMS | {"boosting": "dart", "drop_rate": 0.5, "skip_drop": 0, "objective": objective}
    with_feval = lgb.train(params, data := lgb.Dataset(X, Y), 8, [data], feval=lambda *_: ("none", 0, False))
    assert get_trees_text(with_feval) == get_trees_text(lgb.train(params, lgb.Dataset(X, Y), 8))


POSITIVE_LABELS = np.random.default_rng(0).poisson(100 + 5 * Y).astype(float)
REFIT_CASES = [
    *(({"objective": name}, POSITIVE_LABELS) for name in ("l2", "l1", "huber", "fair", "quantile", "mape")),
    *(({"objective": name}, POSITIVE_LABELS) for name in ("poisson", "gamma", "tweedie")),
    *(({"objective": name}, Y > 1) for name in ("binary", "cross_entropy", "lambdarank")),
    *(({"objective": name, "num_class": 3}, np.digitize(Y, [-1, 2])) for name in ("multiclass", "multiclassova")),
    ({"path_smooth": 0, "lambda_l1": 1, "lambda_l2": 5, "max_delta_step": 8}, POSITIVE_LABELS),
    ({"linear_tree": True}, POSITIVE_LABELS),
    ({"boosting": "rf", "feature_fraction": 0.5}, POSITIVE_LABELS),
]


@pytest.mark.parametrize(("params", "y"), REFIT_CASES, ids=lambda value: str(value) if isinstance(value, dict) else "")
def test_refit_on_training_data_preserves_predictions(params, y):
    model = train_booster(lgb.Dataset(X, y, group=[10] * 100), **params)
    refitted = model.refit(X, y, decay_rate=0, group=[10] * 100)
    np.testing.assert_allclose(refitted.predict(X), model.predict(X), rtol=1e-4, atol=1e-6)


@pytest.mark.parametrize("params", [{}, {"linear_tree": True}])
def test_refit_preserves_leaves_without_rows(params):
    model, is_refit_row = train_booster(lgb.Dataset(X, Y + 1000), **params), X[:, 0] > 0
    np.testing.assert_allclose(
        model.refit(X[is_refit_row], Y[is_refit_row] + 1000).predict(X[~is_refit_row]),
        model.predict(X[~is_refit_row]),
        atol=2,
    )


def test_refit_preserves_monotone_constraints():
    model = train_booster(lgb.Dataset(X, Y), monotone_constraints=[1, 0, 0, 0, 0, 0]).refit(
        X, Y - 3 * X[:, 0], decay_rate=0
    )
    grid = np.repeat(X[:50], 9, axis=0)
    grid[:, 0] = np.tile(np.linspace(-2, 2, 9), 50)
    assert np.diff(model.predict(grid).reshape(50, 9)).min() >= -1e-12


def test_cli_refit_uses_model_objective_and_continued_training_uses_init_score(run_cli, tmp_path):
    np.savetxt(tmp_path / "data.csv", np.column_stack([Y > 0, X]), delimiter=",")
    np.savetxt(tmp_path / "data.csv.init", INIT_SCORE / 50)
    (tmp_path / "forced.json").write_text("{}")
    training_args = ["data=data.csv", "objective=binary", "learning_rate=0.3", "forcedsplits_filename=forced.json"]
    for name, iteration_count in (("first", 3), ("single_run", 6)):
        run_cli(*training_args, f"num_trees={iteration_count}", f"output_model={name}", "save_binary=true")
    (tmp_path / "forced.json").unlink()
    run_cli(*training_args, "num_trees=3", "input_model=first", "output_model=continued")
    run_cli("task=refit", "data=data.csv", "input_model=single_run", "output_model=refitted", "refit_decay_rate=0")
    single_run, *other_predictions = (
        lgb.Booster(model_file=tmp_path / name).predict(X) for name in ("single_run", "continued", "refitted")
    )
    np.testing.assert_allclose(other_predictions, [single_run, single_run], atol=1e-5)


def test_continued_training_ignores_missing_forced_splits_file(tmp_path):
    (tmp_path / "forced.json").write_text(json.dumps({"feature": 1, "threshold": 0}))
    model = lgb.Booster(
        model_str=train_booster(lgb.Dataset(X, Y), forcedsplits_filename=tmp_path / "forced.json").model_to_string()
    )
    (tmp_path / "forced.json").unlink()
    with pytest.warns(UserWarning, match="file not found"):
        assert lgb.train(model.params, lgb.Dataset(X, Y), init_model=model).num_trees() == 20


def train_from_binary_dataset(path):
    return get_trees_text(train_booster(lgb.Dataset(path, params={"max_bin": 63}), force_col_wise=True))


def test_binary_dataset_preserves_fields_and_parameters_and_loads_in_stock(tmp_path, call_stock):
    path = tmp_path / "data.bin"
    lgb.Dataset(X[:500], Y[:500], params=BASE_PARAMS).save_binary(path)
    lgb.Dataset(X, Y, init_score=INIT_SCORE, params=BASE_PARAMS | {"max_bin": 63}).save_binary(path)
    assert get_trees_text(train_booster(lgb.Dataset(path))) == get_trees_text(
        train_booster(lgb.Dataset(X, Y, init_score=INIT_SCORE), max_bin=63)
    )
    assert call_stock(train_from_binary_dataset, path) == get_trees_text(
        train_booster(lgb.Dataset(X, Y), max_bin=63, force_col_wise=True)
    )
    with pytest.raises(LightGBMError, match="max_bin=63"):
        train_booster(lgb.Dataset(path), max_bin=255)


def test_save_binary_does_not_overwrite_other_file_types(tmp_path):
    np.savetxt(path := tmp_path / "data.csv", np.column_stack([Y, X]), delimiter=",")
    with pytest.raises(LightGBMError, match="is not a binary Dataset"):
        lgb.Dataset(path, params=BASE_PARAMS).save_binary(path)
    assert np.loadtxt(path, delimiter=",").shape == (1000, 7)


@pytest.mark.parametrize("table_type", datasets.FEATURE_GENERATORS)
@pytest.mark.parametrize("params", [{}, {"zero_as_missing": True}, {"objective": "multiclass", "num_class": 3}])
def test_continued_training_from_binary_dataset_matches_raw_data(tmp_path, table_type, params):
    table, score = datasets.make_table(table_type, 1000)

    def create_raw_dataset():
        categorical = datasets.CATEGORICAL_COLUMNS if table_type == "categorical" else "auto"
        return lgb.Dataset(
            table,
            datasets.make_labels(params.get("objective"), score),
            categorical_feature=categorical,
            params=BASE_PARAMS | params,
        )

    create_raw_dataset().save_binary(tmp_path / "data.bin")
    base_model = train_booster(create_raw_dataset(), **params)
    from_binary = train_booster(lgb.Dataset(tmp_path / "data.bin"), 3, base_model, **params)
    assert get_trees_text(from_binary) == get_trees_text(train_booster(create_raw_dataset(), 3, base_model, **params))


def test_bin_boundary_mismatch_with_init_model_is_reported(tmp_path):
    lgb.Dataset(X[:500], Y[:500], params=BASE_PARAMS).save_binary(tmp_path / "data.bin")
    with pytest.raises(LightGBMError, match=r"threshold .* for Column_\d is not an edge"):
        train_booster(lgb.Dataset(tmp_path / "data.bin"), init_model=train_booster(lgb.Dataset(X, Y)))
