"""Measure one fit in a subprocess that imports stock LightGBM."""

import inspect
import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse

from . import _fit


def _save_dataset_kwargs(directory: Path, name: str, kwargs: dict[str, Any]) -> list[int]:
    """Save `kwargs` as .npz files, which load without pandas. Return the indices of the categorical columns."""
    X, categorical_indices = kwargs["data"], kwargs["categorical_feature"]
    arrays = {key: kwargs[key] for key in ("label", "weight", "group") if kwargs[key] is not None}
    if isinstance(X, pd.DataFrame):
        categorical_columns = {index: column.cat for index, column in X.items() if column.dtype == "category"}
        categorical_indices = [index for index, column in categorical_columns.items() if not column.ordered]
        X = X.copy(deep=False)
        for index, column in categorical_columns.items():
            X[index] = column.codes.where(column.codes >= 0).astype(np.float32)
        X = X.to_numpy(np.result_type(np.float32, *(dtype.type for dtype in X.dtypes)), na_value=np.nan)
    if scipy.sparse.issparse(X):
        scipy.sparse.save_npz(directory / f"{name}-sparse.npz", X, compressed=False)
    else:
        arrays["data"] = X
    np.savez(directory / f"{name}.npz", **arrays)
    return [] if categorical_indices == "auto" else categorical_indices


def _to_json_value(value: Any) -> Any:
    """Convert a NumPy value or a path in ``params`` to a JSON-serializable type."""
    if callable(value):
        raise ValueError(
            f"stock_python does not support a callable in params, got {value!r}. Use a built-in objective."
        )
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else os.path.abspath(value)


def measure_stock_fit(
    python: str | os.PathLike[str],
    params: dict[str, Any],
    num_iterations: int,
    train_kwargs: dict[str, Any],
    valid_kwargs: dict[str, Any],
) -> dict[str, Any]:
    """Run `measure_fit` in the interpreter `python`."""
    if not (executable := shutil.which(python)):
        raise ValueError(f"{python} is not an executable. Pass the path of a Python interpreter with stock LightGBM.")
    with tempfile.TemporaryDirectory() as directory_name:
        directory = Path(directory_name)
        _save_dataset_kwargs(directory, "valid", valid_kwargs)
        categorical_indices = _save_dataset_kwargs(directory, "train", train_kwargs)
        job = {"params": params, "num_iterations": num_iterations, "categorical_indices": categorical_indices}
        (directory / "job.json").write_text(json.dumps(job, default=_to_json_value))
        command = [os.path.abspath(executable), "-"]
        process = subprocess.run(command, input=inspect.getsource(_fit), cwd=directory, capture_output=True, text=True)
        if process.returncode:
            last_error_line = process.stderr.strip().rpartition("\n")[2]
            raise ValueError(f"Training with stock LightGBM failed in {python}: {last_error_line}")
        return json.loads((directory / "result.json").read_text())
