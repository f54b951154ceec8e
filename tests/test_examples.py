import re
import shutil
import subprocess
import sys
from pathlib import Path

import lightgbm as lgb
import numpy as np
from sklearn.metrics import roc_auc_score

EXAMPLES_DIRECTORY = Path(__file__).parents[1] / "examples"


def test_demo_prints_time_and_auc_for_both_fits():
    output = subprocess.check_output([sys.executable, EXAMPLES_DIRECTORY / "demo.py", "--rows=600"], text=True)
    fits = re.findall(r"ema_fs_enable=(\w+) +fit +[\d.]+ s +held-out AUC ([\d.]+)", output)
    assert [enabled for enabled, _ in fits] == ["False", "True"]
    assert fits[0][1] != fits[1][1]
    assert all(float(auc) > 0.7 for _, auc in fits)


def test_config_files_train_with_screening_and_predict(run_cli, tmp_path):
    shutil.copytree(EXAMPLES_DIRECTORY / "cli", tmp_path, dirs_exist_ok=True, ignore=shutil.ignore_patterns("*.txt"))
    assert "screening is on" in run_cli("config=train.conf").stdout
    run_cli("config=predict.conf")
    test_data = np.loadtxt(tmp_path / "test.csv", delimiter=",", skiprows=1)
    predictions = np.loadtxt(tmp_path / "predictions.txt")
    np.testing.assert_allclose(predictions, lgb.Booster(model_file=tmp_path / "model.txt").predict(test_data[:, 1:]))
    assert roc_auc_score(test_data[:, 0], predictions) > 0.85
