"""The result of ``compare``, with its summary table, plot and recommendation."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ._axes import create_axes
from ._curves import Curve, plot_curves

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

BASELINE, SCREENED, STOCK = "unscreened", "screened", "stock"
DEFAULT_FIGSIZE = (7, 4.5)
# A relative loss increase is tolerated up to its standard deviation over splits, clipped to this range.
_MIN_LOSS_TOLERANCE, _MAX_LOSS_TOLERANCE = 0.005, 0.05
_MIN_SPEED_UP = 1.1


@dataclass(frozen=True, repr=False)
class Comparison:
    """The measurements of ``compare``. Printing it shows a summary table and a recommendation.

    Attributes
    ----------
    objective, metric : str
        Names of the training objective and the validation metric.
    runs : pandas.DataFrame
        One row per ``variant`` and ``split``. ``seconds`` is the training time, ``final`` the final model's metric,
        ``best`` the best metric of any iteration, ``rounds`` the final model's number of iterations, and ``kept`` the
        mean fraction of sampled features that those iterations selected. With early stopping, the final model is that
        of the best iteration.
    curves : dict
        For each variant and split, the elapsed seconds and the metric after each iteration.
    maximize : bool
        Whether a higher metric is better.
    """

    objective: str
    metric: str
    runs: pd.DataFrame
    curves: dict[str, list[Curve]]
    maximize: bool = False

    def _join_baseline_runs(self) -> pd.DataFrame:
        return self.runs.merge(self.runs[self.runs.variant == BASELINE], "left", on="split", suffixes=("", "_baseline"))

    def summary(self) -> pd.DataFrame:
        """Get the mean and standard deviation over splits.

        ``ratio`` is ``final`` divided by that of the unscreened run on the same split. The mean ``speed_up`` is the
        ratio of the mean training times.
        """
        runs = self._join_baseline_runs()
        runs["speed_up"] = runs.seconds_baseline / runs.seconds
        runs["ratio"] = (runs.final / runs.final_baseline).mask(runs.final == runs.final_baseline, 1)
        columns = [name for name in ("seconds", "speed_up", "final", "ratio", "best", "rounds", "kept") if name in runs]
        summary = runs.groupby("variant", sort=False)[columns].agg(["mean", "std"])
        summary["speed_up", "mean"] = summary.seconds["mean"][BASELINE] / summary.seconds["mean"]
        return summary

    def advice(self) -> str:
        """Recommend the fastest variant whose loss increase is within its standard deviation over splits."""
        runs, seconds = self._join_baseline_runs(), self.summary().seconds["mean"]
        # For a maximized metric such as AUC or NDCG, the loss is 1 - metric.
        loss, baseline_loss = (1 - runs[name] if self.maximize else runs[name] for name in ("final", "final_baseline"))
        changes = ((loss - baseline_loss) / baseline_loss.abs()).mask(loss == baseline_loss, 0).groupby(runs.variant)
        mean_change, change_std = changes.mean(), changes.std().fillna(0).clip(lower=_MIN_LOSS_TOLERANCE)
        is_always_faster = (runs.seconds < runs.seconds_baseline).groupby(runs.variant).all()
        speed_up = (seconds[BASELINE] / seconds).drop([BASELINE, STOCK], errors="ignore").sort_values(ascending=False)
        faster_variants = [
            name for name in speed_up.index if is_always_faster[name] and speed_up[name] >= _MIN_SPEED_UP
        ]
        is_within_tolerance = mean_change <= change_std.clip(upper=_MAX_LOSS_TOLERANCE)
        best_variant = next((name for name in faster_variants if is_within_tolerance[name]), BASELINE)
        stock_ratio = f"{seconds[STOCK] / seconds[best_variant]:.1f}x as fast as stock" if STOCK in seconds else ""
        caveat = "; the variance cannot be estimated from one split" if runs.split.nunique() == 1 else ""
        if best_variant != BASELINE:
            parameter = "ema_fs_enable=true" if best_variant == SCREENED else best_variant
            speed = f"{speed_up[best_variant]:.1f}x as fast as unscreened{stock_ratio and f', and {stock_ratio}'}"
            if mean_change[best_variant] < -change_std[best_variant]:
                quality = f"a {-mean_change[best_variant]:.1%} lower loss"
            else:
                quality = "no change in loss beyond the standard deviation"
            return f"Use {parameter}: it is {speed}, with {quality}{caveat}."
        if SCREENED not in faster_variants:
            stock_clause = stock_ratio and f", but this build is {stock_ratio}"
            return f"Leave screening off: it is not clearly faster on this dataset{stock_clause}."
        tradeoff = f"screening is {speed_up[SCREENED]:.1f}x as fast, but its loss is {mean_change[SCREENED]:.1%} higher"
        if mean_change[SCREENED] <= change_std[SCREENED]:
            return f"Run more splits: {tradeoff}, which is within the standard deviation of {change_std[SCREENED]:.1%}."
        return f"Leave screening off unless training time has priority: {tradeoff}{caveat}."

    def plot(self, ax: Axes | None = None) -> Axes:
        """Plot each variant's validation metric against training time, per split and as the mean over splits."""
        ax = ax or create_axes(DEFAULT_FIGSIZE)
        plot_curves(ax, self.curves, f"validation {self.metric}", "Validation metric against training time")
        return ax

    def __repr__(self) -> str:
        summary = self.summary()
        table = summary[[]].droplevel(1, axis=1).rename_axis(None)
        for column, heading, mean_format, std_format in [
            ("seconds", "fit seconds", "{:.3g}", "{:.2g}"),
            ("speed_up", "speed-up", "{:.2f}x", "{:.2f}"),
            ("final", self.metric, "{:.4g}", "{:.2g}"),
            ("ratio", "ratio", "{:.3f}", "{:.3f}"),
            ("rounds", "rounds", "{:.0f}", ""),
            ("kept", "kept", "{:.0%}", ""),
        ]:
            if column in summary:
                table[heading] = [
                    mean_format.format(mean)
                    + (f" ±{std_format.format(std)}" if std_format and np.isfinite(std) else "")
                    for mean, std in summary[column].to_numpy()
                ]
        legend = f"Objective: {self.objective}. Mean ±standard deviation; splits: {self.runs.split.nunique()}."
        return f"{table.to_string()}\n\n{legend}\n{self.advice()}"
