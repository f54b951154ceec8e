"""The specification of one measured fit."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from .data import CachedTable
from .workloads import BASE_PARAMS, Workload


@dataclass(frozen=True)
class Trainer:
    name: str
    library: str  # "stock", "ours" or a key of PEERS
    params: dict[str, Any]  # LightGBM parameters, which override those of the workload


@dataclass(frozen=True)
class Job:
    trainer: Trainer
    workload: Workload
    data: CachedTable
    num_threads: int

    @property
    def params(self) -> dict[str, Any]:
        return {**BASE_PARAMS, **self.workload.params, **self.trainer.params}

    @property
    def estimator_type(self) -> str:
        """The class name suffix of the scikit-learn estimator for the objective."""
        types = {"binary": "Classifier", "multiclass": "Classifier", "lambdarank": "Ranker"}
        return types.get(self.data.objective, "Regressor")

    def get_group_kwargs(self) -> dict[str, Any]:
        """Return the query sizes as keyword arguments of a ranker's `fit` method. Other estimators take none."""
        if self.estimator_type != "Ranker":
            return {}
        query_size = self.data.query_size
        kwargs: dict[str, Any] = {"group": np.full(self.data.num_train_rows // query_size, query_size)}
        if self.workload.has_validation:
            kwargs["eval_group"] = [np.full(self.data.num_test_rows // query_size, query_size)]
        return kwargs

    def override_params(self, params: Mapping[str, Any]) -> Self:
        """Return a copy in which `params` override the parameters of the workload."""
        return replace(self, workload=self.workload._replace(params={**self.workload.params, **params}))
