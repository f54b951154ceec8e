"""The C++ code that task=convert_model generates gives the same predictions as the model."""

import ctypes
import subprocess

import lightgbm as lgb
import numpy as np
import pytest
import random_models

PRELUDE = """
#include <cmath>
#include <cstdint>
#include <unordered_map>
#include <vector>
struct Tree { static bool IsZero(double value) { return value >= -1e-35f && value <= 1e-35f; } };
"""
ENTRY_POINT = """
extern "C" void predict_row(const double* row, double* out) {
  std::unordered_map<int, double> sparse_row;
  for (int column = 0; column < 7; ++column) if (row[column] != 0) sparse_row[column] = row[column];
  for (auto tree : PredictTreePtr) out[0] += tree(row);
  for (auto tree : PredictTreeByMapPtr) out[1] += tree(sparse_row);
  for (auto tree : PredictTreeLeafPtr) out[2] += tree(row);
}
"""


@pytest.mark.parametrize("is_linear", [False, True])
def test_generated_code_equals_predict(tmp_path, run_cli, is_linear):
    rng = np.random.default_rng(0)
    model_text, thresholds = random_models.make_model_text(rng, 7, [1, 2, 20], 9, is_linear=is_linear)
    X = random_models.make_rows(rng, 2000, 7, thresholds)
    X[np.abs(X) < 1e-34] = 0  # predict() flushes these to zero; the generated code expects its caller to
    (tmp_path / "model.txt").write_text(model_text)
    run_cli("task=convert_model", "input_model=model.txt", "convert_model=model.cpp")
    functions = [line for line in (tmp_path / "model.cpp").read_text().splitlines() if line.startswith("double ")]
    source = "\n".join([PRELUDE, *functions, ENTRY_POINT])
    options = ["-shared", "-fPIC", "-ffp-contract=off", "-o", tmp_path / "model.so"]
    subprocess.run(["c++", *options, "-xc++", "-"], input=source, text=True, check=True)

    results, predict_row = np.zeros((len(X), 3)), ctypes.CDLL(tmp_path / "model.so").predict_row
    for row, result in zip(X, results, strict=True):
        predict_row(row.ctypes, result.ctypes)
    booster = lgb.Booster(model_str=model_text)
    scores = booster.predict(X, raw_score=True)
    np.testing.assert_array_equal(results, np.c_[scores, scores, booster.predict(X, pred_leaf=True).sum(axis=1)])
