"""Measure one fit.

The stock interpreter runs this file as a script, so it must import only stock LightGBM and its dependencies, and use
only syntax that every Python version supported by stock LightGBM accepts.
"""

import json
from collections.abc import Callable
from pathlib import Path
from time import perf_counter
from typing import Any

import lightgbm
import numpy as np
import scipy.sparse


def measure_fit(
    params: dict[str, Any],
    num_iterations: int,
    train_kwargs: dict[str, Any],
    valid_kwargs: dict[str, Any],
    compute_selected_fraction: Callable[[Any], float] | None = None,
) -> dict[str, Any]:
    """Train a model, and return its learning curve and measurements. The times exclude the recording callback.

    `train_kwargs` and `valid_kwargs` are keyword arguments of ``Dataset``.
    """
    elapsed_seconds: list[float] = []
    selected_fractions: list[float] = []
    eval_results: list[Any] = []
    start_time = perf_counter()

    def record_iteration(env: Any) -> None:
        nonlocal start_time
        callback_start_time = perf_counter()
        if not env.evaluation_result_list:
            raise ValueError("compare requires a metric. Set 'metric' in params.")
        elapsed_seconds.append(callback_start_time - start_time)
        eval_results.append(env.evaluation_result_list[0])
        selected_fractions.append(compute_selected_fraction(env.model) if compute_selected_fraction else 1.0)
        start_time += perf_counter() - callback_start_time

    train_set = lightgbm.Dataset(**train_kwargs)
    valid_set = lightgbm.Dataset(**valid_kwargs, reference=train_set)
    booster = lightgbm.train(params, train_set, num_iterations, [valid_set], callbacks=[record_iteration])
    total_seconds = perf_counter() - start_time
    _, metric, _, maximize, *_ = eval_results[0]
    metric_values = [float(result[2]) for result in eval_results]
    final_iteration = booster.best_iteration or len(metric_values)
    return {
        "metric": metric,
        "maximize": bool(maximize),
        "curve": [elapsed_seconds, metric_values],
        "measurements": {
            "seconds": total_seconds,
            "final": metric_values[final_iteration - 1],
            "best": (max if maximize else min)(metric_values),
            "rounds": final_iteration,
            "kept": float(np.mean(selected_fractions[:final_iteration])),
        },
    }


def _load_dataset_kwargs(name: str, categorical_indices: list[int]) -> dict[str, Any]:
    kwargs = dict(np.load(f"{name}.npz"), categorical_feature=categorical_indices)
    return kwargs if "data" in kwargs else kwargs | {"data": scipy.sparse.load_npz(f"{name}-sparse.npz")}


if __name__ == "__main__":
    job = json.loads(Path("job.json").read_text())
    if "emafs" in lightgbm.__version__:
        raise SystemExit(f"the installed version {lightgbm.__version__} is not a stock release")
    train_kwargs, valid_kwargs = (_load_dataset_kwargs(name, job["categorical_indices"]) for name in ("train", "valid"))
    result = measure_fit(job["params"], job["num_iterations"], train_kwargs, valid_kwargs)
    Path("result.json").write_text(json.dumps(result))
