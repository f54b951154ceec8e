"""Worker validation, class counting and empty-chunk handling for `lightgbm.dask`."""

from __future__ import annotations

import pkgutil
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import lightgbm
import numpy as np
import scipy.sparse
from lightgbm._hooks.distributed import ClassCounts, count_labels, merge_class_counts, resolve_class_weight
from lightgbm.basic import LightGBMError

if TYPE_CHECKING:
    import distributed


def require_same_build(client: distributed.Client, workers: Iterable[str]) -> None:
    """Raise unless all `workers` have the client's LightGBM version. Stock LightGBM would ignore `ema_fs_*`."""
    # Use a standard library function, because this module does not exist on a worker with stock LightGBM.
    versions = client.run(pkgutil.resolve_name, "lightgbm:__version__", workers=list(workers))
    mismatches = [
        f"{worker} has {version}" for worker, version in sorted(versions.items()) if version != lightgbm.__version__
    ]
    if mismatches:
        details = ", ".join(mismatches)
        raise LightGBMError(
            f"Every Dask worker needs the client's build of LightGBM, {lightgbm.__version__}, but {details}"
        )


def _count_worker_classes(parts: list[dict[str, Any]], eval_index: int | None) -> list[ClassCounts]:
    label_chunks: list[Any] = []
    for part in parts:
        if eval_index is not None and "eval_set" not in part:
            continue
        eval_set = None if eval_index is None else part["eval_set"][eval_index]
        # If an evaluation set is the training set, `lightgbm.dask` passes a sentinel instead of its chunks.
        label_chunks += eval_set[1] if isinstance(eval_set, tuple | list) else [part["label"]]
    return [count_labels(chunk) for chunk in label_chunks if chunk is not None]


def count_classes(
    client: distributed.Client, parts_by_worker: Mapping[str, list[Any]], eval_index: int | None = None
) -> ClassCounts:
    """Count labels per class over all workers, in evaluation set `eval_index` or, if None, in the training set."""
    futures = [
        client.submit(_count_worker_classes, parts, eval_index, workers=[worker], pure=False)
        for worker, parts in parts_by_worker.items()
    ]
    return merge_class_counts(counts for worker_counts in client.gather(futures) for counts in worker_counts)


def resolve_eval_class_weights(
    client: distributed.Client, parts_by_worker: Mapping[str, list[Any]], class_weights: list[Any]
) -> list[Any]:
    return [
        resolve_class_weight(weight, count_classes(client, parts_by_worker, index)) if weight == "balanced" else weight
        for index, weight in enumerate(class_weights)
    ]


def create_placeholder_row(chunk: Any) -> Any:
    """Create one row of zeros, whose prediction determines the output columns and type for the empty `chunk`."""
    row = np.zeros((1, chunk.shape[1]))
    return type(chunk)(row) if scipy.sparse.issparse(chunk) else row
