"""Choose the default plot axes and the default selected row, without a model."""

import numpy as np

from ensemble_core.execution.cache import get_or_compute
from ensemble_core.problems.problem import Problem

_MAX_ROW_COUNT = 2000


def rank_axis_features(problem: Problem) -> list[str]:
    """Return the feature names, ordered from the most to the least informative plot axis."""
    row_count = min(problem.n_train, _MAX_ROW_COUNT)
    sample_indices = problem.select_random_indices(row_count, problem.n_train)
    X = _standardize_columns(problem.X[sample_indices])
    y = problem.y[sample_indices]
    targets = y[:, None] == np.unique(y) if problem.is_classification else y[:, None]
    squared_correlations = ((_standardize_columns(targets).T @ X / row_count) ** 2).mean(axis=0)
    feature_scores = np.add.reduceat(squared_correlations, problem.encoding.column_offsets[:-1])
    sorted_values = np.sort(problem.feature_values[sample_indices], axis=0)
    # Points overlap on an axis with few distinct values, and missing values cannot be plotted.
    has_spread = (np.diff(sorted_values, axis=0) > 0).sum(axis=0) > 8
    is_numeric = np.array([not feature.is_category for feature in problem.encoding.features])
    feature_scores *= (
        np.where(has_spread & is_numeric, 1, 0.05) * np.isfinite(sorted_values).mean(0) ** 2
    )
    return [problem.encoding.names[index] for index in np.argsort(-feature_scores, kind="stable")]


def find_typical_sample(problem: Problem) -> int:
    """Return the index of the evaluation sample nearest the feature means.

    A plane with the other features fixed at this sample's values intersects the most classes.
    """
    start = problem.evaluation_start
    X = problem.X[start : start + _MAX_ROW_COUNT]
    is_unknown = np.isnan(problem.feature_values[start : start + _MAX_ROW_COUNT])
    is_category = [feature.is_category for feature in problem.encoding.features]
    distances = (_standardize_columns(X) ** 2 + np.isnan(X)).sum(axis=1)
    # An unseen category is all zeros when one-hot encoded, so it would appear nearest the mean.
    return start + int((distances + X.shape[1] * is_unknown[:, is_category].sum(axis=1)).argmin())


def find_similar_sample(problem: Problem, feature_values: np.ndarray, sample_count: int) -> int:
    """Return the sample index below `sample_count` that is nearest the point `feature_values`.

    Distance is Euclidean in standardized columns. At most `_MAX_ROW_COUNT` samples are searched.
    """

    def find_nearest() -> int:
        point = problem.encoding.encode(feature_values[None])
        candidates = problem.X[: min(sample_count, _MAX_ROW_COUNT)]
        X = _standardize_columns(np.vstack([candidates, point]))
        return int(((X[:-1] - X[-1]) ** 2).sum(axis=1).argmin())

    key = *problem.key, "similar sample", feature_values.tobytes(), sample_count
    return get_or_compute(key, find_nearest)


def _standardize_columns(matrix: np.ndarray) -> np.ndarray:
    """Scale columns to mean 0 and standard deviation 1, imputing missing values with the mean."""
    values = np.nan_to_num(matrix.astype(np.float64))
    is_known = ~np.isnan(matrix)
    centered = (values - values.sum(axis=0) / np.maximum(1, is_known.sum(axis=0))) * is_known
    std = centered.std(axis=0)
    return centered / np.where(std > 0, std, 1)
