"""Speed and quality measurements. Each must run in a new process that has not imported lightgbm."""

import resource
import sys
from collections.abc import Callable
from dataclasses import replace
from time import perf_counter
from typing import Any

import numpy as np
from sklearn import metrics

from .data import CachedTable
from .job import Job
from .peers import PEERS
from .results import BASE_CURVE, TUNED_CURVE, Record
from .trainers import get_lightgbm_params, import_library, make_estimator
from .workloads import TUNED_PARAMS

CHECKPOINT_ITERATIONS = (30, 100)  # the iterations at which losses are compared
MAX_ITERATIONS = 400
EARLY_STOPPING_ROUNDS = 30
# LightGBM's defaults for the quantile and tweedie objectives.
QUANTILE_ALPHA = 0.9
TWEEDIE_POWER = 1.5


def _get_peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6


def record_binning_end_times(dataset_class: Any, end_times: list[float]) -> None:
    """Patch `dataset_class.construct` to append to `end_times`, which divides a fit into binning and training time."""
    original_construct = dataset_class.construct

    def construct_and_record(dataset: Any) -> Any:
        original_construct(dataset)
        end_times.append(perf_counter())
        return dataset

    dataset_class.construct = construct_and_record


def _compute_metrics(
    data: CachedTable, y: np.ndarray, predictions: np.ndarray, classes: np.ndarray | None
) -> dict[str, float]:
    if data.objective == "regression":
        return {"loss": metrics.mean_squared_error(y, predictions)}
    if data.objective == "quantile":
        return {"loss": metrics.mean_pinball_loss(y, predictions, alpha=QUANTILE_ALPHA)}
    if data.objective == "tweedie":
        return {"loss": metrics.mean_tweedie_deviance(y, predictions, power=TWEEDIE_POWER)}
    if data.objective == "lambdarank":
        shape = (-1, data.query_size)
        return {"loss": 1 - metrics.ndcg_score((2.0**y - 1).reshape(shape), predictions.reshape(shape), k=10)}
    scores = {"loss": metrics.log_loss(y, predictions, labels=classes)}
    if data.objective == "binary":
        scores["auc"] = metrics.roc_auc_score(y, predictions[:, 1])
        scores["pr_auc"] = metrics.average_precision_score(y, predictions[:, 1])
    return scores


def _measure_cross_validation(job: Job, library: Any) -> Record:
    X, y = job.data.load_partition("train")
    start_time = perf_counter()
    (losses, _) = library.cv(get_lightgbm_params(job), library.Dataset(X, y), nfold=job.workload.num_folds).values()
    return {"fit": perf_counter() - start_time, "memory": _get_peak_megabytes(), "loss": float(losses[-1])}


def measure_speed(job: Job) -> Record:
    """Time one fit and one prediction, in seconds. Memory is the peak RSS, which includes the training data."""
    library = import_library(job.trainer.library)
    result = {"version": library.__version__}
    if job.workload.num_folds:
        return result | _measure_cross_validation(job, library)
    X, y = job.data.load_partition("train")
    estimator, fit_kwargs = make_estimator(job, X)
    binning_end_times: list[float] = []
    if job.trainer.library not in PEERS:
        record_binning_end_times(library.Dataset, binning_end_times)

    start_time = perf_counter()
    estimator.fit(X, y, **fit_kwargs)
    end_time = perf_counter()
    result |= {"fit": end_time - start_time, "memory": _get_peak_megabytes()}
    if binning_end_times:
        result |= {"binning": binning_end_times[0] - start_time, "train": end_time - binning_end_times[0]}

    X, y = job.data.load_partition("test")
    is_classifier = job.estimator_type == "Classifier"
    start_time = perf_counter()
    predictions = estimator.predict_proba(X) if is_classifier else estimator.predict(X)
    result["predict"] = perf_counter() - start_time
    scores = _compute_metrics(job.data, y, predictions, estimator.classes_ if is_classifier else None)
    return result | {name: float(score) for name, score in scores.items()}


def _make_loss_converter(objective: str, y: np.ndarray) -> Callable[[float], float]:
    """Return a function that maps LightGBM's metric for `objective` to the loss of `_compute_metrics`."""
    if objective == "tweedie":
        min_metric = float(np.mean(y ** (2 - TWEEDIE_POWER)) / ((TWEEDIE_POWER - 1) * (2 - TWEEDIE_POWER)))
        return lambda value: 2 * (value - min_metric)
    return (lambda value: 1 - value) if objective == "lambdarank" else float


def _measure_learning_curve(job: Job, split_index: int) -> Record:
    """Record the held-out loss and elapsed seconds per iteration. Early stopping begins at the last checkpoint."""
    library = import_library(job.trainer.library)
    X, y = job.data.load_partition("train", split_index)
    job = replace(job, workload=job.workload._replace(has_validation=True))
    estimator, fit_kwargs = make_estimator(job.override_params({"metric": job.data.objective}), X, split_index)
    convert_to_loss = _make_loss_converter(job.data.objective, fit_kwargs["eval_y"])
    curve: Record = {"seconds": [], "losses": [], "kept": []}

    def record_iteration(env: Any) -> None:
        losses = curve["losses"]
        curve["seconds"].append(round(perf_counter() - start_time, 5))
        losses.append(convert_to_loss(env.evaluation_result_list[0][2]))
        if job.trainer.library == "ours" and (state := library.ema_fs.get_state(env.model)):
            curve["kept"].append(round(state.selected.sum() / max(1, state.drawn.sum()), 4))
        if len(losses) >= max(CHECKPOINT_ITERATIONS) and find_stopping_iteration(losses) is not None:
            raise library.EarlyStopException(env.iteration, env.evaluation_result_list)

    start_time = perf_counter()
    estimator.fit(X, y, callbacks=[record_iteration], **fit_kwargs)
    return curve


def measure_quality(job: Job, split_index: int, is_timed: bool) -> Record:
    """Measure learning curves on one split.

    If `is_timed`, train for up to MAX_ITERATIONS with the base parameters. Otherwise train to the last checkpoint with
    the base parameters, and again with TUNED_PARAMS.
    """
    if job.workload.params == TUNED_PARAMS:
        job = replace(job, workload=job.workload._replace(params={}))
    num_iterations = MAX_ITERATIONS if is_timed else max(CHECKPOINT_ITERATIONS)
    result = {
        "version": import_library(job.trainer.library).__version__,
        BASE_CURVE: _measure_learning_curve(job.override_params({"n_estimators": num_iterations}), split_index),
    }
    if not is_timed:
        result[TUNED_CURVE] = _measure_learning_curve(job.override_params(TUNED_PARAMS), split_index)
    return result


def find_stopping_iteration(losses: list[float]) -> int | None:
    """Return the number of iterations after which early stopping triggers, or None if it does not."""
    best_index = 0
    for index, loss in enumerate(losses):
        if loss < losses[best_index]:
            best_index = index
        elif index - best_index >= EARLY_STOPPING_ROUNDS:
            return index + 1
    return None
