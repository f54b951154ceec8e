"""Compare screened training with unscreened training and with ``feature_fraction``."""

import difflib
import importlib.util
import os
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt
import scipy.sparse
from lightgbm.basic import Booster, _choose_param_value, _ConfigAliases

from . import _splits
from ._comparison import BASELINE, SCREENED, STOCK, Comparison
from ._curves import Curve
from ._fit import measure_fit
from ._labels import CLASSIFICATION_OBJECTIVES, MULTICLASS_OBJECTIVES, encode_labels, infer_objective
from ._state import get_state

_DEFAULT_EARLY_STOPPING_ROUNDS = 30
_DEFAULT_ITERATIONS_WITH_EARLY_STOPPING = 1000
_DEFAULT_ITERATIONS_WITHOUT_EARLY_STOPPING = 100


class _RawDataset(NamedTuple):
    """Features, and one label, weight and query ID per row."""

    X: Any
    y: Any
    weights: npt.NDArray[Any] | None
    query_ids: npt.NDArray[np.intp] | None


def require_packages() -> None:
    packages = {"pandas": "pandas", "sklearn": "scikit-learn", "tqdm": "tqdm"}
    if missing := [package for module, package in packages.items() if importlib.util.find_spec(module) is None]:
        raise ImportError(f"compare requires additional packages: pip install {' '.join(missing)}")


def _build_variants(params: dict[str, Any], feature_fractions: Sequence[float]) -> dict[str, dict[str, Any]]:
    unscreened_params = params | {"ema_fs_enable": False}
    variants = {BASELINE: unscreened_params, SCREENED: params | {"ema_fs_enable": True}}
    for fraction in feature_fractions:
        subsampled_params = unscreened_params | {"feature_fraction": fraction}
        variants[f"feature_fraction={fraction}"] = _choose_param_value("feature_fraction", subsampled_params, None)
    return variants


def _prepare_features(X: Any, categorical_feature: Sequence[str | int]) -> tuple[Any, list[int] | str]:
    """Return the ``data`` and ``categorical_feature`` arguments of a Dataset."""
    import pandas as pd

    from ._tables import to_features

    names = list(X.columns) if isinstance(X, pd.DataFrame) else []
    if unknown_names := [name for name in categorical_feature if isinstance(name, str) and name not in names]:
        raise ValueError(f"categorical_feature contains {unknown_names[0]!r}, which is not a column of X")
    indices = [names.index(column) if isinstance(column, str) else column for column in categorical_feature]
    if isinstance(X, pd.DataFrame):
        # Replace column names with indices, because LightGBM rejects names that contain commas or brackets.
        return to_features(X.set_axis(range(len(names)), axis=1), indices), "auto"
    return X, indices or "auto"


def _validate_param_names(params: Mapping[str, Any]) -> None:
    """Reject unknown parameters, for which LightGBM only logs a warning. It validates ``ema_fs*`` names itself."""
    valid_names = [name for aliases in _ConfigAliases._get_all_param_aliases().values() for name in aliases]
    for name in params:
        if name not in valid_names and not name.startswith("ema_fs"):
            suggestion = difflib.get_close_matches(name, valid_names, n=1, cutoff=0)[0]
            raise ValueError(f"Unknown parameter {name}. Did you mean {suggestion}?")


def _to_row_indexable(X: Any) -> Any:
    """Convert `X` to a pandas DataFrame, a CSR matrix or a NumPy array."""
    import narwhals as nw

    frame = nw.from_native(X, eager_only=True, pass_through=True)
    if isinstance(frame, nw.DataFrame):
        return frame.to_pandas()
    return scipy.sparse.csr_matrix(X) if scipy.sparse.issparse(X) else np.asarray(X)


def _create_raw_dataset(X: Any, y: Any, weight: Any = None, group: Any = None) -> _RawDataset:
    X = _to_row_indexable(X)
    query_ids = None if group is None else np.repeat(np.arange(np.size(group)), np.asarray(group, np.intp))
    for name, values in (("y", y), ("weight", weight), ("group", query_ids)):
        if values is not None and len(values) != X.shape[0]:
            raise ValueError(f"X has {X.shape[0]} rows, but {name} covers {len(values)}")
    return _RawDataset(X, y, None if weight is None else np.asarray(weight), query_ids)


def _concatenate_datasets(train: _RawDataset, valid: _RawDataset) -> _RawDataset:
    """Concatenate the rows of `train` and `valid`, so that both get the same category and class codes."""
    import pandas as pd

    if isinstance(train.X, pd.DataFrame) and isinstance(valid.X, pd.DataFrame):
        if unmatched_names := train.X.columns.symmetric_difference(valid.X.columns).tolist():
            raise ValueError(f"Column {unmatched_names[0]!r} is in only one of X and valid_set")
        X = pd.concat([train.X, valid.X])
        X = X.astype({name: "category" for name in X if train.X[name].dtype == "category" != X[name].dtype})
    elif scipy.sparse.issparse(train.X):
        X = scipy.sparse.vstack([train.X, valid.X], "csr")
    else:
        X = np.concatenate([train.X, valid.X])
    weights = query_ids = None
    if train.weights is not None or valid.weights is not None:
        weights = np.concatenate(
            [np.ones(len(dataset.y)) if dataset.weights is None else dataset.weights for dataset in (train, valid)]
        )
    if train.query_ids is not None and valid.query_ids is not None:
        query_ids = np.concatenate([train.query_ids, valid.query_ids + len(train.query_ids)])
    elif train.query_ids is not None or valid.query_ids is not None:
        raise ValueError("group must be set for both the training set and valid_set, or for neither")
    return _RawDataset(X, np.concatenate([np.ravel(train.y), np.ravel(valid.y)]), weights, query_ids)


def _compute_selected_fraction(booster: Booster) -> float:
    """Return the fraction of the sampled features that screening selected for the latest trees."""
    state = get_state(booster)
    return int(state.selected.sum()) / max(1, int(state.drawn.sum())) if state else 1.0


def compare(
    params: Mapping[str, Any],
    X: Any,
    y: npt.ArrayLike,
    *,
    num_boost_round: int | None = None,
    splits: Any = 3,
    split_by: npt.ArrayLike | None = None,
    valid_set: Sequence[Any] | None = None,
    feature_fractions: Sequence[float] = (0.3, 0.1),
    categorical_feature: Sequence[str | int] = (),
    weight: npt.ArrayLike | None = None,
    group: npt.ArrayLike | None = None,
    stock_python: str | os.PathLike[str] | None = None,
    seed: int = 0,
) -> Comparison:
    """Measure training time and the validation metric: unscreened, screened, and with ``feature_fraction``.

    The variants are trained sequentially on each split. ``early_stopping_round`` defaults to 30. The training time
    includes binning and the evaluation of the validation set after each iteration. If stderr is a terminal, a progress
    bar is shown.

    Parameters
    ----------
    params : dict
        Parameters as for ``lgb.train``. ``ema_fs_*`` parameters apply to the screened variant. The first metric is
        reported. If ``objective`` is not set, it is inferred from ``y`` and ``group``. An unknown name raises an error.
    X : array, sparse matrix or data frame
        Feature matrix. String columns of a data frame are categorical.
    y : array-like
        Labels. Class labels may be strings.
    num_boost_round : int or None, optional (default=None)
        Maximum number of iterations, unless ``params`` sets it. If None, 1000, or 100 without early stopping.
    splits : int or scikit-learn splitter, optional (default=3)
        Number of random 80/20 splits, or a splitter such as ``TimeSeriesSplit()``.
    split_by : array-like or None, optional (default=None)
        Group ID of each row, such as a customer ID. No group is divided between the training and validation sets.
        A splitter receives it as ``groups``.
    valid_set : tuple or None, optional (default=None)
        Validation set as ``(X, y)``, ``(X, y, weight)`` or ``(X, y, weight, group)``. It overrides ``splits``.
    feature_fractions : sequence of float, optional (default=(0.3, 0.1))
        Values of ``feature_fraction`` to evaluate without screening.
    categorical_feature : sequence of str or int, optional (default=())
        Additional categorical columns, by name or index.
    weight : array-like or None, optional (default=None)
        Weight of each row.
    group : array-like or None, optional (default=None)
        Query sizes for ranking, in row order.
    stock_python : path or None, optional (default=None)
        Python interpreter with stock LightGBM installed. It adds the variant "stock".
    seed : int, optional (default=0)
        Seed of the random splits.

    Returns
    -------
    comparison : Comparison
        The measurements. Printing it shows a summary table and a recommendation.
    """
    require_packages()
    import pandas as pd
    from tqdm import tqdm

    from ._stock import measure_stock_fit

    _validate_param_names(params)
    if not hasattr(splits, "split") and splits < 1:
        raise ValueError(f"splits must be at least 1, got {splits}")
    dataset = _create_raw_dataset(X, y, weight, group)
    input_row_count = dataset.X.shape[0]
    if valid_set is not None:
        dataset = _concatenate_datasets(dataset, _create_raw_dataset(*valid_set))
    X, y, weights, query_ids = dataset

    resolved_params = _choose_param_value("objective", _choose_param_value("verbosity", dict(params), -1), None)
    objective = resolved_params["objective"] = resolved_params["objective"] or (
        infer_objective(y) if group is None else "lambdarank"
    )
    labels = encode_labels(y, objective)
    if objective in MULTICLASS_OBJECTIVES:
        resolved_params = _choose_param_value("num_class", resolved_params, int(labels.max()) + 1)
    is_gbdt = _choose_param_value("boosting", resolved_params, "gbdt")["boosting"] == "gbdt"
    resolved_params = _choose_param_value(
        "early_stopping_round", resolved_params, _DEFAULT_EARLY_STOPPING_ROUNDS if is_gbdt else 0
    )
    resolved_params.setdefault("first_metric_only", True)
    num_iterations = num_boost_round or (
        _DEFAULT_ITERATIONS_WITH_EARLY_STOPPING
        if resolved_params["early_stopping_round"]
        else _DEFAULT_ITERATIONS_WITHOUT_EARLY_STOPPING
    )
    X, categorical = _prepare_features(X, categorical_feature)

    group_ids = query_ids if split_by is None else np.asarray(split_by)
    if valid_set is not None:
        row_splits = [(np.arange(input_row_count), np.arange(input_row_count, len(labels)))]
    elif group_ids is not None and len(group_ids) != len(labels):
        raise ValueError(f"X has {len(labels)} rows, but split_by covers {len(group_ids)}")
    elif hasattr(splits, "split"):
        row_splits = _splits.apply_splitter(splits, X, labels, group_ids)
    else:
        stratify = objective in CLASSIFICATION_OBJECTIVES
        row_splits = _splits.create_random_splits(labels, group_ids, stratify, splits, seed)
    if query_ids is not None:
        _splits.require_disjoint_queries(row_splits, query_ids)

    def build_dataset_kwargs(row_indices: npt.NDArray[np.intp]) -> dict[str, Any]:
        return {
            "data": X.iloc[row_indices] if isinstance(X, pd.DataFrame) else X[row_indices],
            "label": labels[row_indices],
            "weight": None if weights is None else weights[row_indices],
            "group": None if query_ids is None else np.unique(query_ids[row_indices], return_counts=True)[1],
            "categorical_feature": categorical,
        }

    stock_params = {name: value for name, value in resolved_params.items() if not name.startswith("ema_fs")}
    variants = ({STOCK: stock_params} if stock_python else {}) | _build_variants(resolved_params, feature_fractions)
    curves: dict[str, list[Curve]] = {variant: [] for variant in variants}
    runs = []
    with tqdm(total=len(row_splits) * len(variants), unit="fit", disable=None, leave=False) as progress_bar:
        for split_index, row_split in enumerate(row_splits):
            train_kwargs, valid_kwargs = map(build_dataset_kwargs, row_split)
            for variant, variant_params in variants.items():
                progress_bar.set_description(variant)
                fit_args = variant_params, num_iterations, train_kwargs, valid_kwargs
                if stock_python and variant == STOCK:
                    result = measure_stock_fit(stock_python, *fit_args)
                else:
                    result = measure_fit(*fit_args, _compute_selected_fraction)
                curves[variant].append(Curve(*result["curve"]))
                runs.append({"variant": variant, "split": split_index} | result["measurements"])
                progress_bar.update()
    objective_name = getattr(objective, "__name__", objective)
    return Comparison(objective_name, result["metric"], pd.DataFrame(runs), curves, result["maximize"])
