"""Fit scikit-learn's `GradientBoosting*` and `HistGradientBoosting*` estimators."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from ensemble_core.errors import InputError
from ensemble_core.training.fit_adapter import FittedEnsemble, TrainingSet
from ensemble_core.training.from_gradient_boosting import (
    read_gradient_boosting,
    read_hist_gradient_boosting,
)
from ensemble_core.training.imputation import compute_medians, route_missing_as_median
from ensemble_core.trees.ensemble import Ensemble, make_boosted_ensemble
from ensemble_core.trees.tree import LEAF, Tree

_MAX_LEAF_VALUE = 1e150  # the square of a larger residual overflows


def grow_gradient_boosting(estimator: Any, data: TrainingSet) -> FittedEnsemble:
    """Fit a `GradientBoosting` estimator on `data`, imputing missing values with column medians."""
    if estimator.loss == "exponential" and data.n_classes > 2:
        raise InputError(
            f"loss='exponential' needs two classes, but there are {data.n_classes}. "
            "Choose another 'Loss'."
        )
    if _has_one_class(data):
        return _make_constant_fit(data, estimator.n_estimators)
    medians = compute_medians(data.X)
    is_missing = np.isnan(data.X)
    _fit_estimator(estimator, replace(data, X=np.where(is_missing, medians, data.X)))
    ensemble = read_gradient_boosting(estimator, data.n_classes)
    trees = (route_missing_as_median(tree, medians) for tree in ensemble.trees)
    return FittedEnsemble(
        _replace_trees(ensemble, trees), len(data.y), medians=medians if is_missing.any() else None
    )


def grow_hist_gradient_boosting(estimator: Any, data: TrainingSet) -> FittedEnsemble:
    """Fit a `HistGradientBoosting` estimator on `data`."""
    if _has_one_class(data):
        return _make_constant_fit(data, estimator.max_iter)
    _fit_estimator(estimator, data)
    ensemble = read_hist_gradient_boosting(estimator, data.n_classes)
    return FittedEnsemble(_replace_trees(ensemble, ensemble.trees), len(data.y))


def _fit_estimator(estimator: Any, data: TrainingSet) -> None:
    try:
        estimator.fit(data.X, data.y, sample_weight=data.weights)
    except ValueError as error:  # such as a class too small for the early-stopping split
        raise InputError(
            f"{type(estimator).__name__} cannot fit these rows with these settings: {error}"
        ) from None


def _replace_trees(ensemble: Ensemble, trees: Iterable[Tree]) -> Ensemble:
    """Return `ensemble` with `trees` and their internal values. Raise InputError if it diverged."""
    averaged = tuple(map(_average_leaf_values, trees))
    if not all(np.abs(tree.value).max() < _MAX_LEAF_VALUE for tree in averaged):
        raise InputError(
            "Boosting diverged: its leaf values grew each round until they overflowed. "
            "Lower 'Learning rate' (learning_rate)."
        )
    return replace(ensemble, trees=averaged)


def _average_leaf_values(tree: Tree) -> Tree:
    """Give each internal node the weighted mean of its leaves; scikit-learn updates only leaves."""
    values = tree.value[:, 0].tolist()
    weights = tree.weight.tolist()
    for node in np.flatnonzero(tree.left != LEAF)[::-1].tolist():  # children follow their parent
        left, right = tree.left[node], tree.right[node]
        total = values[left] * weights[left] + values[right] * weights[right]
        values[node] = total / (weights[left] + weights[right] or 1)
    return replace(tree, value=np.array(values)[:, None])


def _has_one_class(data: TrainingSet) -> bool:
    return bool(data.n_classes) and len(data.classes_present) == 1


def _make_constant_fit(data: TrainingSet, round_count: int) -> FittedEnsemble:
    """Return single-leaf trees that predict the only class, which a small sample may hold."""
    leaf = Tree(
        left=np.array([LEAF], np.int32),
        right=np.array([LEAF], np.int32),
        column=np.zeros(1, np.int32),
        threshold=np.zeros(1),
        missing_left=np.zeros(1, bool),
        value=np.zeros((1, 1)),
        weight=np.array([float(len(data.y))]),
        gain=np.zeros(1),
    )
    ensemble = make_boosted_ensemble(
        [leaf] * round_count, np.zeros(1), data.classes_present, data.n_classes
    )
    return FittedEnsemble(ensemble, len(data.y))
