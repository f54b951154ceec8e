"""Learning curves: the validation metric against training time."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ._axes import escape_mathtext

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Curve(NamedTuple):
    """The elapsed seconds and the validation metric after each iteration of one fit."""

    seconds: list[float]
    values: list[float]


def plot_curves(
    ax: Axes, curves: Mapping[str, Sequence[Curve]], metric: str, title: str, colors: Mapping[str, str] | None = None
) -> None:
    """Plot each entry of `curves`: its runs as translucent lines, and their mean with a marker at its end."""
    for index, (name, runs) in enumerate(curves.items()):
        color = colors[name] if colors else f"C{index}"
        for run in runs:
            ax.plot(*run, color=color, linewidth=0.8, alpha=0.2)
        # Pad a run that stopped early with its last point.
        max_length = max(len(run.values) for run in runs)
        mean = np.mean([np.pad(run, [(0, 0), (0, max_length - len(run.values))], "edge") for run in runs], axis=0)
        ax.plot(*mean, color=color, label=escape_mathtext(name), marker="o", markevery=[-1], markersize=4)
    ax.legend(fontsize="small")
    ax.set(xlabel="seconds, binning included", xlim=(0, None))
    ax.set(ylabel=escape_mathtext(metric), title=escape_mathtext(title))
    # Exclude the first 10% of iterations from the y-axis limits, because their values would dominate the range.
    tail_values = np.concatenate([run.values[len(run.values) // 10 :] for runs in curves.values() for run in runs])
    if np.isfinite(tail_values).all() and (margin := 0.05 * np.ptp(tail_values)):
        ax.set_ylim(tail_values.min() - margin, tail_values.max() + margin)
    ax.grid(alpha=0.3)
