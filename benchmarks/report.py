"""Format result records as Markdown tables and as a plot."""

from collections.abc import Iterable
from pathlib import Path
from statistics import fmean, geometric_mean, median
from typing import NamedTuple

import numpy as np
from lightgbm.ema_fs._curves import Curve, plot_curves
from matplotlib.figure import Figure

from .markdown import format_table
from .measure import CHECKPOINT_ITERATIONS, find_stopping_iteration
from .results import BASE_CURVE, TUNED_CURVE, Record, group_records
from .workloads import CALIBRATION_WORKLOADS

LOSS_TOLERANCE = 0.01
MIN_WIDE_COLUMNS = 100
NUM_BURN_IN_ITERATIONS = 20  # excluded from the mean fraction of selected features
BASELINE_TRAINERS = ("stock", "stock-ff0.3", "stock-ff0.1")

# Record field: (heading, format spec, type of comparison with stock).
SPEED_COLUMNS = {
    "fit": ("Fit, s", ".3g", "speed-up"),
    "binning": ("Binning, s", ".3g", "speed-up"),
    "train": ("Train, s", ".3g", "speed-up"),
    "predict": ("Predict, s", ".3g", "speed-up"),
    "memory": ("Peak MB", ".0f", "ratio"),
    "loss": ("Loss", ".4f", "ratio"),
    "auc": ("AUC", ".4f", None),
    "pr_auc": ("PR-AUC", ".4f", None),
    "traffic": ("MB sent per tree", ".3g", None),
}
LOSS_HEADINGS = [*(f"Loss ratio, {count} iterations" for count in CHECKPOINT_ITERATIONS), "Tuned, early stopping"]


def _format_speed_value(field: str, runs: list[Record], stock_runs: list[Record] | None) -> str:
    if field not in runs[0]:
        return ""
    _, format_spec, comparison = SPEED_COLUMNS[field]
    value = median(run[field] for run in runs)
    formatted = format(value, format_spec)
    if not comparison or not stock_runs or stock_runs is runs:
        return formatted
    ratio = value / median(run[field] for run in stock_runs)
    return f"{formatted} ({1 / ratio:.2f}x)" if comparison == "speed-up" else f"{formatted} ({ratio:.2f})"


def format_speed_report(records: list[Record]) -> str:
    fields = [field for field in SPEED_COLUMNS if any(field in record for record in records)]
    rows = []
    for workload, workload_records in group_records(records, "workload").items():
        runs_by_trainer = group_records(workload_records, "trainer")
        for trainer, runs in runs_by_trainer.items():
            values = [_format_speed_value(field, runs, runs_by_trainer.get("stock")) for field in fields]
            rows.append([workload, trainer, str(len(runs)), *values])
    table = format_table(["Workload", "Trainer", "Runs", *(SPEED_COLUMNS[field][0] for field in fields)], rows)
    return f"{table}\n\nMedians. In parentheses: times as speed-ups over stock, memory and loss as ratios to stock."


class QualityComparison(NamedTuple):
    """One trainer relative to the reference trainer on one workload, averaged over their common splits."""

    loss_ratios: list[float]  # in the order of LOSS_HEADINGS; the last is present only if it was measured
    speed_up: float  # in time to quality; a split that does not reach the target loss counts as 1
    num_missed_splits: int  # splits that do not reach the target loss
    num_splits: int


def _get_best_loss(curve: Record) -> float:
    """Return the minimum loss before early stopping triggers."""
    return min(curve["losses"][: find_stopping_iteration(curve["losses"])])


def _get_reported_losses(run: Record) -> list[float]:
    tuned_losses = [_get_best_loss(run[TUNED_CURVE])] if TUNED_CURVE in run else []
    return [run[BASE_CURVE]["losses"][:count][-1] for count in CHECKPOINT_ITERATIONS] + tuned_losses


def _find_time_to_quality(run: Record, reference_run: Record) -> float | None:
    """Return the seconds until `run` is within LOSS_TOLERANCE of the best loss of `reference_run`, or None."""
    target_loss = (1 + LOSS_TOLERANCE) * _get_best_loss(reference_run[BASE_CURVE])
    points = zip(run[BASE_CURVE]["seconds"], run[BASE_CURVE]["losses"], strict=True)
    return next((seconds for seconds, loss in points if loss <= target_loss), None)


def compare_quality(runs: list[Record], reference_runs: list[Record]) -> QualityComparison:
    pairs = [(run, reference) for run in runs for reference in reference_runs if run["run"] == reference["run"]]
    loss_ratios = [np.divide(_get_reported_losses(run), _get_reported_losses(reference)) for run, reference in pairs]
    times = [
        (_find_time_to_quality(run, reference), _find_time_to_quality(reference, reference)) for run, reference in pairs
    ]
    return QualityComparison(
        np.mean(loss_ratios, axis=0).tolist(),
        geometric_mean(reference_time / time if time and reference_time else 1 for time, reference_time in times),
        sum(time is None for time, _ in times),
        len(pairs),
    )


def _format_selected_fraction(runs: list[Record], curve_field: str) -> str:
    fractions = [fraction for run in runs for fraction in run[curve_field]["kept"][NUM_BURN_IN_ITERATIONS:]]
    return f"{fmean(fractions):.0%}" if fractions else ""


def _format_mean_speed_up(speed_ups: Iterable[float]) -> str:
    speed_ups = list(speed_ups)
    return f"{geometric_mean(speed_ups):.2f}x" if speed_ups else ""


def _summarize_losses(by_workload: dict[str, QualityComparison]) -> list[str]:
    values = []
    for column in zip(*(comparison.loss_ratios for comparison in by_workload.values()), strict=True):
        ratios = dict(zip(by_workload, column, strict=True))
        worst = max(ratios, key=ratios.__getitem__)
        values.append(f"{geometric_mean(ratios.values()):.3f} (worst: {worst}, {ratios[worst]:.3f})")
    return values


def _summarize_times(
    by_workload: dict[str, QualityComparison],
    comparisons: dict[str, dict[str, QualityComparison]],
    wide_workloads: set[str],
) -> list[str]:
    speed_ups = {name: by_workload[name].speed_up for name in wide_workloads & by_workload.keys()}
    baseline_speed_ups = {
        name: max(comparisons[name][trainer].speed_up for trainer in BASELINE_TRAINERS if trainer in comparisons[name])
        for name in speed_ups
    }
    return [
        _format_mean_speed_up(speed_ups.values()),
        _format_mean_speed_up(speed_ups[name] / baseline_speed_ups[name] for name in speed_ups),
        ", ".join(name for name, comparison in by_workload.items() if comparison.num_missed_splits),
    ]


def format_quality_report(records: list[Record]) -> str:
    is_timed = records[0]["mode"] == "quality"
    reference = "stock" if is_timed or "stock" in group_records(records, "trainer") else "off"
    fraction_headings = {BASE_CURVE: "Kept"} | ({} if is_timed else {TUNED_CURVE: "Kept, tuned"})
    comparisons: dict[str, dict[str, QualityComparison]] = {}  # by workload, then by trainer
    rows = []
    for workload, workload_records in group_records(records, "workload").items():
        runs_by_trainer = group_records(workload_records, "trainer")
        if reference not in runs_by_trainer:
            raise ValueError(f"Loss ratios require the trainer {reference}, which has no results for {workload}")
        comparisons[workload] = {
            trainer: compare_quality(runs, runs_by_trainer[reference]) for trainer, runs in runs_by_trainer.items()
        }
        label = workload + " *" * (workload in CALIBRATION_WORKLOADS)
        for trainer, (loss_ratios, speed_up, num_missed_splits, num_splits) in comparisons[workload].items():
            if trainer != reference:
                losses = [f"{ratio:.3f}" for ratio in loss_ratios]
                times = [f"{speed_up:.2f}x", str(num_missed_splits or "")] * is_timed
                fractions = [_format_selected_fraction(runs_by_trainer[trainer], field) for field in fraction_headings]
                rows.append([label, trainer, str(num_splits), *losses, *times, *fractions])
    wide_workloads = {record["workload"] for record in records if record["columns"] >= MIN_WIDE_COLUMNS}
    summary_rows = []
    for trainer in group_records(records, "trainer"):
        if trainer != reference:
            by_workload = {name: results[trainer] for name, results in comparisons.items() if trainer in results}
            times = _summarize_times(by_workload, comparisons, wide_workloads) if is_timed else []
            summary_rows.append([trainer, str(len(by_workload)), *_summarize_losses(by_workload), *times])
    headings = [*LOSS_HEADINGS[:-1], "Time to quality"] if is_timed else LOSS_HEADINGS
    detail_headings = [*["Splits that missed the target"] * is_timed, *fraction_headings.values()]
    summary_headings = ["Over the baseline", "Workloads that missed the target"] * is_timed
    time_caption = (
        f" Time to quality is the speed-up in reaching a target within {LOSS_TOLERANCE:.0%} of stock's best loss, on "
        f"the workloads with at least {MIN_WIDE_COLUMNS} columns.\n"
        f"The baseline of each workload is the fastest of {', '.join(BASELINE_TRAINERS)}."
    )
    return "\n\n".join(
        [
            format_table(["Workload", "Trainer", "Splits", *headings, *detail_headings], rows),
            f"Ratios are to {reference}. An asterisk marks the workloads used to calibrate the automatic mode. Kept is "
            f"the mean fraction of the column sample that screening selects after iteration {NUM_BURN_IN_ITERATIONS}.",
            "Geometric means." + time_caption * is_timed,
            format_table(["Trainer", "Workloads", *headings, *summary_headings], summary_rows),
        ]
    )


def save_plot(records: list[Record], path: Path) -> None:
    """Plot loss against time on the first split, with one subplot per workload."""
    runs_by_workload = group_records([record for record in records if record["run"] == 0], "workload")
    colors = {trainer: f"C{index}" for index, trainer in enumerate(group_records(records, "trainer"))}
    num_columns = min(3, len(runs_by_workload))
    num_rows = -(-len(runs_by_workload) // num_columns)
    figure = Figure(figsize=(4.5 * num_columns, 3.4 * num_rows), layout="constrained")
    for index, (workload, runs) in enumerate(runs_by_workload.items(), 1):
        curves = {run["trainer"]: [Curve(run[BASE_CURVE]["seconds"], run[BASE_CURVE]["losses"])] for run in runs}
        plot_curves(figure.add_subplot(num_rows, num_columns, index), curves, "held-out loss", workload, colors)
    figure.savefig(path, dpi=110)
