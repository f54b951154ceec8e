"""Checks a DataFrame against the columns of a model or training set. The C library checks the column count."""

import numbers
import weakref
from dataclasses import dataclass, field
from typing import Any

import lightgbm
import numpy as np

from . import columns, library


@dataclass
class _Schema:
    names: list[str]
    has_warned_of_order: bool = False
    # The index and the `categories` object of each category column of the last DataFrame that passed the checks.
    accepted_categories: list[tuple[int, Any]] = field(default_factory=list)


_schemas: weakref.WeakKeyDictionary[Any, _Schema] = weakref.WeakKeyDictionary()


def _get_schema(owner: Any) -> _Schema:
    """`owner` is a Booster or a constructed Dataset. Only a Booster's names are cached, for prediction latency."""
    is_booster = isinstance(owner, lightgbm.Booster)
    if (schema := _schemas.get(owner)) is None:
        schema = _schemas[owner] = _Schema(owner.feature_name() if is_booster else [])
    if not is_booster:
        schema.names, schema.accepted_categories = owner.get_feature_name(), []
    return schema


def invalidate_cache(booster: Any) -> None:
    _schemas.pop(booster, None)


def get_feature_names(owner: Any) -> list[str]:
    return _get_schema(owner).names


def match_columns(data: Any, owner: Any) -> tuple[Any, list[int] | None]:
    """Return `data` with its columns in the training order, and the permutation if that differs.

    Columns are matched by name if the names are the training ones, and by position if no training name has moved.
    """
    if (names := columns.get_normalized_names(data)) is None or names == (schema := _get_schema(owner)).names:
        return data, None
    if order := columns.get_column_permutation(names, schema.names):
        if not schema.has_warned_of_order:
            schema.has_warned_of_order = True
            lightgbm.basic._log_warning(
                "The DataFrame has the training columns in another order, and is matched by name. Stock LightGBM "
                "matches by position: reorder the columns if stock LightGBM will predict with this model."
            )
        return columns.reorder_columns(data, order), order
    index_by_name = {name: index for index, name in enumerate(schema.names)}
    for index, name in enumerate(names):
        if index_by_name.get(name, index) != index:
            missing, unknown = sorted(index_by_name.keys() - names), sorted(set(names) - index_by_name.keys())
            raise ValueError(
                f"The column {name!r} is at position {index}, but was at {index_by_name[name]} in training, and the "
                f"names cannot be matched: {len(missing)} missing {missing[:5]}, {len(unknown)} unknown {unknown[:5]}. "
                "Use the training names, or pass an array to match by position."
            )
    return data, None


def _get_value_types(categories: Any) -> set[str]:
    def get_type_name(value_type: type) -> str:
        if issubclass(value_type, bool | np.bool_):
            return "booleans"
        is_number = issubclass(value_type, numbers.Real)
        return "numbers" if is_number else "strings" if issubclass(value_type, str) else value_type.__name__

    return {get_type_name(value_type) for value_type in set(map(type, categories))}


def _is_code_range(feature_info: str, category_count: int) -> bool:
    """Return whether the training values that `feature_info` summarizes may have been category codes."""
    values = [] if feature_info == "none" else [float(value) for value in feature_info.strip("[]").split(":")]
    return all(value.is_integer() and -1 <= value < category_count for value in values)


def _check_positions(frame: Any, categorical: dict[int, Any], training_categories: list[list[Any]], owner: Any) -> None:
    """A model stores its categories without column indices, so the indices are inferred from feature_infos."""
    owner_type = "Booster" if isinstance(owner, lightgbm.Booster) else "Dataset"
    feature_infos = library.get_string(f"LGBM_EmaFs{owner_type}GetFeatureInfos", owner._handle).split()
    lacks_category_column = any(
        info[0] not in "[n" and index not in categorical for index, info in enumerate(feature_infos)
    )
    for (index, array), values in zip(categorical.items(), training_categories, strict=True):
        info = feature_infos[index] if index < len(feature_infos) else "none"
        may_be_misplaced = lacks_category_column and info[0] == "[" and not array.ordered and len(array.categories) > 0
        if not _is_code_range(info, len(values)) or (may_be_misplaced and set(values).isdisjoint(array.categories)):
            raise ValueError(
                f"The column {frame.columns[index]!r} has dtype category, which it did not have in training. "
                "Use that dtype for the same columns as in training."
            )


def check_categories(frame: Any, categorical: dict[int, Any], owner: Any) -> None:
    """Raise unless the category columns (`categorical`, by column index) can be encoded as in training."""
    training_categories = owner.pandas_categorical
    if training_categories is not None and len(training_categories) != len(categorical):
        raise ValueError(
            f"train and valid dataset categorical_feature do not match. Training had {len(training_categories)} "
            f"columns of dtype category, and this DataFrame has {len(categorical)}: "
            f"{list(frame.columns[list(categorical)])}"
        )
    if not categorical:
        return
    schema, current = _get_schema(owner), [(index, array.categories) for index, array in categorical.items()]
    previous = schema.accepted_categories
    has_same_positions = [index for index, _ in previous] == list(categorical)
    if training_categories is not None and not has_same_positions:
        _check_positions(frame, categorical, training_categories, owner)
    for ordinal, (index, categories) in enumerate(current):
        if has_same_positions and previous[ordinal][1] is categories:
            continue
        if training_categories is None:
            if categories.tolist() != list(range(len(categories))):
                raise ValueError(
                    f"The column {frame.columns[index]!r} has dtype category, but no categories are stored from "
                    "training, so their codes are unknown. Pass the values used in training: the column's values, or "
                    "its .cat.codes. If training used this dtype too, the model's last line, pandas_categorical, "
                    "is missing."
                )
            continue
        actual, expected = _get_value_types(categories.tolist()), _get_value_types(training_categories[ordinal])
        if actual and expected and actual.isdisjoint(expected):
            raise ValueError(
                f"The categories of the column {frame.columns[index]!r} are {min(actual)}, but were {min(expected)} in "
                "training, so none would match. Convert them with .cat.rename_categories."
            )
    schema.accepted_categories = current
