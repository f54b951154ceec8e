"""Plot a screening history as heatmaps of features against iterations, and as feature counts per iteration.

In a heatmap, each of the highest-scoring features has one row. The remaining features are averaged in groups that
double in size, so the number of rows is logarithmic in the number of features.
"""

from __future__ import annotations

from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from ._axes import create_axes, escape_mathtext
from ._history import ScreeningHistory

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

_MAX_HEATMAP_COLUMNS = 250
_MAX_LABEL_LENGTH = 40
_NOT_SAMPLED_COLOR = "wheat"


def _compute_relative_scores(history: ScreeningHistory, class_id: int, fold: int) -> pd.DataFrame:
    """Divide each iteration's scores by their maximum, because gains decrease during training."""
    scores = history.scores(class_id, fold)
    return scores.div(scores.max(axis=1).replace(0, 1), axis=0)


def _format_row_label(names: pd.Index, start: int, stop: int) -> str:
    if stop - start > 1:
        return f"ranks {start + 1:,} to {stop:,}"
    name = names[start]
    return escape_mathtext(
        name if len(name) <= _MAX_LABEL_LENGTH else f"{name[: _MAX_LABEL_LENGTH - 14]}...{name[-11:]}"
    )


def _insert_unscreened_iterations(table: pd.DataFrame) -> pd.DataFrame:
    """Insert a row of NaN for each iteration in which screening was disabled."""
    return table.reindex(range(table.index[0], table.index[-1] + 1))


def _plot_heatmap(
    values: pd.DataFrame, scores: pd.DataFrame, max_num_features: int, ax: Axes | None, title: str, colorbar_label: str
) -> Axes:
    """Plot `values` with features sorted by their mean in `scores`. Each cell is the mean of its non-NaN values."""
    if max_num_features < 1:
        raise ValueError(f"max_num_features must be at least 1, got {max_num_features}")
    feature_order = np.argsort(-scores.to_numpy().mean(axis=0), kind="stable")
    feature_count = len(feature_order)
    row_edges = list(range(min(max_num_features, feature_count) + 1))
    while row_edges[-1] < feature_count:
        row_edges.append(min(2 * row_edges[-1], feature_count))
    values = _insert_unscreened_iterations(values)
    iterations_per_column = -(-len(values) // _MAX_HEATMAP_COLUMNS)
    column_edges = [*range(0, len(values), iterations_per_column), len(values)]

    def sum_by_cell(table: pd.DataFrame) -> np.ndarray:
        column_sums = np.add.reduceat(table.to_numpy(np.float32, na_value=0), column_edges[:-1], axis=0)
        return np.add.reduceat(column_sums[:, feature_order], row_edges[:-1], axis=1)

    cell_means = np.ma.divide(sum_by_cell(values), sum_by_cell(values.notna()))

    ax = ax or create_axes((9, 1.5 + 0.17 * max(len(row_edges), 10)))
    x_edges, y_edges = values.index[0] + np.array(column_edges) - 0.5, np.arange(len(row_edges)) - 0.5
    mesh = ax.pcolormesh(x_edges, y_edges, cell_means.T, rasterized=True, cmap="Blues", vmin=0, vmax=1)
    ax.figure.colorbar(mesh, ax=ax, label=colorbar_label, aspect=40)
    row_labels = [_format_row_label(values.columns[feature_order], *edges) for edges in pairwise(row_edges)]
    ax.set_yticks(range(len(row_labels)), row_labels, fontsize="small")
    if max_num_features < feature_count:
        ax.axhline(max_num_features - 0.5, color="tab:red", linewidth=1)
    ax.set(title=title, xlabel="iteration", ylabel="features, by mean score", ylim=(y_edges[-1], y_edges[0]))
    return ax


def plot_selection(
    history: ScreeningHistory, ax: Axes | None = None, *, class_id: int = 0, fold: int = 0, max_num_features: int = 30
) -> Axes:
    """Plot the features selected for each tree.

    A cell is blue if the feature was selected, white if it was screened out, and tan if it was not sampled.

    Parameters
    ----------
    history : ScreeningHistory
        The callback from ``record_screening``, after training.
    ax : matplotlib.axes.Axes or None, optional (default=None)
        Target axes. If None, a new figure is created.
    class_id, fold : int, optional (default=0)
        Class index of a multiclass model, and fold index of ``lgb.cv``.
    max_num_features : int, optional (default=30)
        Maximum number of features plotted individually. The remaining features are averaged in groups.

    Returns
    -------
    ax : matplotlib.axes.Axes
        The axes with the plot.
    """
    from matplotlib.patches import Patch

    is_sampled, scores = history.drawn(class_id, fold), _compute_relative_scores(history, class_id, fold)
    selection = history.selection(class_id, fold).astype(np.float32).where(is_sampled)
    ax = _plot_heatmap(selection, scores, max_num_features, ax, "Selected features", "selected / sampled")
    if not is_sampled.all(axis=None):
        ax.set_facecolor(_NOT_SAMPLED_COLOR)
        legend_patch = Patch(color=_NOT_SAMPLED_COLOR, label="not drawn")
        ax.legend(handles=[legend_patch], loc="lower right", bbox_to_anchor=(1, 1), fontsize="small", frameon=False)
    return ax


def plot_scores(
    history: ScreeningHistory, ax: Axes | None = None, *, class_id: int = 0, fold: int = 0, max_num_features: int = 30
) -> Axes:
    """Plot each feature's score after each tree, divided by the maximum. See ``plot_selection`` for parameters."""
    scores = _compute_relative_scores(history, class_id, fold)
    return _plot_heatmap(scores, scores, max_num_features, ax, "Feature scores", "score / maximum score")


def plot_kept(history: ScreeningHistory, ax: Axes | None = None, *, class_id: int = 0, fold: int = 0) -> Axes:
    """Plot the numbers of sampled and selected features per tree. See ``plot_selection`` for parameters."""
    counts = history.drawn(class_id, fold).sum(axis=1).to_frame("drawn")
    counts = _insert_unscreened_iterations(counts.assign(kept=history.selection(class_id, fold).sum(axis=1)))
    ax = ax or create_axes((7, 3.5))
    for name, color in (("drawn", "gray"), ("kept", "C0")):
        ax.plot(counts.index, counts[name], color=color, label=name, drawstyle="steps-mid")
    ax.legend(fontsize="small")
    ax.set(title="Features kept per tree", xlabel="iteration", ylabel="features", ylim=(0, None))
    ax.grid(alpha=0.3)
    return ax
