"""Split rows into training and validation sets."""

from itertools import islice
from typing import Any

import numpy as np
import numpy.typing as npt

_FOLD_COUNT = 5

# The row indices of the training set and of the validation set, each in ascending order.
type Split = tuple[npt.NDArray[np.intp], npt.NDArray[np.intp]]


def create_random_splits(
    labels: npt.NDArray[Any], groups: npt.ArrayLike | None, stratify: bool, split_count: int, seed: int
) -> list[Split]:
    """Create 80/20 splits of the rows or, if `groups` is not None, of entire groups."""
    from sklearn.model_selection import RepeatedKFold, RepeatedStratifiedKFold

    splitter_class = RepeatedStratifiedKFold if stratify and groups is None else RepeatedKFold
    splitter = splitter_class(n_splits=_FOLD_COUNT, n_repeats=split_count, random_state=seed)
    codes = np.arange(len(labels)) if groups is None else np.unique(np.asarray(groups), return_inverse=True)[1]
    samples = labels if groups is None else np.unique(codes)
    folds = islice(splitter.split(samples, samples), split_count)
    return [(np.flatnonzero(np.isin(codes, train)), np.flatnonzero(np.isin(codes, valid))) for train, valid in folds]


class TimestampSplitter:
    """An expanding-window splitter whose `groups` are timestamps. Rows with equal timestamps are never separated."""

    def __init__(self, split_count: int) -> None:
        self._split_count = split_count

    def split(self, X: Any, y: Any, groups: npt.NDArray[np.float64]) -> list[Split]:
        period_count = self._split_count + _FOLD_COUNT - 1
        boundaries = np.unique(np.sort(groups)[len(groups) * np.arange(_FOLD_COUNT - 1, period_count) // period_count])
        boundaries = boundaries[boundaries > groups.min()]
        if not len(boundaries):
            raise ValueError("Cannot create a validation set: most rows have the minimum value of the --time column")
        periods = np.searchsorted(boundaries, groups, side="right")
        return [(np.flatnonzero(periods <= i), np.flatnonzero(periods == i + 1)) for i in range(len(boundaries))]


def apply_splitter(splitter: Any, X: Any, labels: npt.NDArray[Any], groups: Any) -> list[Split]:
    splits = [(np.sort(train), np.sort(valid)) for train, valid in splitter.split(X, labels, groups)]
    if not splits:
        raise ValueError(f"splits={splitter!r} produced no splits")
    return splits


def require_disjoint_queries(splits: list[Split], query_ids: npt.NDArray[Any]) -> None:
    if any(np.isin(query_ids[valid], query_ids[train]).any() for train, valid in splits):
        raise ValueError(
            "A query has rows in both the training and validation sets. "
            "Set splits to a group-aware splitter such as GroupKFold."
        )
