"""Inspect feature screening, and measure its effect on training time and validation loss."""

# `import lightgbm` imports these modules, so they must import optional dependencies lazily.
from ._compare import compare
from ._comparison import Comparison
from ._history import ScreeningHistory, record_screening
from ._plotting import plot_kept, plot_scores, plot_selection
from ._state import ScreeningState, get_state

__all__ = [
    "Comparison",
    "ScreeningHistory",
    "ScreeningState",
    "compare",
    "get_state",
    "plot_kept",
    "plot_scores",
    "plot_selection",
    "record_screening",
]
