"""Third-party tools with the installed wheel. `./run ecosystem` installs them and runs these tests."""

import importlib.metadata
import subprocess
from pathlib import Path

import flaml
import joblib
import lightgbm as lgb
import numpy as np
import onnxmltools
import optuna
import pytest
import shap
import treelite
from flaml.automl.model import LGBMEstimator
from onnxmltools.convert.common.data_types import FloatTensorType
from optuna_integration.lightgbm import LightGBMPruningCallback, LightGBMTuner
from sklearn.datasets import make_classification
from sklearn.metrics import roc_auc_score

PARAMS = {"objective": "binary", "metric": "auc", "ema_fs_feature_rate": 0.3, "num_threads": 1, "verbosity": -1}
# onnxruntime has no wheel for Python 3.15, so it runs in a separate interpreter.
ONNXRUNTIME_PYTHON = Path(__file__).parents[2] / ".venv-onnxruntime" / "bin" / "python"
ONNXRUNTIME_SCRIPT = """
import numpy, onnxruntime
_, probabilities = onnxruntime.InferenceSession("model.onnx").run(None, {"X": numpy.load("X.npy")})
numpy.save("probabilities.npy", probabilities)
"""

X, y = make_classification(1000, 30, n_informative=5, class_sep=2, random_state=0)
X = X.astype(np.float32)
X[::7, :10] = np.nan


def make_datasets():
    train = lgb.Dataset(X[:700], y[:700])
    return train, train.create_valid(X[700:], y[700:])


def fit_classifier(labels=y):
    return lgb.LGBMClassifier(n_estimators=20, ema_fs_feature_rate=0.3, n_jobs=1, verbosity=-1).fit(X, labels)


def is_screened(booster):
    return "[ema_fs_feature_rate: " in booster.model_to_string()


@pytest.fixture(scope="module", params=["binary", "multiclass"])
def model(request):
    model = fit_classifier(y if request.param == "binary" else y + (X[:, -1] > 0))
    assert is_screened(model.booster_)
    return model


def test_installing_tools_does_not_reinstall_stock():
    assert any(requirement.startswith("lightgbm") for requirement in importlib.metadata.requires("flaml"))
    assert "+emafs" in importlib.metadata.version("lightgbm") == lgb.__version__
    booster = lgb.train(PARAMS, make_datasets()[0], 10, keep_training_booster=True)
    assert lgb.ema_fs.get_state(booster).selected.sum() == 9


def test_optuna_tunes_feature_rate_with_pruning():
    def evaluate_trial(trial):
        num_selected = trial.suggest_int("num_selected", 3, 27)
        history = lgb.ema_fs.record_screening()
        train, valid = make_datasets()
        params = PARAMS | {"ema_fs_feature_rate": (num_selected - 0.5) / 30}
        booster = lgb.train(params, train, 15, [valid], callbacks=[history, LightGBMPruningCallback(trial, "auc")])
        assert history.selection().iloc[-1].sum() == num_selected
        return booster.best_score["valid_0"]["auc"]

    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=0))
    study.optimize(evaluate_trial, n_trials=8)
    assert study.best_value > 0.9
    assert all(trial.intermediate_values for trial in study.trials)


def test_optuna_stepwise_tuner_preserves_screening():
    train, valid = make_datasets()
    tuner = LightGBMTuner(PARAMS, train, 10, [valid], optuna_seed=0, show_progress_bar=False)
    tuner.run()
    assert tuner.best_score > 0.9
    assert is_screened(tuner.get_best_booster())


def test_flaml_tunes_feature_rate():
    search_space = {
        "ema_fs_feature_rate": {"domain": flaml.tune.uniform(0.2, 0.8), "init_value": 0.3},
        "n_estimators": {"domain": 15},
    }
    automl = flaml.AutoML(task="classification", estimator_list=["lgbm"], max_iter=5, n_jobs=1, seed=0, verbose=0)
    automl.fit(X[:700], y[:700], custom_hp={"lgbm": search_space}, eval_method="holdout")
    assert isinstance(automl.model, LGBMEstimator)
    booster = automl.model.estimator.booster_
    assert is_screened(booster)
    assert booster.params["ema_fs_feature_rate"] == automl.best_config["ema_fs_feature_rate"]
    assert roc_auc_score(y[700:], automl.predict_proba(X[700:])[:, 1]) > 0.9


def test_shap_values_sum_to_raw_score(model):
    explanation = shap.TreeExplainer(model)(X[:50])
    total = explanation.values.sum(axis=1) + explanation.base_values
    np.testing.assert_allclose(total, model.predict(X[:50], raw_score=True), atol=1e-9)


def test_onnx_predictions_match(model, tmp_path):
    inputs = [("X", FloatTensorType([None, X.shape[1]]))]
    exported = onnxmltools.convert_lightgbm(model, initial_types=inputs, zipmap=False)
    (tmp_path / "model.onnx").write_bytes(exported.SerializeToString())
    np.save(tmp_path / "X.npy", X)
    subprocess.run([ONNXRUNTIME_PYTHON, "-c", ONNXRUNTIME_SCRIPT], cwd=tmp_path, check=True)
    np.testing.assert_allclose(np.load(tmp_path / "probabilities.npy"), model.predict_proba(X), atol=1e-5)


def test_treelite_predictions_match(model):
    predicted = treelite.gtil.predict(treelite.frontend.from_lightgbm(model.booster_), X.astype(np.float64), nthread=1)
    np.testing.assert_allclose(predicted.squeeze(), model.booster_.predict(X), atol=1e-6)


def test_joblib_round_trip_preserves_model(model, tmp_path):
    joblib.dump(model, tmp_path / "model.joblib")
    loaded = joblib.load(tmp_path / "model.joblib")
    assert loaded.get_params()["ema_fs_feature_rate"] == 0.3
    np.testing.assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))


def test_joblib_workers_train_identical_models():
    estimator = fit_classifier()
    expected = estimator.predict_proba(X)
    for trained in joblib.Parallel(2)(joblib.delayed(estimator.fit)(X, y) for _ in range(2)):
        np.testing.assert_array_equal(trained.predict_proba(X), expected)
