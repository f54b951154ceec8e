"""Infer the objective from labels, and encode labels for LightGBM."""

from typing import Any

import numpy as np
import numpy.typing as npt

MULTICLASS_OBJECTIVES = frozenset({"multiclass", "softmax", "multiclassova", "multiclass_ova", "ova", "ovr"})
CLASSIFICATION_OBJECTIVES = MULTICLASS_OBJECTIVES | {"binary"}
_MAX_INTEGER_CLASSES = 20


def _to_label_series(y: npt.ArrayLike) -> Any:
    """Convert `y` to a pandas Series. Raise ValueError if a label is missing."""
    import pandas as pd

    index = y.index if isinstance(y, pd.Series) else None
    labels = pd.Series(np.asarray(y).squeeze(), index).infer_objects()
    if len(missing_rows := labels.index[labels.isna()]):
        raise ValueError(
            f"The label is missing in {len(missing_rows)} of {len(labels)} rows, first at {missing_rows.name or 'row'} "
            f"{missing_rows[0]}. Fill in the labels or drop those rows."
        )
    return labels


def infer_objective(y: npt.ArrayLike) -> str:
    """Return "binary" for two distinct labels, "multiclass" for strings or up to 20 integers, else "regression"."""
    labels = _to_label_series(y)
    if labels.nunique() <= 2:
        return "binary"
    if labels.dtype.kind not in "iuf" or (labels.nunique() <= _MAX_INTEGER_CLASSES and (labels % 1 == 0).all()):
        return "multiclass"
    return "regression"


def encode_labels(y: npt.ArrayLike, objective: Any) -> npt.NDArray[Any]:
    """Encode class labels as 0 to n_classes - 1, in sorted order. For other objectives, convert `y` to float64."""
    labels = _to_label_series(y)
    if objective not in CLASSIFICATION_OBJECTIVES:
        if labels.dtype.kind not in "biuf":
            raise ValueError(f"objective={objective} requires numeric labels, got {labels.iloc[0]!r}")
        return labels.to_numpy(np.float64)
    codes, classes = labels.factorize(sort=True)
    if len(classes) < 2 or (objective == "binary" and len(classes) > 2):
        raise ValueError(f"objective={objective} does not support a label with {len(classes)} distinct values")
    return codes
