"""The gain of every feature and every threshold at a node.

For example, `find_feature_splits(make_impurity_samples(X, y, "entropy"), problem.encoding)`.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ensemble_core.analysis.tree.criteria import (
    IMPURITIES,
    REGRESSION_IMPURITIES,
    ROWS,
    WEIGHT,
    Criterion,
    XGBoostCriterion,
)
from ensemble_core.problems.encoding import Encoding
from ensemble_core.trees.tree import to_inclusive_threshold


@dataclass(frozen=True, eq=False)
class NodeSamples:
    """The samples at a node, with the criterion and the limits that apply to its splits."""

    X: np.ndarray
    statistics: np.ndarray  # (terms, rows): each row's contribution to the criterion's sums
    criterion: Criterion
    min_samples_leaf: int = 1  # rows that a split must leave in each child
    min_child_weight: float = 0.0
    # The node's rows of X, or None for all; avoids copying a wide X.
    sample_indices: np.ndarray | None = None

    def get_column_values(self, column: int) -> np.ndarray:
        """Return the node's values in one matrix column, as float64."""
        values = (
            self.X[:, column]
            if self.sample_indices is None
            else self.X[:, column][self.sample_indices]
        )
        return values.astype(np.float64)

    @cached_property
    def sums(self) -> np.ndarray:
        """The criterion's sums over all of the node's samples."""
        return self.statistics.sum(axis=1)

    def is_split_allowed(self, left: np.ndarray) -> np.ndarray:
        """Return which splits satisfy the limits, given `left` sums of shape (terms, splits)."""
        smaller_child = np.minimum(left[: ROWS + 1], self.sums[: ROWS + 1, None] - left[: ROWS + 1])
        return (smaller_child[ROWS] >= self.min_samples_leaf) & (
            smaller_child[WEIGHT] >= self.min_child_weight - 1e-9
        )


@dataclass(frozen=True)
class Split:
    """A split on one column, and its gain."""

    column: int  # index in the encoded matrix
    inclusive_threshold: float  # values <= this go left; inf separates missing values from the rest
    missing_left: bool
    gain: float


@dataclass(frozen=True, eq=False)
class ThresholdGains:
    """The allowed splits of one column by ascending threshold.

    At each threshold, missing values go to the side that gives the higher gain.
    """

    column: int
    thresholds: np.ndarray
    missing_left: np.ndarray
    gains: np.ndarray

    def find_best_split(self) -> Split | None:
        """Return the split with the highest gain, or None if no split is allowed."""
        if not len(self.thresholds):
            return None
        index = self.gains.argmax()
        return Split(
            self.column,
            float(self.thresholds[index]),
            bool(self.missing_left[index]),
            float(self.gains[index]),
        )


def make_impurity_samples(
    X: np.ndarray,
    y: np.ndarray,
    impurity: str,
    weights: np.ndarray | None = None,
) -> NodeSamples:
    """Return samples with scikit-learn's statistics. `impurity` is a key of `IMPURITIES`."""
    weights = np.ones(len(y)) if weights is None else weights
    if impurity in REGRESSION_IMPURITIES:
        deviations = y - np.average(y, weights=weights)
        terms = np.array([deviations, deviations**2])
    else:
        terms = np.flatnonzero(np.bincount(y))[:, None] == y
    statistics = np.vstack([weights, np.ones(len(y)), terms * weights])
    return NodeSamples(X, statistics, IMPURITIES[impurity])


def make_gradient_samples(
    X: np.ndarray, gradients: np.ndarray, hessians: np.ndarray, criterion: XGBoostCriterion
) -> NodeSamples:
    """Return samples with XGBoost's statistics: one gradient and one Hessian per row."""
    statistics = np.vstack([hessians, np.ones(len(hessians)), gradients])
    return NodeSamples(X, statistics, criterion)


def compute_threshold_gains(samples: NodeSamples, column: int) -> ThresholdGains:
    """Return the gain of every allowed threshold of one matrix column."""
    values = samples.get_column_values(column)
    order = np.argsort(values)[: len(values) - np.isnan(values).sum()]
    values = values[order]
    cumulative_sums = samples.statistics.take(order, axis=1).cumsum(axis=1)
    last_left_indices = np.flatnonzero(values[:-1] < values[1:])
    thresholds = _compute_thresholds(
        values[last_left_indices], values[last_left_indices + 1], samples.criterion
    )
    has_missing = 0 < len(order) < samples.sums[ROWS]
    if has_missing:
        last_left_indices = np.append(last_left_indices, len(order) - 1)
        thresholds = np.append(thresholds, np.inf)
    left = cumulative_sums.take(last_left_indices, axis=1)
    gains = _compute_allowed_gains(samples, left)
    missing_left = np.zeros(len(thresholds), bool)
    if has_missing:
        missing_left_gains = _compute_allowed_gains(
            samples, left + (samples.sums - cumulative_sums[:, -1])[:, None]
        )
        missing_left = missing_left_gains > gains
        gains = np.maximum(gains, missing_left_gains)
    is_allowed = gains > -np.inf
    return ThresholdGains(
        column, thresholds[is_allowed], missing_left[is_allowed], gains[is_allowed]
    )


def find_column_splits(samples: NodeSamples) -> list[Split]:
    """Return the best split of each matrix column that has one."""
    best_splits = (
        compute_threshold_gains(samples, column).find_best_split()
        for column in range(samples.X.shape[1])
    )
    return [split for split in best_splits if split]


def find_feature_splits(samples: NodeSamples, encoding: Encoding) -> list[Split]:
    """Return the best split of each feature that has one, in the order of `encoding`."""
    return select_best_per_feature(find_column_splits(samples), encoding)


def select_best_per_feature(splits: list[Split], encoding: Encoding) -> list[Split]:
    """Return the best of `splits` for each feature, in the order given.

    Of splits whose gains differ only by rounding error, the first is kept.
    """
    best: dict[int, Split] = {}
    for split in splits:
        feature_index = int(encoding.column_feature_indices[split.column])
        tolerance = 1e-8 * abs(split.gain)
        if feature_index not in best or split.gain > best[feature_index].gain + tolerance:
            best[feature_index] = split
    return list(best.values())


def compute_left_sums(
    samples: NodeSamples, column: int, inclusive_threshold: float, missing_left: bool
) -> np.ndarray:
    """Return the criterion's sums over the samples that the split sends to the left child."""
    values = samples.get_column_values(column)
    goes_left = np.where(np.isnan(values), missing_left, values <= inclusive_threshold)
    return samples.statistics[:, goes_left].sum(axis=1)


def evaluate_split(
    samples: NodeSamples, column: int, inclusive_threshold: float, missing_left: bool | None = None
) -> Split:
    """Return the split with its gain, whether or not the limits allow it.

    If `missing_left` is None, missing values go to the side that gives the higher gain.
    """
    directions = (False, True) if missing_left is None else (missing_left,)
    gains = [
        samples.criterion.compute_gain(
            samples.sums, compute_left_sums(samples, column, inclusive_threshold, direction)
        )
        for direction in directions
    ]
    return Split(column, inclusive_threshold, directions[int(np.argmax(gains))], float(max(gains)))


def _compute_thresholds(lower: np.ndarray, upper: np.ndarray, criterion: Criterion) -> np.ndarray:
    """Return thresholds: the midpoints for scikit-learn, and just below `upper` for XGBoost."""
    if isinstance(criterion, XGBoostCriterion) and not criterion.splits_at_midpoints:
        return to_inclusive_threshold(upper)
    return lower / 2 + upper / 2


def _compute_allowed_gains(samples: NodeSamples, left: np.ndarray) -> np.ndarray:
    with np.errstate(all="ignore"):  # a split with an empty child is not allowed anyway
        return np.where(
            samples.is_split_allowed(left),
            samples.criterion.compute_gain(samples.sums[:, None], left),
            -np.inf,
        )
