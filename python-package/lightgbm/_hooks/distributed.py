"""Computes metrics, early stopping and class weights over the rows of all ranks in distributed training."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import lightgbm
import numpy as np

from . import library, parameters

type Callback = Callable[[Any], None]


def _allgather(value: Any) -> list[Any]:
    """Return the list of every rank's `value`. Collective."""
    lines = library.get_string("LGBM_EmaFsGatherLines", json.dumps(value, default=lambda array: array.tolist()))
    return [json.loads(line) for line in lines.split("\n")]


def _evaluate_over_ranks(booster: Any, data_index: int) -> dict[str, float]:
    lines = library.get_string("LGBM_EmaFsEvaluateOverRanks", booster._handle, data_index).splitlines()
    return {name: float(value) for name, value in map(str.split, lines)}


def _combine_results(booster: Any, results: list[Any]) -> list[Any]:
    """Built-in metrics are exact. A custom metric is averaged over the ranks, weighted by their total row weight."""
    datasets = [booster.train_set, *booster.valid_sets]
    index_by_name = {name: index for index, name in enumerate([booster._train_data_name, *booster.name_valid_sets])}
    total_weights = {}
    for name in {result.dataset_name for result in results}:
        dataset = datasets[index_by_name[name]]
        weight = dataset.get_weight()
        total_weights[name] = dataset.num_data() if weight is None else np.sum(weight, dtype=float)

    sums: dict[tuple[str, str, bool], np.ndarray] = defaultdict(lambda: np.zeros(2))
    for rank_results in _allgather([[*result, total_weights[result.dataset_name]] for result in results]):
        for name, metric, value, maximize, weight in rank_results:
            sums[name, metric, maximize] += (value * weight, weight) if weight else (0, 0)
    builtin_values = {
        name: _evaluate_over_ranks(booster, index_by_name[name] if name in total_weights else -1)
        for name in dict.fromkeys(name for name, _, _ in sums)
    }
    return [
        lightgbm.basic.EvalResult(name, metric, builtin_values[name].get(metric, total / weight), maximize)
        for (name, metric, maximize), (total, weight) in sums.items()
    ]


def synchronize_callbacks(booster: Any, callbacks: list[Callback]) -> list[Callback]:
    """Wrap the post-iteration callbacks, so that all ranks get the same results and stop at the same iteration."""
    if not booster._network:
        return callbacks

    def run_callbacks(env: Any) -> None:
        env.evaluation_result_list[:] = _combine_results(booster, env.evaluation_result_list)
        stop_request = None
        try:
            for callback in callbacks:
                callback(env)
        except lightgbm.callback.EarlyStopException as exception:
            stop_request = [exception.best_iteration, [list(result)[:4] for result in exception.best_score]]
        for best_iteration, results in filter(None, _allgather(stop_request)):
            raise lightgbm.callback.EarlyStopException(best_iteration, results)

    return [run_callbacks]


class ClassCounts(NamedTuple):
    classes: np.ndarray
    counts: np.ndarray


def count_labels(labels: Any) -> ClassCounts:
    return ClassCounts(*np.unique(np.asarray(labels), return_counts=True))


def merge_class_counts(parts: Iterable[Any]) -> ClassCounts:
    """`parts` are pairs of classes and counts. An empty one may have another dtype."""
    classes, counts = map(np.concatenate, zip(*(part for part in parts if len(part[0])), strict=True))
    unique_classes, inverse = np.unique(classes, return_inverse=True)
    return ClassCounts(unique_classes, np.bincount(inverse, counts))


def count_classes(classifier: Any, y: Any) -> ClassCounts | None:
    """Return the class counts of all ranks, or None on one machine. Collective, unless the Dask client set them."""
    if (supplied_counts := classifier.__dict__.pop("_class_counts", None)) is not None:
        return supplied_counts
    params = parameters.normalize_params(classifier.get_params())

    def get_param(name: str, default: Any) -> Any:
        return next((params[key] for key in lightgbm.basic._ConfigAliases.get_sorted(name) if key in params), default)

    if not (machines := get_param("machines", None)):
        return None
    machines = machines if isinstance(machines, str) else ",".join(machines)
    # The labels are encoded before the Booster exists, so this opens a separate connection.
    port, timeout_minutes = int(get_param("local_listen_port", 12400)), int(get_param("time_out", 120))
    try:
        library.call_function(
            "LGBM_NetworkInit", machines, port, timeout_minutes, int(get_param("num_machines", machines.count(",") + 1))
        )
        return merge_class_counts(_allgather(count_labels(y)))
    finally:
        library.call_function("LGBM_NetworkFree")


def resolve_class_weight(class_weight: Any, class_counts: ClassCounts | None) -> Any:
    """Replace "balanced" by the weights that scikit-learn would compute from all rows."""
    if class_counts is None or not (isinstance(class_weight, str) and class_weight == "balanced"):
        return class_weight
    return dict(zip(class_counts.classes, class_counts.counts.mean() / class_counts.counts, strict=True))
