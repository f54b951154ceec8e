"""Zero-copy access by the C library to arrays and DataFrames with any column dtypes."""

import ctypes
import weakref
from typing import Any, NamedTuple

import lightgbm
import numpy as np

from . import library, schema
from .columns import Categories

# Up to this many elements, copying a DataFrame is faster than building its column descriptors.
_MAX_COPIED_ELEMENTS = 2**15
_MAX_ROWS = 2**31 - 1


class StridedColumns(NamedTuple):
    layout: np.ndarray  # one row per column, with the fields of the C++ struct StridedColumn
    row_count: int
    owners: Any  # keeps alive the memory that `layout` points to

    def get_arguments(self) -> tuple[Any, ...]:
        return ctypes.c_void_p(self.layout.ctypes.data), self.row_count, len(self.layout)


def _is_readable(dtype: np.dtype) -> bool:
    return dtype.kind in "biuf" and dtype.itemsize <= 8 and dtype.isnative


def _get_type_code(dtype: np.dtype) -> int:
    return 16 * ord(dtype.kind) + dtype.itemsize


def wrap_strided_array(data: Any, *, include_floats: bool) -> Any:
    """Return a zero-copy StridedColumns view of an array that LightGBM would copy, and other inputs unchanged."""
    if not isinstance(data, np.ndarray) or data.ndim != 2 or not _is_readable(data.dtype):
        return data
    is_float = data.dtype.kind == "f" and data.itemsize >= 4
    if (is_float and (data.flags.forc or not include_floats)) or len(data) > _MAX_ROWS or data.size == 0:
        return data
    layout = np.tile(
        np.array([data.ctypes.data, data.strides[0], _get_type_code(data.dtype), 0], np.int64), (data.shape[1], 1)
    )
    layout[:, 0] += data.strides[1] * np.arange(data.shape[1])
    return StridedColumns(layout, len(data), data)


class _CategoryEncoder:
    """Maps the categories of one column to the model's codes."""

    def __init__(self, model_categories: list[Any]) -> None:
        import pandas as pd

        self.model_categories = list(model_categories)
        self._index = pd.Index(model_categories)
        self._cache: tuple[Any, Any] = (None, None)

    def get_code_lookup(self, categories: Any) -> np.ndarray:
        """Return the model's code for each category. For the missing code -1, NaN is stored before and after them."""
        cached_categories, code_lookup = self._cache
        if categories is not cached_categories:
            is_same = categories.equals(self._index)
            codes = np.arange(len(categories)) if is_same else self._index.get_indexer(categories)
            code_lookup = np.concatenate([[np.nan], np.where(codes < 0, np.nan, codes), [np.nan]])[1:]
            self._cache = (categories, code_lookup)
        return code_lookup


_encoders_by_owner: weakref.WeakKeyDictionary[Any, list[_CategoryEncoder]] = weakref.WeakKeyDictionary()


def _get_encoders(model_categories: list[list[Any]], owner: Any) -> list[_CategoryEncoder]:
    encoders = _encoders_by_owner.get(owner, []) if owner is not None else []
    if [encoder.model_categories for encoder in encoders] != model_categories:
        encoders = [_CategoryEncoder(values) for values in model_categories]
        if owner is not None:
            _encoders_by_owner[owner] = encoders
    return encoders


class ConvertedFrame(NamedTuple):
    data: StridedColumns | np.ndarray
    unordered_indices: list[int]  # the indices of the columns that are categorical by default
    categories: Categories


def convert_pandas_frame(frame: Any, model_categories: Categories, owner: Any) -> ConvertedFrame:
    """Encode categories by `model_categories`, if not None. `owner` is the model or Dataset to check, or None."""
    if frame.ndim != 2 or not 0 < len(frame) <= _MAX_ROWS:
        raise ValueError("Input data must be 2 dimensional and non empty, with at most 2,147,483,647 rows.")
    # The public column accessors create a Series, which takes longer than predicting one row.
    arrays = list(frame._iter_column_arrays())
    readable_dtypes = {
        dtype for dtype in {array.dtype for array in arrays if type(array) is np.ndarray} if _is_readable(dtype)
    }
    categorical = {}
    for index, array in enumerate(arrays):
        if type(array) is np.ndarray and array.dtype in readable_dtypes:
            continue
        if array.dtype.name == "category":
            categorical[index], arrays[index] = array, array.codes
            continue
        if not lightgbm.basic._is_allowed_numpy_dtype(array.dtype.type):
            lightgbm.basic._check_for_bad_pandas_dtypes(frame.select_dtypes(exclude="category").dtypes)
        arrays[index] = frame.iloc[:, index].to_numpy(np.float64, na_value=np.nan)

    if owner is not None:
        schema.check_categories(frame, categorical, owner)
    if model_categories is None:
        model_categories = [list(array.categories) for array in categorical.values()]
    if len(model_categories) != len(categorical):
        raise ValueError("train and valid dataset categorical_feature do not match.")
    code_lookups = {
        index: encoder.get_code_lookup(array.categories)
        for (index, array), encoder in zip(categorical.items(), _get_encoders(model_categories, owner), strict=True)
    }
    unordered_indices = [index for index, array in categorical.items() if not array.ordered]
    if 0 < frame.shape[0] * len(arrays) <= _MAX_COPIED_ELEMENTS:
        for index, values in code_lookups.items():
            arrays[index] = values[arrays[index]]
        return ConvertedFrame(
            np.concatenate(arrays, dtype=np.float64).reshape(len(arrays), -1).T, unordered_indices, model_categories
        )
    layout = np.array(
        [(array.ctypes.data, *array.strides, _get_type_code(array.dtype), 0) for array in arrays], np.int64
    )
    for index, values in code_lookups.items():
        layout[index, 3] = values.ctypes.data
    return ConvertedFrame(
        StridedColumns(layout, len(frame), (arrays, code_lookups)), unordered_indices, model_categories
    )


def create_dataset(columns: StridedColumns, parameters: str, reference: Any) -> ctypes.c_void_p:
    handle = ctypes.c_void_p()
    library.call_function(
        "LGBM_EmaFsDatasetCreateFromColumns", *columns.get_arguments(), parameters, reference, ctypes.byref(handle)
    )
    return handle
