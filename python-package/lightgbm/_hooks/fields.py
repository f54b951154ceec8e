"""The per-row inputs: labels, weights, initial scores, groups, positions, row indices and custom gradients."""

from collections.abc import Set
from typing import Any

import lightgbm
import narwhals as nw
import numpy as np

from . import inputs, parameters

_INTEGER_FIELDS = ("group", "position", "used_indices")


def _convert_narwhals(data: Any, name: str) -> np.ndarray:
    """Return a float64 array in which nulls are NaN."""
    is_frame = isinstance(data, nw.DataFrame)
    columns = list(data.iter_columns()) if is_frame else [data]
    for column in columns:
        if not column.dtype.is_numeric() and column.dtype != nw.Boolean:
            raise TypeError(f"{name} must contain integers, floats or booleans, got {column.dtype}")
    arrays = [column.cast(nw.Float64).to_numpy() for column in columns]
    return arrays[0] if len(arrays) == 1 else np.column_stack(arrays)


def _check_integers(data: Any, name: str) -> None:
    """A cast to int32 would truncate fractions, and turn NaN or a large value into another integer."""
    values = np.asarray(data)
    if values.dtype == np.int32:
        return
    values = values.astype(np.float64).ravel()
    is_invalid = ~((np.abs(values) < 2**31) & (values == np.floor(values)))
    if is_invalid.any():
        index = is_invalid.argmax()
        raise ValueError(f"{name} must contain 32-bit integers, but has {values[index]} at index {index}")


def convert_field(data: Any, name: str) -> Any:
    """Return an array, list or pandas object with NaN for missing values. The caller rejects unsupported types."""
    if not parameters.is_container(data) or isinstance(data, Set):
        return data
    if isinstance(data, np.ndarray):
        data = np.asarray(inputs.fill_masked(data))
    elif not isinstance(data, list | lightgbm.compat.pd_Series | lightgbm.compat.pd_DataFrame):
        wrapped = nw.from_native(data, allow_series=True, pass_through=True)
        data = _convert_narwhals(wrapped, name) if isinstance(wrapped, nw.Series | nw.DataFrame) else np.asarray(data)
    if name in _INTEGER_FIELDS:
        _check_integers(data, name)
    return data


def check_num_rows(data: Any, name: str, row_count: int) -> None:
    """Reject a transposed matrix. The C library checks only the element count, which transposition preserves."""
    if parameters.is_container(data) and len(data) != row_count and np.ndim(data) == 2:
        raise ValueError(f"{name} has the shape {np.shape(data)}, but the data has {row_count} rows")


def is_unit_weight(weight: Any, dataset: Any) -> bool:
    """Return whether all weights are 1, in which case they need not be stored."""
    weight = convert_field(weight, "weight")
    has_length_mismatch = dataset._handle is not None and np.ndim(weight) > 0 and len(weight) != dataset.num_data()
    return not has_length_mismatch and bool(
        np.all(np.asarray(weight, dtype=object if isinstance(weight, Set) else float) == 1)
    )


def copy_if_constructed(values: Any, dataset: Any) -> Any:
    """Copy `values`, so that a custom metric that modifies them affects no later call or custom objective."""
    return values.copy() if dataset._handle is not None and isinstance(values, np.ndarray) else values


def sort_row_indices(rows: Any, dataset: Any) -> list[int]:
    """Return the ascending row indices of a subset. `rows` contains indices or is a boolean mask."""
    values = np.asarray(rows if parameters.is_container(rows) and not isinstance(rows, Set) else list(rows))
    if values.ndim != 1:
        raise ValueError(f"used_indices should have one dimension, got the shape {values.shape}")
    if values.dtype != bool:
        _check_integers(values, "used_indices")
        return np.sort(values).astype(np.int32).tolist()
    if len(values) != (row_count := dataset.construct().num_data()):
        raise ValueError(f"The boolean mask has {len(values)} values, but the Dataset has {row_count} rows")
    return np.flatnonzero(values).tolist()


def flatten_gradient(values: Any, name: str, row_count: int, class_count: int) -> np.ndarray:
    """Return the gradients or hessians of a custom objective in class-major order."""
    values = np.asarray(convert_field(values, name))
    if values.ndim != 1 and values.shape != (row_count, class_count):
        raise ValueError(
            f"The custom objective returned a {name} of the shape {values.shape}, "
            f"expected (row_count, class_count) = {(row_count, class_count)}"
        )
    return values.ravel(order="F")
