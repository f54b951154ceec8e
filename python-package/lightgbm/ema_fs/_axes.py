"""Matplotlib utilities shared by all plots."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def create_axes(figsize: tuple[float, float]) -> Axes:
    import matplotlib.pyplot as plt

    return plt.subplots(figsize=figsize, layout="constrained")[1]


def escape_mathtext(label: str) -> str:
    """Escape dollar signs, which matplotlib would parse as mathtext delimiters."""
    return label.replace("$", r"\$")
