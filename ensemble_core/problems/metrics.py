"""The scoring metrics, as scikit-learn defines them but without its input checks on every call.

Each metric is computed in two steps: `summarize` adds up statistics for each unit of rows, and
`reduce` turns summed statistics into a score. A bootstrap resample is then one matrix product.
A score that is undefined on the given rows, such as ROC AUC on one class, is NaN.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from ensemble_core.errors import InputError
from ensemble_core.formatting.text import truncate_middle

Task = Literal["classification", "regression"]

IMBALANCED_MAJORITY_FRACTION = 0.8


@dataclass(frozen=True, eq=False)
class ScoredRows:
    """The input of a metric. Each array has one entry per row."""

    y: np.ndarray  # class indices or values
    outputs: np.ndarray  # predictions, or (rows, classes) probabilities if the metric needs them
    weights: np.ndarray
    units: np.ndarray  # the resampling unit, from 0
    unit_count: int = 1
    max_levels: int | None = None  # bin the probabilities of ranking metrics into this many

    def sum_by_unit(
        self, values: np.ndarray | float, bins: np.ndarray | None = None, bin_count: int = 1
    ) -> np.ndarray:
        """Return the weighted sums of `values`, with shape (unit_count, bin_count)."""
        cells = self.units if bins is None else self.units * bin_count + bins
        sums = np.bincount(cells, self.weights * values, self.unit_count * bin_count)
        return sums.reshape(self.unit_count, bin_count)


@dataclass(frozen=True)
class Metric:
    """A score. `Problem.get_metric` binds one to the problem's classes."""

    name: str
    label: str
    task: Task
    summarize: Callable[[Metric, ScoredRows], np.ndarray]  # shape (units, statistics...)
    reduce: Callable[[Metric, np.ndarray], np.ndarray]  # (resamples, statistics...) to (resamples,)
    sign: int = 1  # -1 where lower is better
    needs_probabilities: bool = False
    is_per_class: bool = False  # scores the positive class, or else the mean over classes
    class_count: int = 0
    positive_index: int | None = None  # None unless there are two classes

    def bind(self, class_names: tuple[str, ...], positive_index: int | None) -> Metric:
        """Return this metric for the given classes, with a label that names the positive one."""
        label = self.label
        if self.is_per_class and positive_index is not None:
            label = f"{label} ({truncate_middle(class_names[positive_index], 16)})"
        elif self.is_per_class:
            label = f"macro {label}"
        return replace(
            self, label=label, class_count=len(class_names), positive_index=positive_index
        )

    def score(self, y: np.ndarray, outputs: np.ndarray, weights: np.ndarray | None = None) -> float:
        """Score `outputs`: predictions, or probabilities if `needs_probabilities`."""
        weights = np.ones(len(y)) if weights is None else weights
        if len(y) < (2 if self.name == "r2" else 1) or not weights.any():
            return math.nan
        rows = ScoredRows(y, outputs, weights, np.zeros(len(y), np.intp))
        return float(self.score_statistics(self.summarize(self, rows))[0])

    def score_statistics(self, statistics: np.ndarray) -> np.ndarray:
        """Return one score for each entry along the first axis of `statistics`."""
        with np.errstate(divide="ignore", invalid="ignore"):
            return self.reduce(self, statistics)


def compute_confusion_matrix(y: np.ndarray, predicted: np.ndarray, n_classes: int) -> np.ndarray:
    """Return row counts with shape (actual class, predicted class)."""
    cells = np.bincount(y * n_classes + predicted, minlength=n_classes**2)
    return cells.reshape(n_classes, n_classes)


def _count_classes(metric: Metric, rows: ScoredRows) -> np.ndarray:
    """Return shape (units, 3, classes): the correct, actual and predicted weight of each class."""
    correct = rows.sum_by_unit(rows.y == rows.outputs, rows.y, metric.class_count)
    actual = rows.sum_by_unit(1.0, rows.y, metric.class_count)
    predicted = rows.sum_by_unit(1.0, rows.outputs, metric.class_count)
    return np.stack([correct, actual, predicted], axis=1)


def _compute_accuracy(metric: Metric, counts: np.ndarray) -> np.ndarray:
    return counts[:, 0].sum(axis=1) / counts[:, 1].sum(axis=1)


def _compute_balanced_accuracy(metric: Metric, counts: np.ndarray) -> np.ndarray:
    return _average_defined(counts[:, 0] / counts[:, 1])


def _compute_precision(metric: Metric, counts: np.ndarray) -> np.ndarray:
    return _average_class_ratios(metric, counts, counts[:, 2])


def _compute_recall(metric: Metric, counts: np.ndarray) -> np.ndarray:
    return _average_class_ratios(metric, counts, counts[:, 1])


def _compute_f1(metric: Metric, counts: np.ndarray) -> np.ndarray:
    return _average_class_ratios(metric, counts, (counts[:, 1] + counts[:, 2]) / 2)


def _average_class_ratios(metric: Metric, counts: np.ndarray, divisors: np.ndarray) -> np.ndarray:
    """Return correct / `divisors` for the positive class, or its mean over the classes present."""
    ratios = np.nan_to_num(counts[:, 0] / divisors)
    if metric.positive_index is not None:
        return ratios[:, metric.positive_index]
    return _average_defined(np.where(counts[:, 1] + counts[:, 2] > 0, ratios, np.nan))


def _average_defined(scores: np.ndarray) -> np.ndarray:
    return np.nansum(scores, axis=1) / np.isfinite(scores).sum(axis=1)


def _count_ranks(metric: Metric, rows: ScoredRows) -> np.ndarray:
    """Return shape (units, 2, classes, levels): positive and negative weight by probability.

    Levels run from the highest probability to the lowest.
    """
    positive_index = metric.positive_index
    classes = np.unique(rows.y).tolist() if positive_index is None else [positive_index]
    levels = [_rank_probabilities(rows, class_index) for class_index in classes]
    level_count = max(int(ranks.max()) for ranks in levels) + 1
    counts = np.empty((rows.unit_count, 2, len(classes), level_count))
    for index, (class_index, ranks) in enumerate(zip(classes, levels, strict=True)):
        counts[:, 0, index] = rows.sum_by_unit(rows.y == class_index, ranks, level_count)
        counts[:, 1, index] = rows.sum_by_unit(rows.y != class_index, ranks, level_count)
    return counts


def _rank_probabilities(rows: ScoredRows, class_index: int) -> np.ndarray:
    negated = -rows.outputs[:, class_index]
    levels, ranks = np.unique(negated, return_inverse=True)
    if rows.max_levels is None or len(levels) <= rows.max_levels:
        return ranks
    # Both scores depend on where the positive rows rank, so the bins are their quantiles.
    edges = np.unique(negated[rows.y == class_index])
    return edges[:: 1 + len(edges) // rows.max_levels].searchsorted(negated)


def _compute_roc_auc(metric: Metric, counts: np.ndarray) -> np.ndarray:
    positive, negative = counts[:, 0], counts[:, 1]
    ordered_pairs = (negative * (positive.cumsum(axis=2) - positive / 2)).sum(axis=2)
    return _average_defined(ordered_pairs / (positive.sum(axis=2) * negative.sum(axis=2)))


def _compute_average_precision(metric: Metric, counts: np.ndarray) -> np.ndarray:
    positive = counts[:, 0]
    precision = positive.cumsum(axis=2) / counts.sum(axis=1).cumsum(axis=2)
    return _average_defined(np.nansum(positive * precision, axis=2) / positive.sum(axis=2))


def _sum_log_losses(metric: Metric, rows: ScoredRows) -> np.ndarray:
    epsilon = np.finfo(rows.outputs.dtype).eps
    true_class_probability = np.clip(
        rows.outputs[np.arange(len(rows.y)), rows.y], epsilon, 1 - epsilon
    )
    return np.hstack(
        [rows.sum_by_unit(1.0), rows.sum_by_unit(-np.log(true_class_probability, dtype=np.float64))]
    )


def _sum_absolute_errors(metric: Metric, rows: ScoredRows) -> np.ndarray:
    return np.hstack([rows.sum_by_unit(1.0), rows.sum_by_unit(np.abs(rows.y - rows.outputs))])


def _sum_squares(metric: Metric, rows: ScoredRows) -> np.ndarray:
    """Return shape (units, 4): weight, squared error, and the deviation of `y` and its square."""
    deviations = rows.y - np.average(rows.y, weights=rows.weights)
    terms = 1.0, (rows.y - rows.outputs) ** 2, deviations, deviations**2
    return np.hstack([rows.sum_by_unit(term) for term in terms])


def _compute_mean_loss(metric: Metric, sums: np.ndarray) -> np.ndarray:
    return sums[:, 1] / sums[:, 0]


def _compute_rmse(metric: Metric, sums: np.ndarray) -> np.ndarray:
    return np.sqrt(_compute_mean_loss(metric, sums))


def _compute_r2(metric: Metric, sums: np.ndarray) -> np.ndarray:
    weight, error, deviation, squares = sums.T
    total = squares - deviation**2 / weight
    return np.where(total > 1e-12 * squares, 1 - error / total, error == 0)


# fmt: off
METRICS = {metric.name: metric for metric in (
    Metric("accuracy", "accuracy", "classification", _count_classes, _compute_accuracy),
    Metric("balanced_accuracy", "balanced accuracy", "classification",
           _count_classes, _compute_balanced_accuracy),
    Metric("f1", "F1", "classification", _count_classes, _compute_f1, is_per_class=True),
    Metric("precision", "precision", "classification",
           _count_classes, _compute_precision, is_per_class=True),
    Metric("recall", "recall", "classification",
           _count_classes, _compute_recall, is_per_class=True),
    Metric("average_precision", "average precision", "classification",
           _count_ranks, _compute_average_precision, needs_probabilities=True, is_per_class=True),
    Metric("roc_auc", "ROC AUC", "classification",
           _count_ranks, _compute_roc_auc, needs_probabilities=True),
    Metric("log_loss", "log loss", "classification",
           _sum_log_losses, _compute_mean_loss, sign=-1, needs_probabilities=True),
    Metric("r2", "R²", "regression", _sum_squares, _compute_r2),
    Metric("rmse", "RMSE", "regression", _sum_squares, _compute_rmse, sign=-1),
    Metric("mae", "MAE", "regression", _sum_absolute_errors, _compute_mean_loss, sign=-1),
)}
# fmt: on


def get_task_metrics(task: Task) -> dict[str, Metric]:
    """Return the metrics of `task` by name, with accuracy or R² first."""
    return {name: metric for name, metric in METRICS.items() if metric.task == task}


def validate_metric_name(name: str, task: Task) -> str:
    """Return `name`, or raise InputError if it is not a metric of `task`."""
    if name not in (metrics := get_task_metrics(task)):
        raise InputError(f"{name!r} is not a metric for {task}. Choose from {', '.join(metrics)}.")
    return name


def select_default_metric(class_totals: np.ndarray) -> str:
    """Return R² without classes, F1 if predicting the majority class scores well, else accuracy."""
    if not len(class_totals):
        return "r2"
    is_imbalanced = class_totals.max() >= IMBALANCED_MAJORITY_FRACTION * class_totals.sum()
    return "f1" if is_imbalanced else "accuracy"
