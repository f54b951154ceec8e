"""Constructs a Dataset with the schema of its reference, or of the model that it continues or refits."""

import ctypes
from pathlib import Path
from typing import Any

import lightgbm
import narwhals as nw
import numpy as np

from . import columns, inputs, library, schema

_BINARY_TOKEN = b"______LightGBM_Binary_File_Token______"


def _get_base_model(dataset: Any, predictor: Any) -> Any:
    return dataset.__dict__.get("_refits") or getattr(predictor, "booster", None)


def get_schema_owner(dataset: Any, reference: Any, predictor: Any) -> Any:
    """Return the constructed reference or the model whose columns `dataset` must match, or None."""
    return reference.construct() if isinstance(reference, lightgbm.Dataset) else _get_base_model(dataset, predictor)


def prepare_construction(dataset: Any, data: Any, names: Any, reference: Any, predictor: Any) -> tuple[Any, Any]:
    """Return the data and feature names to construct from, and set the categories that encode the data."""
    library.update_vector_width()
    data, owner = inputs.normalize_data(data), get_schema_owner(dataset, reference, predictor)
    frame_names = columns.get_normalized_names(data)
    if owner is not None:
        data, order = schema.match_columns(data, owner)
        names = "auto" if order and reference is None else names
    elif isinstance(names, list) and columns.get_column_permutation(
        frame_names, columns.normalize_feature_names(names)
    ):
        raise ValueError("feature_name lists the DataFrame's column names in another order. Omit feature_name.")
    if reference is None:
        columns.check_categories_serializable(data)
    if reference is None and owner is not None:
        dataset.pandas_categorical = columns.extend_categories(owner.pandas_categorical, data)
        model_names = schema.get_feature_names(owner)
        is_unnamed = frame_names is None and names == "auto" and not isinstance(data, str | Path)
        if is_unnamed and model_names != [f"Column_{i}" for i in range(len(model_names))]:
            names = list(model_names)
    return data, names


def _find_schema_mismatch(dataset: Any, names: list[str], categories: columns.Categories) -> str | None:
    if columns.get_column_permutation(dataset.get_feature_name(), names):
        return "its columns are in another order"
    if not columns.are_codes_compatible(categories, dataset.pandas_categorical):
        return "its categories have different codes"
    return None


def _check_schema(dataset: Any, names: list[str], categories: columns.Categories, schema_source: str) -> None:
    if mismatch := _find_schema_mismatch(dataset, names, categories):
        raise lightgbm.basic.LightGBMError(
            f"The Dataset does not match {schema_source}: {mismatch}. "
            "Construct it again from a DataFrame, whose columns are matched by name."
        )


def finish_construction(dataset: Any, data: Any, reference: Any, predictor: Any) -> None:
    """Store the categories, check the schema and set the model scores of a Dataset just constructed from `data`."""
    if isinstance(data, str | Path):
        stored_categories = columns.get_stored_categories("Dataset", dataset._handle)
        dataset.pandas_categorical = stored_categories or dataset.pandas_categorical
    columns.store_categories(dataset)
    if reference is not None and isinstance(data, str | Path):
        _check_schema(dataset, reference.get_feature_name(), reference.pandas_categorical, "its reference")
    if (model := _get_base_model(dataset, predictor)) is not None:
        _check_schema(dataset, schema.get_feature_names(model), model.pandas_categorical, "the model")
    if predictor is not None:
        set_model_scores(dataset, predictor, data)


def change_predictor(dataset: Any, predictor: Any) -> None:
    """Set the initial model of `dataset` to `predictor`, which may be None."""
    if dataset._handle is not None and predictor is not None:
        model = predictor.booster
        model_schema = (schema.get_feature_names(model), model.pandas_categorical)
        if (
            _find_schema_mismatch(dataset, *model_schema)
            and nw.dependencies.is_into_dataframe(dataset.data)
            and dataset.used_indices is None
        ):
            dataset._free_handle().feature_name = "auto"
        else:
            _check_schema(dataset, *model_schema, "the model")
    if dataset._handle is not None:
        set_model_scores(dataset, predictor, dataset.data)
    dataset._predictor = predictor


def _is_binary_file(data: Any) -> bool:
    if not isinstance(data, str | Path):
        return False
    with open(data, "rb") as file:
        return file.read(len(_BINARY_TOKEN)) == _BINARY_TOKEN


def _predict_raw_scores(dataset: Any, predictor: Any, data: Any) -> np.ndarray:
    if isinstance(data, lightgbm.Sequence):
        batch_size = data.batch_size or lightgbm.Sequence.batch_size
        return np.concatenate(
            [_predict_raw_scores(dataset, predictor, data[i : i + batch_size]) for i in range(0, len(data), batch_size)]
        )
    if isinstance(data, list):
        return np.concatenate([_predict_raw_scores(dataset, predictor, part) for part in data])
    has_header = any((dataset.params or {}).get(alias) for alias in lightgbm.basic._ConfigAliases.get("header"))
    return predictor.predict(data, raw_score=True, data_has_header=has_header, for_training=True)


def set_model_scores(dataset: Any, predictor: Any, data: Any) -> None:
    """Store in a constructed Dataset the raw scores of `predictor`. Training adds them to its `init_score`."""
    row_indices: Any = slice(None)
    if dataset.used_indices is not None:
        data, row_indices = dataset.reference.data, dataset.used_indices
    if predictor is None:
        scores = np.empty(0)
    elif data is None or _is_binary_file(data):
        library.call_function("LGBM_EmaFsDatasetScoreBins", dataset._handle, predictor._handle)
        return
    else:
        scores = _predict_raw_scores(dataset, predictor, data)[row_indices]
    flat_scores = scores.ravel(order="F")
    pointer = flat_scores.ctypes.data_as(ctypes.c_void_p)
    library.call_function("LGBM_EmaFsDatasetSetModelScores", dataset._handle, pointer, ctypes.c_int64(flat_scores.size))


def join_features(dataset: Any, other: Any, previous_data: Any) -> None:
    """Merge the categories and raw data after `add_features_from`. `previous_data` is the former `dataset.data`."""
    if dataset.pandas_categorical or other.pandas_categorical:
        dataset.pandas_categorical = [*(dataset.pandas_categorical or []), *(other.pandas_categorical or [])]
        columns.store_categories(dataset)
    if (
        dataset.data is None
        and type(previous_data) is type(other.data)
        and nw.dependencies.is_into_dataframe(previous_data)
    ):
        names = iter(dataset.get_feature_name())  # the C library has made these unique
        frames = [nw.from_native(frame) for frame in (previous_data, other.data)]
        renamed = [frame.rename({name: next(names) for name in frame.columns}) for frame in frames]
        dataset.data = nw.concat(renamed, how="horizontal").to_native()
