"""Detect target leakage in the training and validation rows, without fitting a model."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.stats import rankdata

from ensemble_core.formatting.text import format_list
from ensemble_core.problems.problem import Problem

_MAX_ROW_COUNT = 20_000
_MAX_CELL_COUNT = 2_000_000
_MIN_EVIDENCE_COUNT = 20  # rows, or class changes expected of an unrelated column
_MAX_CLASS_CHANGE_RATIO = 0.01
_MIN_PRECISION = 0.97
_MIN_RECALL = 0.8
_SIGNIFICANCE_LEVEL = 1e-6
_MIN_CORRELATION = 0.995
_MAX_TERM_COUNT = 100


@dataclass(frozen=True)
class Leak:
    """Columns suspected of leaking the target, and a sentence that gives the evidence."""

    columns: tuple[str, ...]  # column names in the table
    evidence: str


def find_leaks(problem: Problem) -> list[Leak]:
    """Return the suspected leaks of `problem`, found in a sample of its rows."""
    row_count = min(_MAX_ROW_COUNT, _MAX_CELL_COUNT // len(problem.encoding.features))
    sample_indices = problem.select_random_indices(row_count, len(problem.y))
    values = problem.feature_values[sample_indices]
    y = problem.y[sample_indices]
    if len(y) < _MIN_EVIDENCE_COUNT or not np.ptp(y):
        return []
    if not problem.is_classification:
        correlation_leaks = list(_find_correlated_columns(problem, values, y))
        return correlation_leaks or list(_find_linear_combination(problem, values, y))
    separating_leaks = list(_find_separating_columns(problem, values, y))
    reported_columns = {name for leak in separating_leaks for name in leak.columns}
    return separating_leaks + [
        leak
        for leak in _find_indicator_columns(problem, values, y)
        if set(leak.columns) - reported_columns
    ]


def _get_source_columns(problem: Problem, feature_indices: np.ndarray) -> tuple[str, ...]:
    return tuple(
        dict.fromkeys(problem.encoding.features[index].source for index in feature_indices)
    )


def _get_category_mask(problem: Problem) -> np.ndarray:
    return np.array([feature.is_category for feature in problem.encoding.features])


def _find_separating_columns(problem: Problem, values: np.ndarray, y: np.ndarray) -> Iterator[Leak]:
    """Yield columns whose sort order leaves almost no adjacent rows of different classes."""
    order = np.argsort(values, axis=0, kind="stable")
    sorted_values = np.nan_to_num(np.take_along_axis(values, order, axis=0), nan=np.inf)
    is_category = _get_category_mask(problem)
    class_proportions = np.bincount(y) / len(y)
    # Categories have no order.
    is_comparable_pair = (sorted_values[1:] == sorted_values[:-1]) | ~is_category
    change_counts = ((np.diff(y[order], axis=0) != 0) & is_comparable_pair).sum(axis=0)
    change_counts -= (np.count_nonzero(class_proportions) - 1) * ~is_category
    change_probability = 1 - class_proportions @ class_proportions
    expected_change_counts = is_comparable_pair.sum(axis=0) * change_probability
    is_leak = (expected_change_counts >= _MIN_EVIDENCE_COUNT) & (
        change_counts <= _MAX_CLASS_CHANGE_RATIO * expected_change_counts
    )
    if names := _get_source_columns(problem, np.flatnonzero(is_leak)):
        verb = "determines" if len(names) == 1 else "each determine"
        yield Leak(
            names, f"{format_list(names)} {verb} {problem.target} in all or nearly all rows."
        )


def _find_indicator_columns(problem: Problem, values: np.ndarray, y: np.ndarray) -> Iterator[Leak]:
    """Yield columns that differ from their mode in one minority class only and jointly cover it."""
    filled = np.nan_to_num(values, nan=np.inf)
    median_index = len(y) // 2  # a value that most rows have is also the median
    is_non_modal = filled != np.partition(filled, median_index, axis=0)[median_index]
    counts = is_non_modal.sum(axis=0)
    for class_index in np.unique(y):
        if (class_proportion := np.mean(y == class_index)) > 0.5:
            continue
        is_non_modal_in_class = is_non_modal[y == class_index]
        class_counts = is_non_modal_in_class.sum(axis=0)
        log_p_values = class_counts * math.log(class_proportion)
        is_significant = log_p_values < math.log(_SIGNIFICANCE_LEVEL / len(counts))
        indicator_indices = np.flatnonzero(
            is_significant & (class_counts >= _MIN_PRECISION * counts)
        )
        recall = is_non_modal_in_class[:, indicator_indices].any(axis=1).mean()
        if recall >= _MIN_RECALL:
            names = _get_source_columns(problem, indicator_indices)
            precision = np.mean(y[is_non_modal[:, indicator_indices].any(axis=1)] == class_index)
            subject = f"one of {format_list(names)}" if len(names) > 1 else format_list(names)
            yield Leak(
                names,
                f"Where {subject} differs from its mode, {problem.target} is "
                f"{problem.class_names[class_index]} in {precision:.0%} of rows. "
                f"That covers {recall:.0%} of the class.",
            )


def _find_correlated_columns(problem: Problem, values: np.ndarray, y: np.ndarray) -> Iterator[Leak]:
    """Yield columns whose rank correlation with the target is close to 1 or -1."""
    numeric_indices = np.flatnonzero(
        ~_get_category_mask(problem) & (np.isfinite(values).mean(axis=0) >= 0.5)
    )
    numeric_values = values[:, numeric_indices]
    paired_values = numeric_values, np.where(np.isnan(numeric_values), np.nan, y[:, None])
    feature_ranks, target_ranks = (_compute_centered_ranks(matrix) for matrix in paired_values)
    norm_products = np.sqrt((feature_ranks**2).sum(axis=0) * (target_ranks**2).sum(axis=0))
    correlations = np.abs((feature_ranks * target_ranks).sum(axis=0)) / np.maximum(norm_products, 1)
    is_leak = correlations >= _MIN_CORRELATION
    if names := _get_source_columns(problem, numeric_indices[is_leak]):
        verb = "is" if len(names) == 1 else "are each"
        yield Leak(
            names,
            f"{format_list(names)} {verb} correlated with {problem.target} "
            f"(rank correlation {correlations[is_leak].min():.3f}).",
        )


def _compute_centered_ranks(values: np.ndarray) -> np.ndarray:
    is_known = ~np.isnan(values)
    ranks = rankdata(np.where(is_known, values, np.inf), axis=0)
    return (ranks - (is_known.sum(axis=0) + 1) / 2) * is_known


def _find_linear_combination(problem: Problem, values: np.ndarray, y: np.ndarray) -> Iterator[Leak]:
    """Yield columns of which the target is a weighted sum, such as profit = sales - cost."""
    is_filled = np.isfinite(values).mean(axis=0) >= 0.9
    numeric_indices = np.flatnonzero(~_get_category_mask(problem) & is_filled)
    is_complete_row = np.isfinite(values[:, numeric_indices]).all(axis=1)
    if not 2 <= len(numeric_indices) <= min(_MAX_TERM_COUNT, is_complete_row.sum() / 5):
        return
    standardized = np.column_stack(
        [values[is_complete_row][:, numeric_indices], y[is_complete_row]]
    )
    standardized -= standardized.mean(axis=0)
    standardized /= np.where(standardized.std(axis=0) > 0, standardized.std(axis=0), 1)
    terms = standardized[:, :-1]
    target = standardized[:, -1]
    coefficients = np.linalg.lstsq(terms, target, rcond=1e-6)[0]
    names = _get_source_columns(problem, numeric_indices[np.abs(coefficients) > 0.01])
    if names and np.mean((terms @ coefficients - target) ** 2) < 1e-6:
        yield Leak(names, f"{problem.target} is a weighted sum of {format_list(names)}.")
