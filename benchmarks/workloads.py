"""The workloads: a table and its training configuration."""

from collections.abc import Mapping
from typing import Any, NamedTuple

# The LightGBM parameters of every trainer, unless the workload or the trainer overrides them.
BASE_PARAMS = {"n_estimators": 100, "num_leaves": 31, "learning_rate": 0.1}
TUNED_PARAMS = {
    "n_estimators": 300,
    "num_leaves": 127,
    "learning_rate": 0.05,
    "feature_fraction": 0.6,
    "bagging_fraction": 0.8,
    "bagging_freq": 1,
    "lambda_l1": 0.1,
    "lambda_l2": 2,
}


class Workload(NamedTuple):
    table: str
    params: Mapping[str, Any] = {}  # LightGBM parameters
    has_validation: bool = False  # evaluate the test rows after every iteration, by AUC for a binary objective
    num_folds: int = 0  # if positive, run lgb.cv instead of a single fit


# These tables are trained with BASE_PARAMS and no validation set.
_BASE_TABLES = "paper tail flat wide tall stations mixed regress rank shirt digits cancer fraud-tenth fraud"
# Designed so that screening could discard informative features. By default only their loss is measured.
ADVERSARIAL_WORKLOADS = {
    **{name: Workload(name) for name in ("copies", "pairs", "thresholds", "bands")},
    "lags": Workload("lags", {"feature_fraction": 0.6}),
}
# Quality is measured on every table with both BASE_PARAMS and TUNED_PARAMS, so these would be duplicates.
SPEED_ONLY_WORKLOADS = {
    **{f"tuned-{name}": Workload(name, TUNED_PARAMS, has_validation=True) for name in ("paper", "tail", "shirt")},
    "narrow": Workload("tall", has_validation=True),
}
WORKLOADS = {
    **{name: Workload(name) for name in _BASE_TABLES.split()},
    **SPEED_ONLY_WORKLOADS,
    "flights": Workload("flights", TUNED_PARAMS, has_validation=True),
    "small": Workload("small", {"n_estimators": 500}),
    "folds": Workload("folds", num_folds=5),
    "classes": Workload("classes", {"n_estimators": 20}, has_validation=True),
    "words": Workload("words"),
    "categories": Workload("categories"),
    "ranking": Workload("ranking", has_validation=True),
    "quantile": Workload("quantile", has_validation=True),
    "tweedie": Workload("tweedie", has_validation=True),
    "dart": Workload("dart", {"boosting_type": "dart", "n_estimators": 200}),
    "extra": Workload("extra", {"extra_trees": True, "num_leaves": 63}),
    **ADVERSARIAL_WORKLOADS,
}

# The workloads used to calibrate the constants of the automatic mode.
CALIBRATION_WORKLOADS = {
    "paper",
    "tail",
    "flat",
    "wide",
    "shirt",
    "digits",
    "madelon",
    "musk",
    "uji",
    "flights",
    "copies",
    "lags",
    "pairs",
    "thresholds",
    "bands",
    "classes",
    "cancer",
    "usps",
    "regress",
    "small",
    "blog",
    "words",
    "categories",
}


def get_default_workloads(is_speed_mode: bool) -> list[str]:
    # fraud requires 5 GB of disk space and more than that of memory, so it runs only on request.
    excluded = {"fraud", *(ADVERSARIAL_WORKLOADS if is_speed_mode else SPEED_ONLY_WORKLOADS)}
    return [name for name in WORKLOADS if name not in excluded]
