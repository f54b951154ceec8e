"""Keeps feature names and category codes consistent between training, validation and prediction."""

import json
from typing import Any

import narwhals as nw
import numpy as np

from . import library

Categories = list[list[Any]] | None  # for each categorical column of a DataFrame, its categories in code order


def get_raw_names(data: Any) -> list[Any] | None:
    """Return the column labels of a DataFrame, or None for other data."""
    if nw.dependencies.is_pandas_dataframe(data):
        return data.columns.tolist()
    return nw.from_native(data).columns if nw.dependencies.is_into_dataframe(data) else None


def get_normalized_names(data: Any) -> list[str] | None:
    """Return the column names of a DataFrame as the C library stores them, or None for other data."""
    return None if (names := get_raw_names(data)) is None else normalize_feature_names(names)


def normalize_feature_names(names: list[Any]) -> list[str]:
    return [str(name).replace(" ", "_") for name in names]


def get_column_permutation(names: list[str] | None, reference_names: list[str]) -> list[int] | None:
    """Return the index in `names` of each reference name, or None unless `names` is a non-identity permutation."""
    if names is None or names == reference_names or sorted(names) != sorted(reference_names):
        return None
    index_by_name = {name: i for i, name in enumerate(names)}
    return [index_by_name[name] for name in reference_names]


def reorder_columns(frame: Any, order: list[int]) -> Any:
    if nw.dependencies.is_pandas_dataframe(frame):
        return frame.iloc[:, order]
    return nw.from_native(frame)[:, order].to_native()


def restore_contribution_order(contributions: np.ndarray, order: list[int]) -> np.ndarray:
    """Permute the columns from model order back to input order. The expected value of each class stays last."""
    by_class = contributions.reshape(len(contributions), -1, len(order) + 1)
    return by_class[:, :, [*np.argsort(order), -1]].reshape(contributions.shape)


def _get_categories_by_column(frame: Any) -> dict[Any, list[Any]]:
    return {name: list(dtype.categories) for name, dtype in frame.dtypes.items() if dtype.name == "category"}


def extend_categories(reference: Categories, data: Any) -> Categories:
    """Return the categories of `reference`, each list followed by the new categories of the DataFrame `data`."""
    if reference is None or not nw.dependencies.is_pandas_dataframe(data):
        return reference
    columns = _get_categories_by_column(data).values()
    if len(columns) != len(reference):
        return reference  # schema.check_categories raises
    return [list(dict.fromkeys([*old, *new])) for old, new in zip(reference, columns, strict=True)]


def are_codes_compatible(reference: Categories, actual: Categories) -> bool:
    """Return whether `actual` assigns the same code to each category of `reference`. None matches anything."""
    if reference is None or actual is None:
        return True
    return len(reference) == len(actual) and all(
        list(new[: len(old)]) == list(old) for old, new in zip(reference, actual, strict=True)
    )


def _serialize_categories(categories: Any) -> str:
    return json.dumps(
        categories, default=lambda value: value.item() if isinstance(value, np.number | np.bool_) else None
    )


def check_categories_serializable(data: Any) -> None:
    """Raise unless the categories survive a JSON round trip, since a model stores them as JSON.

    Other values would be lost on saving, or match no category after loading.
    """
    if not nw.dependencies.is_pandas_dataframe(data):
        return
    for name, values in _get_categories_by_column(data).items():
        if json.loads(_serialize_categories(values)) != values:
            raise ValueError(
                f"A model can store only strings and numbers as categories, but the column {name!r} has categories "
                f"such as {values[0]!r}. Convert them, for example with .cat.rename_categories(str)."
            )


def store_categories(dataset: Any) -> None:
    """Pass the categories of `dataset` to the C library, which saves them and compares them between ranks."""
    serialized = _serialize_categories(dataset.pandas_categorical) if dataset.pandas_categorical else ""
    library.call_function("LGBM_EmaFsDatasetSetCategories", dataset._handle, serialized)


def get_stored_categories(owner_type: str, handle: Any) -> Categories:
    """Return the categories that `handle` was loaded with. `owner_type` is "Dataset" or "Booster"."""
    return json.loads(library.get_string(f"LGBM_EmaFs{owner_type}GetCategories", handle) or "null")
