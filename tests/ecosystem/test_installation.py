"""Runs the code blocks tagged `recipe` in docs/installing.md, verbatim."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import lightgbm as lgb
import numpy as np

ROOT = Path(__file__).parents[2]
INSTALLATION_GUIDE = (ROOT / "docs" / "installing.md").read_text()
ENV = {key: value for key, value in os.environ.items() if key != "VIRTUAL_ENV"}
ENV["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{ENV['PATH']}"


def read_recipe(heading):
    return re.findall(rf"^## {heading}\n.*?^```\w+ recipe\n(.*?)^```", INSTALLATION_GUIDE, re.MULTILINE | re.DOTALL)[0]


def test_uv_sync_does_not_reinstall_stock(tmp_path):
    shutil.copytree(ROOT / "build" / "ecosystem", tmp_path / "wheels")
    # flaml depends on lightgbm, so resolving it could reinstall stock LightGBM.
    commands = f"uv init --bare --name example --python {sys.executable}\n{read_recipe('uv')}"
    commands += "uv add 'flaml[automl]' && uv sync\n"
    commands += "uv run python -c 'import lightgbm; print(lightgbm.__version__)'"
    output = subprocess.check_output(["bash", "-ec", commands], cwd=tmp_path, env=ENV, text=True)
    assert output.split()[-1] == lgb.__version__


def test_stock_serves_model_logged_by_mlflow(tmp_path):
    X = np.random.default_rng(0).normal(size=(500, 60))
    booster = lgb.train({"ema_fs_enable": True, "verbosity": -1}, lgb.Dataset(X, X[:, 0]), 10)
    booster.save_model(tmp_path / "model.txt")
    np.save(tmp_path / "X.npy", X)
    env = ENV | {"MLFLOW_TRACKING_URI": f"sqlite:///{tmp_path / 'runs.db'}", "MLFLOW_DISABLE_TELEMETRY": "true"}
    logging_script = "import lightgbm as lgb\nbooster = lgb.Booster(model_file='model.txt')\n" + read_recipe("MLflow")
    logging_script += "mlflow.artifacts.download_artifacts(logged.model_uri, dst_path='logged')"
    subprocess.run([sys.executable, "-c", logging_script], cwd=tmp_path, env=env, check=True)
    model_directory = next((tmp_path / "logged").rglob("MLmodel")).parent
    assert "lightgbm==4.7.0" in (model_directory / "requirements.txt").read_text().split()
    assert not any("emafs" in (model_directory / name).read_text() for name in ("requirements.txt", "conda.yaml"))

    serving_script = f"""
import lightgbm, mlflow, numpy
assert lightgbm.__version__ == "4.7.0"
numpy.save("served.npy", mlflow.pyfunc.load_model({str(model_directory)!r}).predict(numpy.load("X.npy")))
"""
    stock_env = env | {"PYTHONPATH": str(ROOT / "build" / "stock")}
    subprocess.run([sys.executable, "-c", serving_script], cwd=tmp_path, env=stock_env, check=True)
    np.testing.assert_array_equal(np.load(tmp_path / "served.npy"), booster.predict(X))
