"""Recompute the weights or gradients that each boosting round was fitted to.

scikit-learn and XGBoost do not store them. `completed_rounds` counts from 0, so each result is the
input of round `completed_rounds + 1`. Any fitted round is valid, including those after the best
round. Results may be cached, so callers must not modify them.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ensemble_core.analysis.boosting.pseudo_residuals import compute_pseudo_residuals
from ensemble_core.execution.cache import get_or_compute
from ensemble_core.training.families import Booster
from ensemble_core.training.model import Model

_CHECKPOINT_INTERVAL = 10  # rounds
_MIN_HESSIAN = 1e-16  # XGBoost's lower bound


@dataclass(frozen=True, eq=False)
class Gradients:
    """Derivatives of the loss in the target's units, shape (fitted rows, trees per round).

    Tree `i` of the model was fitted to column `i % trees_per_round`. With `subsample` below 1 it
    used only some of these rows, and XGBoost does not record which.
    """

    gradient: np.ndarray  # the negative of the pseudo-residual
    hessian: np.ndarray  # its sum over a node's rows is the node's cover


def compute_adaboost_weights(model: Model, completed_rounds: int) -> np.ndarray:
    """Return AdaBoost's weight of each training row after `completed_rounds`. They sum to 1."""
    ensemble = model.fit.fitted.ensemble
    row_count = model.fit.fitted.n_fitted
    initial_weights = (
        np.ones(row_count) if model.training_weights is None else model.training_weights
    )

    def update_weights(weights: np.ndarray, rounds: range) -> np.ndarray:
        assert ensemble.estimator_weights is not None
        for index in rounds:
            # Use logarithms, since a large tree weight would overflow.
            with np.errstate(divide="ignore"):
                log_weights = np.log(weights) + ensemble.estimator_weights[
                    index
                ] * find_misclassified_rows(model, index)
            weights = np.exp(log_weights - log_weights.max())
            weights = np.maximum(weights / weights.sum(), np.finfo(float).eps) * (
                initial_weights > 0
            )
        return weights

    return _replay_rounds(
        model,
        "row weights",
        initial_weights / initial_weights.sum(),
        update_weights,
        completed_rounds,
    )


def find_misclassified_rows(model: Model, tree_index: int) -> np.ndarray:
    """Return the mask of training rows that AdaBoost's tree `tree_index` misclassifies."""
    fitted = model.fit.fitted
    node_classes = fitted.ensemble.trees[tree_index].value.argmax(axis=1)
    return (
        node_classes[model.fit.leaf_indices[tree_index, : fitted.n_fitted]]
        != model.problem.y[: fitted.n_fitted]
    )


def compute_gradients(model: Model, completed_rounds: int) -> Gradients:
    """Return the gradients and Hessians of the model's loss, as its library computes them."""
    ensemble = model.fit.fitted.ensemble
    row_count = model.fit.fitted.n_fitted
    summed_outputs = compute_outputs_after(model, completed_rounds)[:row_count]
    y = model.problem.y[:row_count, None]
    if not ensemble.is_classifier:
        weights = model.training_weights
        pseudo_residuals = compute_pseudo_residuals(
            model.spec.loss,
            y[:, 0] - ensemble.compute_predictions(summed_outputs, completed_rounds),
            model.spec.values.get("alpha", 0.5),
            None if weights is None else weights[:row_count],
        )
        return Gradients(-pseudo_residuals[:, None], np.ones((row_count, 1)))
    scored_classes = np.array(
        [tree.output_index for tree in ensemble.trees[: ensemble.trees_per_round]]
    )
    if model.spec.loss == "exponential":  # of half the log-odds
        signs = np.where(y == scored_classes, 1, -1)
        hessian = np.exp(-signs * summed_outputs[:, scored_classes] / 2)
        return Gradients(-signs * hessian, hessian)
    probability = ensemble.compute_probabilities(summed_outputs)[:, scored_classes].astype(
        np.float64
    )
    gradient = probability - (y == scored_classes)
    # For softmax, XGBoost 3.5 uses |p - y| instead of the second derivative p(1 - p).
    is_xgboost_softmax = model.spec.family.booster is Booster.XGBOOST and not ensemble.is_logistic
    hessian = np.abs(gradient) if is_xgboost_softmax else probability * (1 - probability)
    return Gradients(gradient, np.maximum(hessian, _MIN_HESSIAN))


def compute_outputs_after(model: Model, completed_rounds: int) -> np.ndarray:
    """Return every sample's summed outputs after `completed_rounds`; for 0, the base score."""
    ensemble = model.fit.fitted.ensemble
    leaf_indices = model.fit.leaf_indices

    def add_rounds(summed_outputs: np.ndarray, rounds: range) -> np.ndarray:
        trees_per_round = ensemble.trees_per_round
        trees = slice(rounds.start * trees_per_round, rounds.stop * trees_per_round)
        return replace(ensemble, trees=ensemble.trees[trees]).compute_summed_outputs(
            leaf_indices[trees], summed_outputs
        )

    base_outputs = np.broadcast_to(ensemble.base, (leaf_indices.shape[1], len(ensemble.base)))
    return _replay_rounds(model, "outputs after", base_outputs, add_rounds, completed_rounds)


def _replay_rounds(
    model: Model,
    cache_name: str,
    state: np.ndarray,
    advance: Callable[[np.ndarray, range], np.ndarray],
    completed_rounds: int,
) -> np.ndarray:
    """Apply `advance` to `state` via cached checkpoints, so late rounds cost as little as early."""
    for first in range(0, completed_rounds, _CHECKPOINT_INTERVAL):
        rounds = range(first, min(first + _CHECKPOINT_INTERVAL, completed_rounds))
        advance_state = partial(advance, state, rounds)
        is_checkpoint = len(rounds) == _CHECKPOINT_INTERVAL
        state = (
            get_or_compute((*model.fit_key, cache_name, rounds.stop), advance_state)
            if is_checkpoint
            else advance_state()
        )
    return state
