"""Split criteria, computed from statistics that are additive over rows.

Along its first axis, a `sums` array holds WEIGHT and ROWS, then the criterion's own terms: the
weight of each class, the weighted deviations and their squares, or the gradient. Any further axes
index independent sets of rows.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import xlogy

WEIGHT = 0
ROWS = 1
TERMS = slice(2, None)
_EPSILON = 1e-300  # avoids division by zero for an empty child


@dataclass(frozen=True)
class Impurity:
    """One of scikit-learn's impurity criteria, or the misclassification rate."""

    label: str
    compute_weighted_impurity: Callable[[np.ndarray], np.ndarray]  # weight times impurity

    def compute_impurity(self, sums: np.ndarray) -> float:
        """Return the impurity of the one set of rows that `sums` describes."""
        return max(0.0, float(self.compute_weighted_impurity(sums) / (sums[WEIGHT] + _EPSILON)))

    def compute_gain(self, parent: np.ndarray, left: np.ndarray) -> np.ndarray:
        """Return the impurity of `parent` minus the weighted mean impurity of its two children."""
        children = self.compute_weighted_impurity(left) + self.compute_weighted_impurity(
            parent - left
        )
        return np.maximum(0, (self.compute_weighted_impurity(parent) - children) / parent[WEIGHT])


@dataclass(frozen=True)
class XGBoostCriterion:
    """XGBoost's regularized gain. WEIGHT is the Hessian sum; the one term is the gradient sum."""

    l2: float
    l1: float
    label: str = "XGBoost's gain"
    splits_at_midpoints: bool = False  # as scikit-learn's boosters do, which share this gain

    def shrink_gradient(self, sums: np.ndarray) -> np.ndarray:
        """Return the gradient sum, soft-thresholded toward 0 by the L1 penalty."""
        (gradient,) = sums[TERMS]
        return np.sign(gradient) * np.maximum(np.abs(gradient) - self.l1, 0)

    def compute_score(self, sums: np.ndarray) -> np.ndarray:
        """Return the structure score G² / (H + l2), where G is the shrunken gradient sum."""
        return self.shrink_gradient(sums) ** 2 / np.maximum(sums[WEIGHT] + self.l2, 1e-16)

    def compute_leaf_weight(self, sums: np.ndarray) -> float:
        """Return the optimal leaf weight -G / (H + l2), before the learning rate is applied."""
        return float(-self.shrink_gradient(sums) / max(sums[WEIGHT] + self.l2, 1e-16))

    def compute_gain(self, parent: np.ndarray, left: np.ndarray) -> np.ndarray:
        """Return the summed scores of the two children minus the score of `parent`."""
        return (
            self.compute_score(left)
            + self.compute_score(parent - left)
            - self.compute_score(parent)
        )


Criterion = Impurity | XGBoostCriterion


def _compute_weighted_entropy(sums: np.ndarray) -> np.ndarray:
    # Subtracting sums can leave a negative rounding error, such as -1e-17.
    weight = np.abs(sums[WEIGHT])
    class_weights = np.abs(sums[TERMS])
    return (xlogy(weight, weight) - xlogy(class_weights, class_weights).sum(axis=0)) / np.log(2)


def _compute_weighted_gini(sums: np.ndarray) -> np.ndarray:
    class_weights = np.abs(sums[TERMS])
    # WEIGHT can cancel to exactly 0 while the class weights keep a rounding error.
    weight = class_weights.sum(axis=0)
    return weight - (class_weights**2).sum(axis=0) / (weight + _EPSILON)


def _compute_misclassified_weight(sums: np.ndarray) -> np.ndarray:
    return sums[WEIGHT] - sums[TERMS].max(axis=0)


def _compute_squared_error_sum(sums: np.ndarray) -> np.ndarray:
    deviations, squares = sums[TERMS]
    return squares - deviations**2 / np.where(sums[WEIGHT] > 0, sums[WEIGHT], np.inf)


CLASS_IMPURITIES = {
    "gini": Impurity("Gini", _compute_weighted_gini),
    "entropy": Impurity("Entropy", _compute_weighted_entropy),
    "misclassification": Impurity("Misclassification", _compute_misclassified_weight),
}
REGRESSION_IMPURITIES = {"squared_error": Impurity("Squared error", _compute_squared_error_sum)}
IMPURITIES = CLASS_IMPURITIES | REGRESSION_IMPURITIES
