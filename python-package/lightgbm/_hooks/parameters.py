"""Normalizes parameters for LightGBM's Python code, and formats them for the library, which validates the values."""

import json
import os
from collections.abc import Iterable, KeysView, Mapping, Set, Sized
from functools import cache
from typing import Any

import lightgbm
import narwhals as nw
import numpy as np

from . import library

# List parameters whose elements are matched by position.
_ORDERED_PARAMETERS = {
    "auc_mu_weights",
    "cegb_penalty_feature_coupled",
    "cegb_penalty_feature_lazy",
    "feature_contri",
    "label_gain",
    "max_bin_by_feature",
    "monotone_constraints",
}
# `train` and `cv` read these before the first iteration.
_LOOP_PARAMETERS = {"num_iterations", "early_stopping_round", "early_stopping_min_delta", "first_metric_only"}
_BOOLEAN_STRINGS = {"true": True, "+": True, "false": False, "-": False}


@cache
def _get_declarations() -> dict[str, tuple[str, str]]:
    """Map each parameter alias to the parameter's main name and declared type."""
    types = json.loads(library.get_string("LGBM_EmaFsGetParameterTypes"))
    get_aliases = lightgbm.basic._ConfigAliases.get
    return {alias: (name, declared_type) for name, declared_type in types.items() for alias in get_aliases(name)}


def is_container(value: Any) -> bool:
    """Return whether `value` is a sized collection that can be iterated repeatedly."""
    if isinstance(value, str | int | float | bytes | Mapping) or getattr(value, "ndim", 1) == 0:
        return False
    return isinstance(value, Sized) and isinstance(value, Iterable)


def to_list(container: Any, name: str, *, is_ordered: bool) -> list[Any]:
    """Convert nested containers to lists. With `is_ordered`, a container without a defined order is an error."""
    is_set = isinstance(container, Set) and not isinstance(container, KeysView)
    if isinstance(container, nw.DataFrame) or nw.dependencies.is_into_dataframe(container):
        raise TypeError(f"{name} cannot be a DataFrame. Pass one of its columns, or its column names.")
    if is_ordered and is_set:
        raise TypeError(f"{name} is matched by position, so it cannot be a set. Pass a list.")
    if is_ordered and nw.dependencies.is_pandas_series(container) and container.index.dtype.kind not in "iu":
        raise TypeError(f"{name} is matched by position, not by the index of a Series. Pass a list in column order.")
    if isinstance(container, np.ndarray):
        container = np.ma.getdata(container).view(np.ndarray) if not np.ma.is_masked(container) else container.tolist()
    items = [_normalize_item(item, name, is_ordered) for item in container]
    if is_set:
        # The order of a set of strings differs between processes.
        items.sort(key=lambda item: (str(type(item)), item))
    return items


def _normalize_item(item: Any, name: str, is_ordered: bool) -> Any:
    item = item.as_py() if hasattr(item, "as_py") else item
    if is_container(item):
        return to_list(item, name, is_ordered=is_ordered)
    return item.item() if isinstance(item, np.integer | np.bool_ | np.str_) else item


def _normalize_value(key: str, value: Any) -> Any:
    name, declared_type = _get_declarations().get(key, (key, ""))
    if not isinstance(value, str):
        return _normalize_item(value, key, name in _ORDERED_PARAMETERS)
    if declared_type == "bool" and not name.startswith("ema_fs"):
        return _BOOLEAN_STRINGS.get(value.strip().lower(), value)
    return value.strip().lower() if name in ("boosting", "objective") else value


def normalize_params(params: dict[str, Any] | None) -> Any:
    """Return a copy in which containers are lists and booleans are not strings."""
    return None if params is None else {key: _normalize_value(key, value) for key, value in params.items()}


def _format_list(items: list[Any], has_feature_groups: bool, depth: int = 0) -> str:
    def format_item(item: Any) -> str:
        if isinstance(item, list):
            return f"[{_format_list(item, has_feature_groups, depth + 1)}]"
        if has_feature_groups and isinstance(item, str) and depth > 0:
            return f"name:{item}"
        is_float_index = has_feature_groups and isinstance(item, float | np.floating) and float(item).is_integer()
        return str(int(item) if is_float_index else item)

    return ",".join(map(format_item, items))


def _quote_value(key: str, formatted: str) -> str:
    if len(formatted.split()) <= 1:
        return formatted.strip()
    for quote in "\"'":
        if quote not in formatted:
            return f"{quote}{formatted}{quote}"
    raise ValueError(
        f"Parameter {key} cannot contain whitespace together with single and double quotes, got {formatted!r}"
    )


def format_params(params: dict[str, Any]) -> str:
    """Return the parameter string of the C API."""
    pairs = []
    for key, value in params.items():
        if value is None:
            continue
        if isinstance(value, str | os.PathLike):
            formatted = _quote_value(key, os.fsdecode(value))
        elif is_container(value):
            formatted = _quote_value(key, _format_list(_normalize_value(key, value), key == "interaction_constraints"))
        elif lightgbm.basic._is_numeric(value):
            formatted = f"{value}"
        else:
            raise TypeError(f"Unknown type of parameter:{key}, got:{type(value).__name__}")
        pairs.append(f"{key}={formatted}")
    return " ".join(pairs)


def check_resettable(key: str) -> None:
    """Raise if the `reset_parameter` callback could not apply a new value."""
    if _get_declarations().get(key, (key,))[0] in _LOOP_PARAMETERS:
        raise ValueError(f"Cannot change {key} during training")


def normalize_feature_name(names: Any) -> Any:
    """Return "auto", None or a list of strings."""
    if names is None or (isinstance(names, str) and names == "auto"):
        return names
    if not is_container(names):
        raise TypeError(f"feature_name should be 'auto' or a list of names, got {type(names).__name__}")
    return [str(name) for name in to_list(names, "feature_name", is_ordered=True)]


def normalize_categorical_feature(features: Any) -> Any:
    """Return "auto", None or a list of names and indices."""
    if features is None or (isinstance(features, str) and features == "auto"):
        return features
    if isinstance(features, str):
        items = [item.strip() for item in features.removeprefix("name:").split(",") if item.strip()]
        return [int(item) if item.isdecimal() and not features.startswith("name:") else item for item in items]
    items = to_list(features if is_container(features) else [features], "categorical_feature", is_ordered=False)
    if any(isinstance(item, bool) for item in items):
        raise TypeError("categorical_feature takes names or indices, not a boolean mask. Pass np.flatnonzero(mask).")
    return items
