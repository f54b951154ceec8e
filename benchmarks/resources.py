"""Memory usage relative to stock LightGBM, and scaling of time and memory with the problem size. Requires /proc."""

import re
import tempfile
from pathlib import Path
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse

from .markdown import format_table
from .processes import run_in_new_process
from .trainers import import_library

SILENT_PARAMS = {"verbosity": -1}
BINARY_DATASET_PARAMS = {"dense": {}, "sparse": {}, "max_bin=15": {"max_bin": 15}}
TRAINING_VARIANTS: dict[str, dict[str, Any]] = {
    "": {},
    "force_col_wise": {"force_col_wise": True},
    "255 leaves": {"num_leaves": 255},
}
BASE_SIZES = {"rows": 20_000, "columns": 100, "leaves": 31, "classes": 3}


class FitUsage(NamedTuple):
    megabytes: float  # increase in peak RSS
    seconds: float
    model_string: str  # without the parameters section


def _read_megabytes(field: str) -> float:
    return int(re.findall(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[0]) / 1e3


def _make_trainers(params: dict[str, Any]) -> list[tuple[str, dict[str, Any]]]:
    """Return the library and parameters of the trainers stock, off and default."""
    return [("stock", params), ("ours", params), ("ours", params | {"ema_fs_enable": True})]


def _save_binary_dataset(name: str, path: Path) -> None:
    rng = np.random.default_rng(0)
    if name == "sparse":
        X = scipy.sparse.random(300_000, 2000, 0.02, "csr", np.float32, rng)
    else:
        X = rng.standard_normal((300_000, 300), dtype=np.float32)
    y = X @ rng.standard_normal(X.shape[1]).astype(np.float32)
    import_library("ours").Dataset(X, y, params=SILENT_PARAMS | BINARY_DATASET_PARAMS[name]).save_binary(path)


def _train_on_binary_dataset(library: str, params: dict[str, Any], path: Path) -> tuple[float, float]:
    """Return the peak RSS and the peak address space, in megabytes."""
    lightgbm = import_library(library)
    lightgbm.train(SILENT_PARAMS | params, lightgbm.Dataset(path), 7)
    return _read_megabytes("VmHWM"), _read_megabytes("VmPeak")


def _measure_fit(library: str, X: Any, y: np.ndarray, params: dict[str, Any], num_iterations: int) -> FitUsage:
    lightgbm = import_library(library)
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak RSS
    initial_megabytes, start_time = _read_megabytes("VmRSS"), perf_counter()
    booster = lightgbm.train(SILENT_PARAMS | params, lightgbm.Dataset(X, y), num_iterations)
    return FitUsage(
        _read_megabytes("VmHWM") - initial_megabytes,
        perf_counter() - start_time,
        booster.model_to_string().partition("parameters:")[0],
    )


def _fit_int8_input(library: str, is_dataframe: bool, num_threads: int) -> FitUsage:
    X: Any = np.random.default_rng(0).integers(-100, 100, (600_000, 400), np.int8)
    y = X[:, :10].sum(axis=1)
    X = pd.DataFrame(X).assign(float_column=np.sin(np.arange(len(y)))) if is_dataframe else X
    return _measure_fit(library, X, y, {"num_threads": num_threads, "deterministic": True, "force_col_wise": True}, 3)


def _fit_many_bins(library: str, params: dict[str, Any]) -> FitUsage:
    X = np.random.default_rng(0).standard_normal((100_000, 8))
    y = X.sum(axis=1)
    X[:, 1:] = X[:, 1:].round()
    return _measure_fit(library, X, y, params | {"max_bin": 8191, "num_leaves": 127}, 30)


def _fit_many_classes(library: str, params: dict[str, Any]) -> FitUsage:
    rng = np.random.default_rng(0)
    X = scipy.sparse.random(3000, 20_000, 0.005, "csr", np.float32, rng, np.ones)
    model_params = {"objective": "multiclass", "num_class": 300, "num_leaves": 2, "min_data_in_leaf": 5}
    return _measure_fit(library, X, rng.integers(0, 300, 3000), params | model_params, 4)


def _fit_with_sizes(sizes: dict[str, int], params: dict[str, Any]) -> FitUsage:
    X = np.random.default_rng(0).standard_normal((sizes["rows"], sizes["columns"]), dtype=np.float32)
    y = X[:, :10].sum(axis=1).argsort().argsort() * sizes["classes"] // len(X)
    model_params = {"objective": "multiclass", "num_class": sizes["classes"], "num_leaves": sizes["leaves"]}
    return _measure_fit("ours", X, y, params | model_params, 10)


def _benchmark_binary_dataset(name: str, path: Path, num_threads: int) -> list[list[str]]:
    run_in_new_process(_save_binary_dataset, name, path)
    rows = []
    for thread_count in (num_threads, 16):
        for variant, variant_params in TRAINING_VARIANTS.items():
            trainers = _make_trainers(BINARY_DATASET_PARAMS[name] | variant_params | {"num_threads": thread_count})
            stock, off, default = (run_in_new_process(_train_on_binary_dataset, *trainer, path) for trainer in trainers)
            ratios = [off[0] / stock[0], default[0] / stock[0], max(off[1], default[1]) / stock[1]]
            rows.append([name, str(thread_count), variant, f"{stock[0]:.0f}", *(f"{ratio:.2f}" for ratio in ratios)])
    return rows


def _report_binary_datasets(num_threads: int) -> str:
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "data.bin")
        rows = [row for name in BINARY_DATASET_PARAMS for row in _benchmark_binary_dataset(name, path, num_threads)]
    headings = ["Binary Dataset", "Threads", "Options", "Stock's peak, MB", "off", "default", "Address space"]
    return format_table(headings, rows)


def _report_int8_inputs(num_threads: int) -> str:
    rows = []
    for name, is_dataframe in (("array", False), ("DataFrame with one float64 column", True)):
        stock, ours = (
            run_in_new_process(_fit_int8_input, library, is_dataframe, num_threads) for library in ("stock", "ours")
        )
        is_identical = "yes" if ours.model_string == stock.model_string else "no"
        rows.append([name, f"{stock.megabytes:.0f}", f"{ours.megabytes / stock.megabytes:.2f}", is_identical])
    return format_table(["600,000 x 400 int8", "Stock's increase, MB", "Ratio to stock", "Identical model"], rows)


def _report_scaling(num_threads: int) -> str:
    rows = {dimension: [dimension] for dimension in BASE_SIZES}
    for ema_fs_enable in (False, True):
        params = {"num_threads": num_threads, "ema_fs_enable": ema_fs_enable}
        base = run_in_new_process(_fit_with_sizes, BASE_SIZES, params)
        for dimension, size in BASE_SIZES.items():
            scaled = run_in_new_process(_fit_with_sizes, BASE_SIZES | {dimension: 10 * size}, params)
            rows[dimension] += [f"{scaled.seconds / base.seconds:.1f}x", f"{scaled.megabytes / base.megabytes:.1f}x"]
    headings = ["Scaled by 10", "Time, off", "Memory, off", "Time, default", "Memory, default"]
    return format_table(headings, list(rows.values()))


def _report_extreme_shapes(num_threads: int) -> str:
    fits = {"One feature of 8,191 bins": _fit_many_bins, "300 classes, 20,000 sparse features": _fit_many_classes}
    trainers = _make_trainers({"num_threads": num_threads})
    rows = []
    for name, fit in fits.items():
        runs = [[run_in_new_process(fit, *trainer)[:2] for trainer in trainers] for _ in range(3)]
        rows.append([name, *(f"{seconds:.2f} s, {megabytes:.0f} MB" for megabytes, seconds in np.median(runs, axis=0))])
    return format_table(["Fit time and memory increase", "Stock", "off", "default"], rows)


def run_resource_benchmarks(num_threads: int) -> str:
    """Return the results as Markdown tables."""
    sections = (_report_binary_datasets, _report_int8_inputs, _report_scaling, _report_extreme_shapes)
    return "\n\n".join(report_section(num_threads) for report_section in sections)
