"""Hooks for the scikit-learn estimators."""

from collections.abc import Callable
from typing import Any

import lightgbm
import numpy as np

from . import columns, distributed, fields, inputs, parameters


class CustomMetricPrioritizer:
    """Sorts the results of a custom metric before those of the built-in metrics, for `first_metric_only`.

    `evaluate_metric` is the first element of `feval`, and the instance is a callback that runs before all others.
    """

    order = -(10**6)

    def __init__(self, metric: Callable[..., Any]) -> None:
        self._metric = metric
        self._names: list[str] = []

    def evaluate_metric(self, *args: Any) -> Any:
        result = self._metric(*args)
        self._names = [entry[0] for entry in (result if isinstance(result, list) else [result])]
        return result

    def __call__(self, env: Any) -> None:
        dataset_names = list(dict.fromkeys(result[0] for result in env.evaluation_result_list))
        env.evaluation_result_list.sort(
            key=lambda result: (dataset_names.index(result[0]), result[1] not in self._names)
        )


def prioritize_first_metric(
    metrics: list[Any], functions: list[Any], params: dict[str, Any], callbacks: list[Any]
) -> None:
    """If the first element of an estimator's `eval_metric` is callable, make early stopping treat it as first."""
    is_first_metric_only = params.get("first_metric_only") or any(
        getattr(callback, "first_metric_only", False) for callback in callbacks
    )
    if is_first_metric_only and metrics and callable(metrics[0]):
        callbacks.append(prioritizer := CustomMetricPrioritizer(functions[0]))
        functions[0] = prioritizer.evaluate_metric


def normalize_eval_metric(eval_metric: Any) -> list[Any]:
    """Return a new list of metric names and callables."""
    container = eval_metric if parameters.is_container(eval_metric) else [eval_metric]
    metrics = [
        metric for metric in parameters.to_list(container, "eval_metric", is_ordered=False) if metric is not None
    ]
    for metric in metrics:
        if not isinstance(metric, str) and not callable(metric):
            raise TypeError(f"eval_metric must contain names and functions, got {type(metric).__name__}")
    return metrics


def require_no_weights(dataset: Any) -> None:
    """Raise if `dataset` has weights, which LightGBM does not apply to a two-argument custom objective."""
    if dataset.get_weight() is not None:
        raise ValueError(
            "The objective function(y_true, y_pred) would ignore sample_weight and class_weight. Use the form "
            "function(y_true, y_pred, weight), and multiply the gradient and the hessian by weight."
        )


def get_labels_to_encode(y: Any, class_counts: distributed.ClassCounts | None, init_model: Any) -> Any:
    """Return the labels to fit the label encoder on. The `y` of one batch or rank may lack some classes."""
    if isinstance(init_model, lightgbm.LGBMClassifier):
        return init_model.classes_
    return y if class_counts is None else class_counts.classes


def compute_sample_weight(estimator: Any, class_weight: Any, y: Any) -> np.ndarray:
    """A classifier's `class_weight` dict may contain classes that the `y` of a rank or validation set lacks."""
    if isinstance(class_weight, dict) and estimator._class_map is not None:
        class_weight = {label: class_weight.get(label, 1) for label in np.unique(y)}
    return lightgbm.compat._LGBMComputeSampleWeight(class_weight, y)


def reuse_training_set(valid_set: Any, train_set: Any) -> Any:
    """For a `valid_set` of the training rows, return `train_set` unless weight, init_score or group differs."""
    is_same = True
    for name in ("weight", "init_score", "group"):
        explicit, inherited = getattr(valid_set, name), getattr(train_set, name)
        if explicit is None:
            setattr(valid_set, name, inherited)
        elif explicit is not inherited:
            is_same &= np.array_equal(fields.convert_field(explicit, name), fields.convert_field(inherited, name))
    return train_set if is_same else valid_set


def get_original_names(X: Any, feature_name: Any) -> dict[str, str]:
    """Map each name that the C library normalizes to its original, which scikit-learn compares with column names."""
    names = feature_name if isinstance(feature_name, list) else columns.get_raw_names(inputs.normalize_data(X)) or []
    return {
        stored: str(name)
        for stored, name in zip(columns.normalize_feature_names(names), names, strict=True)
        if stored != str(name)
    }
