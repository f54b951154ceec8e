"""Record the selection and the scores of every tree."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import numpy.typing as npt
from lightgbm.callback import CallbackEnv
from lightgbm.engine import CVBooster

from ._state import ScreeningState, get_state

if TYPE_CHECKING:
    import pandas as pd


class _Track:
    """The screening history of one class of one booster. The class and attribute names are stored in pickles.

    Most scores do not change between consecutive trees, so only the changed scores are stored. Masks are bit-packed.
    """

    def __init__(self, feature_names: list[str]) -> None:
        self.feature_names = feature_names
        self.iterations: list[int] = []
        self.latest_scores = np.zeros(len(feature_names), np.float32)
        self._drawn: list[npt.NDArray[np.uint8]] = []
        self._selected: list[npt.NDArray[np.uint8]] = []
        self._coarse: list[npt.NDArray[np.uint8]] = []
        self._changes: list[tuple[npt.NDArray[np.uint8], npt.NDArray[np.float32]]] = []

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Pickles written by 4.7.0+emafs.1 lack `_drawn` and `_coarse`: default to all sampled and none coarse.
        fill_bytes = {"_drawn": 255, "_coarse": 0}
        self.__dict__ = {
            name: [np.full_like(mask, byte) for mask in state["_selected"]] for name, byte in fill_bytes.items()
        }
        self.__dict__ |= state

    def append_state(self, iteration: int, state: ScreeningState, class_id: int) -> None:
        previous_scores, self.latest_scores = self.latest_scores, state.scores[class_id].astype(np.float32)
        is_changed = self.latest_scores != previous_scores
        self.iterations.append(iteration)
        sampled = np.packbits(state.drawn[class_id])
        self._drawn.append(self._drawn[-1] if self._drawn and np.array_equal(sampled, self._drawn[-1]) else sampled)
        self._selected.append(np.packbits(state.selected[class_id]))
        self._coarse.append(np.packbits(state.coarse[class_id]))
        self._changes.append((np.packbits(is_changed), self.latest_scores[is_changed]))

    def _unpack_mask(self, packed_mask: Any) -> npt.NDArray[np.bool_]:
        return np.unpackbits(np.asarray(packed_mask), axis=-1, count=len(self.feature_names)).view(np.bool_)

    def get_sampled_masks(self) -> npt.NDArray[np.bool_]:
        return self._unpack_mask(self._drawn)

    def get_selected_masks(self) -> npt.NDArray[np.bool_]:
        return self._unpack_mask(self._selected)

    def get_coarse_masks(self) -> npt.NDArray[np.bool_]:
        return self._unpack_mask(self._coarse)

    def reconstruct_scores(self) -> npt.NDArray[np.float32]:
        scores = np.zeros((len(self.iterations), len(self.feature_names)), np.float32)
        for tree_index, (is_changed, values) in enumerate(self._changes):
            scores[tree_index] = scores[max(tree_index - 1, 0)]
            scores[tree_index, self._unpack_mask(is_changed)] = values
        return scores


class ScreeningHistory:
    """The callback that ``record_screening`` creates, with its recorded data.

    In every method, ``class_id`` is the class index of a multiclass model and ``fold`` the fold index of ``lgb.cv``.
    """

    def __init__(self) -> None:
        self.order = 20  # run before the early stopping callback, which raises in the last iteration
        self.before_iteration = False
        self._tracks: dict[tuple[int, int], _Track] = {}

    def __call__(self, env: CallbackEnv) -> None:
        if env.iteration == env.begin_iteration:
            self._tracks = {}
        for fold, booster in enumerate(env.model.boosters if isinstance(env.model, CVBooster) else [env.model]):
            if (state := get_state(booster)) is None:
                continue
            if (fold, 0) not in self._tracks:
                names = booster.feature_name()
                self._tracks |= {(fold, class_id): _Track(names) for class_id in range(len(state.scores))}
            for class_id in range(len(state.scores)):
                self._tracks[fold, class_id].append_state(env.iteration, state, class_id)

    def _get_track(self, class_id: int, fold: int) -> _Track:
        if not self._tracks:
            raise ValueError("The history is empty. Train with ema_fs_enable=True and pass this object in callbacks.")
        if (fold, class_id) not in self._tracks:
            max_fold, max_class_id = max(self._tracks)
            raise ValueError(
                f"class_id must be from 0 to {max_class_id} and fold from 0 to {max_fold}, got {class_id} and {fold}"
            )
        return self._tracks[fold, class_id]

    @staticmethod
    def _to_data_frame(track: _Track, values: npt.NDArray[Any]) -> pd.DataFrame:
        import pandas as pd

        index = pd.Index(track.iterations, name="iteration")
        return pd.DataFrame(values, index, pd.Index(track.feature_names, name="feature"), copy=False)

    def selection(self, class_id: int = 0, fold: int = 0) -> pd.DataFrame:
        """Get whether each feature (column) was selected for each tree (row)."""
        track = self._get_track(class_id, fold)
        return self._to_data_frame(track, track.get_selected_masks())

    def drawn(self, class_id: int = 0, fold: int = 0) -> pd.DataFrame:
        """Get whether ``feature_fraction`` sampled each feature (column) for each tree (row).

        A feature was screened out if it was sampled but not selected. Constant features are never sampled.
        """
        track = self._get_track(class_id, fold)
        return self._to_data_frame(track, track.get_sampled_masks())

    def coarse(self, class_id: int = 0, fold: int = 0) -> pd.DataFrame:
        """Get whether each tree (row) ranked each feature (column) on coarse bins.

        The other selected features were evaluated at full resolution.
        """
        track = self._get_track(class_id, fold)
        return self._to_data_frame(track, track.get_coarse_masks())

    def scores(self, class_id: int = 0, fold: int = 0) -> pd.DataFrame:
        """Get the score of each feature (column) after each tree (row), as float32."""
        track = self._get_track(class_id, fold)
        return self._to_data_frame(track, track.reconstruct_scores())

    def summary(self, class_id: int = 0, fold: int = 0) -> pd.DataFrame:
        """Get each feature's last score and its ``selected``, ``screened_out`` and ``not_drawn`` fractions of trees."""
        is_selected, is_sampled = self.selection(class_id, fold), self.drawn(class_id, fold)
        summary = is_selected.mean().to_frame("selected").assign(score=self._get_track(class_id, fold).latest_scores)
        summary = summary.assign(screened_out=(is_sampled & ~is_selected).mean(), not_drawn=(~is_sampled).mean())
        return summary.sort_values(["selected", "score"], ascending=False)


def record_screening() -> ScreeningHistory:
    """Create a callback that records the selected features and the feature scores of each tree.

    It works with ``lgb.train``, ``lgb.cv`` and the scikit-learn estimators, and is reset when training starts.
    Iterations in which screening is disabled are omitted.

    Returns
    -------
    history : ScreeningHistory
        Pass it in ``callbacks``, and read it after training.
    """
    return ScreeningHistory()
