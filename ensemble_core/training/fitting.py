"""Run one fit in a worker: fit the trees, find every row's leaves and score every round."""

import time
import warnings
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import sklearn

from ensemble_core.execution.threads import configure_fit_threads
from ensemble_core.problems.target_scaling import TargetScaling
from ensemble_core.training.families import ModelSpec
from ensemble_core.training.fit_adapter import FittedEnsemble, TrainingSet
from ensemble_core.trees.ensemble import Ensemble


@dataclass(frozen=True, eq=False)
class FitResult:
    """The result of a fit, reusable for its own `n_estimators` and every smaller value."""

    fitted: FittedEnsemble
    leaf_indices: np.ndarray  # (trees, samples): training rows, then validation rows
    staged_scores: np.ndarray  # (rounds, 2): accuracy or R2 on training and validation rows
    cpu_seconds: float  # the library's process time, which is independent of machine load

    @cached_property
    def nbytes(self) -> int:
        """The approximate memory use in bytes."""
        return self.fitted.ensemble.nbytes + self.leaf_indices.nbytes


def run_fit(spec: ModelSpec, data: TrainingSet, n_train: int, scaling: TargetScaling) -> FitResult:
    """Fit `spec` on the first `n_train` rows of `data`, and validate on the rest.

    `scaling` is applied to the target for fitting. The result is in the original units.
    """
    estimator, training = prepare_fit(spec, data, n_train, scaling)
    start_time = time.process_time()
    # `spec` is already validated, and the lessons' small bootstrap samples would raise warnings.
    with (
        sklearn.config_context(skip_parameter_validation=True),
        warnings.catch_warnings(action="ignore"),
        configure_fit_threads(estimator, training.X),
    ):
        fitted = spec.family.grow(estimator, training)
    seconds = time.process_time() - start_time
    if not scaling.is_identity:
        fitted = _unscale_ensemble(fitted, scaling)
    leaf_indices = fitted.ensemble.apply(data.X)
    return FitResult(
        fitted,
        leaf_indices,
        compute_staged_scores(fitted.ensemble, leaf_indices, data, n_train),
        seconds,
    )


def prepare_fit(
    spec: ModelSpec, data: TrainingSet, n_train: int, scaling: TargetScaling
) -> tuple[Any, TrainingSet]:
    """Return the unfitted estimator, and its training rows with their scaled target and weights."""
    training = data.select_rows(slice(n_train))
    weights = spec.compute_sample_weights(training.y, training.weights)
    training = replace(training, y=scaling.apply(training.y), weights=weights)
    return spec.with_scaled_penalties(scaling).make_constructor().build(), training


def compute_accuracy_or_r2(
    y: np.ndarray, predicted: np.ndarray, is_classification: bool, weights: np.ndarray | None = None
) -> np.ndarray:
    """Compute scikit-learn's accuracy or R2 along the last axis of `predicted`.

    The score is NaN if `y` has too few rows or all `weights` are 0.
    """
    if len(y) < (1 if is_classification else 2) or (weights is not None and not weights.any()):
        return np.full(predicted.shape[:-1], np.nan)

    def average(values: np.ndarray) -> Any:
        return values.mean(axis=-1) if weights is None else values @ weights / weights.sum()

    if is_classification:
        return average(predicted == y)
    mean_squared_error = average((y - predicted) ** 2)
    variance = average((y - average(y)) ** 2)
    if not variance:
        return (mean_squared_error == 0).astype(np.float64)
    return 1 - mean_squared_error / variance


def compute_staged_scores(
    ensemble: Ensemble, leaf_indices: np.ndarray, data: TrainingSet, n_train: int
) -> np.ndarray:
    """Return `FitResult.staged_scores`; the first `n_train` rows of `data` are training rows."""
    scores = np.empty((ensemble.round_count, 2))
    subsets = [
        (row_slice, data.select_rows(row_slice))
        for row_slice in (slice(n_train), slice(n_train, None))
    ]
    for round_index, predicted in enumerate(ensemble.iter_staged_predictions(leaf_indices)):
        scores[round_index] = [
            compute_accuracy_or_r2(
                rows.y, predicted[row_slice], ensemble.is_classifier, rows.weights
            )
            for row_slice, rows in subsets
        ]
    return scores


def _unscale_ensemble(fitted: FittedEnsemble, scaling: TargetScaling) -> FittedEnsemble:
    """Convert an ensemble fitted on a rescaled target to the target's original units."""
    inverse_scale = 1 / scaling.scale
    base = fitted.ensemble.base / scaling.scale
    tree_offset = 0.0 if fitted.ensemble.is_boosted else scaling.offset
    if fitted.ensemble.is_boosted and scaling.offset:
        base = base.astype(np.float64) + scaling.offset
    trees = tuple(
        replace(
            tree,
            value=tree.value * inverse_scale + tree_offset,
            impurity=None if tree.impurity is None else tree.impurity * inverse_scale**2,
            gain=None if tree.gain is None else tree.gain * inverse_scale**2,
        )
        for tree in fitted.ensemble.trees
    )
    ensemble = replace(fitted.ensemble, trees=trees, base=base)
    loss = None if fitted.stopping_loss is None else fitted.stopping_loss * inverse_scale
    return replace(fitted, ensemble=ensemble, stopping_loss=loss)
