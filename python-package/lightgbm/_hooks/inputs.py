"""Converts arrays and sparse matrices losslessly to the formats that the C library reads."""

import os
from typing import Any

import narwhals as nw
import numpy as np
import scipy.sparse

_MAX_EXACT_FLOAT32_INTEGER = 2**24


def get_lossless_float_type(array: np.ndarray) -> type:
    """Return float32 if it represents every value of `array` exactly, and float64 otherwise."""
    if array.dtype.kind in "iu" and array.itemsize > 2:
        fits_float32 = array.size == 0 or (
            array.min() >= -_MAX_EXACT_FLOAT32_INTEGER and array.max() <= _MAX_EXACT_FLOAT32_INTEGER
        )
    else:
        fits_float32 = array.dtype.kind in "biuf" and array.itemsize <= 4
    return np.float32 if fits_float32 else np.float64


def cast_to_common_type(arrays: list[np.ndarray]) -> list[np.ndarray]:
    common_type = np.result_type(*map(get_lossless_float_type, arrays))
    return [array.astype(common_type, copy=False) for array in arrays]


def fill_masked(data: Any) -> Any:
    """Replace the masked elements of a masked array by NaN. Other inputs are returned unchanged."""
    if not isinstance(data, np.ma.MaskedArray):
        return data
    if not np.ma.is_masked(data):
        return data.data
    if data.dtype.kind not in "biuf":
        raise ValueError(f"An array of dtype {data.dtype} has masked elements, which cannot be represented as NaN")
    return data.astype(get_lossless_float_type(data.data), copy=False).filled(np.nan)


def _normalize_sparse(data: Any) -> Any:
    if data.ndim != 2:
        raise ValueError(f"A sparse input must be 2 dimensional, got the shape {data.shape}")
    if data.format not in ("csr", "csc"):
        return data
    # SciPy sums duplicate entries, whereas the C library would use the last one.
    if not data.has_canonical_format:
        data = data.copy()
        data.sum_duplicates()
    if isinstance(data, scipy.sparse.sparray):
        data = (scipy.sparse.csr_matrix if data.format == "csr" else scipy.sparse.csc_matrix)(data)
    return data if data.dtype in (np.float32, np.float64) else data.astype(get_lossless_float_type(data.data))


def normalize_data(data: Any) -> Any:
    """Return `data` as one of the types that LightGBM dispatches on, without a copy where possible."""
    if isinstance(data, nw.DataFrame):
        return data.to_native()
    if isinstance(data, os.PathLike):
        return os.fsdecode(data)
    if isinstance(data, list):
        return [fill_masked(part) for part in data]
    return _normalize_sparse(data) if scipy.sparse.issparse(data) else fill_masked(data)
