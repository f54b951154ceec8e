"""Estimators of peer libraries, configured to match the LightGBM parameters of a job."""

import importlib
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .job import Job

type EstimatorSetup = tuple[Any, dict[str, Any]]  # an estimator and the keyword arguments of its `fit` method


class Peer(NamedTuple):
    factory: Callable[[Job, Any, dict[str, Any]], EstimatorSetup]  # arguments: job, training X, peer parameters
    param_names: dict[str, str | None]  # supported LightGBM parameter: the peer's name for it, or None if implied
    objectives: tuple[str, ...]
    requires_ndarray: bool

    def supports_job(self, job: Job) -> bool:
        return (
            job.params.keys() <= self.param_names.keys()
            and job.data.objective in self.objectives
            and (job.data.is_ndarray or not self.requires_ndarray)
            and not job.workload.num_folds
        )

    def make_estimator(self, job: Job, X: Any) -> EstimatorSetup:
        params = {name: job.params[key] for key, name in self.param_names.items() if name and key in job.params}
        return self.factory(job, X, params)


def _make_xgboost(job: Job, X: Any, params: dict[str, Any]) -> EstimatorSetup:
    data = job.data
    estimator = getattr(importlib.import_module("xgboost"), f"XGB{job.estimator_type}")(
        grow_policy="lossguide", max_depth=0, max_bin=255, n_jobs=job.num_threads, enable_categorical=True, **params
    )
    if data.categorical_indices:
        estimator.set_params(
            feature_types=["c" if i in data.categorical_indices else "q" for i in range(data.num_columns)]
        )
    fit_kwargs = job.get_group_kwargs()
    if job.workload.has_validation:
        estimator.set_params(eval_metric={"binary": "auc", "lambdarank": "ndcg@10"}.get(data.objective))
        fit_kwargs |= {"eval_set": [data.load_partition("test")], "verbose": False}
    return estimator, fit_kwargs


def _make_bonsai(job: Job, X: Any, params: dict[str, Any]) -> EstimatorSetup:
    """bonsai has no categorical splits, so category codes are numerical features. Its validation metric is the loss."""
    nested_params = {key: params.pop(key) for key in list(params) if "." in key}
    estimator = getattr(importlib.import_module("bonsai"), f"Bonsai{job.estimator_type}")(
        max_depth=30, max_bin=255, n_threads=job.num_threads, params=nested_params or None, **params
    )
    return estimator, {"eval_set": job.data.load_partition("test")} if job.workload.has_validation else {}


def _make_sklearn(job: Job, X: Any, params: dict[str, Any]) -> EstimatorSetup:
    """Columns with more than 255 categories, scikit-learn's limit, are numerical features. There is no validation."""
    importlib.import_module("threadpoolctl").threadpool_limits(job.num_threads)
    categorical_indices = [index for index in job.data.categorical_indices if np.nanmax(X[:, index]) < 255]
    estimator_class = getattr(importlib.import_module("sklearn.ensemble"), f"HistGradientBoosting{job.estimator_type}")
    params = params | {"early_stopping": False, "categorical_features": categorical_indices or None, "random_state": 0}
    return estimator_class(**params), {}


_COMMON_OBJECTIVES = ("binary", "multiclass", "regression")
PEERS = {
    "xgboost": Peer(
        _make_xgboost,
        {
            "n_estimators": "n_estimators",
            "num_leaves": "max_leaves",
            "learning_rate": "learning_rate",
            "feature_fraction": "colsample_bytree",
            "bagging_fraction": "subsample",
            "bagging_freq": None,
            "lambda_l1": "reg_alpha",
            "lambda_l2": "reg_lambda",
        },
        (*_COMMON_OBJECTIVES, "lambdarank"),
        requires_ndarray=False,
    ),
    "bonsai": Peer(
        _make_bonsai,
        {
            "n_estimators": "n_iters",
            "num_leaves": "max_leaves",
            "learning_rate": "learning_rate",
            "feature_fraction": "tree.feature_fraction",
            "bagging_fraction": "subsample",
            "bagging_freq": None,
            "lambda_l1": "tree.lambda_l1",
            "lambda_l2": "tree.lambda_l2",
        },
        _COMMON_OBJECTIVES,
        requires_ndarray=True,
    ),
    "sklearn": Peer(
        _make_sklearn,
        {"n_estimators": "max_iter", "num_leaves": "max_leaf_nodes", "learning_rate": "learning_rate"},
        _COMMON_OBJECTIVES,
        requires_ndarray=True,
    ),
}
