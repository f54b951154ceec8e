"""Read the screening state of a booster that is being trained."""

import ctypes
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import numpy.typing as npt
from lightgbm.basic import _LIB, Booster, _safe_call


class ScreeningState(NamedTuple):
    """The state after the latest tree of each class. Each array has one row per class.

    Attributes
    ----------
    selected : bool array of shape (n_classes, n_features)
        Mask of the features selected for the latest tree.
    scores : float array of shape (n_classes, n_features)
        Scores by which screening ranks the features.
    num_trees : int array of shape (n_classes,)
        Number of trees trained since screening was enabled, including warm-up trees.
    drawn : bool array of shape (n_classes, n_features)
        Mask of the candidates for selection: the non-constant features that ``feature_fraction`` sampled.
    coarse : bool array of shape (n_classes, n_features)
        Mask of the selected features ranked on 16 bins. The other selected features were evaluated at full resolution.
    """

    selected: npt.NDArray[np.bool_]
    scores: npt.NDArray[np.float64]
    num_trees: npt.NDArray[np.int32]
    drawn: npt.NDArray[np.bool_]
    coarse: npt.NDArray[np.bool_]


def get_state(booster: Booster) -> ScreeningState | None:
    """Get the latest selection and scores, or None if screening is disabled for ``booster``.

    The state exists only during training: call this from a callback, between calls of ``Booster.update``,
    or after ``lgb.train(..., keep_training_booster=True)``.
    """
    shape = (booster.num_model_per_iteration(), booster.num_feature())
    masks = np.zeros((3, *shape), np.bool_)
    state = ScreeningState(masks[0], np.zeros(shape), np.zeros(shape[0], np.int32), masks[1], masks[2])
    output_length = ctypes.c_int()
    for class_id in range(shape[0]):
        selected, scores, num_trees, drawn, coarse = (
            array[class_id:].ctypes.data_as(ctypes.c_void_p) for array in state
        )
        common_args = (booster._handle, ctypes.c_int(class_id), ctypes.c_int(shape[1]))
        _safe_call(
            _LIB.LGBM_BoosterGetEmaFsState(*common_args, ctypes.byref(output_length), num_trees, selected, scores)
        )
        _safe_call(_LIB.LGBM_BoosterGetEmaFsDraw(*common_args, drawn, coarse))
    return state if output_length.value else None


def log_summary(boosters: Sequence[Booster]) -> None:
    """Log the fraction of features selected over all trees of `boosters`, if screening is enabled."""
    handles = (ctypes.c_void_p * len(boosters))(*(booster._handle for booster in boosters))
    _safe_call(_LIB.LGBM_BoosterLogEmaFsSummary(handles, ctypes.c_int(len(boosters))))
