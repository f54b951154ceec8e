"""Prediction and SHAP latency against stock LightGBM and peer libraries. Each library runs in a separate process."""

import importlib
import importlib.util
import os
import pickle
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import Any

import numpy as np
import scipy.sparse

from . import tables
from .markdown import format_table
from .processes import run_in_new_process
from .trainers import LIGHTGBM_LIBRARIES, import_library
from .workloads import TUNED_PARAMS

NUM_ROWS, NUM_COLUMNS, MISSING_FRACTION = 100_000, 200, 0.03
# Model name: (number of trees, number of leaves).
COMMON_MODELS = {"100 x 31": (100, 31), "500 x 63": (500, 63)}
LIGHTGBM_ONLY_MODELS = {"20 x 2,000": (20, 2000), "1,000 x 4": (1000, 4)}
NUM_SHAP_ROWS, NUM_SINGLE_ROWS = 500, 200
PEER_LIBRARIES = ("lignum", "xgboost")

type Cases = dict[str, Callable[[], Any]]


def _save_data_and_models(directory: Path, num_threads: int) -> None:
    lightgbm, rng = import_library("ours"), np.random.default_rng(0)
    X = rng.standard_normal((NUM_ROWS, NUM_COLUMNS), dtype=np.float32)
    y = X[:, :60] @ rng.standard_normal(60) + 2 * X[:, 0] * X[:, 1] + 3 * rng.standard_normal(NUM_ROWS) > 0
    X[rng.random(X.shape) < MISSING_FRACTION] = np.nan
    np.save(directory / "X.npy", X)
    common_params = {"n_jobs": num_threads, "verbosity": -1}
    for name, (num_trees, num_leaves) in (COMMON_MODELS | LIGHTGBM_ONLY_MODELS).items():
        model = lightgbm.LGBMClassifier(n_estimators=num_trees, num_leaves=num_leaves, **common_params)
        model.fit(X, y).booster_.save_model(directory / name)
    for name, (num_trees, num_leaves) in COMMON_MODELS.items() if importlib.util.find_spec("xgboost") else ():
        params = {"n_estimators": num_trees, "max_leaves": num_leaves, "grow_policy": "lossguide", "max_depth": 0}
        model = importlib.import_module("xgboost").XGBClassifier(learning_rate=0.1, n_jobs=num_threads, **params)
        model.fit(X, y).save_model(directory / f"{name}.ubj")
    frame, labels, *_ = tables.make_flights(rng)
    model = lightgbm.LGBMClassifier(ema_fs_enable=True, **TUNED_PARAMS, **common_params)
    model.fit(frame[:40_000], labels[:40_000])
    (directory / "flights").write_bytes(pickle.dumps((model, frame[40_000:])))


def _make_common_cases(library: str, model_path: Path, X: np.ndarray) -> Cases:
    single_rows = [X[i : i + 1] for i in range(NUM_SINGLE_ROWS)]
    module = import_library(library) if library in LIGHTGBM_LIBRARIES else importlib.import_module(library)
    shap_case = f"SHAP of {NUM_SHAP_ROWS} rows"
    if library == "xgboost":
        booster = module.Booster(model_file=f"{model_path}.ubj")
        return {shap_case: lambda: booster.predict(module.DMatrix(X[:NUM_SHAP_ROWS]), pred_contribs=True)}
    if library == "lignum":
        predict = module.load(str(model_path)).predict
    else:
        booster = module.Booster(model_file=model_path)
        predict = booster.predict
    cases: Cases = {
        f"{NUM_ROWS:,} rows": lambda: predict(X),
        f"{NUM_SINGLE_ROWS} single rows": lambda: [*map(predict, single_rows)],
    }
    if library in LIGHTGBM_LIBRARIES:
        cases[shap_case] = lambda: predict(X[:NUM_SHAP_ROWS], pred_contrib=True)
        if importlib.util.find_spec("shap"):
            explainer = importlib.import_module("shap").TreeExplainer(booster)
            cases[f"{shap_case}, shap.TreeExplainer"] = lambda: explainer.shap_values(X[:NUM_SHAP_ROWS])
    return cases


def _make_lightgbm_cases(lightgbm: Any, directory: Path, X: np.ndarray) -> Cases:
    pyarrow = importlib.import_module("pyarrow")
    model_string = (directory / "500 x 63").read_text()
    flights_model, frame = pickle.loads((directory / "flights").read_bytes())
    small_model, deep_model, shallow_model = (
        lightgbm.Booster(model_file=directory / name) for name in ("100 x 31", "20 x 2,000", "1,000 x 4")
    )
    batch, single_rows = X[:20_000], [frame[i : i + 1] for i in range(20)]
    batch_by_format = {
        "Fortran float64": np.asfortranarray(batch, np.float64),
        "CSR": scipy.sparse.csr_matrix(batch),
        "CSC": scipy.sparse.csc_matrix(batch),
        "Arrow": pyarrow.table({f"Column_{i}": values for i, values in enumerate(batch.T)}),
    }
    batch_by_format["Arrow in 1,000 chunks"] = pyarrow.Table.from_batches(batch_by_format["Arrow"].to_batches(20))
    return {
        "flights: 10,000 DataFrame rows": lambda: flights_model.predict_proba(frame),
        "flights: 20 single DataFrame rows": lambda: [*map(flights_model.predict_proba, single_rows)],
        "flights: SHAP of 100 rows": lambda: flights_model.predict(frame[:100], pred_contrib=True),
        "500 x 63: loading, and one row": lambda: lightgbm.Booster(model_str=model_string).predict(X[:1]),
        "500 x 63: loading, and 100 rows": lambda: lightgbm.Booster(model_str=model_string).predict(X[:100]),
        "100 x 31: 100 batches of 10": lambda: [*map(small_model.predict, np.split(X[:1000], 100))],
        "100 x 31: 100 batches of 100": lambda: [*map(small_model.predict, np.split(X[:10_000], 100))],
        **{
            f"100 x 31: 20,000 rows, {name}": partial(small_model.predict, data)
            for name, data in batch_by_format.items()
        },
        "100 x 31: 20,000 rows, leaves": lambda: small_model.predict(batch, pred_leaf=True),
        "100 x 31: 20,000 rows, early stopping": lambda: small_model.predict(
            batch, pred_early_stop=True, pred_early_stop_margin=1
        ),
        "1 x 31: 20,000 rows": lambda: small_model.predict(batch, num_iteration=1),
        "20 x 2,000: 20,000 rows": lambda: deep_model.predict(batch),
        "20 x 2,000: save_model": lambda: deep_model.save_model(directory / "saved.txt"),
        "100 x 31: save_model": lambda: small_model.save_model(directory / "saved.txt"),
        "1,000 x 4: SHAP of 100 single rows": lambda: [
            shallow_model.predict(row[None], pred_contrib=True) for row in X[:100]
        ],
    }


def _measure_cases(library: str, directory: Path) -> dict[str, float]:
    """Return the seconds per case. The first call is a warm-up, unless it takes more than a second."""
    X = np.load(directory / "X.npy")
    cases = {
        f"{model_name}: {case}": run_case
        for model_name in COMMON_MODELS
        for case, run_case in _make_common_cases(library, directory / model_name, X).items()
    }
    if library in LIGHTGBM_LIBRARIES:
        cases |= _make_lightgbm_cases(import_library(library), directory, X)
    seconds = {}
    for case, run_case in cases.items():
        for _ in range(2):
            start_time = perf_counter()
            run_case()
            seconds[case] = perf_counter() - start_time
            if seconds[case] > 1:
                break
    return seconds


def run_serving_benchmarks(num_threads: int, num_repeats: int) -> str:
    """Return the results as a Markdown table."""
    os.environ["OMP_NUM_THREADS"] = str(num_threads)
    libraries = [*LIGHTGBM_LIBRARIES, *filter(importlib.util.find_spec, PEER_LIBRARIES)]
    with tempfile.TemporaryDirectory() as directory:
        run_in_new_process(_save_data_and_models, Path(directory), num_threads)
        runs = [
            {name: run_in_new_process(_measure_cases, name, Path(directory)) for name in libraries}
            for _ in range(num_repeats)
        ]
    medians = {name: {case: median(run[name][case] for run in runs) for case in runs[0][name]} for name in libraries}
    stock_medians = medians.pop("stock")
    rows = [
        [
            case,
            f"{1e3 * stock_seconds:.4g}",
            *(f"{stock_seconds / seconds[case]:.1f}x" if case in seconds else "" for seconds in medians.values()),
        ]
        for case, stock_seconds in stock_medians.items()
    ]
    return format_table(["Trees x leaves: case", "Stock, ms", *medians], rows)
