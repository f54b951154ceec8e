"""Serializing, saving and replacing a Booster's model."""

import ctypes
import os
from typing import Any

import lightgbm

from . import library, schema


def _get_serialization_arguments(
    booster: Any, num_iteration: int | None, start_iteration: int, importance_type: str
) -> Any:
    return (
        booster._handle,
        ctypes.c_int(start_iteration),
        ctypes.c_int(booster.best_iteration if num_iteration is None else num_iteration),
        lightgbm.basic._FEATURE_IMPORTANCE_TYPE_MAPPER[importance_type],
        lightgbm.basic._dump_pandas_categorical(booster.pandas_categorical),
    )


def save_model(booster: Any, path: Any, num_iteration: int | None, start_iteration: int, importance_type: str) -> None:
    arguments = _get_serialization_arguments(booster, num_iteration, start_iteration, importance_type)
    library.call_function("LGBM_EmaFsBoosterSaveModel", *arguments, os.fsencode(path))


def get_model_text(booster: Any, num_iteration: int | None, start_iteration: int, importance_type: str) -> str:
    arguments = _get_serialization_arguments(booster, num_iteration, start_iteration, importance_type)
    owner, text_pointer, size = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.c_int64()
    try:
        library.call_function(
            "LGBM_EmaFsBoosterGetModelText", *arguments, *map(ctypes.byref, (owner, text_pointer, size))
        )
        return str((ctypes.c_char * size.value).from_address(text_pointer.value or 0), "utf-8")
    finally:
        library.call_function("LGBM_EmaFsFreeText", owner)


def resolve_init_model(init_model: Any) -> Any:
    """Return None, a path string or a Booster. LightGBM would ignore any other type."""
    if isinstance(init_model, os.PathLike):
        return os.fsdecode(init_model)
    if isinstance(init_model, lightgbm.LGBMModel):
        return init_model.booster_
    if init_model is None or isinstance(init_model, str | lightgbm.Booster):
        return init_model
    raise TypeError(f"init_model should be a path, a Booster or a fitted estimator, got {type(init_model).__name__}")


def reset_model_attributes(booster: Any) -> None:
    """Reset the attributes that describe the model that `model_from_string` has replaced."""
    schema.invalidate_cache(booster)
    booster.best_iteration, booster.best_score = -1, {}
    if hasattr(booster, "params"):
        booster.params = booster._get_loaded_param()


def finish_training(booster: Any, keep_training_booster: bool) -> None:
    if keep_training_booster:
        booster._early_stopping_iteration = booster.best_iteration
        return
    model_text = booster.model_to_string()
    attributes = {name: booster.__dict__.pop(name) for name in ("best_iteration", "best_score", "params")}
    booster.model_from_string(model_text).free_dataset().__dict__.update(attributes)


def discard_early_stopping(booster: Any) -> None:
    """Reset a `best_iteration` set by `train`, which would exclude later trees. A user-set value is kept."""
    if booster.__dict__.pop("_early_stopping_iteration", None) == booster.best_iteration:
        booster.best_iteration = 0
